"""Naming the columns that broke, and finding whether the model relies on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.moved import sample, swapped
from shiftgauge.metrics.predictions import Predictions, are_probabilities
from shiftgauge.stats.column_faults import SEVERE, ColumnFault, Kind, find_column_fault

# A model relies on a column if breaking it moves the outputs, in mean square, by this share of their variance.
_RELIANCE = 0.1
# From this correlation of their quantiles, two samples are described as one shape on two scales.
_SAME_SHAPE = 0.97
_ROWS, _ROWS_EMBEDDED, _TRIED_ALONE = 1000, 50, 20


@dataclass(frozen=True)
class Fault:
    """One broken column, and whether the model's outputs depend on it."""

    column: str
    kind: Kind
    relied_on: bool
    message: str


def find_faults(
    comparison: Comparison, on_source: Predictions, respond: Callable[[Domain], Predictions] | None, reads_raw: bool
) -> list[Fault]:
    """The faults of the feature columns, those that are relied on first.

    Reliance is found by giving source rows the target's values. Where there is no model to call, the source's own
    learners stand in for it. They leave leaks out, so a model is taken to use those if it makes far fewer errors.
    """
    reference, ensemble = comparison.reference, comparison.reference.ensemble
    column_faults = comparison.column_faults | reference.leaks
    broken = [column for column in reference.columns if column_faults[column.name].severity >= SEVERE]
    if not broken:
        return []
    broken.sort(key=lambda column: -column_faults[column.name].severity)
    rng = generator(reference.settings.seed, "reliance")
    raw = reads_raw and respond is not None
    slow = raw and any(column.encoder for column in reference.schema.columns)
    chosen = reference.held_rows[sample(len(reference.held_rows), _ROWS_EMBEDDED if slow else _ROWS, rng)]
    rows = reference.source.take(chosen)
    donors = comparison.target.take(rng.integers(len(comparison.target), size=len(chosen)))

    def outputs(domain: Domain) -> Array:
        if respond is None:
            return ensemble.outputs(ensemble.combined(ensemble.logits(domain.X, reference.fold[chosen])))
        if (predictions := respond(domain)).scores is not None:
            return predictions.scores
        return reference.task.as_outputs(predictions.values, len(reference.schema.classes))

    y, own = reference.held.y, ensemble.vote([ensemble.on_source])
    errors = [reference.task.losses(each, y) for each in (on_source.values, own)]
    too_good = errors[0].sum() <= errors[1].sum() / 2
    before, faults = outputs(rows), []
    for group in [*([column] for column in broken[:_TRIED_ALONE]), broken[_TRIED_ALONE:]]:
        changed: Domain = rows
        for column in group:
            changed = swapped(changed, donors, column, raw)
        try:
            relied = bool(group) and np.mean((outputs(changed) - before) ** 2) > _RELIANCE * before.var(axis=0).mean()
        except InputError:  # It cannot even take the altered rows, as with a sequence's length from another row.
            relied = True
        for column in group:
            leak = respond is None and column.name in reference.leaks
            faults.append(
                _fault(column, column_faults[column.name], bool(too_good if leak else relied), respond is not None)
            )
    return sorted(faults, key=lambda fault: not fault.relied_on)


def output_faults(
    source: Predictions, target: Predictions, units: tuple[int, int], prediction: object, scores: Sequence[object]
) -> list[Fault]:
    """Prediction and score columns that froze, and scores that are probabilities in one domain only.

    Args:
        scores: the only score column, or each class's.
    """
    columns = [] if prediction is None else [(prediction, source.values, target.values)]
    faults = []
    if source.scores is not None and target.scores is not None:
        columns += [(name, source.scores[:, k], target.scores[:, k]) for k, name in enumerate(scores)]
    for name, before, after in columns:
        sign = find_column_fault(before.astype(float), after.astype(float), units, codes=False, alone=0.0)
        if sign.kind == "frozen" and sign.severity >= SEVERE:
            message = f"The model's output {name!r} is frozen at one value {_shares(sign)}."
            faults.append(Fault(str(name), "frozen", True, message))
    if scores and not faults and source.scores is not None and target.scores is not None:
        ours, theirs = are_probabilities(source.scores), are_probabilities(target.scores)
        if ours != theirs:
            where = "source, and not in the target" if ours else "target, and not in the source"
            message = f"The scores in {listed(scores)} are probabilities in the {where}."
            faults.append(Fault(str(scores[0]), "rescaled", True, message))
    return faults


def _shares(sign: ColumnFault) -> str:
    return f"in {sign.after:.0%} of the target's rows, against {sign.before:.0%} of the source's"


def _fault(column: Column, sign: ColumnFault, relied: bool, measured: bool) -> Fault:
    reliance = f"The model {'' if measured else 'probably '}{'relies on it' if relied else 'makes little use of it'}."
    return Fault(column.name, sign.kind, relied, f"Column {column.name!r} {_what(column, sign)}. {reliance}")


def _what(column: Column, sign: ColumnFault) -> str:
    if sign.kind == "leak":
        remedy = "If it is filled in once the label is known, drop it"
        return f"gives the label away in {sign.after:.1%} of the source's rows. {remedy}"
    if sign.kind == "emptied":
        return f"is empty {_shares(sign)}"
    if sign.line is not None and column.kind == "date":
        return "has dates beyond the source's. If it only says when a row came, pass it as --time"
    if sign.line is not None:
        unit, offset = 1 / sign.line[0], -sign.line[1] / sign.line[0]
        like = f"is like {unit:.3g} times the source's values {'plus' if offset >= 0 else 'minus'} {abs(offset):.3g}"
        outside = f"lies outside the source's range in {sign.after:.0%} of the target's rows"
        seen = [like] * (sign.likeness > _SAME_SHAPE) + [outside] * (sign.after > 0.05)
        return f"{', and '.join(seen) or 'moved while the others stayed'}: a new unit, an offset, or new kinds of row"
    assert sign.values is not None
    values = [column.levels[int(code)] for code in sign.values] if column.kind == "category" else sign.values
    if sign.kind == "new_categories":
        return f"has categories that the source lacks in {sign.after:.0%} of the target's rows: {listed(values, 3)}"
    stuck = np.datetime64(int(sign.values[0]), "D") if column.kind == "date" else values[0]
    return f"is frozen at {format(stuck, '.6g') if column.kind == 'number' else listed([str(stuck)])} {_shares(sign)}"
