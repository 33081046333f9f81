"""What is written, where, and with which exit status."""

import copy
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import shiftgauge as sg
from tests.command import run
from tests.tables import FAST, X_of, with_site

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs pipes, links and permissions")
PREDICT = ["predict", "model", "new.csv", "--out"]
ASSESS = ["assess", "source.csv", "--target", "new.csv", "--label", "y", "--effort", "fast"]


@pytest.fixture(autouse=True)
def files(here, trained):
    copy.deepcopy(trained).save("model")
    with_site(3).to_csv("source.csv", index=False)
    X_of(with_site(2)).to_csv("new.csv", index=False)


def apart(*arguments, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-m", "shiftgauge", *arguments], **streams, text=True, check=False)


def assess(**options):
    return sg.assess("source.csv", "new.csv", label="y", **options, **FAST)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "write",
    [
        lambda: assess(model="model", report="model/model.json"),
        lambda: assess(model=sg.load("model"), report="model/arrays.safetensors"),
        lambda: assess(report="./model/../source.csv"),
        lambda: assess().to_html("new.csv"),
        lambda: sg.rank({"a": "source.csv"}, "new.csv", label="y", **FAST).to_html("source.csv"),
        lambda: sg.assess("source.csv", ("new.csv", None), label="y", report="new.csv", **FAST),
        lambda: sg.load("model").predict_to_file("new.csv", "link.csv"),
        lambda: sg.load("model").predict_to_file("new.csv", "new.csv"),
        lambda: sg.load("model").predict_to_file("parts", "parts/out.parquet"),
        lambda: sg.adapt("source.csv", "new.csv", label="y", method="source_only", **FAST).predict_to_file(
            "new.csv", "source.csv"
        ),
    ],
)
def test_no_output_replaces_an_input_or_a_model(write):
    Path("link.csv").symlink_to("model/model.json")
    with_site(2).to_parquet("parts", partition_cols=["site"])
    before = contents()
    with pytest.raises(sg.InputError, match="would overwrite"):
        write()
    assert contents() == before


@pytest.mark.parametrize("path", ["day/red/00.png", "resnet/config.json"])
def test_no_output_replaces_a_picture_or_a_part_of_the_encoder(picture_encoder, path):
    with pytest.raises(sg.InputError, match="would overwrite"):
        sg.assess("day", "night", encoder=picture_encoder, report=path, **FAST)


def test_what_is_replaced_keeps_its_permissions():
    Path("out.csv").touch()
    modes = {"out.csv": 0o600, "model": 0o750, "model/model.json": 0o640}
    for path, mode in modes.items():
        Path(path).chmod(mode)
    sg.load("model").predict_to_file("new.csv", "out.csv")
    sg.load("model").save("model")
    assert {path: stat.S_IMODE(Path(path).stat().st_mode) for path in modes} == modes


def test_a_named_pipe_is_written_into():
    os.mkfifo("out.csv")
    with os.fdopen(os.open("out.csv", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert run(*PREDICT, "out.csv").status == run(*PREDICT, "plain.csv").status == 0
        assert Path("out.csv").is_fifo() and reader.read() == Path("plain.csv").read_text()


def test_standard_output_holds_the_output_alone():
    run(*PREDICT, "plain.csv")
    assert apart(*PREDICT, "-").stdout == Path("plain.csv").read_text()
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        assert "Wrote 200" in apart(*PREDICT, "/dev/stdout", stdout=log).stderr
    assert Path("log").read_text() == "before\n" + Path("plain.csv").read_text()
    assert apart(*ASSESS, "--report", "-").stdout.strip().endswith("</html>")
    for both in ([*PREDICT, "-", "--json"], [*ASSESS, "--report", "-", "--to-label", "/dev/stdout"]):
        assert run(*both).status == 2


@pytest.mark.parametrize("arguments", [[*ASSESS, "--fail-if-harmful"], [*PREDICT, "-"], ["--help"]], ids=lambda a: a[0])
def test_a_reader_that_has_gone_is_not_the_harmful_status(arguments):
    read, write = os.pipe()
    os.close(read)
    with os.fdopen(write, "w") as pipe:
        done = apart(*arguments, stdout=pipe)
    assert done.returncode == 141 and "Traceback" not in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_bad_input():
    with Path("/dev/full").open("w") as full:
        done = apart(*PREDICT, "out.csv", "--json", stdout=full)
        assert (done.returncode, done.stderr) == (2, "Error: No space left on device.\n")
        assert apart("predict", "nowhere", "new.csv", "--out", "out.csv", stderr=full).returncode == 2


def test_a_name_that_is_too_long_is_bad_input_and_the_longest_is_not():
    assert run(*PREDICT, "p" * 300 + ".csv").status == 2
    assert run(*PREDICT, "p" * 251 + ".csv").status == 0


def test_help_shows_no_type_for_plain_flags():
    shown = run("assess", "--help").out
    assert "--quiet" in shown and "bool" not in shown.lower()


def test_no_output_replaces_another_models_file_or_a_linked_part():
    with_site(2).to_parquet("part.parquet")
    Path("parts").mkdir()
    Path("parts/0.parquet").symlink_to("../part.parquet")
    before = contents()
    assert "part of a saved model" in run(*ASSESS, "--report", "model/model.json").err
    assert "would overwrite" in run("predict", "model", "parts", "--out", "part.parquet").err
    assert contents() == before


@pytest.mark.parametrize("closed", [1, 2])
def test_a_closed_standard_stream_is_no_failure(closed):
    assert apart(*PREDICT, "out.csv", preexec_fn=lambda: os.close(closed)).returncode == 0
    assert len(Path("out.csv").read_text().splitlines()) == 201
