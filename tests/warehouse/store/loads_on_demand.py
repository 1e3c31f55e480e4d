"""Runs one load for each line of stdin, in a fork, so that a hundred loads pay for their imports once.

    whole            an ordinary load
    after SECONDS    killed after so long
    at STEP          killed just before its STEP-th operation on a file of the project
    limit BYTES      no file may grow past this size

Each answer is the exit code, the seconds taken, and the number of steps or the error.
"""

import importlib
import os
import resource
import signal
import sys
import time
import traceback

import starlode

project = sys.argv[1]
for module in (
    "starlode.api.loading",
    "starlode.api.warehouse",
    "starlode.warehouse.store.draft",
    "starlode.warehouse.model.parse",
    "starlode.warehouse.model.validate",
    "filelock",
):
    importlib.import_module(module)


def load(how, amount):
    steps = 0

    def count_step(event, arguments):
        nonlocal steps
        if event in ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir") and project in str(
            arguments[0]
        ):
            steps += 1
            if how == "at" and steps == amount:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_step)
    if how == "limit":
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(amount), int(amount)))
    try:
        starlode.open(project).load()
    except starlode.StoreError as error:
        return 1, str(error)
    except BaseException:
        return 3, traceback.format_exc()
    return 0, steps


for line in sys.stdin:
    how, _, amount = line.strip().partition(" ")
    reading, writing = os.pipe()
    start = time.monotonic()
    if (child := os.fork()) == 0:
        code, detail = load(how, float(amount or 0))
        os.write(writing, repr(detail).encode())
        os._exit(code)
    os.close(writing)
    if how == "after":
        time.sleep(float(amount))
        os.kill(child, signal.SIGKILL)
    with os.fdopen(reading) as pipe:
        detail = pipe.read() or "None"
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    print(f"({code}, {time.monotonic() - start}, {detail})", flush=True)
