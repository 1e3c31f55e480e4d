"""Levels, and the columns that they are made of."""

import msgspec


class Key(msgspec.Struct, frozen=True, order=True):
    """A column to group or filter by: an attribute of a role, or a column of a fact."""

    owner: str
    column: str
    # Under a time function a cell's date is not its facts' date. This marks the facts' own.
    of_facts: bool = False

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.column}" + (" of facts" if self.of_facts else "")


class Output(msgspec.Struct, frozen=True):
    """A column of a result that shows members."""

    name: str
    key: Key
    fallback: Key | None = None  # of a label: shown where it is empty; itself, if it is part of the key


class Level(msgspec.Struct, frozen=True):
    """What one `--by` names, apart from its ancestors."""

    name: str
    keys: tuple[Key, ...]  # what tells its members apart, in the order that sorts them
    outputs: tuple[Output, ...]

    @property
    def owner(self) -> str:
        return self.keys[0].owner

    @classmethod
    def of(cls, key: Key) -> "Level":
        return cls(key.name, (key,), (Output(key.name, key),))


def keys_of(levels: "tuple[Level, ...] | list[Level]") -> tuple[Key, ...]:
    return tuple(dict.fromkeys(key for level in levels for key in level.keys))
