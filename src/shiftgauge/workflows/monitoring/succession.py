"""A new source in a state that has one: the model that it is of takes over some rows, and the history stays."""

from dataclasses import dataclass, field

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import counted
from shiftgauge.storage.monitor.rows import KEYS, read_marks
from shiftgauge.workflows.monitoring.deployments import Deployment
from shiftgauge.workflows.monitoring.intake.late_labels import Labels
from shiftgauge.workflows.monitoring.intake.routing import same_version
from shiftgauge.workflows.monitoring.intake.windowing import take_out


@dataclass
class Handover:
    """The rows that were filed under an earlier model, though they are the new one's.

    A state keeps too little of them to judge them by another source, so they have to come again in the same run.

    Attributes:
        labels: theirs, in the codes of the deployment that had them.
        touched: by deployment, the windows that lost rows.
    """

    rows: int = 0
    labels: list[tuple[Deployment, Labels]] = field(default_factory=list)
    touched: dict[int, set[int]] = field(default_factory=dict)

    def check(self, deployments: list[Deployment], reference: int) -> None:
        """Refuse a run that would lose some of them, or their labels."""
        summaries = [s for each in deployments if each.config.reference == reference for s in each.summaries.values()]
        labelled = sum(len(keys) for _, (keys, _) in self.labels)
        if sum(each.rows for each in summaries) < self.rows:
            raise InputError(
                f"The state has {counted(self.rows, 'row')} of the new model already, held against the old source. "
                "Pass them again as --target, in this run."
            )
        if sum(each.labelled for each in summaries) < labelled:
            raise InputError(
                f"The state has {counted(labelled, 'label')} for rows of the new model, which cannot follow those rows "
                "without --id. Pass them again as --labels, in this run."
            )


def hand_over(earlier: list[Deployment], new: Deployment) -> Handover:
    """Take the new model's rows out of the earlier ones' windows."""
    found, since = Handover(), new.config.since
    for each in earlier:
        version = each.config.version
        is_whole = since == each.config.since and any(
            same_version(version or "", v) for v in new.config.source_versions
        )
        is_later = since is not None and since != each.config.since
        windows = [
            number
            for number, summary in each.summaries.items()
            if is_whole or (is_later and summary.last is not None and since is not None and summary.last >= since)
        ]
        if set(windows) - set(each.database.windows(KEYS)):
            raise InputError(
                "The new model would take over rows that the state has let go, and their figures would be lost. "
                "Choose a later --since, or start a new state."
            )
        for number in windows:
            keys, times = each.database.read_arrays(KEYS, number)[KEYS], read_marks(each.database, number)["times"]
            rows = np.arange(len(keys)) if is_whole else np.flatnonzero(times >= since)
            found.labels.append((each, take_out(each.database, each.summaries, number, rows)))
            found.touched.setdefault(each.number, set()).add(number)
            found.rows += len(rows)
        if windows:  # The logs that it took are no longer all its own.
            each.config.logs = [] if is_whole else each.config.logs
        if is_whole:
            each.config.version = ""
    return found
