"""A model of a number as predictors and named arrays, and back."""

from collections.abc import Sequence
from typing import Any

from shiftgauge.belief.numbers.footing import Footing, Questions
from shiftgauge.belief.numbers.frozen import FrozenBelief, Voice
from shiftgauge.belief.numbers.reference import SPREAD
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.scaling import Scaler
from shiftgauge.storage.records.record import Arrays, under


def flatten_belief(belief: FrozenBelief) -> tuple[list[tuple[Predictor, dict[str, Any]]], Arrays]:
    """Each predictor with its role, which is None for an addition; and the other arrays."""
    questions = belief.questions
    parts = {"footing": vars(belief.footing), "scaler": vars(questions.scaler)}
    parts |= {"questions": {"edges": questions.edges, "columns": questions.columns}}
    parts |= {f"voice {number}": voice._asdict() for number, voice in enumerate(belief.voices)}
    arrays = {
        f"{part}/{name}": array for part, own in parts.items() for name, array in own.items() if array is not None
    }
    roles = [*belief.predictors.items(), *((None, each) for each in belief.additions)]
    return [(predictor, {"role": role}) for role, predictor in roles], arrays


def rebuild_belief(predictors: Sequence[Predictor], members: Sequence[dict[str, Any]], arrays: Arrays) -> FrozenBelief:
    """What ``flatten_belief`` took apart."""
    roles, asked = list(zip((each["role"] for each in members), predictors, strict=True)), under("questions", arrays)
    named = {role: predictor for role, predictor in roles if role is not None}
    names, voices = [name for name in named if name != SPREAD], sum(name.endswith("/vote") for name in arrays)
    return FrozenBelief(
        named,
        Questions(names, asked.get("edges"), Scaler(**under("scaler", arrays)), asked["columns"]),
        Footing(**under("footing", arrays)),
        [Voice(**under(f"voice {number}", arrays)) for number in range(voices)],
        [predictor for role, predictor in roles if role is None],
    )
