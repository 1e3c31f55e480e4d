"""Association rules, and why a measure changed, within the query's conditions."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from flask import Blueprint, render_template, request

from starlode.cube import periods
from starlode.cube.bound import BoundQuery
from starlode.cube.catalog import Catalog
from starlode.cube.query import Query
from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.results.illustration import illustration
from starlode.warehouse.results.result import Result
from starlode.web.address import requested_query
from starlode.web.controls import completed
from starlode.web.session import session
from starlode.web.tables import listing

pages = Blueprint("mining", __name__)

_BASKET = re.compile("order|invoice|basket|ticket|receipt|transaction", re.IGNORECASE)
_ITEM = re.compile("product|item|part|article|sku", re.IGNORECASE)
_RULES = 100
_RULE_COLUMNS = ("antecedent", "consequent", "count", "support", "confidence", "lift")


@pages.get("/rules")
def rules() -> str:
    catalog, query, bound = _slice()
    fact = bound.facts[0]
    levels = [
        level.name for level in catalog.levels.values() if all(catalog.has(fact, k) for k in level.keys)
    ]
    form = _form(
        basket=next(
            filter(_BASKET.search, sorted(levels, key=lambda name: name.startswith(fact), reverse=True)), ""
        ),
        item=next(filter(_ITEM.search, levels), ""),
        min_support="1%",
        min_confidence="50%",
    )
    found = {}
    if form["basket"] and form["item"]:
        found = _mine("rules", [], form | {"fact": fact, "top": _RULES}, query.where)
    return render_template("rules.html", query=query, form=form, levels=levels, **found)


@pages.get("/why")
def why() -> str:
    """The narrowest condition on the date is the period to explain, or else the last whole month."""
    catalog, query, bound = _slice()
    role = catalog.star.facts[bound.facts[0]].date_role
    dated = {
        c.text: sum((last - first).days + 1 for first, last in c.spans)
        for c in bound.conditions
        if c.owners == {role} and c.spans
    }
    where = [text for text in query.where if text not in dated]
    period = min(dated, key=dated.__getitem__, default="")
    if not dated and role and (span := catalog.span(bound.facts[0], role)):
        is_whole = periods.end_of(span[1], "month") == span[1]
        month = periods.period_of(span[1], "month", offset=0 if is_whole else -1)[0]
        period = f"{role}.month={periods.label(month, 'month')}"
    form = _form(explain=query.measures[0], slice=period, against="")
    options = {"slice": form["slice"], "against": form["against"]}
    found = _mine("why", [form["explain"]], options, where) if form["slice"] else {}
    measures = dict.fromkeys((*query.measures, *catalog.star.measures))
    return render_template("why.html", query=query, form=form, measures=measures, where=where, **found)


def _slice() -> tuple[Catalog, Query, BoundQuery]:
    cube, query = session().cube(), requested_query()
    asked = session().ask(cube, completed(cube.catalog, query))
    return cube.catalog, asked.query, asked.bound


def _form(**defaults: str) -> dict[str, Any]:
    return {name: request.args.get(name, default).strip() for name, default in defaults.items()}


def _mine(method: str, arguments: list[str], options: dict[str, Any], where: Sequence[str]) -> dict[str, Any]:
    """What a template shows of a miner's result. A mistake is shown under the form that made it."""
    given = {name: value for name, value in options.items() if value}
    flags = [(f"--{name.replace('_', '-')}", str(value)) for name, value in given.items()]
    flags += [("--where", text) for text in where]
    command = shlex.join(["starlode", "mine", method, *arguments, *(word for flag in flags for word in flag)])
    try:
        with session().mining:
            result = session().warehouse.mine.run(method, *arguments, where=where, **given)
    except (UsageError, DataError) as error:
        return {"error": error}
    chart = illustration(result, titled=False)
    if method == "rules":
        fields = [field for field in result.fields if field.name in _RULE_COLUMNS]
        result = Result(result.arrow_table().select([field.name for field in fields]), fields, result.notes)
    return {"table": listing(result), "chart": chart, "command": command}
