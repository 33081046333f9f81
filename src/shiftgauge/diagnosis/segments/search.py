"""The search for a short conjunction of conditions whose rows have a high loss."""

from collections.abc import Iterator

import numpy as np

from shiftgauge.core.types import Array

LEAST_SHARE, FEWEST_ROWS = 0.04, 12
_MOST_SHARE, _DEPTH, _BEAM = 0.6, 3, 12
# A segment is worth its excess loss times its share to this power. One more condition must add so much worth.
_POWER, _GAIN = 0.3, 1.15
Rule = tuple[int, ...]


def best_rules(meets: Array, loss: Array, counts: Array, alone: Array) -> Iterator[Rule]:
    """Rules, the best first. Each is the best among the rows that the earlier ones leave.

    Args:
        meets: (conditions, rows).
        loss, counts: each row's, as ``Scorer.row_losses`` gives them. The loss may be negative.
        alone: which conditions are joined to no other.
    """
    usual = loss.sum() / (counts.sum() or 1)
    meets = meets.astype(np.float32)
    left = np.ones(len(loss), np.float32)
    sums = np.array([loss - usual * counts, counts / (counts.sum() or 1), counts > 0], np.float32)
    least = max(LEAST_SHARE * sums[2].sum(), FEWEST_ROWS)
    while True:
        best: tuple[float, Rule] = 1e-6 * float(np.abs(loss).sum()), ()
        beam: list[Rule] = [()]
        for depth in range(_DEPTH):
            within = np.array([left * meets[list(rule)].prod(axis=0) for rule in beam])
            excess, share, rows = ((within * each) @ meets.T for each in sums)
            worth = np.where(rows >= least, excess / np.maximum(share, 1e-9) ** (1 - _POWER) / _GAIN**depth, 0)
            worth[:, alone & (depth > 0)] = 0
            top = [divmod(int(k), len(meets)) for k in np.argsort(-worth, axis=None, kind="stable")[: 2 * _BEAM]]
            found = {tuple(sorted({*beam[b], c})): (worth[b, c], share[b, c]) for b, c in top if worth[b, c] > 0}
            best = max([best, *((w, rule) for rule, (w, s) in found.items() if s <= _MOST_SHARE)], key=lambda e: e[0])
            if not (beam := [rule for rule in found if len(rule) > depth and not alone[rule[0]]][:_BEAM]):
                break
        if not best[1]:
            return
        yield best[1]
        left *= 1 - meets[list(best[1])].prod(axis=0)
