"""The explorer as a WSGI application, and its server."""

import secrets
import socket
from urllib.parse import urlsplit

from flask import Flask, render_template, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from starlode.api.warehouse import Warehouse
from starlode.cube.query import Query
from starlode.warehouse.errors import StarlodeError, UsageError
from starlode.warehouse.text import counted, printable
from starlode.web import address, cube_pages, mining_pages, star_pages
from starlode.web.guard import guard
from starlode.web.session import Session

USUAL_PORT = 8742  # the same each time, so that bookmarks last

_LOOPBACK = "127.0.0.1"
_THREADS = 8  # more than a browser's connections, so that a slow miner holds up no table


def create_app(warehouse: Warehouse, token: str) -> Flask:
    app = Flask(__name__)
    app.extensions["starlode"] = Session(warehouse)
    guard(app, token)
    for module in (cube_pages, mining_pages, star_pages):
        app.register_blueprint(module.pages)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters["printable"] = printable
    app.jinja_env.globals.update(
        project=warehouse.project.name,
        link=address.link,
        parameters=address.parameters,
        changed=address.changed,
        counted=counted,
        zip=zip,
    )
    app.register_error_handler(StarlodeError, _explain)
    app.register_error_handler(HTTPException, _explain)
    return app


class Explorer:
    """Listens on loopback once made, and answers while `run` runs."""

    def __init__(self, warehouse: Warehouse, port: int | None = None) -> None:
        """Port 0 is any free one. By default the usual port, or any if that is taken."""
        warehouse.cube()  # fails here if nothing is loaded
        listener, token = _listen(port), secrets.token_urlsafe(24)
        self.url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        self._server = create_server(
            create_app(warehouse, token), sockets=[listener], threads=_THREADS, ident="Starlode"
        )

    def run(self) -> None:
        """Until Ctrl-C."""
        self._server.run()


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}.", hint="Choose another.") from None


def _explain(error: StarlodeError | HTTPException) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        message, hint, status = error.name, error.description, error.code or 500
    else:
        message, hint, status = error.message, error.hint, 400 if isinstance(error, UsageError) else 500
    before = urlsplit(request.referrer or "")
    back = (
        f"/{before.path.lstrip('/')}?{before.query}" if before.netloc == request.headers.get("Host") else None
    )
    return render_template(
        "error.html", message=message, hint=hint, back=back, query=Query(measures=())
    ), status
