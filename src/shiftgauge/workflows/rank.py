"""``rank``: which of several sources to train on, and which to pool."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import Reference
from shiftgauge.core.errors import require_choice
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.effort import Settings
from shiftgauge.results.ranking import RankedSource, Ranking
from shiftgauge.workflows.call import call, check_outputs, paths_in
from shiftgauge.workflows.ranking.distances import DISTANCES, distance_scores
from shiftgauge.workflows.ranking.entrant import Entrant
from shiftgauge.workflows.ranking.health import examine
from shiftgauge.workflows.ranking.jury import error_scores

# A source whose estimated error is this far above the best one's does more harm than its rows do good.
_POOL_GAP = 0.15


def rank(
    sources: Any,
    target: Any,
    *,
    label: str | int | None = None,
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
        measure: "phd" estimates each model's target error. "d_h", "s_disc", "wasserstein", "discrepancy" and
            "l1" go by the distance between the domains.
        report: a file to write the HTML report to.

    The other arguments are shared with ``assess`` and ``adapt``; see docs/api.md.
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
            **reading,
        )
        entrants = [
            Entrant(Comparison.of(Reference.of(study.schema, [source], settings), study.target))
            for source in study.sources
        ]
        distances = None if measure == "phd" else distance_scores([each.comparison for each in entrants], measure)
        health = examine(entrants, adapted=not distances)
        scores, raw = (distances, [d.value for d in distances]) if distances else error_scores(entrants, health)

        places = sorted(range(len(entrants)), key=lambda k: (health[k].unfit, scores[k].value))
        best, best_unfit = scores[places[0]], health[places[0]].unfit
        ranked = []
        for k in places:
            margin = np.hypot(scores[k].value - scores[k].low, best.high - best.value)
            ranked.append(
                RankedSource(
                    name=study.sources[k].name,
                    score=scores[k],
                    discrepancy=raw[k],
                    source_accuracy=entrants[k].accuracy,
                    majority_accuracy=float(entrants[k].reference.class_shares.max()),
                    rows=len(study.sources[k]),
                    near_tie=bool(scores[k].value - best.value <= margin and health[k].unfit == best_unfit),
                    flags=tuple(health[k].flags),
                    remarks=tuple(health[k].flags.values()),
                )
            )
        close = [each.near_tie or (not distances and each.score.value - best.value <= _POOL_GAP) for each in ranked]
        pool = [each.name for each, k, near in zip(ranked, places, close, strict=True) if near and not health[k].unfit]
        result = Ranking(
            order=[each.name for each in ranked],
            pool=pool or [ranked[0].name],
            measure=measure,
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
