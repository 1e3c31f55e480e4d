"""What the figures were measured on."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path


def figures(quick: bool) -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores ({named[1] if named else platform.machine()}) "
        f"with {memory:.0f} GiB, Python {platform.python_version()} and DuckDB {version('duckdb')}."
    )
