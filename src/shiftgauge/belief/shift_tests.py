"""One p-value for "nothing has moved", from the inputs and from the model's outputs."""

import numpy as np
from scipy import stats

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.two_sample import difference, simes

_MOST_CLASSES_TESTED = 20


def shift_p_value(belief: Belief | NumberBelief, *, one_model: bool) -> float:
    """Simes's combination of three: a domain classifier, the columns one by one, and the model's outputs.

    Args:
        one_model: whether one frozen model gave every output. If not, only the first fold's are compared.
    """
    comparison = belief.comparison
    reference, (ours, theirs) = comparison.reference, comparison.independent
    columns = [each.p_value for each in comparison.differences.values()]
    if reference.source.weights is not None and comparison.target.weights is not None and ours.any() and theirs.any():
        columns.append(difference("number", reference.source.weights[ours], comparison.target.weights[theirs]).p_value)
    alone = ours[reference.held_rows], theirs
    first = alone[0] & (reference.held.fold == 0), alone[1] & (comparison.fold == 0)
    outputs = []
    if first[0].any() and first[1].any():
        rows = alone if one_model else first
        outputs = _outputs_moved(belief.on_source.take(rows[0]), belief.on_target.take(rows[1]))
        outputs.append(_answers_like_rows_differently(belief, first))
    return simes([comparison.domain_test[0], *(simes(tests) for tests in (columns, outputs) if tests)])


def _outputs_moved(source: Predictions, target: Predictions) -> list[float]:
    found = [difference(source.kind, source.codes, target.codes).p_value]
    if source.scores is not None and target.scores is not None:
        classes = source.scores.shape[1]
        for code in range(classes == 2, min(classes, _MOST_CLASSES_TESTED)):
            found.append(difference("number", source.scores[:, code], target.scores[:, code]).p_value)
    return found


def _answers_like_rows_differently(belief: Belief | NumberBelief, rows: tuple[Array, Array]) -> float:
    """Whether the model ranks target rows less as the first fold's learners do than it ranks source rows."""
    comparison, (ours, theirs) = belief.comparison, rows
    ensemble = comparison.reference.ensemble
    judged = sum(
        ensemble.view(np.vstack([fit.on_source[ours], comparison.logits[name][theirs]]))
        for name, fit in ensemble.members.items()
    )
    source, target = belief.on_source.take(ours), belief.on_target.take(theirs)
    said = np.append(source.codes, target.codes)[:, None]
    outputs = [said if source.kind == "number" else said == np.arange(np.shape(judged)[1])]
    if source.scores is not None and target.scores is not None:
        outputs.append(np.vstack([source.scores, target.scores]))
    gaps = sum(np.abs(stats.rankdata(each, axis=0) - stats.rankdata(judged, axis=0)).sum(axis=1) for each in outputs)
    gaps = np.asarray(gaps)
    if np.ptp(gaps) == 0:
        return 1.0
    return float(stats.mannwhitneyu(gaps[len(source) :], gaps[: len(source)], alternative="greater").pvalue)
