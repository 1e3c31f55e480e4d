"""`starlode explore`."""

import sys
from typing import Annotated

import typer

from starlode.api.warehouse import Warehouse
from starlode.cli.options import HERE, At, Project
from starlode.warehouse.progress import note


def explore(
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="By default 8742, or a free one if that is taken."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    snapshot: At = None,
    project: Project = HERE,
) -> None:
    """Explore the cube in a browser on this machine.

    Example: starlode explore
    """
    import threading
    import webbrowser

    from starlode.web.app import Explorer

    explorer = Explorer(Warehouse(project, snapshot=snapshot), port)
    print(explorer.url, flush=True)
    note("Ctrl-C stops the explorer.")
    if sys.stdout.isatty() and not no_browser:
        # In a thread, since some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[explorer.url], daemon=True).start()
    explorer.run()
