"""Where a fault and a new population fit alike, the user is asked, and the answer is evidence."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from tests.command import run
from tests.tables import FAST, accuracy_of_score, scored_rows

pytestmark = pytest.mark.filterwarnings("ignore::shiftgauge.ShiftgaugeWarning")
SCORED = {"label": "y", "score": "p", **FAST}
SOURCE, TARGET, UNMOVED = scored_rows(2000, 0), scored_rows(2000, 1, shift=2), scored_rows(2000, 1)
BLIND = TARGET.drop(columns="y")
IF_SOUND, IF_BROKEN = accuracy_of_score(TARGET), np.mean((TARGET.p > 0.5) == UNMOVED.y)


def test_the_verdict_is_unclear_with_both_figures_and_one_question():
    result = sg.assess(SOURCE, BLIND, **SCORED)
    if_broken, if_sound = (float(result.reason.split(f"% if {each}")[0].split()[-1]) for each in ("'a' is", "it is"))
    assert (result.verdict, result.labels_needed) == ("unclear", None)
    assert (if_broken, if_sound) == pytest.approx((100 * IF_BROKEN, 100 * IF_SOUND), abs=4)
    assert "Next Is 'a' measured as it was? If so, pass --sound a. If not, pass --broken a." in " ".join(
        str(result).split()
    )


def test_the_users_word_settles_it():
    broken, sound = (
        sg.assess(SOURCE, BLIND, **{word: "A"}, metric="accuracy", **SCORED) for word in ("broken", "sound")
    )
    assert (broken.verdict, broken.faults[0].repair.pandas) == ("harmful", "df['a'] = df['a'] - 2")
    assert broken.target_accuracy.value == pytest.approx(IF_BROKEN, abs=0.03)
    assert (sound.verdict, sound.faults) == ("harmless", ())
    assert sound.target_accuracy.value == pytest.approx(IF_SOUND, abs=0.03)


@pytest.mark.parametrize("count", [40, 2000])
def test_so_do_labels(count):
    broken, sound = (sg.assess(SOURCE, BLIND, labels=rows.y[:count], **SCORED) for rows in (UNMOVED, TARGET))
    assert ([fault.column for fault in broken.faults], sound.faults) == (["a"], ())


def test_a_broken_column_that_shows_nothing_is_taken_as_detached():
    result = sg.assess(SOURCE, UNMOVED.drop(columns="y"), broken="a", **SCORED)
    assert (result.verdict, result.faults[0].column) == ("harmful", "a")


def test_in_adapt():
    source, target = SOURCE.drop(columns="p"), BLIND.drop(columns="p")
    with pytest.warns(sg.ShiftgaugeWarning, match="pass --broken a"):
        sg.adapt(source, target, label="y", **FAST)
    broken, sound = (sg.adapt(source, target, label="y", **{word: ["a"]}, **FAST) for word in ("broken", "sound"))
    assert np.mean(broken.predict(target) == UNMOVED.y) > accuracy_of_score(UNMOVED) - 0.03
    assert np.mean(sound.predict(target) == TARGET.y) > IF_SOUND - 0.03
    assert not any("--broken" in warning for each in (broken, sound) for warning in each.summary.warnings)


def test_a_monitor_asks_and_keeps_the_answer_for_the_windows_that_moved(tmp_path):
    log, options = pd.concat([UNMOVED[:1000], TARGET[1000:]]).drop(columns="y"), {"state": tmp_path, "quiet": True}
    asked = sg.monitor(SOURCE, log, every=500, metric="accuracy", **SCORED | options)
    assert [window.verdict for window in asked.windows[2:]] == ["unclear"] * 2 and "--broken a" in asked.reason
    for history in (sg.monitor(broken="a", **options), sg.monitor(**options)):
        assert [[fault.column for fault in window.faults] for window in history.windows] == [[], [], ["a"], ["a"]]
        assert (history.verdict, history.windows[3].faults[0].repair.sql[:18]) == ("harmful", "UPDATE target SET ")
    assert sg.monitor(sound="a", **options).verdict == "harmless"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--broken", "aa"], "Did you mean 'a'"),
        (["--sound", "p"], "takes a feature"),
        (["--broken", "a", "--sound", "a"], "both name"),
    ],
)
def test_a_wrong_word_is_refused(here, options, said):
    SOURCE[:200].to_csv("source.csv", index=False)
    done = run("assess", "source.csv", "--target", "source.csv", "--label", "y", "--score", "p", *options)
    assert (done.status, said in done.err) == (2, True)
