from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farout.core.errors import FaroutError
from farout.tables.dates import ordering

SPELLINGS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%d.%m.%Y, %H:%M:%S",
    "%d-%b-%Y %H:%M:%S",
    "%A, %B %d, %Y at %I:%M:%S%p",
    "%a, %d %b %Y %H:%M:%S +0000",
]


def order(cells):
    return ordering(pa.chunked_array([cells]), "when").argsort(kind="stable").tolist()


@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1))), st.sampled_from(SPELLINGS)
)
def test_dates_as_text_sort_as_the_dates_do(moments, spelling):
    moments = [moment.replace(microsecond=0) for moment in [*moments, datetime(2024, 1, 31)]]
    assert (
        order([m.strftime(spelling) for m in moments]) == np.argsort(moments, stable=True).tolist()
    )


@pytest.mark.parametrize(
    "cells",
    [
        ["Feb 2024", "Dec 2023"],
        ["2024-02", "2023-12"],
        ["Q1 2024", "Q4 2023"],
        ["2024-W10", "2024-W9"],
        ["March", "February"],
        ["1 Oct 2024", "30 Sept 2024"],
        ["20240110", "20240109"],
        ["1:05 pm", "12:30 pm"],
        ["3rd March 2024", "22nd Feb 2024"],
        ["2024-01-01T01:00+00:00", "2024-01-01T02:00+03:00"],
    ],
)
def test_months_quarters_times_and_zones_sort(cells):
    assert order(cells) == [1, 0]


def test_nanoseconds_keep_their_order_and_blanks_are_nan():
    stamps = pa.array([1_700_000_000_000_000_001, None, 1_700_000_000_000_000_000], "timestamp[ns]")
    keys = ordering(pa.chunked_array([stamps]), "when")
    assert keys[2] < keys[0] and np.isnan(keys[1])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "03/01/2024"], '"01/02/2024" in row 1 .* either way round'),
        (["2024-01-02", None, "soon"], '"soon" in row 3'),
        (["13/01/2024", "01/13/2024"], "row 2"),
        (["Dec-23", "Jan-24"], "either way round"),
        (["2024-02-30"], "row 1"),
        ([True], "neither numbers nor dates"),
    ],
)
def test_doubtful_dates_are_refused(cells, cause):
    with pytest.raises(FaroutError, match=cause):
        order(cells)
