"""The tasks, by name."""

from collections.abc import Mapping

from shiftgauge.core.task import TaskName
from shiftgauge.data.encode.schema import Schema
from shiftgauge.tasks.base import Task
from shiftgauge.tasks.classification.task import Classification
from shiftgauge.tasks.regression.task import Regression

TASKS: Mapping[TaskName, Task] = {task.name: task for task in (Classification(), Regression())}


def task_of(schema: Schema) -> Task:
    """The task of rows with these columns."""
    return TASKS[schema.task]
