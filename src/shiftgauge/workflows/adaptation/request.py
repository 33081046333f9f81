"""What the user asks of ``adapt``, beyond the data."""

from typing import Any, NamedTuple

from shiftgauge.core.outputs import PathLike
from shiftgauge.methods.base import Learner


class Request(NamedTuple):
    """As the arguments of ``adapt``."""

    method: str | Learner
    network: Any
    fine_tune: bool
    checkpoint: PathLike | None
    target_mean: float | None

    @property
    def name(self) -> str:
        """The method's."""
        return self.method if isinstance(self.method, str) else type(self.method).__name__
