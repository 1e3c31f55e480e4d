"""Choosing what a dimension shows for a member, and naming attributes."""

from collections.abc import Sequence

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.kinds import Kind
from starlode.etl.drafting.names import plain_name, roots, subject, without, words
from starlode.etl.drafting.table import Column

_FILLERS = ("english", "full", "display", "the")


def label_of(noun: str, columns: Sequence[Column], members: int) -> list[Column]:
    """The column that names each member of `noun`, or a person's first and last names, or none."""
    texts = [c for c in columns if c.values.is_text and c.kind in (Kind.LEVEL, Kind.ID, Kind.DETAIL)]
    levels = [c for c in texts if c.kind is Kind.LEVEL or known.NAME.among(c.terms)]
    person = [
        column
        for part in (known.FIRST_NAME, known.LAST_NAME)
        for column in levels
        if "".join(without(column.terms, subject(noun))) in part
    ]
    plain = [c for c in levels if is_plain_name(c, noun) and (len(person) < 2 or "title" not in c.terms)]
    # In French, Spanish and Italian the word for a name also means one of its two parts.
    if len(person) == 1 and plain and plain[0].terms[-1] in ("nom", "nombre", "nome", "name"):
        person = [*person, plain[0]] if "".join(person[0].terms) in known.FIRST_NAME else [plain[0], *person]
    elif plain:
        return [min(plain, key=lambda column: (column.kind is Kind.DETAIL, "name" not in column.terms))]
    if len(person) == 2:
        return person
    distinct = [
        column
        for column in levels
        if column.kind is Kind.LEVEL and column.values.distinct >= 0.8 * members and not is_grouping(column)
    ]
    return sorted(distinct, key=lambda column: not known.NAME.among(column.terms))[:1]


def is_plain_name(column: Column, noun: str) -> bool:
    """Whether it is called no more than `name`, `product` or `product name`."""
    about = roots(subject(noun))
    rest = [term for term in column.terms if term not in _FILLERS and roots((term,))[0] not in about]
    is_own = all(term in known.NAME or term in ("de", "del", "du") for term in rest)
    return is_own and (bool(rest) or len(column.terms) >= len(about))


def is_name_part(column: Column) -> bool:
    kinds = (known.FIRST_NAME, known.LAST_NAME, known.NAME_PART)
    return any("".join(column.terms[-2:]) in kind or column.terms[-1] in kind for kind in kinds)


def place_rank(column: Column) -> int | None:
    """0 for a continent, and so on down to a city."""
    parts = [term for term in column.terms if term not in known.NAME and term not in _FILLERS]
    if not column.values.is_text or not parts or not (parts[-1] in known.REGION or _ranks(parts[-1:])):
        return None
    ranks = _ranks(parts)
    is_status = parts[-1] == "state" and (known.DOCUMENT.among(parts) or column.values.distinct < 2)
    return None if is_status or not ranks else ranks[0]


def _ranks(parts: Sequence[str]) -> list[int]:
    return [rank for part in parts for rank, kind in enumerate(known.PLACES) if part in kind]


def is_place(column: Column) -> bool:
    is_region = known.REGION.among(column.terms) and column.kind is Kind.LEVEL
    return is_region or place_rank(column) is not None


def is_grouping(column: Column) -> bool:
    """Whether its name says that it gathers other things."""
    return is_place(column) or known.GROUP.among(column.terms)


def qualifier(column: Column) -> tuple[str, ...]:
    """Whose place it is: `billing`, of BillingCity."""
    kinds = (*known.PLACES, known.REGION, known.POSTCODE, known.NAME, known.ID)
    return tuple(t for t in column.terms if t not in _FILLERS and not any(t in kind for kind in kinds))


def attribute_names(column: Column, owner: str) -> list[str]:
    """Names for `column` in the dimension `owner`, shortest first."""
    full = tuple(word for word in words(column.own_name) if word not in ("english", "the"))
    short = without(full, subject(owner))
    if len(short) > 1 and short[-1] == "name" and not is_name_part(column) and short[0] != "full":
        short = short[:-1]
    if (
        is_place(column)
        and _ranks(short[:1])
        and all(_ranks([word]) or word in known.REGION for word in short)
    ):
        short = short[:1]  # Country/Region
    return [plain_name(short), plain_name(full), plain_name((column.origin, *full))]
