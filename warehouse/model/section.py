"""What all sections of the model have in common.

A section's annotations are its whole definition: the parser, the JSON Schema and the reference
are derived from them. Three short spellings are accepted wherever the types allow:

    a lone value for a list                 key: id
    a lone value or a list for a section    revenue: sum(amount)     (see `Section.shorthand`)
    a list for a mapping of sections        attributes: [city]       (each is both name and value)
"""

from typing import ClassVar

import msgspec


class Section(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    shorthand: ClassVar[str | None] = None  # the key that a lone value or a list stands for


def about(description: str) -> msgspec.Meta:
    return msgspec.Meta(description=description)
