"""How a log is cut into windows."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.data import log as logs
from shiftgauge.workflows.monitoring.intake import windowing
from tests.logs import figures, rows, stream, timed, verdicts, watch

SOURCE, LOG, LABELS = stream(4)


def at(times, **options):
    """The windows of a few rows at these times."""
    return watch(SOURCE, LOG[: len(times)].assign(at=times), time="at", **options)


def test_one_row_over_is_kept_and_gets_no_verdict():
    history = watch(SOURCE, LOG[:601])
    assert rows(history) == [200, 200, 200, 1] and history.target_rows == 601
    assert [(w.start, w.end, w.partial) for w in history.windows[2:]] == [(400, 600, False), (600, 601, True)]
    assert history.windows[-1].verdict is None and not history.windows[-1].metrics
    assert history.verdict == history.windows[2].verdict is not None


def test_more_rows_never_change_a_finished_window():
    shorter, longer = (watch(SOURCE, LOG[:count], labels=LABELS[:300]) for count in (560, 800))
    assert shorter.windows[-1].partial and shorter.windows[-1].verdict is not None
    assert shorter.windows[:2] == longer.windows[:2]


def test_each_window_has_a_range_for_its_own_size():
    log = stream(1, every=2100)[1].assign(at=["2025-01-01"] * 100 + ["2025-01-02"] * 2000)
    small, large = (w.metrics["accuracy"].target for w in watch(SOURCE, log, time="at", every="1d").windows)
    luck = 2 * 1.645 * np.sqrt(0.84 * 0.16 / 100)
    assert small.high - small.low > luck > large.high - large.low


def test_windows_by_count_follow_the_time_and_show_it():
    log = timed(LOG)
    history = watch(SOURCE, log.sample(frac=1, random_state=0), time="at")
    assert [(w.start, w.end, w.first_row) for w in history.windows] == [
        (log["at"][first], log["at"][first + 199], first) for first in range(0, 800, 200)
    ]


@pytest.mark.parametrize(
    ("every", "starts", "counts"),
    [
        ("1mo", ["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01"], [22, 29, 31, 9]),
        ("1q", ["2024-01-01", "2024-04-01"], [82, 9]),
        ("30d", ["2024-01-10", "2024-02-09", "2024-03-10", "2024-04-09"], [30, 30, 30, 1]),
    ],
)
def test_periods_follow_the_calendar(every, starts, counts):
    history = at(pd.date_range("2024-01-10 13:00", periods=91), every=every)
    assert [w.start for w in history.windows] == list(pd.to_datetime(starts)) and rows(history) == counts


def test_weeks_start_on_monday():
    history = at(pd.date_range("2025-01-01", periods=20), every="1w")
    assert rows(history) == [5, 7, 7, 1] and {w.start.day_name() for w in history.windows} == {"Monday"}


def test_text_dates_have_one_reading_and_are_sorted_as_dates():
    assert [w.start.month for w in at(["10/1/2024", "9/1/2024", "9/30/2024"], every="1mo").windows] == [9, 10]
    assert rows(at(["01-09-2018", "13-09-2018", "02-09-2018"], every="1mo")) == [3]
    with pytest.raises(sg.InputError, match="--dayfirst"):
        at(["01-09-2018", "02-09-2018"], every="1mo")
    assert rows(at(["01-09-2018", "01-10-2018"], every="1y", dayfirst=True)) == [2]


@pytest.mark.parametrize("written", ["typed", "offsets", "Unix"])
def test_a_clock_change_gives_a_day_of_25_hours(written):
    times = pd.date_range("2024-10-26", "2024-10-28 23:00", freq="h", tz="Europe/Berlin")
    given = {"typed": times, "offsets": times.map(pd.Timestamp.isoformat), "Unix": times.as_unit("s").asi8}[written]
    zone = {} if written == "typed" else {"timezone": "Europe/Berlin"}
    days, hours = (at(given, every=every, **zone) for every in ("1d", "1h"))
    assert rows(days) == [24, 25, 24] and days.timezone == "Europe/Berlin"
    assert [w.start for w in hours.windows] == list(times) and set(rows(hours)) == {1}


def test_offsets_without_a_zone_are_cut_in_utc_and_plain_times_in_the_zone_given():
    history = at(["2025-06-02T01:00+02:00", "2025-06-02T03:00+02:00"], every="1d")
    assert rows(history) == [1, 1] and history.timezone == "UTC"
    (window,) = at(["2025-06-02 01:00", "2025-06-02 23:59:59.999"], every="1d", timezone="Asia/Tokyo").windows
    assert window.start == pd.Timestamp("2025-06-02", tz="Asia/Tokyo")


def test_an_empty_day_is_shown_and_rows_without_a_time_are_counted():
    with pytest.warns(sg.ShiftgaugeWarning, match=r"2 rows with no date or time in 'at' \(first: row 2,"):
        history = at(["2025-01-01", None, "2025-01-03", "soon"], every="1d")
    assert rows(history) == [1, 0, 1] and history.windows[1].reason == "No rows."
    assert history.to_frame().groupby("window").size().tolist() == [16] * 3


def test_rows_that_stop_arriving_are_an_incident_and_quiet_weekends_are_not():
    days = pd.date_range("2025-01-06", periods=30)
    counts = np.where(days.day_of_week >= 5, 12, 25)
    assert not at(days.repeat(counts), every="1d").incidents
    counts[20:23] = 0
    (incident,) = at(days.repeat(counts), every="1d").incidents
    assert (incident.kind, incident.start, incident.end) == ("rows", days[20], days[23])
    stopped = at(days[:20].repeat(counts[:20]), every="1d", until="2025-01-29")
    assert rows(stopped)[20:] == [0] * 3 and [(i.start, i.end) for i in stopped.incidents] == [(days[20], None)]


def test_a_log_in_parts_and_pieces_and_any_order_gives_the_same_figures(here, monkeypatch):
    source, log, labels = stream(3, every=700)
    log, options = timed(log, step="2min"), {"time": "at", "every": "1d", "labels": labels, "name": "log"}
    whole = figures(watch(source, log, **options))
    (here / "log").mkdir()
    for part, own in log.sample(frac=1, random_state=0).groupby(np.arange(len(log)) % 3):
        own.to_parquet(here / f"log/{part}.parquet")
    log.to_csv("log.csv", index=False)
    for module, name, value in (
        (logs, "_PIECE_ROWS", 100),
        (logs, "_REMEMBERED_CELLS", 0),
        (windowing, "_WAITING_BYTES", 30_000),
    ):
        monkeypatch.setattr(module, name, value)
    assert figures(watch(source, "log", **options)) == whole
    assert figures(watch(source, "log.csv", **options)) == whole


def test_one_file_with_a_domain_column():
    both = pd.concat([SOURCE.assign(period="reference"), LOG.drop(columns="id").assign(period="analysis")])
    history = watch(both, "analysis", domain="period", id=None)
    assert rows(history) == [200] * 4 and (history.source_rows, history.target_name) == (900, "analysis")
    assert "harmful" not in verdicts(history)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": None}, "--every"),
        ({"every": "1m"}, "15min"),
        ({"every": 0}, "number of rows"),
        ({"every": "7d"}, "needs --time"),
        ({"every": "1d", "time": "when"}, "no column 'when' for --time"),
        ({"every": "1d", "time": "a"}, "holds no date"),
        ({"every": "1d", "time": "at", "timezone": "Paris"}, "Unknown --timezone"),
        ({"every": "1d", "time": "at", "until": "soon"}, "--until takes"),
        ({"every": "1min", "time": "at"}, "limit is 10,000.*2025-01-01"),
        ({"label_delay": 0}, "1 or more"),
        ({"out": "table.xlsx"}, r"\.csv"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sg.InputError, match=message):
        watch(SOURCE, timed(LOG, step="1h"), **options)
