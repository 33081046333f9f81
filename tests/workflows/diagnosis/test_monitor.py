import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests import quantities
from tests.customers import customers, scored, total
from tests.shifts import stray
from tests.tables import FAST

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
STEADY, BROKEN, RELABELLED = (customers(seed, 700) for seed in (1, 2, 3))
BROKEN = BROKEN.assign(spend=BROKEN.spend.mask(BROKEN.index % 2 == 0, 0), age=BROKEN.age + 30)
RELABELLED = RELABELLED.assign(y=RELABELLED.y ^ (RELABELLED.index % 3 == 0))
LOG = scored(pd.concat([STEADY, BROKEN, RELABELLED], ignore_index=True)).rename_axis("id").reset_index()


def watch(**options):
    columns = {"label": "y", "prediction": "said", "id": "id", "every": 700}
    return sg.monitor(scored(customers(0)), LOG.drop(columns="y"), **columns | FAST | options)


def test_each_window_has_its_own_cause():
    history = watch(labels=LOG[["id", "y"]], by="plan")
    steady, broken, relabelled = history.windows
    assert steady.causes == ()
    assert broken.causes[0].column == "spend"
    assert relabelled.causes[0].kind == "labelling_rule"
    for window in (broken, relabelled):
        assert total(window) == pytest.approx(window.metrics["accuracy"].drop.value, abs=0.01)
    assert "prepaid" in steady.segments[0].rule
    right = (LOG.said == LOG.y)[:700].groupby(LOG.plan).mean()
    for each in steady.by:
        assert each.metric.low <= right[each.rule.removeprefix("plan = ")] <= each.metric.high
    assert "The labelling rule" in history.to_html()
    assert "plan = yearly" in str(history)


def test_a_later_run_can_ask_for_another_metric_or_column(tmp_path):
    watch(state=tmp_path)
    later, fresh = sg.monitor(state=tmp_path, metric="f1", by="plan", quiet=True), watch(metric="f1", by="plan")
    # Of rows that it took earlier, a state has the column only in its sample, and so the groups' shares differ.
    found = [
        [(w.causes, w.segments, [(s.rule, s.metric) for s in w.by]) for w in each.windows] for each in (later, fresh)
    ]
    assert found[0] == found[1] and found[0][0][2]
    assert not sg.monitor(state=tmp_path, by="id", quiet=True).windows[0].by  # No cell of that was kept.


def test_a_state_without_diagnoses_gets_them(tmp_path):
    shutil.copy(Path(__file__).parents[2] / "storage/monitor_v1/monitor.sqlite", tmp_path)
    windows = sg.monitor(state=tmp_path, quiet=True).windows
    assert all(window.unfamiliar_share is not None for window in windows if window.verdict)


def test_the_review_queue_has_every_row_of_the_log(tmp_path):
    watch(rows_out=tmp_path / "rows.parquet", labels=LOG[["id", "y"]][:20])
    rows, wrong = pd.read_parquet(tmp_path / "rows.parquet"), LOG.said != LOG.y
    assert rows.id.tolist() == LOG.id.astype(str).tolist()
    assert rows.window.tolist() == np.repeat([0, 1, 2], 700).tolist()
    assert rows.prediction.tolist() == LOG.said.tolist()
    assert rows.chance_wrong[:20].tolist() == wrong[:20].tolist()
    by_plan = [each[:700].groupby(LOG.plan).mean().tolist() for each in (rows.chance_wrong, wrong)]
    assert by_plan[0] == pytest.approx(by_plan[1], abs=0.08)


def test_unfamiliar_rows_withhold_a_windows_verdict():
    source, target, truth = stray(1200)
    log = np.vstack([target[400:][truth[400:] < 2][:400], target[:400]])
    known, strange = sg.monitor(source, log, every=400, **FAST).windows
    assert (known.unfamiliar_share, strange.unfamiliar_share) == (0, pytest.approx(1 / 3, abs=0.06))
    assert (known.verdict, strange.verdict) == ("no_shift", "unclear")
    assert strange.metrics["accuracy"].target.low < 0.72


def test_a_number(tmp_path):
    log = pd.concat([quantities.readings(1), quantities.readings(2, loud=0.7)], ignore_index=True).drop(columns="y")
    options = {"every": 800, "rows_out": tmp_path / "rows.csv", **quantities.COLUMN}
    steady, louder = sg.monitor(quantities.readings(0, 1500), log, **options).windows
    assert (steady.causes, louder.causes[0].column) == ((), "site")
    assert "site = loud" in steady.segments[0].rule
    errors = pd.read_csv(tmp_path / "rows.csv").expected_error.groupby(log.site).mean()
    assert (errors / quantities.HALF_NORMAL).tolist() == pytest.approx([1, 3], rel=0.25)
