"""How fast a saved model answers one row and a million, and how well its ONNX file agrees with it.

Two simulated tables: 15 columns, of which 4 are categories and 1 a date, with gaps; and 50 columns of numbers. Each
model comes from ``adapt`` and is saved and loaded. The commands' times include starting Python.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import shiftgauge as sg
from benchmarks.common import print_table

FITTED, COMPARED, REPEATS, TOLERANCE = 5000, 100_000, 300, 1e-4
TYPES = {"tensor(string)": object, "tensor(double)": np.float64}
# Each one's arguments to ``adapt``.
MODELS: dict[str, dict[str, Any]] = {
    "trees": {"method": sg.methods.Trees()},
    "linear": {"method": sg.methods.Linear()},
    "network": {"method": sg.methods.SourceOnly()},
    "vote (auto)": {},
    "a number (auto)": {"task": "regression"},
}


def numeric(rng: np.random.Generator, rows: int, drift: float, width: int = 50) -> tuple[pd.DataFrame, np.ndarray]:
    """Rows, whose first three readings are off by ``drift``, and their true numbers."""
    X = rng.normal(size=(rows, width))
    y = 1.5 * X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4:10].sum(axis=1) / 3 + rng.normal(0, 0.5, rows)
    X[:, :3] += drift
    X[:, 5:8] = np.exp(X[:, 5:8])
    return pd.DataFrame(X.round(4), columns=[f"x{j}" for j in range(width)]), y


def mixed(rng: np.random.Generator, rows: int, drift: float) -> tuple[pd.DataFrame, np.ndarray]:
    """The same with categories, of which drifted rows have one more, a date, and a gap in one cell of fifty."""
    frame, y = numeric(rng, rows, drift, 10)
    for name, count in {"plan": 3, "channel": 5, "region": 12, "product": 40}.items():
        codes = rng.integers(count + (name == "product" and drift > 0), size=rows)
        frame[name], y = np.array([f"{name.title()} {code}" for code in range(count + 1)])[codes], y + codes % 2 - 0.5
    frame["joined"] = pd.date_range("2020-01-01", periods=1500).strftime("%Y-%m-%d")[rng.integers(1500, size=rows)]
    return frame.mask(rng.random(frame.shape) < 0.02), y


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(answer: Callable[[Any], Any], rows: list[Any]) -> str:
    return f"{1000 * np.median([seconds(partial(answer, row)) for row in rows]):.2f}"


def command(folder: Path, kind: str) -> float:
    arguments = ["predict", "model", f"rows.{kind}", "--out", f"answers.{kind}", "--quiet"]
    run = partial(subprocess.run, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return seconds(partial(run, [sys.executable, "-m", "shiftgauge", *arguments]))


def members(model: sg.Model) -> str:
    """What the model turned out to hold, which sets its speed."""
    held: Any = model._ensemble.predictors
    kinds = Counter(type(each.scorer).__name__ for each in (held.values() if isinstance(held, Mapping) else held))
    return ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))


def exported(model: sg.Model, rows: pd.DataFrame, folder: Path) -> list[str]:
    """The file's time for one row, the share of rows that agree, and the largest difference."""
    model.export(folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    feed = {each.name: rows[each.name].to_numpy(TYPES[each.type]) for each in session.get_inputs()}
    said = session.run(None, feed)[-1]
    if model.task == "regression":  # In standard deviations of the predictions.
        gaps = np.abs(said - (expected := model.predict(rows))) / expected.std()
    else:
        gaps = np.abs(said - model.predict_proba(rows)).max(axis=1)
    singles = [{name: cells[i : i + 1] for name, cells in feed.items()} for i in range(REPEATS)]
    return [median_ms(partial(session.run, None), singles), f"{np.mean(gaps <= TOLERANCE):.3%}", f"{gaps.max():.0e}"]


def measured(table: Callable[..., Any], count: int, names: list[str], folder: Path) -> list[list[Any]]:
    rng = np.random.default_rng(0)
    (source, y), target, rows = table(rng, FITTED, 0), table(rng, FITTED, 1)[0], table(rng, count, 1)[0]
    rows.to_parquet(folder / "rows.parquet")
    csv.write_csv(pa.Table.from_pandas(rows), folder / "rows.csv", csv.WriteOptions(quoting_style="none"))
    singles, lines = [rows.iloc[[i]] for i in range(REPEATS)], []
    for name in names:
        labels = y if "task" in MODELS[name] else np.where(y > 0, "yes", "no")
        sg.adapt(source.assign(y=labels), target, label="y", out=folder / "model", quiet=True, **MODELS[name])
        model = sg.load(folder / "model", device="cpu")
        times = [median_ms(model.predict, singles), seconds(partial(model.predict, rows))]
        times += [command(folder, "parquet"), command(folder, "csv")]
        what = [f"{rows.shape[1]} {table.__name__}", name, members(model)]
        lines.append([*what, *times, *exported(model, rows[:COMPARED], folder)])
        print(*lines[-1], sep="\t", file=sys.stderr)
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", sg.ShiftgaugeWarning)
    with tempfile.TemporaryDirectory() as name:
        lines = [
            line for table in (mixed, numeric) for line in measured(table, options.rows, options.models, Path(name))
        ]
    many = [f"{options.rows:,} rows: frame (s)", "Parquet (s)", "CSV (s)"]
    onnx = ["ONNX: one row (ms)", f"Rows within {TOLERANCE:g}", "Largest difference"]
    print_table(["Columns", "Model", "Holds", "One row (ms)", *many, *onnx], lines)


if __name__ == "__main__":
    main()
