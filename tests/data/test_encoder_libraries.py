"""An encoder's features are those that its own library gives."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer, models

import shiftgauge as sg
from shiftgauge.core.errors import InputError
from shiftgauge.data.encoders import pretrained
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.read.formats.images import read_images
from shiftgauge.storage.records.schema import load_encoder
from tests.pictures import write_domain

TEXTS = ["great kettle", "awful lamp awful awful", "lamp"]


def sentence_model(bert, pooling="mean", dense=False, **options):
    layers = [models.Transformer(bert), models.Pooling(16, pooling), *[models.Dense(16, 5)] * dense]
    model = SentenceTransformer(modules=layers, device="cpu", **options)
    model.save("sentences", create_model_card=False)
    return model


@pytest.mark.parametrize(
    "options",
    [
        *({"pooling": mode} for mode in ("mean", "cls", "max", "lasttoken", "weightedmean", "mean_sqrt_len_tokens")),
        {"dense": True},
        {"prompts": {"query": "query: "}, "default_prompt_name": "query"},
    ],
    ids=str,
)
def test_sentence_transformers(text_encoder, options):
    expected = sentence_model(text_encoder, **options).encode(TEXTS)
    np.testing.assert_allclose(choose_encoder("sentences", "text").embed(TEXTS), expected, atol=1e-5)


def test_a_changed_dense_layer_is_another_encoder(text_encoder):
    revisions = set()
    for _ in range(2):
        sentence_model(text_encoder, dense=True)
        revisions.add(choose_encoder("sentences", "text").revision)
    assert len(revisions) == 2


def test_a_version_1_model_keeps_the_features_that_it_learnt_from(text_encoder, here):
    mean = sentence_model(text_encoder).encode(TEXTS)
    sentence_model(text_encoder, "max", dense=True)
    revision = pretrained.local_revision(here / "sentences", "sha256:")
    saved = {"name": str(here / "sentences"), "revision": revision, "width": 16, "kind": "text"}
    np.testing.assert_allclose(load_encoder(saved).embed(TEXTS), mean, atol=1e-5)


def test_a_modules_pickle_and_a_foreign_class_are_refused(text_encoder):
    sentence_model(text_encoder, dense=True)
    Path("sentences/2_Dense/model.safetensors").rename("sentences/2_Dense/pytorch_model.bin")
    with pytest.raises(InputError, match="no model.safetensors"):
        choose_encoder("sentences", "text")
    Path("sentences/modules.json").write_text(json.dumps([{"name": "0", "path": "", "type": "own.Layer"}]))
    with pytest.raises(InputError, match="never run"):
        choose_encoder("sentences", "text")


def test_a_clip_folder_gives_the_shared_space_for_both_kinds(here):
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    letters = [letter + end for end in ("", "</w>") for letter in "abcdefghijklmnopqrstuvwxyz"]
    words = {word: i for i, word in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
    (here / "vocab.json").write_text(json.dumps(words))
    (here / "merges.txt").write_text("#version: 0.2\n")
    text = sizes | {"vocab_size": len(words), "bos_token_id": 52, "eos_token_id": 53, "pad_token_id": 53}
    config = transformers.CLIPConfig(
        text_config=text, vision_config=sizes | {"image_size": 32, "patch_size": 8}, projection_dim=6
    )
    model = transformers.CLIPModel(config).eval()
    framing = transformers.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = transformers.CLIPProcessor(framing, transformers.CLIPTokenizer("vocab.json", "merges.txt"))
    for part in (model, processor):
        part.save_pretrained("clip")
    pictures = list(read_images(write_domain(here / "shots", 2), False)["image"])
    with torch.no_grad():
        own = model(
            **processor(text=TEXTS, images=[each.open() for each in pictures], padding=True, return_tensors="pt")
        )
    for kind, items, expected in (("image", pictures, own.image_embeds), ("text", TEXTS, own.text_embeds)):
        features = choose_encoder("clip", kind).embed(items)
        np.testing.assert_allclose(features / np.linalg.norm(features, axis=1, keepdims=True), expected, atol=1e-5)
    tuned = sg.adapt(
        write_domain(here / "day", 5),
        here / "day",
        encoder="clip",
        fine_tune=True,
        method="source_only",
        effort="fast",
        quiet=True,
    )
    assert len(tuned.predict(here / "shots")) == 4
