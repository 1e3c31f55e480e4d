"""From YAML text to a `Model`, going on after each error so that all are found.

Scalars are read as text and typed by the sections' annotations, so `NO` and `007` stay as written.
"""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml
from msgspec import inspect

from starlode.warehouse.errors import ModelError, suggest
from starlode.warehouse.model.model import MODEL_FILE, Model, ModelFile, Place
from starlode.warehouse.model.problems import Problems

MAX_BYTES = 2_000_000
MAX_VALUES = 200_000  # counted with aliases expanded, which a few lines can make endless

_INVALID: Any = object()
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # what YAML's escapes can spell, and SQL cannot


@cache
def _shape() -> inspect.Type:
    return inspect.type_info(Model)


def parse_model(path: Path) -> tuple[ModelFile, Problems]:
    """The model as far as it can be read, and what is wrong with its form."""
    problems = Problems(file_name=path.name)
    model = _Parser(problems).value(_compose(path), _shape(), ())
    if model is _INVALID:
        problems.raise_any()
    return ModelFile(path, model, problems.lines), problems


def _compose(path: Path) -> yaml.Node:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"A model may be at most {MAX_BYTES:,} bytes.", location=path.name)
        node: yaml.Node | None = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ModelError(
            f"This is not valid YAML: {error.problem}.",
            hint="Indent with spaces, and quote a value that holds ': ' or starts with punctuation.",
            location=f"{path.name}:{line}",
        ) from error
    except yaml.YAMLError as error:
        raise ModelError("This is not UTF-8 text.", hint="Save it as UTF-8.", location=path.name) from error
    except RecursionError:
        raise ModelError("This is nested too deeply to be a model.", location=path.name) from None
    if node is None:
        raise ModelError("The model is empty.", hint="It needs `sources` and `facts`.", location=path.name)
    return node


class _Parser:
    """Walks the YAML tree and the sections' types together."""

    def __init__(self, problems: Problems) -> None:
        self._problems = problems
        self._values = 0

    def value(self, node: yaml.Node, kind: inspect.Type, place: Place, about: str = "") -> Any:
        self._problems.lines.setdefault(place, node.start_mark.line + 1)
        self._count()
        match kind:
            case inspect.Metadata():
                described = (kind.extra_json_schema or {}).get("description", about)
                return self.value(node, kind.type, place, described)
            case inspect.UnionType():
                return None if _is_empty(node) else self.value(node, kind.types[0], place, about)
            case inspect.StructType():
                return self._section(node, kind, place)
            case inspect.DictType():
                return self._mapping(node, kind.value_type, place)
            case inspect.VarTupleType():
                return self._list(node, kind.item_type, place)
        return self._scalar(node, kind, place, about)

    def _count(self) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            raise ModelError(f"A model may hold at most {MAX_VALUES:,} values.", location=MODEL_FILE)

    def _section(self, node: yaml.Node, kind: inspect.StructType, place: Place) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        shorthand = getattr(kind.cls, "shorthand", None)
        if isinstance(node, yaml.MappingNode) or _is_empty(node):
            entries = self._entries(node, place)
        elif shorthand:
            entries = {shorthand: node}
        else:
            return self._wrong(place, f"{_name(place)} must hold keys.", f"It takes: {', '.join(fields)}.")
        values = {}
        for key, entry in entries.items():
            if key not in fields:
                self._wrong((*place, key), f"Unknown key {key!r} in {_name(place)}.", suggest(key, fields))
            elif (value := self.value(entry, fields[key].type, (*place, key))) is not _INVALID:
                values[fields[key].name] = value
        for key, field in fields.items():
            if field.required and field.name not in values:
                self._wrong((*place, key), f"{_name(place)} needs the key {key!r}.")
                values[field.name] = _placeholder(field.type)
        return kind.cls(**values)

    def _mapping(self, node: yaml.Node, item: inspect.Type, place: Place) -> Any:
        if isinstance(node, yaml.MappingNode) or _is_empty(node):
            entries = self._entries(node, place)
        elif takes_names(item):
            entries = self._entries(_as_mapping(node), place)
        else:
            return self._wrong(
                place, f"{_name(place)} must hold names, each followed by a colon and a value."
            )
        values = {key: self.value(entry, item, (*place, key)) for key, entry in entries.items()}
        return {key: value for key, value in values.items() if value is not _INVALID}

    def _list(self, node: yaml.Node, item: inspect.Type, place: Place) -> Any:
        nodes = node.value if isinstance(node, yaml.SequenceNode) else [] if _is_empty(node) else [node]
        values = [self.value(entry, item, (*place, index)) for index, entry in enumerate(nodes)]
        return tuple(value for value in values if value is not _INVALID)

    def _scalar(self, node: yaml.Node, kind: inspect.Type, place: Place, about: str) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            hint = "If it is text that holds ': ', a comma or brackets, put it in quotes."
            return self._wrong(place, f"{_name(place)} must be a single value.", hint)
        if _is_empty(node):
            return self._wrong(place, f"{_name(place)} needs a value.")
        text = node.value
        if isinstance(kind, inspect.LiteralType | inspect.BoolType):
            choices = {str(v): v for v in kind.values} if isinstance(kind, inspect.LiteralType) else _BOOLEANS
            if text.lower() in choices:
                return choices[text.lower()]
            return self._wrong(place, f"{_name(place)} cannot be {text!r}.", suggest(text, choices))
        if _NOT_TEXT.search(text):
            return self._wrong(place, f"{_name(place)} cannot be {text!r}.", "Remove the escape.")
        try:
            return msgspec.convert(text, _annotation(kind), strict=False)
        except msgspec.ValidationError:
            return self._wrong(place, f"{_name(place)} cannot be {text!r}.", _takes(kind, about))

    def _entries(self, node: yaml.Node, place: Place) -> dict[str, yaml.Node]:
        entries: dict[str, yaml.Node] = {}
        merged: list[yaml.Node] = []
        for key, entry in node.value or ():
            name, line = key.value, key.start_mark.line + 1
            if key.tag == _MERGE:
                merged += entry.value if isinstance(entry, yaml.SequenceNode) else [entry]
            elif not isinstance(key, yaml.ScalarNode) or _NOT_TEXT.search(name):
                self._wrong(place, f"A key in {_name(place)} must be a single name.")
            elif name in entries:
                self._problems.lines[(*place, name, line)] = line
                first = self._problems.lines[(*place, name)]
                hint = f"It is also on line {first}. Remove or rename one."
                self._wrong((*place, name, line), f"The key {name!r} is repeated in {_name(place)}.", hint)
            else:
                self._problems.lines[(*place, name)] = line
                entries[name] = entry
        return self._merged(merged, entries, place)

    def _merged(
        self, others: list[yaml.Node], entries: dict[str, yaml.Node], place: Place
    ) -> dict[str, yaml.Node]:
        """`entries`, and the keys of the mappings that `<<` brings in where it has none of its own."""
        for other in others:
            if not isinstance(other, yaml.MappingNode):
                self._wrong(place, f"In {_name(place)}, << must be followed by a mapping or its *alias.")
                continue
            for key, entry in other.value:
                self._count()
                if key.tag == _MERGE:
                    others += entry.value if isinstance(entry, yaml.SequenceNode) else [entry]
                elif isinstance(key, yaml.ScalarNode):
                    entries.setdefault(key.value, entry)
        return entries

    def _wrong(self, place: Place, message: str, hint: str | None = None) -> Any:
        self._problems.add(place, message, hint)
        return _INVALID


