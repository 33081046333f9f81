"""The cells in which one column's rows are counted: bins of its value, by bins of its context."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column

_MOST_BINS, _SOURCE_BINS, _ROWS_A_BIN = 16, 4, 15
# A value that at least this share of the target's rows have is a bin of its own.
_COMMON, _MOST_CODES = 0.02, 12
# The relative error of a feature, which is stored as float32.
PRECISION = 3e-7


@dataclass(frozen=True, eq=False)
class Bins:
    """The bins of one column's values, which every hypothesis shares. The last is for missing values.

    Attributes:
        source, target: the values.
        edges: a value is in the bin of the first edge that is above it.
        is_level: for each bin, whether it is one category or one common value.
        step: the last decimal place that the source's values have, or 0.
    """

    column: Column
    source: Array
    target: Array
    edges: Array
    is_level: Array
    step: float

    @classmethod
    def of(cls, column: Column, source: Array, target: Array, units: int) -> "Bins":
        """Numbers are cut at both domains' quantiles, and around the target's common values."""
        if column.kind == "category":
            edges = np.arange(len(column.levels) - 2) + 0.5
            return cls(column, source, target, edges, np.ones(len(edges) + 2, bool), 1.0)
        values = np.unique(target[~np.isnan(target)])
        source_step = last_place(source[~np.isnan(source)])
        # A few values show no last place, and a finer source may have others close by.
        step = last_place(values) if len(values) > _MOST_BINS else min(last_place(values), source_step)
        common = np.union1d(_common(target, _MOST_BINS), _common(source, _SOURCE_BINS))
        cuts = [common]
        for own, most in ((target, _MOST_BINS), (source, _SOURCE_BINS)):
            known = np.sort(own[~np.isnan(own)])
            count = int(np.clip(units // _ROWS_A_BIN, 2, most))
            cuts.append(known[np.arange(count) * len(known) // count] if len(known) else known)
        lows, highs = np.concatenate(cuts), np.concatenate([common, values[-1:], known[-1:]])

        def margin(at: Array) -> Array:
            return np.maximum(step / 2, PRECISION * np.abs(at - column.origin) + 1e-30)

        edges = np.unique(np.concatenate([lows - margin(lows), highs + margin(highs)]))
        is_level = np.zeros(len(edges) + 2, bool)
        is_level[[*np.searchsorted(edges, common), -1]] = True
        return cls(column, source, target, edges, is_level, source_step)

    def __len__(self) -> int:
        return len(self.is_level)

    def __call__(self, values: Array) -> Array:
        """Each value's bin."""
        return np.where(np.isnan(values), len(self) - 1, np.searchsorted(self.edges, values))

    @cached_property
    def of_source(self) -> Array:
        """The bin of each source row."""
        return self(self.source)

    @cached_property
    def of_target(self) -> Array:
        """The bin of each target row."""
        return self(self.target)

    @cached_property
    def order(self) -> Array:
        """The source's rows that have a value, from the least."""
        return np.argsort(self.source, kind="stable")[: np.count_nonzero(~np.isnan(self.source))]

    @cached_property
    def known(self) -> tuple[Array, Array]:
        """Each domain's values that are not missing, sorted."""
        return self.source[self.order], np.sort(self.target[~np.isnan(self.target)])

    @cached_property
    def share_beyond(self) -> float:
        """That of the target's rows which lie outside the range of the source's values."""
        source = self.known[0]
        return float(np.mean((self.target < source[0]) | (self.target > source[-1]))) if len(source) else 0.0

    @cached_property
    def is_code(self) -> bool:
        """Whether it is a category, or a number with so few values that they may stand for categories."""
        return self.column.kind == "category" or all(
            np.count_nonzero(np.diff(each)) < _MOST_CODES for each in self.known
        )

    @cached_property
    def position(self) -> Array:
        """Each bin's normal score among both domains' numbers, on which a smooth reweighting depends."""
        if self.column.kind == "category":
            return np.zeros(len(self))
        shares = sum(
            np.bincount(each, minlength=len(self))[:-1] / len(each) for each in (self.of_source, self.of_target)
        )
        shares = np.asarray(shares) + 1e-4
        return np.append(ndtri((np.cumsum(shares) - shares / 2) / shares.sum()).clip(-2.5, 2.5), 0.0)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column beside one context. Shares of rows are (..., bins, context bins).

    Attributes:
        of_source, of_target: each row's context bin, of which there are so many as ``width``.
        predicted: (rows, features): what the other columns predict of it, for the source's rows and then the target's.
        units: how many independent rows each domain has.
    """

    bins: Bins
    of_source: Array
    of_target: Array
    width: int
    predicted: Array
    units: tuple[int, int]

    @property
    def column(self) -> Column:
        """The column."""
        return self.bins.column

    @cached_property
    def observed(self) -> Array:
        """The target's shares."""
        return self._shares(self.bins.of_target, self.of_target)

    @cached_property
    def expected(self) -> Array:
        """The source's shares."""
        return self._shares(self.bins.of_source, self.of_source)

    def smoothed(self, expected: Array) -> Array:
        """With each bin's split between the contexts drawn towards the whole's, as far as it is sampling error.

        Without this, a hypothesis could gain by merely averaging that error away.
        """
        totals = expected.sum(axis=-1, keepdims=True)
        overall = expected.sum(axis=-2, keepdims=True)
        return totals * (expected + self._pseudo_share * overall) / (totals + self._pseudo_share)

    @cached_property
    def _pseudo_share(self) -> float:
        """The weight of a Dirichlet prior on each bin's split, by the method of moments, as a share of the rows."""
        table = self.expected[self.expected.any(axis=1)][:, self.expected.any(axis=0)]
        independent = np.outer(table.sum(axis=1), table.sum(axis=0))
        rows, columns = table.shape
        excess = np.sum((table - independent) ** 2 / independent) - (rows - 1) * (columns - 1) / self.units[0]
        return float(max((columns - 1) / max(excess, 1e-6) - 1, 0.1) / self.units[0])

    def with_values(self, values: Array) -> Array:
        """The source's shares, if its rows had these values."""
        return self._shares(self.bins(values), self.of_source)

    def under_lines(self, factors: Array, offsets: Array) -> Array:
        """The source's shares if its values were ``factor * x + offset``, for each factor and its offset."""
        known = self.bins.known[0]
        edges = np.concatenate([[-np.inf], self.bins.edges, [np.inf]])
        below = self.cumulative[np.searchsorted(known, (edges - offsets[:, None]) / factors[:, None])]
        missing = np.broadcast_to(self.expected[-1:], (len(factors), 1, self.width))
        return np.concatenate([np.abs(np.diff(below, axis=1)), missing], axis=1)

    @cached_property
    def cumulative(self) -> Array:
        """(values + 1, context bins): the share of the source's rows that have one of its least so many values."""
        flags = self.of_source[self.bins.order, None] == np.arange(self.width)
        return np.vstack([np.zeros(self.width), np.cumsum(flags, axis=0)]) / len(self.of_source)

    def _shares(self, bins: Array, contexts: Array) -> Array:
        counts = np.bincount(bins * self.width + contexts, minlength=len(self.bins) * self.width)
        return counts.reshape(-1, self.width) / len(bins)


def last_place(values: Array) -> float:
    """The last decimal place that any of these values has, such as 0.01, or 0 if float32 cannot tell."""
    size = np.abs(values).max(initial=0)
    for step in 10.0 ** -np.arange(7):
        if step < 10 * PRECISION * size:
            break
        if np.all(np.abs(values / step - np.round(values / step)) <= PRECISION * size / step):
            return float(step)
    return 0.0


def _common(sample: Array, most: int) -> Array:
    values, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return values[order[(counts[order] >= max(_COMMON * len(sample), 3)) | (len(values) <= _SOURCE_BINS)]]
