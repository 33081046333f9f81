"""What a panel expects of a model on the target: the signs of a drop, and each class's share and recall."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from shiftgauge.core.types import Array
from shiftgauge.measures.accuracy_drop import Signals
from shiftgauge.results.assessment import ClassEstimate
from shiftgauge.workflows.adaptation.panel import Panel, on_source, on_target


def read_signals(panel: Panel, source_answers: Array, target_answers: Array, without: str | None) -> Signals:
    """The signs of a drop for a model with these answers on the held-out rows, its own family left out."""
    votes = panel.votes(without)
    weights = np.array(list(votes.values()))
    soft = np.array([_of(m.on_source, source_answers).mean() - _of(m.on_target, target_answers).mean() for m in votes])
    hard = [_agreement(m.on_source, source_answers) - _agreement(m.on_target, target_answers) for m in votes]
    before, after = on_source(votes), on_target(votes)
    split = panel.split
    sizes = (
        len(np.unique(split.source.units[split.held_source])),
        len(np.unique(split.target.units[split.held_target])),
    )
    return Signals(
        soft=float(weights @ soft),
        hard=float(weights @ hard),
        spread=_spread(soft, weights),
        separation=panel.separation,
        noise=float(
            np.sqrt(_of(before, source_answers).var() / sizes[0] + _of(after, target_answers).var() / sizes[1])
        ),
        wide=not split.is_table,
    )


def _of(probabilities: Array, answers: Array) -> Array:
    return probabilities[np.arange(len(answers)), answers]


def _agreement(probabilities: Array, answers: Array) -> float:
    return float(np.mean(probabilities.argmax(axis=1) == answers))


def _spread(values: Array, weights: Array) -> float:
    weights = np.sqrt(weights)  # An outvoted member's dissent still counts for something.
    return float(np.sqrt(np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)))


def class_estimates(
    classes: Array, y: Array, source_answers: Array, belief: Array, answers: Array, accuracy: float
) -> tuple[ClassEstimate, ...]:
    """Each class's shares and recalls. The panel's belief is first tilted to agree with the estimated accuracy."""
    chosen = np.eye(len(classes), dtype=np.float32)[answers]
    logits = np.log(belief + 1e-6)

    def tilted(tilt: float) -> Array:
        return softmax(logits + tilt * chosen, axis=1)

    goal = float(np.clip(accuracy, 1e-3, 1 - 1e-3))
    joint = tilted(brentq(lambda tilt: _of(tilted(tilt), answers).mean() - goal, -40, 40, xtol=1e-3))
    rows, right = joint.sum(axis=0, dtype=float), (joint * chosen).sum(axis=0, dtype=float)
    counts, hits = (np.bincount(y, weights, len(classes)) for weights in (None, y == source_answers))
    return tuple(
        ClassEstimate(
            label=label,
            source_share=float(counts[k] / len(y)),
            target_share=float(rows[k] / rows.sum()),
            predicted_share=float(np.mean(answers == k)),
            source_recall=float(hits[k] / counts[k]) if counts[k] else None,
            target_recall=float(right[k] / rows[k]) if rows[k] >= 0.5 else None,
        )
        for k, label in enumerate(classes.tolist())
    )
