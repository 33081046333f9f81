"""``rank``: which of several sources to train on."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core.errors import require_choice
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.effort import Settings
from shiftgauge.results.ranking import RankedSource, Ranking
from shiftgauge.workflows.call import call, check_outputs, paths_in
from shiftgauge.workflows.ranking import of_classes, of_numbers
from shiftgauge.workflows.ranking.distances import DISTANCES, distance_scores

_STANDINGS = {CLASSIFICATION: of_classes.standings, REGRESSION: of_numbers.standings}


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
        distances = None if measure == "phd" else distance_scores(comparisons, measure)
        standings = _STANDINGS[study.schema.task](comparisons, distances)
        places = sorted(
            zip(standings, study.sources, strict=True), key=lambda pair: (pair[0].unfit, pair[0].score.value)
        )
        best, ranked = places[0][0], []
        for own, source in places:
            gap = own.score.value - best.score.value
            margin = np.hypot(own.score.value - own.score.low, best.score.high - best.score.value)
            ranked.append(
                RankedSource(
                    name=source.name,
                    score=own.score,
                    discrepancy=own.discrepancy,
                    rows=len(source),
                    near_tie=bool(gap <= margin and own.unfit == best.unfit),
                    flags=tuple(own.flags),
                    remarks=tuple(own.flags.values()),
                    **own.own,
                )
            )
        result = Ranking(
            order=[each.name for each in ranked],
            pool=[source.name for own, source in places if not own.unfit] or [ranked[0].name],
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
