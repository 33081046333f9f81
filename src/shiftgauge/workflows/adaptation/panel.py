"""The panel: the candidates that ``adapt`` fits for this kind of data, and each one's vote in the saved model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.measures.checks.collapse import answer_shares, has_failed
from shiftgauge.methods.predictors import Ensemble, Forest
from shiftgauge.methods.registry import UNADAPTED, learner_class
from shiftgauge.workflows.adaptation import overlap
from shiftgauge.workflows.adaptation.candidates import Fitted, Recipe, cross_fit
from shiftgauge.workflows.adaptation.split import Split

# The adapted candidates' share of the vote when nothing speaks against them.
_MOST_TRUST = 0.9
# Class shares alone are taken to be the shift in wide data once they explain this much of it.
_EXPLAINED = 0.85
# A candidate's vote falls by a factor of e for each such gap to the best source accuracy of its side.
_ACCURACY_SCALE = 0.1
# The unadapted candidate that cross-validation prefers outvotes the other two.
_BASELINE_VOTE = 3.0


def corrects_shares(split: Split) -> bool:
    """Whether to adapt to changed class shares, and not to drift alone.

    In a table, a few drifting columns are outvoted by the rest, so the shares can be read from the column means.
    In a long vector everything drifts together, and they can be read only if there is hardly any drift.
    """
    return split.is_table or split.problems[None].shares.explained >= _EXPLAINED


def unadapted_recipes() -> list[Recipe]:
    """Boosted trees, a linear model and a network."""
    return [Recipe(name, learner_class(name), adapted=False) for name in UNADAPTED]


def adapted_recipes(split: Split) -> list[Recipe]:
    """The adapted methods that earn their place on this kind of data."""
    problem, options = split.problems[None], {"scaling": "shares" if corrects_shares(split) else "per_domain"}
    votes = {"infomax": 1.0}
    if problem.wide and not problem.pixels:
        votes |= {"self_training": 3.0, "hda": 1.0}
    return [Recipe(name, learner_class(name), True, options, vote) for name, vote in votes.items()]


def fit_panel(split: Split, recipes: Sequence[Recipe]) -> "Panel":
    """The recipes fitted, and the shallow ones corrected for new class shares too where that applies."""
    members = cross_fit(split, recipes)
    if corrects_shares(split) and not split.problems[None].pixels:
        members += [m.share_corrected(vote=1.0) for m in members if m.recipe.name in ("trees", "linear")]
    return Panel(split, tuple(members))


@dataclass(frozen=True, eq=False)
class Panel:
    """Fitted candidates for one split. At least one is unadapted."""

    split: Split
    members: tuple[Fitted, ...]

    def __getitem__(self, name: str) -> Fitted:
        return next(member for member in self.members if member.recipe.name == name)

    @cached_property
    def baseline(self) -> Fitted:
        """The unadapted candidate with the best cross-validated source accuracy."""
        return max((m for m in self.members if not m.recipe.adapted), key=lambda member: member.accuracy)

    @cached_property
    def labels(self) -> Array:
        """The labels of the held-out source rows."""
        return self.split.source.y[self.split.held_source]

    def collapsed(self, member: Fitted) -> bool:
        """Whether a candidate diverged, or in adapting unlearnt the source or shrank to a few classes."""
        if not (np.isfinite(member.on_source).all() and np.isfinite(member.on_target).all()):
            return True
        if not member.recipe.adapted or member.family != member.recipe.name:
            return False
        own, baseline = ((each.on_source, each.on_target) for each in (member, self.baseline))
        return has_failed(own, baseline, self.labels)

    @cached_property
    def _collapsed(self) -> set[Fitted]:
        return set(filter(self.collapsed, self.members))

    def side(self, adapted: bool) -> dict[Fitted, float]:
        """The sound candidates of one side with votes that sum to one."""
        members = [m for m in self.members if m.recipe.adapted == adapted]
        members = [member for member in members if member not in self._collapsed]
        votes = np.array([m.recipe.vote * np.exp(m.accuracy / _ACCURACY_SCALE) for m in members])
        votes *= [_BASELINE_VOTE if member is self.baseline else 1.0 for member in members]
        return dict(zip(members, (votes / votes.sum()).tolist(), strict=True))

    @cached_property
    def separation(self) -> float:
        """How little the domains overlap on the columns that the trees use, from 0 to 1."""
        forest = self["trees"].views[0][0].scorer
        assert isinstance(forest, Forest)
        return overlap.separation(self.split, forest.booster.feature_importance("gain"))

    @cached_property
    def trust(self) -> float:
        """The adapted side's share of the vote.

        On long vectors, aligning the domains forces the source's class shares on the target. That is right if
        drift has skewed the unadapted models' answers, and drift mostly makes those models less sure too. If they
        are as sure as ever, and new shares could account for much of the shift, aligning would do harm.
        """
        unadapted, adapted = self.side(False), self.side(True)
        if not adapted:
            return 0.0
        if self.split.is_table:
            return overlap.table_trust(self.split, self.separation)
        if corrects_shares(self.split):
            return _MOST_TRUST
        before, after = on_target(unadapted), on_target(adapted)
        doubt = on_source(unadapted).max(axis=1).mean() - before.max(axis=1).mean()
        forced = np.abs(answer_shares(before) - answer_shares(after)).sum() / 2
        drifted = np.interp(self.split.problems[None].shares.explained, (0.25, 0.5), (1, 0))
        return _MOST_TRUST * float(max(np.clip(2.5 * (doubt + 0.01) / (forced + 0.01), 0, 1) ** 2, drifted))

    def votes(self) -> dict[Fitted, float]:
        """Every sound candidate's share of the vote."""
        sides = (self.side(False), 1 - self.trust), (self.side(True), max(self.trust, 1e-9))
        votes = {member: share * vote for side, share in sides for member, vote in side.items()}
        return {member: vote / sum(votes.values()) for member, vote in votes.items()}


def on_source(votes: dict[Fitted, float]) -> Array:
    """The vote's probabilities for the held-out source rows."""
    return np.sum([vote * member.on_source for member, vote in votes.items()], axis=0)


def on_target(votes: dict[Fitted, float]) -> Array:
    """The vote's probabilities for the held-out target rows."""
    return np.sum([vote * member.on_target for member, vote in votes.items()], axis=0)


def voting(votes: dict[Fitted, float]) -> dict[Fitted, float]:
    """The votes without those too small to be worth their cost."""
    kept = {member: vote for member, vote in votes.items() if vote >= min(0.02, max(votes.values()))}
    return {member: vote / sum(kept.values()) for member, vote in kept.items()}


def ensemble(votes: dict[Fitted, float]) -> Ensemble:
    """The vote as one predictor, from the fits to every row."""
    kept = voting(votes)
    return Ensemble(tuple(member.predictor(None) for member in kept), tuple(kept.values()))
