"""From a query's tokens to sqlglot's tree."""

from collections.abc import Iterator
from itertools import accumulate

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.parsers.postgres import PostgresParser
from sqlglot.tokenizer_core import Token, TokenType

from starlode.server.dialect.functions import AS_PARSED, SPECIAL_SYNTAX
from starlode.server.dialect.statements import Statement, syntax_error
from starlode.server.errors import SqlError, State
from starlode.server.limits import MAX_NESTING

_OWN_ORDER = ("default", "c", "posix")  # collations that sort by code point, as DuckDB does
_CHANGING = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)


class _Parser(PostgresParser):
    """Leaves a function as it was written, unless sqlglot is known to keep its meaning."""

    FUNCTIONS = {name: PostgresParser.FUNCTIONS[name] for name in AS_PARSED}  # noqa: RUF012
    FUNCTION_PARSERS = {name: PostgresParser.FUNCTION_PARSERS[name] for name in SPECIAL_SYNTAX}  # noqa: RUF012


def parse(statement: Statement) -> exp.Expr:
    """Names that were not quoted come in lower case."""
    depths = accumulate((word == "(") - (word == ")") for word in statement.words)
    if max(depths) > MAX_NESTING:
        raise SqlError(State.STATEMENT_TOO_COMPLEX, f"Brackets may be nested {MAX_NESTING} deep.")
    try:
        [tree] = _Parser(dialect="postgres").parse(list(_plain_tokens(statement)), statement.source)
    except ParseError as error:
        raise syntax_error(error.errors[0].get("highlight") if error.errors else None) from None
    except (ValueError, TypeError, IndexError, AttributeError):  # how sqlglot meets some malformed calls
        raise SqlError(State.SYNTAX_ERROR, "syntax error") from None
    for node in tree.walk() if tree else ():
        if isinstance(node, _CHANGING):
            raise SqlError(
                State.READ_ONLY_SQL_TRANSACTION, "Only a query can be run: the warehouse is read-only."
            )
        if isinstance(node, exp.Identifier) and not node.quoted:
            node.set("this", node.name.lower())
    if not isinstance(tree, exp.Query | exp.Values):
        raise syntax_error(statement.tokens[0].text)
    if isinstance(tree, exp.Values):
        names = [f"column{number + 1}" for number in range(len(tree.expressions[0].expressions))]
        return exp.select("*").from_(exp.alias_(tree, "given", table=names))
    return tree


def _plain_tokens(statement: Statement) -> Iterator[Token]:
    """Without what psql and drivers write only to be safe from a search path: it is all in pg_catalog."""
    tokens, index = [], 0
    names = [token.text.lower() if token.token_type != TokenType.STRING else "" for token in statement.tokens]
    while index < len(names):
        if names[index : index + 2] == ["pg_catalog", "."]:
            index += 2
        else:
            tokens.append((names[index], statement.tokens[index]))
            index += 1
    closing = -1
    for index, (name, token) in enumerate(tokens):
        following = [name for name, _ in tokens[index + 1 : index + 6]]
        if token.token_type == TokenType.OPERATOR and following[:1] == ["("] and ")" in following:
            closing = index + 1 + following.index(")")
            yield from (token for _, token in tokens[index + 2 : closing])
        elif name == "collate" and following[:1] and following[0] in _OWN_ORDER:
            closing = index + 1
        elif token.token_type == TokenType.OBJECT_IDENTIFIER and following[:2] == ["[", "]"]:
            kind = TokenType.UINT if name == "oid" else TokenType.TEXT  # sqlglot cannot read oid[]
            yield Token(kind, token.text, token.line, token.col, token.start, token.end)
        elif index > closing:
            yield token
