"""Files that each move on to the next one's name, as logs do."""

import os

import pytest


@pytest.mark.parametrize("rule", ["", ", on_change: replace", ", on_change: append"])
def test_rotated_files_keep_their_rows_and_are_not_read_again(project, rule):
    project.model(f"""
        sources:
          lines: {{path: in/*.csv{rule}}}
        facts:
          sales:
            source: lines
            measures: {{amount: sum(amount)}}
    """)
    for night in range(1, 5):
        for number in range(night - 1, 0, -1):
            (project.folder / f"in/{number}.csv").rename(project.folder / f"in/{number + 1}.csv")
        project.write("in/1.csv", "id,amount", f"{night},{night}")
        assert project.load().sources[0].read == 1
        assert project.value("SELECT list_sort(list(amount)) FROM fact_sales") == list(range(1, night + 1))


@pytest.mark.parametrize("key", ["[]", "id"])
def test_a_log_may_grow_before_it_is_rotated_and_the_oldest_may_be_overwritten(project, key):
    project.model(f"""
        sources: {{lines: in/*.csv}}
        facts:
          sales: {{source: lines, key: {key}, measures: {{amount: sum(amount)}}}}
    """)
    for night in range(4):
        if night:
            project.write("in/1.csv", "id,amount", *(f"{n},{n}" for n in (2 * night - 2, 2 * night - 1)))
        for number in range(min(night, 2), 0, -1):
            (project.folder / f"in/{number}.csv").replace(project.folder / f"in/{number + 1}.csv")
        project.write("in/1.csv", "id,amount", f"{2 * night},{2 * night}")
        project.load()
        assert project.value("SELECT list_sort(list(amount)) FROM fact_sales") == list(range(2 * night + 1))


def test_a_file_may_be_copied_aside_before_it_is_overwritten_but_two_may_not_swap(project):
    project.model("""
        sources: {lines: in/*.csv}
        facts:
          sales: {source: lines, key: id, measures: {amount: sum(amount)}}
    """)

    def export(night, **amounts):
        for name, amount in amounts.items():
            project.write(f"in/{name}.csv", "id,amount", f"1,{amount}")
            os.utime(project.folder / f"in/{name}.csv", (night, night))

    export(1, current=11)
    project.load()
    export(2, previous=11, current=12)
    assert project.load().updated == 1
    export(3, previous=12, current=11)
    assert "If the values have gone back" in project.refused()


def test_the_bare_headers_of_quiet_nights_are_rotated_like_any_file(project):
    project.model("""
        sources: {lines: in/*.csv}
        facts:
          sales: {source: lines, measures: {amount: sum(amount)}}
    """)
    nights = [[1], [], [2], [3], [], [], [4]]
    for night, amounts in enumerate(nights):
        for number in range(min(night, 2), 0, -1):
            (project.folder / f"in/{number}.csv").replace(project.folder / f"in/{number + 1}.csv")
        project.write("in/1.csv", "id,amount", *(f"{n},{n}" for n in amounts))
        os.utime(project.folder / "in/1.csv", (night, night))
        if night >= 2:
            project.load()
    assert project.value("SELECT list_sort(list(amount)) FROM fact_sales") == [1, 2, 3, 4]


def test_a_second_bare_header_is_no_value_that_has_gone_back(project):
    project.model("""
        sources: {lines: in/*.csv}
        facts:
          sales: {source: lines, key: upper(id), measures: {amount: sum(amount)}}
    """)
    project.write("in/1.csv", "id,amount")
    project.write("in/2.csv", "id,amount", "a,5")
    project.load()
    project.write("in/3.csv", "id,amount")
    assert not project.load().changed
