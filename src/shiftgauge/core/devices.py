"""Where networks run, and in what precision."""

from __future__ import annotations

from typing import TYPE_CHECKING

from shiftgauge.core.errors import InputError

if TYPE_CHECKING:
    import torch


def check(device: str) -> None:
    """Refuse a device that is unknown or absent, without importing torch for those that always work."""
    if device not in ("auto", "cpu"):
        resolve(device)


def resolve(device: str | torch.device = "auto") -> torch.device:
    """The torch device for a name; "auto" is CUDA where there is one."""
    import torch

    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise InputError(f"Unknown device {device!r}. Use auto, cpu, cuda or cuda:N.")
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise InputError(f"PyTorch finds no device {str(device)!r} on this machine. Use --device cpu.")
    return chosen


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 in hardware. Emulating it is slower than float32."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
