"""Results as terminal text. Strings go through ``_text``, so none is read as markup or a control code."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from shiftgauge.belief.guards import GuardVerdict
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.metrics.classification import COST_TITLE, METRICS
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.report import (
    adaptation_words,
    comparison_words,
    diagnosis_words,
    guard_words,
    history_words,
    ranking_words,
    unsourced_words,
    words,
)
from shiftgauge.report.words import count, percent
from shiftgauge.results.adaptation import Adaptation
from shiftgauge.results.assessment import Assessment
from shiftgauge.results.audit import Audit
from shiftgauge.results.base import Result
from shiftgauge.results.comparison import ModelComparison
from shiftgauge.results.history import History
from shiftgauge.results.ranking import Ranking
from shiftgauge.results.windows import Window

if TYPE_CHECKING:
    from shiftgauge.diagnosis.faults.fault import Fault
    from shiftgauge.diagnosis.segments.measure import Segment

_WIDTH = 100
_INCIDENTS_SHOWN = 5
_WINDOWS_SHOWN = 15
_MODELS_SHOWN = 10
_TOP = 3
_LEADING_METRICS = "balanced_accuracy", "roc_auc", "bias"
_COLOURS = {"no_shift": "green", "harmless": "green", "harmful": "red", "unclear": "yellow"}
_COLOURS |= {"better": "green", "equivalent": "green", "worse": "red"}


def show(result: Result, *, verbose: bool = False) -> None:
    """Print a result to standard output, in colour on a terminal."""
    console = Console()
    if not console.is_terminal:
        print(to_text(result, verbose=verbose), flush=True)
        return
    for part in _parts(result, verbose):
        console.print(part, width=_WIDTH)


def to_text(result: Result, *, verbose: bool = False) -> str:
    """A result as plain text."""
    file = io.StringIO()
    console = Console(file=file, width=_WIDTH, color_system=None, force_jupyter=False, force_terminal=False)
    for part in _parts(result, verbose):
        console.print(part)
    return "\n".join(line.rstrip() for line in file.getvalue().splitlines())


def _parts(result: Result, verbose: bool) -> Iterator[RenderableType]:
    match result:
        case Assessment() if not result.source_rows:
            return _unsourced(result)
        case ModelComparison():
            return _comparison(result)
        case Assessment():
            return _assessment_in_full(result) if verbose else _assessment(result)
        case History():
            return _history(result)
        case Ranking():
            return _ranking(result)
        case Adaptation():
            return _adaptation(result)
        case Audit():
            return _audit(result)
    raise TypeError(f"{type(result).__name__} has no terminal view.")


def _assessment(result: Assessment) -> Iterator[RenderableType]:
    """What a person acts on: the verdict, its leading cause, the worst segment, and the next step."""
    main = result.metrics[result.metric]
    cause = diagnosis_words.leading_cause(main, result.causes)
    is_kept = result.verdict in ("no_shift", "harmless")
    faults = sorted(result.faults, key=lambda fault: not fault.relied_on)
    shown_faults = [each for each in faults[:_TOP] if each is faults[0] or each.relied_on]
    more = f"And {count(rest, 'more column')}." if (rest := len(faults) - len(shown_faults)) else ""
    if cause is not None and cause.column in [each.column for each in shown_faults if each.cost]:
        cause = None  # The fault's line has its cost.
    yield from _verdict(result)
    yield _labelled(
        *[line for fault in shown_faults for line in _fault(fault)],
        ("Fault", more),
        ("Cause", "" if cause is None else diagnosis_words.cause(main, cause)),
        ("Words", _words(result)),
        *[("Segment", diagnosis_words.segment(main, each)) for each in result.segments[:1] if not is_kept],
        *[("Bias", words.segment_bias(each)) for each in result.leans[:1]],
        ("Unfamiliar", diagnosis_words.unfamiliar(result.unfamiliar_share, result.task)),
        ("Next", words.advice(result)),
        ("To label", words.labelling(result) if result.verdict == "unclear" else ""),
    )
    yield ""
    shown = (
        name for name, each in result.metrics.items() if name in _LEADING_METRICS or f"{each._title}:" in result.reason
    )
    guards = guard_words.named(result)
    names = dict.fromkeys([result.metric, *(each.metric for each in guards), *shown])
    yield _metric_table([result.metrics[name] for name in names])
    yield ""
    if len(guards) > 1:  # The reason has a lone one's threshold.
        yield from (_guard_table(result, guards), "")
    yield from _segment_table(main, result.by)
    if evidence := words.evidence(result):
        yield _labelled(("Evidence", evidence))
    yield _text(f"{words.short_legend(result)} --verbose has the rest.", "dim")


def _words(result: Assessment) -> str:
    from shiftgauge.diagnosis.vocabulary import telling_words

    return "" if result._rows is None else diagnosis_words.vocabulary(telling_words(result._rows))


def _verdict(result: Assessment) -> Iterator[RenderableType]:
    verdict = words.VERDICTS[result.verdict]
    yield _text(f"{verdict.name.upper()}: {words.headline(result)}", f"bold {_COLOURS[result.verdict]}")
    if collapse := diagnosis_words.collapse(result.classes):
        yield _text(collapse)
    yield _text(result.reason)
    yield ""


def _metric_table(metrics: Iterable[MetricEstimate]) -> Table:
    header = ["Metric", ">Source", ">Target", ">Interval", ">Drop", ">Interval"]
    return _table(header, [[metric._title, *words.metric_cells(metric)] for metric in metrics])


def _guard_table(result: Assessment, guards: Sequence[GuardVerdict]) -> Table:
    return _table(guard_words.HEADINGS, [guard_words.cells(result, each) for each in guards])


def _assessment_in_full(result: Assessment) -> Iterator[RenderableType]:
    main = result.metrics[result.metric]
    yield from _verdict(result)
    yield _labelled(
        *_diagnosis(main, result, result.task), ("Next", words.advice(result)), ("To label", words.labelling(result))
    )
    yield ""
    yield _metric_table(words.main_metric_first(result))
    yield _text(words.metric_legend(result), "dim")
    yield ""
    if result.guards:
        yield _guard_table(result, result.guards)
        if legend := guard_words.legend(result):
            yield _text(legend, "dim")
        yield ""
    yield from _segment_table(main, result.by)
    yield _labelled(
        *[("Bias", words.segment_bias(each)) for each in result.leans[:_TOP]],
        ("Evidence", words.evidence(result)),
        ("Words", _words(result)),
        ("Scenarios", words.scenarios(result)),
        ("Constant", words.baseline(result)),
        ("PHD", words.disagreement(result)),
        ("Shift", words.shift(result)),
        ("Model", result.model_name),
        ("Task", words.task(result)),
        ("Data", _data(result)),
    )


def _unsourced(result: Assessment) -> Iterator[RenderableType]:
    yield _text(f"{result.verdict.upper()}: {unsourced_words.headline(result)}", f"bold {_COLOURS[result.verdict]}")
    yield from (_text(result.reason), "")
    if rows := unsourced_words.rows(result):
        yield from (_table(["Metric", ">Target", ">Interval"], rows), _text(words.short_legend(result), "dim"), "")
    yield _labelled(("Evidence", words.evidence(result)), ("Next", unsourced_words.advice(result)))


def _comparison(result: ModelComparison) -> Iterator[RenderableType]:
    yield _text(f"{result.verdict.upper()}: {comparison_words.headline(result)}", f"bold {_COLOURS[result.verdict]}")
    yield from (_text(result.reason), "")
    shown = comparison_words.shown_models(result, _MODELS_SHOWN)
    yield _table(
        ["Model", *(f">{each}" for each in comparison_words.cells(result, result.baseline))],
        ([words.printable(name, 60), *comparison_words.cells(result, name).values()] for name in shown),
    )
    more = f" --json has {count(rest, 'more model')}." if (rest := len(result.gains) - len(shown)) else ""
    yield from (_text(comparison_words.legend(result) + more, "dim"), "")
    yield _labelled(
        ("Best", words.printable(result.best, 60) if len(result.gains) > 2 else ""),
        ("Bound", comparison_words.bound(result)),
        *(("Wins", comparison_words.win(result, each)) for each in result.wins),
        ("Evidence", comparison_words.evidence(result)),
        ("Next", comparison_words.advice(result)),
        ("Data", comparison_words.data(result)),
    )


def _history(result: History) -> Iterator[RenderableType]:
    name, headline = history_words.headline(result)
    yield _text(f"{name.upper()}: {headline}", f"bold {_COLOURS.get(result.verdict or '', '')}")
    yield _text(result.reason)
    yield ""
    if shown := range(len(result.windows))[-_WINDOWS_SHOWN:]:
        header = [f">{each}" if 0 < i < 7 else each for i, each in enumerate(history_words.HEADINGS)]
        yield _table(header, [history_words.cells(result, t) for t in shown])
        yield _text(history_words.legend(result, len(shown)), "dim")
        yield ""
    incidents = [
        (f"Incident {each.id}", history_words.incident(result, each)) for each in result.incidents[-_INCIDENTS_SHOWN:]
    ]
    if earlier := len(result.incidents) - len(incidents):
        incidents.insert(0, ("Incident", f"{count(earlier, 'earlier one')}; --json lists them all."))
    if (newest := result._newest) is not None:
        main = newest.metrics[result.metric]
        lines = [(label, text) for label, text in _diagnosis(main, newest, result.task) if text]
        if lines or newest.by:
            yield _text(f"In the window of {history_words.when(result, newest.start)}:")
            if lines:
                yield _labelled(*lines)
                yield ""
            yield from _segment_table(main, newest.by)
    yield _labelled(
        *incidents or [("Incidents", "None.")],
        *((f"Withdrawn {each.id}", history_words.withdrawn(result, each)) for each in result.withdrawn[-1:]),
        *[("Withdrawn", f"{count(len(result.withdrawn) - 1, 'earlier one')}; --json lists them all.")]
        * (len(result.withdrawn) > 1),
        *(("Change", each) for each in history_words.models(result)[-_INCIDENTS_SHOWN:]),
        ("Retraining", history_words.retraining(result)),
        ("Forecasts", history_words.track_record(result)),
        ("Alerts", history_words.false_alarm_guarantee(result)),
        ("Model", result.model_name),
        ("Task", words.task(result)),
        ("Data", _data(result)),
    )


def _diagnosis(metric: MetricEstimate, found: Assessment | Window, task: str) -> Iterator[tuple[str, str]]:
    """The headed lines on causes, faults, moved columns, segments and unfamiliar rows."""
    yield from (
        ("Cause", diagnosis_words.cause(metric, each)) for each in diagnosis_words.largest_causes(found.causes, _TOP)
    )
    yield from (line for fault in found.faults[:_TOP] for line in _fault(fault))
    if rest := found.faults[_TOP:]:
        yield "Fault", f"And {count(len(rest), 'more column')}; --json lists them all."
    yield "Moved", diagnosis_words.moved(found.moved, _TOP)
    yield from (("Segment", diagnosis_words.segment(metric, each)) for each in found.segments[:_TOP])
    yield "Unfamiliar", diagnosis_words.unfamiliar(found.unfamiliar_share, task)


def _fault(fault: "Fault") -> Iterator[tuple[str, str]]:
    yield "Fault", fault.message
    if fault.repair is not None:
        yield "Repair", fault.repair.pandas
        yield "In SQL", fault.repair.sql


def _segment_table(metric: MetricEstimate, segments: Sequence["Segment"]) -> Iterator[RenderableType]:
    if segments:
        rows = ([words.printable(each.rule, 200), *diagnosis_words.segment_cells(metric, each)] for each in segments)
        yield _table([f"{metric._title} where", *(f">{each}" for each in diagnosis_words.SEGMENT_HEADINGS)], rows)
        yield ""


def _ranking(result: Ranking) -> Iterator[RenderableType]:
    yield _text(f"Best source for {result.target_name}: {result.order[0]}", "bold")
    yield _text(ranking_words.ranking_advice(result))
    yield ""
    measure = ranking_words.measure(result)
    own = [f">{each}" for each in ranking_words.source_scores(result.sources[0])]
    yield _table(
        [">#", "Source", f">{measure}", "Interval", *own, ">Rows"],
        [
            [
                f"{place}{'=' if source.near_tie and place > 1 else ''}",
                source.name,
                ranking_words.score(result, source.score.value),
                f"{ranking_words.score(result, source.score.low)} to {ranking_words.score(result, source.score.high)}",
                *ranking_words.source_scores(source).values(),
                f"{source.rows:,}",
            ]
            for place, source in enumerate(result.sources, 1)
        ],
    )
    yield _text(f"Lower is better. Each is a {words.interval_kind(result.sources[0].score)}.", "dim")
    if remarks := [(source.name, remark) for source in result.sources for remark in source.remarks]:
        yield ""
        yield _labelled(*remarks)


def _adaptation(result: Adaptation) -> Iterator[RenderableType]:
    yield _text(f"ADAPTED: {result.method}" if result.adapted else "NOT ADAPTED", "bold")
    yield _text(result.reason)
    yield ""
    yield _table(
        [
            "Candidate",
            "Adapted",
            f">{adaptation_words.candidate_score(result)}",
            ">Agrees with saved",
            "In the saved model",
        ],
        [
            [
                candidate.name,
                "yes" if candidate.adapted else "no",
                adaptation_words.candidate_score(result, candidate),
                percent(candidate.agreement),
                adaptation_words.status(result, candidate),
            ]
            for candidate in result.candidates
        ],
    )
    yield ""
    yield _labelled(
        *adaptation_words.adaptation_facts(result),
        ("Change", adaptation_words.change(result)),
        ("Data", _data(result)),
    )


def _audit(result: Audit) -> Iterator[RenderableType]:
    if result.verdict is not None:
        verdict = words.VERDICTS[result.verdict]
        yield _text(f"{verdict.name.upper()}: {verdict.headline}", f"bold {_COLOURS[result.verdict]}")
        yield _text(result.reason or "")
        yield ""
    rows = []
    metrics = ({} if result.accuracy is None else {"accuracy": result.accuracy}) | result.metrics
    for name in dict.fromkeys([result.metric, *metrics]):
        metric = (METRICS | ERROR_METRICS).get(name)
        found = metrics[name]
        show = percent if metric is not None and metric.percent and not metric.is_loss else words.number
        title = COST_TITLE if metric is None else metric.title
        ends = f"{show(found.low)} to {show(found.high)}"
        rows.append([title, show(found.value), ends, words.KINDS[found.kind]])
    yield _table(["Metric", ">Target", ">95% interval", "Interval is"], rows)
    yield ""
    lines = [("Positive", result.positive or "")]
    first = next(iter(metrics.values()))
    if first.low == first.high:
        what = "accuracy" if result.accuracy else "error"
        whole = f"every target row ({result.target_rows:,}), so this is the {what} itself"
        yield _labelled(*lines, ("Labelled", whole))
        return
    lines.append(("Labelled", f"{result.labelled_rows:,} of {count(result.target_rows, 'target row')}"))
    if result.blank_rows or result.missing_rows:
        lines.append(("Unknown", f"{result.blank_rows:,} blank and {result.missing_rows:,} deleted"))
    looks = "at this one look" if result._one_look else "however often you look"
    holds = (
        f"for each metric alone, whatever the shift, {looks}, for the model that the sheet was drawn for and that "
        "target's rows, if the labels are right and the sheet was drawn once"
    )
    if result.task == REGRESSION:
        rare = "A few large errors that no labelled row has can escape it. For a guarantee, bound them with --max-error"
        holds += f". {rare}" if first.kind != "exact" else ", and no error exceeds --max-error"
    lines.append(("Holds", holds))
    if result.verdict == "unclear" and (not result._one_look or result.task == REGRESSION):
        longer = "Run assess again with --labels and this sheet, and --to-label more.csv. Then audit that."
        lines.append(("Next", "Label more rows, from the top, and look again." if result.blank_rows else longer))
    yield _labelled(*lines)


def _data(result: Assessment | Adaptation | History) -> str:
    return (
        f"{result.source_name} ({count(result.source_rows, 'row')}) to "
        f"{result.target_name} ({count(result.target_rows, 'row')})"
    )


def _text(text: str, style: str = "") -> Text:
    return Text(words.printable(text), style, overflow="fold")


def _labelled(*lines: tuple[str, str]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(min_width=8, max_width=30)
    for label, text in lines:
        if text:
            grid.add_row(_text(label, "bold"), _text(text))
    return grid


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """A table without borders. A heading that starts with ">" is that of a column of numbers."""
    table = Table(box=None, pad_edge=False)
    for name in header:
        table.add_column(_text(name.lstrip(">")), justify="right" if name.startswith(">") else "left")
    for row in rows:
        table.add_row(*map(_text, row))
    return table
