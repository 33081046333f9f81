"""Whether a model treats like rows otherwise on the target, as a new version or threshold does, and what that costs.

Rows are alike if trees that copy the model from other rows expect the same of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

from shiftgauge.core.types import Array, Matrix
from shiftgauge.diagnosis.causes import sentences
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.surrogate import Surrogate, has_one_score

_ROWS_A_STRATUM, _MOST_CLASSES = 20, 20
# The predictions must differ by so many standard errors, and cost more than this share of the other changes.
_SURE, _COPY_ERROR, _WORTH_A_LOOK = 3.0, 0.25, 2.5


def of_outputs(sample: EvaluationSample, others: Sequence[Part], changed: Callable[[], Matrix | None]) -> list[Part]:
    """Each source row is given the prediction of a like row: once of a target row, and once of another source row.

    Beside ``others`` it takes more to be sure, since a broken column makes the model harder to copy.

    Args:
        changed: gives the features that the model uses, if some of those have changed. Only the target's rows can
            then show how it takes them. Otherwise the trees learn from the source alone.
    """
    rows, rng, judged = len(sample.source), sample.rng, sample.judged
    by_value = sample.predictions.kind == "number" or has_one_score(sample.predictions)
    rough = judged[:, -1] if by_value else judged.argmax(axis=1) + np.exp(judged.max(axis=1))
    # The reference's learners say at no cost whether there is anything to look for.
    if _difference(sample, rough)[1] < _WORTH_A_LOOK:
        return []
    places, z = _difference(sample, _order(sample, changed()))
    if z < _SURE + bool(others):
        return []
    rank, sides = places.argsort()[:rows], []
    for own in (np.flatnonzero(places < rows), np.flatnonzero(places >= rows)):
        step = np.where(rng.random(rows) < 0.5, np.searchsorted(own, rank) - 1, np.searchsorted(own, rank + 1))
        sides.append(own[step.clip(0, len(own) - 1)])
    near = np.abs(sides[1] - rank) < _ROWS_A_STRATUM * max(rows / len(sample.target), 1)
    before, after = (sample.predictions.take(places[each]) for each in (sides[0], np.where(near, sides[1], sides[0])))
    cost, variance = sample.cost(sample.read(after), sample.read(before))
    beside = sum(abs(part.cost) for part in others)
    if abs(cost) <= np.sqrt(variance) + _COPY_ERROR * beside:
        return []
    claim = abs(cost) / (abs(cost) + beside)
    return [Part("answers", sentences.ANSWERS, cost, variance, claim)]


def _order(sample: EvaluationSample, changed: Matrix | None) -> Array:
    """What the trees expect of each row of both domains."""
    half = sample.rng.random(len(sample.predictions)) < 0.5
    order = np.zeros(len(sample.predictions))
    X, teaching = (sample.X, len(sample.source)) if changed is None else (changed, len(half))
    for own in (np.flatnonzero(half), np.flatnonzero(~half)):
        others = np.setdiff1d(np.arange(teaching), own)
        order[own] = Surrogate.of(X[others], sample.predictions.take(others), sample.seed).order(X[own])
    return order


def _difference(sample: EvaluationSample, order: Array) -> tuple[Array, float]:
    """The rows in this order, and within strata of it the largest z of a difference between the domains.

    That is in the predictions, in their spread, or in how they agree with the ``order``.
    """
    places = np.lexsort((sample.rng.random(len(order)), order))
    predictions = sample.predictions.take(places)
    stratum = np.arange(len(places)) // _ROWS_A_STRATUM
    if predictions.kind == "number":
        output = stats.rankdata(predictions.values)[None] / len(places)
    else:
        output = 1.0 * (
            predictions.values
            == np.argsort(-np.bincount(predictions.values[predictions.values >= 0]), kind="stable")[
                :_MOST_CLASSES, None
            ]
        )
        if predictions.scores is not None and has_one_score(predictions):
            output = np.vstack([output, stats.rankdata(predictions.scores[:, 1]) / len(places)])

    def centred(values: Array) -> Array:
        return values - np.array([np.bincount(stratum, each) / np.bincount(stratum) for each in values])[:, stratum]

    gaps = centred(output)
    by_value = predictions.kind == "number" or has_one_score(predictions)
    agreeing = (
        gaps[-1] * np.linspace(-1, 1, len(order))
        if by_value
        else 1.0 * (predictions.values == np.ceil(order[places]) - 1)
    )
    terms = np.vstack([gaps, centred(np.vstack([np.abs(gaps), agreeing]))]) * centred(
        1.0 * (places >= len(sample.source))[None]
    )
    return places, float(np.max(np.abs(terms.sum(axis=1)) / (np.linalg.norm(terms, axis=1) + 1e-9)))
