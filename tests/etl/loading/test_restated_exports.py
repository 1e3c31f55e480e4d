"""Exports without a key that cover the same days and share no identical row."""

import openpyxl
import pytest


@pytest.fixture
def shop(project):
    project.model("""
        sources:
          lines: {path: in/*.csv}
        dimensions:
          date: {type: date}
        facts:
          sales:
            source: lines
            dimensions: {date: day}
            measures: {amount: sum(amount)}
    """)
    return project


def export(project, name, header, row, days):
    rows = (row.format(n=n, day=day, more=day * 10 + 1) for n, day in enumerate(days))
    project.write(f"in/{name}.csv", header, *rows)


@pytest.mark.parametrize(
    ("headers", "rows", "differing"),
    [
        (["id,day,amount"] * 2, ["A{day},2024-01-0{day},{day}0", "A{day},2024-01-0{day},{more}"], "amount"),
        (["taken,day,amount"] * 2, [f"2024-02-0{n} 03:00,2024-01-0{{day}},{{day}}" for n in (1, 2)], "taken"),
        (["n,day,amount"] * 2, ["{n},2024-01-0{day} 09:30,{day}"] * 2, "n"),
        (["day,amount", "day,amount,note"], ["2024-01-0{day},{day}", "2024-01-0{day},{day},x"], "note"),
    ],
    ids=["new prices", "the time of the export", "numbered rows", "a new column"],
)
def test_a_second_export_of_the_same_days_stops_the_load(shop, headers, rows, differing):
    export(shop, "a", headers[0], rows[0], [1, 2, 3])
    shop.load()
    export(shop, "b", headers[1], rows[1], [2, 3, 4])
    message = shop.refused()
    assert differing in message.partition("differ only in ")[2].partition(", so")[0].split(", ")
    assert "in/b.csv repeats 2 rows of in/a.csv, from 2024-01-02 to 2024-01-03" in message
    shop.edit("in/*.csv", "in/*.csv, repeated_rows: keep")
    assert shop.load().added == 3


def test_skipping_identical_rows_does_not_let_a_stamped_export_double(shop):
    shop.edit("in/*.csv", "in/*.csv, repeated_rows: skip")
    for n in (1, 2):
        export(shop, n, "taken,day,amount", f"2024-02-0{n},2024-01-0{{day}},{{day}}", [n, n + 1])
    assert "differ only in taken" in shop.refused()
    shop.edit("skip", "skip, drop: taken")
    assert shop.load().added == 3


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("shop,day,amount", "SHOP,2024-01-0{day},5"),
        ("receipt,day,amount", "SHOP{n},2024-01-0{day},5"),
        ("day,amount", "2024-01-0{day} 1SHOP:00,5"),
    ],
    ids=["by name", "by receipt", "by time of day"],
)
def test_files_of_several_shops_share_days(shop, header, row):
    for name in "123":
        export(shop, name, header, row.replace("SHOP", name), [1, 1, 2])
        assert shop.load().added == 3


@pytest.mark.parametrize(
    ("header", "first", "second", "fault"),
    [
        ("id,amount", ["1,10", "2,20"], ["1,11", "2,21", "3,31", "4,41", "5,51"], "differ only in amount"),
        ("taken,id,amount", ["2024-02-01,A,10"], ["2024-02-02,A,10"], "differ only in taken"),
        ("id,amount", ["1,10", "2,20", "3,30"], ["3,30", "4,40", "5,50"], "repeats 1 row"),
        ("id,amount", ["1,10", "1,10"], ["1,10", "1,10", "2,20", "3,30", "4,40"], "repeats 2 rows"),
        ("id,amount", ["1,10", "1,10", "2,20"], ["1,10", "4,40", "5,50"], None),
        ("kind,amount", [f"a,{n}" for n in range(50)], [f"a,{n}" for n in range(50, 99)], None),
        ("amount", ["1", "2"], ["3", "4"], None),
    ],
    ids=["new prices", "stamped", "a rolling window", "cumulative", "by chance", "one kind", "only amounts"],
)
def test_exports_of_a_fact_without_a_date_are_compared_whole(shop, header, first, second, fault):
    shop.edit("dimensions: {date: day}", "")
    shop.write("in/a.csv", header, *first)
    shop.write("in/b.csv", header, *second)
    if fault:
        assert fault in shop.refused()
    else:
        assert shop.load().added == len(first + second)


def workbook(project, name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, amounts in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["day", "amount"])
        for day, amount in enumerate(amounts, 1):
            sheet.append([f"2024-01-0{day}", amount])
    book.save(project.folder / f"{name}.xlsx")


def test_a_sheet_that_comes_again_under_another_name_stops_the_load(shop):
    shop.edit("in/*.csv", "'*.xlsx', sheet: '*'")
    workbook(shop, "a", Oslo=[10, 25], Rome=[30, 45])
    workbook(shop, "b", Bern=[50, 65])
    assert shop.load().added == 6
    workbook(shop, "c", Kyiv=[70, 85], Norway=[10, 25], Riga=[90, 15])
    message = shop.refused()
    assert "differ only in sheet" in message
    assert "c.xlsx repeats 2 rows of a.xlsx, from 2024-01-01 to 2024-01-02" in message
    shop.edit("sheet: '*'", "sheet: '*', repeated_rows: keep")
    assert shop.load().added == 6
