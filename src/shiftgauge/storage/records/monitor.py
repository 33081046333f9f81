"""The stored keys of a monitor's state, beside its schema and its predictors. docs/monitor-state.md describes it."""

from typing import Any, TypeVar

from shiftgauge.data.domain import Given
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.parse.roles import Roles
from shiftgauge.storage.records.record import Field, Record

T = TypeVar("T")

ROLES = Record(
    Roles,
    {
        "label": "label",
        "domain": "domain",
        "group": "group",
        "prediction": "prediction",
        "drop": Field("drop", tuple[Any, ...]),
        "scores": Field("scores", tuple[Any, ...]),
        "weight": "weight",
        "id": "id",
        "time": "time",
    },
)
# These two are stored as lists.
GIVEN = Record(
    Given,
    {
        "container": "container",
        "as_text": "as_text",
        "apart": Field("apart", tuple[Any, ...]),
        "partitions": Field("partitions", tuple[Any, ...]),
        "dayfirst": "dayfirst",
    },
)
IMAGE_FILE = Record(ImageFile, {"name": "name", "file": "file", "member": "member", "digest": "digest"})


def configuration_record(cls: type[T]) -> Record[T]:
    """The table of a monitor's configuration, which is the state's entry "plan"."""
    return Record(
        cls,
        {
            "asked": "asked",
            "roles": Field("roles", ROLES),
            "reading": "reading",
            "every": "every",
            "answered_by": "answered_by",
            "temperature": "temperature",
            "threshold": "threshold",
            "metrics": "metrics",
            "own_metric": Field("own_metric", tuple[Any, Any] | None),
            "costs": "costs",
            "objections": "objections",
            "model_name": "model_name",
            "source_name": "source_name",
            "source_rows": "source_rows",
            "source_mark": "source_mark",
            "metric": "metric",
            "metric_named": "metric_named",
            "tolerance": "tolerance",
            "label_delay": "label_delay",
            "keep": "keep",
            "name": "name",
            "by": "by",
            "zone": "zone",
            "origin": "origin",
            "until": "until",
            "logs": "logs",
            "unfinished": "unfinished",
            "dayfirst": "dayfirst",
            "by_literals": "by_literals",
            "confidence": "confidence",
            "began_as_format_1": "began_as_format_1",
        },
        optional=[
            "metric_named",
            "tolerance",
            "label_delay",
            "keep",
            "name",
            "by",
            "zone",
            "origin",
            "until",
            "logs",
            "unfinished",
            "dayfirst",
            "by_literals",
            "confidence",
            "began_as_format_1",
        ],
    )
