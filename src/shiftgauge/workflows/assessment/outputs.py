"""The assessed model's outputs on rows that it has not seen, whatever kind of model it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.numbers.belief import Grounds
from shiftgauge.belief.numbers.frozen import FrozenBelief
from shiftgauge.belief.numbers.reference import NumberReference, RegressionEnsemble
from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes, parallel
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.notation.words import listed
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Ensemble, Predictor
from shiftgauge.methods.registry import learner_class
from shiftgauge.metrics.predictions import CONFIDENCE, Predictions, in_columns
from shiftgauge.metrics.single_score import CERTAIN, association, is_confidence, is_margin
from shiftgauge.models import unfitted, user
from shiftgauge.stats.cross_fit import CrossFit
from shiftgauge.storage.model.model import Model

_TITLES = {"trees": "boosted trees", "linear": "a linear model", "network": "a network"}


@dataclass(frozen=True, eq=False)
class Outputs:
    """A model, and what it says.

    Attributes:
        on_source, on_target: for the reference's held-out rows and the compared target rows. Where the model is
            cross-fitted, each row's is from the copy that was fitted without its fold.
        measured_rows, measured: the source rows that its metrics are measured on, and its answers there.
        everywhere: the model's own, for the whole target.
        respond: its answers for any rows, or None for columns.
        learner: the reference's learner that this model is, if it is one.
        fixed: whether it came fitted, so that one model gave every answer.
        decides: False if it gave only an order, and its classes come from a stand-in threshold.
        copies: if it is a learner of ours, the probabilities of its cross-fitted copies for any rows and their folds.
        threshold: the score above which it answers the positive class, if its classes come from one.
        by_fold: if it is cross-fitted, the answers of its copies for any rows and their folds.
        scored: the class that a lone score column is for, or ``CONFIDENCE``.
    """

    name: str
    model: Any
    on_source: Predictions
    on_target: Predictions
    measured_rows: LabelledDomain
    measured: Predictions
    everywhere: Predictions
    respond: user.Respond | None
    learner: str | None = None
    fixed: bool = False
    decides: bool = True
    copies: Callable[[Domain, Array], Array] | None = None
    threshold: float | None = None
    by_fold: Callable[[Domain, Array], Predictions] | None = None
    scored: int | None = None

    @property
    def reads_raw(self) -> bool:
        """Whether ``respond`` reads a domain's raw rows, and not its features."""
        return self.learner is None

    def changed(self, change: Callable[[Predictions], Predictions]) -> "Outputs":
        """The same with every set of answers changed alike."""
        parts: Any = {
            name: change(getattr(self, name)) for name in ("on_source", "on_target", "measured", "everywhere")
        }
        respond = self.respond
        return replace(self, **parts, respond=respond and (lambda rows: change(respond(rows))))

    def at_threshold(self, threshold: float, positive: int) -> "Outputs":
        """Of two classes, the positive one is answered where its score is above the threshold."""
        if self.measured.scores is None:
            raise InputError(f"--threshold needs scores, and {self.name} gives only classes. Leave it out.")

        outputs = replace(self.changed(lambda predictions: predictions.cut(threshold, positive)), threshold=threshold)
        if np.ptp(outputs.measured.codes) == 0:
            notes.warn(f"Every source row's score lies on one side of the threshold of {threshold:g}.")
        return outputs

    def alike(self) -> "Outputs":
        """Scores, and probabilities, only if there are such on both domains."""
        every = self.on_source, self.on_target, self.measured, self.everywhere
        if any(predictions.scores is None for predictions in every):
            return self.changed(lambda predictions: Predictions(predictions.codes))
        probabilities = all(predictions.probabilities for predictions in every)
        return self.changed(lambda predictions: replace(predictions, probabilities=probabilities))


def outputs_of(
    comparison: Comparison,
    model: Any,
    prediction: object,
    scores: tuple[object, ...],
    positive: int | None,
    threshold: float | None,
) -> Outputs:
    """The outputs in the named columns, or those of the model, or without either those of one that we choose."""
    if prediction is not None or scores:
        given = {"predictions": [] if prediction is None else [prediction], "scores": scores}
        name = " and ".join(f"the {what} in {listed(names, 3)}" for what, names in given.items() if names)
        outputs = from_columns(comparison, name, positive, threshold)
    else:
        outputs = chosen(comparison) if model is None else from_model(comparison, model)
        if isinstance(model, user.WrappedModel) and not model.decides and threshold is None and positive is not None:
            return _order_only(outputs, positive)
    return outputs if threshold is None or positive is None else outputs.at_threshold(threshold, positive)


