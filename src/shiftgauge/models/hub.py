"""A Hugging Face classifier by its name on the hub, or by the folder that ``save_pretrained`` wrote."""

import re
from pathlib import Path
from typing import Any

from shiftgauge.core import devices, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import torch_turn
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.encoders import pretrained
from shiftgauge.data.read.files import PICKLES

_NAME = re.compile(r"\w[\w-]*/\w[\w.-]*")


def is_hub_model(given: PathLike) -> bool:
    """Whether this is such a folder, or OWNER/NAME. A mistyped path into a local folder is never sent to the hub."""
    path = Path(given).expanduser()
    if path.is_dir():
        return (path / "config.json").is_file() and not (path / "model.json").exists()
    is_name = isinstance(given, str) and _NAME.fullmatch(given) is not None
    return is_name and not path.parent.exists() and path.suffix.lower() not in (".onnx", ".py", *PICKLES)


def pipeline_of(given: PathLike, device: str) -> Any:
    """The model as a pipeline. Its weights must be safetensors, and its own code is never run."""
    folder = Path(given).expanduser()
    if not folder.is_dir():
        progress.announce(f"Fetching the model {given}.")
        folder = pretrained.locate(str(given))
    pretrained.check_weights(folder)
    task = _task_of(pretrained.settings(folder, "config.json"), given)
    with pretrained.loading(given, "a model"), torch_turn():
        from transformers import pipeline

        options: Any = {"trust_remote_code": False, "model_kwargs": {"use_safetensors": True}}
        return pipeline(task, str(folder), device=devices.resolve(device), **options)


def _task_of(config: dict[str, Any], name: PathLike) -> Any:
    architecture = next(iter(config.get("architectures") or ()), config.get("architecture", ""))
    if architecture.endswith("ForSequenceClassification"):
        is_inference = any(str(label).lower().startswith("entail") for label in config.get("id2label", {}).values())
        return "zero-shot-classification" if is_inference else "text-classification"
    if "ForImageClassification" in architecture:
        return "image-classification"
    if {"text_config", "vision_config"} <= config.keys():
        return "zero-shot-image-classification"
    raise InputError(
        f"{name} is no classifier of texts or images that transformers knows. To embed with it, pass --encoder."
    )
