"""A predictor as JSON settings and named arrays, and back. Nothing here can run code from a file."""

from dataclasses import fields
from typing import Any

import numpy as np

from shiftgauge.core import devices
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import lightgbm_threads
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Affine, Clouds, Forest, Kernel, Net, Predictor, Scorer
from shiftgauge.methods.scaling import Scaler

Arrays = dict[str, Array]
_OF_ARRAYS: dict[str, Any] = {"affine": Affine, "clouds": Clouds, "kernel": Kernel}


def flatten(predictor: Predictor) -> tuple[dict[str, Any], Arrays]:
    """The predictor's settings and arrays."""
    arrays = {"offset": predictor.offset}
    if predictor.scaler is not None:
        parts = {field.name: getattr(predictor.scaler, field.name) for field in fields(Scaler)}
        arrays |= {f"scaler/{name}": part for name, part in parts.items() if part is not None}
    settings: dict[str, Any]
    match scorer := predictor.scorer:
        case Affine() | Clouds() | Kernel():
            settings, weights = {"kind": type(scorer).__name__.lower()}, vars(scorer)
        case Forest():
            text = scorer.booster.model_to_string().encode()
            settings, weights = {"kind": "forest"}, {"text": np.frombuffer(text, np.uint8)}
        case Net():
            network = {"name": scorer.architecture.name, "options": scorer.architecture.options}
            settings = {"kind": "net", **network, "shape": list(scorer.shape), "hidden": list(scorer.hidden)}
            state = scorer.module.state_dict()
            weights = {name: tensor.detach().cpu().numpy() for name, tensor in state.items()}
    arrays |= {f"scorer/{name}": array for name, array in weights.items()}
    settings |= {} if predictor.floor is None else {"floor": predictor.floor}
    return {**settings, "temperature": predictor.temperature}, arrays


def rebuild(settings: dict[str, Any], arrays: Arrays, network: Any, device: str) -> Predictor:
    """The predictor that ``flatten`` took apart. ``network`` is the user's own module, if it had one."""
    parts = under("scaler", arrays)
    scorer = _scorer(settings, under("scorer", arrays), len(arrays["offset"]), network, device)
    scaler = Scaler(**parts) if parts else None
    return Predictor(scaler, scorer, arrays["offset"], settings["temperature"], settings.get("floor"))


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays named ``prefix/...``, by the rest of their names."""
    return {name.split("/", 1)[1]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


def _scorer(settings: dict[str, Any], arrays: Arrays, classes: int, network: Any, device: str) -> Scorer:
    if settings["kind"] in _OF_ARRAYS:
        return _OF_ARRAYS[settings["kind"]](**arrays)
    if settings["kind"] == "forest":
        import lightgbm

        with lightgbm_threads():
            return Forest(lightgbm.Booster(model_str=arrays["text"].tobytes().decode()), number=classes == 1)

    import torch

    from shiftgauge.training.loop import seeded
    from shiftgauge.training.networks import OWN, Architecture, head

    own = settings["name"] == OWN
    if own and not isinstance(network, torch.nn.Module):
        raise InputError(
            "This model was trained on your own torch module, whose code is not saved. "
            "In Python, pass a fresh one: sg.load(path, network=module)."
        )
    architecture = Architecture(settings["name"], settings["options"], network if own else None)
    shape, hidden = tuple(settings["shape"]), tuple(settings["hidden"])
    with seeded(0):
        body, width = architecture.build(shape)
        module = torch.nn.Sequential(body, head(width, classes, hidden))
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise InputError(
            f"The saved weights do not fit the network. Pass the one it was trained on. {error}"
        ) from error
    devices.check(device)
    return Net(architecture, shape, hidden, module.eval(), device)
