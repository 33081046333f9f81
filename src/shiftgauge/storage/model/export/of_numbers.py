"""A model of a number in the graph: the centre of a ``NumberMixture``, without its interval."""

from dataclasses import replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.storage.model.export.graph import Tensor, weighted
from shiftgauge.storage.model.export.predictors import Rows, logits, scaled, transformed
from shiftgauge.tasks.regression.ensemble import SPREAD
from shiftgauge.tasks.regression.mixture import NumberComponent, NumberMixture


def value(mixture: NumberMixture, rows: Rows) -> Tensor:
    """(rows, 1)."""
    components = [component for component in mixture.components if component.vote]
    centre = weighted(
        (component.vote for component in components), (_centre(mixture, component, rows) for component in components)
    )
    return sum((logits(each, rows) for each in mixture.additions), centre).at_least(float(mixture.model.floor))


def _centre(mixture: NumberMixture, component: NumberComponent, rows: Rows) -> Tensor:
    """``FeatureExtractor``, then ``LocationScale.design``, then ``LocationScaleDesign.moved``."""
    extractor = mixture.extractor
    model = mixture.model
    floor = float(mixture.model.floor)
    rows = transformed(component.transform, rows)
    members = {name: logits(mixture.predictors[name], rows) for name in extractor.names}
    first, last = members[extractor.names[0]], members[extractor.names[-1]]
    within = (weighted(model.line[:-1], members.values()) + model.line[-1]).at_least(floor)
    beyond = nothing = within * 0
    if extractor.edges is not None and "linear" in members:
        inside = replace(rows, X=_clipped(rows.X, extractor.edges))
        beyond = members["linear"] - logits(mixture.predictors["linear"], inside)
    disagreement = first - last + beyond if len(members) > 1 else nothing

    widths = model.widths
    log_spread = logits(mixture.predictors[SPREAD], rows)
    own = ((log_spread - np.log(widths[4])) * widths[1]).op("Exp") * widths[0]
    spread = (own * own + disagreement * disagreement * widths[2] ** 2).op("Sqrt")
    slope = (within - model.anchor[0]) * (model.mean_spread / model.anchor[1])
    features = scaled(extractor.scaler, rows)
    count = len(extractor.columns)
    local = [
        spread * (features.take([column]).astype(float) - mean) / np.sqrt(count)
        for column, mean in zip(extractor.columns, model.anchor[2:], strict=True)
    ]
    centre = weighted([1, model.carried], [within, beyond]).at_least(floor)
    terms = [spread, slope, beyond, disagreement, nothing, *local]
    return weighted([1, *component.mean[:-1]], [centre, *terms]).at_least(floor)


def _clipped(X: Tensor, edges: Array) -> Tensor:
    """As ``np.clip``, which gives NaN for NaN, and in a column whose edges are NaN."""
    low, high = edges
    clipped = (low > X).where(low, (high < X).where(high, X))
    return X.graph.constant(np.isnan(edges).any(axis=0)).where(np.nan, clipped).astype(np.float32)
