"""The `starlode` program, also run as `python -m starlode`."""

import gc
import signal


def run() -> None:
    # Most of a short command's objects are modules, which the collector would only scan again and again.
    gc.set_threshold(200_000)
    if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # clear up first, as on Ctrl-C
    from starlode.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # nor need it scan them as Python shuts down


if __name__ == "__main__":
    run()
