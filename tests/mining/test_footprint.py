"""The `starlode` program mines without the libraries that it has no use for, and so within `ulimit -v`."""

import resource
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PROGRAM = """
import atexit, sys
from starlode.__main__ import run
atexit.register(lambda: print({"pandas", "scipy.linalg"} & set(sys.modules)))
run()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on addresses")
def test_an_iceberg_cube_is_mined_in_two_gigabytes_of_addresses(tmp_path):
    pq.write_table(pa.table({"shop": ["a", "a", "b"], "amount": [1, 2, 4]}), tmp_path / "sales.parquet")
    words = ["mine", "iceberg", "amount", "--from", "sales.parquet", "--by", "shop", "--min-count", "2"]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
    )
    assert done.stdout.splitlines()[1:] == ["a,2,3,", ",3,7,shop", "set()"], done.stderr
