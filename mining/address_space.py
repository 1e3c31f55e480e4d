"""Mining under `ulimit -v`, which counts memory that is only reserved as if it were used."""

import os
import sys
from contextlib import suppress

from starlode.warehouse.connection import memory_limit

_M_ARENA_MAX = -8  # from glibc's malloc.h


def reserve_little() -> None:
    """If memory is limited, keep two allocators from reserving most of it.

    Arrow's own reserves a gigabyte at once, and glibc's 64 MiB for each thread.
    """
    if not memory_limit():
        return
    if pyarrow := sys.modules.get("pyarrow"):  # it reads the variable only as it loads
        pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    else:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
