import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_percentage_error, mean_pinball_loss, r2_score

import shiftgauge as sg
from tests.quantities import COLUMN, HALF_NORMAL, blind, features, holds, readings, truth, visits, with_label_mean
from tests.tables import FAST

SOURCE = readings(0, 1500)


def assess(target, source=SOURCE, **options):
    return sg.assess(source, blind(target), **COLUMN | options)


def test_one_population_shows_no_shift_and_the_sources_own_figures():
    found = assess(target := readings(1))
    assert found.verdict == "no_shift" and not found.leans and not found.warnings
    for name, value in truth(SOURCE).items():
        assert found.metrics[name].source.value == pytest.approx(value)
        assert holds(found.metrics[name].target, truth(target)[name])
    assert found.metrics["mae"].drop.value == pytest.approx(0, abs=0.06)


@pytest.mark.parametrize(("loud", "verdict"), [(0.8, "harmful"), (0.02, "unclear")])
def test_the_estimate_follows_a_spread_that_varies_by_row(loud, verdict):
    found = assess(readings(1, 1500, loud))
    assert found.metrics["mae"].target.value == pytest.approx(HALF_NORMAL * (1 + 2 * loud), rel=0.15)
    assert found.verdict == verdict


def test_counts_vary_more_as_they_grow():
    target = visits(1, busy=0.8)
    assert assess(target, visits(0), task="regression").metrics["mae"].target.value == pytest.approx(
        truth(target)["mae"], rel=0.15
    )
    target = visits(1, factor=2)
    found = assess(target, visits(0), target_mean=target.y.mean())
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.15)


def test_beyond_the_sources_range_a_model_that_goes_flat_is_caught_and_runs_low():
    source, target = (
        each.assign(said=each.said - 3 * (each.x - each.x.clip(-1, 1))) for each in (SOURCE, readings(1, x=(1, 3)))
    )
    found = assess(target, source)
    assert found.verdict == "harmful" and holds(found.metrics["mae"].target, truth(target)["mae"])
    assert found.phd.value > 2 * found.source_phd.value and found.phd_p_value < 1e-3
    assert next(each for each in found.leans if each.rule.startswith("x >")).bias.value < -2


@pytest.mark.parametrize("change", [lambda said: said + 3, lambda said: said * 2, lambda said: 0 * said])
def test_a_model_does_not_vouch_for_its_own_broken_outputs(change):
    target = readings(1).assign(said=lambda frame: change(frame.said))
    found = assess(target)
    assert found.verdict == "harmful"
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.15)


def test_a_column_in_a_new_unit_is_a_fault_and_its_harm_is_estimated():
    target = readings(1).assign(z=lambda frame: frame.z * 10, said=lambda frame: 3 * frame.x + frame.z)
    found = assess(target)
    assert [(f.column, f.relied_on) for f in found.faults] == [("z", True)] and found.verdict == "harmful"
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.2)


def test_a_column_that_is_the_label_on_another_scale_is_a_leak():
    found = assess(readings(1).assign(total=0.5), SOURCE.assign(total=np.exp(SOURCE.y)))
    assert [(fault.column, fault.kind) for fault in found.faults] == [("total", "leak")]


def test_phd_is_the_mean_absolute_gap_to_the_partner():
    target = readings(1)
    found = assess(target, partner=lambda rows: rows.x)
    assert found.phd.value == pytest.approx((target.said - target.x).abs().mean())
    assert found.source_phd.value == pytest.approx((SOURCE.said - SOURCE.x).abs().mean())


def test_a_known_mean_gives_the_bias_and_shows_an_invisible_change():
    target = readings(1, offset=3)
    assert assess(target).verdict == "no_shift"
    found = assess(target, target_mean=target.y.mean(), metric="bias")
    bias = found.metrics["bias"]
    assert bias.target.low == bias.target.high == pytest.approx(truth(target)["bias"]) and found.verdict == "harmful"
    assert bias.drop.value == pytest.approx(abs(bias.target.value) - abs(bias.source.value))
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.15)


