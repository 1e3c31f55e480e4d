import pytest

from tests.warehouse.store.building import commit, project


@pytest.fixture
def wh(tmp_path):
    """Three sales, in a folder whose name DuckDB would take for a column's value and for a glob."""
    warehouse = project(tmp_path / "name=1999" / "it's [1]")
    commit(warehouse, 3)
    return warehouse
