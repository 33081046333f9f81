"""What each fault costs the model.

A fault that lost values costs what it takes from the metric on the labelled source. One that has a repair costs what
the repair gains, on the belief's draws of the target's labels. Those are only as sharp as our learners, which shrinks
the gain, so it is raised to the loss on the source as far as the domains are alike. Several faults share their joint
cost by the mean over two opposite orders of undoing them, which for two is the Shapley value.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.belief.broken import undoing_of
from shiftgauge.belief.draws import Draws
from shiftgauge.belief.inference import once_mended
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.counterfactual import Counterfactuals
from shiftgauge.diagnosis.sample import Cost, EvaluationSample, variance_of
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.base import ColumnFault

# A model relies on a column if its fault moves the outputs, in mean square, by this share of their variance.
_RELIANCE = 0.1
# A cost is off by about this share of itself, where the model is asked and where trees stand in for it.
_ROUGHNESS = {True: 0.08, False: 0.15}
# The source counts less from this separation of the domains, and half with so many target labels.
_ALIKE, _LABELS = 0.15, 50
# So many faults are undone one by one. Any others share one step.
_ONE_BY_ONE = 8


@dataclass(frozen=True, eq=False)
class Costs:
    """Of the counterfactuals' faults, each if it is real."""

    predicted: Counterfactuals

    @property
    def sample(self) -> EvaluationSample:
        """The rows that they are measured on."""
        return self.predicted.sample

    def of(self, fault: ColumnFault) -> Cost:
        """The cost and its variance."""
        if fault in self.only_in_the_log:
            return 0.0, 0.0
        losses = self._step(fault, lambda struck: self.sample.read(self.predicted.on_source(struck)))
        if fault.repair is None:
            return self._with_error(losses[0], variance_of(losses[1:]))
        draws, alike = self.sample.draws_given(fault), self._likeness(fault)
        gains = -self._step(fault, lambda undone: self._read(draws, self.predicted.on_target(undone)))
        shortfall = max(losses[0] - variance_of(losses[1:]) ** 0.5 - gains[0], 0)
        return self._with_error(gains[0] + alike * shortfall, variance_of(gains[1:]))

    def of_filling_in(self, fault: ColumnFault) -> float:
        """What the source's typical value in place of the lost ones would gain, with every repair made."""
        draws, repairable = self.sample.draws_given(fault), self._like(None)
        after, before = (
            self._read(draws, self.predicted.on_target(each)) for each in ([*repairable, fault], repairable)
        )
        return float(np.nan_to_num(self.sample.subject.scorer.metric.worse(before, after))[0])

    def is_relied_on(self, fault: ColumnFault) -> bool:
        """Whether the fault moves the model's outputs."""
        predict, group = (
            self.predicted.on_source if fault.repair is None else self.predicted.on_target,
            self._group(fault),
        )
        others = [] if fault.repair is None else [each for each in self._like(fault) if each not in group]
        before, after, usual = map(self._outputs, (predict(others), predict([*others, *group]), self.sample.on_source))
        return bool(np.mean((after - before) ** 2) > _RELIANCE * usual.var(axis=0).mean())

    @cached_property
    def only_in_the_log(self) -> list[ColumnFault]:
        """The faults that lost values which the model seems to have had."""
        subject = self.sample.subject
        if not subject.written:
            return []
        undoing = undoing_of(subject.comparison, self.predicted.faults, subject.on_source, subject.on_target)
        return [each.fault for each in undoing.imputers if each.was_seen]

    def _likeness(self, fault: ColumnFault) -> float:
        """From 0 to 1: how well the source's rows stand for the mended target's, where that has few labels."""
        belief = self.sample.subject.belief
        separation = once_mended(belief.given(fault) if fault in belief.faults else belief).statistics.separation
        return float(np.exp(-((separation / _ALIKE) ** 2)) / (1 + len(belief.evidence.positions) / _LABELS))

    def _like(self, fault: ColumnFault | None) -> list[ColumnFault]:
        """Those that have a repair if this one has, or with none is given; otherwise those that lost values."""
        has_repair = fault is None or fault.repair is not None
        return [each for each in self.predicted.faults if (each.repair is not None) == has_repair]

    def _group(self, fault: ColumnFault) -> Sequence[ColumnFault]:
        rest = self._like(fault)[_ONE_BY_ONE:]
        return rest if fault in rest else [fault]

    def _step(self, fault: ColumnFault, read: Callable[[Collection[ColumnFault]], Array]) -> Array:
        """How much worse the metric gets as this fault joins those before it, or those after it."""
        like, group = [each for each in self._like(fault) if each not in self.only_in_the_log], self._group(fault)
        place = like.index(fault)
        sides = {frozenset(each for each in side if each not in group) for side in (like[:place], like[place:])}
        worse = self.sample.subject.scorer.metric.worse
        return np.asarray(
            np.nan_to_num(np.mean([worse(read({*each, *group}), read(each)) for each in sides], axis=0)) / len(group)
        )

    def _read(self, draws: Draws, predictions: Predictions) -> Array:
        return self.sample.read_draws(draws, predictions)

    def _with_error(self, cost: float, variance: float) -> Cost:
        """Our learners' probabilities are off too, by about the source's own sampling error."""
        subject = self.sample.subject
        error = float(subject.model.scores.only([subject.metric]).error[0])
        return float(cost), float(variance + (_ROUGHNESS[self.predicted.asks] * cost) ** 2 + min(abs(cost), error) ** 2)

    def _outputs(self, predictions: Predictions) -> Array:
        reference = self.sample.subject.comparison.reference
        if predictions.scores is not None and self.sample.on_source.scores is not None:
            return predictions.scores
        return reference.task.as_outputs(predictions.values, len(reference.schema.classes))
