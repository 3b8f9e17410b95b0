"""Parquet and Arrow files, with their types, categories and pandas' index."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from forgetting.data.export import Edits, Key
from forgetting.data.sources.table import columnar, files


def _with_values(column: pa.ChunkedArray, values: dict[int, Any]) -> pa.ChunkedArray:
    """The new values go last, so that categories keep their order, and then move into place."""
    new = pa.array(list(values.values()))
    if pa.types.is_dictionary(column.type):
        new = new.cast(column.type.value_type).dictionary_encode()
    order = np.arange(len(column))
    order[list(values)] = len(column) + np.arange(len(values))
    return pa.chunked_array([*column.chunks, new.cast(column.type)]).combine_chunks().take(order)


def _with_index(table: pa.Table, rows: np.ndarray, count: int) -> pa.Table:
    """pandas stores a running index as its two ends, which cannot describe the `rows` that stay."""
    about = table.schema.pandas_metadata or {}
    index = next((i for i in about.get("index_columns", ()) if isinstance(i, dict)), None)
    if not index or len(rows) == count:
        return table
    if (index["name"], index["start"], index["step"]) == (None, 0, 1):  # as good as no index
        index["stop"] = len(rows)
    else:
        is_free = isinstance(index["name"], str) and index["name"] not in table.column_names
        field = index["name"] if is_free else "__index_level_0__"
        table = table.append_column(field, pa.array(index["start"] + index["step"] * rows))
        kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        about["columns"].append({"name": index["name"], "field_name": field, **kinds})
        about["index_columns"] = [field]
    return table.replace_schema_metadata(table.schema.metadata | {b"pandas": json.dumps(about)})


def _compression(path: Path) -> str:
    with files.open_bytes(path) as file:
        codec = pq.read_metadata(file).row_group(0).column(0).compression
    return {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)


def read(path: Path, encoding: str, rows: set[int], keys: list[Key]) -> dict[int, list[Any]]:
    table = columnar.read_table(path)
    return {number: [table[key][number - 1].as_py() for key in keys] for number in rows}


def write(path: Path, encoding: str, edits: Edits, target: Path) -> None:
    given = columnar.read_table(path)
    table = columnar.without_views(given)
    for name in {key for row in edits.cells.values() for key in row}:
        values = {number - 1: row[name] for number, row in edits.cells.items() if name in row}
        place = table.column_names.index(name)
        table = table.set_column(place, table.field(name), _with_values(table[name], values))
    is_kept = ~np.isin(np.arange(1, len(table) + 1), list(edits.dropped))
    table = table.filter(is_kept).cast(given.schema).unify_dictionaries()
    table = _with_index(table, np.flatnonzero(is_kept), len(given))
    with files.rewrite_bytes(path, target) as file:
        if files.suffix(path) == ".parquet":
            pq.write_table(table, file, compression=_compression(path))
            return
        new = pa.ipc.new_stream if columnar.is_stream(path) else pa.ipc.new_file
        with new(file, table.schema) as writer:
            writer.write(table)
