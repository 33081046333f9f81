"""What ``auto`` saved for classes, and why: the reason, the candidates, and what labels would decide."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.belief.saved.caution import Move
from shiftgauge.belief.saved.goal import answered, threshold_of
from shiftgauge.belief.saved.voices import Voice
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.notation.words import counted
from shiftgauge.results.adaptation import Candidate, Correction, Forgone
from shiftgauge.workflows.adaptation.auto import Auto
from shiftgauge.workflows.adaptation.candidates import Candidates
from shiftgauge.workflows.adaptation.faults import warn_of_faults
from shiftgauge.workflows.adaptation.outcome import Outcome, in_chunks

# What each explanation holds, as a clause. Any other voice is a learner of rows that drifted, or of labelled ones.
_CLAUSES = {
    "other rows, same rule": "the rows are different, and each means what it did",
    "other class shares": "only the class shares have changed",
    "drifted measurements": "the measurements have drifted",
    "broken columns": "some columns are broken",
}


def outcome_of(auto: Auto) -> Outcome:
    """The decision as a model, with its summary."""
    (voices, gains, move), own, comparison = auto.decision, auto.own, auto.candidates.comparison
    model, whole = auto.saved(voices, gains).trimmed(), comparison.whole
    start = None if own is None else replace(own.start, keeps=move is None)
    keeps = own is not None and move is None

    def probabilities(rows: Array) -> Array:
        heard = (
            None if own is None or own.start.hearing is None else own.start.hearing(own.outputs.everywhere.take(rows))
        )
        return model(whole.X[rows], heard)

    def predict(rows: Domain) -> Array:
        return answered(model(rows.X), gains).codes

    believed = in_chunks(probabilities, len(whole))
    predicted = own.outputs.everywhere.codes if own and keeps else answered(believed, gains).codes
    if auto.has_moved and not auto.has_evidence:
        warn_of_faults(comparison, auto.belief.on_source, "may take them for drift")
    forgone = _forgone(auto)
    disputed = auto.moves.disputed(generator(comparison.reference.settings.seed, "disputed"))
    more = {
        "gain": auto.gain(move),
        "labelled_target_rows": len(auto.candidates.labelled or ()),
        "forgone": forgone,
        "threshold": own.outputs.threshold if own and keeps else threshold_of(gains, auto.goal.positive),
        "correction": auto.corrected and _correction(auto, *auto.corrected),
    }
    fits = *auto.candidates.unadapted.values(), *auto.followers
    candidates = _candidates(auto, predicted[comparison.rows])
    said = auto.baseline.name, candidates, {each.name: each.history for each in fits if each.history}
    reason = _reason(auto, forgone is not None, sum(each.weight for each in candidates if each.adapted))
    return Outcome(
        model,
        start,
        move is not None,
        reason,
        *said,
        predicted,
        believed,
        None if own else predict,
        disputed=comparison.rows[auto.rows[disputed]],
        more=more,
    )


def unadapted(candidates: Candidates, saved: Array, gains: Array, weight: float) -> list[Candidate]:
    """The unadapted learners beside the saved model's answers for the compared rows. Their vote has this weight."""
    X, plain = candidates.comparison.target.X, candidates.plain
    models = {each.name: (each.accuracy, each.predictor(X)) for each in candidates.unadapted.values()}
    if plain.name not in models:
        models[plain.name] = plain.accuracy, plain(X)
    return [
        Candidate(
            name,
            False,
            weight * (name == plain.name),
            False,
            accuracy,
            float(np.mean(answered(said, gains).codes == saved)),
        )
        for name, (accuracy, said) in models.items()
    ]


