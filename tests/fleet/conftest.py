import pytest

from tests.fleet.setting import VARIABLE, Receiver, serving


@pytest.fixture(autouse=True)
def receiver(here, monkeypatch):
    """Every test has an empty folder, and one channel on loopback."""
    with serving(Receiver()) as server:
        monkeypatch.setenv(VARIABLE, server.url())
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server
