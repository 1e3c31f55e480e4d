"""How a measure's numbers are written."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

Number = int | float | Decimal

_NAMED = {"percent": "#,##0.0%", "integer": "#,##0", "money": "#,##0.00"}
_PATTERN = re.compile(r"([^#0]*)(#,##)?0(?:\.(0+))?([^#0]*)")
_MOST_PLACES = 6
_WIDEST_FLOAT = 1e18  # digits beyond these would only be noise
_AS_IN_A_SPREADSHEET = Context(prec=400, rounding=ROUND_HALF_UP)


@dataclass(frozen=True)
class NumberFormat:
    places: int | None  # None for scientific notation
    grouped: bool = True
    prefix: str = ""
    suffix: str = ""

    def __call__(self, value: Number) -> str:
        if self.places is None or (isinstance(value, float) and not abs(value) < _WIDEST_FLOAT):
            return f"{value:.3g}"
        exact = Decimal(str(value))  # by its text, so that the float 2.675 rounds up, as it reads
        if "%" in self.prefix + self.suffix:
            exact = exact.scaleb(2, _AS_IN_A_SPREADSHEET)
        rounded = exact.quantize(Decimal(1).scaleb(-self.places), context=_AS_IN_A_SPREADSHEET)
        digits = format(rounded.copy_abs(), ",f" if self.grouped else "f")
        return f"{'-' if rounded < 0 else ''}{self.prefix}{digits}{self.suffix}"

    @property
    def for_spreadsheet(self) -> str:
        if self.places is None:
            return "0.00E+00"
        prefix, suffix = (re.sub("[^%]", r"\\\g<0>", text) for text in (self.prefix, self.suffix))
        return f"{prefix}{'#,##' * self.grouped}0{'.' * bool(self.places)}{'0' * self.places}{suffix}"


def is_number(value: object) -> bool:
    return type(value) in (int, float, Decimal)


def number_format(stated: str | None, values: Iterable[Number]) -> NumberFormat:
    """The format that the model states, or else one that suits all of a measure's `values`."""
    if stated and (parts := _PATTERN.fullmatch(_NAMED.get(stated, stated))):
        prefix, grouping, zeros, suffix = parts.groups()
        return NumberFormat(len(zeros or ""), bool(grouping), prefix, suffix)
    return NumberFormat(_places([value for value in values if math.isfinite(value)]))


def _places(values: list[Number]) -> int | None:
    """Two, or as many more as give a typical value three digits and the smallest one."""
    if values and isinstance(values[0], Decimal) and (scale := -int(values[0].as_tuple().exponent)) <= 2:
        return scale
    if all(value == int(value) for value in values):
        return 0
    sizes = sorted(abs(float(value)) for value in values if value)
    visible = [size for size in sizes if size >= 10**-_MOST_PLACES]
    if not visible:
        return None
    smallest, typical = (math.floor(math.log10(size)) for size in (visible[0], visible[len(visible) // 2]))
    return min(max(2, 2 - typical, -smallest), _MOST_PLACES)
