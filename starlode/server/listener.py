"""The server: a thread for each connection, and one that watches them all."""

import ipaddress
import itertools
import os
import select
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from starlode.api.warehouse import Warehouse
from starlode.server.database import Databases
from starlode.server.errors import FatalError, SqlError, State, as_sql_error, log
from starlode.server.limits import MAX_NESTING, Limits
from starlode.server.login import CancelRequest, Gate, Login, Tls
from starlode.server.protocol import Conversation
from starlode.server.session import Session
from starlode.server.users import Users
from starlode.server.wire import Disconnected, Wire
from starlode.warehouse.errors import StarlodeError, UsageError

DEFAULT_PORT = 5432

_TICK_SECONDS = 0.05
_TICKS_BETWEEN_USER_CHECKS = 20
_CLOSING_SECONDS = 5
_MAX_LOGGING_IN = 256
_FRAMES_PER_BRACKET = 30  # that sqlglot's parser takes


@dataclass(eq=False)
class _Client:
    wire: Wire
    login: Login | None = None
    session: Session | None = None

    def end(self, error: FatalError | None = None) -> None:
        """From another thread. The client's own wakes, sends `error` if there is one, and closes."""
        if self.session:
            self.session.activity.end(error or FatalError(State.QUERY_CANCELED, "The client has gone."))
        with suppress(OSError):  # the plain socket's method, since that of TLS would drop the encryption
            socket.socket.shutdown(self.wire.socket, socket.SHUT_RD if error else socket.SHUT_RDWR)

    def has_gone(self) -> bool:
        if not hasattr(select, "POLLRDHUP") or (descriptor := self.wire.socket.fileno()) < 0:
            return False
        poll = select.poll()
        poll.register(descriptor, select.POLLRDHUP)
        return bool(poll.poll(0))


class Server:
    """Listens from when it is made, and answers from `serve` until `stop`, or within a `with` block."""

    def __init__(
        self,
        warehouse: Warehouse,
        host: str = "127.0.0.1",
        port: int = DEFAULT_PORT,
        *,
        tls: Tls | None = None,
        limits: Limits = Limits(),  # noqa: B008
    ) -> None:
        family, address, requires_tls = resolve(host, port)
        if requires_tls and not tls:
            hint = "Give a certificate with --tls-cert and --tls-key, or leave out --host."
            raise UsageError(f"Other machines can reach {host}, so TLS is required.", hint=hint)
        self.users = Users(warehouse.project)
        self._limits = limits
        self._gate = Gate(self.users, limits, tls, requires_tls=requires_tls)
        self._databases = Databases(warehouse, limits)
        self._databases.latest()
        try:
            self._listener = socket.create_server((address, port), family=family, backlog=_MAX_LOGGING_IN)
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise UsageError(
                f"Cannot listen on {host}:{port}: {reason}.", hint="Try another --port."
            ) from None
        self.port: int = self._listener.getsockname()[1]
        self._clients: list[_Client] = []  # oldest first
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def __enter__(self) -> "Server":
        self._thread = threading.Thread(target=self.serve, name="starlode-server", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()

    def serve(self) -> None:
        threading.Thread(target=self._watch, name="starlode-watch", daemon=True).start()
        self._listener.settimeout(_TICK_SECONDS)
        frames = sys.getrecursionlimit()
        sys.setrecursionlimit(max(frames, _FRAMES_PER_BRACKET * MAX_NESTING))
        try:
            while not self._stopping.is_set():
                try:
                    self._accept()
                except TimeoutError:
                    continue
                except (OSError, RuntimeError) as error:  # out of descriptors or threads, for now
                    log.error("Cannot take a connection: %s", error)
                    time.sleep(_TICK_SECONDS)
        finally:
            self._close()
            sys.setrecursionlimit(frames)

    def stop(self) -> None:
        self._stopping.set()

    def _accept(self) -> None:
        connection, (address, *_) = self._listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        client = _Client(Wire(connection, self._limits.stalled_seconds))
        thread = threading.Thread(target=self._attend, args=(client, address), daemon=True)
        with self._lock:
            # Connections that say nothing must not keep out one that would log in at once.
            waiting = [other for other in self._clients if not other.session]
            for other in waiting[: 1 - _MAX_LOGGING_IN]:
                other.end()
            thread.start()
            self._clients.append(client)

    def _attend(self, client: _Client, address: str) -> None:
        wire = client.wire
        try:
            request = self._gate.admit(wire, address)
            if isinstance(request, CancelRequest):
                for session in self._sessions():
                    session.cancel(request.key)
            else:
                Conversation(wire, self._open_session(client, request), self._limits).run()
        except Disconnected:
            pass
        except Exception as error:
            with suppress(Disconnected):
                wire.report(as_sql_error(error), "FATAL")
                wire.flush()
        finally:
            if client.session:
                client.session.close()
            with self._lock:
                self._clients.remove(client)
            wire.socket.close()

    def _open_session(self, client: _Client, login: Login) -> Session:
        session = Session(self._databases, login, next(self._numbers), self._limits)
        with self._lock:
            if sum(bool(other.session) for other in self._clients) >= self._limits.connections:
                hint = f"The server's --max-connections is {self._limits.connections}."
                raise SqlError(State.TOO_MANY_CONNECTIONS, "sorry, too many clients already", hint=hint)
            client.login, client.session = login, session
        return session

    def _listed(self) -> list[_Client]:
        with self._lock:
            return list(self._clients)

    def _sessions(self) -> list[Session]:
        return [client.session for client in self._listed() if client.session]

    def _watch(self) -> None:
        for tick in itertools.count():
            if self._stopping.wait(_TICK_SECONDS):
                return
            clients = self._listed()
            for client in clients:
                if client.session and client.session.activity.enforce() and client.has_gone():
                    client.end()
            if clients and tick % _TICKS_BETWEEN_USER_CHECKS == 0:
                self._end_revoked(clients)

    def _end_revoked(self, clients: list[_Client]) -> None:
        logins = [(client, client.login) for client in clients if client.login]
        with suppress(StarlodeError):  # a file that cannot be read is reported at the next log-in
            verifiers = self.users.verifiers()
            for client, login in logins:
                if verifiers.get(login.user) != login.verifier:
                    client.end(
                        FatalError(State.ADMIN_SHUTDOWN, "The user was removed or has a new password.")
                    )

    def _close(self) -> None:
        self._stopping.set()
        self._listener.close()
        deadline = time.monotonic() + _CLOSING_SECONDS
        while (clients := self._listed()) and time.monotonic() < deadline:
            is_late = time.monotonic() > deadline - _CLOSING_SECONDS + 1  # it does not read what we send
            for client in clients:
                client.end(None if is_late else FatalError(State.ADMIN_SHUTDOWN, "The server is stopping."))
            time.sleep(_TICK_SECONDS / 5)


def resolve(host: str, port: int) -> tuple[socket.AddressFamily, str, bool]:
    """The family and address to listen on, and whether other machines can reach it."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f"There is no address {host!r}.") from None
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, str(address[0]), not ipaddress.ip_address(address[0]).is_loopback
