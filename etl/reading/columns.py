"""Matching the columns of a source's files, by name, with each other and with those of earlier loads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from starlode.etl.reading.parquet import NO_TYPE
from starlode.etl.reading.parts import Field, Part
from starlode.etl.reading.pinned import BOOLEAN, DATE, FLOAT, INTEGER, TEXT, TIMESTAMP, Column, Pinned, key
from starlode.warehouse.errors import DataError, ModelError, suggest
from starlode.warehouse.model.sources import ColumnType, Source

DECLARED_TYPES: dict[ColumnType | None, str] = {
    "text": TEXT,
    "integer": INTEGER,
    "decimal": INTEGER,  # until its values show their scale
    "float": FLOAT,
    "date": DATE,
    "timestamp": TIMESTAMP,
    "boolean": BOOLEAN,
}


@dataclass(frozen=True)
class Slot:
    """A column on its way to a type."""

    name: str
    sql: str  # its name in the staged table
    type: str | None  # as staged; None for text that may stand for values of any type
    old: Column | None
    declared: ColumnType | None
    computed: bool  # the model calculates with it, so it cannot be text
    nameless: bool
    guessed: bool = False  # text that was converted as it was staged
    rare: bool = False

    @property
    def present(self) -> str:
        """The name under which conversions find the text: trimmed, and NULL where it marks a gap."""
        return f"{self.sql}_present"

    @property
    def old_type(self) -> str | None:
        return self.old.type if self.old and not self.old.empty else None


def match_columns(
    parts: Sequence[Part], labels: Sequence[str], source: Source, pinned: Pinned, computed: frozenset[str]
) -> tuple[list[Slot], list[str]]:
    """A slot for each column that is kept, and notes on those that some rows lack."""
    dropped = set(map(key, source.drop))
    optional = set(map(key, source.optional_columns))
    old = {key(column.name): column for column in pinned.columns if key(column.name) not in dropped}
    names = {name: column.name for name, column in old.items()}
    rare = {name for name, column in old.items() if column.rare}
    found: dict[str, list[Field]] = {}
    notes: list[str] = []
    scans: dict[int, tuple[Sequence[Field], str]] = {}
    for part, label in zip(parts, labels, strict=True):
        if part.scan:
            scans.setdefault(id(part.scan), (part.scan.fields, label))
    for fields, label in scans.values():
        own = {key(field.name): field for field in fields}
        lacking = [name for name in names.keys() - own.keys() - optional if not _is_nameless(name, found)]
        if needed := [names[name] for name in names if name in lacking and name not in rare]:
            raise _vanished(needed, fields, names, label)
        if lacking:
            notes.append(f"No record of {label} has {', '.join(sorted(repr(names[n]) for n in lacking))}.")
        is_later = bool(names)
        for name, field in own.items():
            found.setdefault(name, []).append(field)
            if name not in names and name not in dropped:
                names[name] = field.name
                rare.update([name] if field.rare else [])
                if is_later and not field.nameless:
                    notes.append(
                        f"The column {field.name!r} is new in {label}. Earlier rows have no value in it."
                    )
    if found:
        known = {name: fields[0].name for name, fields in found.items()} | names
        # A misspelt `drop` would store what it was meant to keep out. Later, the column may be gone.
        _expect("drop", () if pinned.columns else source.drop, known)
        _expect("types", [name for name in source.types if key(name) not in dropped | optional], known)
    declared = {key(name): type_ for name, type_ in source.types.items()}
    slots = [
        Slot(
            written,
            f"c{position}",
            _staged_type(found.get(name, ())),
            old.get(name),
            declared.get(name) or _implied_type(found.get(name, ())),
            computed=name in computed,
            nameless=name not in old and all(field.nameless for field in found[name]),
            rare=name in rare,
        )
        for position, (name, written) in enumerate(names.items())
    ]
    return [replace(slot, type=None) if _needs_other_type(slot) else slot for slot in slots], notes


def _staged_type(fields: Sequence[Field]) -> str | None:
    """Where the files disagree, their values meet as text, which loses nothing."""
    types = {field.type for field in fields} - {NO_TYPE}
    return types.pop() if len(types) == 1 else None


def _implied_type(fields: Sequence[Field]) -> ColumnType | None:
    return "decimal" if _staged_type(fields) is None and any(field.exact for field in fields) else None


def _needs_other_type(slot: Slot) -> bool:
    """Whether a column that has a type must be read as text, because the model or earlier loads disagree."""
    if slot.declared:
        return slot.type != DECLARED_TYPES[slot.declared]
    if slot.type == TEXT:
        return slot.old_type != TEXT and (slot.computed or slot.old_type is not None)
    return slot.old_type == TEXT


def _is_nameless(name: str, found: dict[str, list[Field]]) -> bool:
    return name in found and all(field.nameless for field in found[name])


def _vanished(
    lacking: Sequence[str], fields: Sequence[Field], names: dict[str, str], label: str
) -> DataError:
    listed = ", ".join(map(repr, lacking[:8])) + (" and more" if len(lacking) > 8 else "")
    new = [repr(field.name) for field in fields if key(field.name) not in names]
    renamed = (
        f"New here: {', '.join(new[:8])}. If a column was renamed, give it its old name. " if new else ""
    )
    return DataError(
        f"The {'column' if len(lacking) == 1 else 'columns'} {listed}, which earlier rows have,"
        f" {'is' if len(lacking) == 1 else 'are'} missing.",
        hint=f"{renamed}To leave it empty in these rows, list it in the source's `optional_columns`;"
        " to do without it, in `drop`.",
        location=label,
    )


def _expect(setting: str, given: Sequence[str], known: dict[str, str]) -> None:
    for name in given:
        if key(name) not in known:
            raise ModelError(
                f"`{setting}` names {name!r}, which is no column.", hint=suggest(name, known.values())
            )
