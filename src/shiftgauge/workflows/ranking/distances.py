"""Scoring sources by their distance from the target."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from shiftgauge import measures
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core import parallel, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.scaling import fit_scaler

_DRAWS = 5


def _s_disc(X: Matrix, y: Array, target: Matrix, settings: Settings) -> float:
    if len(np.unique(y)) < 2:
        return 1.0  # One class gives no classifier to be guided by.
    return measures.s_disc(X, y, target, device=settings.device, seed=settings.seed)


DISTANCES: dict[str, Callable[[Matrix, Array, Matrix, Settings], float]] = {
    "d_h": lambda X, _, target, settings: measures.d_h(X, target, device=settings.device, seed=settings.seed),
    "s_disc": _s_disc,
    "wasserstein": lambda X, _, target, settings: measures.wasserstein(X, target),
    "discrepancy": lambda X, _, target, settings: measures.discrepancy(X, target, loss="squared", seed=settings.seed),
    "l1": lambda X, _, target, settings: measures.l1(X, target),
}


def distance_scores(comparisons: Sequence[Comparison], measure: str) -> list[Estimate]:
    """Each source's mean distance over random halves of the rows, with twice their spread as its interval.

    These measures shrink as samples grow, so every source is cut to one size where that leaves enough rows.
    """
    first = comparisons[0]
    schema, settings = first.reference.schema, first.reference.settings
    if measure == "s_disc" and len(schema.classes) != 2:
        found = f"there are {len(schema.classes)}" if len(schema.classes) else "the label is a number"
        raise InputError(f"S-disc is for two classes, and {found}. Choose another --measure.")
    # On the target's scale. A column that is constant there has no scale, and takes the first source's.
    scaler, spare = (
        fit_scaler(side.X, pixels=schema.image_shape is not None) for side in (first.target, first.reference.source)
    )
    scaler.gain[scaler.gain == 0] = spare.gain[scaler.gain == 0]
    size = int(np.clip(min(len(each.reference.source) for each in comparisons) // 2, 50, 1000))

    def half(domain: Domain, most: int, draw: int) -> Array:
        rows = generator(settings.seed, "halves", draw, len(domain)).permutation(len(domain))
        return rows[: min(most, max(len(domain) // 2, 8))]

    jobs = [
        partial(
            DISTANCES[measure],
            scaler(source.X),
            source.y,
            scaler(first.target.X[half(first.target, 1000, draw)]),
            settings,
        )
        for each in comparisons
        for draw in range(_DRAWS)
        for source in [each.reference.source.take(half(each.reference.source, size, _DRAWS + draw))]
    ]
    values = []
    with progress.task("Measuring distances", len(jobs)) as advance:
        for value in parallel.run(jobs):
            values.append(value)
            advance(1)
    draws = np.reshape(values, (len(comparisons), _DRAWS))
    means = draws.mean(axis=1).tolist()
    half_widths = (2 * draws.std(axis=1, ddof=1)).tolist()
    return [
        Estimate(mean, max(mean - half_width, 0.0), mean + half_width, 0.9, "approximate")
        for mean, half_width in zip(means, half_widths, strict=True)
    ]
