"""The server's commands: running it, and managing its users."""

import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import starlode
from starlode.cli.options import HERE, Project
from starlode.server.limits import Limits
from starlode.warehouse.errors import UsageError
from starlode.warehouse.progress import note

if TYPE_CHECKING:
    from starlode.server.users import Users

user = typer.Typer(help="Manage who may log in to `starlode serve`.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The user's name.")]
Ask = Annotated[
    bool, typer.Option("--ask", help="Type the password, or pipe it in. By default one is made and printed.")
]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="With 0, any free one.")] = 5432,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs TLS.")
    ] = "127.0.0.1",
    tls_cert: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate, in PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its key, if kept apart.")] = None,
    max_connections: Annotated[int, typer.Option(min=1, help="Sessions at one time.")] = Limits.connections,
    timeout: Annotated[
        float, typer.Option(min=0.001, metavar="SECONDS", help="The longest that a statement may take.")
    ] = Limits.statement_seconds,
    memory: Annotated[str, typer.Option(metavar="SIZE", help="For all running queries.")] = Limits.memory,
    project: Project = HERE,
) -> None:
    """Serve the star and its measures to BI tools, as a read-only PostgreSQL.

    The first user is starlode. Its password is STARLODE_PASSWORD, or else is made and shown once.

    Example: starlode serve --port 5433
    """
    from starlode.server.listener import Server
    from starlode.server.login import Tls
    from starlode.server.users import FIRST_USER

    if tls_key and not tls_cert:
        raise UsageError("--tls-key goes with --tls-cert.")
    limits = Limits(connections=max_connections, statement_seconds=timeout, memory=memory)
    tls = Tls(tls_cert, tls_key) if tls_cert else None
    server = Server(starlode.open(project), host, port, tls=tls, limits=limits)
    if password := server.users.ensure_first():
        note(f"The password of the user {FIRST_USER} is {password}")
        note(f"It is not shown again. For a new one: starlode user password {FIRST_USER}")
    logging.basicConfig(format="%(asctime)s %(message)s")
    for stopping in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stopping, lambda *_: server.stop())
    address = f"[{host}]" if ":" in host else host
    name = min(server.users.verifiers(), key=lambda name: name != FIRST_USER)
    note(f"Serving postgresql://{name}@{address}:{server.port}/starlode")
    server.serve()


@user.command()
def add(name: Name, ask: Ask = False, project: Project = HERE) -> None:
    """Add a user, who may read the whole star.

    Example: starlode user add superset
    """
    _users(project).add(name, secret := _password(ask))
    _report(f"Added {name}.", None if ask else secret)


@user.command()
def password(name: Name, ask: Ask = False, project: Project = HERE) -> None:
    """Give a user a new password, and end that user's sessions.

    Example: starlode user password superset --ask
    """
    _users(project).set_password(name, secret := _password(ask))
    _report(f"Changed the password of {name}.", None if ask else secret)


@user.command()
def remove(name: Name, project: Project = HERE) -> None:
    """Remove a user, and end that user's sessions.

    Example: starlode user remove superset
    """
    _users(project).remove(name)
    note(f"Removed {name}.")


@user.command("list")
def list_users(project: Project = HERE) -> None:
    """Print the users' names.

    Example: starlode user list
    """
    for name in _users(project).verifiers():
        print(name)


def _users(project: Path) -> "Users":
    from starlode.server.users import Users

    return Users(starlode.open(project).project)


def _password(ask: bool) -> str:
    from starlode.server.users import new_password

    if ask and sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n") if ask else new_password()


def _report(message: str, made: str | None) -> None:
    note(f"{message} The password is not shown again:" if made else message)
    if made:
        print(made)
