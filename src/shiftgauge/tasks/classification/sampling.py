"""Drawing classes from a posterior, classes that the source lacks included."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, expit, logit
from sklearn.linear_model import LogisticRegression

from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import draw_classes
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import CHUNK_CELLS
from shiftgauge.tasks.classification.prevalence import within_prevalence
from shiftgauge.tasks.label_model import DrawnLabels, Posterior, RowsToDraw
from shiftgauge.tasks.labels import UNSEEN_CLASS, labelled, unseen


def draw_labels(
    posteriors: Sequence[Posterior], order: Array, rows: RowsToDraw, rng: np.random.Generator
) -> DrawnLabels:
    """Expected labels are (1, classes, rows) of probabilities."""
    unit, weights, means = rows
    labels, total = [], np.zeros((len(order), len(weights)), np.float32)
    step = max(1, CHUNK_CELLS // total.size)
    for posterior in posteriors:
        for start in range(0, len(posterior.draws), step):
            chances = posterior.design.probabilities(posterior.draws[start : start + step])
            if means is not None:
                chances = within_prevalence(chances, means, weights)
            total += chances.sum(axis=0)
            uniforms = rng.random((len(chances), 2, unit.max() + 1), np.float32).take(unit, axis=-1)
            labels.append(draw_classes(chances[:, None], uniforms, order).reshape(-1, len(weights)))
    drawn = np.concatenate(labels)
    return DrawnLabels(drawn, total[None] / (len(drawn) // 2))


def with_unseen_classes(
    drawn: DrawnLabels, predictions: Predictions, y: Array, weights: Array, rng: np.random.Generator
) -> DrawnLabels:
    """Rows without a label are of such a class as often as the labelled ones are, give or take the sampling error.

    A logistic regression on the labelled rows says which: those that the belief is unsure of would otherwise count
    against the model twice.
    """
    known = labelled(y) & (weights > 0)
    others = ~labelled(y) & (weights > 0)
    is_unseen = unseen(y)[known]
    if not (is_unseen.any() and others.any()):
        return drawn
    share = np.average(is_unseen, weights=weights[known])
    log_odds = np.zeros(len(y))
    if not is_unseen.all():
        chances = drawn.expected.mean(axis=0)
        confidence = logit(np.clip(chances[predictions.values, np.arange(len(y))], 1e-3, 1 - 1e-3))
        features = np.column_stack([confidence, predictions.values[:, None] == np.arange(len(chances))])
        log_odds = LogisticRegression().fit(features[known], is_unseen).decision_function(features)

    def chances_at(wanted: float) -> Array:
        def excess(offset: float) -> float:
            return float(np.average(expit(log_odds[others] + offset), weights=weights[others]) - wanted)

        return expit(log_odds + brentq(excess, -60, 60, xtol=1e-4))

    effective = weights[known].sum() ** 2 / np.sum(weights[known] ** 2)
    levels = rng.permutation((np.arange(len(drawn.labels) // 2) + 0.5) / (len(drawn.labels) // 2))
    shares = betaincinv(share * effective + 0.5, (1 - share) * effective + 0.5, levels)
    by_draw = np.repeat([chances_at(each) for each in shares], 2, axis=0)
    labels = np.where(rng.random(by_draw.shape) < by_draw, UNSEEN_CLASS, drawn.labels)
    return DrawnLabels(labels, drawn.expected * (1 - chances_at(min(share, 1 - 1e-6))).astype(np.float32))