def from_columns(comparison: Comparison, name: str, positive: int | None, threshold: float | None) -> Outputs:
    """Predictions or scores that are already in both files."""
    source, classes = comparison.reference.whole, comparison.reference.schema.classes
    single = source.scores is not None and source.scores.shape[1] == 1
    scored = _scored_class(source, classes, positive) if single else None
    on_source, on_target = (
        in_columns(each.predictions, each.scores, len(classes), scored) for each in (source, comparison.whole)
    )
    if source.predictions is not None and len(classes):
        user.mismatch(source.predictions, source.y, classes, "prediction column")
    outputs = replace(_fixed(comparison, name, None, on_source, on_target, None), scored=scored)
    if not single or source.predictions is not None or threshold is not None:
        return outputs
    assert positive is not None
    if on_source.probabilities:
        return outputs.at_threshold(0.5, positive)
    return _order_only(outputs, positive)


def has_confidence(source: LabelledDomain, classes: int) -> bool:
    """Whether its lone score column is the confidence in its prediction column."""
    if source.predictions is None or source.scores is None:
        return False
    score, labelled = source.scores[:, 0], np.unique(source.y)
    if len(labelled) > 2:
        return is_confidence(score, source.predictions, source.y, classes)
    rows = np.isin(source.predictions, labelled)  # The model may answer a class that no row has.
    predictions, y = (np.searchsorted(labelled, codes[rows]) for codes in (source.predictions, source.y))
    if not (rows.any() and is_confidence(score[rows], predictions, y, 2)):
        return False
    if is_margin(score[rows], predictions, y):
        raise InputError(
            "The score is a confidence in the prediction, but not the probability of the predicted class. Pass that "
            "probability, or one class's score, or leave --score out."
        )
    return True


def _scored_class(source: LabelledDomain, classes: Array, positive: int | None) -> int:
    """The class that a lone score column is for, or ``CONFIDENCE``."""
    if has_confidence(source, len(classes)):
        notes.note("The score is read as the model's confidence in its prediction, as the source shows it to be.")
        return CONFIDENCE
    if len(classes) > 2 or positive is None:
        raise InputError(
            f"One score column is for two classes, and the labels and predictions hold {listed(classes.tolist(), 12)}. "
            "Repeat --score for each class, or mend the stray values. A confidence needs --prediction beside it."
        )
    assert source.scores is not None
    ours, other = classes.tolist()[positive], classes.tolist()[1 - positive]
    if association(source.scores[:, 0], source.y == positive) < -CERTAIN:
        raise InputError(
            f"The score is lower on the source's rows of the positive class, {ours!r}, than on those of {other!r}. "
            f"Leave --positive out, and it is read as the score of {other!r}. Or pass one that rises with {ours!r}."
        )
    return positive


def _order_only(outputs: Outputs, positive: int) -> Outputs:
    """A score that has no threshold, cut at a stand-in."""
    assert outputs.measured.scores is not None
    cut = float(np.quantile(outputs.measured.scores[:, positive], np.mean(outputs.measured_rows.y != positive)))
    notes.warn(
        "The score is no probability, so it gives ROC AUC and average precision alone. For the other metrics, pass "
        f"--threshold or --prediction. Meanwhile PHD, the classes' figures and the accuracy fields cut it at "
        f"{cut:.4g}, which flags as many source rows as are positive."
    )
    return replace(outputs.at_threshold(cut, positive), decides=False)


def from_model(comparison: Comparison, model: Any, role: str = "model") -> Outputs:
    """A fitted model as it is, or an unfitted estimator cross-fitted and then fitted to the whole source."""
    reference, name = comparison.reference, type(model).__name__
    if not unfitted.is_unfitted(model):
        if not isinstance(model, user.WrappedModel):
            model = user.wrap_model(model, reference.schema, reference.whole, comparison.whole, role=role)
        asked = model.among(reference.schema.classes)
        return _fixed(comparison, asked.name, asked.model, asked.on_source, asked.on_target, asked.respond)
    parts = [reference.source.take(np.flatnonzero(reference.fold != fold)) for fold in (*reference.problems, None)]
    jobs = [partial(unfitted.fitted_copy, model, part, reference.schema, reference.settings.seed) for part in parts]
    *copies, (whole, respond) = parallel.run(jobs)
    held, responders = reference.source.take(reference.held_rows), [each for _, each in copies]
    on_source = _by_fold(responders, held, reference.held.fold)
    on_target = _by_fold(responders, comparison.target, comparison.fold)
    outputs = Outputs(name, whole, on_source, on_target, held, on_source, respond(comparison.whole), respond)
    return replace(outputs, by_fold=partial(_by_fold, responders)).alike()


