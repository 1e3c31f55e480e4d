"""What one client may take of the server."""

from dataclasses import dataclass

MAX_LOGIN_MESSAGE = 10_000  # bytes, before the client has shown who it is
MAX_MESSAGE = 2**20
MAX_NESTING = 200  # of brackets in a query
MAX_PREPARED = 1_000  # statements of one session; pgjdbc keeps 256
MAX_PREPARED_TEXT = 16 * 2**20  # characters in all of them
MAX_PORTALS = 32  # each may hold a buffer of rows
MAX_SAVEPOINTS = 1_000
MAX_SETTINGS_TEXT = 2**16
MAX_MADE_TEXT = 100_000  # characters from repeat(), lpad() and rpad(), which the memory limit does not see


@dataclass(frozen=True)
class Limits:
    connections: int = 100
    statement_seconds: float = 300
    login_seconds: float = 10
    stalled_seconds: float = 300  # for which a client may leave a message half sent, or rows unread
    idle_transaction_seconds: float = 3600  # for which it may hold on to a snapshot
    failed_logins: int = 10  # of one name from one address in `failed_login_seconds`; ten times that in all
    failed_login_seconds: float = 60
    memory: str = "2GB"  # of the queries on one snapshot; they may spill ten times that to disk
