"""What a model's own predictions add to our learners', and how far they are still believed on the target.

The model's *residual* is the part of its prediction that a line through the learners' does not give, in units of the
row's spread. It is added to the centre as far as held-out source labels bear it out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.cross_fit import CrossFit
from shiftgauge.tasks import constants
from shiftgauge.tasks.base import FittedSource
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, ShiftStatistics, Stacker, support_of
from shiftgauge.tasks.regression.design import DISAGREEMENT, LocationScaleDesign
from shiftgauge.tasks.regression.ensemble import SPREAD, NumberEnsemble
from shiftgauge.tasks.regression.location_scale import BasePredictions, FeatureExtractor, LocationScale
from shiftgauge.tasks.regression.prior import NumberShift, priors

# No row's residual counts for more than so many of the source's standard deviations.
_MOST_DEVIATIONS = 4.0
# A bias in the residuals of less than this share of their size is not taken out.
_SLIGHT_BIAS = 0.2
_LOCAL_COLUMNS, _DRAWN_CELLS = 20, 400_000
_POOLED = "members", "log_spread", "beyond", "local"


class Trust(NamedTuple):
    """The share of the target's residuals that is like the source's, and the part of their mean that is not."""

    share: float = 1.0
    bias: float = 0.0


@dataclass(frozen=True, eq=False)
class ResidualStack:
    """The model's residual, and its weight.

    Attributes:
        line: gives the model's prediction from the learners'.
        size: the residuals' root mean square on the source, of so many ``rows``.
        weight: how much of a residual the held-out labels bear out.
    """

    line: Array
    size: float
    weight: float
    rows: int

    @classmethod
    def of(cls, predicted: Array, base: BasePredictions, errors: Array) -> "ResidualStack":
        """From held-out source rows, and the ``errors`` that the learners leave there."""
        spread = np.exp(base.log_spread)
        centre = base.members.mean(axis=1)
        kept = np.ones(len(errors))
        design = np.vstack([base.members - centre[:, None], spread.mean() * kept]) / spread
        response = (predicted - predicted.mean()) / spread
        for _ in range(5):  # A model that runs off on a few rows must not tilt the line.
            line = np.linalg.lstsq((design * kept).T, response * kept)[0]
            residual = response - line @ design
            kept = np.minimum(_MOST_DEVIATIONS * np.abs(residual).mean() / (np.abs(residual) + 1e-300), 1)
        residual, errors = residual * kept, errors / spread
        errors = np.clip(errors, *np.quantile(errors, [0.005, 0.995]))
        weight = np.clip(residual @ errors / (residual @ residual + 5 * errors.var() + 1e-300), 0, 1.1)
        intercept = predicted.mean() + line[-1] * spread.mean() - line[:-1] @ centre
        return cls(np.append(line[:-1], intercept), float(np.sqrt(np.mean(residual**2))), float(weight), len(errors))

    def trust(self, predicted: Array, base: BasePredictions) -> Trust:
        """A model never vouches for itself: residuals that have grown, or lean one way, are more likely its fault."""
        residual = self._residual(predicted, base)
        limit = _MOST_DEVIATIONS * self.size
        median = float(np.median(residual))
        noise = self.size**2 * (4 / self.rows + 4 / len(residual) + _SLIGHT_BIAS**2) + 1e-300
        bias = median * median**2 / (median**2 + noise)
        grown = np.mean(np.clip(residual - bias, -limit, limit) ** 2)
        return Trust(min(self.size**2 / (grown + 1e-300), 1.0), bias)

    def __call__(self, predicted: Array, base: BasePredictions, trust: Trust) -> tuple[Array, Array]:
        """What the residual adds to each centre, and what more it would if it were believed in full."""
        residual = self._residual(predicted, base)
        limit = _MOST_DEVIATIONS * self.size
        believed = trust.share * np.clip(residual - trust.bias, -limit, limit)
        scale = self.weight * np.exp(base.log_spread)
        return scale * believed, scale * (residual - believed)

    def _residual(self, predicted: Array, base: BasePredictions) -> Array:
        return (predicted - self.line[:-1] @ base.members - self.line[-1]) / np.exp(base.log_spread)


@dataclass(frozen=True, eq=False)
class NumberHypothesis(Hypothesis):
    """Its rows' features are ``BasePredictions``."""

    model: LocationScale
    stack: ResidualStack | None
    trust: Trust
    shift: NumberShift

    def design(self, rows: ExplainedRows) -> LocationScaleDesign:
        if self.stack is None:
            return self.model.design(rows.features)
        believed, doubted = self.stack(rows.predictions.values, rows.features, self.trust)
        # Outputs that come from broken rows cannot be right where they depart from the mended ones.
        return self.model.design(rows.features, believed, 0.0 if self.explanation.faults else doubted)


