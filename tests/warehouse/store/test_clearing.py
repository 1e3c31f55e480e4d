import starlode
from tests.warehouse.store.building import MODEL, age, commit, count


def fact_files(wh):
    return sorted(int(path.name[:6]) for path in (wh.store.folder / "fact_sales").iterdir())


def test_a_snapshot_goes_a_week_after_it_was_replaced_with_the_files_that_only_it_names(wh):
    commit(wh, 4)
    commit(wh, 5)
    for snapshot, days in ((1, 30), (2, 8), (3, 6)):
        age(wh, snapshot, days=days)
    commit(wh, 6)
    assert wh.store.ids() == fact_files(wh) == [2, 3, 4]
    assert starlode.open(wh.project, snapshot=2).sql("SELECT count(product_name) FROM sales").rows() == [(2,)]


def test_the_snapshot_just_replaced_stays_however_old_it_is(wh):
    age(wh, 1, days=400)
    running = wh.sql("SELECT count(*) FROM sales")
    commit(wh, 4)
    assert running.rows() == [(3,)]


def test_the_model_says_how_long(wh):
    (wh.project / "starlode.yaml").write_text(MODEL + "keep_snapshots: 30 minutes\n")
    commit(wh, 4)
    age(wh, 2, minutes=31)
    commit(wh, 5)
    assert wh.store.ids() == [2, 3]


def test_files_of_an_expired_snapshot_stay_while_a_rollback_or_a_saved_result_names_them(wh):
    wh.save("kept", wh.sql("SELECT 42 AS answer"))
    commit(wh, 4)
    wh.rollback(1)
    for snapshot in (2, 3, 4):
        age(wh, snapshot, days=9)
    wh.save("another", wh.sql("SELECT 1 AS one"))
    assert (wh.store.ids(), fact_files(wh)) == ([4, 5], [1])
    assert (count(wh), wh.sql("FROM kept").rows()) == (3, [(42,)])


def test_nothing_is_deleted_while_a_kept_manifest_cannot_be_read(wh):
    for rows in (4, 5, 6):
        commit(wh, rows)
    age(wh, 2, days=9)
    wh.store.manifest_path(3).write_text("{")
    [note] = commit(wh, 7)
    assert "000003.json is damaged" in note
    assert (fact_files(wh), count(wh)) == ([1, 2, 3, 4, 5], 7)
