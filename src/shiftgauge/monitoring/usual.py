"""The usual variation of each column between windows, and how far beyond it a window lies.

A bug comes abruptly, and makes a column unlike anything before. Weekdays, seasons and trends move a column by steps of
a usual size, or back to where it has been. So in each aspect of a column's profile, the *surprise* is the lesser of

    distance to the last sound window / usual step from one sound window to the next
    distance to the nearest sound window / usual distance of a sound window to its nearest

where each usual size is a root mean square, and at least the sampling error. The sound windows are the source's own
periods, and those of the log in which no fault was suspected in that column.

A column such as the month has one value in most of a window's rows, and another in other windows. Any value may then
come next, and only its missing values can surprise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.fault import NAMED
from shiftgauge.monitoring.profiles import MISSING, MODE, SLICES, TIES, as_angle, distances
from shiftgauge.stats.faults.search import MOST_GAIN, Gain

# A column is suspected from this chance of a fault. It is below a half, at which two causes fit equally well.
SUSPECTED = 0.3
# A fault goes on while a window is nearer to the last one than this share of its distance to any sound one.
_NEARER = 0.7
# So many earlier windows are searched for the nearest, and the newest so many sound ones set the usual sizes.
REMEMBERED, _RECENT = 400, 30
# Up to this surprise a column has no fault. From this one, each further unit adds so much to a fault's log-odds.
_USUAL, _ABRUPT, _SLOPE = 2.0, 3.0, 2.0
# A window's commonest value dominates it from this share of the rows.
_DOMINANT = as_angle(0.7)
_IS_MISSING = np.arange(SLICES - 1, MODE) == MISSING
# The usual sizes rest on enough windows to add to the odds from this many on.
_FEWEST_WINDOWS = 4


@dataclass(frozen=True, eq=False)
class Profiled:
    """One window or source period.

    Attributes:
        units: the independent rows that its profile is of.
        chances: for each column, that of a fault by the inputs alone.
        is_of_source: whether it is a period of the source.
    """

    profile: Array
    units: int
    chances: Array
    is_of_source: bool = False

    @property
    def sound(self) -> Array:
        """For each column, whether it counts as a sound window."""
        return np.asarray(self.chances < SUSPECTED)


def surprises(window: Profiled, earlier: Sequence[Profiled], also: Sequence[Profiled] = ()) -> Array:
    """(columns, aspects), with 0 for a column that has no sound window. The nearest may be one of those ``also``."""
    past = [*earlier[-REMEMBERED:], *also]
    profiles, sound = np.array([each.profile for each in past]), np.array([each.sound for each in past])
    errors = np.sqrt(1 / window.units + 1 / np.array([each.units for each in past]))
    apart, found = distances(window.profile, profiles), np.zeros((len(window.profile), len(_IS_MISSING)))
    # Most columns have the same sound windows, and are worked out together.
    patterns, of_column = np.unique(sound, axis=1, return_inverse=True)
    for number, pattern in enumerate(patterns.T):
        columns, recent = np.flatnonzero(of_column == number), np.flatnonzero(pattern[: len(past) - len(also)])
        if not len(recent := recent[-_RECENT:]):
            continue
        usual_step, usual_gap = np.maximum(_usual_sizes(profiles[recent][:, columns]), errors[recent[-1]])
        nearest = apart[pattern][:, columns] / np.maximum(usual_gap, errors[pattern, None, None])
        by_aspect = np.minimum(apart[recent[-1], columns] / usual_step, nearest.min(axis=0))
        is_by_window = _is_set_by_window(profiles[np.flatnonzero(pattern)][:, columns])
        found[columns] = by_aspect * (~is_by_window[:, None] | _IS_MISSING)
    return np.where(_is_new_constant(window, earlier[-1])[:, None], 0.0, found)


def unusual_columns(
    names: Sequence[str], surprise: Array, window: Profiled, earlier: Sequence[Profiled]
) -> dict[str, Gain]:
    """Those that may be broken, with what is added to the log-odds of that.

    Where most columns are surprising, the population is new, and only what stands out from them counts.
    """
    greatest, goes_on = surprise.max(axis=1), _goes_on(window, earlier[-REMEMBERED:])
    sizes = np.column_stack([surprise[:, :-1].max(axis=1), surprise[:, -1]]) / max(np.median(greatest) / _USUAL, 1)
    # Any time may have passed since the source, so the log's first window is not known to have changed abruptly.
    is_known = len(earlier) >= _FEWEST_WINDOWS and not earlier[-1].is_of_source
    gains = np.clip(_SLOPE * (sizes - _ABRUPT), 0, MOST_GAIN).round(3) * is_known
    gains = np.column_stack([gains, MOST_GAIN * goes_on])
    return {names[j]: Gain(*gains[j].tolist()) for j in np.flatnonzero((greatest > _USUAL) | goes_on).tolist()}


def _goes_on(window: Profiled, earlier: Sequence[Profiled]) -> Array:
    """For each column, whether the last window had a fault there, and this one has not gone back from it."""
    # Two columns that cannot be told apart have just a half each, and to favour both would make two faults of one.
    is_broken = (earlier[-1].chances > NAMED) & ~_is_new_constant(window, earlier[-1])
    if not is_broken.any():
        return np.asarray(is_broken)
    apart = np.linalg.norm(distances(window.profile, np.array([each.profile for each in earlier])), axis=-1)
    to_sound = np.where([each.sound for each in earlier], apart, np.inf).min(axis=0)
    return np.asarray(is_broken & (apart[-1] < _NEARER * to_sound))


def _usual_sizes(profiles: Array) -> Array:
    """(2, columns, aspects): of a step, and of the distance to the nearest."""
    if len(profiles) < 2:
        return np.zeros((2, *distances(profiles[0], profiles[0]).shape))
    pairs, each = distances(profiles[:, None], profiles[None]), np.arange(len(profiles))
    steps = pairs[each[1:], each[:-1]]
    pairs[each, each] = np.inf
    return np.sqrt([np.mean(steps**2, axis=0), np.mean(pairs.min(axis=1) ** 2, axis=0)])


def _is_set_by_window(profiles: Array) -> Array:
    """For each column, whether one value dominates most of these windows, and not always the same."""
    is_dominated = profiles[..., TIES] >= _DOMINANT
    modes = np.ma.masked_array(profiles[..., MODE], ~is_dominated)
    return np.asarray((is_dominated.mean(axis=0) > 0.5) & (modes.ptp(axis=0) > 0).filled(False))


def _is_new_constant(window: Profiled, last: Profiled) -> Array:
    """Whether a column that seemed frozen now has another single value. A shuffled source hides such columns."""
    is_constant = [np.isclose(each.profile[:, TIES], np.pi) for each in (window, last)]
    return np.asarray(is_constant[0] & is_constant[1] & ~last.sound & (window.profile != last.profile)[:, MODE])
