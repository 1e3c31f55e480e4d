"""Reading sources into typed rows: files as people save them, databases, and tables from Python.

locate   a source's path → its files
formats  each file → a `Part`: what DuckDB should scan, and the columns that it will find
stage    all parts → one table, with each row's file and number
strays   totals and repeated headers are set aside
decide   each column's type, from all its values and from what earlier loads pinned
assemble the typed rows and the rejects → a `Batch`
"""

from starlode.etl.reading.batch import FILE, ROW, Batch, FileReading
from starlode.etl.reading.formats import is_table_file
from starlode.etl.reading.pinned import Column, Pinned
from starlode.etl.reading.reader import Reader, read_table
from starlode.etl.reading.sheets import sheet_names

__all__ = [
    "FILE",
    "ROW",
    "Batch",
    "Column",
    "FileReading",
    "Pinned",
    "Reader",
    "is_table_file",
    "read_table",
    "sheet_names",
]
