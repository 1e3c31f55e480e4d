"""From a mining method's options to its result.

A method's command is a group of options. It is named for the miner that it calls, its fields for that
miner's parameters, and its docstring is the help. An option that is not given keeps the miner's default.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar

import typer

from starlode import mining
from starlode.cli.groups import group, spread
from starlode.cli.options import Reading, Where, option
from starlode.cli.output import Rows
from starlode.warehouse.errors import UsageError
from starlode.warehouse.model.engine import DUCKDB
from starlode.warehouse.results.result import Result

INPUT, THRESHOLDS = "What to mine", "Thresholds"


def from_file(help: str) -> Any:
    return typer.Option("--from", metavar="FILE", help=help, rich_help_panel=INPUT)


Fact = Annotated[str | None, option("FACT", "Which fact, where several have those levels.", INPUT)]
MinSupport = Annotated[str | None, option("SHARE", "The least share of all, as 1% or 0.01.", THRESHOLDS)]


def result_limit(default: str) -> Any:
    return option("N", f"Refuse a threshold that gives more. Default: {default}.", THRESHOLDS)


@group
class Method:
    argument: ClassVar[str | None] = None  # the field that the miner takes by position
    display: ClassVar[type[Rows]] = Rows

    file: Annotated[Path | None, from_file("A table whose columns stand for levels.")] = None
    where: Where = None
    save: Annotated[str | None, option("NAME", "Keep the result as a table that SQL can read.")] = None

    @classmethod
    def miner(cls) -> str:
        return cls.__name__.lower()

    def run(self, reading: Reading) -> Result:
        given = {name: value for name, value in vars(self).items() if value is not None}
        file, first = given.pop("file", None), given.pop(self.argument or "", [])
        arguments = [first] if isinstance(first, str) else first
        if file is not None and ("fact" in given or reading.snapshot is not None):
            raise UsageError("A file has no facts or snapshots.", hint="Leave out --fact and --snapshot.")
        engine = given.pop("engine", None)
        if file is not None and engine is not None and engine.lower() != DUCKDB:
            raise UsageError(
                "A file is mined on this machine.", hint="Leave out --engine, or load the file first."
            )
        if file is None or self.save is not None:
            return reading.open_to_ask(engine).mine.run(self.miner(), *arguments, data=file, **given)
        result: Result = getattr(mining, self.miner())(file, *arguments, **given)
        return result

    def present(self, result: Result, rows: Rows) -> None:
        rows.show(result)


def command(method: type[Method]) -> Callable[..., None]:
    def mine(asked: Method, rows: Rows, reading: Reading) -> None:
        asked.present(asked.run(reading), rows)

    mine.__doc__ = method.__doc__
    mine.__annotations__ = {"asked": method, "rows": method.display, "reading": Reading}
    return spread(mine)