@dataclass(frozen=True, eq=False)
class NumberStacker(Stacker):
    """The location-scale model of one ensemble, and of a user's model beside it if there is one.

    Attributes:
        on_source: the design of the held-out source rows.
    """

    ensemble: NumberEnsemble
    spread: CrossFit
    extractor: FeatureExtractor
    stack: ResidualStack | None
    model: LocationScale
    on_source: LocationScaleDesign

    @classmethod
    def of(
        cls, source: FittedSource, on_source: Predictions | None, ensemble: NumberEnsemble | None = None
    ) -> "NumberStacker":
        """From a model's predictions for the held-out rows, if there is one. ``ensemble`` replaces the source's own."""
        own, held, X = source.ensemble, source.held, source.source.X
        assert isinstance(own, NumberEnsemble) and own.spread is not None
        ensemble, spread = ensemble or own, own.spread
        names = list(ensemble.members)
        columns = np.argsort(-own.relevance, kind="stable")[:_LOCAL_COLUMNS]
        extractor = FeatureExtractor(names, _edges(X), own.scaler, columns[own.relevance[columns] > 0])
        members = np.array([fit.on_source[:, 0] for fit in ensemble.members.values()])
        base = replace(extractor, edges=None)(lambda *_: spread.on_source[:, 0], held.X, members)
        stack, residual = None, np.zeros(len(held.y))
        if on_source is not None:
            stack = ResidualStack.of(on_source.values, base, held.y - ensemble.on_source[:, 0])
            residual = stack(on_source.values, base, Trust())[0]
        linear = names.index("linear") if "linear" in names else None
        model = LocationScale.of(base, ensemble.line, held.y, residual, linear)
        return cls(ensemble, spread, extractor, stack, model, model.design(base, residual))

    def features(
        self, ensemble: StackedEnsemble, X: Matrix, fold: Array, logits: Mapping[str, Array]
    ) -> BasePredictions:
        fits = {**ensemble.members, SPREAD: self.spread}
        members = np.array([logits[name][:, 0] for name in self.extractor.names])
        return self.extractor(lambda name, rows: fits[name].logits(rows, fold)[:, 0], X, members)

    def pooled(self, features: Sequence[BasePredictions]) -> BasePredictions:
        centres = np.array([self.model.line[:-1] @ each.members for each in features])
        means = (np.mean([getattr(each, name) for each in features], axis=0) for name in _POOLED)
        return replace(BasePredictions(*means), imputation_error=np.abs(centres - centres.mean(axis=0)).mean(axis=0))

    def expected_on_source(self, rng: np.random.Generator) -> Array:
        count = int(np.clip(_DRAWN_CELLS // len(self.on_source.centre), 16, 200))
        return self.on_source.draw(np.zeros((count, len(self.on_source.terms) + 1)), rng)

    def hypotheses(self, explained: Mapping[Explanation, ExplainedRows], shift: ShiftStatistics) -> list[Hypothesis]:
        model = self.model.anchored(next(iter(explained.values())).features)
        statistics = self._statistics(explained, shift)
        mixtures = priors(statistics, constants.FITTED_FOR_NUMBERS)
        found: list[Hypothesis] = []
        for (explanation, rows), mixture in zip(explained.items(), mixtures, strict=True):
            trust = Trust() if self.stack is None else self.stack.trust(rows.predictions.values, rows.features)
            trust = trust._replace(share=trust.share * (1 - shift.followed))
            found.append(NumberHypothesis(explanation, True, mixture, model, self.stack, trust, statistics))
        return found

    def _statistics(self, explained: Mapping[Explanation, ExplainedRows], shift: ShiftStatistics) -> NumberShift:
        """All that the prior depends on."""
        base, y = next(iter(explained.values())).features, self.ensemble.held.y
        plain = self.model.anchored(base).design(base)
        # A line earned its weight where the trees were near it. One that explains little loses it as they part.
        was, now = (np.mean(each.terms[DISAGREEMENT] ** 2) + 1e-300 for each in (self.on_source, plain))
        unexplained = min(np.var(y - self.on_source.centre) / (y.var() + 1e-300), 1)
        retreat = float(self.model.line[-2] * max(1 - was / now, 0) * unexplained)
        before = np.maximum(self.ensemble.on_source, plain.floor).mean()
        after = np.mean(plain.centre + retreat * plain.terms[DISAGREEMENT])
        return NumberShift(
            support=support_of(list(explained)),
            separation=shift.separation,
            separation_error=shift.separation_error,
            moved=float((after - before) / plain.spread.mean()),
            retreat=retreat,
            parameters=len(plain.terms) + 1,
        )


def _edges(X: Matrix) -> Array | None:
    """The least and the most of each column, without bounds where it is empty."""
    if sparse.issparse(X):
        return None
    edges = np.array([np.fmin.reduce(X), np.fmax.reduce(X)])
    return np.where(np.isnan(edges), [[-np.inf], [np.inf]], edges).astype(np.float32)
