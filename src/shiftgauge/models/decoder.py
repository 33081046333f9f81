"""Decoding a classifier's raw output: which of the source's classes each of its labels and score columns stands for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, softmax

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, listed
from shiftgauge.data.parse.labels.classes import class_codes, with_classes
from shiftgauge.data.parse.labels.score_classes import classes_in_names
from shiftgauge.metrics.predictions import Predictions, are_probabilities, from_one_score
from shiftgauge.metrics.single_score import is_reversed
from shiftgauge.models.numbers import GivesNumbers
from shiftgauge.models.raw_outputs import RawOutput

# A model with more classes than this that the source lacks is for another task, or names its classes otherwise.
_MAX_UNKNOWN_CLASSES = 20
# A permutation of the classes is accepted if it gets this many times sqrt(rows) more source rows right.
_PERMUTATION_MARGIN = 4


@dataclass(frozen=True, eq=False)
class OutputDecoder:
    """How to read one model's raw outputs. It is settled once, so that every row is read alike.

    Attributes:
        classes: the source's, and any more that the model knows.
        renamed: the label that each of the model's own stands for, where it is not that itself.
        columns: the class code of each column of scores, -1 for a class that is left out; None without scores.
        single: whether its one value a row is a score, and not a label.
        probabilities: whether the scores are probabilities as they come.
        squash: whether the scores are logits, and so need a softmax.
        rival: which of ``RawOutput.alternatives`` holds the scores, if one does.
        decides: False for one score a row that has no labels beside it, and no threshold that splits the source.
        warnings, note: what the user should know of this reading.
    """

    classes: Array
    renamed: dict[Any, Any]
    columns: Array | None = None
    single: bool = False
    probabilities: bool = False
    squash: bool = False
    warnings: tuple[str, ...] = ()
    note: str = ""
    rival: int | None = None
    decides: bool = True

    @property
    def scored_class(self) -> int | None:
        """The class that the model's single score is for, if it gives one score a row."""
        return int(self.columns[1]) if self.single and self.columns is not None else None

    def __call__(self, output: RawOutput) -> Predictions:
        stored = output.labels.dtype if self.single and output.labels is not None and not self.squash else None
        precision = stored.name if stored is not None and stored in (np.float16, np.float32) else None
        output = _as_score(output) if self.single else _with_alternative(output, self.rival)
        codes = None if output.labels is None else class_codes(self.classes, _renamed(output.labels, self.renamed))
        if self.columns is None or output.scores is None:
            assert codes is not None
            return Predictions(codes)
        given, squash = output.scores, self.squash
        if given.shape[1] == 1:
            threshold = 0.5 if self.probabilities else 0
            best = (given[:, 0] > threshold).astype(int)
            given = from_one_score(expit(given[:, 0].astype(float)) if squash else given[:, 0], 1)
        else:
            best = given.argmax(axis=1)
            if squash:
                given = softmax(given.astype(float), axis=1)
        scores = np.full((len(given), len(self.classes)), min(given.min(), 0), given.dtype)
        known = np.flatnonzero(self.columns >= 0)
        scores[:, self.columns[known]] = given[:, known]
        for code in np.flatnonzero(np.bincount(self.columns[known]) > 1):  # Several outputs may be for one class.
            duplicates = given[:, self.columns == code]
            scores[:, code] = duplicates.sum(axis=1) if squash or self.probabilities else duplicates.max(axis=1)
        valid_probabilities = (squash or self.probabilities) and are_probabilities(scores)
        return Predictions(self.columns[best] if codes is None else codes, scores, valid_probabilities, precision)


def fit_decoder(output: RawOutput, classes: Array, y: Array, role: str) -> OutputDecoder:
    """The decoder for a raw output whose first rows are the source's, which have the class codes ``y``."""
    alternatives = range(0 if output.alternatives is None else output.alternatives.shape[1])
    decoder = _decoder_for(output, classes, y, role)

    def rows_right(each: OutputDecoder) -> float:
        predictions = each(output).take(np.arange(len(y)))
        true = class_codes(each.classes, classes)[y]
        return -1 if predictions.scores is None else float(np.sum(predictions.scores.argmax(axis=1) == true))

    # An embedding may have the shape of the scores. Two heads of one network differ by chance.
    for rival in alternatives:
        with suppress(InputError):
            other = replace(_decoder_for(_with_alternative(output, rival), classes, y, role), rival=rival)
            decoder = other if rows_right(other) > rows_right(decoder) + np.sqrt(len(y)) else decoder
    if alternatives:
        place = 1 if decoder.rival is None else decoder.rival + 2
        note = (
            f"{len(alternatives) + 1} of the {role}'s outputs could be its scores, and number {place} of them is "
            "used, since no other fits the source clearly better. To choose, return a dict with that one under "
            "'logits'."
        )
        decoder = replace(decoder, note=note)
    return decoder


