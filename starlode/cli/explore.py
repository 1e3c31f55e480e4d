"""`starlode explore`."""

import sys
from typing import Annotated

import typer

from starlode.cli.options import Reading
from starlode.warehouse.progress import note


def explore(
    *,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help="Default: 8742, or a free one if that is taken."),
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    reading: Reading,
) -> None:
    """Explore the cube in a browser on this machine.

    Example: starlode explore
    """
    import threading
    import webbrowser

    from starlode.web.app import Explorer

    explorer = Explorer(reading.open_to_ask(), port)
    print(explorer.url, flush=True)
    note("Ctrl-C stops the explorer.")
    if sys.stdout.isatty() and not no_browser:
        # In a thread, since some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[explorer.url], daemon=True).start()
    explorer.run()
