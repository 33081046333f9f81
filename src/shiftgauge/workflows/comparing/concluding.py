"""From a contest and the user's labels to the result."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.chosen_labels import usable_evidence
from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.verdict import allowed_drop, drop_text, sentences
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.diagnosis.disputes import Disputes
from shiftgauge.diagnosis.segments.find import MOST_COLUMNS, searched_columns
from shiftgauge.diagnosis.segments.wins import find_wins
from shiftgauge.results.comparison import ComparisonVerdict, ModelComparison
from shiftgauge.storage.sheet.labels import BLANK
from shiftgauge.storage.sheet.sheet import Sheet
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.workflows.assessment import given_evidence
from shiftgauge.workflows.call import call
from shiftgauge.workflows.comparing import sheet
from shiftgauge.workflows.comparing.contest import Contest
from shiftgauge.workflows.comparing.judging import Judgement, judge
from shiftgauge.workflows.comparing.verdict import challenger_of, verdict_of


@dataclass(frozen=True, eq=False)
class Asked:
    """What the user gave beside the models. ``target`` is as it was passed, and ``log`` has the messages so far."""

    target: Any
    labels: Sequence[Any]
    shares: Mapping[Any, tuple[float, float]]
    mean: float | None
    tolerance: float
    reading: ReadOptions
    inputs: tuple[Path, ...]
    log: notes.Log


def conclude(contest: Contest, asked: Asked, log: notes.Log) -> ModelComparison:
    """``log`` is that of the call."""
    study, names, task = contest.study, contest.names, contest.reference.task
    labels = list(asked.labels) or None
    evidence, known = given_evidence.read_evidence(
        labels, asked.shares, study, asked.target, asked.reading, asked.mean, comparing=True
    )
    objections: list[str] = []
    if study.sources:
        evidence, objections = usable_evidence(contest.prior, evidence)
    objections += () if evidence.labelled.any() else contest.objections

    sheets = [own for each in asked.labels if (own := given_evidence.sheet_in(each, asked.reading)) is not None]
    own_sheet = sheet.continued(sheets, contest)
    drawn = own_sheet and sheet.drawn_in(*own_sheet, contest.shares, evidence.y)
    guaranteed = drawn and sheet.guaranteed_gains(contest, drawn)
    if drawn and not guaranteed:
        notes.note(f"There is no guaranteed interval for {contest.scorer.metric.name} here: see docs/compare.md.")
    found = judge(contest, evidence, guaranteed)

    gains, metric = found.gains, _first_metric(contest, found)
    allowed = allowed_drop(metric, asked.tolerance)
    proof = found.proof(allowed)
    verdict = "unclear" if objections and not proof else verdict_of(proof or gains, allowed)
    challenger = challenger_of(gains, proof or gains, allowed)
    shown = gains if not proof or verdict_of(gains, allowed) == verdict else proof
    reason = _reason(verdict, names[challenger], names[0], shown[challenger], metric, allowed)
    pair = {names[number]: contest.models[number] for number in (0, challenger)}
    on_draws = {name: each.take(found.draws.positions) for name, each in pair.items()}
    seed, positive, nothing = contest.reference.settings.seed, contest.settings.positive, [None] * len(names)
    phds = [float(contest.shares @ task.losses(contest.models[0].values, each.values)) for each in contest.models]

    # Where the source's gain outweighs the belief's, the belief's segments are no better than a guess.
    is_doubted = bool(objections) or (contest.carry_over > 0.5 and not evidence.labelled.any())

    def by_name(values: Any) -> dict[str, Any]:
        return dict(zip(names, nothing if values is None else values, strict=True))

    return ModelComparison(
        verdict=verdict,
        reason=reason + sentences(() if proof else objections, "Besides,"),
        settled=proof is not None,
        best=names[int(np.argmax([each.value for each in gains]))],
        baseline=names[0],
        challenger=names[challenger],
        metric=contest.scorer.metric.name,
        tolerance=asked.tolerance,
        positive=None if positive is None else study.schema.classes.tolist()[positive],
        gains=by_name(gains),
        guaranteed=by_name(found.guaranteed),
        chance_best=by_name(found.chance_best.tolist()),
        phd=by_name(np.round(phds, 12).tolist()),
        bounds=by_name(
            [(each.value, each.value) for each in gains] if not found.draws.unlabelled_share else found.certain
        ),
        source_metrics=by_name(None if contest.on_source is None else contest.on_source.tolist()),
        wins=() if is_doubted else find_wins(contest.scorer, on_draws, found.draws, _columns(contest), seed),
        labelled_rows=int(evidence.labelled.sum()),
        drawn_rows=int(drawn.known.sum()) if drawn and guaranteed else 0,
        source_name=contest.reference.source.name if study.sources else None,
        target_name=study.target.name,
        source_rows=sum(map(len, study.sources)),
        target_rows=len(study.target),
        task=study.schema.task,
        notes=tuple(dict.fromkeys([*asked.log.notes, *log.notes])),
        warnings=tuple(dict.fromkeys([*asked.log.warnings, *log.warnings])),
        _metric=metric,
        _disputes=Disputes(
            study.schema, study.target, (contest.models[0], contest.models[challenger]), evidence.y, seed
        ),
        _draw=partial(_rows_to_label, contest, own_sheet and own_sheet[0].design, found.chance_best, known),
        _with_labels=partial(_with_labels, contest, asked),
        _is_settled_by=partial(_is_settled_by, contest, allowed),
        _inputs=asked.inputs,
    )


def _first_metric(contest: Contest, found: Judgement) -> MetricEstimate:
    value = Estimate(found.first_value, found.first_value, found.first_value, 0.95, "approximate")
    return with_drop(contest.scorer.metric, value, value)


def _columns(contest: Contest) -> list[Column]:
    if contest.study.sources:
        return list(searched_columns(contest.prior.comparison))
    return contest.reference.columns[:MOST_COLUMNS]


def _reason(
    verdict: ComparisonVerdict, name: str, first: str, gain: Estimate, metric: MetricEstimate, allowed: float
) -> str:
    is_loss = verdict == "worse"
    figures = (-gain.value, -gain.high, -gain.low) if is_loss else (gain.value, gain.low, gain.high)
    value, low, high, limit = (drop_text(metric, each) for each in (*figures, allowed))
    unit = " points" if metric._percent else ""
    size = f"{value}{unit}" if gain.low == gain.high else f"an estimated {value}{unit} (interval {low} to {high})"
    against = {
        "better": f"beyond the tolerance of {limit}",
        "worse": f"beyond the tolerance of {limit}",
        "equivalent": f"and no gain exceeds the tolerance of {limit}",
        "unclear": f"and the tolerance is {limit}",
    }
    change = f"loses {size} to" if is_loss else f"gains {size} over"
    return f"{metric._title}: {listed([name])} {change} {listed([first])}, {against[verdict]}."


def _rows_to_label(
    contest: Contest, plan: Any, chance_best: Any, known: Mapping[int, Any], budget: int, path: PathLike | None
) -> pd.DataFrame:
    return sheet.rows_to_label(contest, plan or sheet.new_plan(contest, chance_best), known, budget, path)


def _with_labels(contest: Contest, asked: Asked, labels: Any) -> ModelComparison:
    with call(True, None) as log:
        return conclude(contest, replace(asked, labels=[labels, *asked.labels]), log)


def _is_settled_by(contest: Contest, allowed: float, filled: Sheet) -> bool:
    """By the guaranteed intervals alone, which allow stopping at the first such look."""
    filled.check_target(contest.study.target, contest.study.schema)
    with notes.collect(), warnings.catch_warnings(action="ignore"):
        found = sheet.continued([filled], contest)
    if found is None:
        raise InputError("The sheet was drawn for other models or outputs. Choose another path for --to-label.")
    if (filled.labels == BLANK).all():
        return False
    positions, names = filled.filled()
    y = contest.reference.task.encode_labels(contest.study.schema, names)
    evidence: Evidence = contest.prior.evidence.with_labels(positions, y)
    gains = sheet.guaranteed_gains(contest, sheet.drawn_in(*found, contest.shares, evidence.y))
    return gains is not None and verdict_of(gains, allowed) != "unclear"
