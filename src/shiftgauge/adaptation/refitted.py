"""The belief over learners that were fitted to the whole source, which unlike cross-fitted ones can be saved."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import Component
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import Design, Hypothesis


@dataclass(frozen=True, eq=False)
class JudgedRows:
    """A sample of the target on which candidates are judged, and after it some labelled rows, without weight.

    Attributes:
        sample: the first part's positions among the compared rows.
        labelled: the second part's among the labelled target rows.
    """

    rows: Domain
    sample: Array
    labelled: Array
    evidence: Evidence

    @classmethod
    def of(cls, comparison: Comparison, labelled: LabelledDomain | None, means: Array | None) -> "JudgedRows":
        """Within the budget. ``means`` are as in ``Evidence``."""
        reference = comparison.reference
        classes = len(comparison.reference.schema.classes)
        shuffled = generator(reference.settings.seed, "moves").permutation(len(comparison.target))
        sample = np.sort(shuffled[: reference.budget.most_rows(classes)])
        X = comparison.target.X[sample]
        units = comparison.target.units[sample]
        some = np.zeros(0, int)
        y = reference.source.y[:0]
        order = None
        if labelled is not None:
            some = subsample(labelled.X, reference.budget.most_labels(classes))
            parts = [X, labelled.X[some]]
            X = sparse.vstack(parts, format="csr") if sparse.issparse(X) else np.concatenate(parts)
            units, y = np.append(units, labelled.units[some]), labelled.y[some]
            if labelled.order is not None and comparison.target.order is not None:
                order = np.append(comparison.target.order[sample], labelled.order[some])
        weights = (np.arange(len(units)) < len(sample)).astype(float)
        rows = Domain(comparison.target.name, comparison.target.given, X, None, units, None, None, weights, order=order)
        known = Evidence.none(len(rows), y).with_labels(len(sample) + np.arange(len(y)), y)
        return cls(rows, sample, some, Evidence(known.y, means, is_separate=True))

    @property
    def first(self) -> Array:
        """The sample's positions in ``rows``."""
        return np.arange(len(self.sample))

    def belief(
        self, comparison: Comparison, predictions: Predictions, designs: Sequence[tuple[Hypothesis, Design]]
    ) -> Belief:
        """The posterior over these hypotheses, from each one's design and the baseline's predictions for ``rows``."""
        fixed = _FixedDesigns(*zip(*designs, strict=True))
        prior = [Component(number, *own) for number, each in enumerate(fixed.hypotheses) for own in each.priors]
        return Belief.of(comparison, self.rows, predictions, None, fixed, prior).update(self.evidence)


@dataclass(frozen=True, eq=False)
class _FixedDesigns:
    hypotheses: Sequence[Hypothesis]
    designs: Sequence[Design]

    def __call__(self, positions: Array, wanted: Sequence[int]) -> list[Design]:
        return [self.designs[each].take(positions) for each in wanted]