def takes_names(item: inspect.Type) -> bool:
    """Whether a mapping of `item` may be written as a list of names."""
    return isinstance(item, inspect.StructType) and bool(getattr(item.cls, "shorthand", None))


def _as_mapping(node: yaml.Node) -> yaml.MappingNode:
    """`[a, b: c]` as `{a: a, b: c}`."""
    pairs: list[tuple[yaml.Node, yaml.Node]] = []
    for entry in node.value if isinstance(node, yaml.SequenceNode) else [node]:
        pairs += entry.value if isinstance(entry, yaml.MappingNode) else [(entry, entry)]
    return yaml.MappingNode("", pairs)


def _is_empty(node: yaml.Node) -> bool:
    return bool(node.tag == _NULL and node.value == "")


def _name(place: Place) -> str:
    return ".".join(key for key in place if isinstance(key, str)) or "the model"


def _placeholder(kind: inspect.Type) -> Any:
    """What stands in for a missing value, so that the rest of the model can still be checked."""
    if isinstance(kind, inspect.Metadata):
        return _placeholder(kind.type)
    return {} if isinstance(kind, inspect.DictType) else () if isinstance(kind, inspect.VarTupleType) else ""


def _takes(kind: inspect.Type, about: str) -> str:
    """What a key takes: numbers by their limits, and text by the key's description."""
    if not isinstance(kind, inspect.IntType | inspect.FloatType):
        return about
    limits = {"from": kind.ge, "above": kind.gt, "up to": kind.le, "below": kind.lt}
    said = "".join(f" {word} {limit:,}" for word, limit in limits.items() if limit is not None)
    return f"It takes a {'whole number' if isinstance(kind, inspect.IntType) else 'number'}{said}."


def _annotation(kind: inspect.Type) -> Any:
    """The annotation of a scalar type, with its limits."""
    base = {inspect.IntType: int, inspect.FloatType: float}.get(type(kind), str)
    return Annotated[base, msgspec.Meta(**msgspec.structs.asdict(kind))]
