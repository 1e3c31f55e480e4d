"""Time and other threads, handled so that a test ends the same way on any machine and on any day."""

import datetime as dt
import signal
import sys
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

PATIENCE = 120  # seconds. Only a test that is about to fail waits so long, so it suits the slowest machine.


def until(is_so):
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@contextmanager
def meanwhile(act):
    """Have a thread call `act` again and again while the block runs, or until it returns True."""
    over = threading.Event()

    def repeat():
        while not over.wait(0.02) and not act():
            pass

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def ctrl_c_while_threads_work():
    """Interrupt the block once it has stood in one wait while other threads did a good deal of work."""
    main = threading.main_thread().ident
    waiting_in, since = None, 0

    def interrupt():
        nonlocal waiting_in, since
        frame = sys._current_frames()[main]
        if frame is not waiting_in or frame.f_code.co_name != "wait":
            waiting_in, since = frame, time.process_time()
        elif time.process_time() - since > 0.2:
            signal.pthread_kill(main, signal.SIGINT)
            return True
        return False

    return meanwhile(interrupt)


def stop_the_clock(monkeypatch, module, instant):
    """Make it `instant` for a module that imports datetime as `dt`."""

    class Stopped(dt.datetime):
        @classmethod
        def now(cls, tz=None):
            return instant.astimezone(tz)

    monkeypatch.setattr(f"{module}.dt", SimpleNamespace(**vars(dt) | {"datetime": Stopped}))
