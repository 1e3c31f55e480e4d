"""Keeping the libraries under the miners from taking time and memory that mining has no use for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from starlode.warehouse.connection import memory_limit

_M_ARENA_MAX = -8  # from glibc's malloc.h
_PROGRAM = "starlode.__main__"


def reserve_little() -> None:
    """If memory is limited, keep three allocators from reserving most of it.

    `ulimit -v` counts what is only reserved. Arrow's own reserves a gigabyte at once, and for
    each thread glibc's takes 64 MiB and OpenBLAS's 32.
    """
    if not memory_limit():
        return
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if pyarrow := sys.modules.get("pyarrow"):  # it reads the variable only as it loads
        pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    else:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def pass_over_pandas() -> None:
    """Arrow looks for pandas once, and would import it only to know its types when it sees them."""
    with hidden("pandas"):
        import pyarrow

        pyarrow.scalar(0)


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """In the `starlode` program, let `module` seem not to be installed. A user's process is left alone."""
    started_as = getattr(getattr(sys.modules.get("__main__"), "__spec__", None), "name", None)
    if _PROGRAM not in sys.modules and started_as != _PROGRAM:
        yield
        return
    finder = _Hiding(module)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@dataclass(frozen=True)
class _Hiding:
    module: str

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == self.module:
            raise ModuleNotFoundError(name=name)
