"""`init` and the first `load` on awkward inputs, each at a size and at ten times that."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb

import starlode
from benchmarks.commands.growth import GROWTH, growth
from benchmarks.commands.interfaces import command
from benchmarks.measure import CACHE, Run, cached, table
from starlode.warehouse.quoting import literal

_ROWS = """
    SELECT 'receipt-' || md5(i::TEXT) AS receipt, DATE '2024-01-01' + (i * 700 // {rows})::INTEGER AS day,
        'Shop ' || hash(i) % 90 AS shop, 1 + hash(i + 1) % 9 AS quantity,
        (hash(i + 2) % 50000)::INTEGER * 0.01 AS sales {more}
    FROM range({rows}) AS numbers(i)
"""
_WIDE_ROWS = 5_000
_ROWS_IN_A_FILE = 100


def _copy(path: Path, rows: int, options: str = "", more: str = "") -> int:
    duckdb.execute(f"COPY ({_ROWS.format(rows=rows, more=more)}) TO {literal(path)} {options}")
    return rows


def _wide(folder: Path, columns: int) -> int:
    kinds = ("{} % 1000", "({} % 9000)::INTEGER * 0.01", "'label ' || {} % 20")
    more = "".join(f", {kinds[n % 3].format(f'hash(i * 4096 + {n})')} AS x{n}" for n in range(columns - 5))
    return _copy(folder / "data.csv", _WIDE_ROWS, more=more)


def _many(folder: Path, files: int) -> int:
    rows = _copy(whole := folder / "whole", files * _ROWS_IN_A_FILE, "(FORMAT csv)")
    header, *lines = whole.read_text().splitlines(keepends=True)
    whole.unlink()
    for number in range(files):
        own = lines[number * _ROWS_IN_A_FILE : (number + 1) * _ROWS_IN_A_FILE]
        (folder / f"data_{number:04}.csv").write_text("".join([header, *own]))
    return rows


def _untidy(folder: Path, rows: int) -> int:
    """As a German spreadsheet saves it, with a title, an empty row among the data and a footnote."""
    _copy(path := folder / "data.csv", rows, "(DELIMITER ';', DATEFORMAT '%d,%m,%Y')")
    text = path.read_text().replace("Shop", "Geschäft").translate(str.maketrans(".,", ",."))
    middle = text.index("\n", len(text) // 2)
    text = f"Umsätze\n\n{text[:middle]}\n{text[middle:]}\nAlle Angaben ohne Gewähr\n"
    path.write_text(text, encoding="cp1252", newline="\r\n")
    return rows


# Each writes its files at a size, and returns their rows. Beside it stands the smaller size.
SHAPES: dict[str, tuple[Callable[[Path, int], int], int]] = {
    "columns": (_wide, 60),
    "files": (_many, 200),
    "rows of CSV": (lambda folder, rows: _copy(folder / "data.csv", rows), 100_000),
    "rows of untidy CSV": (_untidy, 100_000),
    "rows of JSON Lines": (lambda folder, rows: _copy(folder / "data.jsonl", rows), 100_000),
    "rows of Parquet": (lambda folder, rows: _copy(folder / "data.parquet", rows), 100_000),
}


def prepare(quick: bool) -> None:
    for shape in SHAPES:
        for size in _sizes(shape, quick):
            _files(shape, size)


def figures(quick: bool) -> str:
    rows = []
    for shape in SHAPES:
        sizes = _sizes(shape, quick)
        small, large = (_measure(shape, size) for size in sizes)
        for name in small:
            what = f"{sizes[1]:,} {shape}"
            rows.append([what, f"`{name}`", small[name], large[name], *growth(small[name], large[name])])
    return table(["input", "command", "a tenth of it", "all of it", *GROWTH], rows)


def _sizes(shape: str, quick: bool) -> tuple[int, int]:
    size = SHAPES[shape][1] // (10 if quick else 1)
    return size, 10 * size


def _files(shape: str, size: int) -> Path:
    def write(folder: Path) -> None:
        (folder / "data").mkdir()
        (folder / "rows").write_text(str(SHAPES[shape][0](folder / "data", size)))

    return cached(f"{size} {shape}".lower().replace(" ", "-"), write)


def _measure(shape: str, size: int) -> dict[str, Run]:
    files = _files(shape, size)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        run = partial(command, Path(folder))
        runs = {"init": run(f"init ../{files.name}/data"), "load": run("load")}
        warehouse = starlode.open(folder)
        [fact] = warehouse.snapshot().star.facts
        assert warehouse.sql(f"SELECT count(*) FROM fact_{fact}").rows() == [
            (int((files / "rows").read_text()),)
        ]
        return runs
