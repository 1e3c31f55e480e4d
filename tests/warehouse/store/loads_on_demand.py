"""Runs one load for each line of stdin, in a fork, so that many loads pay for their imports once.

    whole            an ordinary load
    at STEP          killed just before its STEP-th change to the files of the project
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
from pathlib import Path

import starlode
from starlode.api.project import read_model

FILE_EVENTS = ("open", "os.rename", "os.remove", "os.mkdir", "os.rmdir")

project = sys.argv[1]
os.fsync = lambda descriptor: None  # what a killed process wrote is kept without it
importlib.import_module("starlode.api.loading")
importlib.import_module("starlode.warehouse.store.draft")
importlib.import_module("filelock")
read_model(Path(project))  # loads the parsers


def is_step(event, path, *more):
    """Whether it may change a file of the project, or is the sync that follows a write by DuckDB."""
    if event == "open" and (more[0] == "r" or str(path).endswith("/current")):
        return False
    return project in str(path)


def load(how, amount):
    steps, counting = 0, how == "at"

    def count_step(event, arguments):
        nonlocal steps, counting
        if event in FILE_EVENTS and is_step(event, *arguments):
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
