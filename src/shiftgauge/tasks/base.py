"""A task: every step that depends on whether the label is a class or a number."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from shiftgauge.core.estimate import ClassEstimate, Estimate, MetricEstimate
from shiftgauge.core.task import TaskName
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.custom import Function
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.stats.cross_fit import CrossFit, HeldOut
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import DrawnLabels, Hypothesis, Posterior, RowsToDraw, Stacker

Fits = Mapping[str, Mapping[int, Predictor]]
# From a model's predictions alone to the labels to expect, if those predictions mean what they did on the source.
Calibrator = Callable[[Predictions], Array]
# From several models' predictions for the same rows to one set of logits, as a learner would give them.
Combiner = Callable[[Sequence[Predictions]], Array]


class FittedSource(Protocol):
    """What a task needs of ``belief.reference.Reference``, which explains each part."""

    @property
    def schema(self) -> Schema: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def source(self) -> LabelledDomain: ...
    @property
    def problems(self) -> dict[int, Problem]: ...
    @property
    def held(self) -> HeldOut: ...
    @property
    def ensemble(self) -> StackedEnsemble: ...
    @property
    def leaks(self) -> Mapping[str, float]: ...

    def learners(self, kind: type[Learner], name: str, options: Mapping[str, Any]) -> list[Learner]: ...


@dataclass(frozen=True, eq=False)
class ScorerSettings:
    """What metrics of classes need beside the rows. For a number there are no classes, and the rest is None.

    Attributes:
        weighted: whether the user gave the rows weights.
        costs: (true class, predicted class).
    """

    classes: Array
    weighted: bool
    positive: int | None = None
    costs: Array | None = None
    averaged: AveragedClasses | None = None


@dataclass(frozen=True, eq=False)
class EvidenceContext:
    """Evidence, and all that it is checked against.

    Attributes:
        predictions, weights: of every target row.
        is_random: whether the labelled rows pass for a random sample.
        source, on_source: labelled source rows, and the model's predictions there.
    """

    evidence: Evidence
    predictions: Predictions
    weights: Array | None
    is_random: bool
    source: LabelledDomain
    on_source: Predictions
    classes: Array


class ComparedSource(NamedTuple):
    """One of several sources for the same target.

    Attributes:
        loss: its model's ``Task.mean_loss`` on its own held-out rows.
        on_target: what its ensemble makes of the target's rows.
    """

    fitted: FittedSource
    loss: Estimate
    on_target: Array


class SourceFlag(NamedTuple):
    """Something that is wrong with such a source, and a sentence on it. An ``unfit`` one goes after all the others."""

    name: str
    remark: str
    unfit: bool = False


class Task(ABC):
    """A task holds no state. Methods with a body give what a task without the notion, such as prevalence, needs.

    Attributes:
        options: the options that only this task takes.
        named_functions: custom metrics that can be asked for by name.
        always_scored: the metrics that a result holds whatever the model gives.
        unit_metric: the metric of whose source value the tolerance of a signed one is a share.
        familiar_noun: what an unfamiliar row is unlike.
        has_bounded_errors: whether one row can move a metric only so far.
        worth_in_labels: the most target labels that the source can count as.
        judging_distance: the ``ShiftStatistics.distance`` over which the belief loses its power to compare models.
    """

    name: ClassVar[TaskName]
    options: ClassVar[tuple[str, ...]]
    named_functions: ClassVar[Mapping[str, Function]] = {}
    always_scored: ClassVar[tuple[str, ...]] = ()
    unit_metric: ClassVar[str | None] = None
    familiar_noun: ClassVar[str]
    has_bounded_errors: ClassVar[bool]
    worth_in_labels: ClassVar[float] = np.inf
    judging_distance: ClassVar[float]

    # Learning from the source

    def is_scarce(self, schema: Schema, y: Array) -> bool:
        """Whether one held-out fold is too little to calibrate on, however many rows it has."""
        return False

    @abstractmethod
    def find_leak(self, values: Array, y: Array) -> float | None:
        """How nearly one column gives the label away."""

    @abstractmethod
    def fit_ensemble(self, source: FittedSource, fits: Fits | None) -> StackedEnsemble:
        """Our learners, cross-fitted and stacked. ``fits`` are those of ``StackedEnsemble.fits``, if they are known."""

    @abstractmethod
    def fit_stacker(self, source: FittedSource, on_source: Predictions) -> Stacker:
        """Stack a model's predictions for the held-out rows onto the learners."""

    @abstractmethod
    def fit_calibrator(self, source: FittedSource, on_source: Predictions) -> Calibrator:
        """Learn what those predictions alone say of the labels."""

    def output_encoder(self, schema: Schema, on_source: Predictions) -> Any:
        """What turns a model's predictions into features of a saved mixture, if they are not one as they are."""
        return None

    @abstractmethod
    def predictions_of(self, logits: Array) -> Predictions:
        """A learner's logits as a model's predictions."""

    @abstractmethod
    def as_outputs(self, predicted: Array, width: int) -> Array:
        """(rows, width): predicted classes or numbers in the form of ``StackedEnsemble.outputs``."""

    @abstractmethod
    def lone_model(self, source: FittedSource, name: str, fit: CrossFit, predictor: Predictor) -> Any:
        """One learner's fit to the whole source, as a model that can be saved."""

    @abstractmethod
    def groups(self, y: Array) -> Array:
        """A code for each row, alike for rows that should form one cluster."""

    # Explaining a target

    def source_prior_ratio(self, source: FittedSource) -> Array | float:
        """The logarithm of what the rows' weights make of each class's prevalence."""
        return 0.0

    def label_shift(self, source: FittedSource, problem: Problem) -> tuple[Array, float] | None:
        """The logarithm of each class's new prevalence over its old one, and from 0 to 1 how well that is borne out."""
        return None

    def self_trained(self, fit: Callable[[str, Mapping[str, Any]], CrossFit], pixels: bool) -> StackedEnsemble | None:
        """A learner that follows the target's clusters. ``fit`` cross-fits a method by its name and options."""
        return None

    # The target's labels under a posterior

    def share_at_modes(self, separation: float) -> float:
        """How far an estimate is moved to the most probable parameters: as far as the domains overlap."""
        return 1 - float(np.clip(separation, 0, 1)) ** 2

    @abstractmethod
    def unlabelled_means(self, evidence: Evidence, predictions: Predictions, weights: Array, sample: Array) -> Array:
        """The evidence's known means, as those of the rows without a label at these positions."""

    @abstractmethod
    def draw_labels(
        self, source: FittedSource, posteriors: Sequence[Posterior], rows: RowsToDraw, rng: np.random.Generator
    ) -> DrawnLabels:
        """Labels for the posteriors' rows."""

    def with_unseen_classes(
        self, drawn: DrawnLabels, predictions: Predictions, y: Array, weights: Array, rng: np.random.Generator
    ) -> DrawnLabels:
        """The labels with as many rows of a class that the source lacks as the known labels ``y`` suggest."""
        return drawn

    def at_source_prevalence(self, source: FittedSource, expected: Array, weights: Array) -> Array:
        """Expected labels, moved so that each class is as common as in the source."""
        return expected

    @abstractmethod
    def describe_rows(self, posteriors: Sequence[Posterior]) -> Array:
        """(rows, k): each class's probability, or the expected number and its standard deviation."""

    @abstractmethod
    def expected_losses(self, described: Array, predicted: Array) -> Array:
        """The mean of ``losses`` for each row's prediction, if its label is as ``describe_rows`` has it."""

    @abstractmethod
    def row_errors(
        self, posteriors: Sequence[Posterior], predictions: Predictions, y: Array, source_losses: Array
    ) -> dict[str, Array]:
        """For each row, by name: "chance_wrong", and the belief's "confidence" in a class or the "expected_error"."""

    @abstractmethod
    def without_skill(self, source: FittedSource, expected: Array, predictions: Predictions, part: Array) -> Array:
        """The labels to expect if the model knows nothing of this part of each row."""

    # Metrics

    @abstractmethod
    def metrics(self, costs: Array | None = None) -> dict[str, Metric]:
        """The metrics that it has, by name. The first leads by default, if the model gives what it needs."""

    @property
    def metric_names(self) -> list[str]:
        """Every name that ``--metric`` takes."""
        return [*self.metrics(np.zeros((1, 1))), *self.named_functions]

    @abstractmethod
    def custom_metric(self, function: Function, settings: ScorerSettings) -> Metric:
        """A user's function as a metric, taken for now to be a score and not a loss."""

    @abstractmethod
    def is_loss(self, function: Function, scorer: Scorer, y: Array, predictions: Predictions) -> bool:
        """Whether lower is better for the scorer's one metric, which calls this function, as source rows show."""

    def oriented(self, metric: Metric, is_loss: bool) -> Metric:
        """A custom metric, once it is known whether lower is better."""
        return replace(metric, is_loss=is_loss)

    def averaged_classes(
        self, source: LabelledDomain, predictions: Predictions, classes: int
    ) -> AveragedClasses | None:
        """The classes that an average is over."""
        return None

    @abstractmethod
    def scorer(self, metrics: Sequence[Metric], settings: ScorerSettings) -> Scorer:
        """The scorer of these metrics."""

    def known_limits(self, means: Array, predictions: Predictions, weights: Array) -> dict[str, tuple[float, float]]:
        """By name, the least and the most that a metric can be, given known means of the labels."""
        return {}

    @abstractmethod
    def influence(self, scorer: Scorer, predictions: Predictions, y: Array, values: Array, deviations: Array) -> Array:
        """About the most that one row among n can move each metric, times n. The last two are the source's."""

    def with_class_recalls(self, scorer: Scorer) -> Scorer:
        """The scorer with one more metric for each class: see ``class_recall``."""
        return scorer

    def class_figures(self, scorer: Scorer, predictions: Predictions, y: Array, weights: Array) -> Array:
        """(2, classes): each class's prevalence and recall on labelled rows."""
        return np.empty((2, 0))

    def class_estimates(
        self, scorer: Scorer, source: Array, predictions: Predictions, expected: Array, weights: Array
    ) -> tuple[ClassEstimate, ...]:
        """Each class on both domains, from the source's ``class_figures`` and the target's expected labels."""
        return ()

    def collapsed_recalls(
        self, scorer: Scorer, before: Array, predictions: Predictions, labels: Array, weights: Array
    ) -> list[str]:
        """A clause for each class whose recall has collapsed, by equally likely labellings of the target."""
        return []

    # Comparing predictions

    @abstractmethod
    def losses(self, first: Array, second: Array) -> Array:
        """The loss between two predictions, or a prediction and a label, in each row: zero-one, or absolute."""

    def slight_loss(self, y: Array) -> float:
        """Two predictions count as alike if their loss is no more than this. ``y`` are the source's labels."""
        return 0.0

    @abstractmethod
    def mean_loss(self, losses: Array, units: Array, *, one_model: bool) -> Estimate:
        """The mean of some ``losses``, with an interval that counts each unit once."""

    @abstractmethod
    def loss_test(self, on_source: Array, on_target: Array) -> float:
        """The one-sided p-value that the ``losses`` between a frozen pair are larger on the target."""

    @abstractmethod
    def prediction_strata(self, predictions: Predictions, labelled: Array) -> Array:
        """A code for each row, alike for like predictions, with about ten labelled rows or more to each."""

    # Comparing models

    @abstractmethod
    def stack_models(self, schema: Schema, on_source: Sequence[Predictions], y: Array) -> Combiner:
        """Several models as one, as far as these labels bear each out."""

    @abstractmethod
    def output_views(self, schema: Schema, predictions: Predictions, rows: Array) -> Array:
        """(views, width, rows): a model's outputs for some of its rows, as ``Design.with_terms`` takes them."""

    @abstractmethod
    def votes(self, schema: Schema, predictions: Predictions) -> Array:
        """(rows, width): a model's outputs in a form that can be averaged with another's, without any calibration."""

    @abstractmethod
    def unsourced_hypothesis(self, consensus: Array) -> Hypothesis:
        """What the labels are taken to be without a source, given a mean of ``votes``. Such means are its features."""

    # Comparing sources

    @abstractmethod
    def skill(self, source: FittedSource) -> float:
        """How well the learners predict the held-out labels, from 0 for a constant to 1 for no error."""

    @abstractmethod
    def source_flags(self, own: ComparedSource, others: Sequence[ComparedSource]) -> list[SourceFlag]:
        """What is wrong with a source's labels, beside the others'."""

    @abstractmethod
    def source_figures(self, rows: LabelledDomain, loss: Estimate) -> dict[str, Any]:
        """A model's ``mean_loss`` on these rows, and a constant's, as the fields of a ``RankedSource``."""

    # What the user gave

    def positive_class(
        self, positive: Any, threshold: float | None, schema: Schema, source: LabelledDomain, model: Any
    ) -> int | None:
        """The code of the class that precision and its like are about, if there is one."""
        return None

    def check_columns(self, schema: Schema, source: LabelledDomain, positive: int | None) -> int | None:
        """Check the source's prediction and score columns. Returns the class that a lone score is for, if any."""
        return None

    @abstractmethod
    def encode_labels(self, schema: Schema, labels: Sequence[Any]) -> Array:
        """Classes' names, or numbers, in the form of ``tasks.labels``."""

    def check_means(self, schema: Schema, evidence: Evidence, weights: Array) -> None:
        """Refuse known means that the labels rule out."""
        return

    @abstractmethod
    def known_means(
        self, schema: Schema, shares: Mapping[Any, tuple[float, float]], mean: float | None
    ) -> Array | None:
        """``Evidence.means``, from what the user knows of the classes' prevalence or of the mean."""

    @abstractmethod
    def check_partner(self, partner: Any, schema: Schema) -> None:
        """Refuse a partner for PHD that cannot serve."""

    @abstractmethod
    def check_evidence(self, context: EvidenceContext, metric: str, positive: int | None) -> str | None:
        """Warn of all that is doubtful in the evidence. Returns why there can be no verdict, if there cannot."""

    def selected_by_label(
        self, predictions: Predictions, y: Array, known: Array, expected: Array, separation: float = 1.0
    ) -> Array:
        """Which of the ``known`` labels seem to have been chosen by their own value, and so are no evidence.

        ``separation`` is as in ``ShiftStatistics``. By default the inputs may have moved by any amount.
        """
        return np.zeros(len(y), bool)

    def lists_every_row(self, evidence: Evidence, rows: Array, weights: Array) -> bool:
        """Whether the known means show that no other row has the label that most of these have."""
        return False

    @abstractmethod
    def inflation_warning(self, source: FittedSource, loss: Estimate) -> str | None:
        """What to say if a fitted model's mean of ``losses`` on the source is far below the learners'."""

    @abstractmethod
    def warn_of_no_skill(self, source: LabelledDomain, metrics: Mapping[str, MetricEstimate], named: bool) -> None:
        """Say if the model does no better on the source than a constant. ``named``: the user chose the metric."""

    def constant_error(self, source: LabelledDomain) -> float | None:
        """The MAE of always predicting the source's mean."""
        return None
