"""A belief about a number as a model: it gives any row a prediction and an interval, whatever the other rows are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.tasks.regression.design import LocationScaleDesign
from shiftgauge.tasks.regression.ensemble import SPREAD
from shiftgauge.tasks.regression.location_scale import FeatureExtractor, LocationScale
from shiftgauge.tasks.regression.stacker import NumberStacker


@dataclass(frozen=True, eq=False)
class NumberComponent:
    """One explanation's part in the model. Saved models hold these fields.

    Attributes:
        vote, weight: its share of the prediction, and of how far off that may be.
        mean, covariance: of its parameters.
        transform: puts rows back into the source's terms.
    """

    vote: Array
    weight: Array
    mean: Array
    covariance: Array
    transform: ColumnTransform | None = None


class Predictive(NamedTuple):
    """Each row's centre and spread, the standard deviation of that centre, and its band."""

    centre: Array
    spread: Array
    deviation: Array
    band: Array


@dataclass(frozen=True, eq=False)
class NumberMixture:
    """Fitted learners, and what turns their numbers into a distribution.

    Attributes:
        predictors: by name, those that the ``extractor`` asks.
        additions: learners of what the rest missed on labelled target rows. Their predictions add to the centre.
    """

    predictors: Mapping[str, Predictor]
    extractor: FeatureExtractor
    model: LocationScale
    components: Sequence[NumberComponent]
    additions: Sequence[Predictor] = ()
    # No encoder is fine-tuned for a number.
    side = None

    @classmethod
    def of(cls, stacker: NumberStacker, members: Mapping[str, Predictor]) -> "NumberMixture":
        """The learners as they are, with the source's own errors for its intervals."""
        count = len(stacker.on_source.terms) + 1
        plain = NumberComponent(np.ones(()), np.ones(()), np.zeros(count), np.zeros((count, count)))
        return cls({**members, SPREAD: stacker.spread.for_source[0]}, stacker.extractor, stacker.model, [plain])

    def design(self, X: Matrix, transform: ColumnTransform | None = None) -> LocationScaleDesign:
        """The rows under one component's transform."""
        X = X if transform is None else transform(X)
        return self.model.design(self.extractor(lambda name, rows: self.predictors[name].logits(rows)[:, 0], X))

    def predictive(self, X: Matrix) -> Predictive:
        """The components as one."""
        centres, spreads, variances, bands = [], [], [], []
        for component in self.components:
            design = self.design(X, component.transform)
            centre, spread = design.moved(component.mean)
            centres.append(centre)
            spreads.append(spread * np.exp(component.covariance[-1, -1] / 2))
            variances.append(np.einsum("tn,tn->n", component.covariance[:-1, :-1] @ design.terms, design.terms))
            bands.append(design.band)
        votes, weights = np.array([(each.vote, each.weight) for each in self.components]).T
        centre = votes @ np.array(centres)
        variance = weights @ (np.array(variances) + (np.array(centres) - centre) ** 2)
        centre = np.maximum(centre + sum(each.logits(X)[:, 0] for each in self.additions), self.model.floor)
        return Predictive(centre, votes @ np.array(spreads), np.sqrt(np.maximum(variance, 0)), bands[votes.argmax()])

    def __call__(self, X: Matrix) -> Array:
        # A component without a vote only widens the intervals, and costs as much time as any other.
        return replace(self, components=[each for each in self.components if each.vote]).predictive(X).centre

    def with_interval(self, X: Matrix, level: float) -> Array:
        """(rows, 3): the prediction, and the ends between which the label lies with this probability."""
        centre, spread, deviation, band = self.predictive(X)
        ends = np.quantile(self.model.shapes, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=1)[:, band] * spread
        below, above = np.hypot(ends[[0, 2]] - ends[1], ndtri((1 + level) / 2) * deviation)
        low = np.minimum(ends[1] - below, 0)
        high = np.maximum(ends[1] + above, 0)
        return np.column_stack([centre, np.maximum(centre + low, self.model.floor), centre + high])

    def without_floor(self) -> "NumberMixture":
        """The same model for labels that turn out to be negative at times."""
        return replace(
            self,
            predictors={name: replace(each, floor=None) for name, each in self.predictors.items()},
            model=replace(self.model, floor=np.array(-np.inf), power=np.zeros(())),
        )
