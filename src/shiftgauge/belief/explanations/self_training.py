"""Self-training, shown as "moved clusters": the rows have drifted as a whole, and the classes stay clustered."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.methods.registry import ZERO_SHOT, learner_class
from shiftgauge.tasks.explanation import LOG_ODDS, Explanation

NAME = "moved clusters"
# What it costs in log-odds to learn from the target, and the odds below which that is not worth the time.
_COST, _NEGLIGIBLE = 9.0, -3.5


def explain(comparison: Comparison) -> Explanation | None:
    """A learner that aligns the domains and then follows the target's clusters: self-training, or InfoMax on pixels.

    A reweighting of the source needs a parameter for each column that moved, at a unit of log-likelihood each (Akaike's
    criterion), where a drift of the whole moves them all. So its support is how many of the columns that matter moved.
    """
    reference, log_odds = comparison.reference, comparison.moved_columns - _COST
    if log_odds < _NEGLIGIBLE:
        return None
    pixels = comparison.problem.pixels
    ensemble = reference.task.self_trained(
        lambda name, options: comparison.adapted(learner_class(name), name, options, as_wide=not pixels), pixels
    )
    if ensemble is None:
        return None
    if (zero_shot := reference.ensemble.members.get(ZERO_SHOT)) is not None:  # The classes' names do not drift.
        ensemble = replace(ensemble, members={**ensemble.members, ZERO_SHOT: zero_shot})
    ratio = reference.task.source_prior_ratio(reference)
    found = Explanation(NAME, "the classes have drifted", {LOG_ODDS: log_odds}, ensemble, log_prior_ratio=ratio)
    logits = *comparison.logits_under(found).values(), *(fit.on_source for fit in ensemble.members.values())
    return found if all(np.isfinite(each).all() for each in logits) else None
