"""The state of an unfinished run, kept so that it can go on after an interruption."""

import json
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from shiftgauge.core.outputs import atomic
from shiftgauge.training.stepper import Stepper

History = dict[str, list[float]]


def save(path: Path, stepper: Stepper, step: int, histories: list[History]) -> None:
    """Write the weights, the optimiser's moments and the histories as they stand before ``step``."""
    tensors = {f"weights/{name}": tensor for name, tensor in stepper.objective.state_dict().items()}
    tensors |= {f"moments/{name}": tensor for name, tensor in stepper.optimiser.state.items()}
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    with atomic(path) as new:
        new.write_bytes(b"")  # Meets an unwritable place as an OSError, which safetensors would not raise.
        save_file(copies, new, metadata={"step": str(step), "histories": json.dumps(histories)})


def restore(path: Path, stepper: Stepper) -> tuple[int, list[History]]:
    """Load what ``save`` wrote; return the step to go on from and the histories so far."""
    groups: dict[str, dict] = {}
    for key, tensor in load_file(path).items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    stepper.objective.load_state_dict(groups["weights"])
    for name, moment in groups["moments"].items():
        stepper.optimiser.state[name].copy_(moment)
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    return int(metadata["step"]), json.loads(metadata["histories"])
