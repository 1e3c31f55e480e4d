"""From a client's query to the SQL that DuckDB runs."""

import re
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp
from sqlglot.errors import ErrorLevel, UnsupportedError

from starlode.cube.sql.database import CubeDatabase
from starlode.cube.sql.nodes import is_measure
from starlode.server.catalog.catalog import SystemCatalog
from starlode.server.catalog.objects import DATABASE, SCHEMA
from starlode.server.dialect.kinds import Kinds, parameter_type
from starlode.server.dialect.meaning import Meaning
from starlode.server.dialect.names import find_tables, name_outputs
from starlode.server.dialect.parse import parse
from starlode.server.dialect.statements import Statement
from starlode.server.errors import SqlError, State
from starlode.server.types import UNKNOWN, Type
from starlode.warehouse.sql.guard import check_statement

MAX_PARAMETERS = 2**16 - 1

_OF_THE_SESSION = {"pg_backend_pid": (0,), "current_setting": (1, 2), "set_config": (3,)}  # argument counts
_USER = ("user", "current_user", "current_role", "session_user")


@dataclass(frozen=True)
class Call:
    """Of a function that the session answers. An argument is a constant's text or a parameter's index."""

    function: str
    arguments: tuple[str | int, ...] = ()


@dataclass(frozen=True)
class Translated:
    parts: tuple[str | int | Call, ...]  # SQL, and the parameters and calls to put between it
    parameters: tuple[Type, ...]
    as_written: "Translated | None" = None  # where it was given to an aggregate, and could do without

    def fill(self, arguments: Sequence[str], answer: Callable[[Call], str]) -> str:
        return "".join(
            part if isinstance(part, str) else arguments[part] if isinstance(part, int) else answer(part)
            for part in self.parts
        )


class Translator:
    def __init__(self, database: CubeDatabase, catalog: SystemCatalog) -> None:
        self._database, self._catalog = database, catalog

    def translate(self, statement: Statement) -> Translated:
        tree = parse(statement)
        name_outputs(tree, statement.source)
        kinds = Kinds(tree, find_tables(tree, self._catalog))
        holes = _Holes(tree, kinds)
        Meaning(kinds, self._catalog.macro).keep(tree)
        try:
            sql = tree.sql("duckdb", identify=True, comments=False, unsupported_level=ErrorLevel.RAISE)
        except UnsupportedError as error:
            raise SqlError(State.FEATURE_NOT_SUPPORTED, str(error)) from None
        check_statement(self._database.connection.cursor(), sql, self._catalog.admitted())
        written, has_measures = holes.around(sql), any(map(is_measure, tree.find_all(exp.Anonymous)))
        if not (rewritten := self._database.rewrite(tree, identify=True)):
            return written
        return replace(holes.around(rewritten), as_written=None if has_measures else written)


class _Holes:
    """Marks the values that differ between runs of one statement, by names that its text cannot foresee."""

    def __init__(self, tree: exp.Expr, kinds: Kinds) -> None:
        self._mark = f"hole{secrets.token_hex(8)}_"
        self._holes: dict[int | Call, int] = {}
        self._types: dict[int, Type] = {}
        for node in reversed(list(tree.dfs())):
            if isinstance(node, exp.Placeholder):
                raise SqlError(State.SYNTAX_ERROR, "A parameter is written $1, $2 and so on.")
            if (value := self._value_of(node, kinds)) is not None:
                node.replace(value)

    def around(self, sql: str) -> Translated:
        pieces, holes = re.split(rf"\${self._mark}(\d+)", sql), list(self._holes)
        parts = (holes[int(piece)] if index % 2 else piece for index, piece in enumerate(pieces))
        count = max(self._types, default=-1) + 1
        return Translated(tuple(parts), tuple(self._types.get(index, UNKNOWN) for index in range(count)))

    def _value_of(self, node: exp.Expr, kinds: Kinds) -> exp.Expr | None:
        match node:
            case exp.Parameter():
                if not node.this.is_int or not 1 <= node.this.to_py() <= MAX_PARAMETERS:
                    raise SqlError(State.UNDEFINED_PARAMETER, f"there is no parameter ${node.name}")
                index = node.this.to_py() - 1
                if self._types.get(index, UNKNOWN) is UNKNOWN:
                    self._types[index] = parameter_type(node, kinds)
                return self._hole(index)
            case exp.CurrentUser() | exp.SessionUser() | exp.CurrentRole():
                return self._hole(Call("user"))
            case exp.Column() if node.name in _USER and not node.table and not node.this.quoted:
                return self._hole(Call("user"))
            case exp.CurrentSchema() | exp.CurrentCatalog():
                return exp.Literal.string(SCHEMA if isinstance(node, exp.CurrentSchema) else DATABASE)
            case exp.Anonymous() if len(node.expressions) in _OF_THE_SESSION.get(node.name.lower(), ()):
                return self._hole(Call(node.name.lower(), tuple(map(self._argument, node.expressions))))
        return None

    def _hole(self, hole: int | Call) -> exp.Expr:
        return exp.Placeholder(this=f"{self._mark}{self._holes.setdefault(hole, len(self._holes))}")

    def _argument(self, node: exp.Expr) -> str | int:
        node = node.this if isinstance(node, exp.Cast) else node
        if isinstance(node, exp.Literal | exp.Boolean):
            return node.name if isinstance(node, exp.Literal) else node.sql().lower()
        if isinstance(node, exp.Placeholder):
            hole = list(self._holes)[int(node.name.removeprefix(self._mark))]
            if isinstance(hole, int):
                return hole
        raise SqlError(State.FEATURE_NOT_SUPPORTED, "A setting must be named by a constant or a parameter.")
