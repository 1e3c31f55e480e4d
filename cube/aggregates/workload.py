"""What will be asked of a fact: what analysts tend to ask of any, and what the log shows."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence

from starlode.cube.aggregates.lattice import Coordinate, Lattice
from starlode.cube.aggregates.log import Asked
from starlode.cube.aggregates.sizes import Sizes
from starlode.cube.aggregates.stored import Grain, State

Workload = dict[Grain, float]  # each grain with its share of the queries

# The lattice doubles with each level, so the expected queries are a sample of it.
_SAMPLES = 4000
_AXES = {1: 0.25, 2: 0.35, 3: 0.3, 4: 0.08, 5: 0.02}  # the share of queries that use so many
# How often a level is used, beside one of a dimension's first hierarchy. The log corrects these guesses.
_OTHER_HIERARCHY = 0.3
_OFF_HIERARCHY = 0.1  # also a fact's own attribute, or its second date role

_LOGGED_SHARE = 0.75  # of the workload, once the log is long
_LOG_IS_HALF_TRUSTED = 10  # queries


def expected(lattice: Lattice, sizes: Sizes) -> Workload:
    """Queries over a few dimensions, each at any level that is much coarser than the fact."""
    axes: dict[str, dict[Grain, float]] = {}
    for coordinate in lattice.coordinates.values():
        is_level = coordinate.link or coordinate.name in lattice.table.attributes
        if is_level and sizes.members[coordinate.name] <= sizes.fact_rows / 20:
            axis = axes.setdefault(coordinate.link.role if coordinate.link else coordinate.name, {})
            axis[coordinate.grain] = max(axis.get(coordinate.grain, 0), _likelihood(lattice, coordinate))
    names = list(axes)
    weights = [_axis_likelihood(lattice, name) for name in names]
    measures = _measure_needs(lattice)
    generator, drawn = random.Random(0), Counter[Grain]()
    for count in generator.choices(list(_AXES), list(_AXES.values()), k=_SAMPLES):
        # The largest of these are a weighted sample without replacement (Efraimidis and Spirakis, 2006).
        draws = sorted(
            (generator.random() ** (1 / weight), name) for name, weight in zip(names, weights, strict=True)
        )
        levels = [
            generator.choices(list(axes[name]), list(axes[name].values()))[0] for _, name in draws[-count:]
        ]
        drawn[generator.choice(measures).union(*levels)] += 1
    return {grain: count / _SAMPLES for grain, count in drawn.items()}


def logged(lattice: Lattice, log: Mapping[Asked, int], states: Sequence[State]) -> Counter[Grain]:
    found: Counter[Grain] = Counter()
    for asked, count in log.items():
        if asked.fact == lattice.fact and asked.needs is not None:
            grain = lattice.grain_for(asked.needs, states)
            found.update({} if grain is None else {grain: count})
    return found


def blended(prior: Workload, asked: Counter[Grain]) -> Workload:
    """A dashboard that asks one thing all day counts for more than a single query, but not for all."""
    share = _LOGGED_SHARE * asked.total() / (asked.total() + _LOG_IS_HALF_TRUSTED)
    total = sum(map(math.sqrt, asked.values()))
    workload = {grain: weight * (1 - share) for grain, weight in prior.items()}
    for grain, count in asked.items():
        workload[grain] = workload.get(grain, 0) + share * math.sqrt(count) / total
    return workload


def _likelihood(lattice: Lattice, coordinate: Coordinate) -> float:
    if coordinate.key is None:
        return _OFF_HIERARCHY
    hierarchies = list(lattice.catalog.hierarchies(coordinate.key.owner).values())
    if hierarchies and coordinate.key in hierarchies[0]:
        return 1
    return _OTHER_HIERARCHY if any(coordinate.key in keys for keys in hierarchies) else _OFF_HIERARCHY


def _axis_likelihood(lattice: Lattice, axis: str) -> float:
    is_role = axis in lattice.table.links
    is_second_date = is_role and lattice.catalog.is_calendar(axis) and axis != lattice.table.date_role
    return 1 if is_role and not is_second_date else _OFF_HIERARCHY


def _measure_needs(lattice: Lattice) -> list[Grain]:
    """What each measure needs beside a query's levels: a balance its dates, a distinct count its values."""
    found = []
    for leaf in lattice.leaves:
        names = [leaf.column] if leaf.function == "count_distinct" and leaf.column else []
        names += (
            [lattice.table.links[lattice.table.date_role].column]
            if leaf.over_time and lattice.table.date_role
            else []
        )
        found.append(lattice.grain(name for name in names if name in lattice.coordinates))
    return found or [frozenset()]
