"""Cleaning within loads."""

import starlode

MODEL = """
sources:
  people:
    path: people_*.csv
    max_rejects: 1
    clean:
      duplicates: drop
      columns:
        age: {missing: -1, outliers: {action: reject, max: 120}, fill: mean}
        age_band: {from: age, bands: {bins: 2, method: equal_width}}
facts:
  census: {source: people, attributes: [name, age_band], measures: {years: sum(age)}}
"""


def test_later_loads_treat_rows_alike_and_a_changed_rule_needs_no_original(tmp_path):
    (tmp_path / "starlode.yaml").write_text(MODEL)
    (tmp_path / "people_1.csv").write_text("name,age\nAnn,10\nBob,30\nBob,30\nCy,-1\nDi,500\n")
    warehouse = starlode.open(tmp_path)
    report = str(warehouse.load())
    assert "fill on age: 1 value changed" in report
    assert "duplicates: 1 row filtered out" in report
    assert [row[2:] for row in warehouse.rejects().rows()] == [(6, "age", "500", "an outlier: above 120")]

    (tmp_path / "people_2.csv").write_text("name,age\nEd,90\nFay,\n")
    warehouse.load()
    later = "select years, age_band from census where name in ('Ed', 'Fay') order by name"
    assert warehouse.sql(later).rows() == [(90, "2: 20 and over"), (20, "2: 20 and over")]

    for file in tmp_path.glob("people_*.csv"):
        file.unlink()
    (tmp_path / "starlode.yaml").write_text(MODEL.replace("fill: mean", "fill: median"))
    warehouse.load()
    assert warehouse.sql(later).rows() == [(90, "2: 50 and over"), (30, "1: under 50")]
