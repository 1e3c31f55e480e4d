"""Thresholds: reading them, finding one when none is given, and refusing one that gives too much.

A share is compared as the quotient of two counts. Division rounds correctly, so a quotient that equals
a threshold on paper equals it here: 7 / 25 meets 0.28, although 0.28 * 25 is a little over 7.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal, InvalidOperation
from typing import NoReturn, TypeVar

from starlode.warehouse.connection import memory_limit
from starlode.warehouse.errors import UsageError
from starlode.warehouse.text import counted

_BYTES_A_RESULT = 500  # of a limit on memory: a rule takes 150, and the libraries a share
MAX_RESULTS = min(10_000_000, (memory_limit() or 2**63) // _BYTES_A_RESULT)
DEFAULT_TOP = 100

_FIRST_LIMIT = 200_000  # on each trial while looking for the top results
_NEAR_ENOUGH = 1.2  # a threshold that fits is suggested once one this much lower is known not to

Share = float | str
T = TypeVar("T")


def read_share(value: Share, option: str) -> float:
    """A share from 0 to 1, written as 0.01 or 1%."""
    text = str(value).strip()
    try:
        number = Decimal(text.removesuffix("%").strip().replace(",", "."))
        share = float(number / 100 if text.endswith("%") else number)
    except (InvalidOperation, ArithmeticError):
        share = math.nan
    if not 0 <= share <= 1:
        raise UsageError(
            f"{text!r} is not a share from 0 to 1.", hint="Write it as 5% or as 0.05.", location=option
        )
    return share


def check_positive(**options: int | None) -> None:
    for name, value in options.items():
        if value is not None and not (value >= 1 and value < 2**63 and value == int(value)):
            option = "--" + name.replace("_", "-")
            raise UsageError(f"{value} is not a whole number of 1 or more.", location=option)


@dataclass(frozen=True)
class Threshold:
    """How frequent a pattern must be, and how many patterns there may be."""

    support: float | None
    count: int | None
    top: int | None
    max_results: int

    @classmethod
    def of(cls, support: Share | None, count: int | None, top: int | None, max_results: int) -> "Threshold":
        check_positive(min_count=count, top=top, max_results=max_results)
        if top is None and support is None and count is None:
            top = min(DEFAULT_TOP, max_results)
        if top is not None and top > max_results:
            raise UsageError(f"--top is above the limit of {max_results:,}.", hint="Raise --max-results too.")
        share = None if support is None else read_share(support, "--min-support")
        return cls(share, count and int(count), top and int(top), int(max_results))

    @property
    def is_given(self) -> bool:
        return self.support is not None or self.count is not None

    def min_count(self, total: int) -> int:
        """The least count that meets the threshold among `total` baskets or sequences."""
        least = math.ceil((self.support or 0) * total) - 1
        while total and least / total < (self.support or 0):
            least += 1
        return max(1, least, self.count or 1)

    def notes(self, found: int, total: int, what: str, besides: str = "") -> list[str]:
        """For a user who did not ask for the top ones: why there are none, or why just so many."""
        if not total:
            return ["There is nothing to mine."]
        if not found:
            wanted = f"a count of {self.min_count(total):,} in {total:,}" + f" and {besides}" * bool(besides)
            return [f"No {what} that was asked for has {wanted}."]
        if self.is_given or found < (self.top or 0):
            return []
        return [f"These are the {self.top} most frequent {what}s. For others, give --min-support or --top."]


def find_top(
    attempt: Callable[[int, int], T | None], size: Callable[[T], int], threshold: Threshold, total: int
) -> tuple[T, list[str]]:
    """Lower the count until `attempt(min_count, limit)` gives the top results, and return those with notes.

    `attempt` gives None past its limit. Trials start with a small one, so that overshooting costs little.
    """
    top, floor = threshold.top or 1, threshold.min_count(total)
    limit = min(threshold.max_results, _FIRST_LIMIT + 4 * top)
    too_many, too_few, best = floor - 1, total + 1, None
    while True:
        while too_few - too_many > 1:
            middle = (too_many + too_few) // 2
            found = attempt(middle, limit)
            if found is None:
                too_many = middle
            elif size(found) >= top:
                return found, []
            else:
                too_few, best = middle, found
        if too_many < floor or limit == threshold.max_results:
            break
        too_many, limit = floor - 1, threshold.max_results
    if best is None:
        best = attempt(too_few, limit)
        assert best is not None  # nothing is in more than all baskets
    if too_many < floor:
        return best, []
    return best, [
        f"Stopped at a count of {too_few:,}, short of the top {top:,}: "
        f"at {too_many:,} the search passes the limit of {limit:,} (--max-results)."
    ]


def refuse(
    fits: Callable[[int], bool],
    what: str,
    threshold: Threshold,
    total: int,
    narrow: str = "--max-size or --exclude",
) -> NoReturn:
    """Raise the error for a threshold that gives too many results, with a count that `fits`."""
    asked = threshold.min_count(total)
    low, high = asked, total + 1
    # A trial that fits is the quicker the higher it is, so the way down from the top is the cheap one.
    while high - low > 1 and high > low * _NEAR_ENOUGH:
        middle = max((low + high) // 2 if high < 3 * low else high // 2, low + 1)
        low, high = (low, middle) if fits(middle) else (middle, high)
    remedy = f"Narrow the search with {narrow}"
    if high <= total:
        remedy = (
            f"--min-count {high} (--min-support {_as_percent(high, threshold, total)}) fits. Or n{remedy[1:]}"
        )
    raise UsageError(
        f"A count of {asked:,} in {total:,} gives more than {counted(threshold.max_results, what)}.",
        hint=f"{remedy}, or raise --max-results.",
    )


def _as_percent(count: int, threshold: Threshold, total: int) -> str:
    """The shortest percentage that asks for exactly `count`."""
    digits = 1
    while True:
        percent = Context(digits, ROUND_FLOOR).divide(100 * count, total)
        if Threshold(float(percent / 100), None, None, threshold.max_results).min_count(total) == count:
            return f"{percent:f}%"
        digits += 1
