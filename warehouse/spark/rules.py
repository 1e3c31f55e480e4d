"""Every function and operator that runs on Spark: DuckDB's spelling, then Spark's for the same meaning.

In DuckDB's spelling a name stands for an operand, and says which it takes (see `OPERANDS`). The first
rule that fits is used, and its result is cast to the type that DuckDB gives. What fits none is refused.
"""

from collections.abc import Iterator
from functools import cache

from sqlglot import exp, parse_one

from starlode.warehouse.expressions import DIALECT
from starlode.warehouse.spark.types import EXACT, FLOATING, MOMENTS, NUMBERS, TEXT, WHOLE

# Besides these: `value` is anything, `size` is a whole constant that is not negative, `text` is cast to
# text, `real` to DOUBLE, `same` to the result's type, and all `alike` to the type that they share.
OPERANDS = {
    "whole": WHOLE,
    "exact": EXACT,
    "floating": FLOATING,
    "real": NUMBERS,
    "test": {"boolean", "null"},
    "words": TEXT,
    "day": {"date"},
    "moment": MOMENTS,
    "span": {"interval"},
    "items": {"list"},
}

_SPACES = (
    r"' \u00A0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F\u3000'"
)
_LOWER = "lower(translate({0}, 'İΣ', 'iσ'))"  # Java changes these two by what stands next to them
_UPPER = "upper(translate({words}, 'ß', 'ẞ'))"
_NO_ESCAPES = r"replace({0}, '\\', '\\\\')"  # DuckDB's LIKE has no escape character
_ILIKE = f"{_LOWER.format('{words}')} {{0}} {_NO_ESCAPES.format(_LOWER.format('{words2}'))}"
_MONTH, _MONTH_2 = (f"year({name}) * 12 + month({name}) - 1" for name in ("{moment}", "{moment2}"))
# DuckDB rounds a double's exact value. 2.675 is a little less than it looks, and its product with 100 is a
# tie only by rounding. What that lost is found from the double's two halves, whose products are exact.
_SCALED = "({real} * 1e{size})"
_LOST = f"(float({{real}}) * 1e{{size}} - {_SCALED} + ({{real}} - float({{real}})) * 1e{{size}})"
_ROUNDED = (
    f"CASE WHEN abs({_SCALED}) >= 9e15 THEN {{real}}"
    f" WHEN abs({_SCALED} % 1) = 0.5 AND {_LOST} * {{real}} < 0 THEN bigint({_SCALED}) / 1e{{size}}"
    f" ELSE round({_SCALED}) / 1e{{size}} END"
)
_MONTHS = {"year": 12, "quarter": 3, "month": 1}

_LOGIC = {
    "NOT test": "NOT {test}",
    "value IS NULL": "{value} IS NULL",
    "test IS TRUE": "{test} <=> TRUE",
    "test IS FALSE": "{test} <=> FALSE",
    **{f"alike {sign} alike2": f"{{alike}} {sign} {{alike2}}" for sign in ("=", "<>", "<", "<=", ">", ">=")},
    "alike IS NOT DISTINCT FROM alike2": "{alike} <=> {alike2}",
    "alike IS DISTINCT FROM alike2": "NOT {alike} <=> {alike2}",
    "alike BETWEEN alike2 AND alike3": "{alike} >= {alike2} AND {alike} <= {alike3}",
    "nullif(alike, alike2)": "nullif({alike}, {alike2})",
    "if(test, same, same2)": "if({test}, {same}, {same2})",
    "error(words)": "raise_error({words})",
}

_ARITHMETIC = {
    "day + whole": "date_add({day}, CAST({whole} AS INT))",
    "day - whole": "date_sub({day}, CAST({whole} AS INT))",
    "day - day2": "datediff({day}, {day2})",
    "same + span": "{same} + {span}",
    "same - span": "{same} - {span}",
    "whole * whole2": "CAST({whole} AS {type}) * {whole2}",
    "exact * exact2": "{exact} * {exact2}",
    **{f"same {sign} same2": f"{{same}} {sign} {{same2}}" for sign in "+-*%"},
    "-same": "-{same}",
    # Division by zero is infinite in DuckDB, and an error in Spark.
    "same / same2": "if({same2} = 0, {same} * power({same2}, -1), {same} / {same2})",
    "whole // whole2": "div({whole}, {whole2})",
    "whole & whole2": "{whole} & {whole2}",
    "whole | whole2": "{whole} | {whole2}",
    "abs(same)": "abs({same})",
    "sign(real)": "if(isnan({real}), 0, sign({real}))",
    "round(exact)": "round({exact})",
    "round(exact, size)": "round({exact}, {size})",
    "round(floating)": "round({floating})",
    "round(real, size)": _ROUNDED,
    **{f"{name}(exact)": f"{name}({{exact}})" for name in ("floor", "ceil")},
    # Spark's result is a BIGINT. A larger double has no fraction.
    **{
        f"{name}(real)": f"if(abs({{real}}) < 1e16, {name}({{real}}), {{real}})" for name in ("floor", "ceil")
    },
    "isnan(real)": "if({real} IS NULL, NULL, isnan({real}))",
    "isinf(real)": "abs({real}) = double('inf')",
    "isfinite(real)": "abs({real}) < double('inf')",
}