def _with_alternative(output: RawOutput, rival: int | None) -> RawOutput:
    if rival is None or output.alternatives is None:
        return output
    return replace(output, scores=output.alternatives[:, rival])


def _decoder_for(output: RawOutput, classes: Array, y: Array, role: str) -> OutputDecoder:
    """The decoder for one choice of scores. An output that cannot be matched to the classes is refused."""
    single = _is_score(output, classes)
    output = _as_score(output) if single else output
    if output.labels is not None and (missing := pd.isna(output.labels)).any():
        raise InputError(
            f"The {role} gives no prediction for some rows: {missing.sum():,}, of which the first is at position "
            f"{missing.argmax():,}. It must predict for all, even with missing values."
        )
    scores = output.scores
    names = None if output.names is None else list(output.names)
    width = 0 if scores is None else max(2, scores.shape[1])
    order_note = ""
    if scores is not None and (np.isnan(scores).any() or (output.scale != "logits" and np.isinf(scores).any())):
        if output.labels is None:
            raise InputError(
                f"The {role} gives NaN or None for some rows. It must predict for all, even with missing values."
            )
        width = 0
    if output.labels is None and names and all(isinstance(name, str) for name in names):
        names = classes_in_names(names, classes) or names
    if output.labels is None:
        assert scores is not None
        if scores.shape[1] == 1 and len(names or classes) != 2:
            raise GivesNumbers(
                f"The {role} gives one number a row, such as {scores[0, 0]:.4g}, and the source has "
                f"{len(classes)} classes. It must give a class, or a score for each class. For a quantity, pass "
                "--task regression."
            )
        if scores.shape[1] > 1:
            best = scores.argmax(axis=1)
        else:
            threshold = 0.5 if _in_unit_interval(scores) else 0
            best = (scores[:, 0] > threshold).astype(int)
        if names is None or len(names) != width:
            names = _default_column_classes(width, classes, role)
            if scores.shape[1] == 1:
                names = names[::-1] if is_reversed(scores[: len(y), 0], y == 1) else names
            elif width == len(classes) and _numbers(classes) != set(range(width)):
                names = _classes_in_fitting_order(best[: len(y)], classes, y)
                if names != classes.tolist():
                    order_note = f"The source shows the {role}'s scores to be for {listed(names, 12)}, in that order."
        predicted = np.array(names, dtype=object)[best]
    else:
        predicted = output.labels
    seen = pd.unique(predicted).tolist()
    own = list(dict.fromkeys([*(names or ()), *seen]))
    renamed = _match_numbers_to_names(own, names is not None, predicted[: len(y)], classes, y)
    warnings = []
    if renamed:
        pairs = listed(sorted(f"{as_text(name)}={label}" for name, label in renamed.items()))
        warnings.append(
            f"The {role}'s classes are not written as the labels are, and were matched as follows: {pairs}."
        )
    if extra := _extra_classes(classes, _renamed(own, renamed), _renamed(seen, renamed), role):
        warnings.append(f"The {role} knows the class {listed(extra)}, which no source row has.")
        classes = with_classes(classes, extra)
    names = classes.tolist() if names is None else _renamed(names, renamed).tolist()
    if scores is None or len(names) != width:
        return OutputDecoder(classes, renamed, warnings=tuple(warnings))
    columns = class_codes(classes, names)
    codes = class_codes(classes, _renamed(predicted, renamed))
    if output.labels is not None and (
        _scores_contradict_labels(scores, columns, codes) or _is_confidence(scores, columns, codes)
    ):
        warnings.append(
            f"The {role}'s scores are not used, since they do not rise with the classes that it predicts. They may be "
            "its confidence in its own prediction, or for pairs of classes. Give a score for each class."
        )
        return OutputDecoder(classes, renamed, warnings=tuple(warnings))
    normalised = are_probabilities(scores) if scores.shape[1] > 1 else _in_unit_interval(scores)
    probabilities = output.scale != "margins" and normalised
    # Scores from 0 to 1 that do not sum to one are each class's against the rest.
    squash = output.scale == "logits" and not probabilities and not _in_unit_interval(scores)
    threshold = 0.5 if probabilities else 0
    score_note = f"The {role}'s one number a row is read as a score, which above {threshold:g} means {names[1]!r}."
    straddles_zero = bool((scores[: len(y)] < 0).any() and (scores[: len(y)] > 0).any())
    if single and not (probabilities or squash or straddles_zero):
        return OutputDecoder(classes, renamed, columns, single, warnings=tuple(warnings), decides=False)
    note = score_note if single else order_note
    return OutputDecoder(classes, renamed, columns, single, probabilities, squash, tuple(warnings), note)


def _scores_contradict_labels(scores: Array, columns: Array, codes: Array) -> bool:
    """Whether a class's score falls where the model predicts that class."""
    chosen = codes[:, None] == columns[-scores.shape[1] :]
    return bool(np.sum((chosen - chosen.mean(axis=0)) * np.clip(scores, -1e6, 1e6)) < -1e-9 * len(codes))


