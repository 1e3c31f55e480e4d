"""The pivot table and what leads from it: drilling, filters, the rows behind a cell, charts and downloads."""

import tempfile
from pathlib import Path

from flask import Blueprint, redirect, render_template, request, send_file
from werkzeug.wrappers import Response

from starlode.api.charts import query_title
from starlode.cube import navigate
from starlode.warehouse.charts.chart import Chart
from starlode.warehouse.errors import UsageError
from starlode.warehouse.results.result import Result
from starlode.web import controls, drilling, filtering
from starlode.web.address import link, requested_query
from starlode.web.session import session
from starlode.web.tables import cube_table, listing

pages = Blueprint("cube", __name__)

_SUFFIX = "<any(csv, xlsx, json, parquet):suffix>"


@pages.get("/")
def explore() -> str | Response:
    cube, query = session().cube(), requested_query()
    if not query.measures:
        return redirect(link("/", controls.completed(cube.catalog, query)))
    asked = session().ask(cube, query)
    query, bound = asked.query, asked.bound
    table = cube_table(session().answer(cube, asked))
    drilling.add_links(table, cube, query, bound)
    return render_template(
        "explore.html",
        query=query,
        asked=asked,
        title=query_title(query, bound),
        table=table,
        model=cube.catalog.model,
        measures=controls.measure_choices(cube.catalog, query, bound),
        levels=controls.level_choices(cube, query, bound),
        chips=controls.chips(cube, query),
        trails=drilling.breadcrumbs(cube, query),
        swapped=navigate.pivot(cube, query) if query.by or query.columns else None,
    )


@pages.get("/drill")
def drill() -> Response:
    level, conditions = request.args["level"], request.args.getlist("member")
    return redirect(link("/", drilling.follow(session().cube(), requested_query(), level, conditions)))


@pages.get("/filter")
def choose_members() -> str | Response:
    cube, query = session().cube(), requested_query()
    level = cube.catalog.level(request.args["level"])
    names, exclude = request.args.getlist("member"), request.args.get("mode") == "exclude"
    if "apply" in request.args:
        return redirect(link("/", filtering.filtered(cube, query, level, names, exclude=exclude)))
    if "search" not in request.args:
        names, exclude = filtering.ticked(cube, query, level)
    found = filtering.search(cube, level, request.args.get("search", ""))
    return render_template(
        "filter.html", query=query, level=level, found=found, ticked=names, exclude=exclude
    )


@pages.get("/rows")
@pages.get(f"/rows.{_SUFFIX}")
def rows(suffix: str | None = None) -> str | Response:
    asked = session().ask(session().cube(), requested_query())
    cell, measure = request.args.getlist("cell"), request.args.get("measure")
    is_source = request.args.get("source") == "1"
    result = asked.drill_through(measure, where=cell, source=is_source)
    if suffix:
        return _download(result, f"rows.{suffix}")
    return render_template(
        "rows.html", query=asked.query, table=listing(result), cell=cell, measure=measure, is_source=is_source
    )


@pages.get(f"/table.{_SUFFIX}")
def table(suffix: str) -> Response:
    return _download(_result(), f"table.{suffix}")


@pages.get("/chart.<any(svg, png):suffix>")
def chart(suffix: str) -> Response:
    from starlode.warehouse.charts.draw import picture

    result = _result()
    try:
        shown = result.chart()
    except UsageError as error:
        shown = Chart("No chart", [], notes=[error.message])
    content = picture(shown, suffix, titled="plain" not in request.args)
    return Response(content, mimetype="image/svg+xml" if suffix == "svg" else "image/png")


def _result() -> Result:
    cube = session().cube()
    return session().answer(cube, session().ask(cube, requested_query())).result


def _download(result: Result, name: str) -> Response:
    folder = tempfile.TemporaryDirectory(prefix="starlode-")
    path = Path(folder.name, name)
    result.write(path)
    response = send_file(path, as_attachment=True, conditional=False)
    response.direct_passthrough = False  # or the server would close the file alone, and not the response
    response.call_on_close(folder.cleanup)
    return response
