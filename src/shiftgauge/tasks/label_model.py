"""The types through which the belief asks a task about the target's labels.

Under each hypothesis, a row's label has the distribution p(y | x, theta), with a Gaussian mixture prior on theta.
At theta = 0 it is what the source's learners predict. The parameters stand for all that no explanation sees.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from scipy.special import ndtr, softmax

from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.laplace import Bound, Expansion, Gaussian
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.explanation import LOG_ODDS, Explanation

# A separation counts as no more than so many standard errors below 0.
_FARTHEST = 5


class Design(Protocol):
    """p(y | x, theta) for some rows."""

    def take(self, rows: Array) -> Self:
        """The design of these of its rows."""

    def with_terms(self, terms: Array) -> Self:
        """The design with more parameters, which come first. A unit of each adds its (width, rows) of ``terms``."""

    def supporting(self, evidence: Evidence) -> Self:
        """The design without any limit on the labels that the evidence refutes."""

    def log_likelihood(self, theta: Array, y: Array, weights: Array) -> Expansion:
        """The weighted log-likelihood of a label for each row."""

    def bounds(self, theta: Array, means: Array, weights: Array, units: int) -> Iterator[Bound]:
        """Known ``means`` of the rows' labels, as bounds on the parameters that are exact near ``theta``.

        Args:
            weights: sum to one.
            units: how many independent rows the means are over, of which these are a sample.
        """


class Prior(NamedTuple):
    """One component of a hypothesis's prior, with its share of the whole belief.

    Attributes:
        concept_drift: whether it departs further from the source's labelling rule than any explanation allows.
    """

    weight: float
    concept_drift: bool
    parameters: Gaussian


class Posterior(NamedTuple):
    """One hypothesis on some rows, with what is believed of its parameters.

    Attributes:
        weights, modes: of each component. The weights of all hypotheses sum to one.
        draws: (draws, parameters): its share of the belief's equally likely draws, which may be none.
    """

    design: Any
    weights: Array
    modes: Array
    draws: Array

    @property
    def mean(self) -> Array:
        """The mean of its parameters."""
        return np.average(self.modes, axis=0, weights=self.weights)


class RowsToDraw(NamedTuple):
    """What a draw of labels must respect.

    Attributes:
        unit: a code from 0 for each row. The rows of one unit are not independent, and share their random numbers.
        means, weights: any known means of the labels, under these weights.
    """

    unit: Array
    weights: Array
    means: Array | None


class DrawnLabels(NamedTuple):
    """Labels for some rows.

    Attributes:
        labels: (2 * draws, rows): two independent labellings in a row for each draw of the parameters.
        expected: their distribution, in the form that the task's scorer takes.
    """

    labels: Array
    expected: Array


@dataclass(frozen=True)
class ShiftStatistics:
    """What the inputs show of the shift, whatever the task.

    Attributes:
        separation, separation_error: 2 AUC - 1 of a domain classifier, and its standard error.
        distance: how much farther target rows lie from their nearest source rows than source rows do, as a log ratio.
        followed: from 0 to 1, how far the outputs follow faults that were undone, and so say nothing of the labels.
    """

    separation: float
    separation_error: float
    distance: float
    followed: float = 0.0


class ExplainedRows(NamedTuple):
    """Target rows as one explanation has them.

    Attributes:
        features: what ``Stacker.features`` gives for them.
        predictions: the user's model's, which saw the rows as they are.
        basis: gives (components, rows) of smooth functions of where they lie.
        copies: if the model is a learner of ours, the probabilities of its cross-fitted copies.
    """

    features: Any
    predictions: Predictions
    basis: Callable[[], Array]
    copies: Array | None = None


@dataclass(frozen=True, eq=False)
class Hypothesis(ABC):
    """An explanation, with or without the user's model stacked onto its learners, and the prior of its parameters."""

    explanation: Explanation
    is_stacked: bool
    priors: Sequence[Prior]

    @abstractmethod
    def design(self, rows: ExplainedRows) -> Design:
        """p(y | x, theta) for these rows."""

    def to_component(self, posterior: Posterior, rows: RowsToDraw) -> Any:
        """Its part of a saved model. Only a hypothesis whose learners were fitted to the whole source has one."""
        raise TypeError("A hypothesis of cross-fitted learners cannot be saved.")


class Stacker(ABC):
    """The user's model's outputs stacked onto our learners, as far as held-out source labels bear them out.

    It is fitted to the source alone, and serves any number of targets.
    """

    @abstractmethod
    def features(self, ensemble: StackedEnsemble, X: Matrix, fold: Array, logits: Mapping[str, Array]) -> Any:
        """All that it needs of the learners for some rows, given their ``logits``. It can be indexed by rows."""

    @abstractmethod
    def pooled(self, features: Sequence[Any]) -> Any:
        """The features of rows that are equally likely to be any of several, from each one's."""

    @abstractmethod
    def expected_on_source(self, rng: np.random.Generator) -> Array:
        """The labels that it expects of the held-out source rows."""

    @abstractmethod
    def hypotheses(self, explained: Mapping[Explanation, ExplainedRows], shift: ShiftStatistics) -> list[Hypothesis]:
        """The prior about a target, from a sample of it under each explanation. The first is covariate shift."""


def shift_strength(separation: Any, error: Any, onset: float) -> Array:
    """How far the domains differ at all, from 0 to 1: P(shift) * (1 - exp(-onset * E[separation | shift])).

    Beforehand the true separation is 0 or uniform from 0 to 1, at even odds. On few rows a shift could hide, so the
    strength stays above 0 there.
    """
    z = np.maximum(separation / error, -_FARTHEST)
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    chance = ndtr(z) / (ndtr(z) + density / error)
    expected = error * (z + density / ndtr(z))
    return np.asarray(chance * (1 - np.exp(-onset * expected)))


def support_of(explanations: Sequence[Explanation]) -> dict[str, Array]:
    """For each constant by name, how much of it goes into each explanation's log-odds."""
    names = dict.fromkeys([LOG_ODDS, *(name for each in explanations for name in each.support)])
    return {name: np.array([each.support.get(name, 0.0) for each in explanations]) for name in names}


def explanation_weights(support: Mapping[str, Array], strength: Array, constants: Mapping[str, float]) -> Array:
    """Each explanation's prior weight, along the last axis. All but the first need there to be a shift."""
    factors = {**constants, LOG_ODDS: 1.0}
    log_odds = np.sum([factors[name] * values for name, values in support.items()], axis=0)
    log_odds[..., 1:] += np.log(strength)[..., None]
    return softmax(log_odds, axis=-1)
