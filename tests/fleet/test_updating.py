"""A run's states are those that ``monitor`` makes of the same files in one call."""

import os
import shutil
import time
from pathlib import Path

import pandas as pd
import pytest

import shiftgauge as sg
from tests.command import run
from tests.fleet.setting import ROWS, add, configure, day, in_one_call, kept, ran
from tests.logs import figures, rows


def spoil_unnoticed(path):
    """Make a file unreadable, with its size and time as they were."""
    before = Path(path).stat()
    Path(path).write_bytes(b"\xff" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_new_and_changed_files_are_read():
    add("a", 0, 1, labelled=True)
    add("b", 0)
    configure("a", "b")
    assert [each["updated"] for each in ran().values()] == [True, True]
    state = Path("shiftgauge-state/b/monitor.sqlite").read_bytes()
    add("a", 2)
    pd.concat([day(1), day(3)]).drop(columns="y").to_csv("a/log/1.csv", index=False)
    expected = in_one_call("a")
    for path in ("a/source.csv", "a/log/0.csv", "a/labels/0.csv", "b/log/0.csv"):
        spoil_unnoticed(path)
    assert {name: each["updated"] for name, each in ran().items()} == {"a": True, "b": False}
    assert Path("shiftgauge-state/b/monitor.sqlite").read_bytes() == state
    assert figures(kept("a")) == figures(expected) and rows(expected) == [ROWS] * 4


def test_an_old_file_that_is_only_touched_undoes_no_correction():
    add("a", 0)
    day(0).assign(y=lambda rows: 1 - rows.y)[["id", "y"]].to_csv("a/labels/0.csv", index=False)
    day(0)[["id", "y"]].to_csv("a/labels/1.csv", index=False)
    configure("a")
    before = ran()["a"]["metrics"]
    os.utime("a/labels/0.csv", (0, 0))
    assert ran()["a"]["metrics"] == before and before["accuracy"]["realised"] > 0.7
    assert not ran()["a"]["updated"]


def test_rows_that_would_stay_unread_fail_the_model():
    for name in "ab":
        add(name, 0)
    configure("a", b={"target": "b/log/*.parquet"})
    assert "names no Parquet, CSV or JSON Lines file" in ran(status=2)["b"]["failure"]
    configure("a", "b")
    ran()
    day(1).to_parquet("a/log/export.parquet")
    Path("b/log/0.csv").rename("b/log/0.csv.archived")
    found = ran(status=2)
    assert "holds both Parquet files and others" in found["a"]["failure"] and found["b"]["failure"] is None


def test_files_that_grow_count_each_row_once_even_if_rows_repeat():
    """Nothing but their place in a file tells these rows apart."""
    add("a")
    plain = [
        day(number).assign(price=lambda f: (f.price > 35) * 20 + 20, score=0.5)[["price", "sizes", "score"]]
        for number in range(3)
    ]
    configure("a", defaults={"id": "", "time": "", "every": 200, "labels": ""})
    for lengths in ([100, 150], [220, 150, 30], [300, 300, 300]):
        for number, length in enumerate(lengths):
            if not (path := Path(f"a/log/{number}.csv")).exists() or len(pd.read_csv(path)) != length:
                plain[number][:length].to_csv(path, index=False)
        ran()
        assert kept("a").target_rows == sum(lengths)


def test_a_line_that_is_being_written_is_taken_once_it_is_whole():
    add("a", 0, 1)
    configure("a", defaults={"id": "", "labels": ""})
    whole = day(1)[["at", "sizes", "score", "price"]].to_csv(index=False)
    for number in (0, 1):
        day(number)[["at", "sizes", "score", "price"]].to_csv(f"a/log/{number}.csv", index=False)
    Path("a/log/1.csv").write_text(whole[:-3])
    ran()
    Path("a/log/1.csv").write_text(whole)
    ran()
    assert figures(kept("a")) == figures(in_one_call("a", id=None, labels=None))


def test_the_log_may_hold_its_own_labels():
    add("a")
    configure("a", defaults={"id": "", "labels": "{model}/log"})
    for number in (0, 1):
        day(number).to_csv(f"a/log/{number}.csv", index=False)
        ran()
    assert [each.labelled_rows for each in kept("a").windows] == [ROWS, ROWS]


def test_paths_and_modules_are_found_beside_the_file(here, monkeypatch):
    add("a", 0)
    Path("mine.py").write_text("def model(rows):\n    print('noise')\n    return (rows.price > 40).astype(int)\n")
    configure(a={"score": "", "drop": "score", "model": "mine:model"})
    (here / "elsewhere").mkdir()
    monkeypatch.chdir(here / "elsewhere")
    assert ran("../shiftgauge.toml")["a"]["verdict"] in ("no_shift", "harmless")
    assert (here / "site/a.html").exists() and not list(Path.cwd().iterdir()) and Path.cwd() == here / "elsewhere"


def test_a_setting_that_is_taken_out_is_undone():
    add("a", 0, 1)
    configure(a={"metric": "gini", "tolerance": 0.2, "by": "sizes", "label_delay": 2, "until": "2025-03-20"})
    assert ran()["a"]["metric"] == "gini" and kept("a").windows[0].by
    configure("a")
    ran()
    assert figures(kept("a")) == figures(in_one_call("a"))


def test_what_monitor_does_to_a_state_shows_in_the_next_run():
    add("a", 0)
    configure("a")
    assert ran()["a"]["verdict"] != "harmful"
    sg.monitor(target=day(1, cents=True), state="shiftgauge-state/a", quiet=True)
    assert ran()["a"]["verdict"] == "harmful"


def test_a_state_that_is_deleted_begins_again():
    add("a", 0, 1)
    configure("a")
    ran()
    Path("shiftgauge-state/a/monitor.sqlite").unlink()
    assert ran()["a"]["updated"] and rows(kept("a")) == [ROWS, ROWS]


def test_a_new_source_needs_its_time_and_then_takes_its_rows_over():
    add("a", 0, 1, 2, labelled=True)
    configure("a")
    ran()
    day(-9, rows=900).drop(columns=["at", "id"]).to_csv("a/source.csv", index=False)
    assert "`since`" in ran(status=2)["a"]["failure"]
    configure(a={"since": "2025-03-02"})
    ran()
    configure(a={"since": "2025-03-02", "tolerance": 0.1})
    add("a", 3)
    ran()
    found = [(each.model_number, each.rows, each.labelled_rows) for each in kept("a").windows]
    assert found == [(0, ROWS, ROWS), (1, ROWS, ROWS), (1, ROWS, ROWS), (1, ROWS, 0)]


def test_labels_and_a_source_may_be_missing_but_not_the_log():
    add("a", 0)
    shutil.rmtree("a/labels")
    configure("a")
    assert "without those labels" in ran()["a"]["warnings"][0]
    add("a", 1)
    Path("a/source.csv").unlink()
    assert ran()["a"]["updated"]
    shutil.rmtree("a/log")
    assert "There is no file a/log" in ran(status=2)["a"]["failure"]


def test_an_empty_log_waits_for_rows():
    add("a")
    configure("a")
    assert ran()["a"]["verdict"] is None and "no rows yet" in Path("site/index.html").read_text()


def test_with_until_now_a_model_is_due_again_when_its_period_ends(monkeypatch):
    add("a")
    day(0).assign(at=pd.Timestamp.now() - pd.Timedelta(days=1)).to_csv("a/log/0.csv", index=False)
    configure(a={"until": "now", "every": "1y"})
    ran()
    assert not ran()["a"]["updated"]
    later = time.time() + 366 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert ran()["a"]["updated"]


def test_a_model_that_crashes_its_process_stops_no_other():
    for name in "abc":
        add(name, 0)
    Path("mine.py").write_text("import os\ndef model(rows):\n    os.kill(os.getpid(), 9)\n")
    Path("shiftgauge-state/c").mkdir(parents=True)
    Path("shiftgauge-state/c/monitor.sqlite").write_text("Not a database, though long enough to be taken for one." * 9)
    configure("b", "c", a={"score": "", "drop": "score", "model": "mine:model"})
    found = ran("--jobs", 1, status=2)
    assert "by signal 9" in found["a"]["failure"] and "damaged" in found["c"]["failure"]
    assert found["b"]["failure"] is None and figures(kept("b")) == figures(in_one_call("b"))


def test_the_gate_fails_on_harm_and_a_failure_comes_first():
    add("a", 0)
    add("a", 1, cents=True)
    configure("a")
    assert [run("run", *flags).status for flags in ([], ["--fail-if-harmful"])] == [0, 1]
    configure("a", "absent")
    done = run("run", "--fail-if-harmful")
    assert done.status == 2 and [line.split()[:2] for line in done.out.splitlines()[::2]] == [
        ["a", "Harmful"],
        ["absent", "Failed"],
    ]


def test_models_run_on_dask():
    distributed = pytest.importorskip("distributed")
    add("a", 0, 1)
    configure("a", "absent")
    options = {"processes": False, "n_workers": 1, "threads_per_worker": 2, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster:
        found = ran("--scheduler", cluster.scheduler_address, status=2)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 2
    assert found["absent"]["failure"] and figures(kept("a")) == figures(in_one_call("a"))
