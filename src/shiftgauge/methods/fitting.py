"""Fitting many learners in one go."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from shiftgauge.core import parallel, progress
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.problem import Problem


def fit_all(work: Sequence[tuple[Learner, Problem]]) -> list[Learner]:
    """The learners fitted, in order. Networks of one method are one job, and stack; other fits are a job each."""
    jobs: dict[Any, list[int]] = {}
    for index, (learner, _) in enumerate(work):
        jobs.setdefault(type(learner) if hasattr(learner, "network") else index, []).append(index)
    fitted: dict[int, Learner] = {}
    with progress.task("Fitting models", len(work)) as advance:
        for light in (True, False):
            selected = [job for job in jobs.values() if _is_light(*work[job[0]]) == light]
            results = parallel.run([partial(_fit, [work[index] for index in job]) for job in selected], light=light)
            for learners, job in zip(results, selected, strict=True):
                fitted.update(zip(job, learners, strict=True))
                advance(len(job))
    return [fitted[index] for index in range(len(work))]


def _is_light(learner: Learner, problem: Problem) -> bool:
    return learner._is_light(problem)


def _fit(work: Sequence[tuple[Learner, Problem]]) -> list[Learner]:
    learners = [learner for learner, _ in work]
    fit_together(learners, [problem for _, problem in work])
    return learners
