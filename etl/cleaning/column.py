"""One column under cleaning, with what its steps need to know."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Context, Decimal, InvalidOperation

from starlode.etl.cleaning.fitted import Values
from starlode.etl.cleaning.pipeline import Pipeline
from starlode.etl.values import is_exact, is_number
from starlode.warehouse.errors import ModelError
from starlode.warehouse.model.cleaning import ColumnRules
from starlode.warehouse.quoting import identifier, literal

PLACES = 4  # the decimals to which a mean, fence or edge of exact numbers is rounded, at the least
_WIDE = Context(prec=60)


def plain(number: Decimal | float | str) -> Decimal:
    """`number` without trailing zeros."""
    return Decimal(format(Decimal(str(number)).normalize(_WIDE), "f"))


@dataclass(frozen=True)
class Column:
    rows: Pipeline
    name: str
    key: str  # as the model spells it
    rules: ColumnRules
    upstream: object  # the other rules that decide which values reach this column's steps

    @property
    def sql(self) -> str:
        return identifier(self.name)

    @property
    def kind(self) -> str:
        return self.rows.types[self.name]

    @property
    def numbers(self) -> str:
        """A subquery of the finite values, as `x`."""
        return f"(SELECT {self.sql} AS x FROM ({self.rows.sql}) WHERE isfinite({self.sql}))"

    def error(self, step: str, message: str, hint: str | None = None) -> ModelError:
        return self.rows.error(("columns", self.key, step), message, hint)

    def need_numbers(self, step: str) -> None:
        if not is_number(self.kind):
            hint = "If a marker such as n/a makes it text, list the marker under the source's `nulls`."
            message = f"`{step}` needs numbers, but {self.name} is {self.kind}."
            raise self.error(step, message, hint if self.kind == "VARCHAR" else None)

    def fit(self, step: str, estimate: Callable[[], Iterable[Iterable[object]]]) -> Values:
        """Values are fitted again only when this step's rule changes, or one before it."""
        fields = ColumnRules.__struct_fields__
        rules = [getattr(self.rules, name) for name in fields[: fields.index(step) + 1]]
        return self.rows.fit(f"{step}:{self.name.casefold()}", (self.upstream, rules), estimate)

    def rounded(self, number: float | Decimal) -> Decimal:
        """A statistic, cut to a length that exact numbers can hold."""
        if not is_exact(self.kind):
            return plain(f"{number:.12g}")
        scale = int(self.kind.partition(",")[2].rstrip(")") or 0)
        return plain(f"{number:.{max(PLACES, scale)}f}")

    def constant(self, text: str | Decimal | float | None) -> str:
        """`text` as a value for this column. An exact number widens the column rather than being rounded."""
        if text is not None and is_exact(self.kind):
            return literal(plain(text))
        return f"CAST({literal(None if text is None else str(text))} AS {self.kind})"

    def holds(self, text: str) -> bool:
        """Whether `constant` can make a value of `text`."""
        if is_exact(self.kind):
            try:
                number = Decimal(text)
            except InvalidOperation:
                return False
            return number.is_finite() and abs(number.adjusted()) < 38
        probe = f"SELECT TRY_CAST({literal(text)} AS {self.kind}) IS NOT NULL"
        return self.kind == "VARCHAR" or bool(self.rows.fetch(probe)[0][0])

    def given(self, step: str, text: str) -> str:
        """A value that the model gives for this column."""
        if not self.holds(text):
            raise self.error(step, f"{self.name} is {self.kind}, so it cannot hold {text!r}.")
        return self.constant(text)