@pytest.mark.parametrize("change", [{"offset": 3}, {"noise": 3}, {"offset": 300}, {"noise": 0.2}])
def test_more_labels_narrow_the_range_down_to_the_truth(change):
    target = readings(1, **change)
    found = [assess(target, labels=target.y[:count]) for count in (40, 400, 800)]
    widths = [each.metrics["mae"].target.high - each.metrics["mae"].target.low for each in found]
    assert widths[0] > widths[1] > widths[2] == 0
    assert found[0].metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.3)
    assert found[1].metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.08)
    assert {name: each.target.value for name, each in found[2].metrics.items()} == pytest.approx(
        with_label_mean(target)
    )


def test_labels_of_the_loud_rows_alone_are_not_taken_for_a_sample():
    target = readings(1)
    found = assess(target, labels=target.y[target.site == "loud"])
    assert "not a random sample" in found.warnings[0]
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.12)


def test_doubtful_evidence_is_named():
    target = readings(1)
    assert "contradict" in assess(target, labels=target.y[:100], target_mean=5).reason
    found = assess(target, labels=target.y[::-1].to_numpy())
    assert found.verdict == "harmful" and "no more than by chance" in found.warnings[0]


def test_leans_are_the_signed_errors_of_segments_above_the_cutoff():
    target = readings(1).assign(y=lambda frame: frame.y - 4 * (frame.site == "loud"))
    lean = assess(target, labels=target.y).leans[0]
    assert (lean.rule, lean.share) == ("site = loud", pytest.approx((target.site == "loud").mean()))
    assert lean.bias.value == pytest.approx(truth(target[target.site == "loud"])["bias"])
    assert not assess(target, labels=target.y, bias_cutoff=5).leans


def test_weights_count_as_copies_of_rows_would():
    source, target = (each.assign(n=np.where(each.site == "loud", 9, 1)) for each in (SOURCE, readings(1)))
    found, copied = (
        assess(target, source, weight="n"),
        [each.loc[each.index.repeat(each.n)] for each in (source, target)],
    )
    assert found.metrics["rmse"].source.value == pytest.approx(truth(copied[0])["rmse"])
    assert holds(found.metrics["mae"].target, truth(copied[1])["mae"])


def test_a_users_loss_is_estimated_and_oriented():
    def under(y_true, y_pred):
        return mean_pinball_loss(y_true, y_pred, alpha=0.9)

    target = readings(1, 1500, loud=0.8)
    loss, score = (assess(target, metric=each) for each in (under, r2_score))
    assert loss.metrics["under"].target.value == pytest.approx(under(target.y, target.said), rel=0.25)
    assert loss.metrics["under"].drop.value > 0 and score.metrics["r2_score"].drop.value > 0
    assert score.metrics["r2_score"].target.value == pytest.approx(score.metrics["r2"].target.value, abs=0.05)


def test_mape_says_what_it_leaves_out_and_is_never_infinite():
    found = assess(visits(1), visits(0), metric="mape")
    assert f"{(visits(0).y == 0).sum()} rows" in found.warnings[0] and found.metrics["mape"].target.high < 2
    with pytest.raises(sg.InputError, match="near 0"):
        assess(visits(1), visits(0), task="regression", metric=mean_absolute_percentage_error)


@pytest.mark.parametrize(("scale", "origin"), [(1e-9, 0), (1e12, 0), (1, -1e9)])
def test_the_labels_unit_and_origin_change_nothing(scale, origin):
    def mae(scale, origin):
        source, target = (
            f.assign(y=f.y * scale + origin, said=f.said * scale + origin) for f in (SOURCE, readings(1, loud=0.6))
        )
        found = assess(target, source).metrics["mae"].target
        return np.array([found.value, found.low, found.high]) / scale

    found, expected = mae(scale, origin), mae(1, 0)
    # One draw more or less for a light explanation moves the ends.
    assert found[0] == pytest.approx(expected[0], rel=0.01) and found == pytest.approx(expected, rel=0.03)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.assign(y=frame.said),
        lambda frame: frame.assign(said=0.5),
        lambda frame: frame.assign(y=np.where(frame.x > 0.95, 100.5, 0)),
        lambda frame: frame.assign(y=frame.y.where(frame.index != 3, 1e9)),
        lambda frame: frame.assign(x=1.0, z=np.nan, w=2.0),
        lambda frame: frame[:10],
    ],
)
def test_degenerate_tables_give_finite_ranges_that_keep_their_limits(change):
    source, target = change(readings(0, 300)), change(readings(1, 300))
    for options in ({}, {"labels": target.y[:5]}, {"target_mean": target.y.mean()}):
        found = assess(target, source, task="regression", **options)
        assert np.isfinite([(m.target.low, m.target.high) for m in found.metrics.values()]).all() and found.to_html()
        assert (
            min(found.metrics["mae"].target.low, found.metrics["rmse"].source.low, 1 - found.metrics["r2"].target.high)
            >= 0
        )
    low, high = sg.adapt(source, blind(target), label="y", task="regression", **FAST).predict_interval(blind(target)).T
    assert np.isfinite(high - low).all() and (low <= high).all()


