"""Labels, whenever they come, joined to the rows that the state keeps, whichever model those are of."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, counted
from shiftgauge.storage.monitor.rows import KEYS, matches, set_labels
from shiftgauge.storage.monitor.summaries import SUMMARY
from shiftgauge.tasks.labels import UNSEEN_CLASS
from shiftgauge.workflows.monitoring.deployments import Deployment, all_classes

# Labels may come before their rows. At most so many of the newest wait for them.
_MOST_WAITING = 1_000_000
_WAITING = "waiting labels"
# Some rows' keys, and their class codes or numbers.
Labels = tuple[Array, Array]


def join(
    deployments: Sequence[Deployment], taken_out: Sequence[tuple[Deployment, Labels]], given: Labels, *, stored: bool
) -> list[set[int]]:
    """A row's last label counts. Returns each deployment's windows whose labels changed.

    Args:
        taken_out: the labels of rows that left a deployment's window, in its codes. They wait for those to come back.
        given: the run's, in the codes of ``all_classes``.
    """
    database, classes = deployments[0].database, all_classes(deployments).tolist()
    waiting = database.read_arrays(_WAITING)
    earlier = [(waiting["keys"], waiting["y"])] if waiting else []
    earlier += [(keys, _recoded(y, _classes_of(each), classes)) for each, (keys, y) in taken_out]
    keys, y = (np.concatenate(each) for each in zip(*earlier, given, strict=True))
    order = np.argsort(keys, kind="stable")
    order = order[np.diff(keys[order], append=keys[order[-1:]] + np.uint64(1)) != 0]
    ordered = keys[order]
    matched = np.zeros(len(order), bool)
    changed = [set[int]() for _ in deployments]
    corrected = 0
    for each, windows in zip(deployments, changed, strict=True):
        for window, rows, places in matches(each.database, KEYS, ordered):
            matched[places] = True
            new, others = set_labels(
                each.database, window, rows, _recoded(y[order[places]], classes, _classes_of(each))
            )
            windows |= {window} if new + others else set()
            corrected += others
    if replaced := corrected + int(np.sum(y[order[np.searchsorted(ordered, keys)]] != y) if len(order) < len(y) else 0):
        notes.note(f"Later labels replaced {counted(replaced, 'earlier one')}.")
    left = np.sort(order[~matched])
    if len(left) or waiting:
        database.write_arrays(_WAITING, {"keys": keys[left[-_MOST_WAITING:]], "y": y[left[-_MOST_WAITING:]]})
    if count := int(np.sum(left >= len(keys) - len(given[0]))):
        what = f"{counted(count, 'label')} for identifiers that no row has"
        if not stored and not matched.any():
            name = deployments[0].config.roles.id
            raise InputError(f"There are only {what}. Write {name!r} alike in the log and the labels.")
        forgot = any(len(each.database.windows(SUMMARY)) > len(each.database.windows(KEYS)) for each in deployments)
        older = ", unless those are older than --keep allows" if forgot else ""
        wait = f"They wait for their rows{older}." if stored else "They are left out."
        notes.warn(f"There {'is' if count == 1 else 'are'} {what}. {wait}")
    return changed


def _classes_of(deployment: Deployment) -> list[str]:
    return [as_text(name) for name in deployment.monitored.baseline.reference.schema.classes.tolist()]


def _recoded(y: Array, old: list[str], new: list[str]) -> Array:
    """Codes of some classes as those of others."""
    if old == new:
        return y
    codes = np.array([new.index(name) if name in new else UNSEEN_CLASS for name in old], y.dtype)
    return np.where(y >= 0, codes[y.clip(min=0)], y)