_TEXT = {
    "text || text2": "{text} || {text2}",
    "decode(encode(words))": "validate_utf8({words})",
    "length(words)": "length({words})",
    "lower(words)": _LOWER.format("{words}"),
    # Java spells a few ligatures as several capitals, and DuckDB does not.
    "upper(words)": f"if(length({_UPPER}) > length({{words}}), "
    f"raise_error('Spark cannot compute upper() of ' || {{words}}), {_UPPER})",
    "trim(words)": f"trim(BOTH {_SPACES} FROM {{words}})",
    "ltrim(words)": f"trim(LEADING {_SPACES} FROM {{words}})",
    "rtrim(words)": f"trim(TRAILING {_SPACES} FROM {{words}})",
    "trim(words, words2)": "trim(BOTH {words2} FROM {words})",
    "left(words, size)": "left({words}, {size})",
    "right(words, size)": "right({words}, {size})",
    "substring(words, size)": "substring({words}, {size})",
    "substring(words, size, size2)": "substring({words}, {size}, {size2} - int({size} = 0))",
    "replace(words, words2, words3)": "replace({words}, {words2}, {words3})",
    "contains(words, words2)": "contains({words}, {words2})",
    "starts_with(words, words2)": "startswith({words}, {words2})",
    "ends_with(words, words2)": "endswith({words}, {words2})",
    # Only this pattern, for combining marks: Java reads some others differently.
    r"regexp_matches(words, '[\pM\x{1160}-\x{11FF}]')": r"{words} RLIKE '[\\pM\u1160-\u11FF]'",
    "words LIKE words2": f"{{words}} LIKE {_NO_ESCAPES.format('{words2}')}",
    "words NOT LIKE words2": f"{{words}} NOT LIKE {_NO_ESCAPES.format('{words2}')}",
    "words ILIKE words2": _ILIKE.replace("{0}", "LIKE"),
    "words NOT ILIKE words2": _ILIKE.replace("{0}", "NOT LIKE"),
}

_PARTS = {
    **{part: f"{part}({{moment}})" for part in ("year", "quarter", "month", "day")},
    **{part: f"{part}(CAST({{moment}} AS TIMESTAMP_NTZ))" for part in ("hour", "minute", "second")},
    "week": "weekofyear({moment})",
    "isoyear": "extract(YEAROFWEEK FROM {moment})",
    "dayofyear": "dayofyear({moment})",
    "dayofweek": "dayofweek({moment}) - 1",
    "isodow": "weekday({moment}) + 1",
}

_DATES = {
    **{
        spelling.format(part): sql
        for part, sql in _PARTS.items()
        for spelling in ("{}(moment)", "extract({} FROM moment)", "date_part('{}', moment)")
    },
    # By way of a date, since Spark's date_trunc makes an instant, which a time zone may move.
    **{f"date_trunc('{unit}', moment)": f"trunc({{moment}}, '{unit}')" for unit in (*_MONTHS, "week")},
    "date_trunc('day', moment)": "CAST({moment} AS DATE)",
    "date_diff('day', moment, moment2)": "datediff({moment2}, {moment})",
    # DuckDB counts the boundaries that are crossed, and Spark the whole months.
    **{
        f"date_diff('{unit}', moment, moment2)": f"div({_MONTH_2}, {months}) - div({_MONTH}, {months})"
        for unit, months in _MONTHS.items()
    },
    # DuckDB stores infinity as the greatest number of days or microseconds.
    "isinf(day)": "abs(unix_date({day})) = 2147483647",
    "isinf(moment)": "year({moment}) NOT BETWEEN -290307 AND 294246",
    "last_day(moment)": "last_day({moment})",
    "make_date(whole, whole2, whole3)": "make_date({whole}, {whole2}, {whole3})",
    "dayname(moment)": "date_format({moment}, 'EEEE')",
    "monthname(moment)": "date_format({moment}, 'MMMM')",
    "strftime(moment, '%Y-%m')": "date_format({moment}, 'yyyy-MM')",
    "strftime(moment, '%Y-%m-%d')": "date_format({moment}, 'yyyy-MM-dd')",
}

