"""``adapt``: a model for the target, or the unadapted one where adapting does not help."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from shiftgauge.adaptation.estimates import with_estimates
from shiftgauge.adaptation.outcome import summarise
from shiftgauge.adaptation.registry import adapted, with_usable_labels
from shiftgauge.adaptation.repairing import find_repairs
from shiftgauge.adaptation.request import Request, check_request
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core import notes
from shiftgauge.core.outputs import PathLike, check_output
from shiftgauge.core.task import AUTO
from shiftgauge.data.encoders.frozen import DEFAULT_TO_FINE_TUNE
from shiftgauge.data.intake import announce
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores
from shiftgauge.data.parse.labels.shares import asked_shares, share_bounds
from shiftgauge.data.read.inputs import is_path
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.diagnosis.faults.cells import beside_spellings
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.storage.model.folder import check_model_path
from shiftgauge.storage.model.model import Model, opened
from shiftgauge.storage.sheet.to_decide import check_new_path
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.adaptation import labelling
from shiftgauge.workflows.adaptation.own_model import own_model
from shiftgauge.workflows.assessment import given_evidence, given_model, measuring
from shiftgauge.workflows.assessment.question import Columns, names_in, word_on
from shiftgauge.workflows.audit_rows import check_budget
from shiftgauge.workflows.call import call, check_outputs, opened_encoder, paths_in


def adapt(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    task: str = AUTO,
    method: str | Learner = "auto",
    model: Any = None,
    transform: Callable[[Any], Any] | str | None = None,
    prediction: str | int | None = None,
    score: Score = None,
    positive: Any = None,
    threshold: float | None = None,
    metric: str | None = None,
    cost: Any = None,
    labels: Any = None,
    labelled_target: Any = None,
    target_shares: Mapping[Any, float | tuple[float, float]] | None = None,
    target_mean: float | None = None,
    broken: Columns = (),
    sound: Columns = (),
    network: Any = None,
    fine_tune: bool = False,
    last_stage: bool = False,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    to_label: PathLike | None = None,
    budget: int = 25,
    domain: str | int | None = None,
    group: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: Any = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Fit a model for the target. Its ``summary`` says what was chosen and why.

    Args:
        source, target, label, task, positive, cost, labels, target_shares, target_mean, broken, sound: as for
            ``assess``.
        method: "auto" adapts only as far as it expects to gain. "source_only" is the unadapted model that source
            cross-validation prefers. Another name, or an estimator from ``sg.methods``, is used whether or not it
            helps.
        model, transform, prediction, score, threshold: your fitted model or its outputs, as for ``assess``. It is the
            baseline to beat, and the saved model builds on it.
        metric: the name of what the model should be good at: by default "accuracy", or "mae" for regression.
        labelled_target: instead of ``labels``, labelled rows like the target's, given as a source is.
        network: your own torch module for the network methods; its output is taken as features.
        fine_tune: for images, train the encoder too. "auto" then means HDA.
        last_stage: fine-tune only the encoder's last stage, which a CPU can finish. It implies ``fine_tune``.
        checkpoint: a folder that keeps a fine-tuning run's state, from which the same call resumes.
        out, report: a folder to save the model in, and a file to write the HTML report to.
        to_label, budget: a file to write the rows to whose labels would decide between the candidates, and how many.
        domain, group, id, time, drop, encoder, effort, seed, device, scheduler, quiet, reading: as for ``assess``.

    Example:
        >>> import shiftgauge as sg
        >>> from sklearn.datasets import make_classification
        >>> X, y = make_classification(600, random_state=0)
        >>> sg.adapt((X[:300], y[:300]), X[300:] + 1, effort="fast", quiet=True).predict(X[300:] + 1).shape
        (300,)
    """
    settings = Settings(effort, seed, device)
    scores = asked_scores(score)[1]
    shares = asked_shares(target_shares)
    fine_tune, last_stage = bool(fine_tune or last_stage), bool(last_stage)
    named = (model, transform)
    metric = metric or ("cost" if cost is not None else None)
    model, transform = (opened(each, device) for each in named)
    measuring.check_options(metric, cost, threshold, prediction, 0.0)
    given = {"model": model, "prediction": prediction, "score": scores or None, "target_share": shares or None}
    given |= {
        "transform": transform,
        "threshold": threshold,
        "broken": names_in(broken) or None,
        "sound": names_in(sound) or None,
    }
    check_request(method, metric, given, network, fine_tune)
    files = filter(is_path, given_evidence.several(labels))
    inputs = paths_in(source, None if domain is not None else target, labelled_target, *named, cost, encoder, *files)
    check_outputs([report], [*inputs, *paths_in(out)], to_label)
    if out is not None:
        check_output(out, [*inputs, report, to_label], folder=True)
        check_model_path(out)
    if to_label is not None:
        check_budget(budget)
        check_new_path(to_label)
    with call(quiet, scheduler) as log:
        # Read the data and ask the user's model, so that a fault in either is met before any training.
        if checkpoint is not None and not fine_tune:
            notes.warn("Only fine-tuning keeps a checkpoint, so --checkpoint has no effect.")
        options: dict[str, Any] = {"label": label, "domain": domain, "group": group, "id": id, "time": time}
        options |= {"drop": drop, "prediction": prediction, "score": score, "device": device}
        options["encoder"] = (
            {"image": DEFAULT_TO_FINE_TUNE} if fine_tune and encoder is None else opened_encoder(encoder)
        )
        options["task"] = task = measuring.asked_task(task, metric, target_mean)
        study, known, origin = labelling.read(source, target, labels, labelled_target, options, reading)
        if model is not None:
            study, model = given_model.consulted(study, model, transform, task)
        announce(study, task)
        schema, by_task = study.schema, {"positive": positive, "threshold": threshold, "cost": cost}
        by_task |= {"target_share": shares or None, "target_mean": target_mean}
        by_task["last_stage" if last_stage else "fine_tune"] = fine_tune or None
        measuring.check_task(task_of(schema), metric, by_task)

        # Learn from the source, and gather what the user asks for.
        word = word_on(schema, broken, sound)
        reference = fit_reference(schema, study.sources, settings)
        comparison = beside_spellings(Comparison.of(reference, study.target, word))
        focus = task_of(schema).positive_class(positive, threshold, schema, comparison.reference.whole, model)
        has_own = model is not None or prediction is not None or bool(scores)
        request = Request(
            method,
            network,
            fine_tune,
            checkpoint,
            target_mean,
            shares=share_bounds(shares, schema.classes),
            metric=metric or next(iter(task_of(schema).metrics())),
            positive=focus,
            costs=None if cost is None else read_costs(cost, schema.classes, reading),
            own=own_model(study, comparison, model, transform, focus, threshold) if has_own else None,
            labels=origin,
            last_stage=last_stage,
        )

        # Undo any faults. Then infer the belief, update it by the evidence, and turn it into a model.
        is_auto, as_given = method == "auto" and not fine_tune, study
        repairs = None
        if is_auto:
            study, request = with_usable_labels(study, comparison, request)
            repairs = find_repairs(comparison, study.labelled_target, request.own, model)
        if repairs is None:
            outcome = adapted(study, comparison, request)
            if outcome.adapted and not is_auto:
                outcome = with_estimates(outcome, comparison, study.labelled_target)
        else:
            study, model = repairs.applied_to(study, model)
            comparison = repairs.compared(comparison, study)
            own = own_model(study, comparison, model, transform, focus, threshold) if has_own else None
            outcome = repairs.counted_in(adapted(study, comparison, request._replace(own=own)), request.own)
        labelling.warn_of_new_classes(as_given, outcome.predicted)
        draw = partial(labelling.rows_to_label, as_given, outcome.disputed, known, seed)
        if to_label is not None:
            draw(budget, to_label)
        summary = replace(summarise(as_given, comparison, request, outcome, log), _inputs=inputs, _draw=draw)
        saved = Model(schema, outcome.model, summary, device, outcome.start, () if repairs is None else repairs.rules)
        if out is not None:
            saved.save(out)
        if report is not None:
            summary.to_html(report)
    return saved
