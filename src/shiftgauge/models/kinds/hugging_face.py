"""Hugging Face pipelines that classify texts or images."""

from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a, torch_turn
from shiftgauge.core.task import REGRESSION
from shiftgauge.data.encoders.pretrained import token_limit
from shiftgauge.data.notation.words import listed
from shiftgauge.models.calling import Adapter
from shiftgauge.models.kinds.modules import class_names
from shiftgauge.models.raw_outputs import RawOutput
from shiftgauge.models.rows import Converter, Layout

_ROWS = 64


def adapter(pipeline: Any, layout: Layout) -> Adapter:
    """The adapter for a pipeline, which gets every class's score. A zero-shot one chooses among the source's labels."""
    options: dict[str, Any]
    of_numbers = layout.schema.task == REGRESSION
    if is_a(pipeline, "transformers", "ZeroShotClassificationPipeline", "ZeroShotImageClassificationPipeline"):
        labels = [str(name) for name in layout.schema.classes.tolist()]
        names = layout.schema.classes.tolist()
        options = {"candidate_labels": labels}
    elif is_a(pipeline, "transformers", "TextClassificationPipeline", "ImageClassificationPipeline"):
        labels = [label for _, label in sorted(pipeline.model.config.id2label.items())]
        names = class_names(pipeline) or class_names(pipeline.model)
        options = {"top_k": len(labels)}
        options |= {"function_to_apply": "none"} if of_numbers else {}
        if not layout.of_kind("image"):
            built_with = pipeline._preprocess_params  # What it was built with, which a call's options would override.
            limit = built_with.get("max_length") or token_limit(pipeline.model, pipeline.tokenizer)
            options |= {"truncation": built_with.get("truncation") or True, "max_length": limit}
    else:
        raise InputError(f"The pipeline's task is {pipeline.task}, and not classifying. Wrap it in a function of rows.")
    inputs = layout.opened_images if layout.of_kind("image") else _texts(layout)

    @torch_turn(own_settings=False)
    def call(rows: Any) -> RawOutput:
        scores = np.array([_in_order(each, labels) for each in pipeline(inputs(rows), **options)])
        return (
            RawOutput(labels=scores[:, 0]) if of_numbers and len(labels) == 1 else RawOutput(scores=scores, names=names)
        )

    return Adapter(type(pipeline).__name__, [call], _ROWS)


def _texts(layout: Layout) -> Converter:
    """The column of text, or the two of a pair. Short texts may have been taken for categories."""
    columns = layout.of_kind("text") or layout.of_kind("category")
    if len(columns) not in (1, 2):
        raise InputError(
            f"The pipeline reads one column of text, or a pair, and the table has {listed(columns) or 'none'}. "
            "Pass --type COLUMN=text for it, and --drop for other texts."
        )
    if len(columns) == 2:
        notes.warn(
            f"The pipeline gets {listed(columns)} as a pair of texts. If it reads one, pass --drop for the other."
        )
    elif len(layout.of_kind("text", "category")) > 1:
        notes.note(f"The pipeline reads the column {listed(columns)}.")

    def texts(rows: Any) -> list[Any]:
        cells = rows[columns].astype(object).fillna("").astype(str).to_numpy().tolist()
        return [each[0] if len(each) == 1 else {"text": each[0], "text_pair": each[1]} for each in cells]

    return texts


def _in_order(scored: Any, labels: list[str]) -> list[float]:
    """A row's scores, which a pipeline sorts, in the order of its outputs. Several of those may share a label."""
    if isinstance(scored, dict) and "labels" in scored:
        pairs = list(zip(scored["labels"], scored["scores"], strict=True))
    else:
        pairs = [(each["label"], each["score"]) for each in ([scored] if isinstance(scored, dict) else scored)]
    by_label: dict[str, list[float]] = {}
    for label, score in pairs:
        by_label.setdefault(label, []).append(score)
    return [by_label[label].pop() for label in labels]