def test_the_chosen_model_answers_as_it_was_assessed():
    found = sg.assess((features(SOURCE), SOURCE.y), target := features(readings(1)), **FAST)
    assert np.abs(found.predictions - readings(1).said).mean() < 0.2
    assert found.model.predict(target) == pytest.approx(found.predictions)
    assert found.metrics["mae"].source.value == pytest.approx(1.4 * HALF_NORMAL, rel=0.1)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_wide_arrays_work(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 300)) * (rng.random((900, 300)) < 0.2)
    y = X[:, :10].sum(axis=1) + rng.normal(size=900) / 2
    found = sg.assess((form(X[400:600]), y[400:600]), form(X[600:]), model=Ridge().fit(X[:400], y[:400]), **FAST)
    assert found.metrics["mae"].target.value == pytest.approx(np.abs(found.predictions - y[600:]).mean(), rel=0.3)


def test_the_report_shows_predictions_and_leans_and_keeps_text_as_text():
    source, target = (each.replace({"site": {"loud": "<b>loud"}}) for each in (SOURCE, readings(1)))
    page = assess(target, source, labels=target.y - 4 * (target.site != "calm")).to_html()
    assert "Predicted values" in page and "site = &lt;b&gt;loud" in page and "Class prevalences" not in page


def test_a_large_target_is_sampled_without_losing_its_labels():
    target = readings(1, 15_000, offset=1)
    found = assess(target, labels=pd.Series(target.y[:14_000]))
    assert found.metrics["mae"].target.value == pytest.approx(truth(target)["mae"], rel=0.01)


def test_many_labels_overrule_a_belief_that_has_their_variance_wrong():
    target = readings(1, 1500).assign(y=lambda frame: frame.y.clip(-0.5, 0.5))
    assert holds(assess(target, labels=target.y[:500]).metrics["r2"].target, truth(target)["r2"])


def test_a_mean_in_another_unit_is_questioned_and_bounds_the_error():
    found = assess(target := visits(1), visits(0), target_mean=0.002)
    assert "Check the unit" in found.warnings[0] and found.metrics["mae"].target.high < 1.1 * target.said.mean()


AREAS = {
    "normal": lambda rng, typical: rng.normal(typical, 25, 1500),
    "log-normal": lambda rng, typical: rng.lognormal(np.log(typical), 0.3, 1500),
    "gamma": lambda rng, typical: rng.gamma(6, typical / 6, 1500),
}


@pytest.mark.parametrize("shape", AREAS)
def test_a_population_of_larger_houses_is_neither_a_fault_nor_a_drift(shape):
    def houses(typical):
        area = AREAS[shape](rng, typical)
        rooms, price = np.round(area / 25 + rng.normal(0, 0.5, 1500)), area + rng.normal(0, 10, 1500)
        return pd.DataFrame({"area": area, "rooms": rooms, "said": 0.9 * area + 10, "y": price})

    rng = np.random.default_rng(0)
    source, target = houses(90), houses(135)
    found = sg.assess(source, target.drop(columns="y"), label="y", prediction="said", **FAST)
    assert not found.faults
    assert found.metrics["mae"].target.value == pytest.approx(np.abs(target.said - target.y).mean(), rel=0.3)
