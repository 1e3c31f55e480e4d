"""Tables that are passed from Python."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from starlode.etl.reading.parquet import parquet_parts
from starlode.etl.reading.parts import Part, distinct_names
from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError, UsageError


def frame_part(workspace: Workspace, table: Any) -> Part:
    """A pandas DataFrame, or anything that offers an Arrow stream, which is read a batch at a time."""
    if type(table).__module__.partition(".")[0] == "pandas" and hasattr(table, "columns"):
        table = _from_pandas(table)
    if not hasattr(table, "__arrow_c_stream__"):
        raise UsageError(f"A table must be a pandas DataFrame or an Arrow table, not {type(table).__name__}.")
    try:
        part = stream_part(workspace, pa.RecordBatchReader.from_stream(table))
    except pa.ArrowException as error:
        raise DataError(f"Cannot read the table: {error}") from None
    return replace(part, how="a table from Python")


def stream_part(workspace: Workspace, stream: pa.RecordBatchReader) -> Part:
    """The batches, by way of a file: a stream can be read only once, and may not fit in memory."""
    if not stream.schema.names:
        raise DataError("The table has no columns.")
    names = distinct_names(stream.schema.names)
    schema = pa.schema([field.with_name(name) for field, name in zip(stream.schema, names, strict=True)])
    path = workspace.file(".parquet")
    with pq.ParquetWriter(
        path, schema, compression="none", use_dictionary=False, write_statistics=False
    ) as writer:
        for batch in stream:
            writer.write_batch(batch.rename_columns(names))
    return parquet_parts(workspace, {0: path}, ["the table"])[0]


def exact_array(values: Any) -> pa.Array:
    """Python's values in the Arrow type that holds them exactly. Values of mixed types meet as text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and not kinds & {dict, list}:
        try:
            array = pa.array(values)
            if not pa.types.is_decimal256(array.type) and not isinstance(array.type, pa.BaseExtensionType):
                return array
        except (pa.ArrowException, OverflowError, TypeError):
            pass
    elif kinds == {int, float} and all(abs(value) < 2**53 for value in values if type(value) is int):
        return pa.array(values, pa.float64())
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: object) -> str:
    return (
        json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    )


def _from_pandas(frame: Any) -> pa.Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # a named index holds data, as after a groupby
    arrays = []
    for _, column in frame.items():
        if column.dtype == object:
            arrays.append(exact_array(column.where(column.notna(), None).tolist()))
        elif column.dtype.name.startswith(("period", "interval")):
            arrays.append(pa.array(column.astype("string")))
        else:
            arrays.append(pa.array(column, from_pandas=True))
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return pa.table(arrays, names=names)
