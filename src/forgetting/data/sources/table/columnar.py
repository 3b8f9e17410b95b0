"""Parquet and Arrow files, with the class names that Hugging Face stores in them."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from forgetting.core.errors import UserError
from forgetting.data.sources.listing import check_size
from forgetting.data.sources.table import files
from forgetting.data.sources.table.column import Column, is_list

MAX_BYTES = 4 * 10**9  # unpacked, of all the files of a dataset


def check_limits(paths: list[Path]) -> None:
    """From the files' own records, so that it takes no time."""
    import pyarrow.parquet as pq

    size = rows = 0
    for path in paths:
        if path.suffix.lower() != ".parquet":
            size += path.stat().st_size * (path.suffix.lower() in files.COLUMNAR)
            continue
        try:
            about = pq.read_metadata(path)
        except pa.ArrowException as error:
            raise UserError(f"Cannot read {path}: {error}") from error
        size += sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
        rows += about.num_rows
    check_size(rows)
    if size > MAX_BYTES:
        raise UserError(
            f"The data unpacks to more than {MAX_BYTES // 10**9} GB, the limit for Parquet and "
            "Arrow. Class folders have none."
        )


def is_stream(path: Path) -> bool:
    """As Hugging Face saves Arrow files."""
    with files.open_bytes(path) as file:
        return file.read(6) != b"ARROW1"


def read_table(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with files.open_bytes(path) as file:
        if files.suffix(path) == ".parquet":
            return pq.read_table(file)
        return (pa.ipc.open_stream if is_stream(path) else pa.ipc.open_file)(file).read_all()


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_string_view(kind):
        return pa.large_string()
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _plain_type(kind.value_type), kind.ordered)
    if pa.types.is_struct(kind):
        return pa.struct(_plain_field(field) for field in kind)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(_plain_field(kind.value_field), kind.list_size)
    if is_list(kind):
        return (pa.list_ if pa.types.is_list(kind) else pa.large_list)(
            _plain_field(kind.value_field)
        )
    return kind


def _plain_field(field: pa.Field) -> pa.Field:
    return field.with_type(_plain_type(field.type))


def without_views(table: pa.Table) -> pa.Table:
    """Polars stores strings as views, from which Arrow cannot take rows."""
    schema = pa.schema(map(_plain_field, table.schema), table.schema.metadata)
    return table if schema == table.schema else table.cast(schema)


def read(path: Path) -> list[Column]:
    table = without_views(read_table(path))
    about = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    features, columns = about.get("info", {}).get("features") or {}, []
    for name, cells in zip(table.column_names, table.columns, strict=True):
        feature = features.get(name)
        classes = feature.get("names") if isinstance(feature, dict) else None
        if classes and pa.types.is_integer(cells.type):  # −1 stands for no label
            cells = pc.take(pa.array(classes), pc.if_else(pc.less(cells, 0), None, cells))
        elif pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        elif pa.types.is_duration(cells.type):
            cells = cells.cast(pa.int64())
        columns.append(Column(name, cells, holds_classes=bool(classes)))
    return columns
