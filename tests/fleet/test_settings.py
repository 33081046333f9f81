import inspect
import re
from pathlib import Path

import pytest

import shiftgauge as sg
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.fleet.settings import KEYWORDS, file_name, read_fleet
from tests.command import run
from tests.fleet.setting import add, configure

MODEL = '[models.a]\ntarget = "log"\n'


def test_the_keys_are_the_keywords_of_monitor():
    assert set(KEYWORDS) == {*inspect.signature(sg.monitor).parameters, *ReadOptions.__annotations__} - {"reading"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MODEL + "tolerence = 0.1", "unknown key 'tolerence' in [models.a]. Did you mean 'tolerance'?"),
        ("[defaults]\nlabel-delay = 2\n" + MODEL, "'label-delay' in [defaults]. Did you mean 'label_delay'?"),
        ('[outputs]\npromethus = "a.prom"\n' + MODEL, "'promethus' in [outputs]. Did you mean 'prometheus'?"),
        ('[model.a]\ntarget = "log"', "unknown key 'model' at the top. Did you mean 'models'?"),
        ('every = "1d"\n' + MODEL, "'every' at the top. It belongs in [defaults]"),
        (MODEL + 'site = "site"', "'site' in [models.a]. It belongs in [outputs]."),
        (MODEL + 'tolerance = "5%"', "tolerance in [models.a] takes a number."),
        (MODEL + "keep = true", "keep in [models.a] takes a whole number."),
        ('[models]\na = "log"', "models.a must be a table"),
        ('[[models]]\ntarget = "log"', "it names no model"),
        ('[models.churn.v2]\ntarget = "log"', "Put a model's name in quotes if it has a dot."),
        ("", "it names no model"),
        ('[models.a]\nlabel = "y"', "[models.a] needs target"),
        (MODEL + MODEL, "is not valid TOML"),
        ('[models.a]\ntarget = "C:\\logs"', "Put a Windows path in single quotes."),
        ('[outputs]\nprometheus = "a.txt"\n' + MODEL, "must end in .prom"),
        ('[outputs]\nnotify_env = "json://secret@host"\n' + MODEL, "the name of an environment variable"),
        ('[outputs]\nsite = "s3://secret@b/site"\n' + MODEL, "site in [outputs] is a local path"),
        ('[defaults]\nstate = "s"\n' + MODEL + MODEL.replace("a]", "b]"), "are one path"),
        ('[outputs]\nsite = "out"\n' + MODEL + 'state = "out/a"', "is inside the other"),
    ],
)
def test_a_fault_is_named_with_its_place_before_any_work(text, message, here):
    Path("shiftgauge.toml").write_text(text)
    done = run("run")
    assert done.status == 2 and message in done.err and "secret" not in done.err
    assert [each.name for each in here.iterdir()] == ["shiftgauge.toml"]


def test_every_fault_is_named_at_once():
    Path("shiftgauge.toml").write_text(MODEL + "evry = 5\n[models.b]\nscor = 1")
    assert re.findall(r"Did you mean '(\w+)'", run("run").err) == ["every", "score"]


def test_a_model_has_the_defaults_but_for_those_that_it_sets_or_empties():
    text = '[defaults]\ntarget = "logs/{model}"\nscore = "p"\nby = "g"\n[models.a]\n[models.b]\nscore = ""\nby = "h"\n'
    Path("prod.toml").write_bytes((text + "since = 2025-10-01").replace("\n", "\r\n").encode("utf-8-sig"))
    a, b = (each.keywords for each in read_fleet(Path("prod.toml")).models)
    assert a == {"state": "prod-state/a", "name": "a", "target": "logs/a", "score": "p", "by": "g"}
    assert b == {"state": "prod-state/b", "name": "b", "target": "logs/b", "by": "h", "since": "2025-10-01"}


def test_any_names_make_distinct_and_plain_files():
    names = ["churn", "Churn", "index", "../up", "a b", "a-b", "", "流失", "x" * 300, "x" * 301]
    files = list(map(file_name, names))
    assert files[0] == "churn" and len(set(files)) == len(names) and "index" not in files
    assert all(re.fullmatch(r"[a-z0-9_-]{1,70}", each) for each in files)


@pytest.mark.parametrize("output", ["site", "tables"])
def test_a_folder_with_other_files_is_not_replaced(output):
    add("a", 0)
    configure("a")
    Path(output).mkdir()
    (own := Path(output, "index.html" if output == "site" else "models.parquet")).write_text("mine")
    done = run("run")
    assert done.status == 2 and f"holds {own.name}, which no run wrote" in done.err
    assert own.read_text() == "mine" and not Path("shiftgauge-state").exists()


@pytest.mark.parametrize("outputs", [{"site": "a"}, {"tables": "a/log/tables"}, {"site": "."}])
def test_no_output_replaces_or_joins_an_input(outputs):
    add("a", 0)
    configure("a", outputs=outputs)
    assert run("run").status == 2 and [each.name for each in Path("a/log").iterdir()] == ["0.csv"]
