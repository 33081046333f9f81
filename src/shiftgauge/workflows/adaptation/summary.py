"""The model that ``adapt`` arrived at, by a vote or by fine-tuning, and the summary that its user sees."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, Study
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.checks.collapse import has_collapsed
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.workflows.adaptation.candidates import cross_fit
from shiftgauge.workflows.adaptation.choice import Choice
from shiftgauge.workflows.adaptation.fine_tune import fine_tune
from shiftgauge.workflows.adaptation.panel import Panel, ensemble, unadapted_recipes, voting
from shiftgauge.workflows.adaptation.split import Split


@dataclass(frozen=True, eq=False)
class Outcome:
    """An ensemble, its probabilities for the whole target, and the candidates that it was made from."""

    method: str
    reason: str
    ensemble: Ensemble
    belief: Array
    panel: Panel
    candidates: tuple[Candidate, ...]
    history: dict[str, dict[str, list[float]]]


def voted(study: Study, panel: Panel, chosen: Choice, method: str) -> Outcome:
    """The chosen candidates' vote, from their fits to every row."""
    kept = ensemble(chosen.votes)
    belief, weights = kept(study.target.X), voting(chosen.votes)
    candidates = tuple(
        replace(
            candidate,
            weight=weights.get(member, 0.0),
            collapsed=member not in chosen.votes and panel.collapsed(member),
        )
        for member, candidate in zip(panel.members, _left_out(panel, belief), strict=True)
    )
    history = {member.recipe.name: member.history for member in panel.members if member.history}
    return Outcome(method, chosen.reason, kept, belief, panel, candidates, history)


def fine_tuned(study: Study, split: Split, method: str, checkpoint: PathLike | None) -> Outcome:
    """One method trained through the encoder, beside the unadapted candidates on its frozen features."""
    settings, folder = split.settings, None if checkpoint is None else Path(checkpoint)
    learner, _ = fine_tune(
        study, method, effort=settings.effort, seed=settings.seed, device=settings.device, checkpoint=folder
    )
    kept = Ensemble((learner._predictor,), (1.0,))
    assert kept.side is not None
    belief = kept(Pixels(study.target.raw.iloc[:, 0].tolist(), kept.side))
    if not np.isfinite(belief).all():
        raise InputError(
            f"{method} diverged in fine-tuning. Try another --method or --encoder, or leave --fine-tune out."
        )
    panel = Panel(split, tuple(cross_fit(split, unadapted_recipes())))
    frozen = panel.baseline
    if has_collapsed(belief[split.target_rows[split.held_target]], frozen.on_target, frozen.on_source, panel.labels):
        notes.warn("The fine-tuned model answers with too few classes. Raise --effort, or leave --fine-tune out.")
    own = Candidate(f"{method}, fine-tuned", method != "source_only", 1.0, False, None, 1.0)
    reason = f"The encoder was fine-tuned with {method}, and the last step is used whether or not it helps."
    return Outcome(method, reason, kept, belief, panel, (*_left_out(panel, belief), own), {method: learner.history_})


def _left_out(panel: Panel, belief: Array) -> list[Candidate]:
    """The panel's members as candidates without a vote."""
    target, answers = panel.split.target.X, belief[panel.split.target_rows].argmax(axis=1)
    agreements = [float(np.mean(member.predictor(None)(target).argmax(axis=1) == answers)) for member in panel.members]
    return [
        Candidate(member.recipe.name, member.recipe.adapted, 0.0, False, member.accuracy, agreement)
        for member, agreement in zip(panel.members, agreements, strict=True)
    ]


def summarise(study: Study, outcome: Outcome, log: notes.Log) -> Adaptation:
    """What was chosen and why, with the rows that its report needs."""
    split, baseline = outcome.panel.split, outcome.panel.baseline.recipe.name
    adapted = any(candidate.adapted and candidate.weight > 0 for candidate in outcome.candidates)

    def predict(rows: Domain) -> Array:
        return outcome.ensemble(rows.X).argmax(axis=1)

    return Adaptation(
        method=outcome.method if adapted else "source_only",
        adapted=adapted,
        reason=outcome.reason,
        baseline=baseline,
        changed=1 - next(each.agreement for each in outcome.candidates if each.name == baseline),
        candidates=outcome.candidates,
        source_name=split.source.name,
        target_name=study.target.name,
        source_rows=sum(map(len, study.sources)),
        target_rows=len(study.target),
        labelled_target_rows=0 if split.labelled is None else len(split.labelled),
        notes=tuple(log.notes),
        warnings=tuple(log.warnings),
        history=outcome.history,
        _rows=ScoredRows(
            schema=study.schema,
            source=split.source,
            target=study.target,
            predicted=outcome.belief.argmax(axis=1),
            believe=lambda: outcome.belief,
            predict=predict if outcome.ensemble.side is None else None,
            reads_raw=False,
            seed=split.settings.seed,
        ),
    )
