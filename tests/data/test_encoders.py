import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from benchmarks.fine_tune import small_copy
from shiftgauge.core import libraries, notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.stream import encode_all, stream
from shiftgauge.data.encoders import disk_cache, frozen
from shiftgauge.data.encoders.frozen import DEFAULT_TO_FINE_TUNE, DEFAULTS, choose_encoder
from shiftgauge.data.encoders.sentences import SentenceTower
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.formats.images import read_images
from shiftgauge.storage.records.schema import ENCODER, dump_schema, load_encoder, load_schema
from tests.pictures import write_domain

TEXTS = ["The kettle boils quickly.", "Water heats up fast in this kettle.", "A dull novel. " * 300]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def shots(tmp_path):
    return list(read_images(write_domain(tmp_path / "shots", per_class=2), False)["image"])


@pytest.mark.parametrize(("kind", "alike", "unlike"), [("text", 1, 2), ("image", 1, 3)])
def test_the_defaults_place_like_near_like_alone_or_in_a_batch(kind, alike, unlike, shots, cache, capsys):
    encoder, items = choose_encoder(None, kind), TEXTS if kind == "text" else shots
    width = {"text": 384, "image": 768}[kind]
    assert (encoder.name, len(encoder.revision), encoder.width) == (DEFAULTS[kind], 40, width)
    X = encoder.embed(items)
    assert X.dtype == np.float32 and X.shape == (len(items), width) and X.flags.writeable
    assert np.linalg.norm(X[0] - X[alike]) < np.linalg.norm(X[0] - X[unlike])
    shutil.rmtree(cache)
    np.testing.assert_allclose(encoder.embed(items[:1]), X[:1], atol=1e-3 * X.std())
    assert capsys.readouterr().out == ""


def test_missing_and_odd_texts():
    encoder = choose_encoder(None, "text")
    X = encoder.embed([None, np.nan, pd.NA, "", " \n", "half a pair \ud83d", 12])
    np.testing.assert_allclose(np.linalg.norm(X, axis=1), [0, 0, 0, 0, 0, 1, 1], atol=1e-5)
    assert encoder.embed([]).shape == (0, 384)


def test_a_second_command_on_cached_data_loads_no_model():
    expected = choose_encoder(None, "text").embed(TEXTS)
    script = (
        "import sys; from shiftgauge.data.encoders.frozen import choose_encoder; "
        "print(choose_encoder(None, 'text').embed(sys.argv[1:]).tolist()); "
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, *TEXTS])
    assert np.array_equal(json.loads(printed), expected)


def test_an_interrupted_embedding_keeps_its_finished_batches(monkeypatch):
    encoder, embed, seen = choose_encoder(None, "text"), SentenceTower.embed, []

    def stop_once(tower, texts):
        seen.append(texts)
        if len(seen) == 2:
            raise KeyboardInterrupt
        return embed(tower, texts)

    monkeypatch.setattr(SentenceTower, "embed", stop_once)
    monkeypatch.setitem(frozen._BATCH, "cpu", 2)
    with pytest.raises(KeyboardInterrupt):
        encoder.embed(["aaa", "bb", "c", "c"], "cpu")
    assert encoder.embed(["aaa", "bb", "c", "c"], "cpu").all()
    assert seen == [["aaa", "bb"], ["c"], ["c"]]


def test_writers_share_the_cache():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: disk_cache.keep("shelf", {str(n): bytes([n])}), range(20)))
    assert disk_cache.recall("shelf", map(str, range(25))) == {str(n): bytes([n]) for n in range(20)}


def test_a_damaged_cache_costs_only_a_warning(cache):
    encoder = choose_encoder(None, "text")
    expected = encoder.embed(TEXTS[:1])
    next(cache.glob("text-*")).write_text("damaged" * 100)
    with notes.collect() as log:
        np.testing.assert_allclose(encoder.embed(TEXTS[:1]), expected, atol=1e-6)
    assert "SHIFTGAUGE_CACHE" in log.warnings[0]


def test_a_local_encoder_is_known_by_its_content(tmp_path, shots):
    folder = small_copy(DEFAULT_TO_FINE_TUNE, tmp_path / "local", crop=28)
    first = load_encoder(json.loads(json.dumps(ENCODER.dump(choose_encoder(folder, "image")))))
    before = first.embed(shots[:1])
    second = choose_encoder(small_copy(DEFAULT_TO_FINE_TUNE, folder, crop=42), "image")
    assert second.revision != first.revision and not np.allclose(second.embed(shots[:1]), before)
    frozen._tower.cache_clear()
    with pytest.raises(InputError, match="has changed since"):
        first.embed(shots)


def test_the_wrong_kind_of_input_is_refused(shots):
    with pytest.raises(InputError, match="encoder of texts, and this data has images"):
        choose_encoder(DEFAULTS["text"], "image")
    with pytest.raises(InputError, match="cannot embed"):
        choose_encoder(None, "text").embed(shots)


def test_an_unknown_name_and_a_missing_extra_are_explained(monkeypatch):
    with pytest.raises(InputError, match="is not a folder, and could not be fetched"):
        choose_encoder("./no/such/folder", "text")
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[encoders\]"'):
        choose_encoder(None, "image")


def test_neither_pickles_nor_a_models_own_code_are_run(tmp_path):
    folder = small_copy(DEFAULT_TO_FINE_TUNE, tmp_path / "local", crop=28)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(own))
    with pytest.raises(InputError, match="never run"):
        choose_encoder(folder, "image")
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        choose_encoder(folder, "image")


def test_a_study_of_images_streams_new_ones_with_their_names(tmp_path):
    source, target = write_domain(tmp_path / "a", 5), write_domain(tmp_path / "b", 5, seed=1)
    packed = shutil.make_archive(target, "zip", tmp_path, "b")
    study = read_study(source, packed, encoder=str(small_copy(DEFAULT_TO_FINE_TUNE, tmp_path / "local", 28)))
    assert list(study.schema.classes[study.sources[0].y]) == ["blue"] * 5 + ["red"] * 5
    chunks = list(stream(load_schema(dump_schema(study.schema)), target, chunk_rows=3))
    assert [name for chunk in chunks for name in chunk.names] == sorted(map(str, target.glob("*/*")))
    assert np.array_equal(np.vstack([chunk.X for chunk in chunks]), study.target.X)


def test_a_text_column_is_embedded_beside_the_others():
    reviews = [f"I have used this kettle for {n} weeks and it still works well." for n in range(29)] + [None]
    table = pd.DataFrame({"review": reviews, "stars": np.arange(30) % 5, "y": [0, 1] * 15})
    study = read_study(table, table, label="y")
    assert [(column.kind, column.span.stop) for column in study.schema.columns] == [
        ("text", 384),
        ("number", 385),
    ]
    assert np.array_equal(encode_all(study.schema, table[-2:]), study.target.X[-2:])
    assert study.target.X[-2, :384].all() and not study.target.X[-1, :384].any()
