"""What an iceberg cube is asked for, with every name replaced by what it means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from starlode.cube.bound import Above, Leaf, Measure, Nested, Rank, Value
from starlode.mining.inputs.lines import Lines, Query

Term = Leaf | Nested | Above | Rank  # what a formula does arithmetic on


@dataclass(frozen=True)
class Request:
    """Names and nothing else, as the user put them."""

    measures: tuple[str, ...]
    by: tuple[str, ...]
    hierarchies: tuple[tuple[str, ...], ...]
    where: tuple[str, ...]
    having: tuple[str, ...]
    sort: tuple[str, ...] = ()


@dataclass(frozen=True)
class Axis:
    """A level that a cell either has a member of, or rolls up."""

    name: str
    keys: tuple[str, ...]  # the columns of the rows that tell its members apart, in the order that sorts them
    shown: Mapping[str, str]  # its columns in the result, each with its SQL over the keys of `lines`
    parent: int | None = None  # the axis that a cell must have a member of, to have one of this
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of keys that the model orders


@dataclass(frozen=True)
class Order:
    by: Value | int  # or an axis
    descending: bool


@dataclass(frozen=True, kw_only=True)
class Question:
    """`lines` has a row for each fact, with the keys of the axes and the `arguments` of some leaves.

    `cuboid(keys, terms)` groups the facts by some keys, and gives those and then any terms at all.
    """

    lines: Lines
    axes: tuple[Axis, ...]
    count: Leaf
    measures: tuple[Measure, ...]
    having: tuple[Value, ...]
    order: tuple[Order, ...]
    arguments: Mapping[Leaf, str]
    cuboid: Callable[[Sequence[str], Sequence[Term]], Query]
    fetch: Callable[[Query], pa.Table] = Query.fetch  # the quickest way to run a query over `lines`
    repeats: bool = False  # a fact has a row for each of its members, or only a part of its weight

    @property
    def values(self) -> list[Value]:
        sorts = [order.by for order in self.order if not isinstance(order.by, int)]
        return [self.count, *(measure.value for measure in self.measures), *self.having, *sorts]

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for axis in self.axes for key in axis.keys))

    @property
    def dimensions(self) -> list[list[int]]:
        """The axes as chains, coarsest first. Where two hierarchies fork, the second starts a chain anew."""
        chains = [[index] for index, axis in enumerate(self.axes) if axis.parent is None]
        for chain in chains:
            while children := [index for index, axis in enumerate(self.axes) if axis.parent == chain[-1]]:
                chain.append(children[0])
                chains += [[child] for child in children[1:]]
        return chains
