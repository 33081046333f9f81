"""``rank``: which of several sources to train on."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core.errors import require_choice
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.task import AUTO
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.effort import Settings
from shiftgauge.results.ranking import RankedSource, Ranking
from shiftgauge.workflows.call import call, check_outputs, paths_in
from shiftgauge.workflows.ranking.candidate import CandidateSource
from shiftgauge.workflows.ranking.consensus import consensus_scores
from shiftgauge.workflows.ranking.distances import DISTANCES, distance_scores
from shiftgauge.workflows.ranking.health import examine


def rank(
    sources: Any,
    target: Any,
    *,
    label: str | int | None = None,
    task: str = AUTO,
    measure: str = "phd",
    report: PathLike | None = None,
    domain: str | int | None = None,
    group: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: str | None = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Ranking:
    """Order sources by how well a model trained on each should do on the target, best first.

    Args:
        sources: a dict of sources by name, a list of paths, or with ``domain`` one table.
        measure: "phd" estimates each model's target error, or MAE.
            "d_h", "s_disc", "wasserstein", "discrepancy" and "l1" go by the distance between the domains.
        report: a file to write the HTML report to.

    The other arguments are shared with ``assess`` and ``adapt``; see docs/api.md.

    Example:
        >>> import shiftgauge as sg
        >>> from sklearn.datasets import make_classification
        >>> X, y = make_classification(900, random_state=0)
        >>> sources = {"far": (X[:300] + 3, y[:300]), "near": (X[300:600], y[300:600])}
        >>> sg.rank(sources, X[600:], effort="fast", quiet=True).order
        ['near', 'far']
    """
    settings = Settings(effort, seed, device)
    require_choice("measure", measure, ["phd", *DISTANCES])
    inputs = paths_in(sources, None if domain is not None else target, encoder)
    check_outputs([report], inputs)
    with call(quiet, scheduler) as log:
        study = read_study(
            sources,
            target,
            label=label,
            domain=domain,
            group=group,
            id=id,
            time=time,
            drop=drop,
            encoder=encoder,
            device=device,
            task=task,
            **reading,
        )
        comparisons = [
            Comparison.of(fit_reference(study.schema, [each], settings), study.target) for each in study.sources
        ]
        candidates, by_phd = [CandidateSource(each) for each in comparisons], measure == "phd"
        health = examine(candidates, adapted=by_phd)
        unfit = [each.unfit for each in health]
        scores = consensus_scores(candidates, unfit) if by_phd else distance_scores(comparisons, measure)
        order = sorted(range(len(scores)), key=lambda k: (unfit[k], scores[k].value))
        ranked = [
            RankedSource(
                name=study.sources[k].name,
                score=scores[k],
                discrepancy=candidates[k].phd if by_phd else scores[k].value,
                rows=len(study.sources[k]),
                near_tie=unfit[k] == unfit[order[0]] and _is_near(scores[k], scores[order[0]]),
                flags=tuple(flag.name for flag in health[k].flags),
                remarks=tuple(flag.remark for flag in health[k].flags),
                **candidates[k].source_figures,
            )
            for k in order
        ]
        result = Ranking(
            order=[each.name for each in ranked],
            pool=[study.sources[k].name for k in order if not unfit[k]] or [ranked[0].name],
            measure=measure,
            task=study.schema.task,
            sources=tuple(ranked),
            target_name=study.target.name,
            target_rows=len(study.target),
            notes=tuple(log.notes),
            warnings=tuple(log.warnings),
            _inputs=inputs,
        )
        if report is not None:
            result.to_html(report)
    return result


def _is_near(score: Estimate, best: Estimate) -> bool:
    """Whether the gap between two scores is within their combined intervals."""
    return bool(score.value - best.value <= np.hypot(score.value - score.low, best.high - best.value))
