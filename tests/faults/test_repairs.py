"""A repair gives the same rows as a rule, a line of pandas, a line of SQL, a file, a saved model and an export."""

import io
import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from shiftgauge.data.encode.repairs import Recode, Rescale, Swap
from tests.command import run
from tests.faults.orders import LOST, REPAIRABLE, SCORED, accuracy, assess, logged, model, orders
from tests.storage.exported import opened, served
from tests.tables import FAST

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
CLEAN = orders(1)
TEXTS = st.text(st.sampled_from([*"ab '\"\\;-%\n)é", "\N{LINE SEPARATOR}"]), min_size=1, max_size=8)


def by_pandas(repair, rows):
    names = {"df": rows.copy()}
    exec(repair.pandas, names)
    return names["df"]


def by_sql(repair, rows):
    database = duckdb.connect()
    database.register("given", pa.Table.from_pandas(rows))
    database.execute("CREATE TABLE target AS SELECT * FROM given")
    assert len(database.extract_statements(repair.sql)) == 1
    return database.execute(repair.sql).execute("SELECT * FROM target").df()


@pytest.mark.parametrize("name", REPAIRABLE)
def test_the_printed_lines_undo_the_fault(name):
    target = REPAIRABLE[name][0](CLEAN).astype({"backlog": float, "weight": float})
    (fault,) = (result := assess(target)).faults
    assert str(fault.repair).splitlines() == [fault.repair.pandas, fault.repair.sql]
    for mended in (by_pandas(fault.repair, target), by_sql(fault.repair, target)):
        pd.testing.assert_frame_equal(mended, CLEAN, check_dtype=False, check_exact=False)
    assert json.loads(json.dumps(result.to_dict()))["faults"][0]["repair"]["sql"] == fault.repair.sql


@pytest.mark.parametrize(("factor", "offset"), [(1.8, 32), (-1, 6), (1 / 2.54, 0), (-100, 0), (1, -0.5)])
def test_any_line_is_undone(factor, offset):
    rows = pd.DataFrame({"x": [0.0, 7.0, -3.5]})
    for mend in (by_pandas, by_sql):
        assert mend(Rescale("x", factor, offset), factor * rows + offset).x.tolist() == pytest.approx(rows.x.tolist())


@settings(max_examples=25, deadline=None)
@given(TEXTS.filter(lambda name: name.strip() and name.isprintable()), TEXTS, TEXTS)
def test_users_text_stays_text(column, found, meant):
    rows, repair = pd.DataFrame({column: [found, "other"]}), Recode(column, ((found, meant),))
    assert len(str(repair).splitlines()) == 2
    for mend in (by_pandas, by_sql):
        assert mend(repair, rows).iloc[:, 0].tolist() == [meant, "other"]
    both = rows.assign(zz="z")
    assert by_sql(Swap(column, "zz"), both).to_numpy().tolist() == both.to_numpy()[:, ::-1].tolist()


def test_any_rows_come_back_as_what_they_were(here):
    target = REPAIRABLE["renamed"][0](CLEAN.assign(backlog=CLEAN.backlog + 12))
    result, few = assess(target), target[5:9].astype({"carrier": "category"}).rename(columns={"backlog": "Backlog "})
    before = few.copy()
    mended = result.repair(few)
    pd.testing.assert_frame_equal(few, before)
    assert (mended.index.tolist(), mended["Backlog "].tolist()) == ([5, 6, 7, 8], CLEAN.backlog[5:9].tolist())
    assert (mended.carrier.dtype.name, mended.carrier.tolist()) == ("category", CLEAN.carrier[5:9].tolist())
    assert result.repair(polars.from_pandas(target)).equals(polars.from_pandas(CLEAN))
    assert result.repair(pa.Table.from_pandas(target)).to_pydict() == CLEAN.to_dict("list")
    target.to_csv("target.csv", index=False)
    assert accuracy(result.repair("target.csv").assign(late=CLEAN.late)) == accuracy(CLEAN)
    with pytest.raises(sg.InputError, match="no column 'backlog'"):
        result.repair(target.drop(columns="backlog"))


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_the_repaired_file_differs_in_the_broken_column_alone(here, style):
    def written(rows):
        remarks = np.resize(["=1+1", "NA", "007", ' a, "b"', ""], len(rows))
        text = io.StringIO()
        rows.assign(remark=remarks).to_csv(text, index=False, **style)
        return text.getvalue()

    broken = logged(CLEAN.assign(weight=CLEAN.weight * 1000))
    clean = broken.assign(weight=[f"{each:g}".replace(".", style.get("decimal", ".")) for each in CLEAN.weight])
    Path("source.csv").write_text(written(logged(orders(0))))
    Path("target.csv").write_text(written(broken.round({"weight": 0})))
    options = "--label", "late", "--score", "p", "--drop", "remark", "--effort", "fast"
    done = run("assess", "source.csv", "--target", "target.csv", *options, "--repaired-out", "mended.csv")
    assert (done.status, "df['weight'] = df['weight'] / 1000.0" in done.out) == (0, True)
    assert Path("mended.csv").read_text() == written(clean)
    assert run("assess", "source.csv", "--target", "target.csv", *options, "--repaired-out", "target.csv").status == 2


