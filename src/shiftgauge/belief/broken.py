"""The sets of faults that the belief allows for, each with its weight and the target as it was before them.

Faults are ordered by their chance, and each set has the likeliest few. So each keeps its own chance, in few sets.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.stats.faults.search import Suspect
from shiftgauge.stats.faults.undoing import Undoing

NAME = "broken columns"
# A set that is lighter than this is left out.
LEAST_WEIGHT = 0.05
# Labels must be able to show that a fault with a repair is a new population after all. The set without it keeps the
# weight that this share of the log-odds would leave it, unless that is next to none.
_TEMPERING, _NEGLIGIBLE = 0.6, 5e-4
# A fault that the search did not suspect has no higher log-odds than this.
_MOST_HIDDEN = -2.0
_MOST_SETS, _HIDDEN_COLUMNS = 3, 2


@dataclass(frozen=True, eq=False)
class FaultSet:
    """One set, which may be empty.

    Attributes:
        comparison: has the compared rows with these faults undone.
        followed: as in ``ShiftStatistics``.
    """

    weight: float
    undoing: Undoing
    comparison: Comparison
    followed: float = 0.0


def fault_sets(
    comparison: Comparison, on_source: Predictions, on_target: Predictions, hidden: Sequence[Suspect] = ()
) -> list[FaultSet]:
    """From the model's outputs for the held-out rows and the compared ones. Their weights sum to one."""
    suspects = comparison.suspects
    weights = -np.diff([1.0, *(each.chance for each in suspects), 0.0])
    counts = [
        each for each in np.argsort(-weights, kind="stable")[:_MOST_SETS].tolist() if weights[each] >= LEAST_WEIGHT
    ]
    chosen = {tuple(suspects[:count]): weights[count] for count in sorted(counts or [int(weights.argmax())])}
    least = next(iter(chosen))
    open_to_labels = [each for each in least if each.fault.repair and expit(-_TEMPERING * each.log_odds) > _NEGLIGIBLE]
    if open_to_labels:
        weight = min(expit(-_TEMPERING * open_to_labels[-1].log_odds), LEAST_WEIGHT / 2)
        chosen = {tuple(each for each in least if each not in open_to_labels): weight, **chosen}
    chosen |= {(*least, each): each.chance for each in hidden}
    total = sum(chosen.values())
    return [_fault_set(comparison, own, weight / total, on_source, on_target) for own, weight in chosen.items()]


def hidden_faults(comparison: Comparison) -> list[Suspect]:
    """Faults that the inputs neither show nor rule out, in the columns that bear most on the label.

    Each has the odds of the whole table, since only these columns could cost enough to be asked about.
    """
    if not comparison.examined or comparison.undone:
        return []
    taken = {*comparison.word.sound, *(column.name for each in comparison.suspects for column in each.fault.columns)}
    names = [column.name for column in comparison.examined]
    aside = [j for j, name in enumerate(names) if name in taken and name not in comparison.word.sound]
    search = comparison.search
    leading = [j for j in np.argsort(-search.relevance, kind="stable").tolist() if names[j] not in taken][
        :_HIDDEN_COLUMNS
    ]
    found = {
        (each.fault.kind, *(column.name for column in each.fault.columns)): each._replace(
            log_odds=min(each.log_odds + np.log(len(names)), _MOST_HIDDEN)
        )
        for j in leading
        for each in search.unseen(j, aside)
    }
    return [each for (_, *own), each in found.items() if each.chance > _NEGLIGIBLE and not taken & set(own)]


def undoing_of(
    comparison: Comparison, faults: Sequence[ColumnFault], on_source: Predictions, on_target: Predictions
) -> Undoing:
    """What undoes these faults in a comparison's target."""
    source, target = (comparison.reference.held.X, one_number(on_source)), (comparison.target.X, one_number(on_target))
    return Undoing.of(faults, comparison.examined, source, target)


def one_number(predictions: Predictions) -> Array:
    """For each row, the predicted number, the score of one class of two, or else the predicted class."""
    has_one_score = predictions.scores is not None and predictions.scores.shape[1] == 2
    return (
        predictions.scores[:, 1]
        if predictions.scores is not None and has_one_score
        else predictions.values.astype(float)
    )


def _fault_set(
    comparison: Comparison, suspects: Sequence[Suspect], weight: float, on_source: Predictions, on_target: Predictions
) -> FaultSet:
    if not suspects:
        return FaultSet(weight, Undoing(()), comparison)
    target, faults = comparison.target, tuple(each.fault for each in suspects)
    undoing = undoing_of(comparison, faults, on_source, on_target)
    X = undoing.drawn(target.X, one_number(on_target), generator(comparison.reference.settings.seed, "faults"))
    mended = replace(comparison, target=replace(target, X=X), undone=faults)
    return FaultSet(weight, undoing, mended, followed(comparison, mended, on_target))


def followed(as_came: Comparison, mended: Comparison, predictions: Predictions) -> float:
    """The slope of the model's outputs on the faults' effect on our learners, as far as that outweighs the rest."""
    task, classes = as_came.reference.task, len(as_came.reference.schema.classes)
    model, broken, sound = (
        each.scores if predictions.probabilities and each.scores is not None else task.as_outputs(each.values, classes)
        for each in (predictions, task.predictions_of(as_came.on_target), task.predictions_of(mended.on_target))
    )
    along, effect, rest = (
        float(np.mean(each))
        for each in ((model - sound) * (broken - sound), (broken - sound) ** 2, (model - broken) ** 2)
    )
    return float(np.clip(along / (effect + rest + 1e-300), 0, 1))
