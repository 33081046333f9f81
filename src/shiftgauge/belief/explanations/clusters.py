"""The classes moved, and still form clusters: long vectors and pictures drift as a whole."""

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.methods.registry import learner_class
from shiftgauge.stats.cross_fit import StackedEnsemble

NAME = "moved clusters"


def explain(comparison: Comparison) -> Explanation | None:
    """A learner that aligns the domains and then follows the target's clusters: self-training, or InfoMax on pixels."""
    if comparison.reference.is_table:
        return None
    name, scaling = ("infomax", "per_domain") if comparison.problem.pixels else ("self_training", "shares")
    fit = comparison.adapted(learner_class(name), name, {"scaling": scaling})
    logits = fit.logits(comparison.target.X, comparison.fold)
    if not (np.isfinite(logits).all() and np.isfinite(fit.on_source).all()):
        return None
    ensemble = StackedEnsemble({name: fit})
    return Explanation(
        NAME,
        {"clusters_odds": 1.0},
        ensemble,
        ensemble.combined({name: logits}),
        offset=comparison.reference.reweighting,
    )
