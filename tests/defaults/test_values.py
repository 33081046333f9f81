"""Classes, categories and identifiers keep their identity, and placeholders are no labels."""

import datetime
import tracemalloc
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.data.intake import read_study
from shiftgauge.data.parse.identifiers import NO_ID, id_keys
from tests.defaults.rows import FAST, SCORED, accuracy, labels, log, rows
from tests.storage.exported import opened, served

pytestmark = pytest.mark.usefixtures("here")
SOURCE, TARGET = rows(240, 0), rows(240, 1)


def saved(frame, name):
    frame.to_csv(name, index=False)
    return name


def classes_of(values, *, as_text=True, options=None, **columns):
    source = SOURCE.assign(y=np.resize(np.array(values, object), 240), **columns)
    given = saved(source, "source.csv") if as_text else source
    return read_study(given, log(source), label="y", **options or {}).schema.classes.tolist()


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (["NA", "EU", "APAC"], ["APAC", "EU", "NA"]),
        (["NA", "EU", "APAC", None], ["APAC", "EU", "NA"]),
        (["Na", "K", "Ca"], ["Ca", "K", "Na"]),
        (["none", "mild", "severe", None], ["mild", "none", "severe"]),
        (["-", "+"], ["+", "-"]),
        (["--", "-", "+", "++"], ["+", "++", "-", "--"]),
        (["cat", "dog", "unknown"], ["cat", "dog", "unknown"]),
        (["yes", "no", "NA"], ["no", "yes"]),
        (["yes", "no", "-", "None", "?", "n/a"], ["no", "yes"]),
        (["cat", "dog"] * 10 + ["?", "-"], ["cat", "dog"]),
        (["Yes", "yes", "yes", "no", "NO ", "no"], ["no", "yes"]),
        (["Fraud", "fraud.", "Fraud", "ok", "OK", "ok"], ["Fraud", "ok"]),
    ],
)
def test_the_sources_classes(values, classes, as_text):
    assert classes_of(values, as_text=as_text) == classes


@pytest.mark.parametrize("values", [["NA", "Europe", "Asia"], ["-", "B", "I"], ["A", "a", "b"]])
def test_labels_that_may_or_may_not_be_classes_are_refused_until_they_are_declared(values):
    with pytest.raises(sg.InputError, match="=category"):
        classes_of(values)
    assert classes_of(values, options={"types": {"y": "category"}}) == sorted(values)


def test_a_rare_na_is_a_gap_in_a_text_file_and_a_class_in_a_frame_which_has_gaps_of_its_own():
    values = ["cat", "dog"] * 10 + ["NA", "-"]
    assert classes_of(values) == ["cat", "dog"]
    assert classes_of(values, as_text=False) == ["NA", "cat", "dog"]


def test_the_rest_of_the_table_shows_what_a_word_is():
    values = ["NA", "Europe", "Asia"]
    assert classes_of(values, as_text=False) == sorted(values)
    assert classes_of(values, c=SOURCE.c.astype(object).mask(SOURCE.c > 1, "NA")) == ["Asia", "Europe"]
    assert classes_of(values, said=np.resize(values, 240), options={"prediction": "said"}) == sorted(values)
    assert classes_of(["yes", "no", "pending"], options={"score": "p"}) == ["no", "yes"]


@pytest.mark.parametrize("word", ["-", "--", "None", "unknown", "Pending", "TBD", "???", "(null)", "N/A", "-1", "-999"])
def test_a_placeholder_is_a_missing_label_in_every_command(word):
    blank = np.arange(240) % 4 == 0
    given = labels(TARGET).assign(y=TARGET.y.mask(blank, word))
    assert sg.assess(SOURCE, log(TARGET), labels=given, **SCORED).labelled_rows == 180
    window = sg.monitor(SOURCE, log(TARGET), labels=given, every=240, **SCORED).windows[0]
    assert window.realised["accuracy"] == pytest.approx(accuracy(TARGET[~blank]))


def test_minus_one_beside_one_class_may_be_the_other_and_is_refused():
    source, given = SOURCE.assign(y=1 * (SOURCE.y == "yes")), labels(TARGET).assign(y=np.where(TARGET.p > 0.2, 1, -1))
    for command, options in ((sg.assess, {}), (sg.monitor, {"every": 240})):
        with pytest.raises(sg.InputError, match="'-1'"):
            command(source, log(TARGET), labels=given, **options, **SCORED)


@pytest.mark.parametrize("word", ["-", "pending", -999])
def test_a_placeholder_among_numbers(word):
    source, target = (each.assign(y=each.p + each.c.abs() / 10) for each in (SOURCE, TARGET))
    given, options = labels(target).astype({"y": object}), {"prediction": "p", "id": "id", **FAST}
    given.loc[::4, "y"] = word
    assert sg.assess(source, log(target), labels=given, **options).labelled_rows == 180
    assert sg.monitor(source, log(target), labels=given, every=240, **options).windows[0].labelled_rows == 180


