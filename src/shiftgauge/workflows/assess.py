"""``assess``: has the data moved, does that matter to the model, and how well will it do?"""

from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any, Unpack

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.tasks import reference_of
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.data.intake import announce, read_study
from shiftgauge.data.parse.labels.costs import read_costs
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores
from shiftgauge.data.parse.labels.shares import asked_shares
from shiftgauge.data.read.inputs import is_path
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.diagnosis.faults import find_faults, output_faults
from shiftgauge.methods.effort import Settings
from shiftgauge.models.user import WrappedModel
from shiftgauge.results.assessment import Assessment
from shiftgauge.storage.model.model import opened
from shiftgauge.storage.sheet.sheet import check_sheet_path
from shiftgauge.storage.table import check_table_path, write_table
from shiftgauge.workflows.assessment import findings, given_evidence, given_model, measuring, phd
from shiftgauge.workflows.assessment.diagnosing import diagnose
from shiftgauge.workflows.assessment.of_classes import ClassFindings
from shiftgauge.workflows.assessment.of_numbers import NumberFindings
from shiftgauge.workflows.assessment.outputs import outputs_of
from shiftgauge.workflows.audit_rows import check_budget
from shiftgauge.workflows.call import call, check_outputs, paths_in

_FINDINGS = {CLASSIFICATION: ClassFindings, REGRESSION: NumberFindings}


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
    positive: Any = None,
    threshold: float | None = None,
    metric: str | Callable[..., float] | None = None,
    cost: Any = None,
    weight: str | int | None = None,
    labels: Any = None,
    target_shares: Mapping[Any, float | tuple[float, float]] | None = None,
    target_mean: float | None = None,
    bias_cutoff: float | None = None,
    by: str | int | None = None,
    partner: Any = "auto",
    tolerance: float = 0.05,
    report: PathLike | None = None,
    rows_out: PathLike | None = None,
    to_label: PathLike | None = None,
    budget: int = 50,
    domain: str | int | None = None,
    group: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: str | None = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Assessment:
    """Say whether the target differs from the source in a way that matters, and estimate every metric there.

    Args:
        source: labelled rows: a table with ``label``, an ``(X, y)`` pair, a path, or a dict of these by name.
        target: the same without labels; any that it has are not read. With ``domain``, a value of that column.
        task: "classification", "regression", or "auto" to go by the model and then the label.
        model: nothing, to have one chosen; an unfitted scikit-learn estimator, to have it cross-fitted; or a fitted
            model that has not seen the source's rows: an estimator, a booster, a torch module, a Hugging Face
            pipeline, a function, a saved model's folder, an .onnx file, or "MODULE:NAME". See docs/models.md.
        transform: for folders of pictures, what makes the model's input of each PIL image.
        prediction, score: instead of a model, columns of both tables. One holds its predicted classes or numbers.
            The other holds one class's score, or the confidence in the prediction; or it is a list or a dict by
            class of one column for each.
        positive: the class that the score, precision and their like are about; of two, by default the one that a lone
            score is for, or else the last sorted.
        threshold: the score above which the answer is the positive class; by default 0.5.
        metric: what the verdict is about: a name, by default "accuracy" or "mae", or a function of labels
            and answers.
        cost: what each outcome costs, with true classes as rows: a file, a frame or a dict of dicts.
        weight: a column that says how much each row counts in the metrics.
        labels: those of some target rows: a Series on its index, a table or file that ``id`` matches, or a filled
            audit sheet; or a list of these. See docs/evidence.md.
        target_shares: for some classes or all, the share of the target that has it, or a (least, most) pair.
        target_mean: for a number, the mean of the target's labels.
        bias_cutoff: for a number, the least signed error that makes a segment one of ``leans``.
        by: a column of the target, for each of whose values the metric is given.
        partner: what PHD pairs the model with: "auto", "vat", "pnu", or a model of your own.
        tolerance: the drop that is still harmless. 0.05 is five points, or 5% of an error, a loss or a cost.
        report, to_label: files to write the HTML report and an audit sheet of ``budget`` rows to.
        rows_out: a file to write the review queue to, as CSV or Parquet: a row for each target row.

    The other arguments are shared with ``rank`` and ``adapt``; see docs/api.md.
    """
    settings, scores = Settings(effort, seed, device), asked_scores(score)[1]
    measuring.check_options(metric, cost, threshold, prediction, tolerance)
    shares, task = asked_shares(target_shares), measuring.asked_task(task, metric, target_mean)
    if bias_cutoff is not None and not (isinstance(bias_cutoff, Real) and bias_cutoff >= 0):
        raise InputError(f"--bias-cutoff is a size in the label's unit, 0 or more, not {bias_cutoff!r}.")
    if model is not None and (prediction is not None or scores):
        raise InputError("Give --model, or its outputs as --prediction and --score, not both.")
    named = model, transform
    model, transform = (opened(each, device) for each in named)
    files = filter(is_path, given_evidence.several(labels))
    inputs = paths_in(source, None if domain is not None else target, *named, model, cost, encoder, *files)
    check_outputs([report, rows_out], inputs, to_label)
    check_table_path(rows_out)
    if to_label is not None:
        check_budget(budget)
        check_sheet_path(to_label)
    with call(quiet, scheduler) as log:
        columns: dict[str, Any] = {"label": label, "domain": domain, "group": group, "id": id, "time": time}
        columns |= {"prediction": prediction, "score": score, "weight": weight, "drop": drop, "by": by}
        study = read_study(
            source, target, **columns, encoder=encoder, device=device, task=task, provisional=True, **reading
        )
        # The user's model goes first, so that a fault in it is met before any training.
        phd.check_partner(partner, model, len(study.schema.classes))
        study, model = given_model.consulted(study, model, transform, task)
        announce(study, task)
        schema, options = study.schema, {"positive": positive, "threshold": threshold, "cost": cost}
        options |= {"target_share": shares or None, "target_mean": target_mean, "bias_cutoff": bias_cutoff}
        measuring.check_task(schema.task, metric, options)
        phd.check_partner(partner, None, len(schema.classes))
        evidence, known = given_evidence.read_evidence(labels, shares, study, target, reading, target_mean)
        reference = reference_of(schema, study.sources, settings)
        comparison = Comparison.of(reference, study.target)
        costs = None if cost is None else read_costs(cost, schema.classes, reading)
        focus = measuring.positive_class(positive, threshold, reference, model)
        outputs = outputs_of(comparison, model, prediction, scores, focus, threshold)
        measures = measuring.choose_metrics(outputs, metric, costs, focus, reference)
        found = _FINDINGS[schema.task](comparison, outputs, measures, evidence)
        metrics = {each.name: found.metrics[each.name] for each in measures.allowed}
        paired = phd.pair(comparison, outputs, partner)
        faults = output_faults(outputs.on_source, outputs.on_target, comparison.units, prediction, study.score_columns)
        faults += find_faults(comparison, outputs.on_source, outputs.respond, outputs.reads_raw)
        objections = findings.fault_objections(faults) + found.objections()
        objections += model.objections if isinstance(model, WrappedModel) else ()
        verdict, reason, needed = found.verdict(tolerance, objections)
        findings.warn_of_faults(faults)
        found.warn_of_doubtful_model()
        result = Assessment(
            verdict=verdict,
            reason=reason,
            task=schema.task,
            tolerance=tolerance,
            metric=measures.main.name,
            metrics=metrics,
            **found.fields(bias_cutoff),
            faults=tuple(faults),
            **diagnose(found, study),
            labelled_rows=len(known),
            labels_needed=needed,
            shift_p_value=found.shift_p_value,
            domain_auc=comparison.domain_test[1],
            phd=paired.phd,
            source_phd=paired.source_phd,
            phd_p_value=paired.p_value,
            partner=paired.partner,
            _known_shares=shares,
            model_name=outputs.name,
            source_name=reference.source.name,
            target_name=study.target.name,
            source_rows=len(reference.whole),
            target_rows=len(study.target),
            notes=tuple(log.notes),
            warnings=tuple(log.warnings),
            model=outputs.model,
            predictions=schema.labels(outputs.everywhere.codes),
            _rows=found.rows,
            _draw=found.drawing(tolerance, known, bool(known) and evidence is not None and not evidence.chosen),
            _inputs=inputs,
        )
        if to_label is not None:
            result.rows_to_label(budget, path=to_label)
        if rows_out is not None:
            write_table(result.review(), rows_out)
        if report is not None:
            result.to_html(report)
    return result
