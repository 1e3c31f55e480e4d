"""Files that each move on to the next one's name, as logs do."""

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
