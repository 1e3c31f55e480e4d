"""A small warehouse written straight through a draft, for tests that need no loader."""

import datetime as dt

import msgspec

import starlode
from starlode.api.project import read_model
from starlode.warehouse.store.manifest import Table, encode

MODEL = """\
sources:
  lines: lines.csv
dimensions:
  date: {type: date}
  product: {source: lines, key: id, attributes: [name]}
facts:
  sales:
    source: lines
    dimensions: {date: day, product: id}
    measures: {revenue: sum(amount)}
"""

DATES = """
    SELECT 20240105 AS date_key, 2024 AS year, '2024-Q1' AS quarter, '2024-01' AS month,
        DATE '2024-01-05' AS day, '2024-W01' AS week, 'Friday' AS weekday,
        1 AS month_of_year, 1 AS quarter_of_year
    UNION ALL BY NAME SELECT 0 AS date_key
"""
PRODUCTS = """
    SELECT *, false AS is_inferred, 'hidden' AS _code
    FROM (VALUES (0, NULL, NULL), (1, 'a', 'Apple'), (2, 'b', 'Bread')) AS t(product_key, id, name)
"""


def project(folder, model=MODEL):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "starlode.yaml").write_text(model)
    return starlode.open(folder)


def sales(rows):
    """So many sales of 1.50 each."""
    return f"""
        SELECT 20240105 AS date_key, CAST(range % 3 AS INTEGER) AS product_key, 1.50 AS revenue, range AS _id
        FROM range({rows})
    """


def table(draft, name, select, **options):
    return Table(columns=draft.columns(select), files=(draft.write(name, select, **options),))


def stage(wh, draft, rows, **others):
    """An uncommitted snapshot with a new fact file, which shares its other files with the parent."""
    model_file, star = read_model(wh.project)
    tables = dict(draft.parent.manifest.tables) if draft.parent else {}
    fixed = {"dim_date": DATES, "dim_product": PRODUCTS, "source/lines": "SELECT 'secret' AS card"}
    selects = {name: select for name, select in fixed.items() if name not in tables} | others
    tables |= {name: table(draft, name, select) for name, select in selects.items()}
    if "fact_sales" not in others:
        tables["fact_sales"] = table(draft, "fact_sales", sales(rows), date_keys=["date_key"])
    return draft.snapshot(model_file.model, star, tables)


def commit(wh, rows, **others):
    """Returns the draft's notes."""
    with wh.store.begin() as draft:
        draft.commit(stage(wh, draft, rows, **others))
    return draft.notes


def age(wh, snapshot, **span):
    """Make it as if a snapshot had been committed so long ago."""
    made = (dt.datetime.now(dt.UTC) - dt.timedelta(**span)).isoformat()
    manifest = msgspec.structs.replace(wh.store.read(snapshot).manifest, created_at=made)
    wh.store.manifest_path(snapshot).write_bytes(encode(manifest))
    if snapshot == wh.store.current_id():
        wh.store.pointer.write_text(f"{snapshot} {made}")


def count(wh):
    [(rows,)] = wh.sql("SELECT count(*) FROM fact_sales").rows()
    return rows


def stored_files(wh):
    return {path for path in wh.store.folder.rglob("*") if path.is_file()}
