import shutil

import psycopg
import pytest

import starlode
from tests.server.shop import address, load_shop, serving


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return load_shop(tmp_path_factory.mktemp("served") / "shop")


@pytest.fixture
def own_shop(shop, tmp_path):
    """A copy that the test may change."""
    return starlode.open(shutil.copytree(shop.project, tmp_path / "shop"))


@pytest.fixture(scope="module")
def server(shop):
    with serving(shop) as running:
        yield running


@pytest.fixture
def client(server):
    with psycopg.connect(**address(server), autocommit=True) as connection:
        yield connection
