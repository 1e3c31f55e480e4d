"""Options that many commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import starlode
from starlode.cli import completion
from starlode.cli.groups import group
from starlode.warehouse.progress import note

if TYPE_CHECKING:
    from starlode.api.warehouse import Warehouse

HERE = Path()

Texts = list[str] | None


def option(metavar: str | None, help: str, panel: str | None = None, **more: Any) -> Any:
    """An option that is named for its parameter."""
    return typer.Option(metavar=metavar, help=help, rich_help_panel=panel, show_default=False, **more)


def flag(name: str, help: str, panel: str | None = None) -> Any:
    """An option without a value. It is named here, or Typer would add a `--no-` form."""
    return typer.Option(name, help=help, rich_help_panel=panel)


Project = Annotated[
    Path, typer.Option("-C", "--project", metavar="DIR", help="The project's folder.", show_default=False)
]
Where = Annotated[
    Texts,
    option(
        "CONDITION",
        "level=a,b or level!=a,b or level=a..b, a named @filter, or SQL over levels. Repeats.",
        autocompletion=completion.conditions,
    ),
]
Wait = Annotated[float, option("SECONDS", "Wait this long for a running load to finish.", min=0)]
Engine = Annotated[
    str | None,
    option("ENGINE", "duckdb, spark, or a Spark master or Spark Connect URL. Default: the model's."),
]


@group
class Reading:
    """Which warehouse a command reads."""

    snapshot: Annotated[int | None, option("N", "Read this earlier snapshot, from `starlode history`.")] = (
        None
    )
    project: Project = HERE

    def open(self, engine: str | None = None) -> "Warehouse":
        return starlode.open(self.project, snapshot=self.snapshot, engine=engine)

    def open_to_ask(self, engine: str | None = None) -> "Warehouse":
        """Questions are answered with the model as it was loaded, which surprises whoever has edited it."""
        from starlode.api.project import is_model_edited

        warehouse = self.open(engine)
        if self.snapshot is None and is_model_edited(warehouse.store):
            note("Note: The model has changed since the last load. Run `starlode load` to apply it.")
        return warehouse
