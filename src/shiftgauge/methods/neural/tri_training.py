"""Asymmetric tri-training (Saito et al. 2017)."""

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
# The published limits on how many target rows are candidates for a guess in one round.
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 5000, 40_000


def overlap(first: Tensor, second: Tensor) -> Tensor:
    """sum |W1 W2'| / d for first-layer weights of shape (members, d, hidden): small when the heads differ."""
    return (first @ second.transpose(1, 2)).float().abs().sum((1, 2)) / first.shape[1]


def guessed_cross_entropy(logits: Tensor, guesses: Tensor) -> Tensor:
    """Each member's mean cross-entropy over its rows that have a guess; -1 marks a row without."""
    losses = -logits.log_softmax(-1).gather(-1, guesses.clamp(min=0)[..., None])[..., 0]
    return (losses * (guesses >= 0)).sum(1) / (guesses >= 0).sum(1).clamp(min=1)


def candidates(finished_rounds: int, rows: int) -> int:
    """How many target rows may be guessed: a twentieth more each round, within the published limits."""
    return min(max((finished_rounds + 1) * rows // 20, _FEWEST_CANDIDATES), _MOST_CANDIDATES, rows)


class _Objective(Classifier):
    """Two labelling heads guess the target's labels; ``head`` learns from their guesses, and is kept."""

    hidden = (64,)

    def __init__(self, body: nn.Module, width: int, classes: int, method: "TriTraining") -> None:
        super().__init__(body, width, classes)
        self.labellers = nn.ModuleList(head(width, classes, self.hidden) for _ in range(2))
        self.overlap_weight, self.confidence = method.overlap_weight, method.confidence
        self.steps, self.seed = method.steps, method.seed
        self.start = method.steps // 4

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        known, target = supervised(batch), batch["target"]
        source_features, target_features = self.body(known.x), self.body(target.x)
        loss = self.overlap_weight * overlap(*(h.get_parameter("0.weight") for h in self.labellers))
        for labeller in self.labellers:
            loss = loss + cross_entropy(labeller(source_features).float(), known.y)
            loss = loss + guessed_cross_entropy(labeller(target_features).float(), target.y)
        # The target head starts on the source, and leaves it as soon as there are guesses to learn from.
        unguided = (target.y < 0).all(1)
        loss = loss + unguided * cross_entropy(self.head(source_features).float(), known.y)
        return loss + guessed_cross_entropy(self.head(target_features).float(), target.y)

    def between_rounds(self, data: Mapping[str, Rows], step: int) -> dict[str, float]:
        """Record the labelling heads' PHD on the whole target, and guess afresh for some of it."""
        target, rng = data["target"], generator(self.seed, "candidates", step)
        order = rng.permutation(len(target.y))
        with batch_statistics(self):
            features = (self.body(x) for x in chunks(target.x, next(self.parameters()).device, order))
            p = torch.cat([torch.cat([h(z) for h in self.labellers]).softmax(-1) for z in features], dim=1)
        confidence, guess = (part.cpu().numpy() for part in p.max(-1))
        agree = guess[0] == guess[1]
        if step >= self.start:
            accepted = agree & (confidence.max(axis=0) > self.confidence)
            accepted[candidates(_ROUNDS * (step - self.start) // self.steps, len(order)) :] = False
            target.y[:] = -1
            target.y[order[accepted]] = guess[0, accepted]
        return {"phd": float(1 - agree.mean()), "guessed": float((target.y >= 0).mean())}


@dataclass(kw_only=True, eq=False, repr=False)
class TriTraining(NetworkLearner):
    """Two heads label the target rows on which they agree, and a third learns from those alone.

    The first quarter of the steps uses the source only. ``history_["phd"]`` is the two labelling heads' PHD on
    the whole target in each round, the term that Theorem 4 of Lee et al. 2019 bounds the third head with.

    Args:
        overlap_weight: the weight of the penalty that keeps the labelling heads apart.
        confidence: a guess is accepted if both heads agree and either is more confident than this.
    """

    overlap_weight: float = 0.01
    confidence: float = 0.9

    _rounds = _ROUNDS

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _Objective(body, width, problem.classes, self)
