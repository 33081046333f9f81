"""All that a comparison knows before any label: the models' outputs, the metric, and the belief."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.guards import GivenMetrics, parse_guards
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.measures.audit.gain_forms import GainForm, gain_forms
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.tasks.base import ScorerSettings
from shiftgauge.workflows.assessment.given_model import Entry
from shiftgauge.workflows.assessment.measuring import Measures, choose_metrics


@dataclass(frozen=True, eq=False)
class Contest:
    """Sequences have an entry for each model, and the first is the one to beat.

    Attributes:
        models: their predictions for the whole target.
        scorer: of the one metric.
        on_source: that metric there, if there is a source.
        carry_over: as ``carry_over_chance`` gives it.
        objections: clauses that forbid a verdict while there are no labels.
    """

    names: Sequence[str]
    models: Sequence[Predictions]
    study: Study
    prior: Belief
    scorer: Scorer
    settings: ScorerSettings
    on_source: Array | None = None
    carry_over: float = 0.0
    objections: Sequence[str] = ()

    @property
    def reference(self) -> Reference:
        """The source's, or what stands for one."""
        return self.prior.comparison.reference

    @cached_property
    def shares(self) -> Array:
        """The target rows' weights, which sum to one."""
        return np.asarray(self.prior.weights / self.prior.weights.sum())

    @property
    def classes(self) -> tuple[int, ...]:
        """Those that the metric is about."""
        averaged, positive, name = self.settings.averaged, self.settings.positive, self.scorer.metric.name
        if averaged is None:
            return ()
        if positive is not None and name != "balanced_accuracy":
            return (positive,)
        counted = averaged.labelled if name in ("balanced_accuracy", "roc_auc") else averaged.seen
        return tuple(np.flatnonzero(counted).tolist())

    def forms(self, number: int) -> list[GainForm]:
        """Those of one model's gain. There are none if the metric has no guarantee."""
        pair = self.models[0], self.models[number]
        return gain_forms(self.scorer.metric.name, *pair, self.shares, self.classes, self.settings.costs)


def check_one_metric(metric: GivenMetrics) -> None:
    """Refuse several metrics, or a limit."""
    guards = [each.guard for each in parse_guards(metric)]
    if len(guards) > 1 or any(each.limit is not None for each in guards):
        raise InputError("Models are compared by one metric, without a floor or a ceiling. Name one, as in f1=0.02.")


def common_measures(
    reference: Reference,
    entries: Sequence[Entry],
    outputs: Sequence[Outputs],
    metric: GivenMetrics,
    positive: int | None,
    costs: Any,
) -> Measures:
    """With a scorer of the metric alone, which every model's outputs must allow. An order alone makes it ROC AUC."""
    if metric is None and not all(each.decides for each in outputs):
        metric = "roc_auc"
    kinds = {
        (own.decides, own.everywhere.scores is None, own.everywhere.probabilities, own.scored): (entry, own)
        for entry, own in reversed(list(zip(entries, outputs, strict=True)))
    }
    for entry, own in sorted(kinds.values(), key=lambda pair: pair[0] is entries[0]):
        with notes.about(entry.title, noted=False):
            measures = choose_metrics(reference, own, metric, positive, costs)
    if measures.main.ideal == "source":
        raise InputError(f"The metric {measures.main.name} is the same for every model. Choose another.")
    return replace(measures, scorer=measures.scorer.only(measures.main.name))