def _candidates(auto: Auto, saved: Array) -> tuple[Candidate, ...]:
    """A first voice that is the baseline as it is counts as that."""
    votes, own = {each.name: each.weight for each in auto.decision.voices}, auto.own
    listed = {each.name: each for each in (*auto.prior, *auto.voices)}
    kept = votes.get(auto.baseline.name, 0.0)
    if own is None and not auto.has_evidence:
        kept += votes.get(listed.pop(auto.prior[0].name).name, 0.0)
    found = unadapted(auto.candidates, saved, auto.source_gains, 0.0 if own else kept)
    if own is not None and auto.corrected is not None:
        outputs, listed = own.outputs, {auto.corrected[0].name: auto.corrected[0]} | listed
        accuracy = float(np.mean(outputs.measured.codes == outputs.measured_rows.y))
        found.insert(
            0, Candidate(outputs.name, False, kept, False, accuracy, float(np.mean(outputs.on_target.codes == saved)))
        )
    accuracies = {each.name: each.accuracy for each in (*auto.followers, *auto.refitted)}
    for name, said in zip(listed, auto.said(list(listed.values())) if listed else (), strict=True):
        agreement = float(np.mean(auto.moves.by(said).predictions.codes == saved[auto.rows]))
        found.append(Candidate(name, True, votes.get(name, 0.0), False, accuracies.get(name), agreement))
    for each in (each for each, collapsed in auto.followers.items() if collapsed):
        agreement = float(np.mean(each.predictor(auto.candidates.comparison.target.X).argmax(axis=1) == saved))
        found.append(Candidate(each.name, True, 0.0, True, each.accuracy, agreement))
    return tuple(found)


def _clause(auto: Auto, voice: Voice) -> str:
    drifted = voice.name in [each.name for each in auto.followers]
    other = "the classes have drifted" if drifted else "the labelled rows show a rule of their own"
    return _CLAUSES.get(voice.name, other)


def _forgone(auto: Auto) -> Forgone | None:
    if (found := auto.moves.forgone(auto.decision.move)) is None:
        return None
    voice, gain, loss = auto.voices[found[0]], *found[1:]
    same = sum(each.weight for each in auto.voices if _clause(auto, each) == _clause(auto, voice))
    return Forgone(_clause(auto, voice), same, gain, loss)


def _correction(auto: Auto, voice: Voice, move: Move) -> Correction | None:
    """There is none to speak of without scores."""
    outputs, positive = auto.belief.on_target.take(auto.rows), auto.goal.positive
    if outputs.scores is None:
        return None
    classes, threshold = auto.candidates.comparison.reference.schema.classes.tolist(), None
    if len(classes) == 2 and positive is not None and np.ptp(move.predictions.codes):
        scores, flagged = outputs.scores[:, positive], move.predictions.codes == positive
        threshold = float(scores[~flagged].max() + scores[flagged].min()) / 2
    shifts = np.asarray(voice.intercepts)
    line: dict[str, Any] = {"slope": None, "shifts": None}
    if outputs.probabilities:
        line = {
            "slope": voice.terms[1],
            "shifts": dict(zip(map(str, classes), (shifts - shifts[0]).tolist(), strict=True)),
        }
    if auto.goal.metric.name in ("f1", "balanced_accuracy"):
        line["factors"] = dict(zip(map(str, classes), (np.diag(move.gains) / move.gains.max()).tolist(), strict=True))
    return Correction(**line, threshold=threshold, gain=auto.gain(move).value)


def _reason(auto: Auto, undecided: bool, share: float) -> str:
    """``share`` is the vote of the adapted candidates."""
    (voices, _, move), labelled = auto.decision, auto.candidates.labelled
    kept = "The unadapted model is kept." if auto.own is None else "Your model is kept."
    if move is None and undecided:
        return f"Adapting does not help for sure here: the explanations of the shift disagree. {kept}"
    if move is None and not (auto.has_moved or auto.has_evidence):
        return f"Adapting does not help here: target rows cannot be told from source rows. {kept}"
    if move is None:
        return f"Adapting does not help here: no candidate is expected to do better. {kept}"
    evidence = [counted(len(labelled), "labelled target row")] if labelled is not None else []
    evidence += ["the known class shares"] * (auto.shares is not None)
    by = f"Given {' and '.join(evidence)}, the" if evidence else "The"
    found = f"{by} likeliest explanation is that {_clause(auto, max(auto.voices, key=lambda each: each.weight))}."
    if auto.corrected is not None and voices[0] is auto.corrected[0]:
        return f"{found} Correcting your model's outputs brings what there is to gain, so only that is saved."
    if not move.share:
        return f"{found} The probabilities stay as they are, and only the way of deciding from them changes."
    rest = f", and {'your' if auto.own else 'the unadapted'} model the rest" * (share < 0.995)
    return f"{found} The adapted candidates have {share:.0%} of the vote{rest}."
