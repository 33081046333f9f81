"""The assessed model's own outputs as a view of the labels. A model never vouches for itself.

Its outputs count as far as held-out source rows bear them out, and less as it answers like rows differently.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import Stack, fit_stack


@dataclass(frozen=True, eq=False)
class Testimony:
    """What the model's outputs add to one committee's log-probabilities.

    Attributes:
        on_source: its outputs on the held-out source rows.
        judged: the committee's log-probabilities there.
    """

    on_source: Predictions
    judged: Array
    stack: Stack

    @classmethod
    def of(cls, on_source: Predictions, judged: Array, y: Array) -> "Testimony":
        """Weigh the outputs against the committee on the source's labels."""
        views = views_of(judged, on_source, on_source)
        return cls(on_source, judged, fit_stack(views, y, np.eye(len(views))[0].tolist()))

    def heard(self, judged: Array, predictions: Predictions) -> Array:
        """The committee's log-probabilities for some rows, with the model's outputs on them taken into account."""
        return self.stack(views_of(judged, predictions, self.on_source))

    def lost(self, judged: Array, predictions: Predictions) -> float:
        """How much the link between model and committee has changed on these rows, beyond chance, as a share of it.

        A broken model follows the committee less. One that had memorised the source's labels follows it more.
        """
        ours, theirs = (
            views_of(*pair, self.on_source)[1:] for pair in ((self.judged, self.on_source), (judged, predictions))
        )
        if predictions.probabilities:
            ours[1], theirs[1] = np.exp(ours[1]), np.exp(theirs[1])
        return max(_lost(np.exp(self.judged), a, np.exp(judged), b) for a, b in zip(ours, theirs, strict=True))


def views_of(judged: Array, predictions: Predictions, on_source: Predictions) -> list[Array]:
    """What a stack weighs: the committee's log-probabilities, the model's classes, and its scores."""
    views = [judged, (predictions.codes[:, None] == np.arange(judged.shape[1])).astype(float)]
    if predictions.scores is not None and on_source.scores is not None:
        if predictions.probabilities:
            views.append(np.log(predictions.scores + 1e-4))
        else:
            spread = np.sqrt(on_source.scores.var(axis=0).mean()) or 1.0
            views.append(np.clip((predictions.scores - on_source.scores.mean(axis=0)) / spread, -5, 5))
    return views


def _lost(belief: Array, output: Array, new_belief: Array, new_output: Array) -> float:
    """Both are standardised on the source. Their mean squared gap is then 2 if they are unrelated, and 0 if alike."""
    if not (belief.std(axis=0).any() and output.std(axis=0).any()):
        return 0.0
    u, v = (
        [(x - old.mean(axis=0)) / np.sqrt(old.var(axis=0).sum()) for x in (old, new)]
        for old, new in ((belief, new_belief), (output, new_output))
    )
    gaps = [np.sum((a - b) ** 2, axis=1) for a, b in zip(u, v, strict=True)]
    unrelated = u[1].var(axis=0).sum() + v[1].var(axis=0).sum() + np.sum((u[1].mean(axis=0) - v[1].mean(axis=0)) ** 2)
    before, after, noise = gaps[0].mean(), gaps[1].mean(), np.sqrt(sum(gap.var() / len(gap) for gap in gaps))
    # Rows that vary more widen every gap, and rows that vary less narrow it. Neither is a change of behaviour.
    looser, tighter = after * 2 / max(unrelated, 2) - before, before - after * 2 / np.clip(unrelated, 1e-9, 2)
    return float(np.clip((max(looser, tighter) - noise) / max(2 - before, noise, 1e-9), 0, 1))
