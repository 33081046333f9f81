"""Would retraining help? A backtest on a monitor's labelled windows.

Our learners are refitted to the earlier of those windows, and compared with the deployed model on the latest. So is the
deployed model under the threshold that suits the earlier ones best. Every remedy is chosen before those latest rows are
seen, and its gain is the difference of two scores on their labels, with a bootstrap interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.gains import gains_of, metric_values
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.data.domain import LabelledDomain, pool, weights_of
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import learner_class
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.stats.bootstrap import bootstrap_weights
from shiftgauge.stats.folds import count_units

MOST_WINDOWS = 12
# A backtest needs so many independent labelled rows to fit to, and as many to test on.
FEWEST_ROWS = 100
_MOST_TESTED, _REPLICATES, _CUTS, _STACKED_SHARE = 3, 64, 49, 4
_LEARNERS = "trees", "linear"


class LabelledWindow(NamedTuple):
    """A window's rows that have both features and a label, and the deployed model's predictions for them."""

    rows: LabelledDomain
    predictions: Predictions


@dataclass(frozen=True)
class Remedy:
    """One thing that could be done, and what it would have gained.

    Attributes:
        kind: to retrain on recent windows alone, or on them "added" to the model's own training rows; or a threshold.
        windows: how many of the newest labelled windows it takes.
        tested: on how many of the newest it was tested.
        threshold: the best one on those.
    """

    kind: Literal["recent", "added", "threshold"]
    windows: int
    tested: int
    gain: Estimate
    threshold: float | None = None


def _tested_windows(windows: Sequence[LabelledWindow]) -> int:
    """How many of the latest to test on: a third, or as many as have enough rows; 0 if there are too few."""
    sizes = np.array([count_units(each.rows.units) for each in windows[::-1]])
    count = max(min(len(windows) // 3, _MOST_TESTED), int(np.searchsorted(np.cumsum(sizes), FEWEST_ROWS)) + 1)
    return count if sizes[count:].sum() >= FEWEST_ROWS else 0


def _halves(window: LabelledWindow) -> list[LabelledWindow]:
    half = np.unique(window.rows.units, return_inverse=True)[1] % 2
    halves = np.flatnonzero(half == 0), np.flatnonzero(half == 1)
    return [LabelledWindow(window.rows.take(own), window.predictions.take(own)) for own in halves]


def backtest(model: ModelOnSource, scorer: Scorer, windows: Sequence[LabelledWindow], harmed: int) -> list[Remedy]:
    """The remedies for one metric, from windows in the order of time. All the reference's rows are held out.

    Args:
        harmed: how many of the newest are in an incident that goes on. Some of their rows are then fitted to, and
            others tested on, or the change would go unlearnt.
    """
    parts, since = ([*windows[:-1], *_halves(windows[-1])], 2) if harmed == 1 else (windows, harmed)
    tested = _tested_windows(parts)
    if since and not 0 < tested <= since // 2:
        tested = _tested_windows(parts[-since:])
    if not tested:
        return []
    reference, earlier, (rows, deployed) = model.reference, parts[:-tested], _together(parts[-tested:])
    if scorer.undefined(deployed, rows.y):
        return []
    rng = generator(reference.settings.seed, "retraining")
    weights = np.vstack([weights_of(rows), bootstrap_weights(rows.units, _REPLICATES, rng, weights_of(rows))])

    def gain(other: Predictions) -> Estimate:
        value, *replicates = gains_of(scorer, metric_values(scorer, [deployed, other], rows.y[None], weights))[:, 1]
        half_width = float(ndtri((1 + LEVEL) / 2) * np.std(replicates))
        return Estimate(float(value), float(value - half_width), float(value + half_width), LEVEL, "approximate")

    found, (past, on_past) = [], _together(earlier)
    if (cut := _best_cut(scorer, past, on_past)) is not None:
        assert scorer.positive is not None
        now = _best_cut(scorer, *_together(windows))
        found.append(Remedy("threshold", len(windows), tested, gain(deployed.cut(cut, scorer.positive)), now))
    # The deployed model and its source stand for its training rows, which we do not have.
    source = LabelledWindow(replace(reference.source, weights=weights_of(reference.source)), model.on_held)
    pooled, on_pooled = _together([source, *earlier])
    if (added := _refitted(reference, scorer, pooled, rows, (on_pooled, deployed))) is not None:
        found.append(Remedy("added", len(windows), tested, gain(added)))
    # By how many of the earlier parts are fitted to, the windows that the remedy would take now.
    spans = {(quarter := max(len(earlier) // 4, 1)): quarter, len(earlier): len(windows)}
    for count, span in (spans | ({since - tested: harmed} if since else {})).items():
        if (alone := _refitted(reference, scorer, _together(earlier[-count:]).rows, rows)) is not None:
            found.append(Remedy("recent", span, tested, gain(alone)))
    return found


def best_retraining(remedies: Sequence[Remedy]) -> Remedy | None:
    """Old rows are kept unless it is clearly better to drop them, as more rows help and a change may pass."""
    refits = [each for each in remedies if each.kind != "threshold"]
    return max(refits, key=lambda each: each.gain.value if each.kind == "added" else each.gain.low, default=None)


def _together(windows: Sequence[LabelledWindow]) -> LabelledWindow:
    predictions = windows[0].predictions
    for each in windows[1:]:
        predictions = predictions.followed_by(each.predictions)
    return LabelledWindow(pool([each.rows for each in windows]), predictions)


def _refitted(
    reference: Reference,
    scorer: Scorer,
    rows: LabelledDomain,
    tested: LabelledDomain,
    deployed: tuple[Predictions, Predictions] | None = None,
) -> Predictions | None:
    """Our learners' predictions for the tested rows, stacked on a quarter of the ``rows`` and fitted to the others.

    Args:
        deployed: that model's predictions for both. It then joins the stack.
    """
    task, schema, settings = reference.task, reference.schema, replace(reference.settings, effort="fast")
    is_held = np.unique(rows.units, return_inverse=True)[1] % _STACKED_SHARE == 0
    held, fitted = rows.take(np.flatnonzero(is_held)), rows.take(np.flatnonzero(~is_held))
    if len(fitted) < FEWEST_ROWS / 2 or not np.ptp(fitted.y):
        return None
    some = subsample(fitted.X, settings.most_rows(fitted.X))
    problem = Problem(fitted.X[some], fitted.y[some], len(schema.classes) or 1, schema.shape)
    learners = [settings.learner(learner_class(name, schema.task), len(problem.y), name, "refit") for name in _LEARNERS]
    predictors = [each._predictor for each in fit_all([(each, problem) for each in learners])]
    on_held, on_tested = ([task.predictions_of(p.logits(each.X)) for p in predictors] for each in (held, tested))
    if deployed is not None:
        on_held.append(deployed[0].take(np.flatnonzero(is_held)))
        on_tested.append(deployed[1])
    combine = task.stack_models(schema, on_held, held.y)
    predictions = task.predictions_of(combine(on_tested))
    # The likeliest class is best for accuracy already.
    cut = None if scorer.metric.name == "accuracy" else _best_cut(scorer, held, task.predictions_of(combine(on_held)))
    return predictions if cut is None or scorer.positive is None else predictions.cut(cut, scorer.positive)


def _best_cut(scorer: Scorer, rows: LabelledDomain, predictions: Predictions) -> float | None:
    """Of two classes, the threshold with the best metric on these rows, if the metric depends on one."""
    scores, positive = predictions.scores, scorer.positive
    if scores is None or positive is None or scores.shape[1] != 2 or scorer.metric.needs != "predictions":
        return None
    own = scores[:, positive]
    cuts = np.append(np.quantile(own, np.linspace(0, 1, _CUTS)), np.linspace(own.min(), own.max(), _CUTS))
    cuts = np.unique([float(f"{each:.3g}") for each in cuts])
    values = metric_values(scorer, [predictions.cut(each, positive) for each in cuts], rows.y[None], weights_of(rows))
    return float(cuts[gains_of(scorer, values)[0].argmax()])
