"""What a report shows beyond a result's own fields. It is computed on request, from bounded samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse, stats

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.diagnosis.moved import Movement, find_moved, most_varied, sample
from shiftgauge.diagnosis.readable import readable
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.methods.scaling import subsample

_DISPUTES, _EXAMPLES, _CELLS, _THUMBNAIL = 6, 6, 6, 88
_GROUPS, _BESIDE = 6, 3
_MAP_ROWS, _MAP_FEATURES, _BINS = 500, 1000, 36


@dataclass(frozen=True)
class Dispute:
    """How many target rows get one label from the model and another from its partners."""

    predicted: Any
    preferred: Any
    rows: int


@dataclass(frozen=True)
class Example:
    """One target row, with its cells in the moved columns that the model relies on most.

    ``text`` is its first cell that an encoder reads, which for an image is its name.
    """

    position: int
    predicted: Any
    preferred: Any
    cells: tuple[tuple[str, Any], ...]
    image: Image.Image | None
    text: Any = None


class Group(NamedTuple):
    """The positions of some source rows that have a label, and of some target rows that are predicted to."""

    label: Any
    source: Array
    target: Array


@dataclass(frozen=True, eq=False)
class DomainMap:
    """Two coordinates for each sampled row, and which of the target's are disputed."""

    source: Array
    target: Array
    disputed: Array


@dataclass(frozen=True, eq=False)
class Predicted:
    """The share in each bin of the predictions on either domain, and of the source's labels; and the three means."""

    edges: Array
    source: Array
    target: Array
    labels: Array
    means: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Details:
    """``shares`` has each class's label, source share and share of the model's predictions, commonest first."""

    movement: Movement
    shares: tuple[tuple[Any, float, float], ...]
    disputed_share: float
    disputes: tuple[Dispute, ...]
    examples: tuple[Example, ...]
    map: DomainMap
    predicted: Predicted | None = None


def find_details(scored: ScoredRows) -> Details:
    """Moved columns, class shares, disputed rows and a map. The same rows give the same details."""
    if scored.schema.task == REGRESSION:
        movement = find_moved(scored)
        points = np.zeros(len(scored.target), bool)
        return Details(movement, (), 0.0, (), (), _domain_map(scored, points), _predicted(scored))
    classes, predicted = scored.schema.classes, scored.predicted
    preferred = scored.belief.argmax(axis=1)
    rows = np.arange(len(predicted))
    margin = scored.belief[rows, preferred] - scored.belief[rows, predicted]
    disputed = np.argsort(-margin, kind="stable")[: (margin > 0).sum()]
    kinds = pd.DataFrame({"predicted": predicted[disputed], "preferred": preferred[disputed]}, index=disputed)
    by_kind = kinds.groupby(["predicted", "preferred"])
    counts = by_kind.size().sort_values(ascending=False, kind="stable").head(_DISPUTES)
    # The sharpest row of each common kind of dispute, then the second sharpest, and so on.
    chosen = disputed[np.lexsort((-by_kind["predicted"].transform("size"), by_kind.cumcount()))[:_EXAMPLES]]

    movement = find_moved(scored)
    source, predictions = (np.bincount(y, minlength=len(classes)) / len(y) for y in (scored.source.y, predicted))
    return Details(
        movement=movement,
        shares=tuple((classes[c], source[c], predictions[c]) for c in np.argsort(-predictions, kind="stable")),
        disputed_share=len(disputed) / len(rows),
        disputes=tuple(Dispute(classes[a], classes[b], n) for (a, b), n in counts.items()),
        examples=tuple(_example(scored, int(row), movement) for row in chosen),
        map=_domain_map(scored, margin > 0),
    )