def chosen(comparison: Comparison) -> Outputs:
    """The reference's learner with the least log loss, which chance sways less than it does accuracy, or the least MAE.

    Each fold is measured by the kind that wins on the other folds, and the model is the kind that wins without the
    first, on which the tests run. Where one fold is held out, its halves stand for the folds.
    """
    reference = comparison.reference
    fits, place = reference.ensemble.members, reference.place[reference.held_rows]
    part = reference.held.fold if len(reference.problems) > 1 else (place > np.median(place)).astype(int)
    winners = [
        max(fits, key=lambda name: fits[name].log_likelihood[part != each].sum()) for each in range(part.max() + 1)
    ]
    outputs = from_learner(comparison, winners[0], fits[winners[0]])
    calibrated = np.array([fits[name].on_source / fits[name].temperature for name in winners])
    return replace(outputs, measured=_from_logits(calibrated[part, np.arange(len(part))]))


def from_learner(comparison: Comparison, name: str, fit: CrossFit) -> Outputs:
    """A cross-fitted learner of ours, calibrated, and fitted again to the whole source."""
    reference, temperature = comparison.reference, fit.temperature
    learner = reference.settings.learner(
        learner_class(name, reference.schema.task), len(reference.source), name, "None"
    )
    (learner,) = fit_all([(learner, reference.problem(slice(None)))])
    predictor = replace(learner._predictor, temperature=learner._predictor.temperature * temperature)

    def respond(domain: Domain) -> Predictions:
        return _from_logits(predictor.logits(domain.X))

    logits = comparison.logits[name] if name in comparison.logits else fit.logits(comparison.target.X, comparison.fold)
    on_source = _from_logits(fit.on_source / temperature)
    return Outputs(
        f"{_TITLES[name]}, chosen by cross-validation",
        Model(reference.schema, _frozen(reference, name, fit, predictor)),
        on_source,
        _from_logits(logits / temperature),
        reference.source.take(reference.held_rows),
        on_source,
        respond(comparison.whole),
        respond,
        name,
        copies=lambda rows, fold: softmax(fit.logits(rows.X, fold) / temperature, axis=1),
    )


def of_copies(fit: CrossFit, temperature: float, rows: Domain, fold: Array) -> Predictions:
    """The calibrated answers of a cross-fitted learner of ours."""
    return _from_logits(fit.logits(rows.X, fold) / temperature)


def _frozen(reference: Reference, name: str, fit: CrossFit, predictor: Predictor) -> Ensemble | FrozenBelief:
    if not isinstance(reference, NumberReference):
        return Ensemble((predictor,), (1.0,))
    return FrozenBelief.of(Grounds.of(reference, None, RegressionEnsemble({name: fit})), {name: predictor})


def _from_logits(logits: Array) -> Predictions:
    if logits.shape[1] == 1:
        return Predictions(logits[:, 0])
    return Predictions(logits.argmax(axis=1), softmax(logits, axis=1), probabilities=True)


def _fixed(
    comparison: Comparison,
    name: str,
    model: Any,
    source: Predictions,
    target: Predictions,
    respond: user.Respond | None,
) -> Outputs:
    reference = comparison.reference
    on_source, on_target = source.take(reference.rows[reference.held_rows]), target.take(comparison.rows)
    return Outputs(name, model, on_source, on_target, reference.whole, source, target, respond, fixed=True).alike()


def _by_fold(responders: Sequence[user.Respond], domain: Domain, fold: Array) -> Predictions:
    fold = fold % len(responders)
    parts = [responders[each](domain.take(np.flatnonzero(fold == each))) for each in np.unique(fold).tolist()]
    scores = [part.scores for part in parts if part.scores is not None]
    return Predictions(
        np.concatenate([part.codes for part in parts]),
        np.concatenate(scores) if len(scores) == len(parts) else None,
        all(part.probabilities for part in parts),
    ).take(np.argsort(np.argsort(fold, kind="stable")))
