import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Tests run two at a time on small data, where more threads only get in each other's way.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def datasets():
    """The folder of real datasets that docs/benchmarks.md describes."""
    folder = os.environ.get("SHIFTGAUGE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set SHIFTGAUGE_DATA to the folder of real datasets")
    return Path(folder)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device in turn."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    return request.param


@pytest.fixture
def brief(monkeypatch):
    """Cuts the fast effort to a few steps, for tests in which it does not matter how well the networks learn."""
    from shiftgauge.methods.effort import EFFORTS
    from shiftgauge.methods.neural import backbone_recipe

    monkeypatch.setitem(EFFORTS, "fast", EFFORTS["fast"]._replace(steps=6, trees=30))
    monkeypatch.setitem(backbone_recipe._LENGTHS, "fast", (0, 2))
