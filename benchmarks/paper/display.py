"""Our figures beside the paper's, as Markdown tables and as Figure 2."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.paper.pairs import Figures, Pair
from benchmarks.paper.published import SELECTION, Table
from benchmarks.paper.settings import NOISES

_NAMES = {
    "mnist": "MNIST",
    "mnist_train": "MNIST train",
    "mnist_test": "MNIST test",
    "mnistm": "MNIST-M",
    "cifar10": "CIFAR-10",
    "linear": "linear",
    "pnu_mlp": "MLP",
    "vat_mlp": "MLP",
}
_SELECTION_COLUMNS = {
    "score phd": "Score, PHD",
    "score phd_source_statistics": "Score, PHD with source statistics",
    "score w1": "Score, W1",
    "accuracy phd": "Accuracy, PHD",
    "accuracy w1": "Accuracy, W1",
}


def print_pairs(table: Table, results: Mapping[Pair, Sequence[Figures]]) -> None:
    """One of Tables 1 to 6. A cell is our mean ± deviation over trials, then the paper's mean bracketed."""
    rows = []
    for pair, published in table.rows.items():
        source, target, network = (_NAMES.get(name, name.upper()) for name in (pair.source, pair.target, pair.network))
        cells = [
            _cell(results[pair], name, paper, 1 if name == "accuracy" else 2 if name.startswith("w1") else 3)
            for name, paper in zip(table.columns, published, strict=True)
        ]
        model = network + ", binary" * pair.binary
        rows.append([f"{source} → {target}", model, len(results[pair]) or "not run", *cells])
    print_table(["Domains", "Model", "Trials", *table.columns.values()], rows)


def print_selection(results: Sequence[Figures], noises: Sequence[float]) -> None:
    """Table 7, one row a noise level."""
    rows = []
    for noise in noises:
        paper = {name: values[NOISES.index(noise)] for name, values in SELECTION.items()}
        cells = [_cell(results, f"{name} {noise}", paper.get(name), 1) for name in _SELECTION_COLUMNS]
        rows.append([str(noise), len(results) or "not run", *cells])
    print_table(["Noise", "Trials", *_SELECTION_COLUMNS.values()], rows)


def draw_selection(results: Sequence[Figures], noises: Sequence[float], path: Path) -> None:
    """Figure 2: the score and the accuracy after selection, against the noise."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.1), dpi=100, layout="constrained")
    titles = {"score": "Clean sources among the top five", "accuracy": "Target accuracy after CORAL, %"}
    for axes, (kind, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for measure, colour in {"phd": "#0072b2", "w1": "#d55e00"}.items():
            ours = np.array([[trial[f"{kind} {measure} {noise}"] for noise in noises] for trial in results])
            error = ours.std(axis=0) / np.sqrt(max(len(ours) - 1, 1))
            axes.plot(noises, ours.mean(axis=0), "o-", color=colour, markersize=4, label=measure.upper())
            axes.fill_between(
                noises, ours.mean(axis=0) - error, ours.mean(axis=0) + error, color=colour, alpha=0.15, lw=0
            )
            axes.plot(NOISES, SELECTION[f"{kind} {measure}"], ":", color=colour, label=f"{measure.upper()}, paper")
        axes.set(title=title, xlabel="Noise deviation")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path)


def _cell(trials: Sequence[Figures], name: str, paper: float | None, digits: int) -> str:
    values = [trial[name] for trial in trials if name in trial]
    words = [f"{np.mean(values):.{digits}f}"] if values else []
    if len(values) > 1:
        words.append(f"± {np.std(values, ddof=1):.{digits}f}")
    if paper is not None:
        words.append(f"({paper:.{digits}f})")
    return " ".join(words)
