"""No time is invented."""

import pandas as pd
import pytest

import shiftgauge as sg
from tests.command import result
from tests.defaults.rows import DAILY, FAST, SCORED, carry_on, day, log, rows

pytestmark = pytest.mark.usefixtures("here")
SOURCE, HOURS = rows(200, 0), pd.date_range("2024-03-01 00:07", periods=72, freq="h")
DAYS = [("2024-03-01", 24), ("2024-03-02", 24), ("2024-03-03", 24)]
UNIX = (HOURS - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def days(times, **options):
    history = sg.monitor(SOURCE, log(rows(72, 1)).assign(t=times), time="t", every="1d", **options, **SCORED)
    return [(str(window.start)[:10], window.rows) for window in history.windows]


def digits(form):
    return HOURS.strftime(form).astype("int64")


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    "times",
    [*map(digits, ["%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M%S"]), UNIX, UNIX * 1000, UNIX / 86_400 + 25_569],
    ids=lambda times: str(times[0]),
)
def test_numbers_that_fit_one_reading(times, as_text):
    assert days(times.astype(str) if as_text else times) == DAYS


@pytest.mark.parametrize(
    "form", ["%y%m%d%H%M", "%y%m%d%H%M%S", "%d%m%Y%H", "%d%m%Y%H%M", "%y%m%d", "%m%d%y", "%Y%j", "%Y%m%d%H%M%S123"]
)
def test_other_digits_are_refused_with_a_cell_and_read_by_their_format(form):
    with pytest.raises(sg.InputError, match=f"holds '{digits(form)[0]}'.*--time-format"):
        days(digits(form))
    assert days(digits(form), time_format=form) == DAYS


@pytest.mark.parametrize(
    "times",
    [
        HOURS.strftime("%H:%M"),
        HOURS.strftime("%H:%M:%S"),
        [moment.time() for moment in HOURS],
        digits("%H%M%S"),
        digits("%H%M"),
        HOURS - HOURS[0],
        (UNIX + 62_135_596_800) * 10**7,
        range(3000, 75_000, 1000),
        range(34_200, 57_600, 325),
    ],
    ids=lambda times: str(times[1]),
)
def test_times_of_day_and_counters_are_no_dates(times):
    with pytest.raises(sg.InputError, match="holds no date or time"):
        days(times)


@pytest.mark.parametrize("form", ["%Y%m%dT%H%M%SZ", "%Y%m%dT%H%M", "%Y-%m-%dT%H", "%Y-%m-%dT%H:%M+00:00"])
def test_every_form_of_iso_8601(form):
    assert days(HOURS.strftime(form)) == DAYS


def test_a_short_year_may_come_first():
    with pytest.raises(sg.InputError, match="'24/03/01 00:07' may have the year first"):
        days(HOURS.strftime("%y/%m/%d %H:%M"))
    assert days(HOURS.strftime("%y/%m/%d %H:%M"), time_format="%y/%m/%d %H:%M") == DAYS


def test_named_formats_and_formats_that_leave_the_year_open():
    assert days(UNIX - 50 * 365 * 86_400, time_format="%s")[0][0] == "1974-03-14"
    assert days(UNIX // 86_400 + 25_569 - 40 * 365, time_format="serial")[0][0] == "1984-03-11"
    for form in ("%H:%M", "%d %b", "yyyy-MM-dd", "%Q"):
        with pytest.raises(sg.InputError, match="strftime format that has the year"):
            days(HOURS, time_format=form)


def test_a_format_with_a_zone_gives_moments_and_a_state_keeps_it():
    SOURCE.to_csv("source.csv", index=False)
    log(day(0)).assign(t="01/Mar/2025:23:30:00 +0000").to_csv("log.csv", index=False)
    flags = "--label y --score p --id id --time t --every 1d --effort fast --timezone Europe/Paris --state watch"
    found = result("monitor", "source.csv", "--target", "log.csv", *flags.split(), "--time-format", "%d/%b/%Y:%X %z")
    assert found["windows"][0]["start"].startswith("2025-03-02")
    assert [w.rows for w in carry_on(log(day(1)).assign(t="03/Mar/2025:08:00:00 +0100")).windows] == [100, 100]


def test_a_format_reads_a_feature_too():
    source = SOURCE.assign(seen=pd.date_range("2024-01-01", periods=200).strftime("%Y%m%d_%H%M"))
    source["y"] = (source.index >= 100).astype(int)
    sg.adapt(source, log(source), method="source_only", time_format="%Y%m%d_%H%M", id="id", out="model", **FAST)
    assert list(sg.load("model").predict(log(source)[:2].assign(seen=["20230101_0000", "20250101_0000"]))) == [0, 1]


def test_the_sources_day_order_is_not_the_logs_or_a_new_rows():
    source = SOURCE.assign(seen=pd.date_range("2024-01-01", periods=200).strftime("%d/%m/%Y"))
    new = log(day(0)).assign(seen="2024-02-01", t="03/01/2025")
    with pytest.raises(sg.InputError, match="'03/01/2025' may have the day or the month first"):
        sg.monitor(source, new, **DAILY)
    options = {"method": "source_only", "id": "id", **FAST}
    with pytest.raises(sg.InputError, match="--dayfirst"):
        sg.adapt(source, log(source), **options).predict(log(source)[1:2])
    assert len(sg.adapt(source, log(source), dayfirst=True, **options).predict(log(source)[1:2])) == 1


def test_an_earlier_logs_order_holds_only_where_the_dates_go_on_from_it():
    sg.monitor(SOURCE, log(day(0)).assign(t="31/03/2025"), **DAILY)
    with pytest.raises(sg.InputError, match="--dayfirst"):
        carry_on(log(day(1)).assign(t="04/01/2025"))
    assert [w.rows for w in carry_on(log(day(1)).assign(t="01/04/2025")).windows] == [100, 100]
