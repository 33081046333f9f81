"""What can be wrong with a source whatever its distance: absent classes, poor labels, swapped class names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.methods.scaling import subsample
from shiftgauge.stats.collapse import has_failed, skill
from shiftgauge.workflows.ranking.candidate import CandidateSource

# A source is unfit below this share of the target's classes, or of the best source's skill.
_LEAST_COVERAGE, _LEAST_SKILL = 0.7, 0.5
_FEWEST_FOR_A_SWAP = 5


@dataclass(frozen=True)
class Health:
    """One source's condition.

    Attributes:
        coverage: the share of rows, over all sources, whose class this one has.
        skill: its balanced accuracy on those classes, from 0 for guessing to 1.
        unfit: whether it must go after every source that is not.
        flags: a sentence for each flag that applies.
    """

    coverage: float
    skill: float
    unfit: bool
    flags: dict[str, str]


def examine(candidates: Sequence[CandidateSource], *, adapted: bool) -> list[Health]:
    """Each source's condition, judged against the others. With ``adapted``, its adapted learner is looked at too."""
    classes = candidates[0].reference.schema.classes
    counts = np.array([np.bincount(each.reference.source.y, minlength=len(classes)) for each in candidates])
    coverage = (counts > 0) @ counts.sum(axis=0) / counts.sum()
    skills = np.array([skill(each.reference.ensemble.on_source, each.reference.held.y) for each in candidates])
    found = []
    for k, candidate in enumerate(candidates):
        flags, accuracy = {}, candidate.accuracy
        if (counts[k] == 0).any():
            flags["missing_classes"] = f"It has no rows of class {listed(classes[counts[k] == 0].tolist())}."
        if accuracy.low <= (majority := counts[k].max() / counts[k].sum()):
            flags["barely_beats_majority"] = (
                f"Its own model ({accuracy.value:.1%}) is no clear gain on its commonest class ({majority:.1%})."
            )
        if swaps := _swaps(candidate, [other for other in candidates if other is not candidate]):
            pairs = "; ".join(f"{classes[a]} and {classes[b]}" for a, b in swaps)
            flags["swapped_classes"] = f"The other sources' models read its class names the other way round: {pairs}."
        if candidate.reference.leaks:
            flags["leak"] = (
                f"Its labels are given away by {listed(candidate.reference.leaks)}, so it is scored without that."
            )
        if adapted and _collapsed(candidate):
            flags["collapsed"] = "The model adapted from it collapsed, so its score is less sure."
        weak = coverage[k] < _LEAST_COVERAGE * coverage.max() or skills[k] < _LEAST_SKILL * np.max(skills * coverage)
        leaky = candidate.reference.leaks and not all(other.reference.leaks for other in candidates)
        found.append(Health(float(coverage[k]), float(skills[k]), bool(weak or swaps or leaky), flags))
    return found


def _collapsed(candidate: CandidateSource) -> bool:
    comparison, reference = candidate.comparison, candidate.reference
    explanations = dict.fromkeys(each.explanation for each in candidate.belief.hypotheses)
    return any(
        has_failed(
            (each.ensemble.on_source, each.ensemble.combined(comparison.logits_under(each))),
            (reference.ensemble.on_source, comparison.on_target),
            reference.held.y,
        )
        for each in explanations
        if each.ensemble is not reference.ensemble
    )


def _swaps(candidate: CandidateSource, others: Sequence[CandidateSource]) -> list[tuple[int, int]]:
    """The pairs of classes that at least two other sources, and most of those with a view, take for each other."""
    source = candidate.reference.source
    rows = subsample(source.X, 3000)
    X, y = source.X[rows], source.y[rows]
    sizes = np.bincount(y, minlength=len(candidate.reference.schema.classes))
    models = [other.reference.ensemble.members["linear"].for_source[0] for other in others]
    views = [_confusion(model(X).argmax(axis=1), y, sizes) for model in models]
    swaps = []
    for a, b in combinations(np.flatnonzero(sizes >= _FEWEST_FOR_A_SWAP).tolist(), 2):
        crossed = sum(min(view[a, b], view[b, a]) > 0.5 for view in views)
        if crossed >= 2 and crossed > sum(min(view[a, a], view[b, b]) > 0.5 for view in views):
            swaps.append((a, b))
    return swaps


def _confusion(predictions: Array, y: Array, sizes: Array) -> Array:
    shares = np.zeros((len(sizes), len(sizes)))
    np.add.at(shares, (y, predictions), 1 / sizes[y])
    return shares
