"""Managing the process-wide settings of other libraries: thread pools, warning filters and the state of torch."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

from threadpoolctl import threadpool_limits

from shiftgauge.core.errors import InputError

_TORCH_LOCK = threading.RLock()


def is_a(value: object, library: str, *classes: str) -> bool:
    """Whether ``value`` is an instance of one of a library's classes, without importing the library."""
    return any(kind.__name__ in classes and kind.__module__.split(".")[0] == library for kind in type(value).__mro__)


def require_extra(purpose: str, extra: str, *modules: str) -> None:
    """Refuse, with the install command, unless these modules of an extra are there."""
    if not all(find_spec(module) for module in modules):
        raise InputError(
            f'{purpose} needs the {extra} extra. In your clone of shiftgauge, run: pip install ".[{extra}]"'
        )


def require_torch(purpose: str) -> None:
    """Refuse what needs torch, if it is not installed."""
    require_extra(purpose, "torch", "torch")


class _SharedSettings:
    """Settings that the first call to start makes, and the last to end undoes, however their threads overlap.

    NumPy's products here are small, and its idle threads would compete with those of torch and LightGBM. Warning
    filters are put back because threads that each catch warnings for a while can leave each other's filters behind.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._undo.enter_context(threadpool_limits(1, "blas"))
                self._undo.enter_context(warnings.catch_warnings())
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()


shared_settings = _SharedSettings()


def openmp_clashes() -> bool:
    """On macOS torch and LightGBM each bring an OpenMP, and are reported to crash unless kept to one thread."""
    return sys.platform == "darwin" and "torch" in sys.modules and "lightgbm" in sys.modules


@contextmanager
def lightgbm_threads(wanted: int = 0) -> Iterator[int]:
    """The threads that LightGBM may use inside the block; 0 is all."""
    with ExitStack() as undo:
        if openmp_clashes():
            wanted = 1
            undo.enter_context(threadpool_limits(1, "openmp"))  # For its calls that take no number of threads.
        yield wanted


@contextmanager
def torch_turn(*, own_settings: bool = True) -> Iterator[None]:
    """Hold a lock on torch inside the block, since its random state, default dtype and thread count are process-wide.

    With ``own_settings``, torch is as it is in a new process: float32, gradients on, tensors made on the CPU.
    """
    import torch

    with _TORCH_LOCK, ExitStack() as undo:
        if openmp_clashes():
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        if own_settings:
            undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
            undo.enter_context(torch.inference_mode(False))
            undo.enter_context(torch.enable_grad())
            for device in ("cpu", "cuda"):
                if torch.is_autocast_enabled(device):
                    undo.enter_context(torch.autocast(device, enabled=False))
            if torch.get_default_device().type != "cpu":
                undo.enter_context(torch.device("cpu"))
        yield
