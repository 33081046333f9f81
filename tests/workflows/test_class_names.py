"""The zero-shot learner, on an encoder whose images and names are made up, and on the default one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import shiftgauge as sg
from shiftgauge.data.encoders.frozen import Encoder, choose_encoder
from shiftgauge.data.encoders.images import ImageFile
from tests.pictures import write_domain

WIDTH, NAMES = 80, np.array(["cat", "dog", "fox", "owl", "yak"])
MEANINGS = dict(zip(NAMES, np.eye(WIDTH), strict=False))


@pytest.fixture
def drawn(monkeypatch):
    """Draws rows. A class shows along its name in every domain, and in its backdrop, which the target swaps."""
    features, rng = {}, np.random.default_rng(0)

    def embed_names(self, names, device="auto"):
        return np.array([MEANINGS.get(name, np.eye(WIDTH)[70 + place]) for place, name in enumerate(names)], "f4")

    monkeypatch.setattr(Encoder, "embed", lambda self, items, device: np.array([features[i.digest] for i in items]))
    monkeypatch.setattr(Encoder, "embed_names", embed_names)

    def draw(rows, classes, swapped):
        y = np.arange(rows) % classes
        X = 0.15 * rng.normal(size=(rows, WIDTH)) + np.eye(WIDTH)[y]
        X[:, 10:70] += (
            0.3 * np.random.default_rng(1).normal(size=(4, 60))[(y + swapped * rng.integers(4, size=rows)) % 4]
        )
        X[:, 10:70] += 0.3 * swapped
        images = [ImageFile(str(n), "", "", str(n)) for n in range(len(features), len(features) + rows)]
        features.update({image.digest: row.astype("f4") for image, row in zip(images, X, strict=True)})
        return pd.DataFrame({"image": images}), y

    return draw


SHARED = {"encoder": Encoder("made up", "0", WIDTH, "image"), "effort": "fast", "quiet": True}


def test_names_serve_adapt_and_the_estimate_only_where_the_source_bears_them_out(drawn):
    (source, y), (target, truth) = drawn(240, 4, False), drawn(240, 4, True)
    named = sg.adapt((source, NAMES[y]), target, **SHARED).score(target, NAMES[truth])
    numbered = sg.adapt((source, y), target, **SHARED).score(target, truth)
    wrong = np.roll(NAMES[:4], 1)
    misnamed = sg.adapt((source, wrong[y]), target, **SHARED)
    assert named > 0.85 and numbered < 0.6
    assert misnamed.score(target, wrong[truth]) == pytest.approx(numbered, abs=0.1)
    assert {each.name: each.weight for each in misnamed.summary.candidates}["zero_shot"] == 0

    guesses = np.where(np.arange(240) % 5 < 3, truth, (truth + 1) % 4)
    result = sg.assess(
        source.assign(y=NAMES[y], said=NAMES[y]),
        target.assign(said=NAMES[guesses]),
        label="y",
        prediction="said",
        **SHARED,
    )
    assert "zero_shot" in result.panel and result.target_accuracy.low < 0.6 < result.target_accuracy.high


def test_rows_that_no_name_describes_are_the_unfamiliar_ones(drawn):
    (source, y), (target, truth) = drawn(240, 4, False), drawn(250, 5, True)
    scores = [sg.assess((source, each), target, **SHARED).review()["unfamiliarity"] for each in (NAMES[y], y)]
    named, numbered = (roc_auc_score(truth == 4, each) for each in scores)
    assert named > max(0.9, numbered)


def test_the_default_encoder_tells_colours_by_their_names_as_its_own_pipeline_does(here):
    transformers = pytest.importorskip("transformers")
    from shiftgauge.data.read.formats.images import read_images

    encoder, frame = choose_encoder(None, "image"), read_images(write_domain(Path("discs"), 1), labelled=True)
    names, features = encoder.embed_names(["Blue_disc", "red disc"]), encoder.embed(frame["image"])
    assert (features @ names.T).argmax(axis=1).tolist() == [0, 1]
    model, processor = (
        kind.from_pretrained(encoder.name) for kind in (transformers.AutoModel, transformers.AutoProcessor)
    )
    own = model.get_image_features(**processor(images=frame["image"][0].open(), return_tensors="pt"))
    own = getattr(own, "pooler_output", own)[0].detach().numpy()
    assert own @ features[0] / np.linalg.norm(own) / np.linalg.norm(features[0]) > 0.999
