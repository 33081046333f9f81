"""The text file of predictions."""

import numpy as np
import pandas as pd
import pytest

from shiftgauge.storage.cells import inert
from shiftgauge.storage.model.predictions import _to_text


@pytest.mark.parametrize("separator", [",", "\t"])
def test_it_is_what_pandas_would_write_of_inert_cells(tmp_path, separator):
    texts = ["a b", "=1+1", " padded ", "x\n", "a,b", 'say "hi"', None, "", "-3", "é", "x" * 40_000, "=1+1"]
    numbers = np.array([0, 1, 1e-6, 0.000123, 0.1 + 0.2, 1e16, 1e15, -2.5, np.nan, np.inf, 5e-5, 0.999999])
    frame = pd.DataFrame({"=id": texts, "none": [pd.NA] * 12, "p": numbers, "short": numbers.astype(np.float32)})
    frame = frame.assign(truth=numbers > 0.5, whole=np.arange(12) * 2**58)
    assert sum(_to_text(tmp_path / "out", [frame[:5], frame[5:]], separator)) == 12
    expected = frame.assign(**{name: frame[name].map(inert) for name in ("=id", "none")}).rename(columns=inert)
    assert (tmp_path / "out").read_bytes().decode() == expected.to_csv(sep=separator, index=False)
