import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.fine_tune import small_copy
from shiftgauge.adaptation.classification.fine_tune import fine_tune
from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.intake import read_study
from shiftgauge.methods.neural.backbone_recipe import recipe_for
from shiftgauge.methods.problem import Problem
from shiftgauge.training import checkpoints
from tests.pictures import write_domain

CROP, SIDE = 28, 32


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Three small domains, and two real encoders that look at small crops."""
    root = tmp_path_factory.mktemp("fine_tune")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHIFTGAUGE_CACHE", str(root / "cache"))
        for seed, (name, background) in enumerate({"light": 235, "grey": 170, "dark": 120}.items()):
            write_domain(root / name, per_class=5, seed=seed, background=background)
        small_copy("facebook/dinov2-small", root / "dinov2", CROP)
        small_copy("microsoft/resnet-50", root / "resnet", CROP)
        yield root


def study_of(root, sources=("light",), encoder="dinov2", **options):
    return read_study([root / name for name in sources], root / "dark", encoder=str(root / encoder), **options)


def tuned(study, method="hda", **options):
    settings = {"effort": "fast", "seed": 0, "device": "cpu", "checkpoint": None, "steps": 2} | options
    return fine_tune(study, method, **settings)[0]


def answers(learner, study):
    return learner._predictor(Pixels(study.target.raw["image"], SIDE))


def interrupt(study, folder, monkeypatch, **options):
    save = checkpoints.save

    def save_and_stop(*state):
        save(*state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", save_and_stop)
        tuned(study, checkpoint=folder, **options)


@pytest.mark.parametrize("method", ["source_only", "dann", "mcc", "vat", "infomax", "tri_training"])
def test_each_method_moves_the_backbone(root, method):
    study = study_of(root)
    learner = tuned(study, method)
    before, after = learner.network.build((3, SIDE, SIDE))[0], learner._predictor.scorer.module[0]
    moved = [not torch.equal(a, b) for a, b in zip(before.parameters(), after.parameters(), strict=True)]
    assert np.mean(moved) > 0.5
    np.testing.assert_allclose(answers(learner, study).sum(axis=1), 1, atol=1e-5)


def test_several_sources_and_labelled_target_rows_get_their_own_recipes(root):
    several = tuned(study_of(root, ("light", "grey")), steps=1)
    assert (several.learning_rate, several._recipe["batch_sizes"]) == (3e-3, {"source": 20, "target": 10})
    semi = tuned(study_of(root, labelled_target=root / "grey"), steps=1)
    assert set(semi._recipe["batch_sizes"]) == {"source", "target", "labelled"}
    assert np.isfinite([several.history_["loss"][-1], semi.history_["loss"][-1]]).all()


def test_thorough_is_the_published_recipe_and_less_effort_is_shorter():
    rows = np.zeros((3600, 1))
    problem = Problem(rows, np.zeros(3600, int), 2, (1,), rows[:100])
    recipes = [recipe_for(problem, effort) for effort in ("fast", "standard", "thorough")]
    assert [recipe.steps for recipe in recipes] == [200, 2000, 6000]
    assert recipes[-1].batch_sizes == {"source": 36, "target": 36}


def test_an_interrupted_run_goes_on_to_the_same_model(root, tmp_path, monkeypatch, capsys):
    study, folder = study_of(root, encoder="resnet"), tmp_path / "state"
    interrupt(study, folder, monkeypatch, steps=4)
    with progress.shown(quiet=False):
        resumed = tuned(study, checkpoint=folder, steps=4)
    said = capsys.readouterr()
    assert said.err.index("will take about") < said.err.index("Going on from step 2 of 4") and not said.out
    assert not folder.exists()
    np.testing.assert_allclose(answers(resumed, study), answers(tuned(study, steps=4), study), atol=1e-5)


def test_a_checkpoint_from_other_data_or_settings_is_not_resumed(root, tmp_path, monkeypatch):
    folder = tmp_path / "state"
    interrupt(study_of(root), folder, monkeypatch, method="source_only", steps=1)
    for count, (source, seed) in enumerate([("grey", 0), ("light", 1)], 2):
        with notes.collect() as log:
            interrupt(study_of(root, [source]), folder, monkeypatch, method="source_only", steps=1, seed=seed)
        assert any("other data or settings" in warning for warning in log.warnings)
        assert len(list(folder.iterdir())) == count
    for file in folder.iterdir():
        file.write_bytes(b"cut short")
    with notes.collect() as log:
        tuned(study_of(root), "source_only", checkpoint=folder, steps=1)
    assert any("damaged" in warning for warning in log.warnings) and not folder.exists()


def test_what_cannot_be_fine_tuned_is_refused(root):
    table = pd.DataFrame({"x": np.arange(20.0) % 7, "y": [0, 1] * 10})
    with pytest.raises(InputError, match="needs images alone"):
        tuned(read_study(table, table, label="y"))
    texts = table.assign(x=[f"This is review number {n} of a kettle." for n in range(20)])
    with pytest.raises(InputError, match="frozen encoder"):
        tuned(read_study(texts, texts, label="y", types={"x": "text"}))
    with pytest.raises(InputError, match="coral trains no network"):
        tuned(study_of(root), "coral")
