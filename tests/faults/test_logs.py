"""Faults in a model's log, where two columns go together and have like ranges."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shiftgauge as sg

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
OPTIONS = {"label": "y", "score": "p", "id": "id", "metric": "roc_auc", "effort": "fast", "quiet": True}


def rows(count, seed):
    """``a`` carries most of the signal, and ``b`` goes with it."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 4)), columns=list("abcd")).assign(b=lambda d: 0.7 * d.a + 0.7 * d.b)
    frame = scored(frame.assign(shop=rng.choice(["north", "south", "west"], count), id=np.arange(count)))
    return frame.assign(y=(rng.random(count) < frame.p).astype(int))


def scored(frame):
    return frame.assign(p=expit(3 * frame.a + 0.3 * frame.c - 1))


def test_a_stale_join_of_the_main_column_is_named_without_labels():
    log = rows(3000, 1)
    log.loc[1000:, "a"] = np.random.default_rng(9).permutation(log.a[1000:])
    windows = sg.monitor(rows(4000, 0), scored(log).drop(columns="y"), every=1000, **OPTIONS).windows
    assert [[(fault.column, fault.kind) for fault in each.faults] for each in windows] == [
        [],
        *[[("a", "detached")]] * 2,
    ]
    assert "or 'b' is the broken one" in windows[-1].reason


def test_a_stale_join_of_its_partner_is_never_blamed_on_the_main_column_for_sure():
    log = rows(4000, 1)
    log.loc[1000:, "b"] = np.random.default_rng(9).permutation(log.b[1000:])
    windows = sg.monitor(rows(4000, 0), log.drop(columns="y"), every=1000, **OPTIONS).windows
    assert [each.verdict for each in windows[1:]] == ["unclear"] * 3


def test_a_common_value_filled_in_for_one_shop_is_a_fault():
    source, target = (scored(each.assign(a=(each.a * 7).round() / 7)) for each in (rows(4000, 0), rows(3000, 1)))
    target.loc[target.shop == "north", "a"] = 0
    (fault,) = sg.assess(source, scored(target).drop(columns="y"), **OPTIONS).faults
    assert (fault.column, "wherever 'shop' is 'north'" in fault.message) == ("a", True)


def test_swapped_columns_are_not_blamed_on_the_labelling_rule_once_labels_are_in():
    source, log = rows(4000, 0), rows(3000, 1)
    log = scored(log.assign(a=log.b + 0.3, b=log.a))
    history = sg.monitor(
        source.assign(b=source.b + 0.3), log.drop(columns="y"), every=1000, labels=log[["id", "y"]], **OPTIONS
    )
    assert {window.causes[0].column for window in history.windows} <= {"a", "b"}
