"""Reading the words in a column's name, and making plain names of them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from starlode.etl.drafting import vocabulary

_HUMP = re.compile(r"(?<=[a-zß-ÿ])(?=[A-ZÀ-Þ])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# The endings of names that are written as one word, such as customerid or Bestellnummer.
_GLUED = re.compile(
    r"(.{3,}?)(nummer|number|nr|code|date|datum|name)|(.{4,}?)(key|(?<![aeul])id|(?<=[^p]e)id|(?<=[^a]l)id)"
    r"|(.+?)(编号|代码|番号|コート|名称|日期|(?<=[^\0-\u2e7f])id)"
)


@cache
def words(name: str) -> tuple[str, ...]:
    """The lower-case words of `name`, as they are spelt."""
    spaced = _HUMP.sub(" ", unicodedata.normalize("NFC", name)).replace("%", " pct ").replace("#", " no ")
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


@cache
def terms(name: str) -> tuple[str, ...]:
    """The words of `name` as the vocabulary has them: unaccented, and parted from a glued ending."""
    found: list[str] = []
    for word in words(name):
        letters = unicodedata.normalize("NFKD", word.replace("ß", "ss").replace("ł", "l"))
        bare = unicodedata.normalize("NFC", "".join(c for c in letters if not unicodedata.combining(c)))
        glued = _GLUED.fullmatch(bare)
        found += filter(None, glued.groups()) if glued else [bare]
    return tuple(found)


@cache
def subject(name: str) -> tuple[str, ...]:
    """What a column identifies or a table holds: `customer` for both CustomerID and dim_customer."""
    noise = (vocabulary.ID, vocabulary.NUMBER, vocabulary.TABLE_NOISE)
    return tuple(term for term in terms(name) if not any(term in kind for kind in noise) and term != "de")


@cache
def roots(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Words without the endings in which a plural differs, to compare them by."""
    return tuple(re.sub(r"(?<=...)[aeiouysn]+$", "", part) for part in parts)


def about_same(name: str, other: str) -> bool:
    return bool(subject(name)) and roots(subject(name)) == roots(subject(other))


def singular(name: str) -> str:
    for plural, ending in (("ies", "y"), ("(?<=ss|ch|sh|.x)es", ""), ("(?<=[^sui])s", "")):
        if (shorter := re.sub(f"(?<=..){plural}$", ending, name)) != name:
            return shorter
    return name


def plural(name: str) -> str:
    """English document names take an s; any other name is counted with a suffix."""
    if name.rpartition("_")[2] in _ENGLISH_DOCUMENTS:
        return re.sub("y$", "ie", name) + "s"
    return f"{name}_count"


_ENGLISH_DOCUMENTS = frozenset(
    {"order", "invoice", "receipt", "transaction", "ticket", "booking", "shipment", "delivery", "visit"}
)


def plain_name(parts: Sequence[str], otherwise: str = "column") -> str:
    """A name that the model accepts."""
    name = "_".join(parts) or otherwise
    return name if name[0].isalpha() else f"{otherwise}_{name}"


def without(parts: tuple[str, ...], prefix: tuple[str, ...]) -> tuple[str, ...]:
    """`parts` less a leading `prefix`, if anything is left."""
    starts = len(parts) > len(prefix) and roots(parts[: len(prefix)]) == roots(prefix)
    return tuple(parts[len(prefix) :] if starts and parts[len(prefix)][0].isalpha() else parts)


class Namer:
    """Gives out names, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.casefold() for name in taken}

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._taken

    def take(self, *choices: str) -> str:
        """The first of `choices` that is free, or else the last with a number."""
        numbered = (f"{choices[-1]}_{n}" for n in range(2, len(self._taken) + 3))
        name = next(choice for group in (choices, numbered) for choice in group if choice not in self)
        self._taken.add(name.casefold())
        return name
