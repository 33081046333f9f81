"""A baseline as JSON and arrays, and back, so that the reference is fitted once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftgauge.belief.reference import Reference
from shiftgauge.belief.source import ModelOnSource, SourceScores
from shiftgauge.core.errors import InputError
from shiftgauge.data.domain import LabelledDomain, weights_of
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.vectors import vector
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.source_periods import SourcePeriods
from shiftgauge.monitoring.window import concentration
from shiftgauge.stats.folds import count_units
from shiftgauge.storage.monitor.database import Arrays, Database, matrix_arrays, matrix_from
from shiftgauge.storage.monitor.rows import by_arrays, by_cells_in
from shiftgauge.storage.records.monitor import (
    BASELINE_FACTS,
    BASELINE_FIGURES,
    GIVEN,
    IMAGE_FILE,
    SOURCE_PERIODS,
    StoredBaseline,
)
from shiftgauge.storage.records.predictors import dump_predictor, load_predictor
from shiftgauge.storage.records.record import prefixed, under
from shiftgauge.storage.records.schema import dump_schema, load_schema
from shiftgauge.tasks.base import ScorerSettings


def write_baseline(database: Database, baseline: Baseline, settings: ScorerSettings, *, raw: bool) -> None:
    """With ``raw``, the reference's features are kept as they were given too, to try the user's model on."""
    model, reference, source = baseline.model, baseline.reference, baseline.reference.source
    stored = StoredBaseline(
        one_model=model.one_model,
        positive=settings.positive,
        units=model.scores.units,
        probabilities=model.on_held.probabilities,
        measured=model.scores.measured,
        deviation=model.scores.deviation,
        expected=model.scores.expected,
        class_figures=model.class_figures,
        size_effects=baseline.size_effects,
        labelled_classes=None if settings.averaged is None else settings.averaged.labelled,
        seen_classes=None if settings.averaged is None else settings.averaged.seen,
        influence=baseline.influence,
        means=baseline.means,
        effective=baseline.effective,
        heaviest=baseline.heaviest,
    )
    arrays: dict[str, Any] = matrix_arrays("X", source.X) | BASELINE_FIGURES.dump_arrays(stored)
    arrays |= {"y": source.y, "units": source.units, "weights": source.weights, "place": reference.place}
    arrays |= {"codes": model.on_held.values, "scores": model.on_held.scores}
    arrays |= SOURCE_PERIODS.dump_arrays(baseline.periods, "periods") | by_arrays(baseline.by)
    arrays |= _raw_arrays(source.raw, reference.schema) if raw else {}
    fits: dict[str, list[Any]] = {}
    for name, by_fold in reference.ensemble.fits.items():
        for fold, predictor in by_fold.items():
            described, own = dump_predictor(predictor)
            fits.setdefault(name, []).append(described)
            arrays |= prefixed(f"fit {name} {fold}", own)
    database.write_arrays("reference arrays", arrays)
    facts: dict[str, Any] = {
        "schema": dump_schema(reference.schema),
        "fits": fits,
        "name": source.name,
        "given": GIVEN.dump_list(source.given),
    }
    facts |= {"effort": reference.settings.effort, "seed": int(reference.settings.seed)}
    database.write("reference", facts | BASELINE_FACTS.dump(stored))


def read_baseline(database: Database, scorer_of: Callable[[Schema, ScorerSettings], Scorer], device: str) -> Baseline:
    """What ``write_baseline`` was given. No state holds a scorer, which may call a function of the user's."""
    facts, arrays = database.read("reference"), database.read_arrays("reference arrays")
    stored = BASELINE_FIGURES.load(arrays, **BASELINE_FACTS.read(facts))
    reference, averaged = _read_reference(facts, arrays, device), None
    if stored.labelled_classes is not None and stored.seen_classes is not None:
        averaged = AveragedClasses(stored.labelled_classes, stored.seen_classes)
    schema, task, y = reference.schema, reference.task, reference.source.y
    scorer = scorer_of(schema, ScorerSettings(schema.classes, "weights" in arrays, stored.positive, None, averaged))
    on_held = Predictions(arrays["codes"], arrays.get("scores"), stored.probabilities)
    figures = stored.measured, stored.deviation, stored.expected
    scores = SourceScores.of(reference, on_held, scorer.names, figures, stored.units)
    stacker = task.fit_stacker(reference, on_held)
    model = ModelOnSource(reference, on_held, stored.one_model, stacker, scorer, scores, stored.class_figures)
    influence = stored.influence
    if influence is None:  # A state of classes that began in format 1 or 2.
        influence = task.influence(scorer, on_held, y, stored.measured, stored.deviation)
    if stored.effective is None or stored.heaviest is None:  # One that began before format 4.
        effective, heaviest = concentration(reference.source.units, weights_of(reference.source))
        kept_share = count_units(reference.source.units) / stored.units
        periods, weight = SourcePeriods.as_one(model), (effective / kept_share, heaviest * kept_share)
    else:
        periods, weight = SOURCE_PERIODS.load_arrays(arrays, "periods"), (stored.effective, stored.heaviest)
    return Baseline(model, influence, stored.size_effects, stored.means, periods, *weight, by_cells_in(arrays))


def _read_reference(facts: dict[str, Any], arrays: Arrays, device: str) -> Reference:
    schema = load_schema(facts["schema"])
    given = GIVEN.load_list(facts["given"])
    X = matrix_from("X", arrays)
    raw, weights = _raw_from(arrays, schema), arrays.get("weights")
    source = LabelledDomain(facts["name"], given, X, raw, arrays["units"], None, None, weights, arrays["y"])
    fits = {
        name: {
            fold: load_predictor(each, under(f"fit {name} {fold}", arrays), None, device)
            for fold, each in enumerate(own)
        }
        for name, own in facts["fits"].items()
    }
    return Reference.of_fits(schema, Settings(facts["effort"], facts["seed"], device), source, arrays["place"], fits)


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
    """A frame goes into Arrow's stream format, with each image as its place and each vector as lists."""
    if not isinstance(raw, pd.DataFrame):
        return matrix_arrays("raw", raw)
    raw = raw.reset_index(drop=True)
    kinds = {column.name: column.kind for column in schema.columns}
    for name in private_columns(raw, schema):
        raw[name] = _stand_in(raw[name])
    for name, cells in raw.items():
        if kinds.get(str(name)) == "image":
            if not all(image.file for image in cells):
                raise InputError(
                    "A state tries your model on the source's images in each run, and keeps only their paths. Save the "
                    "source's images as files, or give the model's outputs as columns."
                )
            raw[name] = [IMAGE_FILE.dump_list(image) for image in cells]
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
    raw = table.to_pandas()
    kinds = {column.name: column.kind for column in schema.columns}
    for name in raw:
        if (kind := kinds.get(str(name))) in ("image", "block"):
            cells = table[str(name)].to_pylist()
            raw[name] = [
                IMAGE_FILE.load_list(c) if kind == "image" else None if c is None else np.array(c) for c in cells
            ]
    return raw
