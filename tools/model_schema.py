"""The JSON Schema of the model file, derived from the sections' annotations."""

from inspect import cleandoc
from typing import Any

from msgspec import inspect

from starlode.warehouse.model.model import Model
from starlode.warehouse.model.parse import takes_names

Schema = dict[str, Any]


def model_schema() -> Schema:
    sections: dict[str, Schema] = {}
    root = _schema(inspect.type_info(Model), sections)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "starlode.yaml",
        **root,
        "$defs": sections,
    }


def _schema(kind: inspect.Type, sections: dict[str, Schema]) -> Schema:
    """With every short spelling that the parser takes. An editor's YAML reads 007 and NO as no text."""
    match kind:
        case inspect.Metadata():
            return _schema(kind.type, sections) | (kind.extra_json_schema or {})
        case inspect.UnionType():
            return {"anyOf": [_schema(kind.types[0], sections), {"type": "null"}]}
        case inspect.StructType():
            sections.setdefault(kind.cls.__name__, _section(kind, sections))
            return {"$ref": f"#/$defs/{kind.cls.__name__}"}
        case inspect.VarTupleType():
            item = _schema(kind.item_type, sections)
            return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}
        case inspect.DictType():
            mapping = {"type": ["object", "null"], "additionalProperties": _schema(kind.value_type, sections)}
            name = _schema(inspect.StrType(), sections)
            names = [{"type": "array", "items": {"anyOf": [name, mapping]}}, name]
            return {"anyOf": [mapping, *names]} if takes_names(kind.value_type) else mapping
        case inspect.LiteralType():
            return {"enum": [*kind.values, *([False] if "off" in kind.values else [])]}
        case inspect.BoolType():
            return {"enum": [True, False, "yes", "no", "on", "off"]}
        case inspect.IntType() | inspect.FloatType():
            limits = {
                "minimum": kind.ge,
                "maximum": kind.le,
                "exclusiveMinimum": kind.gt,
                "exclusiveMaximum": kind.lt,
            }
            number = "integer" if isinstance(kind, inspect.IntType) else "number"
            return {"type": number} | {name: limit for name, limit in limits.items() if limit is not None}
        case inspect.StrType():
            return {"type": ["string", "number", "boolean"]} | (
                {"pattern": kind.pattern} if kind.pattern else {}
            )
    raise TypeError(f"no schema for {kind}")


def _section(kind: inspect.StructType, sections: dict[str, Schema]) -> Schema:
    keys = {field.encode_name: _schema(field.type, sections) for field in kind.fields}
    required = [field.encode_name for field in kind.fields if field.required]
    full = {
        "type": "object" if required else ["object", "null"],
        "properties": keys,
        "required": required,
        "additionalProperties": False,
    }
    shorthand = getattr(kind.cls, "shorthand", None)
    about = {"description": cleandoc(kind.cls.__doc__ or "")}
    return about | ({"anyOf": [full, keys[shorthand]]} if shorthand else full)
