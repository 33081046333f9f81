"""P-values for "nothing has moved": from the inputs and the model's outputs, and from the labels' rate."""

import numpy as np
from scipy import stats

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.stats.folds import count_units
from shiftgauge.stats.two_sample import difference, simes

_MOST_CLASSES_TESTED = 20


def shift_p_value(comparison: Comparison, on_source: Predictions, on_target: Predictions, *, one_model: bool) -> float:
    """Simes's combination of three: a domain classifier, the columns one by one, and the model's outputs.

    Args:
        on_source, on_target: those outputs, for the reference's held-out rows and the compared rows.
        one_model: whether one frozen model gave every output. If not, only the first fold's are compared.
    """
    reference, (ours, theirs) = comparison.reference, comparison.independent
    columns = [each.p_value for each in comparison.differences.values()]
    if reference.source.weights is not None and comparison.target.weights is not None and ours.any() and theirs.any():
        columns.append(difference("number", reference.source.weights[ours], comparison.target.weights[theirs]).p_value)
    alone = ours[reference.held_rows], theirs
    first = alone[0] & (reference.held.fold == 0), alone[1] & (comparison.fold == 0)
    outputs = []
    if first[0].any() and first[1].any():
        rows = alone if one_model else first
        outputs = _outputs_moved(on_source.take(rows[0]), on_target.take(rows[1]))
        outputs.append(_ranking_test(comparison, on_source, on_target, first))
    return simes([comparison.domain_test[0], *(simes(tests) for tests in (columns, outputs) if tests)])


def label_rate_p_value(belief: Belief, scorer: Scorer) -> float:
    """That the evidence's class shares, or its mean, are the source's. Labels of some kinds of row do not count."""
    source, evidence = belief.comparison.reference.source, belief.evidence

    def indicators(y: Array) -> Array:
        return scorer.as_expected(y).reshape(-1, len(y))

    before, units = indicators(source.y), count_units(source.units)
    mean = np.average(before, axis=1, weights=source.weights)
    variance = before.var(axis=1, dtype=float) + 1e-300
    gaps = []
    if evidence.means is not None:
        gaps.append(
            (np.clip(mean, *evidence.means) - mean) / np.sqrt(variance / units + variance / belief.comparison.units[1])
        )
    if len(rows := evidence.positions) and not belief.selection.by_kind:
        after = np.average(indicators(evidence.y[rows]), axis=1, weights=belief.weights[rows] + 1e-300)
        gaps.append((after - mean) / np.sqrt(variance / units + variance / count_units(belief.target.units[rows])))
    return simes([p for each in gaps for p in (2 * stats.norm.sf(np.abs(each))).tolist()])


def _outputs_moved(source: Predictions, target: Predictions) -> list[float]:
    found = [difference(source.kind, source.values, target.values).p_value]
    if source.scores is not None and target.scores is not None:
        classes = source.scores.shape[1]
        for code in range(classes == 2, min(classes, _MOST_CLASSES_TESTED)):
            found.append(difference("number", source.scores[:, code], target.scores[:, code]).p_value)
    return found


def _ranking_test(
    comparison: Comparison, on_source: Predictions, on_target: Predictions, rows: tuple[Array, Array]
) -> float:
    """Whether the model ranks target rows less as the first fold's learners do than it ranks source rows."""
    ensemble, (ours, theirs) = comparison.reference.ensemble, rows
    learners = sum(
        ensemble.summable(np.vstack([fit.on_source[ours], comparison.logits[name][theirs]]))
        for name, fit in ensemble.members.items()
    )
    both = on_source.take(ours).followed_by(on_target.take(theirs))
    outputs = [comparison.reference.task.as_outputs(both.values, np.shape(learners)[1])]
    outputs += [] if both.scores is None else [both.scores]
    ranks = stats.rankdata(learners, axis=0)
    gaps = np.sum([np.abs(stats.rankdata(each, axis=0) - ranks).sum(axis=1) for each in outputs], axis=0)
    if np.ptp(gaps) == 0:
        return 1.0
    return float(stats.mannwhitneyu(gaps[ours.sum() :], gaps[: ours.sum()], alternative="greater").pvalue)
