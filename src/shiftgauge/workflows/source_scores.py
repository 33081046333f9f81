"""Scoring sources by PHD: each one's model against its own adapted partners, and against all sources' partners."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.estimate import Estimate
from shiftgauge.measures.accuracy_drop import LEVEL, estimate_drop
from shiftgauge.workflows.forecast import read_signals
from shiftgauge.workflows.panel import Panel, on_target
from shiftgauge.workflows.source_health import Health


def error_scores(panels: Sequence[Panel], health: Sequence[Health]) -> tuple[list[Estimate], list[float | None]]:
    """Each source's estimated target error, and the raw PHD between its model and its adapted partners.

    Raw PHD is low for a source that is merely easy, such as one with two classes of ten. So the estimate that
    ``assess`` would give is scaled by the classes covered, and averaged with the view of every source's panel.
    """
    answers = [panel.baseline.on_target.argmax(axis=1) for panel in panels]
    own = np.array([_own_estimate(panel) * each.coverage for panel, each in zip(panels, health, strict=True)])
    say = np.array([(1e-3 if each.unfit else 1.0) * (each.coverage * max(each.skill, 0.01)) for each in health])
    belief = np.average([on_target(panel.votes()) for panel in panels], axis=0, weights=say)
    scores, raw = [], []
    for panel, given, alone in zip(panels, answers, own, strict=True):
        backing = belief[np.arange(len(given)), given]
        value = float(1 - (alone + backing.mean()) / 2)
        scores.append(Estimate(value, max(value - 0.03, 0.0), min(value + 0.03, 1.0), LEVEL, "empirical"))
        partners = panel.side(adapted=True, without=panel.baseline.family)
        raw.append(float(np.mean(on_target(partners).argmax(axis=1) != given)) if partners else None)
    return scores, raw


def _own_estimate(panel: Panel) -> float:
    model = panel.baseline
    signals = read_signals(panel, model.on_source.argmax(axis=1), model.on_target.argmax(axis=1), model.family)
    return model.accuracy - estimate_drop(signals, model.accuracy).value
