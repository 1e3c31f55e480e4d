"""Files that are proved plain as a whole give what checking each value gives."""

import random

import pytest

from starlode.etl.reading import grids, proof, stage

CLEAN = ["{n}", '"name, {n}"', "2024-01-1{n}", "{n}.25"]
LATE = [
    (0, "007"),
    (0, "1.5"),
    (0, "1e2"),
    (0, '""'),
    (1, '5" pipe'),
    (1, '"two\nlines ""quoted"""'),
    (2, "2024-13-01"),
    (3, "1.125"),
    (3, "1.25,"),
    (None, ",,,"),
]


@pytest.mark.parametrize(("column", "value"), LATE)
def test_a_late_value_is_read_as_it_is_without_the_proof(read, monkeypatch, column, value):
    chance = random.Random(value)
    rows = [[cell.format(n=chance.randrange(10)) for cell in CLEAN] for _ in range(400)]
    rows[390] = [value] if column is None else [*rows[390][:column], value, *rows[390][column + 1 :]]
    text = chance.choice(["\n", "\r\n"]).join(["id,name,day,price", *map(",".join, rows)])
    checked, tried = read(text), []
    monkeypatch.setattr(proof, "MIN_BYTES", 0)
    monkeypatch.setattr(stage, "typed_scan", lambda *given: tried.append(given) or grids.typed_scan(*given))
    proved = read(text)
    assert tried
    assert (proved.types, proved.rows, proved.places) == (checked.types, checked.rows, checked.places)
    assert proved.rejects == checked.rejects
