"""Connect a real Apache Superset to `starlode serve`, make a dataset, and draw a chart of a measure.

    python -m venv /tmp/superset
    /tmp/superset/bin/pip install -r benchmarks/server_superset.txt
    python -m benchmarks.server_superset /tmp/superset

Superset keeps its own state in a temporary folder and listens on loopback. It is driven through the
REST API that its pages call, and the chart's rows are compared with the cube's.
"""

import http.cookiejar
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import starlode
from benchmarks.server import served

CONFIGURATION = """
SECRET_KEY = {secret!r}
SQLALCHEMY_DATABASE_URI = {state!r}
WTF_CSRF_ENABLED = TALISMAN_ENABLED = RATELIMIT_ENABLED = False
"""


class Api:
    def __init__(self, port: int) -> None:
        self._root = f"http://127.0.0.1:{port}/api/v1/"
        self._headers: dict[str, str] = {}
        cookies = urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), cookies)

    def __call__(self, path: str, **body: Any) -> Any:
        data = json.dumps(body).encode() if body else None
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        try:
            with self._opener.open(urllib.request.Request(self._root + path, data, headers)) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            raise SystemExit(f"{path}: {error.read().decode()}") from None

    def log_in(self, password: str) -> None:
        for _ in range(240):  # until it has started
            try:
                token = self("security/login", username="admin", password=password, provider="db")
            except urllib.error.URLError:
                time.sleep(0.5)
            else:
                self._headers["Authorization"] = f"Bearer {token['access_token']}"
                return
        raise SystemExit("Superset did not start.")


@contextmanager
def superset(venv: Path, folder: Path) -> Iterator[Api]:
    configuration, password = folder / "superset_config.py", secrets.token_hex()
    configuration.write_text(
        CONFIGURATION.format(secret=secrets.token_hex(), state=f"sqlite:///{folder}/state.db")
    )
    own = {
        "SUPERSET_CONFIG_PATH": str(configuration),
        "SUPERSET_HOME": str(folder),
        "SCARF_ANALYTICS": "false",
    }
    options = {
        "env": os.environ | own,
        "cwd": folder,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    program = venv / "bin" / "superset"
    admin = f"--username admin --firstname A --lastname A --email admin@example.com --password {password}"
    for command in ("db upgrade", f"fab create-admin {admin}", "init"):
        subprocess.run([program, *command.split()], check=True, **options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([program, "run", "-h", "127.0.0.1", "-p", str(port)], **options) as process:
        try:
            api = Api(port)
            api.log_in(password)
            yield api
        finally:
            process.terminate()


def draw(api: Api, url: str) -> list[dict[str, Any]]:
    """Save a line chart of margin and revenue by quarter and category, and ask for its rows."""
    database = api("database/", database_name="Starlode", sqlalchemy_uri=url)["id"]
    print(
        "Tables:",
        *(table["value"] for table in api(f"database/{database}/tables/?q=(schema_name:public)")["result"]),
    )
    keys = api(f"database/{database}/table_metadata/?name=fact_sales&schema=public")["foreignKeys"]
    print("Joins of fact_sales:", *(key["referred_table"] for key in keys))
    dataset = api("dataset/", database=database, schema="public", table_name="sales")["id"]
    quarter = {
        "columnType": "BASE_AXIS",
        "sqlExpression": "date_day",
        "label": "date_day",
        "timeGrain": "P3M",
    }
    metrics = [
        {"expressionType": "SQL", "sqlExpression": "MEASURE(margin)", "label": "margin"},
        {
            "expressionType": "SIMPLE",
            "aggregate": "SUM",
            "column": {"column_name": "revenue"},
            "label": "revenue",
        },
    ]
    query = {
        "columns": [quarter | {"expressionType": "SQL"}, "product_category"],
        "metrics": metrics,
        "filters": [{"col": "date_day", "op": "TEMPORAL_RANGE", "val": "2024-01-01 : 2025-01-01"}],
    }
    chart = api(
        "chart/",
        slice_name="Margin by quarter",
        viz_type="echarts_timeseries_line",
        datasource_id=dataset,
        datasource_type="table",
        params=json.dumps({"x_axis": "date_day", "metrics": metrics, "groupby": ["product_category"]}),
        query_context=json.dumps({"datasource": {"id": dataset, "type": "table"}, "queries": [query]}),
    )["id"]
    [result] = api(f"chart/{chart}/data/")["result"]
    print(result["query"])
    return result["data"]


def main(venv: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        warehouse = starlode.demo(Path(folder, "shop"))
        with served(warehouse.project) as (url, _), superset(venv, Path(folder)) as api:
            rows = draw(api, url)
        cells = warehouse.query(
            "margin", "revenue", by=["date.quarter", "product.category"], where=["date.year=2024"]
        )
        drawn, expected = (
            sorted((round(row["margin"], 9), float(row["revenue"])) for row in table)
            for table in (rows, cells.to_arrow().to_pylist())
        )
    assert rows and drawn == expected, (drawn, expected)
    print(f"The chart's {len(rows)} points equal the cube's.")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
