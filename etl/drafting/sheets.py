"""Finding the sheets of a workbook that are named for one period after another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from starlode.etl.drafting import vocabulary as known
from starlode.etl.drafting.names import terms

_TOKEN = re.compile(r"\d+|[^\W\d_]+")


@dataclass(frozen=True)
class Series:
    sheets: list[str]
    title: str  # the words that their names share
    pattern: str
    others: list[str]  # sheets that the pattern matches too


def sheet_series(sheets: Sequence[str]) -> Iterator[Series]:
    """`Jan` and `Feb` are a series, which `Q1` is no part of. `Sheet1` and `Sheet2` may be anything."""
    shapes = defaultdict(list)
    for sheet in sheets:
        if shape := _shape(sheet):
            shapes[shape].append(sheet)
    for shape, own in shapes.items():
        if len(own) > 1:
            shared = [token for token in shape if token.isalpha() and token not in known.PERIOD_PREFIX]
            pattern = "*".join(["", *shared, ""]).removeprefix("*" if shape[0] in shared else "")
            others = [s for s in sheets if s not in own and fnmatchcase(s.casefold(), pattern)]
            yield Series(own, " ".join(shared), pattern, others)


def _shape(sheet: str) -> tuple[str, ...] | None:
    """The name with each month and number blanked, if it tells a period."""
    tokens = _TOKEN.findall(sheet.casefold())
    shape = tuple("#" if token.isdigit() else "@" if _is_month(token) else token for token in tokens)
    is_counted = set(shape) == {"#"} or ("#" in shape and known.PERIOD_PREFIX.among(shape))
    has_year = any(re.fullmatch(r"(19|20)\d\d(\d\d){0,2}", token) for token in tokens)
    return shape if "@" in shape or is_counted or has_year else None


def _is_month(word: str) -> bool:
    return any(names.among(terms(word)) for names in known.MONTH_NAMES)
