"""The labels and class shares that the user passed, as evidence, and what there is to say of them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.data.notation.words import as_text, counted, listed, number
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.given import Rows, match_labels, match_numbers
from shiftgauge.data.parse.labels.shares import ROUNDING, share_bounds
from shiftgauge.data.read.inputs import is_path
from shiftgauge.data.read.limits import MIN_ROWS
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.storage.sheet.labels import BLANK, read_labels, without_marker
from shiftgauge.storage.sheet.sheet import is_sheet, read_sheet
from shiftgauge.storage.sheet.to_decide import PLACE, check_target, has_places
from shiftgauge.workflows.call import paths_in

_OTHER_UNIT = 20


def read_evidence(
    labels: Any,
    shares: Mapping[Any, tuple[float, float]],
    study: Study,
    target: Any,
    reading: ReadOptions,
    mean: float | None = None,
) -> tuple[Evidence | None, dict[int, Any]]:
    """The evidence, if there is any, and its labels by position as a sheet would write them."""
    classes = study.schema.classes
    bounds = share_bounds(shares, classes)
    if labels is None:
        if study.unread_labels:
            notes.note(
                f"The target has a column {study.schema.label!r}, which was not read. To use its labels as evidence, "
                "pass the target again as --labels."
            )
        return None if bounds is None and mean is None else Evidence(shares=bounds, mean=mean), {}
    known, chosen = known_labels(labels, study, target, reading)
    positions, names = np.array(list(known)), list(known.values())
    if study.schema.task == REGRESSION:
        return Evidence(positions, np.array(names, float), chosen=chosen, mean=mean), known
    y = class_codes(classes, names)
    if (y < 0).all():
        raise InputError(f"The source has none of the labels' classes, {listed(dict.fromkeys(names))}. Check --label.")
    if (y < 0).any():
        foreign = listed(dict.fromkeys(np.array(names, object)[y < 0]))
        notes.warn(
            f"The source has no class {foreign}. The model is taken to be wrong "
            f"on the {counted(int((y < 0).sum()), 'row')} so labelled, and on as large a share of any rows without a "
            "label. Class shares, log loss, Brier score, cost and your own metric leave such rows out. If that is "
            "no class, leave the label blank."
        )
    evidence = Evidence(positions[y >= 0], y[y >= 0], positions[y < 0], bounds, chosen)
    _check_agreement(evidence, study)
    written = [name if code >= 0 else f"new:{name}" for name, code in zip(names, y, strict=True)]
    return evidence, dict(zip(positions.tolist(), written, strict=True))


def known_labels(
    labels: Any, study: Study, target: Any, reading: ReadOptions
) -> tuple[dict[int, Any], tuple[Array, ...]]:
    """Each label by its row's position, and the positions of each set whose rows a person chose."""
    parts = [_labelled_rows(each, study, target, reading) for each in several(labels)]
    known: dict[int, Any] = {}
    for position, name in (pair for own, names, _ in parts for pair in zip(own.tolist(), names, strict=True)):
        if known.setdefault(position, name) != name:
            raise InputError(
                f"Two sets of labels disagree on target row {position} (counted from 0): "
                f"{listed([known[position], name])}. Correct one."
            )
    return known, tuple(filter(len, (np.unique(own) for own, _, drawn in parts if not drawn)))


def several(labels: Any) -> list[Any]:
    """The sets of labels. A list holds sets if they are tables, Series or files, and otherwise a label for each row."""
    if not isinstance(labels, list | tuple) or not labels:
        return [] if labels is None else [labels]
    tables = all(isinstance(each, pd.DataFrame | pd.Series) or _names_a_file(each) for each in labels)
    return list(labels) if tables or len(labels) < MIN_ROWS else [list(labels)]


def _names_a_file(given: Any) -> bool:
    return is_path(given) and os.path.isfile(given)  # noqa: PTH113 - a label may be no valid path.


def _labelled_rows(labels: Any, study: Study, target: Any, reading: ReadOptions) -> tuple[Array, list[Any], bool]:
    """Their positions and classes or numbers, and whether they are the start of an audit's draw, without a gap."""
    saved_as: Any = {name: reading.get(name) for name in ("separator", "encoding")}
    if is_sheet(labels, **saved_as):
        sheet = read_sheet(labels, **saved_as, decimal=reading.get("decimal"))
        sheet.check_target(study.target, study.schema)
        positions, names = sheet.filled()
        if skipped := sheet.reached - len(positions):
            notes.warn(
                f"The sheet skips {counted(skipped, 'row')}. If that has to do with their labels, the estimates are "
                "biased, so label them too."
            )
        return positions, names, not skipped
    raw, classes = study.target.raw, [as_text(name) for name in study.schema.classes.tolist()]
    rows = Rows(raw.index if isinstance(raw, pd.DataFrame) else pd.RangeIndex(len(study.target)), study.target_ids)
    if has_places(labels, **saved_as):
        check_target(labels, study.target, **saved_as)
        rows = rows._replace(ids=pd.Series(range(len(study.target)), name=PLACE))
    same = labels is target or (is_path(labels) and is_path(target) and paths_in(labels) == paths_in(target))
    if isinstance(labels, pd.DataFrame) and isinstance(target, pd.DataFrame):
        same = same or labels.drop(columns=[study.schema.label], errors="ignore").equals(target)
    if study.schema.task == REGRESSION:
        source = np.concatenate([each.y for each in study.sources])
        return *match_numbers(labels, rows, study.schema.label, source, reading, is_target=same), False
    found = match_labels(labels, rows, study.schema.label, study.schema.classes, reading, is_target=same)
    codes = read_labels(found.texts, classes, found.places, found.where)
    names = [
        classes[code] if code >= 0 else without_marker(text)
        for code, text in zip(codes, found.texts, strict=True)
        if code != BLANK
    ]
    return found.positions[codes != BLANK], names, False


def _check_agreement(evidence: Evidence, study: Study) -> None:
    if evidence.shares is None:
        return
    weights = np.ones(len(study.target)) if study.target.weights is None else study.target.weights
    total = weights.sum() - weights[evidence.foreign].sum()
    least = np.bincount(evidence.y, weights[evidence.positions], len(study.schema.classes)) / total
    most, (low, high) = least + 1 - least.sum(), evidence.shares
    slack = np.minimum(ROUNDING, np.minimum(high, 1 - low) / 4) + 1 / len(weights)
    for code in np.flatnonzero((least > high + slack) | (most < low - slack))[:1]:
        raise InputError(
            f"The labels give the class {listed([study.schema.classes[code]])} a share of {least[code]:.3g} to "
            f"{most[code]:.3g}, which --target-share rules out. Correct one, or leave it out."
        )


def warn_of_unit(y: Array, mean: float | None, source: Array, predicted: Array) -> None:
    """Say if labels, or their known mean, are of another size than both the source's and the predictions."""
    sizes = [np.abs(each).mean() for each in (source, predicted)]
    # Labels on both sides of 0 can have any small mean, and so can a few of those that are mostly 0.
    given = [("The labels are", np.abs(y).mean(), int(np.count_nonzero(y)) >= 3)] if len(y) else []
    given += [] if mean is None else [("--target-mean is", abs(mean), bool(source.min() >= 0))]
    for what, size, telling in given:
        if size > _OTHER_UNIT * max(sizes) or (telling and _OTHER_UNIT * size < min(sizes)):
            notes.warn(f"{what} about {number(size / sizes[0])} times the size of the source's labels. Check the unit.")
