"""A parameter's bytes as a SQL constant, so that the planner sees its value as it would a literal's."""

import re
import struct
import uuid
from decimal import Decimal, InvalidOperation

from starlode.server import types
from starlode.server.encoding import EPOCH_DAYS, EPOCH_MICROSECONDS, NEGATIVE
from starlode.server.errors import SqlError, State
from starlode.server.types import Type
from starlode.server.wire import Fields, decode
from starlode.warehouse.quoting import literal

_MAX_DIGITS = 38
_NUMBER_FORMATS = {
    types.BOOL: "?",
    types.INT2: "h",
    types.INT4: "i",
    types.INT8: "q",
    types.OID: "I",
    types.FLOAT4: "f",
    types.FLOAT8: "d",
}
_NOT_FINITE = {0xC000: "NaN", 0xD000: "Infinity", 0xF000: "-Infinity"}
_ARRAY_ITEM = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*+)"|([^",{}]++))\s*(?:,|$)', re.DOTALL)


def parameter_sql(type: Type, value: bytes | None, is_binary: bool) -> str:
    if value is None:
        return f"CAST(NULL AS {type.sql})" if type.sql else "NULL"
    if not is_binary:
        return constant(type, decode(value))
    try:
        return _from_binary(type, value)
    except (struct.error, ValueError, SqlError):
        message = f"incorrect binary data format in a parameter of type {type.title}"
        raise SqlError(State.INVALID_BINARY_REPRESENTATION, message) from None


def constant(type: Type, text: str) -> str:
    """The SQL of a value that is written as PostgreSQL reads it."""
    if type.element:
        items = ("NULL" if item is None else constant(type.element, item) for item in array_items(text))
        return _array(type, list(items))
    try:
        if type is types.NUMERIC:
            return _decimal(Decimal(text))
        if type is types.BYTEA and text.startswith("\\x"):
            return _from_binary(type, bytes.fromhex(text[2:]))
        if type in (types.INT2, types.INT4, types.INT8, types.OID):
            text = str(int(text))  # DuckDB would round 1.5
    except (InvalidOperation, ValueError):
        raise _unreadable(type.title, text) from None
    if type is types.DATE:
        text = re.sub(r" [+-][\d:]+$", "", text)  # pgjdbc adds its time zone
    if type is types.BOOL:
        text = {"on": "true", "off": "false"}.get(text.lower(), text)
    return f"CAST({literal(text)} AS {type.sql})" if type.sql else literal(text)


def array_items(text: str) -> list[str | None]:
    """The items of a one-dimensional array, such as {a,"b c",NULL}."""
    inner, items, position = text.strip()[1:-1].strip(), [], 0
    while match := _ARRAY_ITEM.match(inner, position):
        item = match[2].strip() if match[1] is None else re.sub(r"(?s)\\(.)", r"\1", match[1])
        items.append(None if match[1] is None and item.upper() == "NULL" else item)
        position = match.end()
    if position < len(inner) or not re.fullmatch(r"(?s)\{.*\}", text.strip()):
        raise _unreadable("array", text)
    return items


def _from_binary(type: Type, value: bytes) -> str:
    if type.element:
        fields = Fields(value)
        dimensions, _has_nulls, _oid = fields.integer(), fields.integer(), fields.integer()
        count, _first_index = (fields.integer(), fields.integer()) if dimensions == 1 else (0, 1)
        items = [parameter_sql(type.element, fields.value(), True) for _ in range(count)]
        fields.end()
        return _array(type, items)
    if type in _NUMBER_FORMATS:
        return constant(type, str(*struct.unpack(f"!{_NUMBER_FORMATS[type]}", value)))
    match type:
        case types.NUMERIC:
            count, weight, sign, scale = struct.unpack_from("!HhHH", value)
            digits = "".join(f"{group:04}" for group in struct.unpack(f"!{count}H", value[8:]))
            number = Decimal(f"{'-' * (sign == NEGATIVE)}0{digits}E{4 * (weight + 1 - count)}")
            return constant(type, _NOT_FINITE.get(sign) or format(number, f".{scale}f"))
        case types.DATE | types.TIMESTAMP | types.TIMESTAMPTZ:
            [count] = struct.unpack("!i" if type is types.DATE else "!q", value)
            if abs(count) >= 2 ** (8 * type.size - 1) - 1:
                return constant(type, "infinity" if count > 0 else "-infinity")
            if type is types.DATE:
                return f"(DATE '1970-01-01' + {count + EPOCH_DAYS})"
            return f"make_{type.name}({count + EPOCH_MICROSECONDS})"
        case types.TIME:
            return "(TIME '00:00' + to_microseconds({}))".format(*struct.unpack("!q", value))
        case types.INTERVAL:
            return "(to_microseconds({}) + to_days({}) + to_months({}))".format(*struct.unpack("!qii", value))
        case types.UUID:
            return constant(type, str(uuid.UUID(bytes=value)))
        case types.BYTEA:
            return f"unhex('{value.hex()}')"
    return constant(type, decode(value))


def _decimal(number: Decimal) -> str:
    """With its own scale, since a wider type would be passed on to whatever is computed from it."""
    exponent = number.as_tuple().exponent
    if isinstance(exponent, int):
        scale = max(-exponent, 0)
        if (precision := max(number.adjusted() + 1, 1) + scale) <= _MAX_DIGITS:
            return f"CAST('{number:f}' AS DECIMAL({precision}, {scale}))"
    return f"CAST('{number}' AS DOUBLE)"


def _array(type: Type, items: list[str]) -> str:
    listed = f"[{', '.join(items)}]"
    return listed if items and type.element is types.NUMERIC else f"CAST({listed} AS {type.sql})"


def _unreadable(title: str, text: str) -> SqlError:
    return SqlError(
        State.INVALID_TEXT_REPRESENTATION, f'invalid input syntax for type {title}: "{text[:100]}"'
    )
