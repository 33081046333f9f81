"""The exported graph makes the features that ``predict`` does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftgauge.data.encode.schema import ABSENT, OTHER, Column, Schema
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.notation.words import MISSING, tidy, value_key
from shiftgauge.storage.model.export.graph import Graph
from shiftgauge.storage.model.export.inputs import features
from tests.storage.exported import opened, served


def schema_of(kind, width=1, **settings):
    return Schema(np.array([0, 1]), "y", (Column("x", kind, slice(0, width), **settings),), header=("x",))


def categories(*levels):
    return schema_of("category", len(levels) + 2, levels=(*levels, OTHER, ABSENT))


def session_of(schema):
    graph = Graph()
    return opened(graph.finished({"X": (features(graph, schema, False), [schema.width], "")}))


def assert_alike(schema, cells):
    rows, session = pd.DataFrame({"x": cells}), session_of(schema)
    for part in (rows, rows[:1], rows[:0]):
        np.testing.assert_array_equal(served(session, part)[0], encode_all(schema, part))


@pytest.mark.parametrize("settings", [{}, {"origin": 1.7e9}, {"half": True}])
def test_numbers(settings):
    rng = np.random.default_rng(0)
    odd = [np.nan, np.inf, -np.inf, 1e39, -1e300, 3e38, 0.0, 2049, 2051, 65519, 65520, 1e5 + 0.1, 1e-9]
    assert_alike(schema_of("number", **settings), [*odd, *rng.normal(size=200), *(1.7e9 + rng.random(50))])


def test_words_match_in_any_case_and_spacing():
    levels = "New York", "Straße", "café", "it's", "a.b", "(x|y)*", "etc..", "co-op", "東京", "ΟΔΟΣ", "12e3"
    cells = [" new  york\t", "NEW\xa0YORK.", "newyork", "New York ..", "STRASSE", "straße", "CAFÉ", "cafe\u0301"]
    cells += ["cafe", "it\u2019s", "aXb", "xy", "etc", "etc.", "\ufeffco\u2013op", "New Yo\xadrk", "οδος", "12000"]
    assert_alike(categories(*levels), [*levels, *cells, "unseen", "(other)", "(missing)", "new york\nx"])


def test_every_way_to_write_a_gap():
    words = [*MISSING, *(f" {word.upper()}. " for word in MISSING), "  ", "---", "nana"]
    assert_alike(categories("a"), pd.Series([*words, None, np.nan, pd.NA, pd.NaT, "a"], dtype=object))
    assert_alike(categories(), ["a", ""])


def test_numbers_and_truths_as_categories():
    schema = categories("yes", "0", "12", "-3", "0.5", "1.25", "100")
    cells = ["1", "1.0", "TRUE", "Yes.", "no", "-0", "0.00", "012", "+12.", "12,0", "120", "1.2", "-3.0", "3", ".5"]
    assert_alike(schema, [*cells, ",5", "0,50", "1.250", "1.205", "10", "100.0", "1000"])
    for typed in ([True, False], [1, 12, -3, 7], [0.5, np.nan, 100.0, 1.25], pd.Categorical([12, 0, None])):
        assert_alike(schema, typed)


@given(st.lists(st.text("aB1 0.,-+é'\\[(*", max_size=4), min_size=12, max_size=12))
def test_any_short_texts(texts):
    levels = {value_key(text): tidy(text) for text in texts[:6] if value_key(text) not in MISSING}
    assert_alike(categories(*levels.values()), [*texts, *(f"{text.swapcase()}." for text in texts)])


def test_iso_dates():
    schema = schema_of("date", origin=19_000.0)
    days = pd.Series(pd.date_range("1899-12-01", "2101-01-01", freq="997h"))
    cells = ["2024-02-29", "2023-02-29", "2024-04-31", "2024-01-00", "2024-03", "2024-01-31T09:30", "", "soon", None]
    times = ["T23:59:59.25Z", " 01:00:00+05:30", "T22:15:00-08:00", " 10:00:00+02"]
    assert_alike(schema, [*cells, *(f"2024-12-31{time}" for time in times)])
    for typed in (days, days.dt.date, days[-500:].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")):
        assert_alike(schema, typed.astype(object))


def test_a_date_in_another_form_stops_the_run_and_is_no_gap():
    with pytest.raises(Exception, match="The column 'x' takes ISO dates"):
        served(session_of(schema_of("date")), {"x": ["2024-01-31", "31/01/2024"]})


def test_vectors():
    schema, rows = schema_of("block", 3), np.array([[1, 2, 3], [np.inf, np.nan, 0.5]], np.float32)
    np.testing.assert_array_equal(served(session_of(schema), rows)[0], encode_all(schema, {"x": rows}))
