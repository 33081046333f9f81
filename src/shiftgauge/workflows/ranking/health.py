"""What can be wrong with a source, whatever its distance from the target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shiftgauge.data.notation.words import listed
from shiftgauge.stats.collapse import has_failed
from shiftgauge.tasks.base import SourceFlag
from shiftgauge.workflows.ranking.candidate import CandidateSource

# A source is unfit below this share of the skill of the best one that has nothing else wrong with it.
_LEAST_SKILL = 0.25


@dataclass(frozen=True)
class Health:
    """One source's condition.

    Attributes:
        unfit: whether it must go after every source that is not.
    """

    flags: Sequence[SourceFlag]
    unfit: bool


def examine(candidates: Sequence[CandidateSource], *, adapted: bool) -> list[Health]:
    """Each source's condition, judged against the others. With ``adapted``, its adapted learner is looked at too."""
    flags = [list(_flags(each, candidates, adapted)) for each in candidates]
    flagged = [any(flag.unfit for flag in own) for own in flags]
    skills = [each.reference.task.skill(each.reference) for each in candidates]
    best = max([0, *(skill for skill, unfit in zip(skills, flagged, strict=True) if not unfit)])
    return [
        Health(own, unfit or skill < _LEAST_SKILL * best)
        for own, unfit, skill in zip(flags, flagged, skills, strict=True)
    ]


def _flags(candidate: CandidateSource, every: Sequence[CandidateSource], adapted: bool) -> Iterator[SourceFlag]:
    reference, others = candidate.reference, [each for each in every if each is not candidate]
    yield from reference.task.source_flags(candidate.compared, [each.compared for each in others])
    if reference.leaks:
        remark = f"Its labels are given away by {listed(reference.leaks)}, so it is scored without that."
        yield SourceFlag("leak", remark, unfit=not all(each.reference.leaks for each in others))
    if adapted and _collapsed(candidate):
        yield SourceFlag("collapsed", "The model adapted from it collapsed, so its score is less sure.")


def _collapsed(candidate: CandidateSource) -> bool:
    """Whether a learner that follows the target's clusters has failed. Only classes have one."""
    comparison, reference = candidate.comparison, candidate.reference
    explanations = dict.fromkeys(each.explanation for each in candidate.belief.hypotheses)
    return any(
        has_failed(
            (each.ensemble.on_source, each.ensemble.combined(comparison.logits_under(each))),
            (reference.ensemble.on_source, comparison.on_target),
            reference.held.y,
        )
        for each in explanations
        if each.ensemble is not reference.ensemble
    )
