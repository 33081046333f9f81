"""The learners that ``adapt`` fits: each to every row, and without each fold to calibrate it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from shiftgauge.adaptation.classification.components import ClassComponent, mixture_of
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.methods.base import Learner
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import ZERO_SHOT, learner_class
from shiftgauge.methods.target_shares import shares_under_drift
from shiftgauge.stats.collapse import has_failed
from shiftgauge.stats.cross_fit import CrossFit
from shiftgauge.stats.folds import FOLDS
from shiftgauge.stats.stacking import bounded, fit_stack, votes_of
from shiftgauge.tasks.label_model import Hypothesis

_ENOUGH_FOR_TREES = 100


@dataclass(frozen=True, eq=False)
class Fitted:
    """A learner's calibrated fit to every row.

    Attributes:
        copies: its fits without each fold of the source, if it learnt from that.
        on_labelled: if it learnt from labelled target rows, its logits there from fits that left each out, or
            its own where those are worse.
    """

    name: str
    predictor: Predictor
    copies: CrossFit | None = None
    on_labelled: Array | None = None
    history: dict[str, list[float]] = field(default_factory=dict)

    @property
    def accuracy(self) -> float | None:
        """On held-out source rows."""
        return (
            None if self.copies is None else float(np.mean(self.copies.on_source.argmax(axis=1) == self.copies.held.y))
        )

    @property
    def on_source(self) -> Array:
        """Its calibrated log-probabilities there."""
        assert self.copies is not None
        return bounded(self.copies.on_source / self.predictor.temperature)


@dataclass(frozen=True, eq=False)
class SourceOnly:
    """The unadapted model: a mean of its learners' log-odds.

    Attributes:
        votes: each learner's weight.
        y: the labels of the held-out source rows.
    """

    votes: Mapping[Fitted, float]
    y: Array

    @property
    def name(self) -> str:
        """That of its one learner, or such as "trees and linear"."""
        names = [each.name for each in self.votes]
        return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))

    @property
    def component(self) -> ClassComponent:
        """This model as a component of a mixture."""
        return ClassComponent(self.name, 1.0, {each.predictor: vote for each, vote in self.votes.items()})

    @cached_property
    def on_source(self) -> Array:
        """Its log-probabilities on held-out source rows."""
        return bounded(np.sum([vote * each.on_source for each, vote in self.votes.items()], axis=0))

    @property
    def accuracy(self) -> float:
        """On those rows."""
        return float(np.mean(self.on_source.argmax(axis=1) == self.y))

    def __call__(self, X: Matrix) -> Array:
        return mixture_of([self.component], 0, np.eye(self.on_source.shape[1]))(X)


@dataclass(frozen=True, eq=False)
class Candidates:
    """What can be fitted to one source and target.

    Attributes:
        network: the user's own module, for the methods that take one.
        fitted: the unadapted learners, if they are known.
    """

    comparison: Comparison
    labelled: LabelledDomain | None
    network: Any = None
    fitted: dict[str, Fitted] | None = None

    @cached_property
    def unadapted(self) -> dict[str, Fitted]:
        """The reference's learners; and a network for images or text, or if the user gives one."""
        if self.fitted is not None:
            return self.fitted
        reference = self.comparison.reference
        known: dict[str, CrossFit | None] = {**reference.ensemble.members}
        if self.network is not None or any(column.kind in ("image", "text") for column in reference.schema.columns):
            known["network"] = None
        return {name: self.fit(name, learner_class(name), copies=each, labels=False) for name, each in known.items()}

    @cached_property
    def plain(self) -> SourceOnly:
        """The best on held-out source rows, or a vote of those that cannot be told from it."""
        reference, y = self.comparison.reference, self.comparison.reference.held.y
        sound = [each for each in self.unadapted.values() if np.isfinite(each.on_source).all()]
        votes = votes_of(np.array([each.on_source for each in sound]), y, reference.source.units[reference.held_rows])
        return SourceOnly({each: vote for each, vote in zip(sound, votes.tolist(), strict=True) if vote}, y)

    def with_labelled(self, labelled: LabelledDomain | None) -> "Candidates":
        """With other labelled rows. The unadapted learners never see those, and are not fitted again."""
        return replace(self, labelled=labelled, fitted=self.unadapted)

    def followers(self, hypotheses: Sequence[Hypothesis], shares: Array | None) -> list[Fitted]:
        """The learners that follow the target's clusters, if those may have moved. ``shares`` are known bounds."""
        reference, problem, found = self.comparison.reference, self.comparison.problem, []
        if all(each.explanation.ensemble is reference.ensemble for each in hypotheses):
            return []
        if problem.pixels or self.network is not None:
            fitted = (each.explanation.ensemble.members.get("infomax") for each in hypotheses)
            same = next(filter(None, fitted), None) if self.network is None and self.labelled is None else None
            found.append(self.fit("infomax", learner_class("infomax"), copies=same))
        if problem.pixels:
            return found
        if sparse.issparse(problem.X):  # Words form no clouds, and have no zero or scale to drift.
            return [*found, self.fit("self_training", learner_class("self_training"))]
        new, kind = shares_under_drift(problem, shares), learner_class("self_training")
        found.append(self.fit("class_alignment", learner_class("class_alignment")))
        found.append(self.fit("self_training", kind, {"scaling": "shares"}, new))
        # A kernel's landmarks are saved with the model, and those of a table would be people's rows as they are.
        if not reference.is_table:
            found.append(self.fit("kernel self_training", kind, {"scaling": "shares", "kernel": True}, new))
        return found

    def with_names(self, follower: Fitted) -> ClassComponent:
        """A follower as a component. If there is a zero-shot learner, the two are stacked on held-out source rows."""
        if (zero_shot := self.unadapted.get(ZERO_SHOT)) is None:
            return ClassComponent(follower.name, 1.0, {follower.predictor: 1.0})
        stack = fit_stack([follower.on_source, zero_shot.on_source], self.comparison.reference.held.y, [0.5, 0.5])
        own, of_names = stack.weights.tolist()
        name = f"{follower.name} and {ZERO_SHOT}" if of_names else follower.name
        return ClassComponent(name, 1.0, {follower.predictor: own, zero_shot.predictor: of_names})

    def refitted(self) -> list[Fitted]:
        """Learners of the source and the labelled target rows, and for a changed rule one of those rows alone."""
        if (labelled := self.labelled) is None:
            return []
        found = [self.fit(f"{name} with target labels", learner_class(name)) for name in ("trees", "linear")]
        parts = [np.flatnonzero(self._fold != fold) for fold in (*range(FOLDS), None)]
        if not all(map(len, parts)):
            return found
        problem, settings = self.comparison.problem, self.comparison.reference.settings
        problems = [Problem(labelled.X[rows], labelled.y[rows], problem.classes, problem.shape) for rows in parts]
        for name in ("trees", "linear") if len(labelled) >= _ENOUGH_FOR_TREES else ("linear",):
            learners = [settings.learner(learner_class(name), len(labelled), name, "alone") for _ in problems]
            *copies, whole = (each._predictor for each in fit_all(list(zip(learners, problems, strict=True))))
            found.append(Fitted(f"{name} on target labels alone", whole, None, self._held_out(copies)))
        return found

    def fit(
        self,
        name: str,
        kind: type[Learner],
        options: Mapping[str, Any] | None = None,
        shares: Array | None = None,
        *,
        copies: CrossFit | None = None,
        labels: bool = True,
    ) -> Fitted:
        """One method. ``shares`` are the target's class shares, and ``copies`` its cross-fits, if they are known."""
        reference = self.comparison.reference
        labelled = self.labelled if labels else None
        options = dict(options or {})
        if self.network is not None and "network" in kind().get_params():
            options["network"] = self.network
        folds = [] if copies else list(reference.problems) if labelled is None else list(range(FOLDS))
        work = []
        for fold in (*folds, None):
            problem = (
                self.comparison.problem if fold is None else self.comparison.problems[fold % len(reference.problems)]
            )
            if labelled is not None and len(rows := np.flatnonzero(self._fold != fold)):
                problem = problem.with_labelled(labelled.X[rows], labelled.y[rows])
            learner = reference.settings.learner(kind, len(reference.source), name, str(fold), **options)
            work.append((learner, problem if shares is None else problem.with_shares(shares)))
        *fits, whole = fit_all(work)
        if copies is None:
            held = dict(zip(reference.problems, fits, strict=False))
            for_source = {fold: each._source_predictor for fold, each in held.items()}
            copies = CrossFit(for_source, {fold: each._predictor for fold, each in held.items()}, reference.held)
        temperature = copies.temperature if np.isfinite(copies.on_source).all() else 1.0
        *others, predictor = (replace(each._predictor, temperature=temperature) for each in (*fits, whole))
        on_labelled = None
        if (
            labelled is not None
        ):  # The last fit may settle elsewhere than its copies, and must not pass on their utility.
            both = np.array([bounded(self._held_out(others)), bounded(predictor.logits(labelled.X))])
            rows = np.arange(len(labelled))
            on_labelled = both[both[:, rows, labelled.y].argmin(axis=0), rows]
        return Fitted(name, predictor, copies, on_labelled, getattr(whole, "history_", {}))

    def collapsed(self, fitted: Fitted) -> bool:
        """Whether an adapted learner diverged, unlearnt the source, or shrank to a few classes."""
        X = self.comparison.target.X
        own = (softmax(fitted.on_source, axis=1), fitted.predictor(X))
        plain = (np.exp(self.plain.on_source), self.plain(X))
        return has_failed(own, plain, self.comparison.reference.held.y)

    @cached_property
    def _fold(self) -> Array:
        """A fold for each labelled row, with each class spread as evenly as its units allow."""
        assert self.labelled is not None
        _, first, where = np.unique(self.labelled.units, return_index=True, return_inverse=True)
        ties = generator(self.comparison.reference.settings.seed, "by class").random(len(first))
        return (np.argsort(np.lexsort((ties, self.labelled.y[first]))) % FOLDS)[where]

    def _held_out(self, copies: list[Predictor]) -> Array:
        assert self.labelled is not None
        return np.array([each.logits(self.labelled.X) for each in copies])[self._fold, np.arange(len(self._fold))]
