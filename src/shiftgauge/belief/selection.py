"""Whether the labelled rows are a random sample of the target, and if not, each row's propensity to be labelled.

Labelled and unlabelled rows are compared on their order, the model's outputs and each column, and the tests are
combined by Simes's rule. If they differ, a small tree on what differs most gives the strata.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.two_sample import difference, simes

_SIGNIFICANCE = 0.01
_PREDICTION, _SCORE = "the model's prediction", "the model's score"
_ORDER = "their order, in time or in the file"
_MOST_COLUMNS, _TREE_COLUMNS, _LEAVES = 500, 10, 4
# So many labels in a stratum speak for half of it, however seldom its rows are labelled.
_FEW_LABELS = 5
# By name, what can be seen of each row: values, with their kind.
Visible = dict[str, list[tuple[str, Array]]]


@dataclass(frozen=True, eq=False)
class Selection:
    """How the labelled rows differ from the others.

    Attributes:
        by: what they differ in most, or None if they pass for a random sample.
        strata: a code for each row, alike for rows that were equally likely to be labelled.
        unreached: for each row, how far its stratum has no label at all, from 0 to 1.
    """

    by: str | None
    strata: Array
    unreached: Array

    @property
    def by_kind(self) -> bool:
        """Whether the labelled rows are of another kind than the others, and not only earlier or later."""
        return bool(self.strata.any())

    @classmethod
    def at_random(cls, rows: int) -> "Selection":
        """Labels that speak for every row."""
        return cls(None, np.zeros(rows, int), np.zeros(rows))


def find_selection(comparison: Comparison, rows: Domain, predictions: Predictions | None, labelled: Array) -> Selection:
    """Test all that whoever chose the rows could see: their order, and with ``predictions`` those and the rows too."""
    from sklearn.tree import DecisionTreeClassifier

    reference = comparison.reference
    families = [] if rows.order is None else [{_ORDER: [("number", rows.order.astype(float))]}]
    if predictions is not None:
        families += [_outputs(predictions), _inputs(comparison, rows)]

    # A test may count one labelled and one unlabelled row of each unit.
    order = generator(reference.settings.seed, "evidence", "units").permutation(len(rows))
    alone = labelled.copy()
    alone[order] = ~pd.DataFrame({"unit": rows.units, "labelled": labelled}).iloc[order].duplicated()
    ours = labelled & alone
    theirs = ~labelled & alone
    seen = {name: own for family in families for name, own in family.items()}
    p = {name: simes([difference(kind, v[ours], v[theirs]).p_value for kind, v in own]) for name, own in seen.items()}
    by_family = [simes([p[name] for name in family]) for family in families]
    if simes(by_family) > _SIGNIFICANCE:
        return Selection.at_random(len(rows))

    moved = sorted(p, key=p.__getitem__)[:_TREE_COLUMNS]
    values = np.column_stack([values for name in moved for _, values in seen[name]]).astype(np.float32)
    tree = DecisionTreeClassifier(
        max_leaf_nodes=_LEAVES, class_weight="balanced", min_samples_leaf=0.01, random_state=0
    )
    leaf = tree.fit(values, labelled).apply(values)
    labels = np.bincount(leaf, labelled)[leaf]
    propensity = np.minimum(labels / np.bincount(leaf)[leaf] / labelled.mean(), 1)
    # Rows that differ in nothing but their order are still the best guess at the others, and so share their stratum.
    by_kind = simes(by_family[rows.order is not None :]) <= _SIGNIFICANCE
    # Only a source gives a scale for how far they may yet have drifted.
    unreached = (1 - propensity) / (1 + labels / _FEW_LABELS) * (by_kind or comparison.has_source)
    return Selection(moved[0], leaf * by_kind, unreached)


def _outputs(predictions: Predictions) -> Visible:
    found: Visible = {_PREDICTION: [(predictions.kind, predictions.values)]}
    if predictions.scores is not None:
        found[_SCORE] = [("number", predictions.scores.max(axis=1)), ("number", predictions.scores[:, -1])]
    return found


def _inputs(comparison: Comparison, rows: Domain) -> Visible:
    reference = comparison.reference
    columns = [] if sparse.issparse(rows.X) else reference.columns[:_MOST_COLUMNS]
    found: Visible = {repr(column.name): [(column.kind, column_values(column, rows.X))] for column in columns}
    if not reference.is_table:
        found["their features"] = [("number", each) for each in comparison.basis(rows.X)]
    return found
