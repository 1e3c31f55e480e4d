"""`starlode mine`: a command for each method."""

import typer

from starlode.cli.mine import analyses, cubes, patterns
from starlode.cli.mine.method import command

mine = typer.Typer(no_args_is_help=True, help="Find patterns in the warehouse, or in a file with --from.")
for _section, _methods in {
    "Baskets and sequences": patterns.METHODS,
    "Cells of the cube": cubes.METHODS,
    "Analyses": analyses.METHODS,
}.items():
    for _method in _methods:
        mine.command(_method.miner(), rich_help_panel=_section)(command(_method))
