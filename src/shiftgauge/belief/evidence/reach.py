"""Whether the labelled rows are a random sample of the target, and which rows they do not speak for."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from shiftgauge.belief.reference import Reference
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.two_sample import difference, simes

_SIGNIFICANCE = 0.01
ANSWER, SCORE = "the model's answer", "the model's score"
_MOST_COLUMNS, _LEAVES, _FEW = 500, 4, 5


@dataclass(frozen=True, eq=False)
class Selection:
    """How the labelled rows differ from the others.

    Attributes:
        by: what they differ in most, or None if they pass for a random sample.
        reach: for each row, how often its like are labelled, as a share of the average and at most 1.
        silent: for each row, how far its like have no label at all, from 0 to 1.
    """

    by: str | None
    reach: Array
    silent: Array

    @classmethod
    def at_random(cls, rows: int) -> "Selection":
        """Labels that speak for every row."""
        return cls(None, np.ones(rows), np.zeros(rows))


def find_selection(
    reference: Reference, X: Matrix, predictions: Predictions, regions: Array, labelled: Array, alone: Array
) -> Selection:
    """Test all that whoever chose the rows could see: the model's outputs, and the rows themselves.

    Args:
        labelled, alone: masks of the rows that have a label, and of one row from each unit.
    """
    seen: dict[str, list[tuple[str, Array]]] = {ANSWER: [(predictions.kind, predictions.codes)]}
    if predictions.scores is not None:
        seen[SCORE] = [("number", predictions.scores.max(axis=1)), ("number", predictions.scores[:, -1])]
    columns = [] if sparse.issparse(X) else reference.columns[:_MOST_COLUMNS]
    seen |= {repr(column.name): [(column.kind, column_values(column, X))] for column in columns}
    if not reference.is_table:
        seen["their features"] = [("number", region) for region in regions]
    ours, theirs = labelled & alone, ~labelled & alone
    if not (ours.any() and theirs.any()):
        return Selection.at_random(len(labelled))
    p = {name: simes([difference(k, v[ours], v[theirs]).p_value for k, v in own]) for name, own in seen.items()}
    outputs = [p[name] for name in (ANSWER, SCORE) if name in p]
    p_value = simes([simes(outputs), simes(list(p.values())[len(outputs) :])])
    if p_value > _SIGNIFICANCE:
        return Selection.at_random(len(labelled))
    moved = sorted(p, key=p.__getitem__)[:10]
    values = np.column_stack([values for name in moved for _, values in seen[name]]).astype(np.float32)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=_LEAVES, class_weight="balanced", min_samples_leaf=0.01, random_state=0
    )
    leaf = tree.fit(values, labelled).apply(values)
    rate = np.bincount(leaf, labelled) / np.maximum(np.bincount(leaf), 1)
    reach = np.minimum(rate[leaf] / labelled.mean(), 1)
    return Selection(moved[0], reach, (1 - reach) / (1 + np.bincount(leaf, labelled)[leaf] / _FEW))
