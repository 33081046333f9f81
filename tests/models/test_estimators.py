"""scikit-learn's estimators and the boosting libraries', fitted and not."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import dump_svmlight_file
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import shiftgauge as sg
from tests.tables import FAST, FEATURES, X_of, ask, reviews, table, three_classes, with_site

QUIET_CAT = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
QUIET_LIGHT = {"verbose": -1, "n_jobs": 1}
TREES = {
    "catboost": lambda **more: catboost.CatBoostClassifier(30, **QUIET_CAT, **more),
    "lightgbm": lambda: lightgbm.LGBMClassifier(**QUIET_LIGHT),
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=30, enable_categorical=True),
}
WRAPPERS = {
    "bare": lambda model: model,
    "pipeline": lambda model: make_pipeline("passthrough", model),
    "search": lambda model: GridSearchCV(model, {}, cv=2),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2),
    "bagged": lambda model: BaggingClassifier(model, 2, max_features=3, random_state=0),
}


def one_hot(*columns):
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), list(columns)), remainder="passthrough")
    return make_pipeline(encode, LogisticRegression())


def saved(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return [folder / f"{name}.csv" for name in frames]


@pytest.mark.parametrize(
    ("library", "wrapper"),
    [
        *((name, "bare") for name in TREES),
        ("catboost", "pipeline"),
        *(("lightgbm", name) for name in list(WRAPPERS)[1:]),
    ],
)
def test_columns_come_in_the_order_of_the_fit(library, wrapper):
    names = ["net pay", "net debt", "car age", "home age"]
    train, source, target = (table(seed).set_axis([*names, "y"], axis=1) for seed in range(3))
    model = WRAPPERS[wrapper](TREES[library]()).fit(train[names], train.y)
    asked = ask(model, source.assign(extra=0.5).iloc[:, ::-1], target.assign(extra=0.5).iloc[:, ::-1])
    assert asked.predictions == model.predict(target[names]).tolist()
    np.testing.assert_allclose(asked.scores, model.predict_proba(target[names]))


@pytest.mark.parametrize("library", TREES)
def test_a_column_that_the_model_needs_is_named(library):
    model = TREES[library]().fit(X_of(table(2)).rename(columns={"x3": "x33"}), table(2).y)
    with pytest.raises(sg.InputError, match="fitted on 'x33'.*Did you mean 'x3'"):
        ask(model, table(0), table(1))


@pytest.mark.parametrize("library", TREES)
def test_a_model_of_arrays_takes_frames_and_the_reverse(library):
    train, source, target = map(table, range(3))
    of_arrays, of_frames = (TREES[library]().fit(rows, train.y) for rows in (X_of(train).to_numpy(), X_of(train)))
    expected = of_frames.predict(X_of(target)).tolist()
    assert ask(of_arrays, source.assign(id=range(200)), target.assign(id=range(200))).predictions == expected
    assert ask(of_frames, (X_of(source).to_numpy(), source.y), X_of(target).to_numpy()).predictions == expected


def booster(library, rows, y):
    many = len(set(y)) > 2
    if library == "xgboost":
        settings = {"objective": "multi:softprob", "num_class": 3} if many else {"objective": "binary:logistic"}
        model = xgboost.train(settings, xgboost.DMatrix(rows, y, enable_categorical=True), 20)
        return model, lambda new: model.predict(xgboost.DMatrix(new, enable_categorical=True))
    if library == "lightgbm":
        settings = {"objective": "multiclass", "num_class": 3} if many else {"objective": "binary"}
        model = lightgbm.train(settings | QUIET_LIGHT, lightgbm.Dataset(rows, y), 20)
        return model, model.predict
    settings = {"loss_function": "MultiClass" if many else "Logloss", "iterations": 20}
    model = catboost.train(catboost.Pool(rows, y, list(rows.select_dtypes("category"))), settings | QUIET_CAT)
    return model, lambda new: model.predict(new, "Probability")


@pytest.mark.parametrize("library", TREES)
@pytest.mark.parametrize("make", [table, three_classes])
def test_native_boosters(library, make):
    train, source, target = map(make, range(3))
    classes, y = np.unique(train.y, return_inverse=True)
    model, predict = booster(library, X_of(train), y)
    asked, own = ask(model, source.iloc[:, ::-1], target), predict(X_of(target))
    own = np.column_stack([1 - own, own]) if own.ndim == 1 else own
    np.testing.assert_allclose(asked.scores, own)
    assert asked.probabilities and asked.predictions == classes[own.argmax(axis=1)].tolist()


@pytest.mark.parametrize("library", TREES)
@pytest.mark.parametrize("sites", [("north", "south"), (20, 10), ("01", "02")], ids=str)
def test_a_files_cells_become_the_categories_of_the_fit(tmp_path, library, sites):
    train, source, target = (with_site(seed, sites=sites).astype({"site": "category"}) for seed in range(3))
    target = target[target.site == sorted(sites)[1]]  # Alone, it would get the other's code.
    model, predict = booster(library, X_of(train), train.y)
    own = predict(X_of(target))
    asked = ask(model, *saved(tmp_path, source=source, target=target))
    np.testing.assert_allclose(asked.scores[:, 1], own if own.ndim == 1 else own[:, 1], atol=1e-6)


@pytest.mark.parametrize(
    "sites", [("1", "2"), ("01", "02"), (" north", " south"), ("?", "none"), (1, 2), (True, False)], ids=str
)
def test_a_pipeline_gets_a_files_categories_as_it_learnt_them(tmp_path, sites):
    train, source, target = (with_site(seed, sites=sites) for seed in range(3))
    model = one_hot("site").fit(X_of(train), train.y)
    asked = ask(model, *saved(tmp_path, source=source, target=target))
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(target)), atol=1e-9)


def test_a_category_of_digits_with_one_word_stays_text(tmp_path):
    train, source, target = (with_site(seed, 400, ("1", "2")).astype({"site": object}) for seed in range(3))
    train.loc[0, "site"] = source.loc[0, "site"] = "other"
    model = one_hot("site").fit(X_of(train), train.y)
    for given in ((source, target), saved(tmp_path, source=source, target=target)):
        assert ask(model, *given).predictions == model.predict(X_of(target)).tolist()


def test_a_category_in_a_new_spelling_breaks_the_model_here_as_it_does_in_use():
    train, source, target = (with_site(seed, 600) for seed in range(3))
    model, target = one_hot("site").fit(X_of(train), train.y), target.assign(site=target.site.str.upper())
    result = sg.assess(source, target, label="y", model=model, **FAST)
    assert result.predictions.tolist() == model.predict(X_of(target)).tolist()
    assert result.verdict == "harmful" and "as written" in " ".join(result.notes)


@pytest.mark.parametrize("parsed", [False, True])
def test_a_files_dates_come_as_text_or_as_dates(tmp_path, parsed):
    def rows(seed):
        frame = table(seed)
        day = pd.Timestamp("2024-01-01") + pd.to_timedelta((frame.x0 * 50).round() + 180, "D")
        return frame.assign(day=day if parsed else day.dt.strftime("%Y-%m-%d"))[["day", "y"]]

    month = (lambda d: d.day.dt.month.to_frame()) if parsed else (lambda d: d.day.str[5:7].astype(int).to_frame())
    model = make_pipeline(FunctionTransformer(month), LogisticRegression()).fit(X_of(rows(2)), rows(2).y)
    asked = ask(model, *saved(tmp_path, source=rows(0), target=rows(1)))
    assert asked.predictions == model.predict(X_of(rows(1))).tolist() and "fails" not in asked.said


def test_a_model_that_fails_on_a_stray_cell_gets_a_gap_and_a_warning():
    train, source, target = map(table, range(3))
    model, dirty = TREES["lightgbm"]().fit(X_of(train), train.y), target.astype({"x0": object})
    dirty.loc[0, "x0"], target.loc[0, "x0"] = "n/a", np.nan
    asked = ask(model, source, dirty)
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(target)))
    assert "fails on the rows as they are" in asked.said


def test_columns_with_other_roles_still_reach_a_model_that_was_fitted_on_them():
    train, whole = with_site(2), with_site(0, 400)
    model = one_hot("site").fit(X_of(train), train.y)
    asked = ask(model, whole, "south", domain="site", drop="x3")
    assert asked.predictions == model.predict(X_of(whole[whole.site == "south"])).tolist()


def test_a_pipeline_of_polars_gets_polars():
    train, source, target = (pl.from_pandas(table(seed)) for seed in range(3))
    total = FunctionTransformer(lambda rows: rows.select(pl.col("x0") + pl.col("x1")))
    model = make_pipeline(total, LogisticRegression()).fit(train.drop("y"), train["y"])
    assert ask(model, source, target).predictions == model.predict(target.drop("y")).tolist()


@pytest.mark.parametrize("form", ["column", "list", "beside others"])
@pytest.mark.parametrize("fitted", [True, False])
def test_text_pipelines(form, fitted, text_encoder):
    (texts, y), (new, truth) = reviews(0, 150), reviews(1)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    more = {"stars": 0.5} if form == "beside others" else {}
    source, target = pd.DataFrame({"review": texts, **more, "y": y}), pd.DataFrame({"review": new, **more})
    given = (
        {"source": (texts, y), "target": new} if form == "list" else {"source": source, "target": target, "label": "y"}
    )
    result = sg.assess(**given, model=model.fit(*reviews(2)) if fitted else model, encoder=text_encoder, **FAST)
    assert result.predictions.tolist() == result.model.predict(new).tolist() == truth.tolist()


def test_a_model_may_know_a_class_that_the_source_lacks():
    train, source, target = map(three_classes, range(3))
    model = LogisticRegression().fit(X_of(train), train.y)
    result = sg.assess(source[source.y != "b"], target, label="y", model=model, **FAST)
    assert result.predictions.tolist() == model.predict(X_of(target)).tolist()
    assert result.source_accuracy.value == pytest.approx(
        model.score(X_of(source)[source.y != "b"], source.y[source.y != "b"])
    )
    assert "knows the class 'b'" in " ".join(result.warnings)


@pytest.mark.parametrize("labels", [("a", "b", "c"), (1, 2, 3), (-1, 0, 1)], ids=str)
def test_a_model_of_label_codes_is_matched_in_sorted_order(labels):
    train, source, target = (three_classes(seed, labels) for seed in range(3))
    model = TREES["xgboost"]().fit(X_of(train), np.searchsorted(labels, train.y))
    asked = ask(model, source, target)
    assert asked.predictions == np.array(labels)[model.predict(X_of(target))].tolist()
    assert "matched as follows" in asked.said


@pytest.mark.parametrize("library", TREES)
def test_unfitted_trees_take_words_for_labels(library):
    source, target = (with_site(seed).assign(y=lambda d: np.where(d.y, "yes", "no")) for seed in range(2))
    result = sg.assess(source, target, label="y", model=TREES[library](), **FAST)
    assert np.mean(result.predictions == target.y) > 0.85
    assert result.predictions.tolist() == result.model.predict(X_of(target)).tolist()


def test_an_embedding_column_is_spread_out_for_a_model_of_arrays():
    train, source, target = map(table, range(3))
    model = LogisticRegression().fit(train[FEATURES].to_numpy(), train.y)
    packed = [pd.DataFrame({"vector": list(each[FEATURES].to_numpy()), "y": each.y}) for each in (source, target)]
    assert ask(model, *packed).predictions == model.predict(target[FEATURES].to_numpy()).tolist()


def test_what_is_no_classifier_of_these_labels_is_refused():
    train, source = three_classes(2), three_classes(0, ("x", "y", "z"))
    with pytest.raises(sg.InputError, match="none of the source's classes"):
        ask(LogisticRegression().fit(X_of(train), train.y), source, source)
    with pytest.raises(sg.InputError, match="regressor"):
        ask(LinearRegression().fit(X_of(train), train.x0), source, source)


CODES = [("10%", "25%"), ("$10", "$25"), ("NA", "EU"), ("007", "010"), ("1 day", "2 days"), (None, "a")]


@pytest.mark.parametrize("sites", CODES, ids=str)
def test_a_listed_category_is_matched_by_what_is_written(tmp_path, sites):
    train, source, target = (with_site(seed).assign(site=pd.Series(sites * 100, dtype=object)) for seed in range(3))
    model = one_hot("site").fit(X_of(train), train.y)
    asked = ask(model, *saved(tmp_path, source=source, target=target))
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(target)), atol=1e-9)


@pytest.mark.parametrize("sites", CODES[:4], ids=str)
@pytest.mark.parametrize("by_pandas", [False, True])
def test_where_a_model_lists_nothing_the_source_shows_how_it_read_a_file(tmp_path, sites, by_pandas):
    frames = dict(zip(("train", "source", "target"), (with_site(seed, sites=sites) for seed in range(3)), strict=True))
    paths = saved(tmp_path, **frames)
    train, _, target = map(pd.read_csv, paths) if by_pandas else frames.values()
    records = FunctionTransformer(lambda rows: rows.assign(site=rows.site.map(str)).to_dict("records"))
    model = make_pipeline(records, DictVectorizer(), LogisticRegression()).fit(X_of(train), train.y)
    np.testing.assert_allclose(ask(model, *paths[1:]).scores, model.predict_proba(X_of(target)), atol=1e-9)


def test_money_in_a_file_reaches_a_model_of_numbers(tmp_path):
    train, source, target = ((table(seed) * [1000, 1000, 1, 1, 1]).round(2) for seed in range(3))
    model = LogisticRegression().fit(X_of(train), train.y)
    paths = saved(tmp_path, source=source, target=target.assign(x0=target.x0.map("${:,.2f}".format)))
    np.testing.assert_allclose(ask(model, *paths).scores, model.predict_proba(X_of(target)), atol=1e-9)


@pytest.mark.parametrize("days", [20, 300], ids=["one offset", "summer time"])
def test_a_files_times_keep_their_own_clock(tmp_path, days):
    def rows(seed):
        hours = np.random.default_rng(seed).integers(0, 24 * days, 200)
        at = pd.Series(pd.Timestamp("2023-01-01", tz="America/New_York") + pd.to_timedelta(hours, "h"))
        return pd.DataFrame({"at": at, "y": at.dt.hour > 11})

    asked = ask(lambda frame: frame["at"].dt.hour > 11, *saved(tmp_path, source=rows(0), target=rows(1)))
    assert asked.predictions == rows(1).y.tolist()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_full_svmlight_file_is_sparse_or_dense_as_the_model_was_fitted(tmp_path, form):
    rows = [X_of(table(seed)).round(2).mask(lambda f: f.abs() < 0.4, 0).to_numpy(np.float32) for seed in range(3)]
    labels = [(each[:, 0] * each[:, 1] > 0).astype(int) for each in rows]
    model = TREES["xgboost"]().fit(form(rows[2]), labels[2])
    for i in range(2):
        dump_svmlight_file(rows[i], labels[i], str(tmp_path / f"{i}.svm"), zero_based=False)
    asked = ask(model, tmp_path / "0.svm", tmp_path / "1.svm", label=None)
    np.testing.assert_allclose(asked.scores, model.predict_proba(form(rows[1])), atol=1e-6)


def test_classes_in_an_order_of_the_models_own_are_read_from_the_source():
    train, source, target = map(three_classes, range(3))
    model, _ = booster("xgboost", X_of(train), train.y.map({"c": 0, "a": 1, "b": 2}))
    result = sg.assess(source, target, label="y", model=model, **FAST)
    assert np.mean(result.predictions == target.y) > 0.95 and "'c', 'a', 'b', in that order" in result.notes[0]
    model.classes_ = ["a", "b", "c"]  # What the user states is what the model predicts in use.
    result = sg.assess(source, target, label="y", model=model, **FAST)
    assert "if it predicted 'a for c'" in result.warnings[0]
    assert result.verdict == "unclear" and "wrong labels" in result.reason
    model.classes_ = ["c", "a", "b"]
    asked = ask(model, source, target)
    assert asked.said == "" and np.mean(asked.predictions == target.y) > 0.95


def test_boosters_whose_outputs_are_no_logits():
    train, source, target = (three_classes(seed, (0, 1, 2)) for seed in range(3))
    data = lightgbm.Dataset(X_of(train), train.y)
    each = lightgbm.train({"objective": "multiclassova", "num_class": 3} | QUIET_LIGHT, data, 5)
    asked = ask(each, source, target)
    assert not asked.probabilities and np.array_equal(asked.scores, each.predict(X_of(target)))
    for model in (lightgbm.train(QUIET_LIGHT, data, 5), xgboost.train({}, xgboost.DMatrix(X_of(train), train.y), 5)):
        with pytest.raises(sg.InputError, match="regressor"):
            ask(model, source, target)


def test_an_unfitted_catboost_with_categories():
    result = sg.assess(with_site(0), with_site(1), label="y", model=TREES["catboost"](cat_features=["site"]), **FAST)
    assert result.predictions.tolist() == result.model.predict(X_of(with_site(1))).tolist()


@pytest.mark.parametrize("in_file", [("source", "target"), ("target",)], ids=str)
def test_bins_that_a_file_holds_as_text(tmp_path, in_file):
    train, source, target = (table(seed).assign(x0=lambda d: pd.cut(d.x0, [-9, -1, 0, 1, 9])) for seed in range(3))
    model, given = one_hot("x0").fit(X_of(train), train.y), {"source": source, "target": target}
    given |= zip(in_file, saved(tmp_path, **{name: given[name] for name in in_file}), strict=True)
    np.testing.assert_allclose(ask(model, **given).scores, model.predict_proba(X_of(target)), atol=1e-9)


@pytest.mark.parametrize("ragged", [False, True])
def test_a_list_of_dicts_reaches_the_model_as_one(ragged):
    def records(frame):
        rows = X_of(frame).to_dict("records")
        return [{name: cell for name, cell in row.items() if not ragged or name != "x2" or cell > 0} for row in rows]

    train, source, target = map(with_site, range(3))
    model = make_pipeline(DictVectorizer(), LogisticRegression()).fit(records(train), train.y)
    asked = ask(model, (records(source), source.y), records(target))
    np.testing.assert_allclose(asked.scores, model.predict_proba(records(target)))


def test_codes_with_a_rare_word_are_pointed_out(tmp_path):
    train, source, target = (with_site(seed, sites=["3", "10"] * 20 + ["5+"]) for seed in range(3))
    model, paths = (
        TREES["catboost"](cat_features=["site"]).fit(X_of(train), train.y),
        saved(tmp_path, a=source, b=target),
    )
    with pytest.raises(sg.InputError, match="numbers of 'site' were left empty"):
        ask(model, *paths)
    assert ask(model, *paths, types={"site": "category"}).predictions == model.predict(X_of(target)).tolist()


def test_an_accent_stored_in_another_way_is_pointed_out():
    source, target = with_site(0, sites=("Z\u00fcrich", "Oslo")), with_site(1, sites=("Zu\u0308rich", "Oslo"))
    assert "gets them as written" in ask(one_hot("site").fit(X_of(source), source.y), source, target).said


@pytest.mark.parametrize(
    ("by_name", "partitions", "refused"),
    [(False, ["x0", "y"], True), (True, ["x0", "y"], False), (False, ["y"], False), (False, None, False)],
)
def test_a_partition_column_that_a_model_gets_by_position_is_refused(tmp_path, by_name, partitions, refused):
    source, target = (table(seed).assign(x0=np.resize([0, 1, 2], 200)) for seed in range(2))
    form = X_of if by_name else lambda frame: X_of(frame).to_numpy()
    model = LogisticRegression().fit(form(source), source.y)
    source.to_parquet(tmp_path / "source.parquet", partition_cols=partitions)
    if refused:
        with pytest.raises(sg.InputError, match="do not record where 'x0' stood"):
            ask(model, tmp_path / "source.parquet", target)
    else:
        assert ask(model, tmp_path / "source.parquet", target).predictions == model.predict(form(target)).tolist()


def test_a_partitioned_target_takes_the_order_of_the_source(tmp_path):
    source, target = (table(seed).assign(x0=np.repeat([0, 1], 100)) for seed in range(2))
    model = LogisticRegression().fit(X_of(source).to_numpy(), source.y)
    target.to_parquet(tmp_path / "target", partition_cols=["x0"])
    asked = ask(model, source, tmp_path / "target")
    assert asked.predictions == model.predict(X_of(target).to_numpy()).tolist()
    assert "partition" not in asked.said
