"""Sequential rules: of the entities whose history has these events, how many go on to that one."""

from typing import NamedTuple

import numpy as np

from starlode.mining.association.measures import Counts
from starlode.mining.kernels import Array
from starlode.mining.lists import Lists, concatenate, distinct
from starlode.mining.sequential.search import Patterns


class NextEvents(NamedTuple):
    """Patterns, each split before its last event."""

    antecedents: Lists
    consequents: Lists
    counts: Counts

    def take(self, indices: Array) -> "NextEvents":
        counts = Counts(*(column[indices] for column in self.counts))
        return NextEvents(self.antecedents.take(indices), self.consequents.take(indices), counts)


def split_last_events(patterns: Patterns, rows: Array, total: int) -> NextEvents:
    """Split those of the patterns at `rows` that have two events or more.

    Both parts are at least as frequent as the whole under any limits on time, so they are among `patterns`.
    """
    rows = rows[patterns.steps.sums(patterns.steps.values & 1)[rows] > 1]
    steps = patterns.steps.take(rows)
    events = np.cumsum(steps.values & 1)
    in_last = events == np.repeat(events[steps.starts[1:] - 1], steps.sizes)
    antecedents, consequents = steps.keep(~in_last), steps.keep(in_last)
    # The patterns are all different and come first, so each one's place among the distinct is its row.
    _, places = distinct(concatenate([patterns.steps, antecedents, consequents]))
    counts = patterns.counts.astype(float)
    left, right = counts[places[len(counts) :].reshape(2, -1)]
    return NextEvents(
        antecedents, consequents, Counts(counts[rows], left, right, np.full(len(rows), float(total)))
    )