def test_a_class_named_na_is_labelled_predicted_and_monitored():
    source, target = (each.assign(y=each.y.map({"yes": "NA", "no": "EU"})) for each in (SOURCE, TARGET))
    source, target = (each.assign(said=np.where(each.p > 0.5, "NA", "EU")) for each in (source, target))
    files = saved(source, "source.csv"), saved(log(target), "target.csv")
    options = {"prediction": "said", "labels": saved(labels(target), "labels.csv"), "id": "id", **FAST}
    assert sg.assess(*files, **options).target_accuracy.value == pytest.approx(accuracy(TARGET))
    assert sg.monitor(*files, every=240, **options).windows[0].realised["accuracy"] == pytest.approx(accuracy(TARGET))
    assert sg.adapt(*files, **options).summary.labelled_target_rows == 240


KINDS = [["NA", "EU", None], ["-", "--", "+"], ["1.1", "1.10", "1.2"], ["none", "n/a", "mild"], ["01", "1", "x"]]


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize("values", KINDS, ids=str)
def test_by_has_a_row_for_each_value_in_every_command(values, as_text):
    source, target = (each.assign(part=np.resize(np.array(values, object), 240)) for each in (SOURCE, TARGET))
    right = ((target.p > 0.5) == (target.y == "yes")).groupby(np.arange(240) % 3).mean()
    expected = {f"part = {v}" if v else "part is missing": pytest.approx(m) for v, m in zip(values, right, strict=True)}
    files = (saved(source, "source.csv"), saved(log(target), "target.csv")) if as_text else (source, log(target))
    options = {"by": "part", "labels": labels(target), **SCORED}
    for found in (
        sg.assess(*files, **options).by,
        sg.assess(*files, drop="part", **options).by,
        sg.monitor(*files, every=240, **options).windows[0].by,
    ):
        assert {segment.rule: segment.metric.value for segment in found} == expected


def test_by_names_a_version_that_only_the_target_has_and_a_lone_na():
    source = SOURCE.assign(version=np.resize(["1.1", "1.9"], 240), region=np.resize(["NA", "EU"], 240))
    target = log(TARGET).assign(version=np.resize(["1.9", "1.10"], 240), region=source.region)
    files = saved(source, "source.csv"), saved(target, "target.csv")
    assert {each.rule for each in sg.assess(*files, by="version", **SCORED).by} == {"version = 1.9", "version = 1.10"}
    history = sg.monitor(*files, by="version", every=240, labels=labels(TARGET), **SCORED)
    assert {each.rule: each.metric.value for each in history.windows[0].by} == pytest.approx(
        {"version = 1.9": accuracy(TARGET[::2]), "version = 1.10": accuracy(TARGET[1::2])}
    )
    assert {each.rule for each in sg.assess(*files, by="region", **SCORED).by} == {"region = NA", "region = EU"}


@pytest.mark.parametrize("values", KINDS, ids=str)
def test_a_saved_and_an_exported_model_keep_them_apart(values):
    kind = np.resize(np.array(values, object), 240)
    source = SOURCE[["c"]].assign(kind=kind, y=np.resize([0, 1, 2], 240))
    source.loc[200:, "y"] = source.y[200:].to_numpy()[::-1]  # A column that is never wrong would count as a leak.
    sg.adapt(source, log(source).assign(c=TARGET.c), method="source_only", out="model", **FAST).export("model.onnx")
    assert list(sg.load("model").predict(log(source)[:3])) == [0, 1, 2]
    assert list(served(opened(Path("model.onnx")), {"c": source.c[:3], "kind": kind[:3]})[0]) == [0, 1, 2]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (["NA", "x", "y"], [None, "x", "y"]),
        (["?", None, "x"], [None, None, "x"]),
        ([None, None, "x"], ["n/a", "-", "x"]),
        (["1.50", "1.5", "2.25"], ["1.5", "1.5", "2.25"]),
    ],
)
def test_gaps_and_amounts_that_are_only_written_differently_are_the_same_features(ours, theirs):
    source, target = (SOURCE.assign(kind=np.resize(np.array(each, object), 240)) for each in (ours, theirs))
    study = read_study(saved(source, "source.csv"), saved(log(target), "target.csv"), label="y")
    assert np.array_equal(study.sources[0].X, study.target.X, equal_nan=True)


ID = uuid.UUID("0a1b2c3d-0000-4000-8000-00000000beef")
MOMENT = pd.Timestamp("2025-03-01 10:00:00.25")


