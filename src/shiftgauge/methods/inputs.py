"""What an estimator's arguments may be besides arrays of numbers: torch Datasets, a tokenizer's output, and weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.read.formats.datasets import gathered, is_dataset

# Stands in a row of token ids wherever the attention mask is 0.
PADDING = -1
_LABEL_KEYS = "labels", "label"


def rows_and_labels(given: Any, name: str) -> tuple[Any, Any]:
    """The rows, and the labels if a Dataset or a dict holds them too. A tokenizer's output becomes one array of ids."""
    labels = None
    if is_dataset(given) and isinstance(given := gathered(given, name), tuple):
        if len(given) > 2:
            raise InputError(
                f"{name} gives {len(given)} parts a row. Give a row and its label, or for a text a dict of input_ids, "
                "attention_mask and labels."
            )
        given, labels = (*given, None)[:2]
    if isinstance(given, Mapping) and "input_ids" in given:
        labels = next((given[key] for key in _LABEL_KEYS if key in given), labels)
        given = _token_ids(given["input_ids"], given.get("attention_mask"))
    return given, labels


def _token_ids(ids: Any, masks: Any) -> Array:
    if len(ids) and np.ndim(ids[0]) == 0:  # A tokenizer gives this for a single text.
        ids, masks = [ids], None if masks is None else [masks]
    rows = np.full((len(ids), max(map(len, ids), default=0)), PADDING)
    for position, row in enumerate(ids):
        tokens = np.asarray(row) if masks is None else np.asarray(row)[np.asarray(masks[position]) > 0]
        rows[position, : len(tokens)] = tokens
    return rows


def at_length(ids: Array, length: int) -> Array:
    """Rows of token ids, padded or cut to this length."""
    if cut := int((ids[:, length:] != PADDING).any(axis=1).sum()):
        notes.warn(f"Cut {cut:,} of the rows to {length} tokens, the length that the network was fitted at.")
    return np.pad(ids[:, :length], [(0, 0), (0, max(length - ids.shape[1], 0))], constant_values=PADDING)


def checked_weights(given: Any, rows: int) -> Array:
    """One weight for each of so many rows. By default they are all 1."""
    try:
        weights = np.ones(rows) if given is None else np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"sample_weight must hold a finite number, 0 or more, for each of the {rows} rows of X.")
    if not weights.any():
        raise InputError("Every weight in sample_weight is zero, so no row counts.")
    return weights


def seed_of(learner: Any) -> int:
    """A learner's ``random_state`` if it has been set, as scikit-learn's tools set it, and otherwise its ``seed``."""
    state = learner.random_state
    if isinstance(state, np.random.RandomState):
        return int(state.randint(2**31))
    return int(learner.seed if state is None else state)
