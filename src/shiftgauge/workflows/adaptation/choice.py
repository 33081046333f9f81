"""How ``adapt`` chooses among its candidates, and the reason that it gives."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.registry import learner_class
from shiftgauge.workflows.adaptation.candidates import Fitted, Recipe
from shiftgauge.workflows.adaptation.panel import Panel, corrects_shares, on_target
from shiftgauge.workflows.adaptation.split import Split

# Changing fewer answers than this cannot gain enough to be worth a more complex model.
_FEWEST_CHANGES = 0.01
# An adapted side with less of the vote than this is left out altogether.
_LEAST_TRUST = 0.2


@dataclass(frozen=True)
class Choice:
    """Each chosen candidate's share of the vote, and why."""

    votes: dict[Fitted, float]
    reason: str


def without_labels(panel: Panel) -> Choice:
    """The panel's vote, unless there is no sign that adapting helps."""
    split, baseline = panel.split, panel.baseline

    def keep(why: str) -> Choice:
        return Choice({baseline: 1.0}, f"Adapting does not help here: {why}. The unadapted model is kept.")

    if split.shift_test[0] > SIGNIFICANCE:
        return keep("target rows cannot be told from source rows")
    if not panel.side(adapted=True):
        return keep("every adapted candidate collapsed")
    if panel.trust < _LEAST_TRUST and split.is_table:
        return keep("on the columns that matter the source has rows like the target's, so its labels still apply")
    if panel.trust < _LEAST_TRUST:
        return keep("the unadapted models are as sure on the target as on the source, so aligning would do harm")
    votes = panel.votes()
    if np.mean(on_target(votes).argmax(axis=1) != baseline.on_target.argmax(axis=1)) < _FEWEST_CHANGES:
        return keep("the adapted candidates give almost the same answers")
    shares = split.problems[None].shares
    if corrects_shares(split):
        most = int(np.argmax(shares.target - shares.source))
        found = (
            f"The share of class {split.schema.classes.tolist()[most]!r} seems to have gone from "
            f"{shares.source[most]:.0%} to {shares.target[most]:.0%}. The adapted candidates allow for that and "
            "undo the remaining drift"
        )
    else:
        found = "The features have drifted. The adapted candidates align the domains"
    caveat = "Without labels, only an audit can confirm a gain."
    return Choice(votes, f"{found}; they have {panel.trust:.0%} of the vote. {caveat}")


def label_recipes() -> list[Recipe]:
    """Candidates that add the labelled target rows to the source and change nothing else."""
    return [Recipe(f"{name} with target labels", learner_class(name), adapted=True) for name in ("trees", "linear")]


def target_only(split: Split) -> Fitted:
    """A linear model of the labelled target rows alone: the candidate for when the labelling rule has changed."""
    recipe = Recipe("linear on target labels alone", learner_class("linear"), adapted=True)
    problems = {
        fold: problem
        if problem.labelled is None
        else replace(problem, X=problem.labelled[0], y=problem.labelled[1], domain=None, labelled=None)
        for fold, problem in split.semi_supervised.items()
    }
    learners = fit_all([(recipe.kind(), problem) for problem in problems.values()])
    views = {fold: (one._predictor, one._predictor) for fold, one in zip(problems, learners, strict=True)}
    alone = Fitted(recipe, split, views, recipe.name, {})
    vars(alone)["temperature"] = 1.0  # The source's labels say nothing of how sure this one should be.
    return alone


def with_labels(panel: Panel, alone: Fitted) -> Choice:
    """The label-free votes, updated by each candidate's cross-validated likelihood on the labelled target rows."""
    split = panel.split
    assert split.labelled is not None
    held = np.flatnonzero(np.isin(split.labelled_fold, split.folds))
    X, y, folds = split.labelled.X[held], split.labelled.y[held], split.labelled_fold[held]
    prior = panel.votes() | {alone: 0.02}
    likely = np.stack([member.held_out(X, folds)[np.arange(len(y)), y] for member in prior]) + 1e-3
    start = votes = np.array(list(prior.values())) / sum(prior.values())
    for _ in range(200):  # Expectation-maximisation of the mixture, with the label-free votes worth five rows.
        shares = votes[:, None] * likely
        votes = (np.sum(shares / shares.sum(axis=0), axis=1) + 5 * start) / (len(y) + 5)
    return Choice(
        dict(zip(prior, votes.tolist(), strict=True)),
        f"The candidates learnt from the {len(split.labelled):,} labelled target rows too, and are weighted by "
        "how well each predicted those that it had not seen.",
    )
