"""Learning from positive, negative and unlabelled rows (PNU; Sakai et al. 2017), a binary partner for PHD.

Let pi be the target's prevalence of positives, and A+ and A- the mean losses of calling the rows of a set A positive
and negative. The source's classes are P and N, and the target is U. Under label shift, three risks are unbiased:

    R_PN = pi P+ + (1 - pi) N-
    R_PU = pi P+ + [U- - pi P-]
    R_NU = (1 - pi) N- + [U+ - (1 - pi) N+]

Training minimises (1 - |eta|) R_PN + |eta| (R_PU if eta >= 0, else R_NU). A bracket that falls below zero gets the
non-negative correction of Kiryo et al. 2017.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.types import Array
from shiftgauge.methods.neural.network import Classifier, NetworkLearner, cross_entropy
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Batch, Rows

Loss = Callable[[Tensor], Tensor]
_LOSSES: dict[str, Loss] = {
    "logistic": lambda margin: softplus(-margin),
    "sigmoid": lambda margin: (-margin).sigmoid(),
}
_PRIOR_ROWS = 1500
# An estimated prior of 0 or 1 would leave one class out of the risk.
_PRIOR_MARGIN = 0.02


def pnu_risk(
    source: Tensor,
    target: Tensor,
    positive: Tensor,
    negative: Tensor,
    prior: Tensor,
    eta: Tensor,
    loss: Loss,
    non_negative: bool,
) -> Tensor:
    """(1 - |eta|) R_PN + |eta| (R_PU if eta >= 0, else R_NU), for each member.

    R_PU = prior P+ + [U- - prior P-], where A+ and A- are the means of loss(g) and loss(-g) over the set A,
    and R_NU is its mirror image. ``source`` and ``target`` are scores g; ``positive`` and ``negative`` weigh
    the source rows so that a plain mean is a mean over that class.
    """
    as_positive, as_negative = loss(source), loss(-source)
    of_positives = prior * (positive * as_positive).mean(1)
    of_negatives = (1 - prior) * (negative * as_negative).mean(1)
    implied_negatives = loss(-target).mean(1) - prior * (positive * as_negative).mean(1)
    implied_positives = loss(target).mean(1) - (1 - prior) * (negative * as_positive).mean(1)
    implied = torch.where(eta >= 0, implied_negatives, implied_positives)
    mixed = torch.where(eta >= 0, of_positives, of_negatives) + implied
    if non_negative:  # A bracket below zero is overfitting, so descend on minus it instead (Kiryo et al. 2017).
        mixed = torch.where(implied < 0, -implied, mixed)
    return (1 - eta.abs()) * (of_positives + of_negatives) + eta.abs() * mixed


def estimate_prior(source: Rows, target: Rows) -> float:
    """The positives' prevalence in the mixture of the source's classes nearest the target in energy distance."""
    groups = [np.flatnonzero(source.y == 1), np.flatnonzero(source.y == 0), np.arange(len(target.y))]
    prior = len(groups[0]) / len(source.y)
    if min(map(len, groups[:2])) > 1:
        p, n, u = _subsample(source, groups[0]), _subsample(source, groups[1]), _subsample(target, groups[2])
        pp, nn_, pn, pu, nu = (_mean_distance(*pair) for pair in ((p, p), (n, n), (p, n), (p, u), (n, u)))
        if 2 * pn > pp + nn_:  # Otherwise the classes look alike, and the target says nothing of their prevalences.
            prior = (nu - pu + pn - nn_) / (2 * pn - pp - nn_)
    return float(np.clip(prior, _PRIOR_MARGIN, 1 - _PRIOR_MARGIN))


def _subsample(rows: Rows, positions: Array) -> Tensor:
    stride = math.ceil(len(positions) / _PRIOR_ROWS)
    return torch.as_tensor(rows.x[positions[::stride]]).flatten(1).float()


def _mean_distance(a: Tensor, b: Tensor) -> float:
    """The mean distance from a row of ``a`` to a row of ``b``, without the pairs of a row with itself."""
    others = len(b) - 1 if a is b else len(b)
    return float(torch.cdist(a, b).sum()) / (len(a) * others)


class _Objective(Classifier):
    share: Tensor
    prior: Tensor
    eta: Tensor

    def __init__(self, body: nn.Module, width: int, share: float, method: "PNU") -> None:
        super().__init__(body, width, 2)
        for name, value in {"share": share, "prior": method.prior_, "eta": method.eta_}.items():
            self.register_buffer(name, torch.tensor([value], dtype=torch.float32))
        self.loss, self.non_negative = method.loss, method.non_negative

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        source, target = (self.logits(batch[name].x).diff(dim=-1)[..., 0] for name in ("source", "target"))
        y, share = batch["source"].y, self.share[:, None]
        weights = y / share, (1 - y) / (1 - share)
        risk = pnu_risk(source, target, *weights, self.prior, self.eta, _LOSSES[self.loss], self.non_negative)
        if "labelled" in batch:
            risk = risk + cross_entropy(self.logits(batch["labelled"].x), batch["labelled"].y) / 2
        return risk


@dataclass(kw_only=True, eq=False, repr=False)
class PNU(NetworkLearner):
    """A binary classifier whose risk is estimated partly from the unlabelled target.

    The risk is unbiased if only the prevalences differ between the domains. The positive class is the second
    of ``classes_``. After fitting, ``prior_`` and ``eta_`` hold the values used.

    Args:
        prior: the target's prevalence of positives. None estimates it from the rows.
        eta: from -1 to 1, the weight of the positive-unlabelled risk or, if negative, of the
            negative-unlabelled one. None gives half the weight to the one that pairs the target with its
            rarer class.
        loss: "logistic", which yields probabilities, or the bounded "sigmoid".
        non_negative: keep the risk that the target implies from going below zero.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import PNU
        >>> y = np.arange(200) % 2
        >>> X = np.random.default_rng(0).normal(size=(200, 2)) + 6 * y[:, None]
        >>> X_target = np.vstack([X[y == 0][:25], X[y == 1]])  # Label shift: 80% are positive.
        >>> model = PNU(steps=40).fit(X, y, X_target)
        >>> round(model.prior_, 1), model.eta_
        (0.8, -0.5)
    """

    prior: float | None = None
    eta: float | None = None
    loss: str = "logistic"
    non_negative: bool = True
    scaling: str = "source"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        require_choice("loss", self.loss, _LOSSES)
        if problem.classes != 2:
            raise InputError(
                f"Only binary classification is supported. PNU needs two classes, not {problem.classes}: use VAT."
            )
        if self.prior is not None and not 0 < self.prior < 1:
            raise InputError(f"prior must lie strictly between 0 and 1, not {self.prior}.")
        if self.eta is not None and not -1 <= self.eta <= 1:
            raise InputError(f"eta must lie between -1 and 1, not {self.eta}.")
        source = data["source"]
        self.prior_ = estimate_prior(source, data["target"]) if self.prior is None else self.prior
        self.eta_ = (0.5 if self.prior_ <= 0.5 else -0.5) if self.eta is None else self.eta
        # Batches draw from each source equally often, so this is the share of positives in a batch.
        share = np.mean([source.y[source.domain == domain].mean() for domain in np.unique(source.domain)])
        return _Objective(body, width, float(np.clip(share, 1e-6, 1 - 1e-6)), self)
