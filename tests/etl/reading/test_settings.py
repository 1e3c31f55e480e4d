"""The keys that say how a source is read."""

import pytest

from starlode.api.project import read_model
from starlode.warehouse.errors import ModelError


@pytest.fixture
def source(tmp_path):
    def source(*lines):
        keys = "".join(f"    {line}\n" for line in lines)
        facts = "facts:\n  sales: {source: rows, measures: {n: count(*)}}\n"
        (tmp_path / "starlode.yaml").write_text(f"sources:\n  rows:\n{keys}{facts}")
        return read_model(tmp_path)[0].model.sources["rows"]

    return source


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["path: a.csv", "url: sqlite:///a"], "exactly one of `path`, `url`"),
        (["url: sqlite:///a"], "exactly one of `table` and `query`"),
        (["path: a.csv", "cursor: id"], "A file source takes no 'cursor'"),
        (["sql: select 1", "header_row: 0"], "A sql source takes no 'header_row'"),
        (["url: sqlite:///a", "table: t", "overlap: 5"], "needs a `cursor`"),
        (["url: sqlite:///a", "table: t", "cursor: id", "overlap: soon"], "cannot be 'soon'"),
        (["path: a.csv", "encoding: klingon"], "no encoding 'klingon'"),
        (["path: a.csv", "encoding: base64"], "no encoding 'base64'"),
        (["path: a.csv", "delimiter: '||'"], "one character"),
        (["path: a.csv", "types: {a: txt}"], "Did you mean 'text'"),
        (["path: a.csv", "header_row: -1"], "cannot be '-1'"),
    ],
)
def test_keys_that_do_not_fit_are_errors_of_the_model(source, lines, message):
    with pytest.raises(ModelError, match=message):
        source(*lines)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter2@db/shop",
        "postgresql://${USER}:hunter2${SUFFIX}@db/shop",
        "postgresql://ann:hunter2/x@db/shop",
        "postgresql://db/shop?user=ann&password=hunter2",
        "mssql+pyodbc:///?odbc_connect=UID%3Dann%3BPWD%3Dhunter2%3B",
    ],
)
def test_a_password_in_the_model_is_refused_and_not_shown(source, url):
    with pytest.raises(ModelError, match="holds a password") as caught:
        source(f"url: {url}", "table: t")
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "${URL}",
        "postgresql://ann:${PASSWORD}@db:5432/shop?application_name=a@b",
        "postgresql://ann@db:5432/shop?password=${PASSWORD}&sslkey=client.key",
        "sqlite:///C:/data/a@b.db",
    ],
)
def test_a_url_without_a_written_password_is_kept_as_written(source, url):
    assert source(f"url: {url}", "table: t").url == url
