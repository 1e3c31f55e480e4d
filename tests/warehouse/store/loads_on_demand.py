"""Runs one load for each line of stdin, in a fork, so that many loads pay for their imports once.

    whole            an ordinary load
    at STEP          killed just before its STEP-th operation on a file of the project
    past STEP        the same, counting from the operation that commits
    limit BYTES      no file may grow past this size
    torn BYTES       killed in the middle of writing the first file that does

Each answer is the exit code and the error, if any.
"""

import importlib
import os
import resource
import signal
import sys
import traceback

import starlode

FILE_EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")

project = sys.argv[1]
os.fsync = lambda descriptor: None  # what a killed process wrote is kept without it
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
    steps, counting = 0, how == "at"

    def count_step(event, arguments):
        nonlocal steps, counting
        if event in FILE_EVENTS and project in str(arguments[0]):
            steps += counting
            if counting and steps == amount:
                os.kill(os.getpid(), signal.SIGKILL)
            if how == "past" and event == "os.rename" and str(arguments[1]).endswith("/store/current"):
                counting = True

    sys.addaudithook(count_step)
    if how in ("limit", "torn"):
        sys.dont_write_bytecode = True  # Python would leave it cut short
        resource.setrlimit(resource.RLIMIT_FSIZE, (amount, amount))
    if how == "torn":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        starlode.open(project).load()
    except starlode.StoreError as error:
        return 1, str(error)
    except BaseException:
        return 3, traceback.format_exc()
    return 0, ""


for line in sys.stdin:
    how, _, amount = line.strip().partition(" ")
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        code, error = load(how, int(amount or 0))
        os.write(writing, error.encode())
        os._exit(code)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        error = pipe.read()
    print((os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), error), flush=True)