def _is_confidence(scores: Array, columns: Array, codes: Array) -> bool:
    """Whether one score a row is at least a half for both predicted classes, and no threshold splits them."""
    first, second = (scores[codes == code, 0] for code in columns[:2])
    overlap = first.max(initial=-np.inf) > second.min(initial=np.inf)
    return bool(scores.shape[1] == 1 and overlap and _in_unit_interval(2 * scores - 1))


def _in_unit_interval(scores: Array) -> bool:
    return bool(((scores >= 0) & (scores <= 1)).all())


def _as_score(output: RawOutput) -> RawOutput:
    assert output.labels is not None
    return replace(output, labels=None, scores=output.labels.astype(float)[:, None])


def _is_score(output: RawOutput, classes: Array) -> bool:
    """Whether one value a row is a score and no label: a number with a fraction, or with too many distinct values."""
    if output.scores is not None or output.labels is None or output.labels.dtype.kind not in "iuf":
        return False
    values = pd.unique(output.labels)[: 50 * _MAX_UNKNOWN_CLASSES]
    unknown = values[class_codes(np.array(classes if output.names is None else output.names), values) < 0]
    return len(unknown) > _MAX_UNKNOWN_CLASSES or bool((unknown % 1 != 0).any())


def _renamed(labels: Any, renamed: dict[Any, Any]) -> pd.Series:
    labels = pd.Series(labels)
    return labels.map(renamed) if renamed else labels


def _numbers(classes: Sequence[Any] | Array) -> set[Any]:
    return set(pd.to_numeric(pd.Series([as_text(name) for name in classes]), errors="coerce").tolist())


def _default_column_classes(width: int, classes: Array, role: str) -> list[Any]:
    """The classes of score columns that have no names: the sorted labels, or the numbers that the labels are among."""
    if width == len(classes):
        return list(classes.tolist())
    for first in (0, 1):
        if _numbers(classes) <= set(range(first, first + width)):
            return list(range(first, first + width))
    raise InputError(
        f"The {role} gives {width} scores a row, and the source has the {len(classes)} classes "
        f"{listed(classes.tolist())}. Say which class each score is for: set the {role}'s classes_ to a list of them."
    )


def better_permutation(predicted: Array, y: Array, classes: int) -> tuple[Array, float] | None:
    """The class that each predicted code best stands for, and the accuracy under that permutation.

    Returns None unless the permutation is far better than taking the codes as they are, and beats the majority class.
    """
    counts = np.zeros((classes, classes), int)
    np.add.at(counts, (predicted, y), 1)
    meant = linear_sum_assignment(counts, maximize=True)[1]
    best = counts[np.arange(classes), meant].sum()
    if best - np.trace(counts) > _PERMUTATION_MARGIN * np.sqrt(len(y)) and best > np.bincount(y).max():
        return meant, best / len(y)
    return None


def _classes_in_fitting_order(predicted: Array, classes: Array, y: Array) -> list[Any]:
    """The class of each output of a model that only numbers them: sorted, unless the source shows another order."""
    found = better_permutation(predicted, y, len(classes))
    return list((classes if found is None else classes[found[0]]).tolist())


def _match_numbers_to_names(
    own: list[Any], ordered: bool, predicted: Array, classes: Array, y: Array
) -> dict[Any, Any]:
    """A renaming of the model's classes, where one side numbers the classes that the other names.

    It is empty unless it fits the source better than the model's classes as they are written.
    """
    if (class_codes(classes, own) >= 0).all():
        return {}
    if _numbers(own) <= set(range(len(classes))) and (not ordered or len(own) == len(classes)):
        numbers = {name: int(float(as_text(name))) for name in own}
        shown = _classes_in_fitting_order(_renamed(predicted, numbers).to_numpy(int), classes, y)
        renamed = {name: shown[number] for name, number in numbers.items()}
    elif ordered and _numbers(classes) <= set(range(len(own))) and (class_codes(classes, own) < 0).all():
        renamed = {name: number for number, name in enumerate(own)}
    else:
        return {}
    by_name, by_number = (np.sum(class_codes(classes, _renamed(predicted, way)) == y) for way in ({}, renamed))
    return renamed if by_number > by_name else {}


def _extra_classes(classes: Array, known: pd.Series, predicted: pd.Series, role: str) -> list[Any]:
    """The classes that the model knows and the source lacks; if they are many, those that it predicts."""
    unknown, used = (each[class_codes(classes, each) < 0].tolist() for each in (known, predicted))
    if len(unknown) == len(known) or len(used) > max(_MAX_UNKNOWN_CLASSES, len(classes)):
        raise InputError(
            f"The {role} predicts {listed(used)}, which is none of the source's classes ({listed(classes.tolist(), 8)})"
            ". Write the labels as it predicts, or wrap it in a function that renames its predictions."
        )
    return unknown if len(unknown) <= _MAX_UNKNOWN_CLASSES else used
