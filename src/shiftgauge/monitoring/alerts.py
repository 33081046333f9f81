"""When to raise an alert, and when it is over.

While the rows are independent draws from the source's population, the chance of ever raising one is at most 5%, however
many windows come: 2% that the source flatters the model by more than a margin, and 1% for each of three tests. Several
guards share that. A test spends its 1% over all the windows in which a change could begin, and two of them gather
evidence from there on, as products of likelihood ratios that Ville's inequality bounds. The ratios are those of a
normal mean, so the bound is for large samples. Bernstein's term allows for the tails of small counts and heavy rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri, pdtr

from shiftgauge.core.types import Array
from shiftgauge.monitoring.regimes import Regime

FALSE_ALARMS = 0.05
_SOURCE_ERROR, _EACH_TEST = 0.02, 0.01
# Half of a test's share is spent on the first so many windows.
_HORIZON = 20
# The least drops that the evidence is gathered for, beyond the margin, in a window's standard errors.
_SIZES = np.array([1.0, 3.0])
# An incident ends once the drop is this far into the tolerance, at these odds. One so soon after is the same one.
_RECOVERED, _RECOVERY_ODDS, _SAME_INCIDENT = 0.75, 1000, 3


@dataclass(frozen=True, eq=False)
class Drops:
    """One metric's drop in each window, NaN where it is unknown.

    ``measured`` and ``label_free`` are (windows, sides). A metric that is worse on either side has a test for each.

    Attributes:
        measured, noise: by the window's own labels, and its standard error if nothing has changed.
        influence: the most that one labelled row can move that.
        label_free, sampling_error: by its inputs alone, and the standard error of a window of its size.
        shift_p_value: of its inputs and the model's outputs.
        inputs_agree: whether it is beyond the tolerance without the window's own labels, and backed by a costly fault
            or surely a drop, with the earlier labels or without.
        is_sure: whether it is so backed, or surely a drop, by all that is known.
        estimate, deviation: by all that is known, and its standard deviation.
    """

    measured: Array
    noise: Array
    influence: Array
    label_free: Array
    sampling_error: Array
    shift_p_value: Array
    inputs_agree: Array
    is_sure: Array
    estimate: Array
    deviation: Array
    regimes: Sequence[Regime]


@dataclass
class Run:
    """Windows in a row, by position: where the trouble began, was first sure, and was last seen.

    Attributes:
        open_in, raised_in: the windows in which it had not ended, and those of them that alert.
    """

    first: int
    alert: int
    last: int
    ended: bool = False
    open_in: list[int] = field(default_factory=list)
    raised_in: list[int] = field(default_factory=list)


def harmful_runs(drops: Drops, allowed: float, source_noise: float, share: float = 1.0) -> list[Run]:
    """The runs of each regime, which takes no evidence from another. They have a ``share`` of the false alarms."""
    regimes = defaultdict[Regime, list[int]](list)
    for t in np.flatnonzero(np.isfinite(drops.estimate)).tolist():
        regimes[drops.regimes[t]].append(t)
    margin = -ndtri(share * _SOURCE_ERROR / drops.measured.shape[1]) * source_noise
    return [run for own in regimes.values() for run in _runs(drops, own, allowed, margin, share * _EACH_TEST)]


def _runs(drops: Drops, windows: list[int], allowed: float, margin: float, level: float) -> list[Run]:
    runs: list[Run] = []
    evidence = np.full((2, drops.measured.shape[1], len(_SIZES)), -np.inf)
    recovery = 0.0
    for t in windows:
        estimate, spent = float(drops.estimate[t]), _HORIZON / ((t + _HORIZON) * (t + _HORIZON + 1))
        tests = (
            (drops.measured[t], drops.noise[t], drops.influence[t]),
            (drops.label_free[t], drops.sampling_error[t], 0.0),
        )
        for own, (drop, noise, influence) in zip(evidence, tests, strict=True):
            if np.isfinite(drop).all():
                # However large a window is, a hair over the tolerance takes a few of them.
                sigma = max(noise, allowed / 4)
                size = np.maximum(2 * (allowed - margin), _SIZES * sigma)
                gain = size * (drop[:, None] - margin - size / 2) / (sigma**2 + influence * size / 3)
                own[:] = np.logaddexp(own, np.log(spent / own.size)) + gain
        by_labels, by_inputs = np.logaddexp.reduce(evidence.reshape(2, -1), axis=1) > -np.log(level)
        by_inputs = drops.inputs_agree[t] and (by_inputs or drops.shift_p_value[t] < level * spent)
        # A source that is surely beyond a limit needs no change to be shown.
        has_changed = by_labels or by_inputs or allowed < -margin
        if (not runs or runs[-1].ended) and estimate > allowed and has_changed and drops.is_sure[t]:
            since = [each for each in windows if (runs[-1].last if runs else -1) < each <= t][::-1]
            first = since[int(np.cumsum(drops.estimate[since] - allowed).argmax())]
            if not runs or len(since) - since.index(first) > _SAME_INCIDENT:
                runs.append(Run(first, t, t))
            runs[-1].ended, recovery = False, 0.0
        if runs and not (run := runs[-1]).ended:
            sigma = np.nanmax([drops.deviation[t], drops.noise[t], allowed / 4])
            limit = max(_RECOVERED * allowed, margin + sigma / 2) + min(allowed, 0)
            run.last = t if estimate > allowed else run.last
            recovery = max(recovery + 2 * max(limit, sigma / 2) * (limit - estimate) / sigma**2, 0.0)
            if recovery > np.log(_RECOVERY_ODDS) and estimate <= allowed:
                run.ended, evidence[:] = True, -np.inf
            else:
                run.open_in.append(t)
                run.raised_in += [t] * bool(estimate > allowed)
    return runs


def shortfalls(counts: Array, sizes: Array, history: int) -> list[Run]:
    """Runs in which a count, over its size, is under half of the least that the earlier windows had.

    Args:
        history: how many earlier windows it takes to know the usual ups and downs. Four times as many are kept.
    """
    runs: list[Run] = []
    usual: list[float] = []
    for t in np.flatnonzero(sizes).tolist():
        least = min(usual[-4 * history :]) * sizes[t] if len(usual) >= history else 0
        if counts[t] < least / 2 and pdtr(counts[t], least) < _EACH_TEST**2:
            if not runs or runs[-1].ended:
                runs.append(Run(t, t, t))
            runs[-1].last = t
            if t - runs[-1].first < 4 * history:  # After that, it is the new normal.
                continue
        if runs:
            runs[-1].ended = True
        usual.append(counts[t] / sizes[t])
    return runs
