"""The model under watch: set up from the source on the first run, and taken from the state on later ones."""

from dataclasses import dataclass, field

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.rows import places_of
from shiftgauge.belief.tasks import reference_of
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, Study, pool
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.data.intake import announce
from shiftgauge.data.log import Piece
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.roles import Roles
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.predictions import CONFIDENCE, Predictions, in_columns
from shiftgauge.models.user import WrappedModel
from shiftgauge.stats.folds import fold_of
from shiftgauge.storage.monitor.baseline import read_baseline
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.workflows.assessment import given_model, measuring
from shiftgauge.workflows.assessment.outputs import of_copies, outputs_of
from shiftgauge.workflows.monitoring.answering import Respond, answer_all_it_can, check_new_classes, same_model
from shiftgauge.workflows.monitoring.options import Options
from shiftgauge.workflows.monitoring.tasks import STEPS, steps_of


@dataclass(frozen=True, eq=False)
class Watch:
    """The plan, the baseline, and the user's own model and metric, which no state can hold.

    Attributes:
        respond: the model's answers for rows and their folds, if it has been consulted already.
    """

    plan: Plan
    baseline: Baseline
    options: Options
    respond: Respond | None = None
    _models: list[Respond] = field(default_factory=list)

    @property
    def can_answer(self) -> bool:
        """Whether this run has what it takes to answer new rows."""
        return self.plan.answered_by != "model" or self.options.model is not None

    def predictions(self, piece: Piece, units: Array) -> tuple[Array, Predictions]:
        """Which of these rows the model answers, and what it says of those. A class that the source lacks is -1."""
        plan, baseline, reference = self.plan, self.baseline, self.baseline.reference
        answered = np.ones(len(piece), bool)
        if plan.answered_by == "columns":
            scored = CONFIDENCE if plan.confidence else baseline.positive
            found = in_columns(piece.predictions, piece.scores, len(reference.schema.classes), scored)
        else:
            rows, fold = piece.domain(reference.source, encoded=plan.answered_by != "model"), fold_of(places_of(units))
            if fit := reference.ensemble.members.get(plan.answered_by):
                found = of_copies(fit, plan.temperature, rows, fold)
            else:
                answered, found = answer_all_it_can(self.respond or self._consulted(rows), rows, fold, piece)
        if found.scores is None and baseline.on_source.scores is not None:
            raise InputError(
                f"For the rows of {piece.table.where} the model gives no scores, as it did on the source. Start again "
                "with a source that shows all that it answers."
            )
        if found.kind == "category":
            check_new_classes(found.codes, piece)
        return answered, self._decided(found) if baseline.on_source.scores is not None else Predictions(found.codes)

    def for_one_window(self) -> Baseline:
        """The baseline. A metric that draws labels starts afresh, so that no window depends on another."""
        if self.plan.own_metric is None:
            return self.baseline
        return steps_of(self.baseline).with_metrics(self.baseline, self.plan, self.options)

    def _decided(self, predictions: Predictions) -> Predictions:
        threshold, positive = self.plan.threshold, self.baseline.positive
        return predictions if threshold is None or positive is None else predictions.cut(threshold, positive)

    def _consulted(self, rows: Domain) -> Respond:
        """The user's model, once it is known to be the state's. It is tried once a run, beside the first new rows."""
        if self.options.model is None:
            raise InputError(
                f"New rows need the model, {self.plan.model_name}, which a state cannot hold. Pass --model."
            )
        if not self._models:
            self._models.append(same_model(self.options, self.baseline, rows, self._decided))
        return self._models[0]


def start(study: Study, roles: Roles, options: Options, settings: Settings) -> Watch:
    """Fit the reference, and measure the model on the source."""
    given, task = study, options.task
    study, model = given_model.consulted(given, options.model, options.transform, task)
    announce(study, task)
    options.check_task(study.schema.task)
    # Later runs read the source for the task that is settled here, and without the classes that only the model knows.
    mark = source_mark(given if given.schema.task == study.schema.task else study)
    reference, classes = reference_of(study.schema, study.sources, settings), study.schema.classes
    costs = None if options.cost is None else read_costs(options.cost, classes, options.reading)
    positive = measuring.positive_class(options.positive, options.threshold, reference, model)
    few = np.arange(len(study.target))
    comparison = Comparison(reference, study.target, study.target, few, (few + 0.5) / len(few))
    outputs = outputs_of(comparison, model, roles.prediction, roles.scores, positive, options.threshold)
    measures = measuring.choose_metrics(outputs, options.metric, costs, positive, reference)
    # Copies of a learner answer the log, so it is they that are measured.
    measured = outputs.measured_rows, outputs.measured if outputs.fixed else outputs.on_source
    baseline, main = STEPS[study.schema.task].baseline(reference, outputs, measured, measures, options), measures.main
    plan = Plan(
        asked=options.settled(),
        roles=roles,
        reading={name: value for name, value in options.reading.items() if name != "types"},
        every=str(options.every),
        answered_by="columns" if roles.outputs else outputs.learner or ("model" if outputs.fixed else "copies"),
        temperature=reference.ensemble.members[outputs.learner].temperature if outputs.learner else 1.0,
        threshold=outputs.threshold,
        metrics=[metric.name for metric in measures.allowed],
        own_metric=(main.name, main.is_loss) if main.simulated else None,
        costs=None if costs is None else costs.tolist(),
        objections=list(model.objections) if isinstance(model, WrappedModel) else [],
        model_name=outputs.name,
        source_name=reference.source.name,
        source_rows=len(reference.whole),
        source_mark=mark,
        metric=main.name,
        zone=options.timezone,
        confidence=outputs.scored == CONFIDENCE,
    )
    respond = outputs.respond
    return Watch(plan, baseline, options, outputs.by_fold or (respond and (lambda rows, _: respond(rows))))


def resume(database: Database, plan: Plan, options: Options, device: str) -> Watch:
    """The watch that a state holds."""
    baseline = read_baseline(database, (), device)
    return Watch(plan, steps_of(baseline).with_metrics(baseline, plan, options), options)


def source_mark(study: Study) -> int:
    """A hash of the source's features, labels and outputs, in any order."""
    rows = pool(study.sources)
    beside = np.column_stack([each for each in (rows.y, rows.predictions, rows.scores) if each is not None])
    return int(mixed(row_hashes(rows.X), row_hashes(beside.astype(np.float32))).sum())