def test_the_repaired_rows_of_one_domain_as_parquet(here):
    both = pd.concat([logged(orders(0)).assign(at="old"), logged(REPAIRABLE["offset"][0](CLEAN)).assign(at="new")])
    sg.assess(both, "new", domain="at", repaired_out="mended.parquet", **SCORED)
    assert pd.read_parquet("mended.parquet").backlog.tolist() == CLEAN.backlog.tolist()


@pytest.mark.parametrize("name", [*REPAIRABLE, "default", "detached"])
def test_adapt_saves_the_repair_and_exports_it(here, name):
    target = (REPAIRABLE | LOST)[name][0](CLEAN).drop(columns="late")
    sg.adapt(orders(0), target, label="late", out="model", **FAST)
    saved, plain = sg.load("model"), sg.adapt(orders(0), target, label="late", method="source_only", **FAST)
    gain = np.mean(saved.predict(target) == CLEAN.late) - np.mean(plain.predict(target) == CLEAN.late)
    if name in REPAIRABLE:
        assert np.mean(saved.predict(target) == plain.predict(CLEAN)) > 0.99
    if name != "recased":  # Our features merge the spellings, so nothing is broken for them.
        assert saved.summary.adapted and saved.summary.gain.value == pytest.approx(gain, abs=0.04)
        assert saved.summary.changed == pytest.approx(np.mean(saved.predict(target) != plain.predict(target)), abs=0.01)
        assert saved.summary.repairs == tuple(
            filter(None, (fault.repair for fault in assess(target.assign(late=0)).faults))
        )
    saved.export("model.onnx")
    assert served(opened(Path("model.onnx")), target)[1] == pytest.approx(saved.predict_proba(target), abs=1e-4)


@pytest.mark.parametrize("name", ["unit", "recased"])
def test_adapt_repairs_the_rows_for_the_users_own_model(here, name):
    target = REPAIRABLE[name][0](CLEAN).drop(columns="late")
    sg.adapt(orders(0), target, label="late", model=model, threshold=0.5, out="model", **FAST)
    saved = sg.load("model", model=model)
    assert np.mean(saved.predict(target) == CLEAN.late) > accuracy(CLEAN) - 0.01
    assert saved.summary.gain.value == pytest.approx(
        accuracy(CLEAN) - accuracy(target.assign(late=CLEAN.late)), abs=0.04
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_adapt_overrules_outputs_that_come_from_broken_rows(task):
    source, target = logged(orders(0)), logged(REPAIRABLE["offset"][0](CLEAN)).drop(columns="late")
    if task == "classification":
        assert np.mean(sg.adapt(source, target, **SCORED).predict(target) == CLEAN.late) > accuracy(CLEAN) - 0.03
    else:
        source = source.assign(late=source.p + np.random.default_rng(0).normal(0, 0.05, len(source)))
        saved = sg.adapt(source, target, label="late", prediction="p", **FAST)
        assert np.abs(saved.predict(target) - model(CLEAN)).mean() < 0.05


@pytest.mark.parametrize("name", ["offset", "recased", "renamed", "emptied", "detached"])
def test_the_report_has_a_picture_and_the_lines(name):
    result = assess((REPAIRABLE | LOST)[name][0](CLEAN))
    section = result.to_html().split("What broke")[1].split("Why it changed")[0]
    assert "data:image/png" in section or "Repaired target" in section
    assert ("UPDATE target SET" in section) == (name in REPAIRABLE)


def test_a_files_numbers_come_back_as_numbers_unless_that_would_lose_something(here):
    target = logged(REPAIRABLE["offset"][0](CLEAN))
    target.assign(code="007", remark=["about 5", *["5"] * 1999]).rename(columns=str.upper).to_csv("t.csv", index=False)
    mended = assess(target).repair("t.csv")
    assert (mended.BACKLOG.tolist(), mended.P.dtype) == (CLEAN.backlog.tolist(), float)
    assert (mended.CODE[0], mended.REMARK[0]) == ("007", "about 5")
