"""What a text file leaves open about a model's categories: padding, and codes that look like numbers or truths."""

import catboost
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.tables import X_of, ask, with_site

PLAIN, PADDED = ("north", "south"), ("north   ", " south")


def listing():
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["site"]), remainder="passthrough")
    return make_pipeline(encode, LogisticRegression())


def voting():
    return VotingClassifier([("only", listing())], voting="soft")


def boosted():
    return catboost.CatBoostClassifier(30, cat_features=["site"], verbose=0, allow_writing_files=False, thread_count=1)


def fitted(make, sites):
    train = with_site(2, sites=sites)
    return make().fit(X_of(train), train.y)


def saved(seed, sites, suffix="csv"):
    frame, path = with_site(seed, sites=sites), f"{seed}.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path, index=False)
    return path


def assert_scores(asked, model, sites):
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(with_site(1, sites=sites))), atol=1e-9)


pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.parametrize("make", [listing, voting, boosted])]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_padding_that_only_the_target_has_reaches_the_model_and_is_named(make, suffix):
    model = fitted(make, PLAIN)
    asked = ask(model, saved(0, PLAIN, suffix), saved(1, PADDED, suffix))
    assert_scores(asked, model, PADDED)
    assert "The target pads 'site'" in asked.said


@pytest.mark.parametrize("learned", [PLAIN, PADDED])
def test_padding_in_both_files_is_kept_if_the_model_learned_it(make, learned):
    model = fitted(make, learned)
    asked = ask(model, saved(0, PADDED), saved(1, PADDED))
    assert_scores(asked, model, learned)
    assert "pads" not in asked.said


def test_spaces_after_every_comma_are_the_files_layout(make, here):
    model, target = fitted(make, PLAIN), here / saved(1, PLAIN)
    target.write_text(target.read_text().replace(",", ", "))
    asked = ask(model, saved(0, PLAIN), target)
    assert_scores(asked, model, PLAIN)
    assert "pads" not in asked.said


def test_a_padded_source_file_beside_a_target_of_plain_categories(make):
    model, target = fitted(make, PLAIN), with_site(1).astype({"site": pd.CategoricalDtype(PLAIN)})
    assert_scores(ask(model, saved(0, PADDED), target), model, PLAIN)


@pytest.mark.parametrize("sites", [("3", "10"), ("true", "false")])
def test_categories_that_look_like_numbers_or_truths(make, sites):
    model = fitted(make, sites)
    assert_scores(ask(model, saved(0, sites), saved(1, sites)), model, sites)


@pytest.mark.parametrize("spaced", [False, True])
def test_a_stray_space_in_the_source_does_not_excuse_the_targets_padding(make, here, spaced):
    model, sites = fitted(make, PLAIN), PLAIN if spaced else PADDED
    source, target = here / saved(0, PLAIN), here / saved(1, sites)
    source.write_text(source.read_text().replace("north", "north ", 1))
    target.write_text(target.read_text().replace(",", ", " if spaced else ","))
    asked = ask(model, source, target)
    assert_scores(asked, model, sites)
    assert ("The target pads 'site'" in asked.said) != spaced
