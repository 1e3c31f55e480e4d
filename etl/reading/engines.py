"""Connecting to a database. No secret from the environment reaches a message."""

import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

import sqlalchemy as sa

from starlode.warehouse.errors import DataError, UsageError
from starlode.warehouse.model.validate_sources import secrets_in
from starlode.warehouse.model.variables import VARIABLE, expand

_DRIVERS = {"postgresql": "psycopg[binary]", "mysql": "pymysql", "mariadb": "pymysql", "mssql": "pyodbc"}
_CONNECT_SECONDS = 30  # a nightly load must not wait for ever on a server that is down


@contextmanager
def open_engine(url: str, folder: Path = Path()) -> Iterator[sa.Engine]:
    """An engine for `url`, in which a SQLite file is relative to `folder`. Its errors become ours."""
    address = _address(url, folder)
    engine = _engine(address)
    try:
        yield engine
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise failure(getattr(error, "orig", None) or error, url, address) from None
    finally:
        engine.dispose()


def failure(error: BaseException, url: str, address: sa.URL) -> DataError:
    """What a driver said, without any password that it may have quoted."""
    text = " ".join(str(error.args[-1] if error.args else error).split())
    secrets = {*secrets_in(_expanded(url)), address.password or ""} - {""}
    for secret in sorted(secrets | set(map(unquote, secrets)), key=len, reverse=True):
        text = text.replace(secret, "***")
    return DataError(f"The {address.get_backend_name()} database says: {text[:600]}")


def _expanded(url: str) -> str:
    """A variable that stands for a user or a password may hold any character, such as @ or /."""
    login = re.match(r"[^:/]*://([^/@]*)@", url)
    if login is None:
        return expand(url)
    own = expand(login[1], lambda text: quote(text, safe="" if ":" in login[1] else ":"))
    return expand(url[: login.start(1)]) + own + expand(url[login.end(1) :])


def _address(url: str, folder: Path) -> sa.URL:
    try:
        address = sa.make_url(_expanded(url))
    except (sa.exc.ArgumentError, ValueError):
        address = None
    # An @ in a password that is not percent-encoded leaves the rest of it in the host's name.
    if address is None or ("@" in f"{address.host}{address.database}" and address.host):
        raise UsageError(
            f"{url if VARIABLE.fullmatch(url) else 'The `url`'} is not a database URL.",
            hint="Write dialect://user:${PASSWORD}@host/database, or sqlite:///FILE."
            " Within one variable, a password's @ is %40.",
        )
    if address.drivername == "postgres":  # as hosting services spell it
        address = address.set(drivername="postgresql")
    if address.drivername in ("mysql", "mariadb") and not importlib.util.find_spec("MySQLdb"):
        address = address.set(drivername=f"{address.drivername}+pymysql")
    if address.get_backend_name() != "sqlite" or "uri" in address.query:
        return address
    path = folder.absolute() / Path(address.database or "").expanduser()
    if not path.is_file():
        raise DataError(
            f"There is no SQLite file {path}.", hint="An absolute path has four slashes: sqlite:////"
        )
    return address.set(database=path.as_uri()).update_query_dict({"mode": "ro", "uri": "true"})


def _engine(address: sa.URL) -> sa.Engine:
    backend = address.get_backend_name()
    try:
        if address.get_driver_name() in ("psycopg", "psycopg2", "pymysql", "mysqldb"):
            address = address.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS), **address.query})
        return sa.create_engine(address, poolclass=sa.NullPool, hide_parameters=True)
    except sa.exc.NoSuchModuleError:
        hint = "Use sqlite, postgresql, mysql, mariadb, mssql or oracle, or install that dialect's package."
        raise UsageError(f"SQLAlchemy has no dialect {address.drivername!r}.", hint=hint) from None
    except ImportError as error:
        package = (
            error.name if "+" in address.drivername and error.name != "psycopg" else _DRIVERS.get(backend)
        )
        hint = f"Install it: pip install '{package or error.name}'"
        raise UsageError(f"The driver for {backend} is not installed.", hint=hint) from None
    except (sa.exc.ArgumentError, ValueError):
        raise UsageError(f"The `url` has a part that {backend} does not take.") from None
