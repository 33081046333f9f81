import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import shiftgauge as sg
from tests import quantities
from tests.command import result as json_of
from tests.command import run
from tests.customers import accuracy, assess, customers, model, scored
from tests.tables import FAST

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")


def meeting(rule, rows):
    """The rule, read as a person would."""
    query = re.sub(r"(\w+) is missing", r"\1.isna()", re.sub(r"= ([a-z]+)", r"= '\1'", rule).replace(" = ", " == "))
    return np.flatnonzero(rows.eval(query, engine="python"))


def test_the_worst_segment_is_where_the_label_is_a_coins_toss():
    target = customers(1)
    worst = assess(target).segments[0]
    assert np.mean(target.plan[worst.rows] == "prepaid") > 0.9
    assert worst.metric.low <= accuracy(target.loc[worst.rows]) <= worst.metric.high < 0.7


@pytest.mark.parametrize("seed", [1, 2])
def test_a_rule_picks_exactly_its_rows(seed):
    source, target = (customers(each, prepaid=0).assign(spend=lambda r: r.spend.round(1)) for each in (0, seed))
    segments = assess(target, source).segments
    assert segments
    for segment in segments:
        assert np.array_equal(segment.rows, meeting(segment.rule, target))
        assert segment.share == pytest.approx(len(segment.rows) / len(target))
        assert segment.source_metric == pytest.approx(accuracy(source.loc[meeting(segment.rule, source)]))


def test_labels_that_are_noise_give_no_segment():
    found = []
    for seed in range(1, 9):
        source, target = (
            customers(each, 600).assign(
                y=lambda rows, each=each: model(rows) ^ (np.random.default_rng(each).random(600) < 0.2)
            )
            for each in (10 + seed, 20 + seed)
        )
        found += assess(target, source, labels=target.y).segments
    assert len(found) <= 2


def test_a_segment_that_lost_most_need_not_be_the_worst():
    target = customers(1, 3000)
    target["y"] ^= (target.age > 46) & (target.plan != "prepaid") & (np.random.default_rng(0).random(3000) < 0.25)
    hit = [each for each in assess(target, labels=target.y).segments if "age >=" in each.rule]
    assert any(each.source_metric - each.metric.value > 0.12 for each in hit)


def test_by_with_every_label_is_exact():
    target = scored(customers(1))
    by = assess(target, labels=target.y, metric="f1", by="Plan").by
    assert {each.rule: (each.metric.value, each.metric.kind) for each in by} == {
        f"plan = {name}": (pytest.approx(f1_score(rows.y, rows.said)), "exact") for name, rows in target.groupby("plan")
    }


def test_by_averages_to_the_whole_and_cuts_a_number_in_fifths():
    result = assess(customers(1).assign(spend=lambda rows: rows.spend.mask(rows.index < 100)), by="spend")
    assert [each.rule.count("spend") for each in result.by] == [1, 2, 2, 2, 1, 1]
    assert result.by[-1].rule == "spend is missing"
    assert sum(each.share for each in result.by) == pytest.approx(1)
    assert sum(each.share * each.metric.value for each in result.by) == pytest.approx(result.target_accuracy.value)


def test_by_a_column_that_only_the_target_has():
    target = customers(1).assign(shop=np.resize(["Oslo", "oslo ", "Bern", None], 1500))
    by = assess(target, by="shop").by
    assert [(each.rule, each.share, each.source_metric) for each in by[:2]] == [
        ("shop = Oslo", 0.5, None),
        ("shop = Bern", 0.25, None),
    ]
    assert by[2].rule == "shop is missing"


@pytest.mark.parametrize(("by", "message"), [("plna", "Did you mean 'plan'"), ("y", "names the label")])
def test_by_a_column_that_cannot_serve(by, message):
    with pytest.raises(sg.InputError, match=message):
        assess(customers(1), by=by)


def test_a_number():
    source, target = quantities.readings(0, 1500), quantities.readings(2, 1500)
    result = sg.assess(source, target.drop(columns="y"), by="site", **quantities.COLUMN)
    assert "site = loud" in result.segments[0].rule
    assert [each.metric.value / quantities.HALF_NORMAL for each in result.by] == pytest.approx([1, 3], rel=0.2)
    review = result.review()
    errors = (target.said - target.y).abs()
    assert review.expected_error.groupby(target.site).mean().tolist() == pytest.approx(
        errors.groupby(target.site).mean(), rel=0.2
    )
    assert review.chance_wrong.mean() == pytest.approx(0.1, abs=0.04)


def test_clusters_of_vectors_come_with_examples():
    def vectors(seed):
        rng = np.random.default_rng(seed)
        kind = rng.integers(4, size=600)
        return (
            np.eye(4).repeat(25, axis=1)[kind] + rng.normal(0, 0.5, (600, 100)),
            np.where(kind == 3, rng.integers(2, size=600), kind % 2),
            kind,
        )

    (X, y, _), (target, _, kind) = vectors(0), vectors(1)
    result = sg.assess((X, y), target, **FAST)
    worst = result.segments[0]
    assert set(kind[worst.rows]) == {3}
    assert set(worst.examples) <= set(worst.rows)
    assert f"like rows {worst.examples[0]}, " in worst.rule
    assert f"Row {worst.examples[0]}:" in result.to_html()


def test_the_review_queue_is_calibrated_and_takes_labels_as_they_are():
    target = customers(1, 3000)
    wrong, review = model(target) != target.y, assess(target, labels=target.y[:50]).review()
    assert review.chance_wrong[:50].tolist() == wrong[:50].tolist()
    bands = pd.qcut(review.chance_wrong, 4)
    assert review.chance_wrong.groupby(bands, observed=True).mean().tolist() == pytest.approx(
        wrong.groupby(bands, observed=True).mean(), abs=0.06
    )


def test_the_command_line(here):
    scored(customers(0)).to_csv("source.csv", index=False)
    scored(customers(1)).drop(columns="y").assign(**{"=key": [f"=a{n}" for n in range(1500)]}).to_csv(
        "target.csv", index=False
    )
    command = [
        "assess",
        "source.csv",
        "--target",
        "target.csv",
        "--label",
        "y",
        "--prediction",
        "said",
        "--effort",
        "fast",
        "--by",
        "plan",
        "--id",
        "=key",
    ]
    done, found = run(*command, "--rows-out", "rows.csv"), json_of(*command)
    assert found["segments"][0]["rule"] in done.out
    assert re.search(r"plan = prepaid +\d+\.\d%", done.out)
    rows = pd.read_csv("rows.csv")
    assert list(rows) == ["row", "'=key", "prediction", "chance_wrong", "unfamiliarity", "unfamiliar", "segment"]
    assert rows["'=key"][7] == "'=a7"
    assert np.mean(rows.segment == found["segments"][0]["rule"]) == pytest.approx(found["segments"][0]["share"])
    for path, message in (("target.csv", "would overwrite"), ("rows.xlsx", ".parquet")):
        refused = run(*command, "--rows-out", path)
        assert refused.status == 2
        assert message in refused.err


def test_a_slices_own_labels_overrule_the_belief():
    target = customers(1, 3000)
    target["y"] ^= target.plan == "yearly"
    for each in assess(target, labels=target.y[:500], by="plan").by:
        assert each.metric.value == pytest.approx(accuracy(target.loc[each.rows]), abs=0.08)


def test_by_a_dropped_number_cuts_it_in_fifths():
    assert [each.share for each in assess(customers(1), drop="age", by="age").by] == pytest.approx([0.2] * 5, abs=0.02)
