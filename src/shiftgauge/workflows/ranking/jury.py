"""Scoring sources by PHD: each one's model against its own adapted partners, and against all sources' partners."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.estimate import Estimate
from shiftgauge.measures.accuracy_drop import LEVEL, Z, estimate_drop
from shiftgauge.workflows.adaptation.panel import Panel, on_target
from shiftgauge.workflows.forecast import read_signals
from shiftgauge.workflows.ranking.health import Health

# The share of a score that comes from the source's own estimate, which alone sees its label noise.
_OWN_SHARE = 0.15


def error_scores(panels: Sequence[Panel], health: Sequence[Health]) -> tuple[list[Estimate], list[float | None]]:
    """Each source's estimated target error, and the raw PHD between its model and its adapted partners.

    Raw PHD is low for a source that is merely easy, such as one with two classes of ten. So every model meets
    one jury: all the sources' panels, the large and near ones counting most. The jury sets the differences
    between the scores, and the estimates that ``assess`` would give set their level.
    """
    answers = [panel.baseline.on_target.argmax(axis=1) for panel in panels]
    own, say = np.transpose([_own_view(panel, each) for panel, each in zip(panels, health, strict=True)])
    say /= say.sum()
    beliefs = (on_target(panel.votes()) for panel in panels)
    backing = np.array([[belief[np.arange(len(given)), given].mean() for given in answers] for belief in beliefs])
    lead = backing - (backing @ say)[:, None]
    errors = np.clip(1 - (1 - _OWN_SHARE) * (say @ lead + say @ own) - _OWN_SHARE * own, 0, 1)
    dissent = say @ (lead - say @ lead) ** 2 * np.sum(say**2)
    arms = Z * np.sqrt(dissent + errors * (1 - errors) / len(answers[0]))
    scores = [
        Estimate(error, max(error - arm, 0.0), min(error + arm, 1.0), LEVEL, "approximate")
        for error, arm in zip(errors.tolist(), arms.tolist(), strict=True)
    ]
    return scores, [_raw_phd(panel) for panel in panels]


def _own_view(panel: Panel, health: Health) -> tuple[float, float]:
    """A source's target accuracy by its own panel, and that panel's say in the jury."""
    model = panel.baseline
    signals = read_signals(panel, model.on_source.argmax(axis=1), model.on_target.argmax(axis=1), model.family)
    drop = estimate_drop(signals, model.accuracy).value
    say = np.sqrt(len(panel.split.source)) * (health.coverage / (0.1 + abs(drop) + signals.separation)) ** 2
    return (model.accuracy - drop) * health.coverage, say * (1e-4 if health.unfit else 1.0)


def _raw_phd(panel: Panel) -> float | None:
    partners, answers = panel.side(adapted=True, without=panel.baseline.family), panel.baseline.on_target.argmax(axis=1)
    return float(np.mean(on_target(partners).argmax(axis=1) != answers)) if partners else None
