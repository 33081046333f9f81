"""How an image is cut, resized and standardised for a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from shiftgauge.data.encoders import pretrained

_IMAGENET: dict[str, Any] = {"input_size": (3, 224, 224), "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_BICUBIC = 3  # Pillow's number for that filter.


@dataclass(frozen=True)
class Framing:
    """What an image model is shown: the centre ``crop`` of a square, standardised by channel.

    Attributes:
        margin: the square's side over the crop's.
        squashed: whether the square is the whole image, and not its centre.
    """

    crop: int
    mean: Sequence[float]
    std: Sequence[float]
    margin: float = 8 / 7
    squashed: bool = False
    bicubic: bool = True

    @classmethod
    def of_module(cls, module: Any) -> Self:
        """That of a module's ``pretrained_cfg``, as timm's have one, or else ImageNet's."""
        given = _IMAGENET | dict(getattr(module, "pretrained_cfg", None) or {})
        return cls(given["input_size"][-1], list(given["mean"]), list(given["std"]))

    @classmethod
    def of_processor(cls, folder: Path) -> Self:
        """What a paired model's own processor does."""
        given, framing = pretrained.image_settings(folder), cls.of(folder)
        size = given.get("size", framing.crop)
        squashed = isinstance(size, dict) and "height" in size
        side = (size.get("height") or size.get("shortest_edge", framing.crop)) if isinstance(size, dict) else size
        bicubic = given.get("resample", _BICUBIC) == _BICUBIC
        return replace(framing, margin=side / framing.crop, squashed=squashed, bicubic=bicubic)

    @classmethod
    def of(cls, folder: Path, *, own_scale: bool = True) -> Self:
        """The framing that a model was published with. Without ``own_scale``, pixels are taken to run from 0 to 1."""
        given = pretrained.image_settings(folder)
        size = (given.get("do_center_crop", True) and given.get("crop_size")) or given.get("size", 224)
        crop = (size.get("height") or size.get("shortest_edge", 224)) if isinstance(size, dict) else size
        mean, std = np.zeros(3), np.ones(3)
        if given.get("do_normalize", True):
            mean, std = mean + given["image_mean"], std * given["image_std"]
        if own_scale:  # A processor gives (white * x - offset - mean) / std, for x from 0 to 1.
            rescales = given.get("do_rescale", True)
            white = 255 * given.get("rescale_factor", 1 / 255) if rescales else 255
            mean = (mean + bool(rescales and given.get("rescale_offset"))) / white
            std = std / white
            if given.get("include_top"):  # EfficientNet then divides once more.
                std = std * given["image_std"]
        return cls(crop, mean.tolist(), std.tolist())

    @property
    def side(self) -> int:
        """The square's side: 256 for a crop of 224."""
        return round(self.crop * self.margin)
