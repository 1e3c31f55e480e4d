"""The draft as text: YAML in block style, with comments."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from starlode.warehouse.text import printable

_WIDTH = 100
_PLAIN = re.compile(r"[\w$./(](?!.*(: | #))(.*[^\s:])?")
_PLAIN_IN_LIST = re.compile(r"\w([\w ./()%-]*[\w)%])?")


class Block(dict[str, "Value"]):
    """A mapping whose keys may have comments above them. An empty string is written as no value."""

    def __init__(self, /, **entries: "Value") -> None:
        super().__init__(entries)
        self.comments: dict[str, list[str]] = defaultdict(list)

    def put(self, key: str, value: "Value", *comments: str | None) -> None:
        """Set `key`, unless `value` is an empty list or block."""
        if value or value == "":
            self[key] = value
            self.comments[key] += filter(None, comments)

    def block(self, key: str) -> "Block":
        block = self.setdefault(key, Block())
        assert isinstance(block, Block)
        return block

    def all_comments(self) -> Iterator[str]:
        for key, value in self.items():
            yield from self.comments[key]
            if isinstance(value, Block):
                yield from value.all_comments()


Value = str | list[str] | Block


def one_or_list(names: list[str]) -> Value:
    return names[0] if len(names) == 1 else names


def named_columns(columns: dict[str, str]) -> Value:
    """Attributes: as a list where every name is its column's own, which the model matches in any case."""
    if all(name == column.strip().lower() for name, column in columns.items()):
        return list(columns)
    return Block(**columns)


def render(model: Block, heading: list[str]) -> str:
    lines = [line for comment in heading for line in _comment(comment, "")]
    for section, block in model.items():
        if isinstance(block, Block) and block:
            lines += ["", f"{section}:", *_lines(block, "  ")]
    return "\n".join(lines) + "\n"


def _lines(block: Block, indent: str) -> Iterator[str]:
    for key, value in block.items():
        for comment in block.comments[key]:
            yield from _comment(comment, indent)
        start = f"{indent}{_scalar(key, _PLAIN_IN_LIST)}:"
        if isinstance(value, Block):
            yield start
            yield from _lines(value, indent + "  ")
        elif isinstance(value, list):
            yield from _list(start, value, indent + "  ")
        else:
            yield f"{start} {_scalar(value, _PLAIN)}" if value else start


def _list(start: str, items: list[str], indent: str) -> Iterator[str]:
    line = f"{start} [{_scalar(items[0], _PLAIN_IN_LIST)}"
    for item in (_scalar(item, _PLAIN_IN_LIST) for item in items[1:]):
        if len(line) + len(item) + 3 > _WIDTH:
            yield line + ","
            line = indent + item
        else:
            line += f", {item}"
    yield line + "]"


def _scalar(text: str, plain: re.Pattern[str]) -> str:
    if plain.fullmatch(text) and text.isprintable():
        return text
    if text.isprintable() and "'" not in text:
        return f"'{text}'"
    return '"' + "".join(_escaped(letter) for letter in text) + '"'


def _escaped(letter: str) -> str:
    return json.dumps(letter, ensure_ascii=False)[1:-1] if letter.isprintable() else f"\\U{ord(letter):08x}"


def _comment(text: str, indent: str) -> list[str]:
    start = f"{indent}# "
    visible = "".join(letter if letter.isprintable() else " " for letter in printable(text))
    return textwrap.wrap(
        visible,
        _WIDTH,
        initial_indent=start,
        subsequent_indent=start,
        break_long_words=False,
        break_on_hyphens=False,
    )
