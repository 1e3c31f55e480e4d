"""`wh.mine`: the miners of `starlode.mining`, reading the warehouse."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, cast

from starlode import mining
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result

if TYPE_CHECKING:
    from starlode.api.warehouse import Warehouse
    from starlode.mining.analysis import Analysis

_ON_SPARK = ("itemsets", "rules", "iceberg")


class Mine:
    """Each method takes the options of the like-named function in `starlode.mining`, with levels for columns.

    `fact=NAME` chooses among facts that all have those levels. `save=NAME` keeps the result as
    a table that SQL can read. Where the engine is Spark, `itemsets`, `rules` and `iceberg` run there.
    """

    def __init__(self, warehouse: "Warehouse") -> None:
        self._warehouse = warehouse

    def itemsets(self, **options: Any) -> Result:
        """What many baskets hold: `basket="sales.order_id", item="product", min_support=0.01`."""
        return self.run("itemsets", **options)

    def rules(self, **options: Any) -> Result:
        """Which items make which others likely: the options of `itemsets`, and `min_confidence=0.5`."""
        return self.run("rules", **options)

    def baskets(self, **options: Any) -> Result:
        """The baskets behind an itemset or a rule: `basket=..., item=..., require=["Tent", "Lantern"]`."""
        return self.run("baskets", **options)

    def sequences(self, **options: Any) -> Result:
        """What follows what: `entity="customer", item="product.category", min_support=0.02`."""
        return self.run("sequences", **options)

    def iceberg(self, *measures: str, **options: Any) -> Result:
        """The cells with enough facts: `"revenue", by=["product.category", "date.month"], min_count=100`."""
        return self.run("iceberg", *measures, **options)

    def gradients(self, measure: str, **options: Any) -> Result:
        """Neighbouring cells between which `measure` changes sharply: `"margin", by=[...], min_ratio=2`."""
        return self.run("gradients", measure, **options)

    def profile(self, *features: str, **options: Any) -> "Analysis":
        """Each attribute's kind, centre, spread and shape: `"revenue", "orders", by="customer"`."""
        return cast("Analysis", self.run("profile", *features, **options))

    def contrast(self, *features: str, **options: Any) -> "Analysis":
        """What sets a slice apart: `slice="customer.country=France"`, and `against=` if not the rest."""
        return cast("Analysis", self.run("contrast", *features, **options))

    def why(self, measure: str, **options: Any) -> "Analysis":
        """The members behind a change: `"revenue", slice="date=2024-03", against="date=2023-03"`."""
        return cast("Analysis", self.run("why", measure, **options))

    def classify(self, *features: str, **options: Any) -> "Analysis":
        """Rules that predict a class: `"revenue", "orders", by="customer", target="customer.segment"`."""
        return cast("Analysis", self.run("classify", *features, **options))

    def regress(self, *features: str, **options: Any) -> "Analysis":
        """A model that predicts a number: `"orders", "units", by="customer", target="profit"`."""
        return cast("Analysis", self.run("regress", *features, **options))

    def cluster(self, *features: str, **options: Any) -> "Analysis":
        """Groups of members that are alike: `"recency(date)", "revenue", by="customer", save="tier"`."""
        return cast("Analysis", self.run("cluster", *features, **options))

    def outliers(self, *features: str, **options: Any) -> "Analysis":
        """Unusual rows, members or cells, each with its reason: `"revenue", by="sales.order_id"`."""
        return cast("Analysis", self.run("outliers", *features, **options))

    def forecast(self, measure: str, **options: Any) -> "Analysis":
        """The next periods, with intervals: `"revenue", time="date.month", horizon=6`."""
        return cast("Analysis", self.run("forecast", measure, **options))

    def run(
        self,
        method: str,
        /,
        *arguments: Any,
        fact: str | None = None,
        data: Any = None,
        save: str | None = None,
        **options: Any,
    ) -> Result:
        """Call the miner `method` on the warehouse, or on other `data` whose result is to be saved there."""
        miner = getattr(mining, method)  # first, since it chooses how Arrow allocates
        from starlode.api.keeping import keep
        from starlode.api.sql import check_table_name
        from starlode.mining.inputs.warehouse import WarehouseSource

        cube = self._warehouse.cube()
        if save is not None:
            check_table_name(cube.snapshot, save)
        with ExitStack() as cleanup:
            source = WarehouseSource(cube, fact) if data is None else data
            if data is None and cube.spark and method in _ON_SPARK:
                _check_for_spark(options)
                cleanup.enter_context(cube.cluster(()).running())
                source = WarehouseSource(cube, fact, on_spark=cleanup)
            result: Result = miner(source, *arguments, **options)
        if save is not None:
            given = [
                *map(repr, arguments),
                *(f"{name}={value!r}" for name, value in options.items() if value),
            ]
            call = f"mine.{method}({', '.join(given)})"
            result.notes += (keep(self._warehouse.store, cube, save, result, call),)
        return result


def _check_for_spark(options: dict[str, Any]) -> None:
    """These options need the baskets on this machine."""
    for name, default in (("method", "auto"), ("show_candidates", False), ("drill_through", None)):
        if options.get(name, default) != default:
            raise UsageError(
                f"--{name.replace('_', '-')} does not run on Spark.",
                hint="Leave it out, or use --engine duckdb.",
            )
