"""The model that ``adapt`` arrived at, and the summary that its user sees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.adaptation.request import Request
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core import notes
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, Study
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.tasks.classification.mixture import ClassMixture
from shiftgauge.tasks.regression.mixture import NumberMixture


class Final(NamedTuple):
    """What it takes to hold the saved model against the baseline on other rows.

    Attributes:
        predictions: the saved model's, for the compared rows.
        unadapted: gives those of our unadapted model for any features.
        slight: two predictions that differ by no more than this agree.
    """

    scorer: Scorer
    predictions: Predictions
    unadapted: Callable[[Matrix], Predictions]
    slight: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """A model, and all that its summary needs.

    Attributes:
        start: the user's model, if the saved one builds on it.
        predicted, believed: its predictions for the whole target, and its probabilities or those numbers again.
        predict: its predictions for any rows, if their features are enough.
        disputed: the target rows on which the candidates differ, those to label first coming first.
        more: the summary's fields that not every way of adapting has.
    """

    model: Ensemble | ClassMixture | NumberMixture
    start: BaseModel | None = None
    adapted: bool
    reason: str
    baseline: str
    candidates: tuple[Candidate, ...]
    history: dict[str, dict[str, list[float]]]
    predicted: Array
    believed: Array
    predict: Callable[[Domain], Array] | None = None
    on_source: Array | None = None
    disputed: Array | None = None
    final: Final | None = None
    more: dict[str, Any] = field(default_factory=dict)


def summarise(study: Study, comparison: Comparison, request: Request, outcome: Outcome, log: notes.Log) -> Adaptation:
    """What was chosen and why, with the rows that its report needs."""
    reference, schema, positive = comparison.reference, study.schema, request.positive
    rows = schema, reference.source, study.target, outcome.predicted, lambda: outcome.believed, outcome.predict
    method = "hda" if request.fine_tune and request.name == "auto" else request.name
    return Adaptation(
        method=method if outcome.adapted else "source_only",
        adapted=outcome.adapted,
        reason=outcome.reason,
        baseline=outcome.baseline,
        changed=1 - next(each.agreement for each in outcome.candidates if each.name == outcome.baseline),
        candidates=outcome.candidates,
        source_name=reference.source.name,
        target_name=study.target.name,
        source_rows=len(reference.whole),
        target_rows=len(study.target),
        labelled_target_rows=outcome.more.pop("labelled_target_rows", len(study.labelled_target or ())),
        notes=tuple(log.notes),
        warnings=tuple(log.warnings),
        history=outcome.history,
        task=schema.task,
        metric=request.metric,
        positive=None if positive is None else schema.classes.tolist()[positive],
        needs=None if outcome.start is None else outcome.start.name,
        **outcome.more,
        _rows=ScoredRows(*rows, False, reference.settings.seed, outcome.on_source),
    )


def in_chunks(predict: Callable[[Array], Array], rows: int) -> Array:
    """The predictions for so many rows, asked by their positions, a bounded number at a time."""
    return np.concatenate([predict(part) for part in np.array_split(np.arange(rows), -(-rows // 50_000))])
