"""Where networks run, and in what precision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_torch

if TYPE_CHECKING:
    import torch


def check(device: str) -> None:
    """Refuse a device that is unknown, absent or broken, without importing torch for those that always work."""
    if device not in ("auto", "cpu"):
        require_torch(f"--device {device}")
        resolve(device)


def resolve(device: str | torch.device = "auto") -> torch.device:
    """The torch device for a name. "auto" is CUDA where a trial step succeeds on it, and otherwise the CPU."""
    import torch

    auto = device == "auto"
    try:
        chosen = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if auto else device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise InputError(f"Unknown device {device!r}. Use auto, cpu, cuda or cuda:N.")
    if chosen.type == "cpu":
        return chosen
    if (chosen.index or 0) >= torch.cuda.device_count():
        raise InputError(f"PyTorch finds no device {str(device)!r} on this machine. Use --device cpu.")
    try:
        _trial_step(chosen)
    except RuntimeError as error:
        failed = f"A trial step failed on the GPU ({first_line(error)})"
        if not auto:
            raise InputError(f"{failed}. Use --device cpu.") from error
        notes.warn(f"{failed}, so the CPU is used. --device cpu skips the trial.")
        return torch.device("cpu")
    return chosen


@cache
def _trial_step(device: torch.device) -> None:
    """A convolution, a product and their gradient. PyTorch also lists a GPU that is full, or too old for its build."""
    import torch

    with torch.inference_mode(False), torch.enable_grad():
        x = torch.ones(2, 2, 4, 4, device=device, requires_grad=True)
        y = torch.nn.functional.conv2d(x, x).flatten(1)
        torch.autograd.grad((y @ y).sum(), x)[0].cpu()


def first_line(error: BaseException) -> str:
    """The start of an error's message. CUDA's run to many lines."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160].rstrip(".")


@contextmanager
def lent(module: torch.nn.Module, device: torch.device) -> Iterator[None]:
    """Move a module from the CPU to the device for the block alone. If memory runs out there, say what to do."""
    import torch

    if device.type == "cpu":
        yield
        return
    try:
        module.to(device)
        yield
    except torch.OutOfMemoryError as error:
        raise out_of_memory() from error
    finally:
        module.cpu()


def out_of_memory() -> InputError:
    """The error for a GPU that cannot hold even one network."""
    return InputError(
        "The GPU ran out of memory for a single network. Stop other programs that use it, choose another with "
        "--device cuda:N, or use --device cpu. A smaller --encoder or batch_size needs less, and so does --last-stage."
    )


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    import torch

    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
