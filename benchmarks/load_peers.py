"""The loading benchmark's job in dlt and in dbt-duckdb, each set up in its fastest documented way.

Both are told which file is new. dlt only lands the two tables, and does not link lines to versions.
"""

import os
from pathlib import Path

PACKAGES = {"dlt": "dlt", "dbt": "dbt-duckdb"}
ENVIRONMENT = os.environ | {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
}

_DLT_SCRIPT = """
import sys

import dlt
import pyarrow as pa
from dlt.sources.helpers.transform import add_row_hash_to_table
from pyarrow import csv

exact = csv.ConvertOptions(column_types={"price": pa.decimal128(18, 2)})
customers = dlt.resource(
    [csv.read_csv("customers.csv")],
    name="customers",
    write_disposition={"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"},
).add_map(add_row_hash_to_table("row_hash"))
lines = dlt.resource(
    [csv.read_csv(sys.argv[1], convert_options=exact)],
    name="lines",
    primary_key="line_id",
    write_disposition="merge" if sys.argv[2] == "later" else "append",
)
destination = dlt.destinations.duckdb("peer.duckdb")
pipeline = dlt.pipeline("shop", destination=destination, dataset_name="shop", pipelines_dir="state")
pipeline.run([customers, lines], loader_file_format="parquet")
"""

_DBT_FILES = {
    "dbt_project.yml": "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
    "profiles.yml": "shop: {target: main, outputs: {main: {type: duckdb, path: peer.duckdb, threads: 2}}}",
    "snapshots/customers.sql": """
{% snapshot customers %}
{{ config(unique_key='customer_id', strategy='check', check_cols=['country', 'city', 'segment']) }}
select * from read_csv('customers.csv')
{% endsnapshot %}
""",
    "models/sales.sql": """
{{ config(materialized='incremental', unique_key='line_id') }}
with versions as (
    select *, dbt_valid_from = min(dbt_valid_from) over (partition by customer_id) as is_first
    from {{ ref('customers') }}
)
select line_id, ordered_on, dbt_scd_id as customer_key, product, channel, quantity,
    quantity * price as revenue
from read_csv('{{ env_var("LINES") }}', types = {'price': 'decimal(18, 2)'}) as lines
left join versions on versions.customer_id = lines.customer_id
    and ordered_on >= if(is_first, '-infinity'::timestamp, dbt_valid_from)
    and ordered_on < coalesce(dbt_valid_to, 'infinity'::timestamp)
""",
}

# Each gives the lines, their revenue, and the customers' versions.
TOTALS = {
    "dlt": "SELECT count(*), sum(quantity * price), (SELECT count(*) FROM shop.customers) FROM shop.lines",
    "dbt": "SELECT count(*), sum(revenue), (SELECT count(*) FROM customers) FROM sales",
}


def set_up(peer: str, folder: Path) -> None:
    for name, text in ({"pipeline.py": _DLT_SCRIPT} if peer == "dlt" else _DBT_FILES).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def command(peer: str, python: Path, lines: str, *, first: bool) -> tuple[list[str | Path], dict[str, str]]:
    """The process that loads the file `lines` and the extract, and its environment."""
    if peer == "dlt":
        return [python, "pipeline.py", lines, "first" if first else "later"], ENVIRONMENT
    build: list[str | Path] = [python.with_name("dbt"), "--quiet", "build", "--profiles-dir", "."]
    return build, ENVIRONMENT | {"LINES": lines}
