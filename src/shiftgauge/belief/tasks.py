"""The reference that suits a study's task."""

from collections.abc import Mapping, Sequence

from shiftgauge.belief.numbers.reference import NumberReference
from shiftgauge.belief.reference import Reference
from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.methods.effort import Settings

REFERENCES: Mapping[TaskName, type[Reference]] = {CLASSIFICATION: Reference, REGRESSION: NumberReference}


def reference_of(schema: Schema, sources: Sequence[LabelledDomain], settings: Settings) -> Reference:
    """All that is learnt from these sources."""
    return REFERENCES[schema.task].of(schema, sources, settings)
