"""Frames for tests: a fixed table of people, and a strategy for awkward ones."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from shiftgauge.core.notes import collect
from shiftgauge.data.intake import read_study


def people(seed, n=40):
    """A table with one column of each common type, and the label "y"."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(20, 80, n),
            "income": rng.normal(30_000, 9_000, n).round(2),
            "score": rng.normal(0, 2, n).round(3),
            "home town": rng.choice(["Zürich", "São Paulo", "Oslo"], n),
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 600, n), "D"),
            "member": rng.random(n) < 0.5,
            "y": np.resize(["good", "bad"], n),
        }
    )


def read(source, target, **options):
    """The study, labelled by "y" unless told otherwise, and what was said about it."""
    with collect() as log:
        return read_study(source, target, **{"label": "y", **options}), log


def assert_same(study, other):
    """Two studies hold the same features, labels and units."""
    np.testing.assert_array_equal(study.schema.classes, other.schema.classes)
    for a, b in zip((*study.sources, study.target), (*other.sources, other.target), strict=True):
        np.testing.assert_array_equal(a.X, b.X)
        np.testing.assert_array_equal(a.units, b.units)
        np.testing.assert_array_equal(getattr(a, "y", None), getattr(b, "y", None))


COLUMNS = {
    "float": lambda rng, n: rng.normal(size=n),
    "half": lambda rng, n: rng.normal(size=n).astype(np.float16),
    "huge": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-40, 40),
    "infinite": lambda rng, n: rng.choice([np.inf, -np.inf, 0.5, 2.0], n),
    "int": lambda rng, n: rng.integers(-3, 9, n),
    "nullable": lambda rng, n: pd.array(rng.integers(0, 5, n), dtype="Int64"),
    "bool": lambda rng, n: rng.random(n) < 0.3,
    "constant": lambda rng, n: np.full(n, 7),
    "empty": lambda rng, n: np.full(n, np.nan),
    "counter": lambda rng, n: np.arange(n),
    "word": lambda rng, n: rng.choice(["red", "Red ", "green", "bleu é", "?"], n),
    "categorical": lambda rng, n: pd.Categorical(rng.choice(["a", "b", "c"], n)),
    "codes": lambda rng, n: [f"c{code}" for code in rng.integers(0, 300, n)],
    "digits": lambda rng, n: rng.choice(["1", "2.5", " 3 ", "4,5", "n/a"], n),
    "mixed": lambda rng, n: rng.choice(np.array([1, 2.5, "many", None, True], dtype=object), n),
    "date": lambda rng, n: pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, n), "s"),
    "zoned": lambda rng, n: pd.to_datetime(rng.integers(10**9, 2 * 10**9, n), unit="s", utc=True),
    "written date": lambda rng, n: [f"{day}/3/2021" for day in rng.integers(1, 29, n)],
    "duration": lambda rng, n: pd.to_timedelta(rng.integers(0, 1000, n), "s"),
    "lists": lambda rng, n: [[int(item)] for item in rng.integers(0, 3, n)],
}
CLASSES = [[0, 1], [-1, 1], [1, 2, 3], [False, True], ["no", "yes"], ["a", "b", "c", "d"], [0.5, 1.5]]


@st.composite
def frame_pairs(draw, sizes=(40, 12, 150, 10, 25, 2)):
    """A source with the label "y" and a target: mixed types, missing values, tiny and lopsided domains.

    No column is free text, so no encoder is needed.
    """
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6))
    classes = draw(st.sampled_from(CLASSES))

    def frame(kinds):
        n, missing = draw(st.sampled_from(sizes)), draw(st.sampled_from([0, 0, 0.1, 0.7]))
        columns = {f"x{i}": pd.Series(COLUMNS[kind](rng, n)) for i, kind in enumerate(kinds)}
        return pd.DataFrame({name: s.mask(rng.random(n) < missing) for name, s in columns.items()})

    source = frame(kinds)
    source["y"] = rng.choice(classes, len(source), p=rng.dirichlet(np.full(len(classes), 2)))
    if draw(st.integers(0, 3)) == 3:
        kinds = [draw(st.sampled_from(list(COLUMNS))), *kinds[1:]]
    return source, frame(kinds)
