"""The sentences and number formats that the terminal and the page share."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from shiftgauge.belief.guards import deciding_guard
from shiftgauge.belief.verdict import SIGNIFICANCE, chance_text, drop_text
from shiftgauge.belief.verdict import value_text as value_text
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.data.notation.words import number as number
from shiftgauge.diagnosis.faults.fault import SURE, Fault, question_about
from shiftgauge.results.assessment import Assessment
from shiftgauge.results.history import History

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
    "unclear": Wording("Unclear", "the data does not show yet whether the model holds up", ""),
}
# What labels would add to a verdict that rests on none.
_WITHOUT_LABELS = {
    "no_shift": "A changed labelling rule would be invisible here. To rule that out, label a few target rows.",
    "harmless": "No target label was seen, so if the stakes are high, label a few rows.",
    "harmful": "A few labelled target rows would confirm the drop.",
}

_OTHER_DROPS = {
    "calibration_error": "That of the calibration error leaves out what the number of rows explains.",
    "observed_expected": "Observed / expected is best at 1.",
    "label_rate": "The label rate's drop is its move either way.",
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


def headline(result: Assessment) -> str:
    """The verdict in a few words. Harm need not be that the model does worse than on the source."""
    if result.verdict == "harmful" and result.guards:
        guard = deciding_guard(result.guards)
        if guard.side is not None:
            return (
                f"the model is probably {'under' if guard.side == 'floor' else 'over'} its {guard.side} on the target"
            )
        if result.metrics[guard.metric]._is_move:
            return "the target's labels have probably moved from the source's"
    return VERDICTS[result.verdict].headline


def metric_cells(metric: MetricEstimate) -> list[str]:
    """The source's value, the target's and its interval, and the drop and its interval."""
    source, target, low, high = (value_text(metric, v) for v in (metric.source.value, *_ends(metric.target)))
    drop, best, worst = (drop_text(metric, value) for value in _ends(metric.drop))
    return [source, target, f"{low} to {high}", drop, f"{best} to {worst}"]


def _ends(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, estimate.low, estimate.high


def main_metric_first(result: Assessment) -> list[MetricEstimate]:
    """The metrics, with the leading one and those of the named guards first."""
    guarded = (each.metric for each in result.guards if not each.default)
    return [result.metrics[name] for name in dict.fromkeys([result.metric, *guarded, *result.metrics])]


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
            "drop is worse: a larger error, a lower R2, a bias further from 0, or a label mean that moved either way."
        )
    return (
        f"{classes}. {how}. A positive drop is worse, so for a loss it is a rise. "
        "It is in points where the metric is a percentage."
        + "".join(f" {sentence}" for name, sentence in _OTHER_DROPS.items() if name in result.metrics)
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
    side = result.guards[0].side if result.guards else None
    harm = "its drop exceeds the tolerance" if side is None else f"it is beyond the {side}"
    chance = f"The chance that {harm} is {chance_text(result.chance_harmful)}."
    return f"{metric._title} is {'; '.join(each)}. {chance}"


def _repair_advice(result: Assessment, faults: Sequence[Fault]) -> str:
    drop, cost = result.metrics[result.metric].drop.value, sum(float(each.cost or 0) for each in faults)
    rest = " Then assess them again: faults explain under half of the drop." if 0 < 2 * cost < drop else ""
    return f"Confirm the fault, and fix the feed. Until then, give the model repaired rows (--repaired-out).{rest}"


def advice(result: Assessment) -> str:
    """What to do next."""
    if result._question is not None:
        return result._question
    parts = []
    first = next(iter(result.causes), None)
    relied_on = [fault for fault in result.faults if fault.relied_on]
    if relied_on and all(fault.chance < SURE for fault in relied_on):
        return f"The chance of a fault is {relied_on[0].chance:.0%}. {question_about(relied_on[0].column)}"
    if any(fault.repair for fault in relied_on):
        return _repair_advice(result, relied_on)
    if relied_on:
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
    return sheet_commands(result)


def sheet_commands(result: Assessment) -> str:
    """How to draw a sheet, and what to do with it."""
    sheet = f"after-{result.labelled_rows}.csv" if result.labelled_rows else "sheet.csv"
    return (
        f"Draw a sheet with --to-label {sheet} --budget {max(result.labels_needed or 50, 2)}, and fill in its "
        f"true_label. Then run this again with --labels {sheet} added. "
        f"For an interval from the labels alone, run: shiftgauge audit {sheet}"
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
            f"target row. On source rows the gap is {number(result.source_phd.value)}. "
            f"{rise} ({p_value(result.phd_p_value)})."
        )
    return (
        f"A second model ({result.partner}) disagrees with this one on {percent(result.phd.value)} of "
        f"target rows, and on {percent(result.source_phd.value)} of source rows. "
        f"{rise} ({p_value(result.phd_p_value)})."
    )
