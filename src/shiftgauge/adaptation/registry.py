"""Each task's decision rule on top of the belief: what ``adapt`` saves."""

from collections.abc import Callable, Mapping

from shiftgauge.adaptation.classification import adapt as classification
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
