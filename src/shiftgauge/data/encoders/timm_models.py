"""Models of the timm library, which keeps them on the Hugging Face hub under its own name."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from shiftgauge.core.libraries import require_extra
from shiftgauge.data.encoders import pretrained


def hub_name(name: str) -> str:
    """The hub's name for one of timm's, such as resnet18 or resnet18.a1_in1k. Any other name stays as it is."""
    if "/" not in name and find_spec("timm"):
        import timm

        if timm.is_model(name):
            with pretrained.loading(name):
                return str(timm.get_pretrained_cfg(name, allow_unregistered=False).hf_hub_id).rstrip("/") or name
    return name.removeprefix("hf_hub:").removeprefix("hf-hub:")


def is_timm_model(folder: Path) -> bool:
    """Whether a model's folder was written by timm."""
    return "pretrained_cfg" in pretrained.settings(folder, "config.json")


def load_timm_model(folder: Path) -> Any:
    """The model with its pretrained weights."""
    require_extra(f"The timm model in {folder}", "timm", "timm")
    import timm
    import torch

    pretrained.check_weights(folder)
    with pretrained.loading(folder), torch.random.fork_rng([]):
        config = pretrained.settings(folder, "config.json")
        options = {"num_classes": config["num_classes"], **config.get("model_args", {})}
        # Only the architecture is asked for, so that nothing in the file can name other weights to load.
        options = {key: value for key, value in options.items() if not key.startswith(("pretrained", "checkpoint"))}
        model = timm.models.model_entrypoint(config["architecture"])(pretrained=False, **options)
        model.load_state_dict(timm.models.load_state_dict(str(folder / "model.safetensors")))
    model.pretrained_cfg = config["pretrained_cfg"]
    return model
