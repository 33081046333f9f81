"""Asymmetric tri-training (Saito et al. 2017).

Two labelling heads F1 and F2 and a target head Ft share one body. A target row gets a pseudo-label where F1 and F2
agree and either is confident. With CE the mean cross-entropy, on the source S or the pseudo-labelled rows P:

    loss = sum_{F1, F2} (CE_S + CE_P) + CE_P(Ft) + overlap_weight * |W1 W2'|

W1 and W2 are the labelling heads' first layers, which the last term keeps different. Ft makes the predictions.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shiftgauge.core.seeds import generator
from shiftgauge.methods.neural.network import Classifier, NetworkLearner, cross_entropy, supervised
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Batch, Rows, chunks
from shiftgauge.training.layers import batch_statistics
from shiftgauge.training.networks import head

_ROUNDS = 20
# The published limits on how many target rows are candidates for a pseudo-label in one round.
_MIN_CANDIDATES = 5000
_MAX_CANDIDATES = 40_000


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """sum |W1 W2'| / d for first-layer weights of shape (members, d, hidden): small when the heads differ."""
    return (first @ second.transpose(1, 2)).float().abs().sum((1, 2)) / first.shape[1]


def pseudo_label_loss(logits: Tensor, pseudo_labels: Tensor) -> Tensor:
    """Each member's mean cross-entropy over its rows that have a pseudo-label; -1 marks a row without."""
    losses = -logits.log_softmax(-1).gather(-1, pseudo_labels.clamp(min=0)[..., None])[..., 0]
    return (losses * (pseudo_labels >= 0)).sum(1) / (pseudo_labels >= 0).sum(1).clamp(min=1)


def candidates(finished_rounds: int, rows: int) -> int:
    """How many target rows may be pseudo-labelled: a twentieth more each round, within the published limits."""
    return min(max((finished_rounds + 1) * rows // 20, _MIN_CANDIDATES), _MAX_CANDIDATES, rows)


class _Objective(Classifier):
    """Two labelling heads pseudo-label the target; ``head`` learns from those labels, and is kept."""

    hidden = (64,)

    def __init__(self, body: nn.Module, width: int, classes: int, method: "TriTraining") -> None:
        super().__init__(body, width, classes)
        self.labellers = nn.ModuleList(head(width, classes, self.hidden) for _ in range(2))
        self.overlap_weight, self.confidence = method.overlap_weight, method.confidence
        self.steps, self.seed = method.steps, method._seed
        self.start = method.steps // 4

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        labelled, target = supervised(batch), batch["target"]
        source_features, target_features = self.body(labelled.x), self.body(target.x)
        loss = self.overlap_weight * overlap(*(h.get_parameter("0.weight") for h in self.labellers))
        for labeller in self.labellers:
            loss = loss + cross_entropy(labeller(source_features).float(), labelled.y)
            loss = loss + pseudo_label_loss(labeller(target_features).float(), target.y)
        # The target head starts on the source, and leaves it as soon as there are pseudo-labels to learn from.
        no_pseudo_labels = (target.y < 0).all(1)
        # A mask and no branch: each member decides for itself, and a CUDA graph cannot read a tensor's value.
        loss = loss + no_pseudo_labels * cross_entropy(self.head(source_features).float(), labelled.y)
        return loss + pseudo_label_loss(self.head(target_features).float(), target.y)

    def between_rounds(self, data: Mapping[str, Rows], step: int) -> dict[str, float]:
        """Record the labelling heads' PHD on the whole target, and renew the pseudo-labels."""
        target = data["target"]
        order = generator(self.seed, "candidates", step).permutation(len(target.y))
        with batch_statistics(self):
            features = (self.body(x) for x in chunks(target.x, next(self.parameters()).device, order))
            p = torch.cat([torch.cat([h(z) for h in self.labellers]).softmax(-1) for z in features], dim=1)
        confidence, predicted = (part.cpu().numpy() for part in p.max(-1))
        agree = predicted[0] == predicted[1]
        if step >= self.start:
            accepted = agree & (confidence.max(axis=0) > self.confidence)
            accepted[candidates(_ROUNDS * (step - self.start) // self.steps, len(order)) :] = False
            target.y[:] = -1
            target.y[order[accepted]] = predicted[0, accepted]
        return {"phd": float(1 - agree.mean()), "guessed": float((target.y >= 0).mean())}


@dataclass(kw_only=True, eq=False, repr=False)
class TriTraining(NetworkLearner):
    """Two heads label the target rows on which they agree, and a third learns from those alone.

    The first quarter of the steps uses the source only. ``history_["phd"]`` is the two labelling heads' PHD on
    the whole target in each round, the term that Theorem 4 of Lee et al. 2019 bounds the third head with.

    Args:
        overlap_weight: the weight of the penalty that keeps the labelling heads apart.
        confidence: a pseudo-label is accepted if both heads agree and either is more confident than this.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import TriTraining
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = TriTraining(steps=40).fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    overlap_weight: float = 0.01
    confidence: float = 0.9

    _rounds = _ROUNDS

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _Objective(body, width, problem.classes, self)
