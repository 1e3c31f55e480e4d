"""The statements that are not queries: transactions, settings, cursors and EXPLAIN."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from starlode.server.dialect.statements import Statement, Words
from starlode.server.errors import SqlError, State
from starlode.server.portal import Outcome, Portal, Rows
from starlode.server.settings import Values, spelling

if TYPE_CHECKING:
    from starlode.server.session import Session

_WRITING = """alter analyze call checkpoint cluster comment copy create delete do drop grant import insert
load lock merge reassign refresh reindex revoke security truncate update vacuum"""
_PHRASES = {
    ("time", "zone"): "timezone",
    ("transaction", "isolation", "level"): "transaction_isolation",
    ("session", "authorization"): "session_authorization",
    ("names",): "client_encoding",
    ("schema",): "search_path",
}
_TRANSACTION_MODES = (
    *("isolation level", "serializable", "repeatable read", "read committed", "read uncommitted"),
    *("read only", "read write", "not deferrable", "deferrable", ","),
)


def run(session: "Session", portal: Portal) -> Outcome:
    words = Words(portal.statement)
    return _handler(portal.statement)(session, words, portal)


def query_in(statement: Statement) -> Statement | None:
    """The query that `statement` is or holds. Raises if it is nothing that this server runs."""
    if statement.is_query or not statement.words:
        return statement if statement.words else None
    _handler(statement)
    if statement.words[0] == "declare" and "for" in statement.words:
        return statement.query_from(statement.words.index("for") + 1)
    return statement.query_from(1) if statement.words[0] == "explain" else None


def gives_rows(statement: Statement) -> bool:
    return statement.is_query or statement.words[:1] in (("show",), ("fetch",), ("explain",))


def ends_failure(statement: Statement) -> bool:
    return not statement.words or statement.words[0] in ("commit", "end", "rollback", "abort")


def _handler(statement: Statement) -> Callable[["Session", Words, Portal], Outcome]:
    verb = statement.words[0]
    if verb in _WRITING.split():
        message = f"cannot execute {verb.upper()}: the warehouse is read-only"
        raise SqlError(State.READ_ONLY_SQL_TRANSACTION, message, hint="Data changes by `starlode load`.")
    if verb in ("prepare", "execute", "listen", "notify"):
        raise SqlError(State.FEATURE_NOT_SUPPORTED, f"This server does not have {verb.upper()}.")
    if verb not in _HANDLERS:
        raise Words(statement).unexpected()
    return _HANDLERS[verb]


def _begin(session: "Session", words: Words, _: Portal) -> Outcome:
    tag = "START TRANSACTION" if words.take("start", "transaction") else words.name().upper()
    words.skip("work", "transaction")
    _read_modes(words)
    was_open, session.transaction.is_open = session.transaction.is_open, True
    warning = SqlError(State.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress")
    return Outcome(tag, warning=warning if was_open else None)


def _read_modes(words: Words) -> None:
    """Every transaction is serializable and read-only, which meets whatever is asked."""
    words.skip(*_TRANSACTION_MODES)
    words.end()


def _end(session: "Session", words: Words, _: Portal) -> Outcome:
    commit = words.name() in ("commit", "end")
    words.skip("work", "transaction", "and no chain")
    if not commit and words.take("to"):
        words.skip("savepoint")
        session.transaction.roll_back_to(words.last_name())
        return Outcome("ROLLBACK")
    chains = words.take("and", "chain")
    words.end()
    was_open = session.transaction.is_open
    tag = "COMMIT" if session.end_transaction(commit=commit) else "ROLLBACK"
    session.transaction.is_open = chains and was_open
    warning = SqlError(State.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress")
    return Outcome(tag, warning=None if was_open else warning)


def _savepoint(session: "Session", words: Words, _: Portal) -> Outcome:
    verb = words.name()
    words.skip("savepoint")
    (session.transaction.save if verb == "savepoint" else session.transaction.release)(words.last_name())
    return Outcome(verb.upper())


def _set(session: "Session", words: Words, _: Portal) -> Outcome:
    words.take("set")
    if words.take("transaction") or words.take("session", "characteristics", "as", "transaction"):
        _read_modes(words)
        return Outcome("SET")
    is_local = words.take("local")
    if not words.are_next("session", "authorization"):
        words.skip("session")
    name = _setting(words)
    words.skip("to", "=")
    is_default = words.take("default") or (name == "timezone" and words.take("local"))
    values = [] if is_default else words.values()
    words.end()
    session.settings.set(name, None if is_default else ", ".join(values), is_local=is_local)
    return Outcome("SET")


def _reset(session: "Session", words: Words, _: Portal) -> Outcome:
    words.take("reset")
    name = _setting(words)
    words.end()
    if name == "all":
        session.settings.values = Values()
    else:
        session.settings.set(name, None)
    return Outcome("RESET")


def _show(session: "Session", words: Words, _: Portal) -> Outcome:
    words.take("show")
    name = _setting(words)
    words.end()
    if name == "all":
        rows = [(*setting, "") for setting in sorted(session.settings.all().items())]
        return Outcome("SHOW", Rows.of(("name", "setting", "description"), rows))
    return Outcome("SHOW", Rows.of([spelling(name)], [[session.settings.get(name)]]))


def _setting(words: Words) -> str:
    name = next((name for phrase, name in _PHRASES.items() if words.take(*phrase)), None) or words.name()
    while words.take("."):
        name += f".{words.name()}"
    return name


def _declare(session: "Session", words: Words, portal: Portal) -> Outcome:
    words.take("declare")
    name = words.name()
    words.skip("insensitive", "asensitive", "no scroll")
    if words.take("scroll") or words.take("binary"):
        raise SqlError(State.FEATURE_NOT_SUPPORTED, "A cursor cannot be declared SCROLL or BINARY here.")
    words.skip("cursor", "without hold")
    is_held = words.take("with", "hold")
    if not words.take("for") or not (query := query_in(portal.statement)):
        raise words.unexpected()
    if not is_held and not session.transaction.is_open:
        raise SqlError(
            State.NO_ACTIVE_SQL_TRANSACTION, "DECLARE CURSOR can only be used in transaction blocks"
        )
    cursor = session.bind(name, query, portal.arguments, ())
    session.execute(cursor)
    cursor.outlasts_transaction = is_held
    return Outcome("DECLARE CURSOR")


def _fetch(session: "Session", words: Words, portal: Portal) -> Outcome:
    verb = words.name()
    if any(map(words.take, ("prior", "first", "last", "absolute", "relative", "backward", "-"))):
        raise SqlError(State.FEATURE_NOT_SUPPORTED, "A cursor here goes only forward.")
    words.skip("next", "forward")
    portal.remaining = None if words.take("all") else words.number(default=1)
    words.skip("from", "in")
    cursor = session.portal(words.last_name())
    if not cursor.statement.is_query:
        raise SqlError(State.INVALID_CURSOR_NAME, "That portal is not a query.")
    return Outcome(f"{verb.upper()} {{}}", session.execute(cursor).rows, is_shown=verb == "fetch")


def _close(session: "Session", words: Words, _: Portal) -> Outcome:
    if words.take("close", "all"):
        session.portals.clear()
        return Outcome("CLOSE CURSOR ALL")
    words.take("close")
    session.portal(name := words.last_name())
    del session.portals[name]
    return Outcome("CLOSE CURSOR")


def _deallocate(session: "Session", words: Words, _: Portal) -> Outcome:
    words.skip("deallocate", "prepare")
    if words.take("all"):
        session.statements.clear()
        return Outcome("DEALLOCATE ALL")
    session.prepared(name := words.last_name())
    del session.statements[name]
    return Outcome("DEALLOCATE")


def _discard(session: "Session", words: Words, _: Portal) -> Outcome:
    words.take("discard")
    if (what := words.last_name()) == "all":
        session.statements.clear()
        session.portals.clear()
        session.settings.values = Values()
    return Outcome(f"DISCARD {what.upper()}" if what.isalpha() else "DISCARD")


def _unlisten(_session: "Session", _words: Words, _portal: Portal) -> Outcome:
    """Pools send it to clean a connection. Nothing is ever listened to."""
    return Outcome("UNLISTEN")


def _explain(session: "Session", _: Words, portal: Portal) -> Outcome:
    """DuckDB's plan would name this machine's files, so the SQL that it would run is shown instead."""
    translated = session.database.translate(portal.statement.query_from(1))
    sql = session.sql_of(translated, portal.arguments, is_trial=True)
    return Outcome("EXPLAIN", Rows.of(["QUERY PLAN"], [[line] for line in sql.splitlines()]))


_HANDLERS: dict[str, Callable[["Session", Words, Portal], Outcome]] = {
    **dict.fromkeys(("begin", "start"), _begin),
    **dict.fromkeys(("commit", "end", "rollback", "abort"), _end),
    **dict.fromkeys(("savepoint", "release"), _savepoint),
    **dict.fromkeys(("fetch", "move"), _fetch),
    "set": _set,
    "reset": _reset,
    "show": _show,
    "declare": _declare,
    "close": _close,
    "deallocate": _deallocate,
    "discard": _discard,
    "unlisten": _unlisten,
    "explain": _explain,
}
