"""A baseline as JSON and arrays, and back, so that the reference is fitted once."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.class_baseline import ClassBaseline
from shiftgauge.belief.monitoring.numbers import NumberBaseline
from shiftgauge.belief.tasks import REFERENCES
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import CLASSIFICATION, REGRESSION
from shiftgauge.data.domain import Given, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.parse.vectors import vector
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import Stack
from shiftgauge.storage.monitor.database import Arrays, Database, matrix_arrays, matrix_from
from shiftgauge.storage.records.predictors import dump_predictor, load_predictor
from shiftgauge.storage.records.record import under
from shiftgauge.storage.records.schema import dump_schema, load_schema

_FACTS, _FIGURES = ("one_model", "positive", "units"), ("measured", "spread", "size_effects")
# Each task's further arrays, some of which may be None.
_OWN = {
    CLASSIFICATION: ("missed", "recalls", "shares"),
    REGRESSION: ("edges", "by_prediction", "exact", "believed", "largest", "mean"),
}


def write_baseline(database: Database, baseline: Baseline, *, raw: bool) -> None:
    """With ``raw``, the reference's features are kept as they were given too, to try the user's model on."""
    reference, source, predictions = baseline.reference, baseline.reference.source, baseline.on_source
    arrays: dict[str, Any] = matrix_arrays("X", source.X) | {name: getattr(baseline, name) for name in _FIGURES}
    arrays |= {"y": source.y, "units": source.units, "weights": source.weights, "place": reference.place}
    arrays |= {"codes": predictions.codes, "scores": predictions.scores}
    arrays |= {name: getattr(baseline, name) for name in _OWN[reference.schema.task]}
    if isinstance(baseline, ClassBaseline):
        arrays |= vars(baseline.counted) | {f"calibration/{name}": a for name, a in vars(baseline.calibration).items()}
    arrays |= _raw_arrays(source.raw, reference.schema) if raw else {}
    fits: dict[str, list[Any]] = {}
    for name, by_fold in reference.every_fit.items():
        for fold, predictor in by_fold.items():
            settings, own = dump_predictor(predictor)
            fits.setdefault(name, []).append(settings)
            arrays |= {f"fit {name} {fold}/{key}": array for key, array in own.items()}
    database.write_arrays("reference arrays", arrays)
    described: dict[str, Any] = {
        "schema": dump_schema(reference.schema),
        "fits": fits,
        "name": source.name,
        "given": astuple(source.given),
    }
    described |= {"effort": reference.settings.effort, "seed": int(reference.settings.seed)}
    described |= {name: getattr(baseline, name) for name in _FACTS}
    database.write("reference", described | {"probabilities": predictions.probabilities})


def read_baseline(database: Database, metrics: Sequence[Metric], device: str) -> Baseline:
    """What ``write_baseline`` was given."""
    saved, arrays = database.read("reference"), database.read_arrays("reference arrays")
    schema, (container, as_text, apart, partitions, dayfirst) = load_schema(saved["schema"]), saved["given"]
    given, X = Given(container, as_text, tuple(apart), tuple(partitions), dayfirst), matrix_from("X", arrays)
    raw, weights = _raw_from(arrays, schema), arrays.get("weights")
    source = LabelledDomain(saved["name"], given, X, raw, arrays["units"], None, None, weights, arrays["y"])
    fits = {
        name: {
            fold: load_predictor(each, under(f"fit {name} {fold}", arrays), None, device)
            for fold, each in enumerate(own)
        }
        for name, own in saved["fits"].items()
    }
    plain: dict[str, Any] = {name: saved[name] for name in _FACTS} | {name: arrays[name] for name in _FIGURES}
    settings = Settings(saved["effort"], saved["seed"], device)
    plain |= {name: arrays.get(name) for name in _OWN[schema.task]}
    plain["reference"] = REFERENCES[schema.task].of_fits(schema, settings, source, arrays["place"], fits)
    plain["on_source"] = Predictions(arrays["codes"], arrays.get("scores"), saved["probabilities"])
    if schema.task == REGRESSION:
        return NumberBaseline(metrics=metrics, **plain)
    counted, calibration = AveragedClasses(arrays["labelled"], arrays["seen"]), Stack(**under("calibration", arrays))
    return ClassBaseline(metrics=metrics, counted=counted, calibration=calibration, **plain)


def private_columns(raw: Any, schema: Schema) -> list[Any]:
    """The columns that are no features, such as identifiers. A state keeps their names and types, and no cell."""
    features = {column.name for column in schema.columns}
    return [name for name in getattr(raw, "columns", ()) if str(name) not in features]


def shed_private_columns(database: Database) -> None:
    """Write the reference's rows again, if they are kept, without the cells of those columns."""
    if "frame" in (arrays := database.read_arrays("reference arrays")):
        schema = load_schema(database.read("reference")["schema"])
        database.write_arrays("reference arrays", arrays | _raw_arrays(_raw_from(arrays, schema), schema))


def _stand_in(cells: pd.Series) -> pd.Series:
    """One made-up value of the column's type in every row."""
    dtype = cells.cat.categories.dtype if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dtype
    if cells.isna().all():
        return pd.Series(np.nan, cells.index)
    return pd.Series(0, cells.index).astype(dtype) if dtype.kind in "biufmM" else pd.Series("x", cells.index, object)


def _raw_arrays(raw: Any, schema: Schema) -> Arrays:
    """A frame goes into Arrow's stream format, with each picture as its place and each vector as lists."""
    if not isinstance(raw, pd.DataFrame):
        return matrix_arrays("raw", raw)
    raw, kinds = raw.reset_index(drop=True), {column.name: column.kind for column in schema.columns}
    for name in private_columns(raw, schema):
        raw[name] = _stand_in(raw[name])
    for name, cells in raw.items():
        if kinds.get(str(name)) == "image":
            raw[name] = [list(astuple(picture)) for picture in cells]
        elif kinds.get(str(name)) == "block":
            raw[name] = [None if each is None else np.asarray(each).tolist() for each in map(vector, cells)]
        elif cells.dtype == object and pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer", "unknown-array"):
            raw[name] = cells.map(str, na_action="ignore").astype(object)
    try:
        table, sink = pa.Table.from_pandas(raw), pa.BufferOutputStream()
    except pa.ArrowException as error:
        raise InputError(f"The state cannot keep the source's rows ({error}). Cast that column to text.") from error
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return {"frame": np.frombuffer(sink.getvalue(), np.uint8)}


def _raw_from(arrays: Arrays, schema: Schema) -> Any:
    if "frame" not in arrays:
        return matrix_from("raw", arrays) if "raw" in arrays or "raw/data" in arrays else None
    table = pa.ipc.open_stream(arrays["frame"].tobytes()).read_all()
    raw, kinds = table.to_pandas(), {column.name: column.kind for column in schema.columns}
    for name in raw:
        if (kind := kinds.get(str(name))) in ("image", "block"):
            cells = table[str(name)].to_pylist()
            raw[name] = [ImageFile(*c) if kind == "image" else None if c is None else np.array(c) for c in cells]
    return raw
