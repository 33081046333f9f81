"""``assess``: has the data moved, does that matter to the model, and how well will it do?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief.chosen_labels import usable_evidence
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.estimate import estimate
from shiftgauge.belief.explanations import label_shift
from shiftgauge.belief.guards import GivenMetrics
from shiftgauge.belief.inference import infer, informed
from shiftgauge.belief.reference import fit_reference
from shiftgauge.belief.sampling_floor import net_of_sampling_floors
from shiftgauge.belief.scenarios import scenarios_of
from shiftgauge.belief.shift_test import shift_p_value
from shiftgauge.belief.source import measure_source
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.core.task import AUTO
from shiftgauge.data.domain import weights_of
from shiftgauge.data.intake import announce, asked_roles, read_study
from shiftgauge.data.model_columns import ModelColumns
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores
from shiftgauge.data.parse.labels.shares import asked_shares
from shiftgauge.data.read.inputs import held, is_path
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.repairing import repaired
from shiftgauge.diagnosis.faults.cells import beside_spellings
from shiftgauge.diagnosis.faults.find import find_faults
from shiftgauge.diagnosis.faults.outputs import output_faults
from shiftgauge.diagnosis.moved import moved_columns
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.novelty_bound import NoveltyBound
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.methods.effort import Settings
from shiftgauge.models.user import WrappedModel
from shiftgauge.results.assessment import Assessment
from shiftgauge.storage.model.model import opened
from shiftgauge.storage.sheet.sheet import check_sheet_path
from shiftgauge.storage.table import check_table_path, write_table
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.assess_unsourced import assess_alone
from shiftgauge.workflows.assessment import fields, given_evidence, given_model, measuring, phd, repaired_rows, verdict
from shiftgauge.workflows.assessment.diagnosing import diagnose, review
from shiftgauge.workflows.assessment.outputs import outputs_of
from shiftgauge.workflows.assessment.question import Columns, question_of, word_on
from shiftgauge.workflows.assessment.without_source import check_for_source, without_source
from shiftgauge.workflows.audit_rows import check_budget
from shiftgauge.workflows.auditing.drawing import sheet_drawer
from shiftgauge.workflows.call import call, check_outputs, opened_encoder, paths_in


def assess(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    task: str = AUTO,
    model: Any = None,
    transform: Callable[[Any], Any] | str | None = None,
    prediction: str | int | None = None,
    score: Score = None,
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    metric: GivenMetrics = None,
    cost: Any = None,
    weight: str | int | None = None,
    labels: Any = None,
    target_shares: Mapping[Any, float | tuple[float, float]] | None = None,
    target_mean: float | None = None,
    broken: Columns = (),
    sound: Columns = (),
    bias_cutoff: float | None = None,
    by: str | int | None = None,
    partner: Any = "auto",
    tolerance: float = 0.05,
    report: PathLike | None = None,
    rows_out: PathLike | None = None,
    repaired_out: PathLike | None = None,
    to_label: PathLike | None = None,
    budget: int = 50,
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
) -> Assessment:
    """Estimate a model's metrics on the target, say whether it has been harmed, and find what broke.

    Args:
        source: labelled rows that the model was not trained on: a table with ``label``, an ``(X, y)`` pair, a path or
            URL, a list of paths, or a dict of these by name. With None, the estimates rest on ``labels`` alone.
        target: the same without labels; any that it has are not read. With ``domain``, a value of that column.
        label: the source's column of classes or numbers.
        task: "classification", "regression", or "auto" to go by the model and then the label.
        model: a fitted estimator, booster, torch module, Hugging Face pipeline or function; a saved model's folder, an
            .onnx file, or "MODULE:NAME". An unfitted scikit-learn estimator is cross-fitted. With no model, ``score``
            or ``prediction``, shiftgauge trains one and assesses that.
        transform: for images, the function that makes the model's input of each PIL image.
        prediction: instead of a model, the column of both tables that holds its predicted classes or numbers.
        score: instead of a model, the column of both tables that holds one class's score, or the confidence in the
            prediction; or a list, or a dict by class, of one column for each class.
        classes: without a source, the classes, if the model's outputs do not show them all.
        positive: the class that precision, recall and their like are about. Of two, by default the one that a lone
            score is for, or else the last in sorted order.
        threshold: the score above which the prediction is the positive class; by default 0.5.
        metric: what the verdict is about: a name, by default "accuracy" or "mae", or a function of labels and
            predictions. A name can have its own tolerance, "roc_auc=0.03", or a limit, "recall>=0.8" or "mae<=12".
            Several go in a list, or a dict of name to tolerance. All must hold, and the first leads.
        cost: what each outcome costs, with true classes as rows: a file, a frame, a dict of dicts, or a square array in
            the classes' sorted order.
        weight: a column of both tables that says how much each row counts in the metrics.
        labels: those of some target rows: a Series on its index, a table or file that ``id`` matches, a filled audit
            sheet, or a list of these.
        target_shares: for some classes or all, the prevalence in the target, or a (least, most) pair.
        target_mean: for regression, the mean of the target's labels.
        broken, sound: columns that you know to be broken, and to be measured as they were.
        bias_cutoff: for regression, the least bias that lists a segment in ``leans``; by default a quarter of the
            source's MAE.
        by: a column of the target, for each of whose values the metric is given.
        partner: the second model of PHD: "auto", "vat", "pnu", an estimator from ``sg.methods``, or a model of your
            own. It changes no estimate and no verdict.
        tolerance: the drop that is still harmless. 0.05 is five points, or 5% of an error, a loss or a cost.
        report: a file to write the HTML report to.
        rows_out: a file to write the review queue to, as CSV, TSV or Parquet.
        repaired_out: a file to write the target to, with its faults undone.
        to_label, budget: a file to write an audit sheet to, and how many rows it asks you to label.
        domain: for one table that holds every domain, the column that names them.
        group: a column whose values mark rows that belong together, such as one patient's visits.
        id, time: the columns of a row's identifier and time, which are not features.
        drop: further columns that are not features.
        encoder: for images and text, a Hugging Face or timm name, a folder, or for images a torch module.
        effort: "fast", "standard" or "thorough".
        seed: reproduces a result on one kind of CPU and one version.
        device: "auto", "cpu", "cuda" or "cuda:N".
        scheduler: the address of a Dask scheduler to send the fits to.
        quiet: show no progress bars or notes.
        reading: how to read files: ``types``, ``separator``, ``encoding``, ``decimal``, ``header``, ``sheet``,
            ``dayfirst`` and ``time_format``.

    Example:
        >>> import shiftgauge as sg
        >>> from sklearn.datasets import make_classification
        >>> X, y = make_classification(1200, random_state=0)
        >>> sg.assess((X[:600], y[:600]), X[600:], effort="fast", quiet=True).verdict
        'no_shift'
    """
    settings = Settings(effort, seed, device)
    scores = asked_scores(score)[1]
    measuring.check_options(metric, cost, threshold, prediction, tolerance)
    shares = asked_shares(target_shares)
    task = measuring.asked_task(task, metric, target_mean)
    if bias_cutoff is not None and not (isinstance(bias_cutoff, Real) and bias_cutoff >= 0):
        raise InputError(f"--bias-cutoff is a size in the label's unit, 0 or more, not {bias_cutoff!r}.")
    if model is not None and (prediction is not None or scores):
        raise InputError("Give --model, or its outputs as --prediction and --score, not both.")
    check_for_source(source, classes, broken=broken, sound=sound, encoder=encoder, by=by, bias_cutoff=bias_cutoff)
    check_for_source(
        source, None, rows_out=rows_out, repaired_out=repaired_out, partner=None if partner == "auto" else partner
    )
    named = model, transform
    model, transform = (opened(each, device) for each in named)
    files = filter(is_path, given_evidence.several(labels))
    inputs = paths_in(source, None if domain is not None else target, *named, model, cost, encoder, *files)
    check_outputs([report, rows_out, repaired_out], inputs, to_label)
    check_table_path(rows_out)
    check_table_path(repaired_out)
    if repaired_out is not None:  # The rows are read twice.
        source, target = held(source), held(target)
    if to_label is not None:
        check_budget(budget)
        check_sheet_path(to_label)
    options = {"positive": positive, "threshold": threshold, "cost": cost}
    options |= {"target_share": shares or None, "target_mean": target_mean, "bias_cutoff": bias_cutoff}
    with call(quiet, scheduler) as log:
        if source is None:
            entry = given_model.Entry("model", model, ModelColumns(prediction, score if scores else None), threshold)
            roles = asked_roles(label, domain, group, None, drop, None, weight, id, time)
            how: Any = {"task": task, "classes": classes, "positive": positive, "transform": transform}
            alone = without_source(target, [entry], roles, reading, settings, **how)
            schema = alone.study.schema
            measuring.check_task(task_of(schema), metric, options)
            costs = None if cost is None else read_costs(cost, schema.classes, reading)
            reference = alone.prior.comparison.reference
            measures = measuring.choose_metrics(reference, alone.outputs[0], metric, alone.positive, costs)
            measures = alone.over_classes(measures)
            evidence, known = given_evidence.read_evidence(labels, shares, alone.study, target, reading, target_mean)
            said: Any = {"notes": tuple(log.notes), "warnings": tuple(log.warnings), "_inputs": inputs}
            said |= {"_known_shares": shares, "_known_mean": target_mean}
            return _written(assess_alone(alone, measures, evidence, known, tolerance, **said), budget, to_label, report)

        # Read the data and ask the user's model, so that a fault in either is met before any training.
        columns: dict[str, Any] = {"label": label, "domain": domain, "group": group, "id": id, "time": time}
        columns |= {"prediction": prediction, "score": score, "weight": weight, "drop": drop, "by": by}
        columns |= {"ordered": labels is not None, "lenient": prediction is not None or bool(scores)}
        study = read_study(
            source,
            target,
            **columns,
            encoder=opened_encoder(encoder),
            device=device,
            task=task,
            provisional=True,
            **reading,
        )
        phd.check_partner(partner, model)
        study, model = given_model.consulted(study, model, transform, task)
        announce(study, task)
        schema = study.schema
        measuring.check_task(task_of(schema), metric, options)
        task_of(schema).check_partner(partner, schema)
        if repaired_out is not None:
            repaired_rows.require_table(schema)
        word = word_on(schema, broken, sound)
        word = word._replace(broken=(*word.broken, *study.unread))
        evidence, known = given_evidence.read_evidence(labels, shares, study, target, reading, target_mean)

        # Learn from the source, and measure the model there.
        reference = fit_reference(schema, study.sources, settings)
        comparison = beside_spellings(Comparison.of(reference, study.target, word))
        costs = None if cost is None else read_costs(cost, schema.classes, reading)
        focus = reference.task.positive_class(positive, threshold, schema, reference.whole, model)
        outputs = outputs_of(comparison, model, prediction, scores, focus, threshold)
        measures = measuring.choose_metrics(reference, outputs, metric, focus, costs)
        scorer = reference.task.with_class_recalls(measures.scorer)
        main, measured = measures.main.name, (outputs.measured_rows, outputs.measured)
        on_source = measure_source(reference, scorer, outputs.on_source, measured, one_model=outputs.fixed)

        # Estimate every metric on the target.
        rng = generator(seed, "estimate")
        prior = infer(comparison, on_source.stacker, outputs.for_belief)
        evidence, left_out = usable_evidence(prior, evidence)
        belief = informed(prior, evidence)
        draws = belief.sample(rng)
        posteriors = estimate(scorer, draws, on_source.scores, rng)
        source_rows = outputs.measured, weights_of(outputs.measured_rows)
        posteriors = net_of_sampling_floors(posteriors, on_source, source_rows, belief)

        # Test for a shift, and look for what the belief cannot allow for.
        p_value = shift_p_value(comparison, outputs.on_source, outputs.on_target, one_model=outputs.fixed)
        respond = outputs.respond if outputs.fixed else None
        written = outputs.respond is None
        subject = Subject(
            on_source, main, belief, draws, outputs.on_target, respond, written, p_value, outputs.reads_raw
        )
        novelty = Novelty(comparison)
        bound = NoveltyBound.of(subject, novelty)
        metrics = fields.with_exact_source(subject, outputs, {name: each.estimate for name, each in posteriors.items()})
        metrics = {each.name: bound.widened(each, metrics[each.name]) for each in scorer.metrics}
        paired = phd.pair(comparison, outputs, partner)
        faults = output_faults(outputs.on_source, outputs.on_target, comparison.units, prediction, study.score_columns)
        sample = EvaluationSample.of(subject)
        findings = find_faults(sample, study.unread)
        faults = findings.beside(faults)

        # Decide, and say why.
        objections = verdict.fault_objections(faults) + left_out + verdict.inflation_objections(subject, outputs)
        until_labelled = label_shift.unidentified(comparison) if evidence.is_empty else []
        if outputs.decides and not measures.named:
            objections += subject.collapsed_recalls()
        objections += model.objections if isinstance(model, WrappedModel) else ()
        doubt = verdict.check_evidence(subject, outputs)
        scenarios = scenarios_of(belief, subject.scorer, on_source.scores, metrics[main].target, rng)
        judgement = verdict.judge(
            subject, measures.guards, posteriors, metrics, bound, tolerance, objections, until_labelled
        )
        leading = judgement.guards[0]
        judgement = verdict.with_scenarios(judgement, scenarios, posteriors[main], tolerance)
        question = question_of(findings.doubts, posteriors[main].metric, metrics[main], leading.threshold(tolerance))
        judgement = verdict.with_doubt(verdict.with_question(judgement, question), doubt)
        verdict.warn_of_model(subject, outputs, faults, metrics, measures.named)
        diagnosis = diagnose(sample, findings, novelty, metrics[main], study)
        rows = fields.scored_rows(subject, outputs)
        repairs = [each.repair for each in faults if each.repair]

        result = Assessment(
            verdict=judgement.verdict,
            reason=judgement.reason,
            chance_harmful=leading.chance,
            guards=judgement.guards,
            scenarios=scenarios,
            task=schema.task,
            tolerance=tolerance if leading.tolerance is None else leading.tolerance,
            metric=main,
            metrics={name: metrics[name] for name in measures.allowed},
            **fields.class_fields(subject, metrics),
            **fields.bias_fields(subject, outputs, bias_cutoff),
            faults=tuple(faults),
            causes=diagnosis.causes,
            segments=diagnosis.segments,
            by=diagnosis.by,
            risk=diagnosis.risk,
            moved=moved_columns(rows),
            unfamiliar_share=novelty.share,
            unfamiliar_rows=np.flatnonzero(novelty.unfamiliar),
            labelled_rows=int(evidence.labelled.sum()),
            labels_needed=judgement.labels_needed,
            shift_p_value=p_value,
            domain_auc=comparison.domain_test[1],
            phd=paired.phd,
            source_phd=paired.source_phd,
            phd_p_value=paired.p_value,
            partner=paired.partner,
            panel=belief.learners,
            model_name=outputs.name,
            source_name=reference.source.name,
            target_name=study.target.name,
            source_rows=len(reference.whole),
            target_rows=len(study.target),
            notes=tuple(log.notes),
            warnings=tuple(log.warnings),
            model=outputs.model,
            predictions=schema.labels(outputs.everywhere.values),
            _known_shares=shares,
            _known_mean=target_mean,
            _rows=rows,
            _review=partial(review, subject, novelty, diagnosis.segments, study.target_ids),
            _draw=sheet_drawer(
                outputs, measures, metrics, tolerance, known, bool(known) and not (evidence.chosen or left_out)
            ),
            _inputs=inputs,
            _question=question.text if question and judgement.verdict == "unclear" else None,
            _repair=partial(repaired, schema=schema, repairs=repairs, reading=reading),
        )
        if rows_out is not None:
            write_table(result.review(), rows_out)
        if repaired_out is not None:
            given = repaired_rows.Target(source, target, domain)
            repaired_rows.write_repaired(given, schema, repairs, reading, repaired_out)
            if repairs and (prediction is not None or scores):
                notes.note(f"The model's outputs in {repaired_out} are still the old ones, so score its rows again.")
        return _written(result, budget, to_label, report)


def _written(result: Assessment, budget: int, to_label: PathLike | None, report: PathLike | None) -> Assessment:
    if to_label is not None:
        result.rows_to_label(budget, path=to_label)
    if report is not None:
        result.to_html(report)
    return result
