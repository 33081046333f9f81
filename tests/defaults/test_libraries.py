"""The formats and settings of the libraries that shiftgauge works with."""

import datetime as dt
import os
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shiftgauge as sg

QUICK = {"label": "y", "effort": "fast", "quiet": True}

WORDS = [f"w{i}" for i in range(30)]

TINY = {
    "vocab_size": 32,
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "intermediate_size": 16,
    "initializer_range": 1.0,
    "pad_token_id": 1,
}


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def scored(seed, rows=200):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    p = 1 / (1 + np.exp(-2 * a))
    return pd.DataFrame({"a": a, "b": b, "p": p, "y": (rng.random(rows) < p).astype(int)})


def unlabelled(seed):
    return scored(seed).drop(columns="y")


@pytest.mark.parametrize("values", [(dt.date(2024, 1, 1), dt.date(2024, 1, 2)), (1, 2), ("a", "b")], ids=str)
def test_a_folder_that_polars_partitioned_is_read(values):
    pl = pytest.importorskip("polars")
    target = pl.from_pandas(unlabelled(1)).with_columns(part=pl.Series([values[i // 100] for i in range(200)]))
    target.write_parquet("target", partition_by="part")
    assert sg.assess(scored(0), "target", score="p", **QUICK).target_rows == 200


@pytest.mark.parametrize("partition_by", [None, "part"])
def test_a_delta_table_is_read_without_its_removed_files_and_oldest_first(partition_by):
    deltalake = pytest.importorskip("deltalake")
    for seed, mode in enumerate(["error", "overwrite", "append", "append"]):
        rows = unlabelled(seed).assign(part=f"p {9 - seed}")
        deltalake.write_deltalake("delta", rows, mode=mode, partition_by=partition_by)
    result = sg.assess(scored(0), "delta", score="p", **QUICK)
    assert list(result.predictions) == list(pd.concat(map(unlabelled, (1, 2, 3))).p > 0.5)
    assert sg.monitor(scored(0), "delta", score="p", every=200, **QUICK).target_rows == 600


@pytest.mark.parametrize("mark", ["_delta_log/00.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties"])
@pytest.mark.parametrize("given", ["lake", "lake/table", "lake/table/day=1"])
def test_the_files_of_a_versioned_table_are_never_read_without_its_log(mark, given):
    Path("lake/table/day=1").mkdir(parents=True)
    unlabelled(1).to_parquet("lake/table/day=1/removed.parquet")
    Path("lake/table", mark).parent.mkdir()
    Path("lake/table", mark).write_text("{}")
    with pytest.raises(sg.InputError, match="(Delta|Iceberg|Hudi) table"):
        sg.assess(scored(0), given, score="p", **QUICK)


def uuid_log():
    duckdb = pytest.importorskip("duckdb")
    rng = np.random.default_rng(0)
    rows = scored(1).assign(id=[str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(200)])
    rows[["id", "y"]].to_csv("labels.csv", index=False)
    duckdb.sql("copy (select id::uuid as id, a, b, p from rows) to 'log.parquet'")


def test_monitor_takes_parquet_uuids_as_identifiers():
    uuid_log()
    history = sg.monitor(scored(0), "log.parquet", score="p", id="id", labels="labels.csv", every=200, **QUICK)
    assert history.windows[0].labelled_rows == 200


def test_sparks_int96_timestamps_do_not_wrap_round():

    def rows(seed):
        days = np.random.default_rng(seed).integers(0, 300, 200)
        ends = [dt.datetime(9999, 12, 31) if d < 150 else dt.datetime(2024, 1, 1) + dt.timedelta(int(d)) for d in days]
        return pa.Table.from_pandas(scored(seed)).append_column("valid_to", pa.array(ends, pa.timestamp("us")))

    pq.write_table(rows(0), "source.parquet")
    pq.write_table(rows(1), "target.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert sg.assess("source.parquet", "target.parquet", score="p", **QUICK).verdict == "no_shift"


def test_an_arrow_dictionary_may_hold_a_null():
    def rows(seed):
        kinds = pa.array(np.random.default_rng(seed).choice(np.array(["a", "b", None]), 200))
        return pa.Table.from_pandas(scored(seed)).append_column("kind", kinds.dictionary_encode(null_encoding="encode"))

    assert sg.assess(rows(0), rows(1), score="p", **QUICK).target_rows == 200


def tokenizer(**options):
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers

    plain = Tokenizer(models.WordLevel({word: i for i, word in enumerate(["[UNK]", "[PAD]", *WORDS])}, "[UNK]"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=plain, unk_token="[UNK]", pad_token="[PAD]", **options)


def encoder(seed=0):
    import torch
    import transformers

    torch.manual_seed(seed)
    transformers.BertModel(transformers.BertConfig(**TINY)).save_pretrained(folder := f"bert{seed}")
    tokenizer(model_max_length=64).save_pretrained(folder)
    return folder


def texts(seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"text": [" ".join(rng.choice(WORDS, 30)) for _ in range(60)], "y": rng.choice(["neg", "pos"], 60)}
    )


def classifier(family, settings, own_tokenizer, **options):
    transformers = pytest.importorskip("transformers")
    import torch

    torch.manual_seed(1)
    config = getattr(transformers, f"{family}Config")(**{"id2label": {0: "neg", 1: "pos"}} | settings)
    model = getattr(transformers, f"{family}ForSequenceClassification")(config).eval()
    return transformers.pipeline("text-classification", model=model, tokenizer=own_tokenizer, device="cpu", **options)


def check_answers(pipeline, target):
    own = [each["label"] for each in pipeline(target.text.tolist())]
    assert list(sg.assess(texts(0), target[["text"]], model=pipeline, encoder=encoder(), **QUICK).predictions) == own


def test_a_pipeline_keeps_its_own_max_length():
    check_answers(classifier("Bert", TINY, tokenizer(model_max_length=512), truncation=True, max_length=8), texts(1))


def test_roberta_gets_two_tokens_fewer_than_its_positions():
    target = texts(1)
    target.loc[5, "text"] = " ".join(WORDS * 20)
    settings = TINY | {"max_position_embeddings": 514}
    check_answers(classifier("Roberta", settings, tokenizer(), truncation=True, max_length=512), target)


def test_two_outputs_of_a_pipeline_may_share_a_label():
    settings = TINY | {"id2label": {0: "neg", 1: "neg", 2: "pos", 3: "pos"}}
    check_answers(classifier("Bert", settings, tokenizer(model_max_length=512)), texts(1))


def save_router(seed):
    library = pytest.importorskip("sentence_transformers")
    from sentence_transformers import models

    sides = ([models.Transformer(encoder(seed)), models.Pooling(16)] for _ in range(2))
    model = library.SentenceTransformer(modules=[models.Router.for_query_document(*sides)], device="cpu")
    model.save("router", create_model_card=False)
    return model


def test_a_retrained_router_encoder_is_not_served_from_the_cache():
    from shiftgauge.data.encoders.frozen import _tower, choose_encoder

    save_router(1)
    choose_encoder("router", "text").embed(["w1 w2"])
    retrained = save_router(2)
    _tower.cache_clear()  # As in a new process.
    assert np.allclose(choose_encoder("router", "text").embed(["w1 w2"]), retrained.encode(["w1 w2"]), atol=1e-4)


def test_a_router_encoder_with_pickled_weights_is_refused():
    import torch
    from safetensors.torch import load_file

    from shiftgauge.data.encoders.frozen import choose_encoder

    save_router(1)
    for path in list(Path("router").rglob("model.safetensors")):
        torch.save(load_file(path), path.with_name("pytorch_model.bin"))
        path.unlink()
    with pytest.raises(sg.InputError):
        choose_encoder("router", "text")


def test_efficientnet_gets_pixels_on_its_processors_scale():
    transformers = pytest.importorskip("transformers")
    from PIL import Image

    from shiftgauge.data.encoders.framing import Framing

    processor = transformers.EfficientNetImageProcessor(size={"height": 32, "width": 32})
    processor.save_pretrained("efficientnet")
    theirs = processor(Image.new("RGB", (40, 40), (230,) * 3), return_tensors="pt").pixel_values[0, :, 0, 0]
    framing = Framing.of(Path("efficientnet"))
    assert np.allclose((230 / 255 - np.array(framing.mean)) / framing.std, theirs, atol=1e-3)


@pytest.mark.parametrize("ordered", [True, False], ids=["an ordered category", "beside an integer-coded one"])
def test_lightgbm_gets_its_categories_from_a_csv_file(ordered):
    import lightgbm

    def rows(seed):
        plain = scored(seed).drop(columns="p")
        return plain.assign(size=np.where(plain.a > 0, "large", "small"), shop=(3 * plain.b.abs()).astype(int))

    types = {"size": pd.CategoricalDtype(["small", "large"], ordered)}
    train, target = rows(2).astype(types), rows(1).drop(columns="y")
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)
    model.fit(train.drop(columns="y"), train.y, categorical_feature="auto" if ordered else ["size", "shop"])
    rows(0).to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    result = sg.assess("source.csv", "target.csv", model=model, **QUICK)
    assert list(result.predictions) == list(model.predict(target.astype(types)))


def test_a_call_works_under_joblibs_multiprocessing_backend():
    import joblib

    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert sg.assess(scored(0), unlabelled(1), score="p", **QUICK).target_rows == 200


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_run_that_waits_for_the_state_can_be_stopped():
    sg.monitor(scored(0), unlabelled(1), score="p", every=200, state="watch", **QUICK)
    other = sqlite3.connect("watch/monitor.sqlite", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    waiting = subprocess.Popen(
        [sys.executable, "-m", "shiftgauge", "monitor", "--state", "watch"], stderr=subprocess.PIPE
    )
    try:
        files, until = Path(f"/proc/{waiting.pid}/fd"), time.time() + 60
        while time.time() < until and not any("monitor.sqlite" in os.path.realpath(f) for f in files.iterdir()):
            time.sleep(0.2)
        time.sleep(1)
        waiting.send_signal(signal.SIGTERM)
        assert waiting.wait(5) == 143 and b"Waiting for another run" in waiting.stderr.read()
    finally:
        other.close()
        waiting.kill()
        waiting.wait()


def test_output_that_windows_redirects_may_name_any_column():
    scored(0).rename(columns={"a": "Δt"}).to_csv("source.csv", index=False)
    unlabelled(1).eval("a = 5 * a + 9").rename(columns={"a": "Δt"}).to_csv("target.csv", index=False)
    command = ["-m", "shiftgauge", "assess", "source.csv", "--target", "target.csv", "--label", "y", "--effort", "fast"]
    done = subprocess.run(
        [sys.executable, *command], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0, done.stderr[-300:]


def test_a_model_without_positions_sets_no_token_limit():
    settings = {"vocab_size": 32, "d_model": 16, "n_layer": 1, "n_head": 1, "d_inner": 16, "initializer_range": 1.0}
    check_answers(classifier("XLNet", settings, tokenizer()), texts(1))


def test_roberta_is_cut_to_its_own_limit_where_nobody_names_one():
    target, settings = texts(1), TINY | {"max_position_embeddings": 34}
    target.loc[5, "text"] = " ".join(WORDS * 20)
    pipeline = classifier("Roberta", settings, tokenizer())
    own = [each["label"] for each in pipeline(target.text.tolist(), truncation=True, max_length=32)]
    assert list(sg.assess(texts(0), target[["text"]], model=pipeline, encoder=encoder(), **QUICK).predictions) == own


@pytest.mark.parametrize("settings", [{"rescale_offset": True, "rescale_factor": 1 / 127.5}, {"do_rescale": False}])
def test_pixels_are_rescaled_as_the_processor_says(settings):
    transformers = pytest.importorskip("transformers")
    from PIL import Image

    from shiftgauge.data.encoders.framing import Framing

    processor = transformers.EfficientNetImageProcessor(size={"height": 32, "width": 32}, **settings)
    processor.save_pretrained("efficientnet")
    theirs = processor(Image.new("RGB", (40, 40), (230,) * 3), return_tensors="pt").pixel_values[0, :, 0, 0]
    framing = Framing.of(Path("efficientnet"))
    assert np.allclose((230 / 255 - np.array(framing.mean)) / framing.std, theirs, atol=1e-3)
    assert Framing.of(Path("efficientnet"), own_scale=False).std == [0.5] * 3  # As older saved models have it.


def test_lightgbm_with_an_ordered_category_and_an_integer_coded_one():
    """It lists as many categorical features as pandas categoricals, and they are other columns."""
    import lightgbm

    def rows(seed):
        plain = scored(seed).drop(columns="p")
        return plain.assign(size=np.where(plain.a > 0, "large", "small"), shop=(3 * plain.b.abs()).astype(int))

    types = {"size": pd.CategoricalDtype(["small", "large"], True)}
    train, target = rows(2).astype(types).drop(columns="a"), rows(1).drop(columns=["y", "a"])
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1)
    model.fit(train.drop(columns="y"), train.y, categorical_feature=["shop"])
    rows(0).drop(columns="a").to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    result = sg.assess("source.csv", "target.csv", model=model, **QUICK)
    assert list(result.predictions) == list(model.predict(target.astype(types)))


def test_a_poisson_booster_of_catboost_predicts_counts():
    catboost = pytest.importorskip("catboost")
    rows = [scored(seed)[["a", "b"]].eval("y = exp(a + 1) // 1") for seed in range(3)]
    settings = {"loss_function": "Poisson", "iterations": 30, "verbose": 0, "allow_writing_files": False}
    booster = catboost.train(catboost.Pool(rows[2][["a", "b"]], rows[2].y), settings)
    result = sg.assess(rows[0], rows[1][["a", "b"]], model=booster, task="regression", **QUICK)
    assert np.allclose(result.predictions, np.exp(booster.predict(rows[1][["a", "b"]])), rtol=1e-5)


def test_lightgbms_empty_category_comes_from_an_empty_cell():
    import lightgbm

    def rows(seed):
        plain = scored(seed).drop(columns="p")
        return plain.drop(columns="a").assign(kind=np.where(plain.a > 0.5, "", np.resize(["x", "y"], 200)))

    train, target = rows(2).astype({"kind": "category"}), rows(1).drop(columns="y")
    model = lightgbm.LGBMClassifier(n_estimators=5, min_data_per_group=5, verbose=-1)
    model.fit(train.drop(columns="y"), train.y)
    rows(0).to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    result = sg.assess("source.csv", "target.csv", model=model, **QUICK)
    assert list(result.predictions) == list(model.predict(target.astype({"kind": "category"})))
