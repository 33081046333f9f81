"""What can be wrong with a source whatever its distance: absent classes, poor labels, swapped class names."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.methods.scaling import thinned
from shiftgauge.workflows.adaptation.panel import Panel
from shiftgauge.workflows.pairing import rate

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


def examine(panels: Sequence[Panel]) -> list[Health]:
    """Each source's condition, judged against the others."""
    classes = panels[0].split.schema.classes
    counts = np.array([np.bincount(panel.split.source.y, minlength=len(classes)) for panel in panels])
    coverage = (counts > 0) @ counts.sum(axis=0) / counts.sum()
    skills = np.array([panel.skill(panel.baseline) for panel in panels])
    found = []
    for k, panel in enumerate(panels):
        flags = {}
        if (counts[k] == 0).any():
            flags["missing_classes"] = f"It has no rows of class {listed(classes[counts[k] == 0].tolist())}."
        right = panel.baseline.on_source.argmax(axis=1) == panel.labels
        accuracy = rate(right, panel.split.source.units[panel.split.held_source], one_model=False)
        if accuracy.low <= (majority := counts[k].max() / counts[k].sum()):
            flags["barely_beats_majority"] = (
                f"Its own model ({accuracy.value:.1%}) is no clear gain on its commonest class ({majority:.1%})."
            )
        if swaps := _swaps(panel, [other for other in panels if other is not panel]):
            pairs = "; ".join(f"{classes[a]} and {classes[b]}" for a, b in swaps)
            flags["swapped_classes"] = f"The other sources' models read its class names the other way round: {pairs}."
        if any(member.recipe.adapted for member in panel.members) and not panel.side(adapted=True):
            flags["collapsed"] = "Every model adapted from it collapsed, so its score is less sure."
        weak = coverage[k] < _LEAST_COVERAGE * coverage.max() or skills[k] < _LEAST_SKILL * np.max(skills * coverage)
        found.append(Health(float(coverage[k]), float(skills[k]), bool(weak or swaps), flags))
    return found


def _swaps(panel: Panel, others: Sequence[Panel]) -> list[tuple[int, int]]:
    """The pairs of classes that at least two other sources, and most of those with a view, take for each other."""
    source = panel.split.source
    rows = thinned(source.X, 3000)
    X, y = source.X[rows], source.y[rows]
    sizes = np.bincount(y, minlength=len(panel.split.schema.classes))
    views = [_confusion(other["linear"].views[0][0](X).argmax(axis=1), y, sizes) for other in others]
    swaps = []
    for a, b in combinations(np.flatnonzero(sizes >= _FEWEST_FOR_A_SWAP).tolist(), 2):
        crossed = sum(min(view[a, b], view[b, a]) > 0.5 for view in views)
        if crossed >= 2 and crossed > sum(min(view[a, a], view[b, b]) > 0.5 for view in views):
            swaps.append((a, b))
    return swaps


def _confusion(answers: Array, y: Array, sizes: Array) -> Array:
    shares = np.zeros((len(sizes), len(sizes)))
    np.add.at(shares, (y, answers), 1 / sizes[y])
    return shares
