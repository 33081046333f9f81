"""Over frames of mixed types, gaps and column orders, assess takes a model to say what its own predict says."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import shiftgauge as sg
from tests.tables import FAST

NUMBERS = {
    "float": lambda rng, n: rng.normal(size=n),
    "single": lambda rng, n: rng.normal(size=n).astype(np.float32),
    "offset": lambda rng, n: 1.7e9 + rng.normal(size=n) * 1e4,
    "int": lambda rng, n: rng.integers(-3, 9, n),
    "nullable": lambda rng, n: pd.array(rng.integers(0, 5, n), dtype="Int64"),
    "counter": lambda rng, n: np.arange(n),
    "flag": lambda rng, n: pd.array(rng.random(n) < 0.4, dtype="boolean"),
    "empty": lambda rng, n: np.full(n, np.nan),
}
# Spellings that shiftgauge's own features take for one value, or for none, and that a model tells apart.
WORDS = {
    "spellings": ["red", "Red", " red", "red."],
    "digits": ["1", "01", "1.0", "2"],
    "truths": ["yes", "true", "no", "1"],
    "gaps": ["?", "none", "-", "n/a", "x"],
    "codes": [3, 10, 200],
}


@st.composite
def studies(draw):
    """Rows to fit on, a source and a target. The last two have their own column orders and indexes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    kinds = ["float", *draw(st.lists(st.sampled_from([*NUMBERS, *WORDS]), min_size=2, max_size=5))]
    names = [f"{kind}{draw(st.sampled_from([' ', '_', ' é']))}{i}" for i, kind in enumerate(kinds)]
    classes = np.array(draw(st.sampled_from([[0, 1], [0, 1, 2], ["no", "yes"], [-1, 1]])))

    def frame(n):
        gaps = draw(st.sampled_from([0, 0.2]))
        made = (
            NUMBERS[kind](rng, n) if kind in NUMBERS else pd.Categorical(rng.choice(WORDS[kind], n), WORDS[kind])
            for kind in kinds
        )
        columns = {name: pd.Series(cells).mask(rng.random(n) < gaps) for name, cells in zip(names, made, strict=True)}
        return pd.DataFrame(columns).set_axis(rng.permutation(n))

    def shuffled(rows):
        return rows[draw(st.permutations(list(rows)))]

    fitted, source, target = frame(150), frame(60), frame(40)
    labels = [classes[rng.permutation(len(rows)) % len(classes)] for rows in (fitted, source)]
    return fitted, labels[0], shuffled(source.assign(y=labels[1])), shuffled(target)


def words(rows):
    return [name for name in rows if name.startswith(tuple(WORDS))]


def as_text(rows):
    return rows.assign(**{name: rows[name].astype(object).map(str) for name in words(rows)})


def pipeline(rows):
    numbers = make_pipeline(
        FunctionTransformer(lambda part: part.astype(float)), SimpleImputer(keep_empty_features=True)
    )
    columns = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), words(rows)), remainder=numbers)
    return make_pipeline(columns, DecisionTreeClassifier(random_state=0))


def for_catboost(rows):
    return as_text(rows).astype({name: float for name in rows if name.startswith(("nullable", "flag"))})


# Each learns random labels by heart, so that any change to a cell changes predicts.
MODELS = {
    "pipeline": (pipeline, as_text),
    "lightgbm": (
        lambda _: LGBMClassifier(min_child_samples=2, min_data_per_group=2, n_estimators=20, verbose=-1, n_jobs=1),
        None,
    ),
    "xgboost": (lambda _: XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1), None),
    "catboost": (
        lambda rows: CatBoostClassifier(
            20, cat_features=words(rows), verbose=0, allow_writing_files=False, thread_count=1
        ),
        for_catboost,
    ),
}


@pytest.mark.parametrize("library", MODELS)
@settings(max_examples=20)
@given(study=studies())
def test_assess_gives_the_models_own_predictions(library, study):
    fitted, labels, source, target = study
    make, prepare = MODELS[library]
    if prepare is not None:
        fitted, source, target = map(prepare, (fitted, source, target))
    if library == "xgboost":
        classes, labels = np.unique(labels, return_inverse=True)
        source = source.assign(y=np.searchsorted(classes, source.y))
    model = make(fitted).fit(fitted, labels)
    result = sg.assess(source, target, label="y", model=model, **FAST)
    assert result.predictions.tolist() == np.ravel(model.predict(target[list(fitted)])).tolist()