@pytest.mark.parametrize(
    "spellings",
    [
        [100_000, 1e5, "0100000", " 100000.0", "1e+05", Decimal(100_000), np.uint64(100_000)],
        [ID, str(ID), str(ID).upper(), ID.hex, ID.bytes, f"{{{ID}}}", ID.urn],
        [MOMENT, str(MOMENT), "2025-03-01T10:00:00.250Z", "2025-03-01T11:00:00.25+01:00", MOMENT.tz_localize("UTC")],
        [datetime.date(2025, 3, 1), "2025-03-01", pd.Timestamp("2025-03-01"), "2025-03-01T00:00:00"],
        [2**63 + 1, str(2**63 + 1)],
        [-5, "-5", -5.0],
        ["ab-1", " ab-1 ", b"ab-1"],
    ],
    ids=lambda spellings: str(spellings[0]),
)
def test_an_identifier_has_one_key_in_any_type(spellings):
    keys = {int(id_keys(pd.Series([each]), "")[0]) for each in spellings}
    keys |= set(id_keys(pd.Series(spellings, dtype=object), "").tolist())
    keys |= set(id_keys(pd.Series(spellings[:1], dtype="category"), "").tolist())
    assert len(keys) == 1 and NO_ID not in keys


@pytest.mark.parametrize("as_text", [False, True])
def test_long_identifiers_that_count_the_rows_have_lost_nothing(as_text):
    ids = pd.Series(10**15 + np.arange(9991))
    target = log(rows(9991, 1)).assign(id=ids.astype(str) if as_text else ids)
    assert sg.monitor(SOURCE, target, every=10_000, **SCORED).target_rows == 9991


def test_distinct_identifiers_have_distinct_keys():
    ids = pd.Series(["aB", "Ab", "1.1", "1.10", "12e3", "12000", "yes", "1", "NA", 2**53, 2**53 + 1], dtype=object)
    assert len(set(id_keys(ids, "").tolist())) == len(ids)


@pytest.mark.parametrize("command", ["assess", "monitor"])
@pytest.mark.parametrize(
    "ids",
    [
        pd.date_range("2025-03-01", periods=240, freq="6h", tz="Europe/Paris"),
        [uuid.UUID(int=2**100 * i + 12345) for i in range(240)],
        10**18 + 7 * np.arange(240),
    ],
    ids=["times", "uuids", "long"],
)
def test_labels_in_a_text_file_find_their_rows(ids, command):
    target, options = TARGET.assign(id=ids), {"every": 240} if command == "monitor" else {}
    written = labels(target).assign(id=[each.isoformat() if hasattr(each, "tz") else str(each).upper() for each in ids])
    result = getattr(sg, command)(SOURCE, log(target), labels=saved(written[::-1], "labels.csv"), **options, **SCORED)
    found = result.windows[0] if command == "monitor" else result
    assert found.metrics["accuracy"].target.value == pytest.approx(accuracy(TARGET))


@pytest.mark.parametrize("command", ["assess", "monitor"])
@pytest.mark.parametrize(
    "lose",
    [
        lambda ids: ids.astype(float),
        lambda ids: (ids % 10**9).astype("float32"),
        lambda ids: ids.map("{:.5E}".format),
        lambda ids: ids // 1000 * 1000,
    ],
    ids=["float", "float32", "exponent", "spreadsheet"],
)
def test_identifiers_that_lost_digits_are_refused(lose, command):
    target = TARGET.assign(id=123_456_789_012_345_678 + 1_234_567 * np.arange(240))
    given, options = labels(target).assign(id=lose(target.id)), {"every": 240} if command == "monitor" else {}
    with pytest.raises(sg.InputError, match="have lost digits"):
        getattr(sg, command)(SOURCE, log(target), labels=given, **options, **SCORED)


@pytest.mark.parametrize("command", ["monitor", "adapt", "list", "pair"])
def test_one_long_label_costs_no_room_in_other_rows(command):
    source, target = (rows(5000, seed).astype({"y": object}).drop(columns="p") for seed in (0, 1))
    source.loc[5, "y"] = target.loc[5, "y"] = "z" * 20_000
    calls = {
        "monitor": lambda: sg.monitor(source, log(target), labels=labels(target), id="id", every=5000, **FAST),
        "adapt": lambda: sg.adapt(source, log(target), labels=labels(target), id="id", method="coral", **FAST).predict(
            log(target)
        ),
        "list": lambda: sg.assess(source, log(target), labels=target.y.tolist(), **FAST).review(),
        "pair": lambda: sg.assess((log(source), source.y.tolist()), log(target), effort="fast", quiet=True),
    }
    import torch  # noqa: F401 - its import would count as memory.

    tracemalloc.start()
    try:
        calls[command]()
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()
