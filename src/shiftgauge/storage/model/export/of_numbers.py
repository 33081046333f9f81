"""A model of a number in the graph: the centre of a ``FrozenBelief``, without its interval."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.numbers.frozen import FrozenBelief, Voice
from shiftgauge.belief.numbers.reference import SPREAD
from shiftgauge.core.types import Array
from shiftgauge.storage.model.export.graph import Tensor, weighted
from shiftgauge.storage.model.export.predictors import Rows, logits, scaled


def value(belief: FrozenBelief, rows: Rows) -> Tensor:
    """(rows, 1)."""
    voices = [voice for voice in belief.voices if voice.vote]
    centre = weighted((voice.vote for voice in voices), (_centre(belief, voice, rows) for voice in voices))
    return sum((logits(each, rows) for each in belief.additions), centre).at_least(float(belief.footing.floor))


def _centre(belief: FrozenBelief, voice: Voice, rows: Rows) -> Tensor:
    """``Questions``, then ``Footing.view``, then ``View.moved``."""
    questions, footing, floor = belief.questions, belief.footing, float(belief.footing.floor)
    if voice.reading.size:
        rows = replace(rows, X=(rows.X * voice.reading[0] + voice.reading[1]).astype(np.float32))
    members = {name: logits(belief.predictors[name], rows) for name in questions.names}
    first, last = members[questions.names[0]], members[questions.names[-1]]
    within = (weighted(footing.line[:-1], members.values()) + footing.line[-1]).at_least(floor)
    beyond = nothing = within * 0
    if questions.edges is not None and "linear" in members:
        inside = replace(rows, X=_clipped(rows.X, questions.edges))
        beyond = members["linear"] - logits(belief.predictors["linear"], inside)
    dissent = first - last + beyond if len(members) > 1 else nothing

    widths, log_spread = footing.widths, logits(belief.predictors[SPREAD], rows)
    own = ((log_spread - np.log(widths[4])) * widths[1]).op("Exp") * widths[0]
    spread = (own * own + dissent * dissent * widths[2] ** 2).op("Sqrt")
    slope = (within - footing.anchor[0]) * (footing.usual / footing.anchor[1])
    features, count = scaled(questions.scaler, rows), len(questions.columns)
    local = [
        spread * (features.take([column]).astype(float) - mean) / np.sqrt(count)
        for column, mean in zip(questions.columns, footing.anchor[2:], strict=True)
    ]
    centre = weighted([1, footing.carried], [within, beyond]).at_least(floor)
    terms = [spread, slope, beyond, dissent, nothing, *local]
    return weighted([1, *voice.unknowns[:-1]], [centre, *terms]).at_least(floor)


def _clipped(X: Tensor, edges: Array) -> Tensor:
    """As ``np.clip``, which gives NaN for NaN, and in a column whose edges are NaN."""
    low, high = edges
    clipped = (low > X).where(low, (high < X).where(high, X))
    return X.graph.constant(np.isnan(edges).any(axis=0)).where(np.nan, clipped).astype(np.float32)
