"""The options of the methods that count items: itemsets, rules, baskets and sequences."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from starlode.cli.groups import group
from starlode.cli.mine.method import INPUT, THRESHOLDS, Fact, Method, MinSupport, from_file, result_limit
from starlode.cli.options import Engine, Texts, flag, option
from starlode.cli.output import OUTPUT, Rows, RowsAndChart
from starlode.warehouse.results.result import Result

_WHICH = "Which patterns"
_GLANCE_ROWS = 30
_FURTHER_MEASURES = {"leverage", "conviction", "kulczynski", "imbalance", "p_value"}

Basket = Annotated[Texts, option("LEVEL", "What makes a basket. Repeats. Default: each row is one.", INPUT)]
Measure = Annotated[str | None, option("MEASURE", "Add up this measure, such as revenue.", OUTPUT)]


@group
class _Items(Method):
    file: Annotated[
        Path | None,
        from_file("A table whose columns stand for levels; without --item, one list of items a line."),
    ] = None
    fact: Fact = None
    item: Annotated[Texts, option("LEVEL", "The level whose members are the items. Repeats.", INPUT)] = None
    band: Annotated[
        Texts, option("LEVEL=N|EDGES", "Cut a number into N bands, or at edges: price=10,50. Repeats.", INPUT)
    ] = None
    require: Annotated[Texts, option("ITEM", "An item that must be there. Repeats.", _WHICH)] = None


@group
class _Frequent(_Items):
    exclude: Annotated[Texts, option("ITEM", "An item or level to leave out. Repeats.", _WHICH)] = None
    min_size: Annotated[int | None, option("N", "The fewest items.", _WHICH)] = None
    max_size: Annotated[int | None, option("N", "The most items.", _WHICH)] = None
    min_support: MinSupport = None
    min_count: Annotated[int | None, option("N", "The same, as a count.", THRESHOLDS)] = None
    top: Annotated[int | None, option("N", "Only the top N. With no threshold, 100.", THRESHOLDS)] = None
    max_results: Annotated[int | None, result_limit("10 million")] = None


@group
class _InBaskets(_Frequent):
    basket: Basket = None
    method: Annotated[
        Literal["auto", "memory", "apriori"] | None,
        option(None, "apriori runs in SQL; auto, the default, takes it for baskets larger than memory."),
    ] = None
    engine: Engine = None


@group
class Itemsets(_InBaskets):
    """Find sets of items that many baskets hold.

    Example: starlode mine itemsets --basket sales.order_id --item product --min-support 1%
    """

    closed: Annotated[bool, flag("--closed", "Only those with no superset of the same count.", _WHICH)] = (
        False
    )
    maximal: Annotated[bool, flag("--maximal", "Only those with no frequent superset.", _WHICH)] = False
    show_candidates: Annotated[
        bool, flag("--show-candidates", "List all that Apriori tries, size by size.", OUTPUT)
    ] = False


@group
class Rules(_InBaskets):
    """Find which items make which others likely.

    Example: starlode mine rules --basket sales.order_id --item product --min-support 1% --min-confidence 50%
    """

    display = RowsAndChart

    min_confidence: Annotated[
        str | None, option("SHARE", "How often a rule must hold. Default: 50%.", THRESHOLDS)
    ] = None
    min_lift: Annotated[float | None, option("X", "The least lift; chance gives 1.", THRESHOLDS)] = None
    max_p: Annotated[
        str | None, option("SHARE", "Only rules that are significant, such as at 5%.", THRESHOLDS)
    ] = None
    max_consequent: Annotated[
        int | None, option("N", "The most items after the arrow. Default: 1.", _WHICH)
    ] = None
    antecedent: Annotated[
        Texts, option("ITEM", "Before the arrow, one of these items or levels. Repeats.", _WHICH)
    ] = None
    consequent: Annotated[
        Texts, option("ITEM", "After the arrow, only these items or levels. Repeats.", _WHICH)
    ] = None
    prune_redundant: Annotated[
        bool, flag("--prune-redundant", "Leave out a rule if a shorter one is as confident.", _WHICH)
    ] = False
    keep_explained: Annotated[
        bool, flag("--keep-explained", "Keep rules that the rule a level up predicts.", _WHICH)
    ] = False
    sort: Annotated[str | None, option("MEASURE", "Best first by this. Default: lift.", OUTPUT)] = None
    per: Annotated[str | None, option("LEVEL", "Compare the rules between its members.", OUTPUT)] = None
    measure: Measure = None
    drill_through: Annotated[
        int | None, option("ROW", "Show the baskets behind this row of the result.", OUTPUT)
    ] = None

    def present(self, result: Result, rows: Rows) -> None:
        if sys.stdout.isatty() and rows.format is None and rows.output is None and self.drill_through is None:
            asked = {(self.sort or "").lower().removeprefix("-"), "p_value" if self.max_p else ""}
            result = _at_a_glance(result, _FURTHER_MEASURES - asked, None if self.top else _GLANCE_ROWS)
        rows.show(result)


@group
class Baskets(_Items):
    """List the baskets behind an itemset or a rule.

    Example: starlode mine baskets --basket sales.order_id --item product --require Tent --measure revenue
    """

    basket: Basket = None
    measure: Measure = None


@group
class Sequences(_Frequent):
    """Find what customers buy, one thing after another.

    Example: starlode mine sequences --entity customer --item product --max-gap 60 --rules
    """

    entity: Annotated[Texts, option("LEVEL", "Whose histories to follow. Repeats.", INPUT)] = None
    time: Annotated[
        str | None,
        option("LEVEL", "What orders events. Default: the fact's day, or a file's row order.", INPUT),
    ] = None
    min_confidence: Annotated[
        str | None, option("SHARE", "Give the rules that hold this often.", THRESHOLDS)
    ] = None
    max_results: Annotated[int | None, result_limit("1 million")] = None
    rules: Annotated[bool, flag("--rules", "Give rules: after these events, that one.", _WHICH)] = False
    min_gap: Annotated[float | None, option("DAYS", "The least time between two events.", _WHICH)] = None
    max_gap: Annotated[float | None, option("DAYS", "The most time between two events.", _WHICH)] = None
    max_span: Annotated[float | None, option("DAYS", "The most time from first to last.", _WHICH)] = None


METHODS = (Itemsets, Rules, Baskets, Sequences)


def _at_a_glance(result: Result, hidden: set[str], rows: int | None) -> Result:
    fields = [field for field in result.fields if field.name not in hidden]
    table = result.to_arrow().select([field.name for field in fields])
    notes = list(result.notes)
    if rows and len(table) > rows:
        notes.append(
            f"The first {rows} of {len(table):,} rows. --format table shows all, with more measures."
        )
    elif len(table):
        notes.append("--format table shows more measures.")
    glance = Result(table[:rows], fields, notes)
    glance.charting = lambda _: result.chart()
    return glance
