import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg

HERE = Path(__file__).parent


@pytest.fixture
def folder(tmp_path):
    """A copy of the version-1 model, which holds trees, a linear model and a network."""
    return Path(shutil.copytree(HERE / "model_v1", tmp_path / "model"))


def test_a_version_1_model_opens_and_answers_as_it_did(folder):
    rows, model = pd.read_csv(HERE / "model_v1_answers.csv"), sg.load(folder)
    assert {member["kind"] for member in json.loads((folder / "model.json").read_text())["members"]} == {
        "affine",
        "forest",
        "net",
    }
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["answer"], atol=1e-4)
    assert model.summary.adapted


def test_changed_line_ends_are_no_damage(folder):
    manifest = folder / "model.json"
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert sg.load(folder).classes_.tolist() == ["bad", "good"]


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        ("arrays.safetensors", lambda content: content[:-9], "damaged"),
        ("model.json", lambda content: content[:99], "damaged"),
        ("model.json", lambda content: content.replace(b"good", b"fine"), "damaged"),
        ("model.json", lambda content: content.replace(b'"version": 1', b'"version": 99', 1), "newer shiftgauge"),
    ],
)
def test_a_damaged_or_newer_model_is_named(folder, file, spoil, message):
    (folder / file).write_bytes(spoil((folder / file).read_bytes()))
    with pytest.raises(sg.InputError, match=message):
        sg.load(folder)


def test_a_pickle_is_not_opened(tmp_path):
    (tmp_path / "model.pkl").write_bytes(b"\x80\x04.")
    with pytest.raises(sg.InputError, match="never loaded"):
        sg.load(tmp_path / "model.pkl")


def test_saving_replaces_a_model_and_nothing_else(folder):
    model = sg.load(folder)
    model.save(folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(sg.InputError, match="notes.txt"):
        model.save(folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), sg.InputError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failed_save_leaves_the_old_model_and_no_litter(folder, monkeypatch, fault, raised):
    model, before = sg.load(folder), {path: path.read_bytes() for path in folder.iterdir()}

    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(raised):
        model.save(folder)
    assert {path: path.read_bytes() for path in folder.parent.rglob("*") if path != folder} == before


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_predictions_are_written_beside_their_identifiers(folder, tmp_path, name):
    rows, model = pd.read_csv(HERE / "model_v1_answers.csv"), sg.load(folder)
    rows.loc[0, "id"] = "=1+1"
    assert model.predict_to_file(rows, tmp_path / name) == len(rows)
    parquet = name.endswith("parquet")
    written = pd.read_parquet(tmp_path / name) if parquet else pd.read_csv(tmp_path / name, sep=None, engine="python")
    assert written["id"].tolist() == ["=1+1" if parquet else "'=1+1", *rows["id"][1:]]
    assert written["prediction"].tolist() == model.predict(rows).tolist()
    np.testing.assert_allclose(written["probability_good"], rows["answer"], atol=1e-4)


def test_a_version_4_model_opens_and_answers_as_it_did():
    """It holds a kernel and clouds, builds on a score column, and decides by costs."""
    rows, model = pd.read_csv(HERE / "model_v4_answers.csv"), sg.load(HERE / "model_v4")
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["answer"], atol=1e-4)
    assert model.predict(rows).tolist() == rows["decision"].tolist()
    assert model.summary.gain.low < model.summary.gain.value and model.summary.threshold == 0.25


def test_a_version_2_model_opens_and_answers_as_it_did():
    rows = pd.read_csv(HERE / "model_v2_answers.csv")
    np.testing.assert_allclose(sg.load(HERE / "model_v2").predict_proba(rows)[:, 1], rows["answer"], atol=1e-4)
