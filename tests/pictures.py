"""Small generated images."""

import numpy as np
from PIL import Image, ImageDraw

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
