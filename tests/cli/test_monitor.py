import pandas as pd
import pytest

from tests.command import result, run
from tests.logs import stream, timed, watch

FIRST = [
    "source.csv",
    "--label",
    "y",
    "--score",
    "score",
    "--id",
    "id",
    "--time",
    "at",
    "--every",
    "1d",
    "--effort",
    "fast",
]


@pytest.fixture
def files(here):
    source, log, labels = stream([0, 0, 3, 3, 0, 0], "flipped labels", every=240)
    log = timed(log, step="6min")
    for name, table in {"source": source, "log": log, "labels": labels, "early": log[:961]}.items():
        table.to_csv(f"{name}.csv", index=False)


@pytest.mark.usefixtures("files")
def test_a_daily_job_fails_while_the_newest_window_with_enough_rows_is_harmful():
    options = ["--labels", "labels.csv", "--state", "state", "--fail-if-harmful", "--tolerance", "0.08"]
    first = run("monitor", *FIRST, "--target", "early.csv", *options)
    assert first.status == 1 and "worse since 2025-01-03" in first.out and "too few rows, partial" in first.out
    later = run("monitor", "--target", "log.csv", "--state", "state", "--fail-if-harmful")
    assert later.status == 0 and "From 2025-01-03 until 2025-01-05" in later.out
    assert result("monitor", "--state", "state")["tolerance"] == 0.08


@pytest.mark.usefixtures("files")
def test_the_json_and_the_tables_are_those_of_python():
    history = watch("source.csv", "log.csv", labels="labels.csv", time="at", every="1d", name="=cmd()")
    given = [*FIRST, "--target", "log.csv", "--labels", "labels.csv", "--name", "=cmd()"]
    said = result("monitor", *given, "--out", "table.parquet", "--report", "report.html")
    assert (
        said | {"notes": 0} == history.to_dict() | {"notes": 0} and said["windows"][0]["start"] == "2025-01-01T00:00:00"
    )
    pd.testing.assert_frame_equal(pd.read_parquet("table.parquet"), history.to_frame())
    assert run("monitor", *given, "--out", "table.csv").status == 0
    table = pd.read_csv("table.csv")
    assert set(table["dataset"]) == {"'=cmd()"} and len(table) == 6 * 16
    assert table["realised"].tolist() == pytest.approx(history.to_frame()["realised"].tolist())
    assert run("monitor", *given, "--out", "labels.csv").status == 2


def test_the_demo_finds_the_broken_feed_and_the_decay():
    said = result("demo", "--monitor")
    feed, decay = said["incidents"]
    assert (feed["start"][:10], feed["end"][:10], decay["end"]) == ("2025-04-14", "2025-05-19", None)
    assert "'discount'" in feed["message"] and said["verdict"] == "harmful"
    newest = said["windows"][-1]["metrics"]["accuracy"]["target"]
    assert newest["low"] < said["true_target_accuracy"] < newest["high"]
