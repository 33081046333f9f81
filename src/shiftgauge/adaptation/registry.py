"""Each task's decision rule on top of the belief: what ``adapt`` saves."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from shiftgauge.adaptation.classification import adapt as classification
from shiftgauge.adaptation.classification.checks import usable_labels
from shiftgauge.adaptation.outcome import Outcome
from shiftgauge.adaptation.regression import adapt as regression
from shiftgauge.adaptation.request import Request
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.data.domain import Study

_ADAPTERS: Mapping[TaskName, Callable[[Study, Comparison, Request], Outcome]] = {
    CLASSIFICATION: classification.adapted,
    REGRESSION: regression.adapted,
}


def adapted(study: Study, comparison: Comparison, request: Request) -> Outcome:
    """The model for the target, with all that its summary needs."""
    return _ADAPTERS[study.schema.task](study, comparison, request)


def with_usable_labels(study: Study, comparison: Comparison, request: Request) -> tuple[Study, Request]:
    """Without labels that seem chosen by their class.

    People choose by the rows and outputs as they came, so this goes before any repair, and any learner.
    """
    labelled, own, origin = study.labelled_target, request.own, request.labels
    if study.schema.task != CLASSIFICATION or labelled is None or not origin.is_chosen(len(labelled)).any():
        return study, request
    kept = np.flatnonzero(usable_labels(comparison, labelled, request))
    if own is not None and own.on_labelled is not None:
        own = replace(own, on_labelled=own.on_labelled.take(kept) if len(kept) else None)
    origin = origin if origin.is_separate else origin._replace(positions=origin.positions[kept])
    study = replace(study, labelled_target=labelled.take(kept) if len(kept) else None)
    return study, request._replace(own=own, labels=origin)
