"""From a new connection to a known user: TLS, the start-up message, and SCRAM."""

import ssl
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path

import msgspec
from scramp import ScramException, ScramMechanism

from starlode.server.errors import FatalError, State, log
from starlode.server.limits import MAX_LOGIN_MESSAGE, Limits
from starlode.server.users import MECHANISM, Users, Verifier
from starlode.server.wire import Fields, Wire, decode, texts
from starlode.warehouse.errors import UsageError

_CANCEL, _TLS, _GSS = 80877102, 80877103, 80877104  # sent in the place of a protocol version
_SASL, _SASL_CONTINUE, _SASL_FINAL = 10, 11, 12
_BOUND_MECHANISM = f"{MECHANISM}-PLUS"


class Tls:
    """A certificate, and what ties a log-in to it, so that nobody in between can pass one on."""

    def __init__(self, certificate: Path, key: Path | None = None) -> None:
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.minimum_version = ssl.TLSVersion.TLSv1_2
        self.context.set_alpn_protocols(["postgresql"])
        try:
            self.context.load_cert_chain(certificate, key, password="")
            pem = certificate.read_bytes().decode("ascii", errors="ignore")
        except OSError as error:
            files = f"{certificate} and {key}" if key else str(certificate)
            hint = "They must be a certificate and its key in PEM format, the key without a passphrase."
            raise UsageError(f"Cannot use {files} for TLS: {error.strerror}.", hint=hint) from None
        self.binding: tuple[str, str] | None = ("tls-server-end-point", pem)
        try:
            ScramMechanism(MECHANISM).make_server(lambda _: None, self.binding)
        except ScramException:
            self.binding = None  # RFC 5929 defines none for this certificate's kind of signature


@dataclass(frozen=True)
class Login:
    user: str
    verifier: Verifier
    parameters: dict[str, str]


@dataclass(frozen=True)
class CancelRequest:
    key: bytes


class Gate:
    """Admits users, and counts those who fail."""

    def __init__(self, users: Users, limits: Limits, tls: Tls | None, *, requires_tls: bool) -> None:
        self._users, self._limits, self._tls, self._requires_tls = users, limits, tls, requires_tls
        self._failures: deque[tuple[float, str, str]] = deque()
        self._lock = threading.Lock()

    def admit(self, wire: Wire, address: str) -> Login | CancelRequest:
        deadline = time.monotonic() + self._limits.login_seconds
        version, fields = self._negotiate(wire, deadline)
        if version == _CANCEL:  # older clients send it in the clear, whatever the session uses
            return CancelRequest(fields.rest())
        parameters = _read_startup(wire, version, fields)
        if self._requires_tls and not wire.is_encrypted:
            raise _refusal("This server requires TLS.", "Connect with sslmode=require or verify-full.")
        if not (user := parameters.pop("user", "")):
            raise _refusal("no user name specified in startup packet")
        verifier = self._users.verifier(user)
        self._authenticate(wire, address, user, verifier, deadline)
        return Login(user, verifier, parameters)

    def _negotiate(self, wire: Wire, deadline: float) -> tuple[int, Fields]:
        unasked = {_TLS, _GSS}
        while True:
            fields = wire.receive_body(MAX_LOGIN_MESSAGE, deadline)
            if (version := fields.integer()) not in unasked:
                return version, fields
            unasked.remove(version)
            tls = self._tls if version == _TLS else None
            wire.write(b"S" if tls else b"N")
            wire.flush()
            if tls:
                wire.encrypt(tls.context, deadline)

    def _authenticate(self, wire: Wire, address: str, user: str, verifier: Verifier, deadline: float) -> None:
        def ask(code: int, data: bytes) -> Fields:
            wire.send(b"R", code.to_bytes(4) + data)
            wire.flush()
            kind, fields = wire.receive(MAX_LOGIN_MESSAGE, deadline)
            if kind != b"p":
                raise FatalError(State.PROTOCOL_VIOLATION, "expected SASL response")
            return fields

        binding = self._tls.binding if self._tls and wire.is_encrypted else None
        offered = [_BOUND_MECHANISM, MECHANISM] if binding else [MECHANISM]
        fields = ask(_SASL, texts(*offered, ""))
        if (mechanism := fields.text()) not in offered:
            raise FatalError(State.PROTOCOL_VIOLATION, "client selected an invalid SASL mechanism")
        scram = ScramMechanism(mechanism).make_server(lambda _: msgspec.structs.astuple(verifier), binding)
        try:
            # libpq leaves the name empty, having given it already. scramp wants one, and signs what it read.
            first = decode(fields.value() or b"")
            scram.set_client_first(first.replace(",n=,", ",n=*,", 1))
            scram.client_first_bare = first.split(",", 2)[2]
            proof = decode(ask(_SASL_CONTINUE, scram.get_server_first().encode()).rest())
        except ScramException:
            raise FatalError(State.PROTOCOL_VIOLATION, "malformed SCRAM message") from None
        with self._lock:  # so that guesses sent side by side are all counted before the next is judged
            self._check_attempts(address, user)
            try:
                scram.set_client_final(proof)
            except ScramException:
                self._failures.append((time.monotonic(), address, user))
                log.warning("A log-in as %r from %s failed.", user, address)
                message = f'password authentication failed for user "{user}"'
                raise FatalError(State.INVALID_PASSWORD, message) from None
        wire.send(b"R", _SASL_FINAL.to_bytes(4) + scram.get_server_final().encode())

    def _check_attempts(self, address: str, user: str) -> None:
        most, seconds = self._limits.failed_logins, self._limits.failed_login_seconds
        while self._failures and self._failures[0][0] < time.monotonic() - seconds:
            self._failures.popleft()
        names = [name for _, origin, name in self._failures if origin == address]
        if names.count(user) >= most or len(names) >= 10 * most:
            raise _refusal("There were too many failed log-ins.", f"Try again in {seconds:g} seconds.")


def _read_startup(wire: Wire, version: int, fields: Fields) -> dict[str, str]:
    major, minor = divmod(version, 2**16)
    if major != 3:
        raise FatalError(State.FEATURE_NOT_SUPPORTED, f"unsupported frontend protocol {major}.{minor}")
    parameters = {}
    while name := fields.text():
        parameters[name] = fields.text()
    extensions = [name for name in parameters if name.startswith("_pq_.")]
    if minor or extensions:
        wire.send(b"v", struct.pack("!II", 3 << 16, len(extensions)) + texts(*extensions))
    return {name: value for name, value in parameters.items() if name not in extensions}


def _refusal(message: str, hint: str | None = None) -> FatalError:
    return FatalError(State.INVALID_AUTHORIZATION_SPECIFICATION, message, hint=hint)
