"""The cells of a model-risk review."""

from shiftgauge.core.estimate import Estimate
from shiftgauge.diagnosis.risk.bands import ScoreBand
from shiftgauge.diagnosis.risk.gaps import FEWEST_ROWS, MOST_GROUPS, Gap
from shiftgauge.report import words
from shiftgauge.results.assessment import Assessment
from shiftgauge.results.history import History
from shiftgauge.results.windows import Window
from shiftgauge.stats.stability import EMPTY_SHARE

RANKING_METRICS = "gini", "ks", "lift"
# The usual reading of a population stability index: from here on a population has moved, and moved far.
MOVED, MOVED_FAR = 0.1, 0.25
GAPS = (
    "Demographic parity is about the share of rows predicted positive, equal opportunity about the true positive "
    "rate, and equalised odds about the worse of that and the false positive rate. A difference is the highest "
    f"group's less the lowest's, and a ratio the lowest over the highest. Groups of {FEWEST_ROWS} rows or more count, "
    f"up to the largest {MOST_GROUPS}. Chance alone gives small groups a gap."
)
BINS = (
    "The bins are the source's tenths, or its values for a category or a column of ten values at most, and one for "
    f"missing values. An empty bin counts as {EMPTY_SHARE:g}. By custom, {MOVED:g} is a move and {MOVED_FAR:g} a large "
    "one. The index takes no labels, and a move is no proof of harm."
)


def reviewed(result: History) -> list[Window]:
    """The window that has the verdict; and, unless it has labels, the newest of its model that does."""
    if (newest := result._newest) is None or newest.risk is None:
        return []
    if newest.labelled_rows or not (newest.risk.bands or newest.risk.gaps):
        return [newest]
    labelled = [w for w in result.windows if w.risk and w.labelled_rows and w.model_number == newest.model_number]
    return [newest, *labelled[-1:]]


def estimates(result: Assessment) -> dict[str, Estimate]:
    """Each metric on the target."""
    return {name: each.target for name, each in result.metrics.items()}


def realised(result: Assessment) -> dict[str, float]:
    """The same, if every row has a label."""
    return {name: each.value for name, each in estimates(result).items() if each.kind == "exact"}


def band_name(band: ScoreBand) -> str:
    """Its range of scores."""
    if band.above is None:
        return "Any score" if band.up_to is None else f"Up to {band.up_to:.3g}"
    return f"Over {band.above:.3g}" if band.up_to is None else f"{band.above:.3g} to {band.up_to:.3g}"


def band_cells(band: ScoreBand) -> list[str]:
    """Its share of the rows, its mean score, and its rates."""
    shares = f"{words.percent(band.source_share)} → {words.percent(band.share)}"
    score = "" if band.mean_score is None else f"{band.mean_score:.3g}"
    return [shares, score, *_figures(band.source_rate, band.rate, band.realised, "{:.1%}")]


def gap_name(gap: Gap) -> str:
    """Such as "Equal opportunity ratio"."""
    return gap.name.replace("_", " ").replace("equalized", "equalised").capitalize()


def gap_cells(gap: Gap) -> list[str]:
    """On the source, estimated, its interval, and realised."""
    return _figures(gap.source, gap.estimate, gap.realised, "{:.3f}")


def metric_cells(source: float, estimate: Estimate, found: float | None) -> list[str]:
    """The same for Gini, KS or the lift."""
    return _figures(source, estimate, found, "{:.3f}")


def _figures(source: float | None, estimate: Estimate | None, found: float | None, form: str) -> list[str]:
    def text(value: float | None) -> str:
        return "" if value is None else form.format(value)

    if estimate is None:
        return [text(source), "", "", ""]
    interval = "exact" if estimate.kind == "exact" else f"{text(estimate.low)} to {text(estimate.high)}"
    return [text(source), text(estimate.value), interval, text(found)]
