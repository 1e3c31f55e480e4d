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