_LISTS = {
    "list_contains(items, whole)": "array_contains(array_compact({items}), {whole})",
    "list_position(items, words)": "nullif(array_position({items}, {words}), 0)",
    "items[whole]": "if({whole} = 0, NULL, try_element_at({items}, CAST({whole} AS INT)))",
    "unnest(generate_series(whole, whole2))": "explode("
    "if({whole} <= {whole2}, sequence({whole}, {whole2}), NULL))",
}

_SPREADS = ("var_samp", "var_pop", "stddev_samp", "stddev_pop", "stddev")

# Each ignores a row whose first operand is empty, which is how FILTER is applied.
_AGGREGATES = {
    "count(value)": "count({value}){over}",
    "count(DISTINCT value)": "count(DISTINCT {value}){over}",
    "approx_count_distinct(value)": "approx_count_distinct({value}){over}",
    "sum(test)": "sum(int({test})){over}",
    "sum(exact)": "sum({exact}){over}",
    "sum(real)": "sum({real}){over}",
    "avg(exact)": "double(sum({exact}){over}) / nullif(count({exact}){over}, 0)",  # Spark keeps few places
    **{f"{name}(real)": f"{name}({{real}}){{over}}" for name in ("avg", *_SPREADS)},
    **{f"{name}(value)": f"{name}({{value}}){{over}}" for name in ("min", "max")},
    **{f"{name}(test)": f"{name}({{test}}){{over}}" for name in ("bool_and", "bool_or")},
    "list_sort(list(value))": "concat(sort_array(collect_list({value})),"
    " array_repeat(NULL, int(count(*) - count({value}))))",
    "arg_max(value, (whole, whole2))": "max_by({value}, if({value} IS NULL, NULL,"
    " struct({whole} IS NULL, {whole}, {whole2} IS NULL, {whole2}))){over}",
    "any_value(value)": "any_value({value}, TRUE){over}",
    **{
        f"arg_{end}(value, value2)": f"{end}_by({{value}}, if({{value}} IS NULL, NULL, {{value2}})){{over}}"
        for end in ("min", "max")
    },
    "median(floating)": "percentile({floating}, 0.5){over}",
    "quantile_cont(floating, real)": "percentile({floating}, {real}){over}",
    "quantile_cont(floating, items)": "percentile({floating}, CAST({items} AS ARRAY<DOUBLE>)){over}",
    "quantile_cont(whole, real)": "percentile({whole}, {real}){over}",
    "mode(value ORDER BY value)": "mode() WITHIN GROUP (ORDER BY {value}){over}",
    "grouping(value)": "grouping({value})",
    "grouping(value, value2)": "grouping({value}) * 2 + grouping({value2})",
}

_WINDOWS = {
    **{f"{name}()": f"{name}(){{over}}" for name in ("row_number", "rank", "dense_rank")},
    **{f"{name}(value)": f"{name}({{value}}){{over}}" for name in ("lead", "lag", "first_value")},
}

RULES = _LOGIC | _ARITHMETIC | _TEXT | _DATES | _LISTS | _AGGREGATES | _WINDOWS


def candidates(node: exp.Expr) -> Iterator[tuple[exp.Expr, dict[str, exp.Expr], str]]:
    """For each rule of the node's shape: its pattern, the node's operands by name, and Spark's spelling."""
    for pattern, spelling in _patterns().get(type(node), ()):
        operands: dict[str, exp.Expr] = {}
        if _fits(pattern, node, operands):
            yield pattern, operands, spelling


@cache
def _patterns() -> dict[type[exp.Expr], list[tuple[exp.Expr, str]]]:
    found: dict[type[exp.Expr], list[tuple[exp.Expr, str]]] = {}
    for text, spelling in RULES.items():
        pattern = parse_one(text, read=DIALECT)
        found.setdefault(type(pattern), []).append((pattern, spelling))
    return found


def _fits(pattern: object, node: object, operands: dict[str, exp.Expr]) -> bool:
    if isinstance(pattern, exp.Column) and isinstance(node, exp.Expr):
        is_value = not isinstance(node, exp.Distinct | exp.Order)
        return is_value and operands.setdefault(pattern.name, node) == node
    if isinstance(pattern, exp.Expr):
        return (
            isinstance(node, exp.Expr)
            and type(node) is type(pattern)
            and all(
                _fits(pattern.args.get(key), node.args.get(key), operands) for key in pattern.args | node.args
            )
        )
    if isinstance(pattern, list) and isinstance(node, list):
        return len(pattern) == len(node) and all(
            _fits(*pair, operands) for pair in zip(pattern, node, strict=True)
        )
    if isinstance(pattern, str) and isinstance(node, str):  # a name, a unit or a format
        return pattern == node or (pattern.isidentifier() and pattern.lower() == node.lower())
    return (pattern or None) == (node or None)
