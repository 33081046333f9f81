"""The monitored model: set up from the source on the first run, and taken from the state on later ones."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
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
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.window import places_of
from shiftgauge.stats.faults.search import NO_WORD, Word
from shiftgauge.stats.folds import fold_of
from shiftgauge.storage.monitor.baseline import read_baseline
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.tasks.base import ScorerSettings
from shiftgauge.tasks.labels import labelled
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.assessment import given_model, measuring
from shiftgauge.workflows.assessment.outputs import outputs_of
from shiftgauge.workflows.monitoring.options import Options
from shiftgauge.workflows.monitoring.predicting import Respond, check_new_classes, predict_where_possible, same_model
from shiftgauge.workflows.monitoring.scoring import restored_scorer


@dataclass(frozen=True, eq=False)
class Monitor:
    """The configuration, the baseline, and the user's own model and metric, which no state can hold.

    Attributes:
        respond: the model's predictions for rows and their folds, if it has been consulted already.
        word: what the user says of some columns in this run.
    """

    config: Configuration
    baseline: Baseline
    options: Options
    respond: Respond | None = None
    word: Word = NO_WORD
    _models: list[Respond] = field(default_factory=list)

    @property
    def can_predict(self) -> bool:
        """Whether this run has what it takes to predict new rows."""
        return self.config.predicted_by != "model" or self.options.model is not None

    def predictions(self, piece: Piece, units: Array) -> tuple[Array, Predictions]:
        """Which of these rows the model predicts, and what it says of those. A class that the source lacks is -1."""
        config, baseline, reference = self.config, self.baseline, self.baseline.reference
        usable = np.ones(len(piece), bool)
        if config.predicted_by == "columns":
            scored = CONFIDENCE if config.confidence else baseline.model.scorer.positive
            found = in_columns(piece.predictions, piece.scores, len(reference.schema.classes), scored)
        else:
            rows = piece.domain(reference.source, encoded=config.predicted_by != "model")
            fold = fold_of(places_of(units))
            if fit := reference.ensemble.members.get(config.predicted_by):
                found = reference.task.predictions_of(fit.logits(rows.X, fold) / config.temperature)
            else:
                usable, found = predict_where_possible(self.respond or self._consulted(rows), rows, fold, piece)
        if found.scores is None and baseline.model.on_held.scores is not None:
            raise InputError(
                f"For the rows of {piece.table.where} the model gives no scores, as it did on the source. Start again "
                "with a source that shows all that it predicts."
            )
        check_new_classes(~labelled(found.values), piece)
        return usable, self._decided(found) if baseline.model.on_held.scores is not None else Predictions(found.values)

    def _decided(self, predictions: Predictions) -> Predictions:
        threshold, positive = self.config.threshold, self.baseline.model.scorer.positive
        return predictions if threshold is None or positive is None else predictions.cut(threshold, positive)

    def _consulted(self, rows: Domain) -> Respond:
        """The user's model, once it is known to be the state's. It is tried once a run, beside the first new rows."""
        if self.options.model is None:
            raise InputError(
                f"New rows need the model, {self.config.model_name}, which a state cannot hold. Pass --model."
            )
        if not self._models:
            self._models.append(same_model(self.options, self.baseline, rows, self._decided))
        return self._models[0]


def start(study: Study, roles: Roles, options: Options, settings: Settings) -> tuple[Monitor, ScorerSettings]:
    """Fit the reference, and measure the model on the source."""
    given, task = study, options.task
    study, model = given_model.consulted(given, options.model, options.transform, task)
    announce(study, task)
    options.check_task(task_of(study.schema))
    # Later runs read the source for the task that is settled here, and without the classes that only the model knows.
    mark = source_mark(given if given.schema.task == study.schema.task else study)
    reference = fit_reference(study.schema, study.sources, settings)
    classes = study.schema.classes
    costs = None if options.cost is None else read_costs(options.cost, classes, options.reading)
    positive = reference.task.positive_class(options.positive, options.threshold, study.schema, reference.whole, model)
    few = np.arange(len(study.target))
    comparison = Comparison(reference, study.target, study.target, few, (few + 0.5) / len(few))
    outputs = outputs_of(comparison, model, roles.prediction, roles.scores, positive, options.threshold)
    measures = measuring.choose_metrics(reference, outputs, options.metric, positive, costs)
    # Copies of a learner score the log, so it is they that are measured.
    measured = outputs.measured_rows, outputs.measured if outputs.fixed else outputs.on_source
    means = reference.task.known_means(study.schema, options.shares, options.fixed["target_mean"])
    scorer, main = measures.scorer.only(*measures.allowed), measures.main
    baseline = Baseline.of(reference, scorer, outputs.on_source, measured, means, one_model=outputs.fixed)
    config = Configuration(
        asked=options.settled(),
        roles=roles,
        reading={name: value for name, value in options.reading.items() if name != "types"},
        every=str(options.every),
        predicted_by="columns" if roles.outputs else outputs.learner or ("model" if outputs.fixed else "copies"),
        temperature=reference.ensemble.members[outputs.learner].temperature if outputs.learner else 1.0,
        threshold=outputs.threshold,
        metrics=measures.allowed,
        own_metric=(main.name, main.is_loss) if main.custom else None,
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
    monitored = Monitor(config, baseline, options, outputs.by_fold or (respond and (lambda rows, _: respond(rows))))
    return monitored, measures.settings


def resume(database: Database, config: Configuration, options: Options, device: str) -> Monitor:
    """The monitor that a state holds."""
    return Monitor(config, read_baseline(database, partial(restored_scorer, config, options), device), options)


def source_mark(study: Study) -> int:
    """A hash of the source's features, labels and outputs, in any order."""
    rows = pool(study.sources)
    beside = np.column_stack([each for each in (rows.y, rows.predictions, rows.scores) if each is not None])
    return int(mixed(row_hashes(rows.X), row_hashes(beside.astype(np.float32))).sum())
