"""Steps that rest on a column's statistics: outliers, filling gaps and normalising."""

from decimal import Decimal

from starlode.etl.cleaning.column import Column, plain
from starlode.etl.cleaning.pipeline import Change
from starlode.warehouse.model.cleaning import Fill, Outliers
from starlode.warehouse.quoting import identifier, identifiers, literal

MAX_GROUPS = 50_000  # each group's statistic is recorded in every snapshot


def outliers(column: Column) -> Change | None:
    if not (rule := column.rules.outliers):
        return None
    column.need_numbers("outliers")
    low, high = _fences(column, rule)
    beyond = {
        f"{column.sql} {comparison} {column.constant(fence)}": (word, fence)
        for comparison, word, fence in (("<", "below", low), (">", "above", high))
        if fence is not None
    }
    outside = f"coalesce({' OR '.join(beyond) or 'FALSE'}, FALSE)"
    rows = column.rows
    if rule.action == "flag":
        flag = rows.new_column(f"{column.name}_is_outlier", "columns", column.key, "outliers")
        rows.flag("outliers", column.name, flag, outside)
    elif rule.action == "reject":
        rows.rejects += [
            f'SELECT _file, _row, {literal(column.name)} AS "column", {column.sql}::VARCHAR AS value, '
            f"{literal(f'an outlier: {word} {fence}')} AS reason FROM ({rows.sql}) WHERE {test}"
            for test, (word, fence) in beyond.items()
        ]
        rows.remove("outliers", column.name, outside, "rejected")
    elif beyond:
        cases = " ".join(f"WHEN {test} THEN {column.constant(fence)}" for test, (_, fence) in beyond.items())
        return Change(f"CASE {cases} ELSE {column.sql} END", outside)
    return None


def _fences(column: Column, rule: Outliers) -> list[Decimal | None]:
    def estimate() -> list[tuple[Decimal, Decimal]]:
        if rule.method == "iqr":
            quartiles = f"SELECT quantile_cont(x::DOUBLE, [0.25, 0.75]) AS q FROM {column.numbers}"
            sql, factor = f"SELECT q[1], q[2], q[2] - q[1] FROM ({quartiles})", rule.factor or 1.5
        else:
            sql, factor = f"SELECT avg(x), avg(x), stddev_pop(x) FROM {column.numbers}", rule.factor or 3
        return [
            (column.rounded(low - factor * spread), column.rounded(high + factor * spread))
            for low, high, spread in column.rows.fetch(sql)
            if spread is not None
        ]

    given = (rule.min, rule.max)
    fences = next(iter(column.fit("outliers", estimate)), given) if given == (None, None) else given
    return [None if fence is None else plain(fence) for fence in fences]


def fill(column: Column) -> Change | None:
    """A group that has no statistic of its own, being new or all empty, takes the whole column's."""
    if not (rule := column.rules.fill):
        return None
    if rule.value is not None:
        return _filled(column, column.given("fill", rule.value))
    if rule.method != "mode":
        column.need_numbers("fill")
    within = column.rows.columns(rule.within, "columns", column.key, "fill", "within")
    fitted = column.fit("fill", lambda: _statistics(column, rule, []) + _statistics(column, rule, within))
    if not fitted:
        return None
    overall, groups = column.constant(fitted[0][0]), fitted[1:]
    if not within:
        return _filled(column, overall)
    kinds = [column.rows.types[name] for name in within]
    keys = ", ".join(
        f"TRY_CAST(unnest({literal([group[n] for group in groups])}) AS {kind}) AS _group_{n}"
        for n, kind in enumerate(kinds, 1)
    )
    values = f"unnest([{', '.join(column.constant(group[0]) for group in groups)}])"
    same = " AND ".join(
        f"{identifier(name)} IS NOT DISTINCT FROM _group_{n}" for n, name in enumerate(within, 1)
    )
    own = identifiers(f"_group_{n}" for n in range(1, len(within) + 1))
    column.rows.select(f"* EXCLUDE ({own})", f"LEFT JOIN (SELECT {keys}, {values} AS _filler) ON {same}")
    column.rows.change("fill", {column.name: _filled(column, f"_filler, {overall}")})
    column.rows.select("* EXCLUDE (_filler)")
    return None


def _filled(column: Column, value: str) -> Change:
    return Change(f"coalesce({column.sql}, {value})", f"{column.sql} IS NULL")


def _statistics(column: Column, rule: Fill, within: list[str]) -> list[tuple[object, ...]]:
    """A row for each group that has values: its statistic, then the group as text."""
    groups = "".join(f", CAST({identifier(name)} AS VARCHAR) AS g{n}" for n, name in enumerate(within))
    names = "".join(f", g{n}" for n in range(len(within)))
    known = f"{column.sql} IS NOT NULL" if rule.method == "mode" else f"isfinite({column.sql})"
    values = f"SELECT {column.sql} AS x{groups} FROM ({column.rows.sql}) WHERE {known}"
    if rule.method == "mode":
        values = f"SELECT *, count(*) AS n FROM ({values}) GROUP BY ALL"
        statistic = "CAST(arg_min(x, {'rarity': -n, 'value': x}) AS VARCHAR)"
    else:
        statistic = "avg(x)" if rule.method == "mean" else "median(x::DOUBLE)"
    found = column.rows.fetch(
        f"SELECT {statistic}{names} FROM ({values}) GROUP BY ALL ORDER BY ALL LIMIT {MAX_GROUPS + 1}"
    )
    if len(found) > MAX_GROUPS:
        raise column.error(
            "fill", f"`within` may make at most {MAX_GROUPS:,} groups.", "Use coarser columns."
        )
    return [
        (value if rule.method == "mode" else column.rounded(value), *group)
        for value, *group in found
        if value is not None
    ]


def normalize(column: Column) -> Change | None:
    """A column whose fitted values were all the same is only shifted, so they become 0."""
    if not (method := column.rules.normalize):
        return None
    column.need_numbers("normalize")
    statistics = "min(x)::DOUBLE, max(x)::DOUBLE - min(x)" if method == "min_max" else "avg(x), stddev_pop(x)"
    sql = f"SELECT {statistics} FROM {column.numbers} HAVING count(*) > 0"
    [(origin, unit)] = column.fit("normalize", lambda: column.rows.fetch(sql)) or [("0", "1")]
    shifted = f"CAST({column.sql} AS DOUBLE) - {literal(float(origin or 0))}"
    return Change(f"({shifted}) / {literal(float(unit or 0) or 1.0)}")
