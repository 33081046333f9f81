"""Correcting a model of a number for a target: by how its rows have moved, by labelled rows, and by a known mean."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.adaptation.refitted import JudgedRows
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import learner_class
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import FOLDS, count_units
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks.constants import WORTH_IN_LABELS
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, Posterior, RowsToDraw
from shiftgauge.tasks.regression.design import SHIFT, LocationScaleDesign, shows_no_floor
from shiftgauge.tasks.regression.mixture import NumberComponent, NumberMixture

# An explanation with less weight than this is not worth running the learners again for.
_LEAST_VOTE = 0.1
# From so many labels on, learners are fitted to what the parameters leave of their errors.
_ENOUGH_TO_LEARN = 60


class Corrected(NamedTuple):
    """A model, the name of each of its components, and the belief that they come from, about the ``judged`` rows."""

    model: NumberMixture
    names: list[str]
    belief: Belief
    judged: JudgedRows


@dataclass(frozen=True, eq=False)
class SavedHypothesis(Hypothesis):
    """Its rows' features are their own, before the transform."""

    model: NumberMixture
    transform: ColumnTransform | None

    def design(self, rows: ExplainedRows) -> LocationScaleDesign:
        return self.model.design(rows.features, self.transform)

    def to_component(self, posterior: Posterior, rows: RowsToDraw) -> tuple[str, NumberComponent]:
        """The far ends of its draws are concept drift's, which a covariance would make too much of."""
        draws, weight = posterior.draws, np.array(posterior.weights.sum())
        covariance = np.cov(np.clip(draws, *np.quantile(draws, [0.025, 0.975], axis=0)).T)
        return self.explanation.name, NumberComponent(weight, weight, posterior.mean, covariance, self.transform)


def corrected(
    model: NumberMixture,
    comparison: Comparison,
    hypotheses: list[Hypothesis],
    labelled: LabelledDomain | None,
    mean: float | None,
    *,
    explained: bool,
) -> Corrected:
    """The posterior of ``assess``'s hypotheses, over the model's learners.

    Args:
        explained: whether the explanations may move it. If not, only evidence does, and the rest widens its intervals.
    """
    reference = comparison.reference
    judged = JudgedRows.of(comparison, labelled, reference.task.known_means(reference.schema, {}, mean))
    if shows_no_floor(judged.evidence):
        model = model.without_floor()
    rows = ExplainedRows(judged.rows.X, Predictions(model(judged.rows.X)), lambda: np.empty((0, 0)))
    designs = []
    for each in hypotheses if explained else [_unexplained(hypotheses[0])]:
        own = SavedHypothesis(each.explanation, False, each.priors, model, each.explanation.transform)
        designs.append((own, own.design(rows)))
    belief = judged.belief(comparison, rows.predictions, designs)

    components = dict(belief.to_model(_LEAST_VOTE))
    total = sum(each.weight for each in components.values())
    components = {name: replace(c, vote=c.vote / total, weight=c.weight / total) for name, c in components.items()}
    if judged.evidence.is_empty:
        # A sensor's offset and a new population look alike, and to undo the wrong one would do great harm.
        ((name, plain),) = judged.belief(comparison, rows.predictions, designs[:1]).to_model(0)
        plain = replace(
            plain, vote=np.ones(()), weight=components.pop(name).weight if name in components else np.zeros(())
        )
        components = {name: plain} | {other: replace(c, vote=np.zeros(())) for other, c in components.items()}
    model = replace(model, components=list(components.values()))
    if labelled is not None:
        model = _with_errors_learnt(model, labelled, reference.settings)
    if mean is not None:
        model = _with_mean(model, comparison.target.X, mean)
    return Corrected(model, list(components), belief, judged)


def _unexplained(hypothesis: Hypothesis) -> Hypothesis:
    """Only the prior's widening, which is the last parameter, keeps its mean."""

    def centred(parameters: Gaussian) -> Gaussian:
        return parameters._replace(mean=np.append(np.zeros(len(parameters.mean) - 1), parameters.mean[-1]))

    return replace(
        hypothesis, priors=[each._replace(parameters=centred(each.parameters)) for each in hypothesis.priors]
    )


def _with_mean(model: NumberMixture, X: Array, mean: float) -> NumberMixture:
    """The last steps to predictions that have just this mean, by Newton's method."""

    def shifted(model: NumberMixture, step: float) -> NumberMixture:
        shift = step * np.eye(len(model.components[0].mean))[SHIFT]
        return replace(model, components=[replace(each, mean=each.mean + shift) for each in model.components])

    for _ in range(3):
        centre = model(X)
        if slope := np.mean(shifted(model, 0.1)(X) - centre) / 0.1:
            model = shifted(model, np.clip((mean - centre.mean()) / slope, -1, 1))
    return model


def _with_errors_learnt(model: NumberMixture, labelled: LabelledDomain, settings: Settings) -> NumberMixture:
    """Learners of the errors that are left, as far as held-out labels bear them out; and those errors' own shape."""
    labelled = labelled.take(subsample(labelled.X, settings.most_rows(labelled.X)))
    centre, spread, *_ = model.predictive(labelled.X)
    errors = labelled.y - centre
    count = count_units(labelled.units)
    additions = list[Predictor]()
    fold = pd.factorize(labelled.units)[0] % FOLDS
    for name in ("linear", "trees") if count >= _ENOUGH_TO_LEARN else ():
        parts = [fold != each for each in (*range(FOLDS), None)]
        problems = [Problem(labelled.X[rows], errors[rows], 1, (labelled.X.shape[1],)) for rows in parts]
        learner = learner_class(name, REGRESSION)
        fits = fit_all([(settings.learner(learner, len(errors), name, "errors"), problem) for problem in problems])
        *copies, whole = (replace(each._predictor, floor=None) for each in fits)
        held_out = np.empty(len(errors))
        for each, copy in enumerate(copies):
            held_out[fold == each] = copy.logits(labelled.X[fold == each])[:, 0]
        # The least-squares share, less its standard error.
        size = np.linalg.norm(held_out) + 1e-300
        share = float(np.clip((held_out @ errors - np.linalg.norm(held_out * errors)) / size / size, 0, 1))
        if share:
            additions.append(replace(whole, temperature=whole.temperature / share, offset=whole.offset * share))
            errors = errors - share * held_out
    shapes, weight = model.model.shapes, count / (count + WORTH_IN_LABELS)
    seen = np.quantile(errors / spread, (np.arange(shapes.shape[1]) + 0.5) / shapes.shape[1], method="weibull")
    return replace(model, additions=additions, model=replace(model.model, shapes=shapes + weight * (seen - shapes)))
