"""Fitting methods across a split's folds, and what each then says of the rows that it did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.calibration import fit_temperature
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.workflows.adaptation.split import Split


@dataclass(frozen=True)
class Recipe:
    """A method with its options, and its part in a panel.

    Attributes:
        vote: its say among the adapted candidates, or among the unadapted.
    """

    name: str
    kind: type[Learner]
    adapted: bool
    options: Mapping[str, Any] = field(default_factory=dict)
    vote: float = 1.0


@dataclass(frozen=True, eq=False)
class Fitted:
    """A recipe fitted without each held-out fold, and under the key None to every row.

    Attributes:
        views: the predictors for source rows and for target rows, uncalibrated.
        family: the name of the candidate whose fit this one reuses, or else its own.
    """

    recipe: Recipe
    split: Split
    views: dict[int | None, tuple[Predictor, Predictor]]
    family: str
    history: dict[str, list[float]]

    @cached_property
    def _source_logits(self) -> Array:
        split = self.split
        return _by_fold(self.views, 0, split.source.X[split.held_source], split.source_fold[split.held_source])

    @cached_property
    def temperature(self) -> float:
        """What calibrates it on held-out source rows."""
        logits = self._source_logits
        return (
            fit_temperature(logits, self.split.source.y[self.split.held_source]) if np.isfinite(logits).all() else 1.0
        )

    @cached_property
    def on_source(self) -> Array:
        """Calibrated probabilities for the held-out source rows."""
        return softmax(self._source_logits / self.temperature, axis=1)

    @cached_property
    def on_target(self) -> Array:
        """Calibrated probabilities for the held-out target rows."""
        split = self.split
        return self.held_out(split.target.X[split.held_target], split.target_fold[split.held_target])

    def held_out(self, X: Matrix, folds: Array) -> Array:
        """Calibrated probabilities for target rows, each from the fit that left out its fold."""
        return softmax(_by_fold({f: (self.predictor(f),) for f in self.split.folds}, 0, X, folds), axis=1)

    @cached_property
    def accuracy(self) -> float:
        """On the held-out source rows."""
        return float(np.mean(self.on_source.argmax(axis=1) == self.split.source.y[self.split.held_source]))

    def predictor(self, fold: int | None) -> Predictor:
        """One fit's calibrated predictor for target rows."""
        return replace(self.views[fold][1], temperature=self.temperature)

    def share_corrected(self, vote: float) -> "Fitted":
        """The same fits, applied to the target as ``scaling="shares"`` would apply them."""
        views = {}
        for fold, (for_source, for_target) in self.views.items():
            problem = self.split.problems[fold]
            scaler = problem.scalers("shares", narrow=False)[1]
            views[fold] = (
                for_source,
                replace(for_target, scaler=scaler, offset=for_target.offset + problem.prior_offset("shares")),
            )
        recipe = replace(self.recipe, name=f"{self.recipe.name} with new shares", adapted=True, vote=vote)
        return replace(self, recipe=recipe, views=views)


def cross_fit(split: Split, recipes: Sequence[Recipe]) -> list[Fitted]:
    """Fit each recipe without each of the split's folds, and to all its rows."""
    work = [
        (split.settings.learner(recipe.kind, len(split.source), recipe.name, str(fold), **recipe.options), problem)
        for recipe in recipes
        for fold, problem in (split.semi_supervised if recipe.adapted else split.problems).items()
    ]
    fitted, results = iter(fit_all(work)), []
    for recipe in recipes:
        learners = {fold: next(fitted) for fold in split.problems}
        views = {fold: (one._source_predictor, one._predictor) for fold, one in learners.items()}
        results.append(Fitted(recipe, split, views, recipe.name, getattr(learners[None], "history_", {})))
    return results


def _by_fold(views: Mapping[Any, Sequence[Predictor]], view: int, X: Matrix, folds: Array) -> Array:
    parts = {fold: views[fold][view].logits(X[folds == fold]) for fold in np.unique(folds).tolist()}
    logits = np.empty((len(folds), next(iter(parts.values())).shape[1]), np.float32)
    for fold, part in parts.items():
        logits[folds == fold] = part
    return logits
