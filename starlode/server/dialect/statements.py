"""Cutting a message's text into statements, and reading those that are not queries word by word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import ClassVar

from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from starlode.server.errors import SqlError, State

_QUERY_STARTS = ("select", "with", "values", "(")
_STRINGS = (TokenType.STRING, TokenType.BYTE_STRING, TokenType.HEREDOC_STRING, TokenType.NATIONAL_STRING)
_LONGEST_KEPT = 20_000


class _Tokenizer(Postgres.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # or all that follows SHOW or FETCH would be one string


@dataclass(frozen=True)
class Statement:
    source: str  # the whole message, to which the tokens' positions refer
    tokens: tuple[Token, ...]
    words: tuple[str, ...]  # of each token: in lower case, and empty for what is quoted

    @classmethod
    def of(cls, source: str, tokens: Sequence[Token]) -> "Statement":
        quoted = (*_STRINGS, TokenType.IDENTIFIER)
        words = ("" if token.token_type in quoted else token.text.lower() for token in tokens)
        return cls(source, tuple(tokens), tuple(words))

    @classmethod
    def empty(cls) -> "Statement":
        return cls("", (), ())

    @property
    def text(self) -> str:
        return self.source[self.tokens[0].start : self.tokens[-1].end + 1] if self.tokens else ""

    @property
    def is_query(self) -> bool:
        return bool(self.words) and self.words[0] in _QUERY_STARTS

    def query_from(self, position: int) -> "Statement":
        query = Statement.of(self.source, self.tokens[position:])
        if not query.is_query:
            raise Words(query).unexpected()
        return query


def split(text: str) -> tuple[Statement, ...]:
    return (_split if len(text) <= _LONGEST_KEPT else _split.__wrapped__)(text)


@lru_cache(maxsize=256)
def _split(text: str) -> tuple[Statement, ...]:
    try:
        tokens = _Tokenizer("postgres").tokenize(text)
    except TokenError:
        raise SqlError(State.SYNTAX_ERROR, "unterminated quoted string, identifier or comment") from None
    runs = groupby(tokens, lambda token: token.token_type == TokenType.SEMICOLON)
    return tuple(Statement.of(text, list(run)) for is_separator, run in runs if not is_separator)


class Words:
    """A reader of a statement's tokens."""

    def __init__(self, statement: Statement) -> None:
        self._tokens, self._words, self._at = statement.tokens, statement.words, 0

    def are_next(self, *words: str) -> bool:
        return self._words[self._at : self._at + len(words)] == words

    def take(self, *words: str) -> bool:
        found = self.are_next(*words)
        self._at += len(words) if found else 0
        return found

    def skip(self, *phrases: str) -> None:
        while any(self.take(*phrase.split()) for phrase in phrases):
            pass

    def name(self) -> str:
        """A word in lower case, or what is quoted as it is."""
        if self._at == len(self._tokens):
            raise self.unexpected()
        self._at += 1
        return self._words[self._at - 1] or self._tokens[self._at - 1].text

    def last_name(self) -> str:
        name = self.name()
        self.end()
        return name

    def number(self, default: int) -> int:
        word = "".join(self._words[self._at : self._at + 1])
        return int(self.name()) if word.isascii() and word.isdigit() and len(word) < 20 else default

    def values(self) -> list[str]:
        found = ["-" * self.take("-") + self.name()]
        while self.take(","):
            found.append(self.name())
        return found

    def end(self) -> None:
        if self._at < len(self._tokens):
            raise self.unexpected()

    def unexpected(self) -> SqlError:
        return syntax_error(self._tokens[self._at].text if self._at < len(self._tokens) else None)


def syntax_error(near: str | None) -> SqlError:
    place = f'or near "{near[:100]}"' if near else "end of input"
    return SqlError(State.SYNTAX_ERROR, f"syntax error at {place}")
