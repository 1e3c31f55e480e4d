"""Fixtures and rules for the whole suite."""

import gc
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

# A run in a shell's background ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The workers of a parallel run inherit this, so their sets of texts have the same order each time.
os.environ.setdefault("PYTHONHASHSEED", "0")

# Every test of a miner also shows that its kernels stay within their arrays. numba's cache does not tell
# such code from the unchecked, so it gets a folder of its own.
os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(ROOT / ".numba_cache")}

# No test cuts the power, and a load waits for the disk some twenty times. One test checks what it waits for.
os.fsync = lambda descriptor: None

_UNCHECKED = [HealthCheck.too_slow, HealthCheck.function_scoped_fixture]
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=_UNCHECKED
)
settings.load_profile("seeded")
# Even when seeded, Hypothesis draws on the constants of whichever of our modules are imported by then.
# A test's examples would depend on the tests that its worker happened to run before it.
assert callable(providers._get_local_constants)
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds public data (`data/`) and right answers (`cases/`)."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture
def database_url(tmp_path_factory):
    """Gives the URL in a variable, and keeps other workers out of that database until the test ends."""
    with ExitStack() as locks:

        def claim(variable):
            url = os.environ.get(variable) or pytest.skip(f"needs a database server, named by {variable}")
            locks.enter_context(FileLock(tmp_path_factory.getbasetemp().parent / f"{variable}.lock"))
            return url

        yield claim


def pytest_collection_finish():
    gc.freeze()  # else each full collection walks through all the libraries that the tests import


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides all that any test needs, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("STARLODE_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped where nothing may be: {report.longrepr}"
    return report
