"""`starlode mine`: one module for each method, which holds a function of the method's name."""

from importlib import import_module

import typer

METHODS = (
    "itemsets",
    "rules",
    "baskets",
    "sequences",
    "iceberg",
    "gradients",
    "profile",
    "contrast",
    "why",
    "classify",
    "regress",
    "cluster",
    "outliers",
    "forecast",
)

mine = typer.Typer(no_args_is_help=True, help="Find patterns in the warehouse, or in a file with --from.")
for _name in METHODS:
    mine.command(_name)(getattr(import_module(f"{__name__}.{_name}"), _name))
