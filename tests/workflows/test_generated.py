import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from tests.data.frames import frame_pairs


@pytest.mark.usefixtures("brief")
@settings(max_examples=40, phases=[Phase.generate])
@given(frame_pairs(), st.sampled_from(["assess", "adapt", "rank"]))
def test_any_frames_give_a_finite_result_or_our_own_error(pair, command):
    source, target = pair
    sources = {"odd": source[1::2], "even": source[::2]} if command == "rank" and len(source) > 20 else source
    try:
        result = getattr(sg, command)(sources, target, label="y", effort="fast", quiet=True)
    except sg.InputError:
        return
    if command == "adapt":
        figures, result = result.predict_proba(target), result.summary
    elif command == "rank":
        figures = [(each.score.low, each.score.value, each.score.high) for each in result.sources]
    else:
        estimate = result.target_accuracy
        figures = [estimate.low, estimate.value, estimate.high, result.phd.value, result.shift_p_value]
        assert estimate.low <= estimate.value <= estimate.high
    assert np.all((np.asarray(figures) >= 0) & (np.asarray(figures) <= 1))
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert "<html" in result.to_html()
