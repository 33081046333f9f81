"""The sentences and figures of a ranking that the terminal and the page share."""

from shiftgauge.report.words import MEASURES, count, number, percent, printable
from shiftgauge.results.ranking import RankedSource, Ranking


def score(result: Ranking, value: float) -> str:
    """A source's score in its measure's unit."""
    metric = result._metric
    return percent(value) if metric and metric.in_points and metric.percent and not metric.is_loss else number(value)


def measure(result: Ranking) -> str:
    """What the sources are scored by."""
    metric = result._metric
    if metric is None or metric.name == "accuracy":
        return MEASURES.get(result.measure, result.measure)
    if metric.is_loss and not metric.signed and not metric.best:
        return f"Estimated target {metric.title}"
    return f"{metric.title}, estimated gap to {metric.best:g}"


def source_scores(source: RankedSource) -> dict[str, str]:
    """How a source's own model does on it, and how a constant does, by their headings."""
    if source.source_mae is not None:
        return {"Own MAE": number(source.source_mae.value), "Its mean's": number(source._constant_error)}
    assert source.source_accuracy is not None
    return {"Own accuracy": percent(source.source_accuracy.value), "Majority class": percent(source.majority_accuracy)}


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
