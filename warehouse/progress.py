"""One line on stderr that says what long work is doing. It appears only at a terminal."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlode.warehouse.interrupts import interruptible
from starlode.warehouse.text import printable

_QUIET_SECONDS = 0.5  # quicker work shows nothing
_FRAME_SECONDS = 0.1
_FRAMES = "|/-\\"
_CLEAR_LINE = "\r\x1b[K"


@dataclass(eq=False)
class Task:
    """Work in hand. Its fields may be set at any time, from any thread."""

    text: str
    total: int | None = None
    done: int = 0

    def advance(self, steps: int = 1) -> None:
        self.done += steps

    def __str__(self) -> str:
        if self.total:
            return f"{self.text} {self.done:,}/{self.total:,}"
        return f"{self.text} {self.done:,}" if self.done else self.text


_tasks: list[Task] = []  # outermost first; whoever starts the first one draws them all


@contextmanager
def progress(text: str, total: int | None = None) -> Iterator[Task]:
    """Show `text` while the block runs, after that of any enclosing block, and leave no trace of it."""
    task = Task(text, total)
    finished = threading.Event()
    drawer = None
    if not _tasks and sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        drawer = threading.Thread(target=_draw, args=(finished,), daemon=True)
        drawer.start()
    _tasks.append(task)
    try:
        with interruptible():
            yield task
    finally:
        _tasks.remove(task)
        finished.set()
        if drawer:
            drawer.join()


def note(text: str) -> None:
    """Print a line on stderr, in place of the progress line if one is showing."""
    start = _CLEAR_LINE if _tasks and sys.stderr.isatty() else ""
    sys.stderr.write(f"{start}{printable(text)}\n")


def _draw(finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(_QUIET_SECONDS):
        return
    while not finished.is_set():
        seconds = time.monotonic() - start
        frame = _FRAMES[int(seconds / _FRAME_SECONDS) % len(_FRAMES)]
        line = printable(f"{frame} {': '.join(map(str, _tasks))} ({seconds:.0f} s)")
        # Wrapping is off while the line is written, since only the last row of it could be cleared.
        sys.stderr.write(f"{_CLEAR_LINE}\x1b[?7l{line}\x1b[?7h")
        sys.stderr.flush()
        finished.wait(_FRAME_SECONDS)
    sys.stderr.write(_CLEAR_LINE)
    sys.stderr.flush()
