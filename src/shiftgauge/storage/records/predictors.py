"""The stored form of a predictor: JSON settings and named arrays. Nothing here can run code from a file."""

from typing import Any, TypeVar

import numpy as np

from shiftgauge.core import devices
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import lightgbm_threads, require_torch
from shiftgauge.methods.dense import DENSE_SLOPES, Dense
from shiftgauge.methods.predictors import Affine, Clouds, Forest, Kernel, Net, Predictor, Scorer
from shiftgauge.methods.scaling import Scaler
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.storage.records.record import Arrays, Codec, Field, Record, prefixed, under

T = TypeVar("T")


def _dump_booster(booster: Any) -> Any:
    return np.frombuffer(booster.model_to_string().encode(), np.uint8)


def _load_booster(text: Any) -> Any:
    import lightgbm

    with lightgbm_threads():
        return lightgbm.Booster(model_str=text.tobytes().decode())


# The attributes that are arrays are stored under "offset", "transform/", "scaler/" and "scorer/".
PREDICTOR = Record(
    Predictor,
    {"floor": "floor", "temperature": "temperature"},
    omit_default=["floor"],
    not_stored=["offset", "transform", "scaler", "scorer"],
)
TRANSFORM = Record(ColumnTransform, {"gain": "gain", "offset": "offset", "rooted": "rooted"})
SCALER = Record(
    Scaler,
    {"rooted": "rooted", "centre": "centre", "gain": "gain", "basis": "basis", "origin": "origin"},
    optional=["basis", "origin"],
)
AFFINE = Record(Affine, {"weight": "weight", "bias": "bias"})
CLOUDS = Record(Clouds, {"axes": "axes", "roots": "roots", "centres": "centres", "levels": "levels", "power": "power"})
KERNEL = Record(Kernel, {"landmarks": "landmarks", "width": "width", "weight": "weight"})
FOREST = Record(Forest, {"text": Field("booster", Codec(_dump_booster, _load_booster))}, not_stored=["number"])
# A network's arrays are its module's state, under torch's names.
NET = Record(
    Net,
    {"shape": Field("shape", tuple[int, ...]), "hidden": Field("hidden", tuple[int, ...])},
    not_stored=["architecture", "module", "device"],
)
DENSE = Record(Dense, {"name": "name", "options": "options", **NET.keys}, not_stored=["state"])
# The scorers that are arrays alone, by their stored kind.
_ARRAY_SCORERS: dict[str, Record[Any]] = {"affine": AFFINE, "clouds": CLOUDS, "kernel": KERNEL, "forest": FOREST}


def architecture_record(cls: type[T]) -> Record[T]:
    """The table of ``Architecture``, whose module imports torch."""
    return Record(cls, {"name": "name", "options": "options"}, not_stored=["module"])


def dump_predictor(predictor: Predictor) -> tuple[dict[str, Any], Arrays]:
    """A predictor's settings and arrays."""
    arrays = {"offset": predictor.offset}
    if predictor.transform is not None:
        arrays |= TRANSFORM.dump_arrays(predictor.transform, "transform")
    if predictor.scaler is not None:
        arrays |= SCALER.dump_arrays(predictor.scaler, "scaler")
    settings, weights = _dump_scorer(predictor.scorer)
    return settings | PREDICTOR.dump(predictor), arrays | prefixed("scorer", weights)


def load_predictor(settings: dict[str, Any], arrays: Arrays, network: Any, device: str) -> Predictor:
    """The predictor that ``dump_predictor`` described. ``network`` is the user's own module, if it had one."""
    offset, scaling = arrays["offset"], under("scaler", arrays)
    scorer = _load_scorer(settings, under("scorer", arrays), len(offset), network, device)
    scaler = SCALER.load(scaling) if scaling else None
    return PREDICTOR.load(settings, transform=load_transform(arrays), scaler=scaler, scorer=scorer, offset=offset)


def load_transform(arrays: Arrays) -> ColumnTransform | None:
    """The transform among these arrays, if there is one."""
    return TRANSFORM.load(own) if (own := under("transform", arrays)) else None


def _dump_scorer(scorer: Scorer) -> tuple[dict[str, Any], Arrays]:
    if isinstance(scorer, Dense):
        return {"kind": "net", **DENSE.dump(scorer)}, dict(scorer.state)
    if isinstance(scorer, Net):
        architecture = architecture_record(type(scorer.architecture)).dump(scorer.architecture)
        weights = {name: tensor.detach().cpu().numpy() for name, tensor in scorer.module.state_dict().items()}
        return {"kind": "net", **architecture, **NET.dump(scorer)}, weights
    kind = next(kind for kind, record in _ARRAY_SCORERS.items() if isinstance(scorer, record.cls))
    return {"kind": kind}, _ARRAY_SCORERS[kind].dump_arrays(scorer)


def _load_scorer(settings: dict[str, Any], arrays: Arrays, outputs: int, network: Any, device: str) -> Scorer:
    match settings["kind"]:
        case "net" if settings["name"] in DENSE_SLOPES:
            if not (dense := DENSE.load(settings, state=arrays)).has_outputs(outputs):
                raise ValueError("the saved weights do not fit the network")
            return dense
        case "net":
            return _load_net(settings, arrays, outputs, network, device)
        case "forest":
            return FOREST.load(arrays, number=outputs == 1)
        case kind:
            return _ARRAY_SCORERS[kind].load(arrays)


def _load_net(settings: dict[str, Any], arrays: Arrays, outputs: int, network: Any, device: str) -> Net:
    require_torch("This model has a network of convolutions or of your own, which")
    import torch

    from shiftgauge.training.loop import seeded
    from shiftgauge.training.networks import OWN, Architecture, head

    is_users = settings["name"] == OWN
    if is_users and not isinstance(network, torch.nn.Module):
        raise InputError(
            "This model was trained on your own torch module, whose code is not saved. "
            "In Python, pass a fresh one: sg.load(path, network=module)."
        )
    architecture = architecture_record(Architecture).load(settings, module=network if is_users else None)
    with seeded(0):
        body, width = architecture.build(tuple(settings["shape"]))
        module = torch.nn.Sequential(body, head(width, outputs, tuple(settings["hidden"])))
    try:
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError as error:
        raise InputError(
            f"The saved weights do not fit the network. Pass the one it was trained on. {error}"
        ) from error
    devices.check(device)
    return NET.load(settings, architecture=architecture, module=module.eval(), device=device)
