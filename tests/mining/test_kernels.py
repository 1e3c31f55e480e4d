"""The compiled code itself: in bounds, loadable from the cache, and quick to stop."""

import random
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from starlode import mining
from starlode.mining.inputs import codes
from starlode.mining.kernels import kernel
from tests.waiting import ctrl_c_while_threads_work

EVERY_MINER = """
from starlode import mining
dense = [list("abc"), list("ab"), list("ca")]
sparse = [[number, number + 1] for number in range(99)]
for baskets in (dense, sparse):
    for miner in (mining.itemsets, mining.rules, mining.sequences):
        print(len(miner(baskets, min_count=1).rows()))
"""


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_importing_the_package_loads_no_heavy_library():
    check = (
        "import sys; from starlode import mining; print({'numba', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert python("-c", check).stdout == "set()\n"


def test_a_fresh_process_runs_the_cached_kernels(capsys):
    exec(EVERY_MINER)
    again = python("-c", EVERY_MINER)
    assert again.stdout == capsys.readouterr().out == "7\n9\n8\n199\n198\n199\n"
    assert "Compiling" not in again.stderr


def test_the_suite_would_notice_a_kernel_that_leaves_its_array():
    def past_the_end(array):
        return array[len(array)]

    with pytest.raises(IndexError):
        kernel(past_the_end)(np.zeros(1))


def test_ctrl_c_ends_a_search_at_once():
    chance = random.Random(1)
    baskets = [chance.sample(range(80), 60) for _ in range(300)]
    mining.itemsets(baskets, min_count=200, maximal=True)  # compiles it
    with pytest.raises(KeyboardInterrupt), ctrl_c_while_threads_work():  # the search itself would take years
        mining.itemsets(baskets, min_count=3, maximal=True, max_results=10**15)


def test_texts_with_one_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(codes, "_hash", lambda ends, octets, words, hashes: hashes.fill(7))
    encoded = codes.encode(pa.chunked_array([["a", "b", None], ["a", " ", "c"]]), "item")
    assert np.array_equal(encoded.rows, [0, 1, -1, 0, -1, 2])
