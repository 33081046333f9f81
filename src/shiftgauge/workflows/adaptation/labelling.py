"""Labelled target rows on their way into ``adapt``, and the rows that it would like to have labelled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.adaptation.request import LabelOrigin
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, Study
from shiftgauge.data.intake import among_classes, read_study
from shiftgauge.data.notation.words import counted, listed, value_key
from shiftgauge.data.parse.labels.classes import with_written_classes
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.storage.sheet.sheet import is_sheet
from shiftgauge.storage.sheet.to_decide import check_new_path, has_places, new_table
from shiftgauge.storage.table import write_table
from shiftgauge.tasks.labels import unseen
from shiftgauge.tasks.registry import task_of
from shiftgauge.workflows.assessment.given_evidence import encoded, known_labels, several
from shiftgauge.workflows.audit_rows import check_budget


def read(
    source: Any, target: Any, labels: Any, labelled: Any, options: dict[str, Any], reading: ReadOptions
) -> tuple[Study, Array, LabelOrigin]:
    """The study, whose task a model may yet change, the positions of all rows with a label, and those in use."""
    saved_as: dict[str, Any] = {name: reading.get(name) for name in ("separator", "encoding")}
    if labelled is not None and labels is not None:
        raise InputError("Give --labels for rows of the target, or --labelled-target for rows of their own, not both.")
    if labelled is not None and (is_sheet(labelled, **saved_as) or has_places(labelled, **saved_as)):
        raise InputError("--labelled-target takes whole labelled rows, and this is a sheet. Pass it as --labels.")
    if labels is None:
        study = read_study(source, target, labelled_target=labelled, provisional=True, **options, **reading)
        return study, np.zeros(0, int), LabelOrigin(np.zeros(0, int), is_separate=labelled is not None)
    study = read_study(source, target, provisional=True, ordered=True, **options, **reading)
    known, sets = known_labels(labels, study, target, reading)
    positions = np.array(list(known))
    names = list(known.values())
    study = _with_new_classes(study, names)
    y = encoded(names, study.schema)[0]
    rows, y = positions[~unseen(y)], y[~unseen(y)]
    are_drawn = [is_sheet(each, **saved_as) or has_places(each, **saved_as) for each in several(labels)]
    in_use = [(np.intersect1d(own, rows), is_drawn) for (own, _), is_drawn in zip(sets, are_drawn, strict=True)]
    chosen, drawn = (tuple(own for own, is_drawn in in_use if is_drawn == kind and len(own)) for kind in (False, True))
    taken = replace(study.target.take(rows), name="labelled target")
    return (
        replace(study, labelled_target=LabelledDomain(**vars(taken), y=y.astype(study.sources[0].y.dtype))),
        positions,
        LabelOrigin(rows, chosen, drawn),
    )


def _with_new_classes(study: Study, names: list[Any]) -> Study:
    """The study with the classes that only the labels have, unless the baseline's columns have no score for them."""
    is_new = unseen(task_of(study.schema).encode_labels(study.schema, names))
    if not is_new.any():
        return study
    new = list({value_key(name): name for name in np.array(names, object)[is_new][::-1]}.values())[::-1]
    if study.score_columns:
        notes.warn(
            f"Left out the rows labelled {listed(new)}: your model has no score for such a class. To teach it, give "
            "that model as --model or --prediction, and not as --score."
        )
        return study
    return among_classes(study, with_written_classes(study.schema.classes, new))


def warn_of_new_classes(study: Study, predicted: Array) -> None:
    """Say what became of each class that only the labelled target rows have."""
    if (labelled := study.labelled_target) is None or not len(classes := study.schema.classes):
        return
    for code in np.setdiff1d(labelled.y, np.concatenate([source.y for source in study.sources])):
        own = counted(int(np.sum(labelled.y == code)), "row")
        given = f"The source has no class {listed([classes[code]])}, and the labels have it in {own}."
        if rows := int(np.sum(predicted == code)):
            notes.warn(
                f"{given} The model predicts it for {counted(rows, 'target row')}. If it is no class, unlabel them."
            )
        else:
            notes.warn(
                f"{given} The model has not learnt it. Label the other classes too, in rows that --to-label draws. For "
                "examples of the new class alone, try --method self_training."
            )


def rows_to_label(
    study: Study, disputed: Array | None, known: Array, seed: int, budget: int, path: PathLike | None
) -> pd.DataFrame:
    """The first ``disputed`` rows that have no label yet. Where candidates are not compared, any rows."""
    check_budget(budget)
    if path is not None:
        check_new_path(path)
    order = generator(seed, "to label").permutation(len(study.target)) if disputed is None else disputed
    rows = order[~np.isin(order, known)][:budget]
    if not len(rows):
        notes.warn("There are no rows to label: the candidates agree on all that have no label. No file is written.")
    table = new_table(study.target, rows, study.schema)
    if path is not None and len(rows):
        write_table(table, path)
    return table
