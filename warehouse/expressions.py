"""Parsing the SQL expressions that users write. Importing this module imports sqlglot."""

from collections.abc import Callable
from itertools import accumulate

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from starlode.warehouse.errors import UsageError

DIALECT = "duckdb"
MAX_LENGTH = 100_000
MAX_BRACKETS = 25  # inside each other; the parser takes some twenty Python frames for each
MAX_DEPTH = 100

BRACKETS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}  # how each changes the depth

# Functions that read or run something other than their arguments.
_OUTSIDE = {
    "getenv",
    "getvariable",
    "current_setting",
    "json_execute_serialized_sql",
    "nextval",
    "sleep_ms",
    "write_log",
}


def tokenize(text: str) -> list[Token]:
    if len(text) > MAX_LENGTH or "\0" in text:
        raise UsageError(f"An expression must be text of at most {MAX_LENGTH:,} characters.")
    try:
        tokens = sqlglot.tokenize(text, DIALECT)
    except sqlglot.errors.TokenError:
        hint = "Put a member that holds a quote in quotes, and double its own: 'Baker''s'."
        raise UsageError(f"A quote is not closed in {text!r}.", hint=hint) from None
    if max(accumulate(BRACKETS.get(token.token_type, 0) for token in tokens), default=0) > MAX_BRACKETS:
        raise UsageError(f"The brackets of an expression may be nested at most {MAX_BRACKETS} deep.")
    return tokens


def parse_expression(text: str, shown: str | None = None) -> exp.Expr:
    """One expression that reads nothing but the columns it names. Errors quote `shown`."""
    shown = shown or text
    too_deep = UsageError(f"The operations of an expression may be nested at most {MAX_DEPTH} deep.")
    try:
        nodes = sqlglot.Dialect.get_or_raise(DIALECT).parser().parse_into(exp.Condition, tokenize(text), text)
    except sqlglot.ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise UsageError(
            f"Cannot read {shown!r}" + (f" near {near!r}." if near else "."),
            hint="It must be a SQL expression, with text in 'single' and unusual names in \"double\" quotes.",
        ) from None
    except RecursionError:
        raise too_deep from None
    if len(nodes) != 1 or nodes[0] is None:
        raise UsageError(f"{shown!r} must be one expression.")
    pending = [(nodes[0], 1)]
    while pending:
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise too_deep
        if isinstance(node, exp.Query | exp.Table | exp.Columns | exp.Placeholder | exp.PositionalColumn) or (
            isinstance(node, exp.Anonymous) and node.name.lower() in _OUTSIDE
        ):
            raise UsageError(f"{shown!r} may use only columns, constants and functions of them.")
        # A run of ORs or of ANDs is one list, however long.
        is_list = isinstance(node, exp.Connector)
        pending += [(c, depth + (not is_list or type(c) is not type(node))) for c in node.iter_expressions()]
    return nodes[0]


def column_name(column: exp.Column) -> str:
    return ".".join(part.name for part in column.parts)


def cut_out(root: exp.Expr, is_hole: Callable[[exp.Expr], bool]) -> tuple[tuple[str, ...], list[exp.Expr]]:
    """The SQL of `root` before, between and after its outermost holes; and the holes, in that order."""
    holes: list[exp.Expr] = []

    def cut(node: exp.Expr) -> exp.Expr:
        if not is_hole(node):
            return node
        holes.append(node)
        return exp.var(f"\0{len(holes) - 1}\0")  # no expression holds a NUL of its own

    pieces = root.transform(cut).sql(DIALECT, comments=False).split("\0")
    return tuple(pieces[::2]), [holes[int(number)] for number in pieces[1::2]]
