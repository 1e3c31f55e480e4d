"""The charts of mining results: a rule graph, a tree, clusters, a waterfall and a forecast."""

import math
from collections.abc import Callable
from itertools import groupby, islice
from typing import Any

import numpy as np
import pyarrow as pa

from starlode.mining.analysis import Analysis, spoken
from starlode.warehouse.charts.chart import (
    MAX_PANELS,
    MAX_SERIES,
    Arrow,
    Bars,
    Chart,
    Graph,
    Lines,
    Scatter,
    Series,
    Tree,
    Waterfall,
)
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.cells import exact_text
from starlode.warehouse.results.grid import UNKNOWN
from starlode.warehouse.results.numbers import NumberFormat, is_number, number_format
from starlode.warehouse.results.result import Result

_MAX_RULES = 15
_MAX_DEPTH = 4  # tests on the way to a box
_MAX_BARS = 25
_MAX_POINTS = 5000
_LEVELS_EXPLAINED = 2

Row = dict[str, Any]


def rule_graph(rules: Result) -> Chart:
    table = rules.arrow_table()
    arrows = [
        Arrow(
            " + ".join(map(exact_text, row["antecedent"])),
            " + ".join(map(exact_text, row["consequent"])),
            f"{row['confidence']:.0%}, lift {spoken(row['lift'])}",
            row["confidence"],
        )
        for row in table[:_MAX_RULES].to_pylist()
    ]
    panels = [Graph(("Baskets with", "also hold"), arrows)] if arrows else []
    notes = _first(_MAX_RULES, len(table), "rules") if arrows else ["No rule was found."]
    return Chart("Association rules", panels, "A thicker arrow is a more confident rule", notes)


def _waterfall(analysis: Analysis, subject: str) -> Chart:
    result = analysis.part("contributions")
    whole, *rows = result.to_arrow().to_pylist()
    format = _format(result, "before", [whole["before"], whole["after"]])
    levels = [(level, list(own)) for level, own in groupby(rows, lambda row: row["level"])]
    panels = [
        Waterfall(
            level,
            format,
            whole["before"],
            [_name(r["member"]) for r in own],
            [r["contribution"] for r in own],
        )
        for level, own in levels[:_LEVELS_EXPLAINED]
    ]
    title = f"Why {subject} changed" + (f", by {levels[0][0]}" if len(levels) == 1 else "")
    change = next((note for note in analysis.notes if note.startswith(f"{subject} went from")), "")
    return Chart(title, panels, change, _first(_LEVELS_EXPLAINED, len(levels), "levels"))


def _forecast(analysis: Analysis, subject: str) -> Chart:
    result = analysis.part("series")
    by = result.columns[: result.columns.index("period")]
    groups = groupby(result.to_arrow().to_pylist(), lambda row: [row[name] for name in by])
    panels = [
        _outlook(result, " · ".join(map(_name, members)), list(rows))
        for members, rows in islice(groups, MAX_PANELS + 1)
    ]
    notes = [f"Only the first {MAX_PANELS} series are drawn."] if len(panels) > MAX_PANELS else []
    return Chart(f"Forecast of {subject}", panels[:MAX_PANELS], "The band is the forecast's interval", notes)


def _outlook(result: Result, name: str, rows: list[Row]) -> Lines:
    """The forecast and its band set out from the last actual value."""
    actual, forecast, lower, upper = (
        [_number(row[column]) for row in rows] for column in ("actual", "forecast", "lower", "upper")
    )
    last = max((place for place, value in enumerate(actual) if not math.isnan(value)), default=0)
    forecast[last] = lower[last] = upper[last] = actual[last]
    series = [Series("Actual", actual), Series("Forecast", forecast, (lower, upper))]
    periods = [row["period"] for row in rows]
    return Lines(name, _format(result, "actual", actual), periods, range(len(rows)), series)


