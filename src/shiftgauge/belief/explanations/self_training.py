"""Self-training, shown as "moved clusters": long vectors and images drift as a whole, and classes stay clustered."""

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.methods.registry import learner_class
from shiftgauge.tasks.explanation import Explanation

NAME = "moved clusters"


def explain(comparison: Comparison) -> Explanation | None:
    """A learner that aligns the domains and then follows the target's clusters: self-training, or InfoMax on pixels."""
    reference = comparison.reference
    if reference.is_table:
        return None
    ensemble = reference.task.self_trained(
        lambda name, options: comparison.adapted(learner_class(name), name, options), comparison.problem.pixels
    )
    if ensemble is None:
        return None
    ratio = reference.task.source_prior_ratio(reference)
    found = Explanation(NAME, "the classes have drifted", {"self_training_odds": 1.0}, ensemble, log_prior_ratio=ratio)
    logits = *comparison.logits_under(found).values(), *(fit.on_source for fit in ensemble.members.values())
    return found if all(np.isfinite(each).all() for each in logits) else None
