"""``assess``: has the data moved, does that matter to the model, and how accurate will it be?"""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief import verdict
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.inputs import is_path
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.accuracy_drop import accuracy_after, estimate_drop
from shiftgauge.methods.effort import Settings
from shiftgauge.results.assessment import Assessment
from shiftgauge.storage.model import load
from shiftgauge.storage.sheet import check_sheet_path
from shiftgauge.workflows import assessed, forecast, pairing
from shiftgauge.workflows.adaptation.panel import (
    Panel,
    adapted_recipes,
    ensemble,
    fit_panels,
    on_target,
    unadapted_recipes,
)
from shiftgauge.workflows.adaptation.split import Split
from shiftgauge.workflows.audit_rows import check_budget, rows_to_label
from shiftgauge.workflows.call import call, check_outputs


def assess(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    model: Any = None,
    prediction: str | int | None = None,
    partner: Any = "vat",
    tolerance: float = 0.05,
    report: PathLike | None = None,
    to_label: PathLike | None = None,
    budget: int = 50,
    domain: str | int | None = None,
    group: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: str | None = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Assessment:
    """Say whether the target differs from the source in a way that matters, and estimate the accuracy there.

    Args:
        source: labelled rows: a table with ``label``, an ``(X, y)`` pair, a path, or a dict of these by name.
        target: the same without labels; any that it has are not read. With ``domain``, a value of that column.
        model: nothing, to have one chosen; an unfitted scikit-learn estimator, to have it cross-fitted; or a
            fitted estimator, torch module or saved model, which must not have seen the source's rows.
        prediction: instead of a model, a column of both tables that holds its predictions.
        partner: what PHD pairs the model with: "vat", "pnu", or a model of your own.
        tolerance: the drop in accuracy that is still harmless, as a share: 0.05 is five points.
        report, to_label: files to write the HTML report and an audit sheet of ``budget`` rows to.

    The other arguments are shared with ``rank`` and ``adapt``; see docs/api.md.
    """
    settings = Settings(effort, seed, device)
    _check_options(model, prediction, tolerance)
    check_outputs([report, to_label], source, None if domain is not None else target, model)
    if to_label is not None:
        check_budget(budget)
        check_sheet_path(to_label)
    with call(quiet, scheduler) as log:
        model = load(model, device=device) if is_path(model) else model
        columns: dict[str, Any] = {"label": label, "domain": domain, "group": group, "drop": drop}
        study = read_study(source, target, **columns, prediction=prediction, encoder=encoder, device=device, **reading)
        recipe = pairing.partner_recipe(partner, model, len(study.schema.classes))
        split = Split.of(study, settings)

        # The user's model goes first, so that a fault in it is met before any training.
        subject = assessed.from_column(split, study.target, prediction) if prediction is not None else None
        subject = assessed.from_user(split, study.target, model) if model is not None else subject
        (panel,) = fit_panels([split], [unadapted_recipes() + adapted_recipes(split)])
        subject = subject or assessed.chosen(panel, study.target)
        paired = pairing.pair(panel, subject, partner, recipe, study.target)
        shift_p_value, domain_auc = split.shift_test

        units = split.source.units[split.held_source]
        accuracy = pairing.rate(subject.right, units, one_model=subject.fixed)
        answers = subject.predictions[split.target_rows[split.held_target]]
        signals = forecast.read_signals(panel, subject.on_source, answers, subject.family)
        fall = estimate_drop(signals, accuracy.value)
        target_accuracy = accuracy_after(
            fall, accuracy.value, len(np.unique(units)), len(np.unique(study.target.units))
        )
        votes = panel.votes(subject.family)
        classes = forecast.class_estimates(
            study.schema.classes,
            panel.labels,
            subject.on_source,
            on_target(votes),
            answers,
            target_accuracy.value,
        )
        rows = min(len(np.unique(side.units)) for side in (split.source, split.target))
        decision, reason = verdict.decide(shift_p_value, rows, fall, tolerance)
        _warn_of_doubtful_model(panel, accuracy.low, accuracy.value, subject.fixed)

        belief = ensemble(votes, 0)(study.target.X)
        result = Assessment(
            verdict=decision,
            reason=reason,
            tolerance=tolerance,
            source_accuracy=accuracy,
            target_accuracy=target_accuracy,
            accuracy_drop=fall,
            source_majority_accuracy=max(each.source_share for each in classes),
            target_majority_accuracy=max(classes, key=lambda each: each.source_share).target_share,
            source_balanced_accuracy=_mean(each.source_recall for each in classes),
            target_balanced_accuracy=_mean(each.target_recall for each in classes),
            classes=classes,
            shift_p_value=shift_p_value,
            domain_auc=domain_auc,
            phd=paired.phd,
            source_phd=paired.source_phd,
            phd_p_value=paired.p_value,
            partner=paired.partner,
            panel=tuple(member.recipe.name for member in votes),
            model_name=subject.name,
            source_name=split.source.name,
            target_name=study.target.name,
            source_rows=sum(map(len, study.sources)),
            target_rows=len(study.target),
            notes=tuple(log.notes),
            warnings=tuple(log.warnings),
            model=subject.model,
            predictions=study.schema.classes[subject.predictions],
            _rows=ScoredRows(
                study.schema,
                split.source,
                study.target,
                subject.predictions,
                belief,
                subject.predict,
                subject.reads_raw,
                seed,
            ),
            _draw=rows_to_label,
        )
        if to_label is not None:
            result.rows_to_label(budget, path=to_label)
        if report is not None:
            result.to_html(report)
    return result


def _check_options(model: Any, prediction: object, tolerance: float) -> None:
    if model is not None and prediction is not None:
        raise InputError("Give --model or --prediction, not both.")
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(
            f"The tolerance is a share of rows from 0 to 1, such as 0.05 for five points, not {tolerance!r}."
        )


def _warn_of_doubtful_model(panel: Panel, lowest: float, accuracy: float, fixed: bool) -> None:
    best, majority = panel.baseline.accuracy, np.bincount(panel.labels).max() / len(panel.labels)
    if fixed and lowest > best + 0.02 and 1 - accuracy < (1 - best) * 0.7:
        notes.warn(
            f"The model's source accuracy of {accuracy:.1%} looks inflated: cross-validated models reach {best:.1%}. "
            "If it was trained on these rows, pass source rows that it has not seen."
        )
    if lowest <= majority:
        notes.warn(
            f"On the source, the model ({accuracy:.1%}) is no clear improvement on always answering the most "
            f"common class ({majority:.1%}). Look at the balanced accuracy too."
        )


def _mean(recalls: Iterable[float | None]) -> float:
    return float(np.mean([recall for recall in recalls if recall is not None]))
