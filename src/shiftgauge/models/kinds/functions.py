"""A plain function of rows."""

from dataclasses import replace
from functools import partial
from typing import Any

from shiftgauge.models.calling import Callee
from shiftgauge.models.replies import Reply, reply_of
from shiftgauge.models.rows import Form, Layout


def callee(function: Any, layout: Layout) -> Callee:
    """A function, which first gets the rows in the container that the source came in."""
    names = getattr(function, "classes_", getattr(getattr(function, "__self__", None), "classes_", None))

    def way(choice: Form, container: Form, rows: Any) -> Reply:
        reply = reply_of(function(container(choice(rows))), rows.shape[0], len(layout.schema.classes))
        return replace(reply, names=reply.names or (None if names is None else list(names)))

    ways = [partial(way, choice, container) for choice in layout.choices() for container in layout.containers()]
    return Callee(getattr(function, "__name__", type(function).__name__), ways)
