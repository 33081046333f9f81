"""Folders, patterns and URLs give what one file with the same rows does."""

import json
import os
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.core.urls import without_credentials
from shiftgauge.data.read.inputs import load, name_of
from shiftgauge.data.read.table import Expected
from tests.command import result, run
from tests.fleet.setting import KEYWORDS, add, configure, day, in_one_call, kept, serving
from tests.logs import figures

pytestmark = pytest.mark.usefixtures("here")
ROWS = pd.DataFrame({"n": np.arange(30), "word": ["a", "b", "c"] * 10})
WRITERS = {
    ".csv": lambda rows, path: rows.to_csv(path, index=False),
    ".csv.gz": lambda rows, path: rows.to_csv(path, index=False),
    ".jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    ".parquet": lambda rows, path: rows.to_parquet(path),
}


def read(given):
    return pd.DataFrame(load(given, "The input", Expected(("n", "word")), {}).columns).astype(str)


def write_parts(suffix, names=("1", "2", "10")):
    for number, name in enumerate(names):
        (path := Path(f"parts/{name}{suffix}")).parent.mkdir(parents=True, exist_ok=True)
        WRITERS[suffix](ROWS[10 * number : 10 * number + 10], path)
    for name in ("_SUCCESS", f".3{suffix}", "README.md", f"4{suffix}.tmp"):
        Path("parts", name).write_text("no rows")


@pytest.fixture
def memory(here):
    """Copies a local folder into fsspec's store in memory, and gives its URL."""
    store = fsspec.filesystem("memory")

    def put(name):
        store.put(name, f"/{here.name}/{name}", recursive=True)
        return f"memory://{here.name}/{name}"

    yield put
    store.rm(f"/{here.name}", recursive=True)


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("form", ["", "/", "/*{}", "/**/[0-9]*{}"])
def test_parts_are_one_table_in_the_order_of_their_numbers(suffix, form, memory):
    write_parts(suffix)
    for place in ("parts", f"file://{Path('parts').absolute()}", memory("parts")):
        pd.testing.assert_frame_equal(read(place + form.format(suffix)), ROWS.astype(str))
        assert name_of(place + form.format(suffix), "target") == "parts"


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_subfolders_name_a_column(suffix, memory):
    write_parts(suffix, ("day=1/a", "day=2/a", "day=10/a"))
    expected = ROWS.assign(day=np.repeat([1, 2, 10], 10)).astype(str)
    for place in ("parts", memory("parts")):
        pd.testing.assert_frame_equal(read(place), expected)
        pd.testing.assert_frame_equal(read(f"{place}/day=1*"), expected.query("day != '2'").reset_index(drop=True))


def test_parts_may_be_saved_in_different_ways_or_be_empty():
    write_parts(".csv")
    ROWS[10:20].rename(columns=str.upper)[["WORD", "N"]].to_csv(
        "parts/2.csv", sep=";", index=False, encoding="utf-8-sig"
    )
    Path("parts/0.csv").write_text("")
    Path("parts/5.csv").write_text("n,word\n")
    pd.testing.assert_frame_equal(read("parts"), ROWS.astype(str))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("3.csv", "30,a\n31,b\n32,c\n", "parts/3.csv has other columns than parts/1.csv"),
        ("3.jsonl", '{"n": 30, "word": "a"}\n', "of different formats"),
        ("3.csv", "n,word\n30,a\n31,b,c,d\n", "parts/3.csv, line 3"),
        ("3.csv", "n,word\n30,a\n31,b\n32,c\nTotal,\n", "parts/3.csv, line 5: this looks like a row of totals"),
    ],
)
def test_a_part_that_does_not_fit_is_named(name, content, message, memory):
    write_parts(".csv")
    Path("parts", name).write_text(content)
    for place in ("parts", memory("parts")):
        with pytest.raises(sg.InputError) as error:
            read(place)
        assert message.replace("parts/", f"{place}/") in str(error.value)


@pytest.mark.parametrize("line", ["1,2\n", "1,2,3,4,5,6,7,8\n"])
def test_good_files_do_not_hide_a_corrupt_one_from_a_monitor(line):
    add("a", *range(4))
    Path("a/log/1.csv").write_text("".join(Path("a/log/1.csv").read_text().splitlines(True)[:30]) + line * 40)
    with pytest.raises(sg.InputError, match="a/log/1.csv"):
        in_one_call("a")


def test_a_name_with_brackets_is_a_file_if_there_is_one():
    ROWS.to_csv("rows[1].csv", index=False)
    ROWS[:12].to_csv("rows1.csv", index=False)
    assert len(read("rows[1].csv")) == 30


@pytest.mark.parametrize("target", ["a/log", "a/log/*.csv", "a/**/[0-9w]*.csv", "a/lo*"])
def test_no_output_joins_the_log(target):
    add("a", 0)
    with pytest.raises(sg.InputError, match="would overwrite or alter"):
        sg.monitor("a/source.csv", target, out="a/log/windows.csv", **KEYWORDS)