def _clusters(analysis: Analysis, _: str) -> Chart:
    """The members on the two features that set the clusters furthest apart; without two, their sizes."""
    clusters = analysis.part("clusters").to_arrow().select(["cluster", "count"]).to_pylist()
    names = [str(row["cluster"]) for row in clusters]
    members = analysis.part("members").to_arrow()
    numeric = [
        name
        for name in analysis.features
        if name in members.column_names and is_number(members[name].drop_null()[:1].to_pylist().pop())
    ]
    if len(numeric) < 2:
        sizes = Bars("count", NumberFormat(0), names[:_MAX_BARS], [c["count"] for c in clusters[:_MAX_BARS]])
        return Chart("Members of each cluster", [sizes], notes=_first(_MAX_BARS, len(names), "clusters"))
    notes = _first(MAX_SERIES, len(names), "clusters")
    if len(members) > _MAX_POINTS:
        notes.append(f"A sample of {_MAX_POINTS:,} of {len(members):,} members.")
        members = members.take(np.random.default_rng(0).choice(len(members), _MAX_POINTS, replace=False))
    own = np.array([str(name) for name in members["cluster"].to_pylist()])
    masks = [own == name for name in names]
    values = {name: members[name].cast(pa.float64(), safe=False).to_numpy() for name in numeric}

    def separation(feature: str) -> float:
        ranks = np.searchsorted(np.sort(values[feature]), values[feature])
        return float(sum(m.sum() * (ranks[m].mean() - ranks.mean()) ** 2 for m in masks if m.any()))

    y, x = sorted(numeric, key=separation, reverse=True)[:2]
    groups = [
        (f"{'Cluster ' * name.isdecimal()}{name} ({cluster['count']:,})", values[x][mask], values[y][mask])
        for name, cluster, mask in zip(names, clusters, masks, strict=True)
    ]
    return Chart(f"Clusters by {x} and {y}", [Scatter(x, y, groups[:MAX_SERIES])], notes=notes)


def _model(analysis: Analysis, subject: str) -> Chart:
    title = f"What predicts {subject}"
    if "tree" in analysis.parts:
        rows = analysis.part("tree").to_arrow().to_pylist()
        root = _branch(next(row for row in rows if row["parent"] is None), rows, 0)
        is_cut = root.leaves < sum(row["is_leaf"] for row in rows)
        notes = [f"Only the first {_MAX_DEPTH} tests of each rule are drawn."] if is_cut else []
        return Chart(title, [root], "Each box has its prediction and its number of rows", notes)
    if "terms" in analysis.parts:
        terms = [row for row in analysis.part("terms").to_arrow().to_pylist() if row["effect"] is not None]
        shown = sorted(terms, key=lambda row: -abs(row["effect"]))[:_MAX_BARS]
        bars = Bars(
            "effect", NumberFormat(2), [row["term"] for row in shown], [row["effect"] for row in shown]
        )
        notes = _first(_MAX_BARS, len(terms), "terms")
        return Chart(title, [bars] if shown else [], "The effect of each term", notes)
    if "rules" not in analysis.parts:
        raise UsageError("Predictions from a saved model have no chart.", hint="Draw it where it is trained.")
    rules = analysis.part("rules").to_arrow().to_pylist()
    arrows = [
        Arrow(exact_text(row["rule"]), _name(row["prediction"]), f"{share:.0%} of {row['count']:,}", share)
        for row in rules[:_MAX_RULES]
        for share in [row["confidence"] or 0]
    ]
    return Chart(title, [Graph(("If", "then"), arrows)], notes=_first(_MAX_RULES, len(rules), "rules"))


def _branch(node: Row, rows: list[Row], depth: int) -> Tree:
    children = [row for row in rows if row["parent"] == node["node"]] if depth < _MAX_DEPTH else []
    if "confidence" in node:
        prediction = f"{_name(node['prediction'])} {node['confidence']:.0%}"
    else:
        prediction = spoken(node["prediction"])
    label = node["condition"] if depth else "All"
    return Tree(label, f"{prediction} · {node['count']:,}", [_branch(c, rows, depth + 1) for c in children])


CHARTS: dict[str, Callable[[Analysis, str], Chart]] = {
    "why": _waterfall,
    "forecast": _forecast,
    "cluster": _clusters,
    "classify": _model,
    "regress": _model,
}


def _format(result: Result, column: str, values: list[float]) -> NumberFormat:
    return number_format(next(field.format for field in result.fields if field.name == column), values)


def _first(most: int, count: int, things: str) -> list[str]:
    return [f"The first {most} of {count:,} {things}."] if count > most else []


def _name(member: object) -> str:
    return UNKNOWN if member is None else exact_text(member)


def _number(value: Any) -> float:
    return math.nan if value is None else float(value)
