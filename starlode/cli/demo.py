"""`starlode demo`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import starlode
from starlode.cli.output import Rows
from starlode.warehouse.text import printable

_PIVOT = "starlode query revenue margin --by product.category --columns date.year --totals"
_RULES = "starlode mine rules --basket sales.order_id --item product --min-support 3% --min-confidence 85%"
NEXT_COMMANDS = (
    "starlode describe",
    "starlode query revenue profit --by customer.country --totals",
    "starlode drill-down customer France",
    "starlode pivot date.year",
    'starlode query revenue "growth(revenue, year) as growth" --by date.quarter',
    "starlode query units stock --by store.region --where date.month=2025-12",
    "starlode mine iceberg revenue --by product.category --by customer.segment --min-count 3000",
    'starlode sql "SELECT store_name, sum(revenue) AS revenue FROM sales GROUP BY ALL ORDER BY 2 DESC"',
)


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")] = Path(
        "starlode-demo"
    ),
) -> None:
    """Write a generated shop's exports and their model, load them, and show what to try.

    Example: starlode demo shop
    """
    table = Rows(format=None if sys.stdout.isatty() else "table")  # a terminal's is fitted to it
    shop = starlode.demo(folder)
    lines = shop.snapshot().manifest.tables["fact_sales"].rows
    print(f"Loaded {lines:,} order lines into {printable(str(folder))}. The shop is generated, not real.")

    print(f"\n$ {_PIVOT}\n")
    pivot = shop.query("revenue", "margin", by=["product.category"], columns=["date.year"], totals=True)
    table.show(pivot.result())

    print(f"\n$ {_RULES}\n", flush=True)
    rules = shop.mine.rules(basket="sales.order_id", item="product", min_support="3%", min_confidence="85%")
    table.show(rules)

    print("\nTry next:\n")
    for command in (f"cd {printable(shlex.quote(str(folder)))}", *NEXT_COMMANDS):
        print(f"  {command}")
