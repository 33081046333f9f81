"""Pretrained networks as plain modules: a batch of images or texts in, one vector each out."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import torch_turn
from shiftgauge.data.encoders import own_modules, pretrained, timm_models
from shiftgauge.data.encoders.framing import Framing
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.encoders.sentences import SentenceTower

_MOST_TOKENS = 512


class _PixelTower(nn.Module):
    """Squares of values from 0 to 255, of the framing's side or already cropped, to features."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, framing: Framing) -> None:
        super().__init__()
        self.model, self.framing = model, framing
        for name in ("mean", "std"):
            values = 255 * torch.tensor(getattr(framing, name)).view(-1, 1, 1)
            self.register_buffer(name, values, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        crop = self.framing.crop
        edge = (x.shape[-1] - crop) // 2
        x = (x[..., edge : edge + crop, edge : edge + crop] - self.mean) / self.std
        return self.features(x.to(next(self.model.parameters(), x).dtype))

    def features(self, x: Tensor) -> Tensor:
        """From standardised crops."""
        raise NotImplementedError

    def embed(self, images: Sequence[ImageFile]) -> Tensor:
        """One vector an image."""
        return self(torch.as_tensor(Pixels(images, self.framing.side)[:], device=self.mean.device))


class ImageTower(_PixelTower):
    """A model of transformers, without its task's head."""

    def __init__(self, model: Any, framing: Framing) -> None:
        super().__init__(getattr(model, "vision_model", model), framing)
        if hasattr(getattr(self.model, "pooler", None), "dense"):
            self.model.pooler = None  # Such a layer is seldom trained; the class token beneath it is.

    def features(self, x: Tensor) -> Tensor:
        return _pooled(self.model(pixel_values=x.contiguous(memory_format=torch.channels_last)))


class ModuleTower(_PixelTower):
    """A model of timm, without its classifier, or the user's own module."""

    def __init__(self, module: Any, name: str) -> None:
        super().__init__(module, Framing.of_module(module))
        self.name = name

    def features(self, x: Tensor) -> Tensor:
        try:
            if hasattr(self.model, "forward_head"):
                return self.model.forward_head(self.model.forward_features(x), pre_logits=True)
            return _pooled(self.model(x))
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # The user's own code runs here.
            raise InputError(
                f"The encoder {self.name} must map float32 images of shape {tuple(x.shape[1:])} to one tensor, but it "
                f"failed: {error!r:.300}. For another size, give it a pretrained_cfg, as docs/images-and-text.md says."
            ) from error


class PairedTower(_PixelTower):
    """The image or the text side of a model such as CLIP: its features in the space that the two share."""

    def __init__(self, model: Any, folder: Path, kind: str) -> None:
        from transformers import AutoProcessor

        super().__init__(model, Framing.of_processor(folder))
        self.kind = kind
        self.processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        setattr(model, "text_model" if kind == "image" else "vision_model", None)

    def features(self, x: Tensor) -> Tensor:
        return _pooled(self.model.get_image_features(pixel_values=x))

    def embed(self, items: Sequence[Any]) -> Tensor:
        """One vector for each image or text, through the model's own processor."""
        if self.kind == "image":
            given: Any = {"images": [item.open() if isinstance(item, ImageFile) else item for item in items]}
        else:
            most = self.model.config.text_config.max_position_embeddings
            given = {"text": list(items), "padding": "max_length", "truncation": True, "max_length": most}
        inputs = self.processor(**given, return_tensors="pt").to(self.mean.device)
        if "pixel_values" in inputs:
            inputs["pixel_values"] = inputs["pixel_values"].to(next(self.model.parameters()).dtype)
        return _pooled(getattr(self.model, f"get_{self.kind}_features")(**inputs))


def _pooled(output: Any) -> Tensor:
    """A model's own pooled output, or the mean of a feature map, or the first of its tokens."""
    if getattr(output, "pooler_output", None) is not None:
        return output.pooler_output.flatten(1)
    hidden = next((getattr(output, name) for name in ("last_hidden_state", "logits") if hasattr(output, name)), output)
    return hidden.mean((2, 3)) if hidden.ndim == 4 else hidden[:, 0] if hidden.ndim == 3 else hidden


class TextTower(nn.Module):
    """Texts to the mean of their tokens' states, or to a paired model's own features.

    It reads sentence-transformers' files as version 1 did, for the models that were saved with its features.
    """

    def __init__(self, model: Any, folder: Path) -> None:
        from transformers import AutoTokenizer

        super().__init__()
        self.model = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "text_model", model)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        self.tokenizer.padding_side = "right"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.most_tokens = min(
            pretrained.settings(folder, "sentence_bert_config.json").get("max_seq_length") or _MOST_TOKENS,
            pretrained.token_limit(self.model, self.tokenizer) or _MOST_TOKENS,
        )
        self.first_token = pretrained.settings(folder, "1_Pooling/config.json").get("pooling_mode_cls_token")
        self.unit_length = "Normalize" in str(pretrained.settings(folder, "modules.json"))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """One vector a text."""
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=self.most_tokens, return_tensors="pt"
        ).to(next(self.parameters()).device)
        mask = tokens["attention_mask"]
        hidden = self.model(input_ids=tokens["input_ids"], attention_mask=mask).last_hidden_state
        mean = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        vectors = hidden[:, 0] if self.first_token else mean
        return normalize(vectors) if self.unit_length else vectors


@torch_turn()
def fresh_tower(name: str, revision: str, kind: str, version: int, *, bare: bool = False) -> Any:
    """A fresh copy of an encoder's network, on the CPU and in eval mode.

    Args:
        version: as in ``Encoder``. Version 1 is always bare, and pixels have the processor's own scale from 3 on.
        bare: the network alone, without the layers that sentence-transformers or a paired model puts on top.
    """
    if revision.startswith(own_modules.PREFIX):
        return ModuleTower(copy.deepcopy(own_modules.registered(name, revision)), name).eval()
    if timm_models.is_timm_model(folder := pretrained.locate(name, revision)):
        return ModuleTower(timm_models.load_timm_model(folder), name).eval()
    bare = bare or version == 1
    if not bare and kind == "text" and (folder / "modules.json").exists():
        return SentenceTower(folder).eval()
    model = pretrained.load_model(folder)
    with pretrained.loading(folder):
        if not bare and hasattr(model, "get_image_features") and hasattr(model, "get_text_features"):
            return PairedTower(model, folder, kind).eval()
        if kind == "text":
            return TextTower(model, folder).eval()
        return ImageTower(model, Framing.of(folder, own_scale=version >= 3)).eval()


@torch.no_grad()
def width_of(tower: Any) -> int:
    """The length of a tower's vectors, which no setting gives for every kind of model."""
    from PIL import Image

    if isinstance(tower, ImageTower | ModuleTower):
        return tower(torch.zeros(1, 3, tower.framing.crop, tower.framing.crop)).shape[1]
    return tower.embed([Image.new("RGB", (32, 32)) if getattr(tower, "kind", "") == "image" else "width"]).shape[1]
