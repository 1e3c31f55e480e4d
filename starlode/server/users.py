"""Who may log in. The file holds SCRAM verifiers, from which a password cannot be read back."""

import hmac
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec
from scramp import ScramException, ScramMechanism

from starlode.warehouse.errors import StoreError, UsageError, suggest
from starlode.warehouse.files import replacing

USERS_FILE = ".starlode-users.json"
FIRST_USER = "starlode"
PASSWORD_VARIABLE = "STARLODE_PASSWORD"
MECHANISM = "SCRAM-SHA-256"

_ITERATIONS = 4096  # as in PostgreSQL: a client pays for them at each connection
_SALT_BYTES = 16


class Verifier(msgspec.Struct, frozen=True):
    salt: bytes
    stored_key: bytes
    server_key: bytes
    iterations: int

    @classmethod
    def of(cls, password: str, salt: bytes | None = None) -> "Verifier":
        if not password:
            raise UsageError("A password cannot be empty.")
        try:
            return cls(*ScramMechanism(MECHANISM).make_auth_info(password, _ITERATIONS, salt or _salt()))
        except (ScramException, UnicodeError):
            raise UsageError("A password cannot hold control characters or mix writing directions.") from None


class _Stored(msgspec.Struct):
    secret: bytes = msgspec.field(default_factory=secrets.token_bytes)  # makes the salts of unknown names
    users: dict[str, Verifier] = {}


class Users:
    """The users of one project. A change holds at once, also for a server that is running."""

    def __init__(self, project: Path) -> None:
        self.path = project / USERS_FILE

    def verifiers(self) -> dict[str, Verifier]:
        return self._read().users

    def verifier(self, name: str) -> Verifier:
        """That of an unknown name fits no password but has a steady salt, so it looks like any other."""
        stored = self._read()
        salt = hmac.digest(stored.secret, name.encode(), "sha256")[:_SALT_BYTES]
        return stored.users.get(name, Verifier(salt, os.urandom(32), os.urandom(32), _ITERATIONS))

    def add(self, name: str, password: str) -> None:
        if not re.fullmatch(r"\w[\w.@-]{0,62}", name):
            hint = "Use up to 63 letters, digits and the signs _ . @ -"
            raise UsageError(f"{name!r} cannot be the name of a user.", hint=hint)
        with self._changing() as users:
            if name in users:
                hint = f"For a new password: starlode user password {name}"
                raise UsageError(f"There is already a user {name!r}.", hint=hint)
            users[name] = Verifier.of(password)

    def set_password(self, name: str, password: str) -> None:
        with self._changing() as users:
            _require(name, users)
            users[name] = Verifier.of(password)

    def remove(self, name: str) -> None:
        with self._changing() as users:
            _require(name, users)
            del users[name]

    def ensure_first(self) -> str | None:
        """See that someone can log in. Returns the first user's password, if it had to be made up."""
        given, users = os.environ.get(PASSWORD_VARIABLE), self.verifiers()
        known = users.get(FIRST_USER)
        if (known and Verifier.of(given, known.salt) == known) if given else users:
            return None
        password = given or new_password()
        with self._changing() as users:
            users[FIRST_USER] = Verifier.of(password)
        return None if given else password

    def _read(self) -> _Stored:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=_Stored)
        except FileNotFoundError:
            return _Stored()
        except OSError as error:
            raise StoreError(f"Cannot read {self.path}: {error.strerror}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise StoreError(f"{self.path} is damaged: {error}.", hint="Delete it to start afresh.") from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Verifier]]:
        try:
            with filelock.FileLock(self.path.with_suffix(".lock")):
                stored = self._read()
                yield stored.users
                with replacing(self.path) as unfinished:
                    unfinished.touch(mode=0o600)
                    unfinished.write_bytes(msgspec.json.format(msgspec.json.encode(stored)))
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}.") from None


def new_password() -> str:
    return secrets.token_hex(16)  # needs no quoting in a URL or a shell


def _salt() -> bytes:
    return os.urandom(_SALT_BYTES)


def _require(name: str, users: dict[str, Verifier]) -> None:
    if name not in users:
        raise UsageError(f"There is no user {name!r}.", hint=suggest(name, users))