def test_a_delta_table_behind_a_url_has_its_current_rows_alone(memory):
    deltalake = pytest.importorskip("deltalake")
    rows = ROWS.assign(word=ROWS.word + " %x")
    deltalake.write_deltalake("table", rows, partition_by=["word"])
    deltalake.DeltaTable("table").delete("n >= 20")
    for place in ("table", memory("table")):
        assert sorted(read(place).n.astype(int)) == list(range(20))
        for part in ("/word=a*", "/**/*.parquet"):
            with pytest.raises(sg.InputError, match="a Delta table"):
                read(place + part)


def test_every_command_takes_urls(memory):
    add("a", 0, 1, labelled=True)
    found = []
    for place in ("a", memory("a")):
        given = [
            f"{place}/source.csv",
            "--target",
            f"{place}/log",
            "--label",
            "y",
            "--effort",
            "fast",
            "--id",
            "id",
            "--drop",
            "at",
        ]
        labelled = [*given, "--labels", f"{place}/labels/0*.csv"]
        result("adapt", *given, "--out", "model")
        assert run("predict", "model", f"{place}/log/*.csv", "--out", "said.csv").status == 0
        found.append(
            [
                result("assess", *labelled, "--score", "score")["metrics"],
                result("monitor", *labelled, "--score", "score", "--every", 300)["windows"],
                result("compare", *labelled, "--score", "old=score", "--model", "new=model")["gains"],
                result("rank", *given)["sources"],
                Path("said.csv").read_text(),
            ]
        )
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("sftp://ann:p@ss/w:rd@host:22/a.csv", "sftp://host:22/a.csv"),
        ("https://token@host/a.csv?sig=a/b&se=1", "https://host/a.csv"),
        ("zip://a.csv::ftp://ann:pw@host/a.zip", "zip://a.csv::ftp://host/a.zip"),
        ("s3://logs/day=?/a@b/part?.csv", "s3://logs/day=?/a@b/part?.csv"),
        ("http://host:8080/a@b.csv", "http://host:8080/a@b.csv"),
    ],
)
def test_a_url_is_shown_without_its_credentials(url, shown):
    assert without_credentials(url) == shown


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def command(*arguments, **environment):
    """In a process of its own, since fsspec reads the environment once."""
    own = {name: value for name, value in os.environ.items() if not name.upper().startswith(("AWS_", "FSSPEC_"))}
    done = subprocess.run(
        [sys.executable, "-m", "shiftgauge", *arguments], env=own | environment, capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


def files_with(secret):
    return [path.name for path in Path().rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]


def test_no_credential_in_a_url_reaches_a_state_a_page_or_a_message(here):
    add("a", 0)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=here))) as server:
        url = f"http://ann:hunter2@127.0.0.1:{server.server_port}/a/{{}}?signature=hunter2"
        places = {"source": url.format("source.csv"), "target": url.format("log/0.csv"), "labels": ""}
        configure(a=places, b=places | {"target": url.format("log/absent.csv")})
        status, out, err = command("run", NO_PROXY="127.0.0.1")
    assert status == 2 and f"nothing at http://127.0.0.1:{server.server_port}/a/log/absent.csv," in err
    assert kept("a").target_rows == 300 and "hunter2" not in out + err and files_with("hunter2") == ["shiftgauge.toml"]


def test_a_run_on_s3_downloads_only_what_is_new(caplog):
    server_module, s3fs = pytest.importorskip("moto.server"), pytest.importorskip("s3fs")
    deltalake = pytest.importorskip("deltalake")
    server = server_module.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    caplog.set_level("INFO", "werkzeug")
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    environment = {"AWS_ACCESS_KEY_ID": "dummy-id", "AWS_SECRET_ACCESS_KEY": "dummy-key", "AWS_ENDPOINT_URL": endpoint}
    environment |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_DEFAULT_REGION": "us-east-1", "NO_PROXY": "127.0.0.1"}

    def fetched():
        requests = [each.getMessage() for each in caplog.records]
        caplog.clear()
        paths = {each.split("GET ")[1].split()[0] for each in requests if "GET /logs/" in each}
        return sorted(path for path in paths if "_delta_log" not in path and "?" not in path)

    try:
        with pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            store = s3fs.S3FileSystem(skip_instance_cache=True)
            store.mkdir("logs")
            places = {
                "source": "s3://logs/a/source.csv",
                "target": "s3://logs/a/log/",
                "labels": "s3://logs/a/labels/*.csv",
            }
            configure("a", defaults=places, delta={"target": "s3://logs/table"}, absent={"target": "s3://logs/no/"})
            for number, expected in ((0, 4), (1, 3)):
                add("a", number, labelled=True)
                deltalake.write_deltalake("table", day(number).drop(columns="y"), mode="append")
                for path in (each for name in ("a", "table") for each in Path(name).rglob("*.*")):
                    store.put_file(str(path), f"logs/{path}") if not store.exists(f"logs/{path}") else None
                status, out, err = command("run", "--json", **environment)
                assert status == 2 and "There is nothing at s3://logs/no/" in err and len(fetched()) == expected
            assert not any(each["updated"] for each in json.loads(command("run", "--json", **environment)[1])["models"])
            assert not fetched()
    finally:
        server.stop()
    assert figures(kept("a")) == figures(in_one_call("a"))
    assert figures(kept("delta")) == figures(in_one_call("a", target="table", name="delta"))
    assert "dummy" not in out + err and not files_with("dummy")
