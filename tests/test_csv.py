import io

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from forgetting.core import csv

ROW = st.tuples(
    st.floats(),
    st.floats(width=32),
    st.none() | st.integers(-(2**40), 2**40),
    st.booleans(),
    st.none() | st.text('ab,"\n é'),
)


@given(st.lists(ROW, max_size=7))
def test_tables_are_written_as_pandas_writes_them(rows):
    types = {"double": float, "single": np.float32, "count": "Int64", "flag": bool, "name": object}
    table = pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)
    expected = table.to_csv(index=False, float_format="%.6g", lineterminator="\r\n")
    assert csv.encode(table) == expected.encode()


def test_a_long_table_keeps_every_row_in_order():
    table = pd.DataFrame({"id": np.arange(2 * csv.ROWS_AT_ONCE + 1)})[::-1]
    assert pd.read_csv(io.BytesIO(csv.encode(table)))["id"].tolist() == table["id"].tolist()
