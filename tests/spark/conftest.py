import os
import shutil

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Spark is a server, even where it runs on this machine alone."""
    for item in items:
        if "spark" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.server)


@pytest.fixture(scope="session")
def spark():
    """An `engine`: Spark in this process, unless STARLODE_TEST_SPARK names another, such as sc://127.0.0.1."""
    pytest.importorskip("pyspark", reason="needs the spark extra")
    if not shutil.which("java"):
        pytest.skip("needs Java")
    # On so few rows, the JVM's optimising compiler would take half of all the time.
    os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    return os.environ.get("STARLODE_TEST_SPARK", "local[2]")
