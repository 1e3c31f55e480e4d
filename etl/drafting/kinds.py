"""What a column is for, judged by its name and its values alone. Later stages compare columns."""

from enum import Enum, auto

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.names import terms
from starlode.etl.drafting.profile import Profile

_LONG_TEXT = 80  # characters, on average


class Kind(Enum):
    EMPTY = auto()
    UNSTORED = auto()  # passwords and binary data
    DETAIL = auto()  # addresses, phone numbers, long text
    JOINED = auto()  # a foreign key whose table is looked up
    DATE = auto()
    ID = auto()
    POSTCODE = auto()
    LEVEL = auto()
    QUANTITY = auto()
    AMOUNT = auto()
    NUMBER = auto()  # nothing is known against adding it up
    BALANCE = auto()
    PRICE = auto()
    RATE = auto()


SUMMED = frozenset({Kind.QUANTITY, Kind.AMOUNT, Kind.NUMBER, Kind.BALANCE})
MEASURED = SUMMED | {Kind.PRICE, Kind.RATE}
GROUPED = frozenset({Kind.ID, Kind.POSTCODE, Kind.LEVEL})


def kind_of(name: str, values: Profile) -> Kind:
    parts = terms(name) or ("",)
    fractional = values.is_number and not values.whole
    is_secret = parts[-1] in known.SECRET_NUMBER or (values.is_text and known.SECRET.among(parts[-2:]))
    if values.type == "BLOB" or is_secret:
        return Kind.UNSTORED
    if not values.filled:
        return Kind.EMPTY
    if not values.is_scalar:
        return Kind.DETAIL
    if values.is_date or _is_date_number(parts, values):
        return Kind.DATE
    if not fractional and _is_postcode(parts):
        return Kind.POSTCODE
    if not fractional and _is_contact(parts, values):
        return Kind.DETAIL
    is_document = len(parts) == 1 and parts[0] in known.DOCUMENT and parts[0] not in known.DEAL
    if not fractional and values.type != "BOOLEAN" and (is_named_as_id(parts) or is_document):
        return Kind.ID
    if values.is_number:
        return _kind_of_number(parts, values)
    if values.emails > 0.5 or values.length > _LONG_TEXT:
        return Kind.DETAIL
    is_code = values.codes > 0.95 and values.distinct > 20 and not known.NAME.among(parts)
    return Kind.ID if values.type == "UUID" or is_code else Kind.LEVEL


def _is_date_number(parts: tuple[str, ...], values: Profile) -> bool:
    """Whether it is named as a date and looks like YYYYMMDD."""
    named = known.DATE.among(parts) or "day" in parts
    return named and values.whole and values.within(19000101, 21001231) and 1 <= values.least % 100 <= 31


def _is_postcode(parts: tuple[str, ...]) -> bool:
    rest = [part for part in parts if part not in ("code", "codigo", "kod")]
    ambiguous = rest[-1:] == ["post"] or rest[-1:] == ["cap"]  # post_id, market_cap
    return (
        bool(rest) and rest[-1] in known.POSTCODE and (not ambiguous or "code" in parts or parts == ("cap",))
    )


def _is_contact(parts: tuple[str, ...], values: Profile) -> bool:
    rest = [
        part for part in parts if part not in known.NUMBER and part.rstrip("0123456789") not in ("", "line")
    ]
    return bool(rest) and rest[-1] in known.CONTACT and (values.is_text or values.within(10**6, 10**16))


def is_named_as_id(parts: tuple[str, ...]) -> bool:
    if parts[-1] in known.ID or parts[0] in known.ID or all(part in known.POSITION for part in parts):
        return True
    if parts[-1] in known.NUMBER:
        return parts != ("n",) and not known.CALENDAR.among(parts) and not known.TOTAL.among(parts)
    return parts[0] in known.NUMBER and (parts[-1] in known.DOCUMENT or parts[-1] in known.LEVEL)


def _kind_of_number(parts: tuple[str, ...], values: Profile) -> Kind:
    money = any(words.among(parts) for words in (known.SALES, known.COST, known.AMOUNT))
    named = [part for part in parts if part not in known.NUMBER] or [""]
    if values.whole and (parts[-1] in known.CHOICE or parts[-1] in known.GROUP):
        return Kind.LEVEL  # a cost centre or a price group, whatever its first word
    if (
        "per" in parts
        or known.RATE.among(parts[-1:] if money else parts)
        or parts[0] in ("avg", "average", "pct")
    ):
        return Kind.RATE
    if known.PRICE.among(parts):
        return Kind.AMOUNT if known.TOTAL.among(parts) else Kind.PRICE
    if known.UNIT.among(parts) and not known.TOTAL.among(parts) and len(parts) > 1:
        return Kind.QUANTITY if "sales" in parts or known.QUANTITY.among(parts) else Kind.PRICE
    if known.BALANCE.among(parts):
        return Kind.BALANCE
    if known.QUANTITY.among(parts):
        return Kind.QUANTITY
    if money:
        return Kind.AMOUNT
    if not values.whole and values.within(-1, 1):
        return Kind.RATE
    if known.RATE_OR_AMOUNT.among(parts):
        # Percentages come in a few steps; amounts vary with each sale.
        few = values.distinct <= min(12, max(3, values.filled // 2))
        return Kind.RATE if values.within(0, 100) and few else Kind.AMOUNT
    if values.whole and (named[-1] in known.LEVEL or named[0] in known.CALENDAR):
        return Kind.LEVEL
    return _kind_by_values(values) if values.whole else Kind.NUMBER


def _kind_by_values(values: Profile) -> Kind:
    """The kind of a column of whole numbers whose name says nothing."""
    if values.least is None or values.filled < 10:
        return Kind.NUMBER
    span = int(values.greatest - values.least) + 1
    if values.within(1900, 2100) and span <= 4 * values.distinct:
        return Kind.LEVEL  # years
    counts_rows = values.is_unique and span < 1.5 * values.distinct
    serial = values.least >= 1000 and span < 1.5 * values.distinct and span < values.least and span > 5
    one_width = values.least >= 10**4 and len(str(int(values.least))) == len(str(int(values.greatest)))
    # Codes of one width recur, are long, or use the whole width. Round figures are amounts in any case.
    is_spread = values.greatest > 5 * values.least
    coded = one_width and (values.distinct < values.filled / 2 or values.least >= 10**8 or is_spread)
    is_round = values.least % 100 == values.greatest % 100 == 0
    return Kind.ID if counts_rows or serial or (coded and not is_round) else Kind.NUMBER
