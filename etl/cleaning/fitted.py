"""What cleaning has learnt from a source's rows, kept so that later loads treat rows alike."""

import msgspec

Values = tuple[tuple[str | None, ...], ...]  # a small table of text, which keeps decimals exact


class Fit(msgspec.Struct, frozen=True):
    """The means, fences or edges of one step."""

    rule: str  # a digest of the rules that the values follow from; under other rules they are void
    values: Values


class Fitted(msgspec.Struct, frozen=True, omit_defaults=True):
    fits: dict[str, Fit] = msgspec.field(default_factory=dict)  # by `step:column`
