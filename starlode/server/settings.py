"""A session's settings, for SET and SHOW."""

import re
import shlex
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from starlode.server.errors import SqlError, State
from starlode.server.limits import MAX_SETTINGS_TEXT, Limits
from starlode.server.login import Login

SERVER_VERSION = "15.0"  # the catalog has the shape of this PostgreSQL's

FIXED = {
    "server_version": SERVER_VERSION,
    "server_version_num": "150000",
    "server_encoding": "UTF8",
    "integer_datetimes": "on",
    "is_superuser": "off",
    "in_hot_standby": "off",
    "default_table_access_method": "heap",
    "lc_collate": "C",
    "lc_ctype": "C",
    "max_identifier_length": "63",
    "max_index_keys": "32",
}
# The one way in which this server does each thing, and the spellings that ask for it.
_ONE_WAY = {
    "client_encoding": ("UTF8", r"utf-?8|unicode|sql_ascii"),
    "DateStyle": ("ISO, MDY", r"((iso|mdy|dmy|ymd|us|euro\w*)[, ]*)+"),
    "IntervalStyle": ("postgres", r"postgres"),
    "standard_conforming_strings": ("on", r"on|true|yes|1"),
    "bytea_output": ("hex", r"hex"),
}
# Clients set these as a matter of course. They are kept and shown, and no result depends on them.
_KEPT = {
    "application_name": "",
    "search_path": '"$user", public',
    "extra_float_digits": "1",
    "client_min_messages": "notice",
    "transaction_isolation": "repeatable read",
    "default_transaction_isolation": "repeatable read",
    "transaction_read_only": "on",
    "default_transaction_read_only": "off",  # a client that asks for a primary would pass us over
    "transaction_deferrable": "off",
    "default_transaction_deferrable": "off",
    "idle_in_transaction_session_timeout": "0",
    "lock_timeout": "0",
    "lc_messages": "C",
    "lc_monetary": "C",
    "row_security": "on",
    "work_mem": "4MB",
    "geqo": "on",
    "jit": "off",
}
DEFAULTS = {**FIXED, **{name: value for name, (value, _) in _ONE_WAY.items()}, **_KEPT}

_REPORTED = (
    *("server_version", "server_encoding", "integer_datetimes", "is_superuser", "in_hot_standby"),
    *("client_encoding", "DateStyle", "IntervalStyle", "standard_conforming_strings", "TimeZone"),
    *("application_name", "session_authorization", "default_transaction_read_only"),
)
_SPELLINGS = {name.lower(): name for name in _REPORTED}
_SECONDS = {"": 0.001, "us": 1e-6, "ms": 0.001, "s": 1, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Values:
    """What a session has set. It is never changed, so a transaction can go back to it."""

    session: Mapping[str, str] = field(default_factory=dict)
    local: Mapping[str, str] = field(default_factory=dict)

    def lasting(self) -> "Values":
        return Values(self.session)


class Settings:
    def __init__(self, login: Login, time_zone: str, limits: Limits) -> None:
        self._limit = limits.statement_seconds
        self._defaults = DEFAULTS | {
            "TimeZone": time_zone,
            "session_authorization": login.user,
            "statement_timeout": f"{self._limit:g}s",
        }
        self.values = Values()
        for name, value in _given_at_start(login.parameters).items():
            self.set(name, value)
        self._defaults |= self.values.session
        self.values = Values()

    @property
    def statement_seconds(self) -> float:
        """A session may shorten the server's limit, but not lift it."""
        return min(_seconds(self.get("statement_timeout")) or self._limit, self._limit)

    def all(self) -> dict[str, str]:
        return {**self._defaults, **self.values.session, **self.values.local}

    def reported(self) -> dict[str, str]:
        """Those of which a client is told whenever they change."""
        values = self.all()
        return {name: values[name] for name in _REPORTED}

    def has(self, name: str) -> bool:
        return spelling(name) in self.all()

    def get(self, name: str) -> str:
        if (value := self.all().get(spelling(name))) is None:
            raise SqlError(State.UNDEFINED_OBJECT, f'unrecognized configuration parameter "{name}"')
        return value

    def set(self, name: str, value: str | None, *, is_local: bool = False) -> None:
        """No value means the default."""
        name = spelling(name)
        if "." not in name:  # one with a dot is the user's own
            self.get(name)
        if name in FIXED or (name == "session_authorization" and value not in (None, self.get(name))):
            raise SqlError(State.CANT_CHANGE_RUNTIME_PARAM, f'parameter "{name}" cannot be changed')
        change = {name: self._defaults.get(name, "") if value is None else _checked(name, value)}
        if len(str(self.all() | change)) > MAX_SETTINGS_TEXT:
            raise SqlError(State.PROGRAM_LIMIT_EXCEEDED, "This session's settings are too long.")
        session, local = self.values.session, {k: v for k, v in self.values.local.items() if k != name}
        self.values = Values(session, local | change) if is_local else Values({**session, **change}, local)


def spelling(name: str) -> str:
    return _SPELLINGS.get(name.lower(), name.lower())


def _given_at_start(parameters: Mapping[str, str]) -> dict[str, str]:
    """The settings in a start-up message, whose `options` are written as on a command line."""
    given = {name: value for name, value in parameters.items() if name not in ("database", "options")}
    try:
        words = shlex.split(parameters.get("options", ""))
    except ValueError:
        raise _invalid("options", parameters["options"]) from None
    pairs = (re.sub(r"^(-c|--)", "", word).partition("=") for word in words if word != "-c")
    return {name.replace("-", "_"): value for name, _, value in pairs} | given


def _checked(name: str, value: str) -> str:
    if name in _ONE_WAY:
        only, spellings = _ONE_WAY[name]
        if not re.fullmatch(spellings, value.strip("'")[:100], re.IGNORECASE):
            raise _invalid(name, value, f"This server has only {only}.")
        return only
    if name == "statement_timeout":
        _seconds(value)
    return _time_zone(value) if name == "TimeZone" else value


def _seconds(value: str) -> float:
    match = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([a-z]*)", value.strip())
    if not match or match[2] not in _SECONDS:
        raise _invalid("statement_timeout", value, "Write milliseconds, or a time such as '30s'.")
    return float(match[1]) * _SECONDS[match[2]]


def _time_zone(value: str) -> str:
    """A bare number counts hours east. After GMT or UTC, or with minutes, it counts them west as in POSIX."""
    name = value
    if offset := re.fullmatch(r"(?i)(gmt|utc)?([+-]?\d{1,2})(:00)?", value):
        name = f"Etc/GMT{int(offset[2]) * (1 if offset[1] or offset[3] else -1):+}"
    if name.lower() not in _time_zones():
        raise _invalid("TimeZone", value, "Name a zone, such as 'Europe/Paris'.")
    return _time_zones()[name.lower()]


@cache
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones() - {"localtime", "Factory"}}


def _invalid(name: str, value: str, hint: str | None = None) -> SqlError:
    return SqlError(
        State.INVALID_PARAMETER_VALUE, f'invalid value for parameter "{name}": "{value}"', hint=hint
    )
