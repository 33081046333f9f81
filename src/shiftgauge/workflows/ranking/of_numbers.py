"""The sources' standing where the label is a number: each one's model against all the sources' beliefs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed, number
from shiftgauge.methods.scaling import subsample
from shiftgauge.workflows.ranking.candidate import CandidateSource
from shiftgauge.workflows.ranking.standing import Standing

_LEAST_SKILL, _ROWS, _DRAWS = 0.25, 3000, 16
# Labels whose size differs from the other sources' by more than this factor are in another unit.
_OTHER_UNIT = 8


def standings(comparisons: Sequence[Comparison], distances: Sequence[Estimate] | None) -> list[Standing]:
    """By these distances, or without any by the estimated MAE on the target."""
    candidates = [CandidateSource(each) for each in comparisons]
    task = comparisons[0].reference.task
    models, beliefs = [each.model for each in candidates], [each.belief for each in candidates]
    errors = [
        task.mean_loss(task.losses(m.measured.values, m.measured_rows.y), m.measured_rows.units, one_model=False)
        for m in models
    ]
    constant = [float(np.abs(m.measured_rows.y - m.measured_rows.y.mean()).mean()) for m in models]
    skills = np.array(
        [1 - error.value / plain if plain else 0.0 for error, plain in zip(errors, constant, strict=True)]
    )
    sizes = np.log([np.abs(each.on_target).mean() + 1e-300 for each in comparisons])
    flags = [dict[str, str]() for _ in models]
    unfit = skills < _LEAST_SKILL * max(skills.max(), 0)
    for k, reference in enumerate(each.reference for each in comparisons):
        if errors[k].high >= constant[k]:
            flags[k]["barely_beats_mean"] = (
                f"Its own model (MAE {number(errors[k].value)}) is no clear gain on its mean ({number(constant[k])})."
            )
        ratio = sizes[k] - (np.median(sizes) if len(sizes) != 2 else sizes[1 - k])
        if abs(ratio) > np.log(_OTHER_UNIT):
            others = "sources'" if len(sizes) > 2 else "source's"
            flags[k]["other_unit"] = (
                f"Its labels are {number(np.exp(ratio))} times the other {others}. Check the units."
            )
        if reference.leaks:
            flags[k]["leak"] = f"Its labels are given away by {listed(reference.leaks)}, so it is scored without that."
        leaky = bool(reference.leaks) and not all(each.reference.leaks for each in comparisons)
        unfit[k] = unfit[k] or leaky or ("other_unit" in flags[k] and len(sizes) > 2)
    predicted = np.array([m.everywhere.values[c.rows] for c, m in zip(comparisons, models, strict=True)])
    scores = distances or _judged(beliefs, predicted, np.clip(skills, 0.05, 1) * (~unfit | unfit.all()))
    return [
        Standing(
            score,
            score.value if distances else float(np.abs(predicted[k] - _plain(beliefs[k]).centre).mean()),
            bool(unfit[k]),
            flags[k],
            {
                "source_accuracy": None,
                "majority_accuracy": None,
                "source_mae": errors[k],
                "_constant_error": constant[k],
            },
        )
        for k, score in enumerate(scores)
    ]


def _judged(beliefs: Sequence[Belief], predicted: Array, skills: Array) -> list[Estimate]:
    """Every model is scored against one consensus, in which the large, near and skilled sources count most."""
    rows, found, weights = subsample(predicted[0], _ROWS), [], []
    for belief, skill in zip(beliefs, skills, strict=True):
        design = _plain(belief).take(rows)
        labels = design.draw(np.zeros((_DRAWS, len(design.terms) + 1)), generator(0, "jury"))
        found.append([np.abs(each[rows] - labels).mean() for each in predicted])
        uncertainty = 0.1 + max(belief.comparison.statistics.separation, 0) + max(belief.comparison.target_distance, 0)
        weights.append(np.sqrt(belief.comparison.units[0]) * (skill / uncertainty) ** 2)
    if len(beliefs) > 2:  # A source whose labels follow another rule is outvoted.
        designs = [_plain(belief).take(rows) for belief in beliefs]
        middle, usual = (np.median([getattr(v, part) for v in designs], axis=0) for part in ("centre", "spread"))
        weights = [
            own / (1 + np.mean(np.abs(v.centre - middle)) / usual.mean()) ** 2
            for own, v in zip(weights, designs, strict=True)
        ]
    # In logarithms, or a far source, to which every model looks wildly wrong, would set the level.
    errors = np.log(np.array(found) + 1e-300)
    shares = np.array(weights) / np.sum(weights)
    lead = errors - errors.min(axis=1, keepdims=True)
    units = min(len(rows), shares @ [each.comparison.units[0] for each in beliefs])
    half_widths = ndtri((1 + LEVEL) / 2) * np.sqrt(shares @ (lead - shares @ lead) ** 2 * (shares @ shares) + 1 / units)
    intervals = np.exp(shares @ errors + np.outer([0, -1, 1], half_widths)).T.tolist()
    return [Estimate(value, low, high, LEVEL, "approximate") for value, low, high in intervals]


def _plain(belief: Belief) -> Any:
    """The design of the compared rows under covariate shift."""
    return belief.designs(belief.comparison.rows, [0])[0]
