"""What an assessment's audit sheet is drawn for. Classes and numbers have sampling designs of their own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.guards import Guard
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.verdict import allowed_drop
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.measures.audit.numbers import AUDITED
from shiftgauge.measures.audit.ratios import MOST_CLASSES
from shiftgauge.workflows.assessment.measuring import Measures
from shiftgauge.workflows.audit_rows import MOST_SCORES, Asked, numbers_to_label, rows_to_label

DrawSheet = Callable[[ScoredRows, int, PathLike | None], pd.DataFrame]
# The metrics that an audit has intervals for. A sheet cannot hold a function of the user's.
_AVERAGES = "precision", "recall", "specificity", "f1"
_OF_CLASSES = "accuracy", "balanced_accuracy", *_AVERAGES, "roc_auc", "average_precision", "log_loss", "brier", "cost"
# Without a source, errors are taken to have the tails of a Laplace distribution.
_TAILS = 1.0, 5.0


def sheet_drawer(
    outputs: Outputs,
    measures: Measures,
    metrics: Mapping[str, MetricEstimate] | None,
    tolerance: float,
    known: dict[int, Any],
    continues: bool,
) -> DrawSheet:
    """What draws a sheet, given the labels that some rows have, and whether those came from sheets.

    Without a source there are no ``metrics``, and the audit gives no verdict.
    """
    settings, main = measures.settings, measures.main.name
    if settings.averaged is None:
        main = main if main in AUDITED else "mae"
        if metrics is None:
            return partial(numbers_to_label, design=(main, None, None, 0.0, _TAILS), known=known, continues=continues)
        mae = metrics["mae"].source.value
        size = np.abs(outputs.measured.values - outputs.measured_rows.y) / (mae or 1)
        tails = tuple(round(float(each.var() / (each.mean() ** 2 or 1)), 3) for each in (size, size**2))
        tolerance = _tolerance_of(measures.guards, main, metrics[main], tolerance)
        figures: Any = main, metrics[main].source.value, mae, tolerance, tails
        return partial(numbers_to_label, design=figures, known=known, continues=continues)
    classes = len(settings.classes)
    averaged = {"balanced_accuracy", *(_AVERAGES if settings.positive is None else ())}
    fit = [
        metric.name
        for metric in measures.scorer.only(*measures.allowed).metrics
        if metric.name in _OF_CLASSES
        and (metric.needs == "predictions" or classes <= MOST_SCORES)
        and (metric.name not in averaged or classes <= MOST_CLASSES)
    ]
    main = main if main in fit else "accuracy"
    names = tuple(dict.fromkeys(["accuracy", *fit]))
    source = None if metrics is None else metrics[main].source.value
    if metrics is not None:
        tolerance = _tolerance_of(measures.guards, main, metrics[main], tolerance)
    design = AuditDesign(main, names, settings.positive, settings.averaged, settings.costs, source, tolerance)
    scores = outputs.everywhere.scores if classes <= MOST_SCORES else None
    return partial(rows_to_label, asked=Asked(design, scores, known, continues))


def _tolerance_of(guards: Sequence[Guard], name: str, metric: MetricEstimate, tolerance: float) -> float:
    """That of the first guard on a sheet's metric. A sheet holds no limit, so it gets the drop that would reach one."""
    guard = next((each for each in guards if each.metric == name), Guard(name))
    if guard.limit is None:
        return tolerance if guard.tolerance is None else guard.tolerance
    return max(guard.allowed_drop(metric, tolerance), 0) / (allowed_drop(metric, 1.0) or 1)
