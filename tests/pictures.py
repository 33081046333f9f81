"""Small generated images, and a small real encoder for them."""

import json
import shutil

import numpy as np
from PIL import Image, ImageDraw

from shiftgauge.data import pretrained
from shiftgauge.data.encoders import choose_encoder

COLOURS = {"blue": (30, 60, 220), "red": (220, 40, 30)}


def draw(colour, seed=0, background=235, size=(48, 40)):
    """A coloured disc somewhere on a grainy background."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray((background + rng.integers(-15, 15, (size[1], size[0], 3))).astype(np.uint8))
    left, top = rng.integers(2, 10, 2)
    ImageDraw.Draw(image).ellipse([left, top, left + 30, top + 28], fill=COLOURS[colour])
    return image


def write_domain(folder, per_class=4, seed=0, background=235):
    """folder/<colour>/<n>.png"""
    for index, colour in enumerate(COLOURS):
        (folder / colour).mkdir(parents=True)
        for n in range(per_class):
            draw(colour, (seed, index, n), background).save(folder / colour / f"{n:02}.png")
    return folder


def small_copy(name, folder, crop):
    """A local folder with a hub encoder's real weights, which looks at small crops and so runs quickly."""
    hub = pretrained.locate(name, choose_encoder(name, "image").revision)
    folder.mkdir(exist_ok=True)
    shutil.copy(hub / "config.json", folder)
    (folder / "model.safetensors").unlink(missing_ok=True)
    (folder / "model.safetensors").symlink_to((hub / "model.safetensors").resolve())
    settings = pretrained.settings(hub, "preprocessor_config.json") | {"crop_size": crop}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder
