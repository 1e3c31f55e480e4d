"""Starting Spark, or reaching a cluster, and saying what to do where that fails."""

import logging
import os
import shutil
import signal
import socket
import sys
import threading
import warnings
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlode.warehouse.connection import memory_limit
from starlode.warehouse.errors import EngineError
from starlode.warehouse.model.engine import SPARK

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PORTS = {"spark": 7077, "sc": 15002}
_SECONDS_TO_ANSWER = 5
_LOOPBACK = "127.0.0.1"

# What the translation relies on, whatever the cluster's defaults are.
_SETTINGS = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    "spark.sql.variable.substitute": "false",  # else ${env:HOME} in a user's text would be replaced
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.execution.arrow.localRelationThreshold": "256KB",  # more rows would slow down planning
}


@cache
def session(address: str, time_zone: str) -> "SparkSession":
    """A session of our own, so that a program's other uses of Spark keep their settings."""
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise EngineError(
            "Spark is not installed.", hint="Install Starlode with its `spark` extra."
        ) from None
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # we pass it only Arrow
    warnings.filterwarnings("ignore", r"\[RETRIES_EXCEEDED\]")  # an error follows
    for logger in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):  # each prints a stack trace
        logging.getLogger(logger).disabled = True
    address = os.environ.get("SPARK_REMOTE", address) if address == SPARK else address
    _check_reachable(address)
    if address.startswith("sc://"):
        from pyspark.sql.connect.client.retries import DefaultPolicy

        spark = SparkSession.builder.remote(address).create()
        # A server that has gone is tried for 10 seconds, and not for 10 minutes.
        spark.client.set_retry_policies([DefaultPolicy(max_retries=6, max_backoff=3_000)])
    else:
        spark = _application(address).newSession()
    for name, value in (_SETTINGS | {"spark.sql.session.timeZone": time_zone}).items():
        spark.conf.set(name, value)
    return spark


def _application(address: str) -> "SparkSession":
    """The one that this process has, or else a new one."""
    from pyspark.errors import PySparkRuntimeError
    from pyspark.sql import SparkSession

    java = "Install Java 17 or later, and put it on the PATH or name its folder in JAVA_HOME."
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        raise EngineError("Spark needs Java, and none was found.", hint=java)
    builder = SparkSession.builder.config(map={**_start_settings(address)})
    handler = signal.getsignal(signal.SIGINT)
    try:
        return builder.getOrCreate()
    except PySparkRuntimeError:
        raise EngineError("Spark did not start; its reason is above.", hint=java) from None
    finally:
        if handler and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # Spark puts its own in, under which DuckDB runs on


def _start_settings(address: str) -> dict[str, str]:
    settings = {
        "spark.app.name": "starlode",
        "spark.driver.maxResultSize": "0",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    is_configured = any(name in os.environ for name in ("SPARK_HOME", "SPARK_CONF_DIR"))
    if address != SPARK or not is_configured:
        settings["spark.master"] = "local[*]" if address == SPARK else address
    if settings.get("spark.master", "").startswith("local"):
        memory = memory_limit() or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        os.environ.setdefault("SPARK_LOCAL_IP", _LOOPBACK)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        settings |= {
            "spark.driver.host": _LOOPBACK,
            "spark.driver.bindAddress": _LOOPBACK,
            "spark.driver.memory": f"{max(memory // 4 >> 20, 1024)}m",
            "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),  # 200 suit a cluster
        }
    if not is_configured:
        logging_file = Path(__file__).with_name("log4j2.properties")
        settings["spark.driver.extraJavaOptions"] = f"-Dlog4j2.configurationFile={logging_file.as_uri()}"
    return settings


def _check_reachable(address: str) -> None:
    """Spark itself tries again for minutes. `address` may hold a token, so messages show only its hosts."""
    scheme, _, rest = address.partition("://")
    if not rest or scheme not in _PORTS:
        return
    hosts = rest.partition("/")[0]
    for host in hosts.split(","):  # a standalone cluster may have masters on standby
        try:
            place = urlsplit(f"//{host}")
            socket.create_connection(
                (place.hostname, place.port or _PORTS[scheme]), _SECONDS_TO_ANSWER
            ).close()
            return
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
    raise EngineError(
        f"Spark does not answer at {scheme}://{hosts}: {cause}.",
        hint="Start it, correct the address, or use --engine duckdb.",
    )
