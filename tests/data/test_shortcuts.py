"""Each quick way through a large input gives what the careful way does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation import dates
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.formats import delimited, grid
from shiftgauge.data.read.table import Expected, from_frame

PLAIN = ["1.5", "x", "", " y ", "é", "NA", '"q"', '""', '"a{0}b"', '"say ""hi"""', "a", "b", "\\", "\0", "'"]
ODD = ['"two\nlines"', ' "padded{0}"', '"open', '"x"y', 'in"side', "1{0}2", "\ufeffz", '"z "', "\n", "\n\n", "\r"]


def read(text, separator):
    try:
        lines = iter([f"{line}\n" for line in text.split("\n")[:-1]] + text.split("\n")[-1:] * (text[-1] != "\n"))
        pieces = list(delimited.read_delimited(lines, "It", Expected(("a", "b")), {"separator": separator}))
    except InputError as error:
        return str(error)
    return [
        [{name: (s.dtype, s.fillna("gap").tolist()) for name, s in each.items()} for each in (p.columns, p.padded)]
        + [p.lines.tolist(), p.named, p.spaced, p.untyped]
        for p in pieces
    ]


def both_ways(text, separator):
    """The pieces with and without Arrow, and how many Arrow read."""
    plain_cells, taken = delimited._plain_cells, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "_CELLS_AT_ONCE", 6)
        patch.setattr(grid, "HEAD_ROWS", 5)
        patch.setattr(delimited, "_plain_cells", lambda *given: taken.append(plain_cells(*given)) or taken[-1])
        quick = read(text, separator)
        patch.setattr(delimited, "_plain_cells", lambda *_: None)
        return quick, read(text, separator), sum(each is not None for each in taken)


@settings(max_examples=300)
@given(
    st.lists(st.tuples(*[st.sampled_from(PLAIN * 6 + ODD)] * 2), min_size=6, max_size=15),
    st.sampled_from(",\t;|"),
    st.sampled_from(["", "\n"]),
)
def test_arrow_splits_lines_as_the_careful_reader_does(rows, separator, end):
    lines = ["a{0}b", *["1{0}2"] * 5, *map("{0}".join, rows)]
    quick, careful, _ = both_ways("\n".join(lines).format(separator) + end, separator)
    assert quick == careful


def test_arrow_takes_over_again_after_an_odd_piece():
    quick, careful, taken = both_ways("a,b\n" + '1,"x"\n' * 9 + '2,"two\nlines"\n\n' + "3,\n" * 8, ",")
    assert (quick, taken) == (careful, 3)


@given(st.from_regex(dates._CLEAR, fullmatch=True))
def test_a_clear_date_needs_no_rewriting(text):
    assert dates._unambiguous(dates._ZONE_NAME.sub("", dates.tidy(text)), None) == text


@pytest.mark.parametrize(
    ("first", "later", "pieces", "value"),
    [(["0.5"] * 25, ["0,5"] * 99, 1, 1.234), (["0.5"] * 2, ["0,5"] * 99, 3, 1234), (["7"] * 300, ["0,5"], 3, 1234)],
)
def test_a_file_is_read_again_only_if_its_first_piece_leaves_the_decimal_mark_open(first, later, pieces, value):
    tables, opened = [from_frame(pd.DataFrame({"x": cells}), "It") for cells in ([*first, "1.234"], later)], []
    spelling = Spelling(lambda: (opened.append(table) or table for table in tables), None, None)
    assert spelling.numbers(tables[0], "x", Cells(tables[0].columns["x"])).values[-1] == np.float64(value)
    assert len(opened) == pieces
