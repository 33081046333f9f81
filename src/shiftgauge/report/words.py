"""The sentences and number formats that the terminal and the page share."""

import math
import re
from typing import TYPE_CHECKING, Any, NamedTuple

from shiftgauge.belief.verdict import SIGNIFICANCE, chance_text, drop_text
from shiftgauge.belief.verdict import value_text as value_text
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.data.notation.words import number as number
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.results.assessment import Assessment
from shiftgauge.results.history import History
from shiftgauge.results.ranking import RankedSource, Ranking

if TYPE_CHECKING:
    from shiftgauge.diagnosis.segments.bias import SegmentBias


class Wording(NamedTuple):
    """How one verdict is put."""

    name: str
    headline: str
    advice: str


VERDICTS = {
    "no_shift": Wording("No shift", "the target looks like the source", "Keep using the model."),
    "harmless": Wording("Harmless", "whatever has moved, the model should hold up", "Keep using the model."),
    "harmful": Wording(
        "Harmful",
        "the model probably does worse on the target",
        "Do not count on the source's figures, and try shiftgauge adapt for a better model.",
    ),
    "unclear": Wording("Unclear", "there is no telling yet whether the model holds up", ""),
}
# What labels would add to a verdict that rests on none.
_WITHOUT_LABELS = {
    "no_shift": "A changed labelling rule would be invisible here. To rule that out, label a few target rows.",
    "harmless": "No target label was seen, so if the stakes are high, label a few rows.",
    "harmful": "A few labelled target rows would confirm the drop.",
}

KINDS = {"exact": "guaranteed", "approximate": "approximate", "empirical": "empirical: no guarantee"}

MEASURES = {
    "phd": "Estimated target error",
    "d_h": "H-divergence",
    "s_disc": "Source-guided discrepancy",
    "wasserstein": "Wasserstein distance",
    "discrepancy": "Discrepancy distance",
    "l1": "L1 distance",
}

_METRICS = METRICS | ERROR_METRICS

# Control codes, line separators, changes of writing direction, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object, limit: int | None = None) -> str:
    """A user's value on one line, without control or direction codes, and cut to ``limit`` characters."""
    text = str(value)
    if limit is not None and len(text) > limit:
        text = text[: limit - 3] + "..."
    return _UNPRINTABLE.sub(" ", text)


def percent(share: float | None) -> str:
    """A share as a percentage."""
    return "n/a" if share is None or not math.isfinite(share) else f"{share:.1%}"


def metric_cells(metric: MetricEstimate) -> list[str]:
    """The source's value, the target's and its interval, and the drop and its interval."""
    source, target, low, high = (value_text(metric, v) for v in (metric.source.value, *_ends(metric.target)))
    drop, best, worst = (drop_text(metric, value) for value in _ends(metric.drop))
    return [source, target, f"{low} to {high}", drop, f"{best} to {worst}"]


