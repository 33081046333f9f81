import numpy as np
import pytest

from shiftgauge.stats.column_faults import SEVERE, find_column_fault, find_leak

DRAWS = {
    "normal": lambda rng, size: rng.normal(5, 1, size),
    "skewed": lambda rng, size: rng.lognormal(size=size),
    "counts": lambda rng, size: rng.poisson(2, size).astype(float),
    "rare flag": lambda rng, size: (rng.random(size) < 0.01).astype(float),
    "gappy": lambda rng, size: np.where(rng.random(size) < 0.6, np.nan, rng.normal(size=size)),
}


def pair(name, rows, seed=0):
    return DRAWS[name](np.random.default_rng(seed), (2, rows))


def check(source, target, codes=False, alone=0.0):
    return find_column_fault(source, target, (len(source), len(target)), codes=codes, alone=alone)


@pytest.mark.parametrize("rows", [30, 300, 3000])
@pytest.mark.parametrize("name", DRAWS)
def test_one_population_has_no_break(name, rows):
    assert max(check(*pair(name, rows, seed)).severity for seed in range(30)) < SEVERE


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda x: 0 * x, "frozen"),
        (lambda x: np.where(np.arange(len(x)) % 2, x, -999), "frozen"),
        (lambda x: np.nan * x, "emptied"),
        (lambda x: x * 2.54, "rescaled"),
        (lambda x: -x, "rescaled"),
        (lambda x: x + 40, "rescaled"),
    ],
)
def test_a_break_is_named_and_undone(change, kind):
    source, target = pair("normal", 1000)
    found = check(source, change(target))
    undone = found.undone(change(target), source)
    assert (found.kind, found.severity >= SEVERE) == (kind, True)
    assert (undone.mean(), undone.std()) == pytest.approx((5, 1), abs=0.15)


def test_a_few_outliers_in_the_source_hide_no_new_unit():
    source, target = pair("normal", 1000)
    source[:3] = 9999
    assert check(source, target * 2.54).severity >= SEVERE


def test_a_negated_column_is_turned_back_row_by_row():
    source, target = pair("skewed", 2000)
    assert np.corrcoef(check(source, -target).undone(-target, source), target)[0, 1] > 0.999


def test_an_offset_from_zero_is_no_change_of_sign():
    for source, target in np.random.default_rng(0).normal(size=(20, 2, 1000)):
        assert check(source, target + 1.5, alone=1.0).line[0] > 0


def test_a_flag_whose_share_changes_is_no_break_and_a_new_category_is():
    source = (np.arange(1000) < 250).astype(float)
    assert check(source, 1 - source, alone=0.25).severity < SEVERE
    assert check(source, 2 * (1 - source), codes=True).kind == "new_categories"


def test_severity_grows_smoothly_with_the_rows_that_broke():
    source, target = pair("normal", 500)
    severities = [check(source, np.where(np.arange(500) < rows, np.nan, target)).severity for rows in range(501)]
    assert severities[-1] > 0.99
    assert np.abs(np.diff(severities)).max() < 0.01


def test_a_leak_is_a_copy_of_the_label_or_of_its_presence_and_not_a_good_predictor():
    y, noise = np.arange(1000) % 2, np.random.default_rng(0).normal(size=1000)
    for leak in (7.0 - y, np.where(y, noise, np.nan), np.where(y, noise, 0)):
        assert find_leak(leak, y).severity > 0.9
    for sound in (y + noise / 10, (y ^ (noise > 1.7)).astype(float), np.arange(1000.0), 0.0 * y):
        assert find_leak(sound, y).severity < SEVERE