def _predicted(scored: ScoredRows) -> Predicted:
    """The outer bins take in the far ends, which would otherwise squeeze the rest into a corner."""
    assert scored.on_source is not None
    values = scored.on_source, scored.predicted, scored.source.y
    ends = np.array([np.quantile(each, [0.005, 0.99]) for each in values])
    low = ends.min()
    high = max(ends.max(), ends.min() + 1e-6 * abs(ends.min()) + 1e-12)
    bins = _BINS
    if not (scored.source.y % 1).any():  # Each bin holds as many whole numbers as the next.
        step, low = np.ceil((high - low) / _BINS), np.round(low) - 0.5
        high = low + step * (bins := int((high - low) // step) + 1)
    edges = np.linspace(low, high, bins + 1)
    source, target, labels = (np.histogram(np.clip(each, low, high), edges)[0] / len(each) for each in values)
    return Predicted(edges, source, target, labels, tuple(float(each.mean()) for each in values))


def example_rows(scored: ScoredRows, rows: Sequence[int] | Array, movement: Movement) -> list[Example]:
    """A few of these rows, evenly spread."""
    found = [_example(scored, int(rows[k]), movement) for k in subsample(np.asarray(rows), _EXAMPLES)]
    for image in (each.image for each in found if each.image is not None):
        image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return found


def side_by_side(scored: ScoredRows) -> list[Group]:
    """Rows drawn at random, of the classes whose shares changed most. A number has one group, unlabelled."""
    schema, rng = scored.schema, generator(scored.seed, "side by side")
    if schema.image_shape is None and not any(column.kind in ("image", "text") for column in schema.columns):
        return []
    if not len(schema.classes):
        return [Group(None, *(sample(len(each), _BESIDE, rng) for each in (scored.source, scored.target)))]
    groups = []
    before, after = (
        np.bincount(y[y >= 0], minlength=len(schema.classes)) / len(y) for y in (scored.source.y, scored.predicted)
    )
    for code in np.argsort(-np.abs(after - before), kind="stable")[:_GROUPS]:
        sides = (np.flatnonzero(each == code) for each in (scored.source.y, scored.predicted))
        groups.append(Group(schema.classes[code], *(rows[sample(len(rows), _BESIDE, rng)] for rows in sides)))
    return groups


def pictured(schema: Schema, domain: Domain, rows: Array) -> list[Example]:
    """These rows of either domain, without predictions."""
    return [example_of(schema, domain, int(row), None, None) for row in rows]


def _example(scored: ScoredRows, row: int, movement: Movement) -> Example:
    schema = scored.schema
    moved = [column.name for column in sorted(movement.columns, key=lambda column: -(column.reliance or 0))]
    preferred = schema.classes[scored.belief[row].argmax()] if len(schema.classes) else None
    return example_of(schema, scored.target, row, schema.labels(scored.predicted[[row]])[0], preferred, moved)


def example_of(
    schema: Schema, target: Domain, row: int, predicted: Any, preferred: Any, leading: Sequence[str] = ()
) -> Example:
    """One row, with its identifier, any image or text and the ``leading`` columns first."""
    table = readable(target, np.array([row]), schema)
    first = [c.name for c in schema.columns if c.kind in ("image", "text")]
    names = [schema.identifier, *first, *leading, *table.columns]
    cells: dict[Any, Any] = {name: table[name].iloc[0] for name in dict.fromkeys(names) if name in table.columns}
    shown = tuple((name, "missing" if pd.isna(c) is True else c) for name, c in cells.items())[:_CELLS]
    return Example(
        row, predicted, preferred, shown, _image(schema, target.X[row], cells), next(map(cells.get, first), None)
    )


def _image(schema: Schema, features: Array, cells: dict[Any, Any]) -> Image.Image | None:
    if schema.image_shape is not None:
        pixels = np.nan_to_num(features.reshape(schema.image_shape))
        pixels = pixels.transpose(1, 2, 0) if len(pixels) == 3 else pixels.mean(axis=0)
        low, high = min(pixels.min(), 0), max(pixels.max(), 1)
        image = Image.fromarray(np.round((pixels - low) / (high - low) * 255).astype(np.uint8))
    elif name := next((c.name for c in schema.columns if c.kind == "image" and c.name in cells), None):
        try:
            image = cells[name].open(_THUMBNAIL)
        except InputError:
            return None  # The file has gone or changed since it was read; the row still shows its path.
    else:
        return None
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return image


def _domain_map(scored: ScoredRows, disputed: Array) -> DomainMap:
    """Principal components of ranks, so that neither units nor outliers decide the map."""
    from sklearn.utils.extmath import randomized_svd

    rng = generator(scored.seed, "map")
    left, right = (sample(len(domain), _MAP_ROWS, rng) for domain in (scored.source, scored.target))
    parts = [scored.source.X[left], scored.target.X[right]]
    features = most_varied(parts[0], parts[1], _MAP_FEATURES)
    X = np.vstack([p[:, features].toarray() if sparse.issparse(p) else p[:, features] for p in parts])
    ranks = stats.rankdata(np.where(np.isnan(X), -np.inf, X), axis=0) / len(X)
    ranks = np.pad(ranks - ranks.mean(axis=0), [(0, 0), (0, 1)])  # A single feature still needs two axes.
    directions, lengths, _ = randomized_svd(ranks, 2, random_state=0)
    # A little scatter, or rows that are alike would hide each other.
    points = directions * lengths + rng.normal(0, 0.005, (len(X), 2))
    return DomainMap(points[: len(left)], points[len(left) :], disputed[right])