def _ends(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, estimate.low, estimate.high


def main_metric_first(result: Assessment) -> list[MetricEstimate]:
    """The metrics, with the verdict's own first."""
    return [result.metrics[name] for name in dict.fromkeys([result.metric, *result.metrics])]


def metric_legend(result: Assessment) -> str:
    """How to read the table of metrics."""
    classes = "Precision, recall and their like are averaged over the classes"
    if result.positive is not None:
        classes = f"The positive class is '{printable(result.positive, 60)}'"
    how = f"The source is measured and the target estimated, with a {interval_kind(_basic_estimate(result))}"
    if is_measured(result):
        how = "Every target row has a label, so both domains are measured"
    if result.task == REGRESSION:
        return (
            f"Errors are in the label's unit, and the bias is the mean of prediction less label. {how}. A positive "
            "drop is worse: a larger error, a lower R2, or a bias further from 0."
        )
    return (
        f"{classes}. {how}. A positive drop is worse, so for a loss it is a rise. "
        "It is in points where the metric is a percentage."
    )


def short_legend(result: Assessment) -> str:
    """How far to trust the table of metrics."""
    how = f"The target is estimated, with a {interval_kind(_basic_estimate(result))}."
    how = "Every target row has a label." if is_measured(result) else how
    return how if result.positive is None else f"{how} The positive class is '{printable(result.positive, 60)}'."


def is_measured(result: Assessment) -> bool:
    """Whether the target's figures come from a label for every row."""
    return _basic_estimate(result).kind == "exact"


def _basic_estimate(result: Assessment) -> Estimate:
    return result.target_accuracy or result.metrics["mae"].target


def task(result: Assessment | History) -> str:
    """What the label was taken to be."""
    return f"{result.task}: the label is {'a number' if result.task == REGRESSION else 'a class'}; see --task"


def bias_ends(bias: Estimate) -> str:
    """The interval of how far the model runs to the side that it is expected to."""
    low, high = sorted(end if bias.value > 0 else -end for end in (bias.low, bias.high))
    return f"{number(low)} to {number(high)}"


def segment_bias(found: "SegmentBias") -> str:
    """Where the model runs high or low, and by how much."""
    bias = found.bias
    side = "High" if bias.value > 0 else "Low"
    span = f" (interval {bias_ends(bias)})" if bias.low < bias.high else ""
    return f"{side} by {number(abs(bias.value))}{span} where {printable(found.rule, 90)}: {found.share:.0%} of rows."


def baseline(result: Assessment) -> str:
    """The figure to beat: the accuracy or the error of a constant prediction."""
    if result.task == REGRESSION:
        return f"Always predicting the source's mean has an MAE of {number(result._constant_error)} on the source."
    qualifier = "" if is_measured(result) else "an estimated "
    return (
        f"Always predicting the source's commonest class has an accuracy of {percent(result.source_majority_accuracy)} "
        f"on the source, and {qualifier}{percent(result.target_majority_accuracy)} on the target."
    )


def scenarios(result: Assessment) -> str:
    """The chance of harm, and the verdict's metric under each explanation that the estimates rest on."""
    if not result.scenarios:
        return ""
    metric = result.metrics[result.metric]
    each = [f"{value_text(metric, s.metric.value)} under {s.name} (weight {s.weight:.0%})" for s in result.scenarios]
    chance = f"The chance that its drop exceeds the tolerance is {chance_text(result.chance_harmful)}."
    return f"{metric._title} is {'; '.join(each)}. {chance}"


def advice(result: Assessment) -> str:
    """What to do next."""
    parts = []
    first = next(iter(result.causes), None)
    if any(fault.relied_on for fault in result.faults):
        parts.append("Check the columns with faults first.")
    elif result.verdict in ("harmful", "unclear") and first and first.column and first.drop.low > 0:
        parts.append(f"Find out first why '{printable(first.column, 60)}' changed.")
    parts.append(VERDICTS[result.verdict].advice)
    if result.labels_needed is not None:
        labels = count(result.labels_needed, "more label" if result.labelled_rows else "label")
        parts.append(f"About {labels} would probably settle it.")
        if result.task == REGRESSION:
            if result._known_mean is None:
                parts.append("If you know the mean of the target's labels, pass --target-mean.")
        elif not result._known_shares:
            parts.append("If you know a class's share of the target, pass --target-share CLASS=P.")
    elif result.verdict == "unclear":
        parts.append("More labels alone would not settle it: look into the reason above.")
    elif not result.labelled_rows:
        parts.append(_WITHOUT_LABELS[result.verdict])
    return " ".join(filter(None, parts))


def labelling(result: Assessment) -> str:
    """The commands that draw labels and take them. Empty if more labels would not help."""
    if is_measured(result) or (result.verdict == "unclear" and result.labels_needed is None):
        return ""
    sheet = f"after-{result.labelled_rows}.csv" if result.labelled_rows else "sheet.csv"
    alone = "an interval from the labels alone" if result.task == REGRESSION else "a guaranteed interval"
    return (
        f"Draw a sheet with --to-label {sheet} --budget {max(result.labels_needed or 50, 2)}, and fill in its "
        f"true_label. Then run this again with --labels {sheet} added. For {alone}: shiftgauge audit {sheet}"
    )


def evidence(result: Assessment) -> str:
    """What was known of the target's labels. Empty if nothing was."""
    sentences = []
    if result.labelled_rows:
        sentences.append(f"The labels of {result.labelled_rows:,} of {count(result.target_rows, 'target row')}.")
    shares = [
        " to ".join(dict.fromkeys(f"{100 * end:.3g}%" for end in ends)) + f" for '{printable(name, 60)}'"
        for name, ends in result._known_shares.items()
    ]
    if shares:
        more = ", and more" if len(shares) > 8 else ""
        sentences.append(f"A share of {', '.join(shares[:8])}{more}.")
    if result._known_mean is not None:
        sentences.append(f"A mean of {result._known_mean:,.10g}.")
    return " ".join(sentences)


def cell(value: object) -> str:
    """One value of an example row."""
    return f"{value:.6g}" if isinstance(value, float) else printable(value, 240)


def p_value(p: float) -> str:
    """A p-value with its name."""
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def count(n: int, thing: str) -> str:
    """A number of things."""
    return f"{n:,} {thing}{'' if n == 1 else 's'}"


def span(estimate: Estimate) -> str:
    """The ends of a share's interval."""
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def interval_kind(estimate: Estimate) -> str:
    """An interval's level, and how far to trust it."""
    return f"{estimate.level:.0%} interval, {KINDS[estimate.kind]}"


def shift(result: Assessment) -> str:
    """What the test between the domains found."""
    found = "differs" if result.shift_p_value <= SIGNIFICANCE else "does not differ"
    return (
        f"In its rows or in the model's outputs, the target {found} from the source beyond chance "
        f"({p_value(result.shift_p_value)}). On the rows alone, a classifier of the two domains has an AUC of "
        f"{result.domain_auc:.2f}, where 0.5 is chance."
    )


def disagreement(result: Assessment) -> str:
    """PHD beside its floor, for someone who has not heard of it."""
    rise = "The rise is too large to be chance" if result.phd_p_value <= SIGNIFICANCE else "That is no clear rise"
    if result.task == REGRESSION:
        return (
            f"A second model ({result.partner}) differs from this one by {number(result.phd.value)} on the average "
            f"target row. Its floor, on source rows, is {number(result.source_phd.value)}. "
            f"{rise} ({p_value(result.phd_p_value)})."
        )
    return (
        f"A second model ({result.partner}) disagrees with this one on {percent(result.phd.value)} of "
        f"target rows. Its floor, on source rows, is {percent(result.source_phd.value)}. "
        f"{rise} ({p_value(result.phd_p_value)})."
    )


def score(result: Ranking, value: float) -> str:
    """A source's score in its measure's unit."""
    return percent(value) if result.measure == "phd" and result.task != REGRESSION else number(value)


def measure(result: Ranking) -> str:
    """What the sources are scored by."""
    of_numbers = result.measure == "phd" and result.task == REGRESSION
    return "Estimated target MAE" if of_numbers else MEASURES.get(result.measure, result.measure)


def source_scores(source: RankedSource) -> dict[str, str]:
    """How a source's own model does on it, and how a constant does, by their headings."""
    if source.source_mae is not None:
        return {"Own MAE": number(source.source_mae.value), "Its mean's": number(source._constant_error)}
    assert source.source_accuracy is not None
    return {"Own accuracy": percent(source.source_accuracy.value), "Majority class": percent(source.majority_accuracy)}


def candidate_score(result: Adaptation, candidate: Candidate | None = None) -> str:
    """How a candidate does on the source, or without one the heading of that."""
    if candidate is None:
        return "Source MAE" if result.task == REGRESSION else "Source accuracy"
    return number(candidate.source_mae) if result.task == REGRESSION else percent(candidate.source_accuracy)


def change(result: Adaptation) -> str:
    """How the saved model differs from the baseline."""
    least = ", by more than a tenth of its source MAE" if result.task == REGRESSION else ""
    return f"{percent(result.changed)} of target rows get another prediction than from {result.baseline}{least}."


def adaptation_facts(result: Adaptation) -> list[tuple[str, str]]:
    """What the saved model brings and needs, as headed sentences."""
    facts = []
    if (gain := result.gain) is not None and result.adapted:
        ends = f"{_gain(result, gain.low)} to {_gain(result, gain.high)}"
        facts.append(("Expected gain", f"{_gain_with_unit(result, gain.value)} ({gain.level:.0%} interval {ends})."))
    if (forgone := result.forgone) is not None:
        further = _gain_with_unit(result, forgone.gain)
        cost = _gain(result, forgone.loss).lstrip("+")
        text = (
            f"If {forgone.explanation} ({forgone.weight:.0%} likely), following that in full would bring a further "
            f"{further}. If not, it could cost {cost}. To decide, label the rows that --to-label writes, and pass "
            "them as --labels."
        )
        facts.append(("Undecided", text))
    if result.threshold is not None and result.threshold != 0.5 and (result.adapted or result.needs is None):
        positive = printable(repr(result.positive), 60)
        facts.append(("Decision", f"It predicts {positive} where that has a probability above {result.threshold:.3g}."))
    if smallest := _smallest_change(result):
        facts.append(("Smallest change", smallest))
    if result.needs is not None:
        facts.append(("Needs", f"New rows are predicted with the help of {printable(result.needs, 200)}."))
    return facts


def _smallest_change(result: Adaptation) -> str:
    """The correction to the user's own model and its gain, or an empty string if none is worth making."""
    correction = result.correction
    if correction is None or not (result.adapted and correction.gain > 0):
        return ""
    if correction.threshold is not None:
        action = f"Cutting your own model's score at {correction.threshold:.4g}"
    elif correction.slope is not None and result.task != REGRESSION:
        action = "Correcting your own model's scores, as 'correction' in --json says,"
    else:
        return ""
    return f"{action} is expected to bring {_gain_with_unit(result, correction.gain)}."


def _is_in_points(metric: Any) -> bool:
    return metric is not None and metric.in_points and metric.percent and not metric.is_loss


def _gain(result: Adaptation, value: float) -> str:
    """A gain with its sign."""
    if _is_in_points(_METRICS.get(result.metric or "")):
        return f"{100 * value:+.1f}"
    return f"+{number(value)}" if value >= 0 else number(value)


def _gain_with_unit(result: Adaptation, value: float) -> str:
    """A gain without a plus sign, and what it is a gain of."""
    metric = _METRICS.get(result.metric or "")
    title = "cost per row" if metric is None else metric.title
    if title[1:].islower() and not title.startswith("Brier"):
        title = title.lower()
    if _is_in_points(metric):
        unit = "points of"
    elif metric is None or metric.is_loss:
        unit = "less"
    else:
        unit = "more"
    return f"{_gain(result, value).lstrip('+')} {unit} {title}"


def ranking_advice(result: Ranking) -> str:
    """Which sources to train on, and whether the first is clearly first."""
    advice = f"To train on one source, take {_listed(result.order[:1])}."
    if len(result.pool) > 1:
        advice += f" Also try {_listed(result.pool)} together."
    if tied := [source.name for source in result.sources[1:] if source.near_tie]:
        advice += f" The data cannot tell {_listed(tied)} from {result.order[0]}."
    return advice


def _listed(names: list[str]) -> str:
    shown = [printable(name, 60) for name in names[:8]]
    last = count(len(names) - 8, "other") if len(names) > 8 else shown.pop()
    return f"{', '.join(shown)} and {last}" if shown else last


def status(result: Adaptation, candidate: Candidate) -> str:
    """A candidate's part in the saved model."""
    if candidate.weight > 0:
        return f"{candidate.weight:.0%} of the vote"
    for other in result.candidates:
        if not other.adapted and other is not candidate and candidate.name in re.split(", | and ", other.name):
            return f"part of '{other.name}'"
    return "collapsed" if candidate.collapsed else "left out"
