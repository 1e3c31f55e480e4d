"""The states of the aggregates that the kernel can merge, and the rows that hold them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from starlode.cube.bound import Leaf
from starlode.cube.functions import FUNCTIONS, MERGES, finish
from starlode.mining.cubing.question import Question, Term
from starlode.mining.inputs.lines import COUNT, Query
from starlode.warehouse.quoting import identifier, identifiers

DISTINCT = "count_distinct"

_NUMBERS = ("HUGEINT", "DECIMAL", "DOUBLE")
# Arrow cannot sort these, or lists, as DuckDB does.
_UNSORTED = ("STRUCT", "TUPLE", "MAP", "UNION", "INTERVAL")


class State(NamedTuple):
    function: str
    column: str | None  # of the lines; none in the count of facts

    @property
    def name(self) -> str:
        return f"{self.function} {self.column}" if self.column else COUNT

    @property
    def merge(self) -> str:
        return MERGES.get(self.function, DISTINCT)

    @property
    def argument(self) -> str:
        return identifier(self.column) if self.column else "*"

    @property
    def sql(self) -> str:
        return (
            f"count(DISTINCT {self.argument})"
            if self.function == DISTINCT
            else f"{self.function}({self.argument})"
        )


FACTS = State("count", None)


@dataclass(frozen=True)
class States:
    of: Mapping[Leaf, tuple[State, ...]]
    types: Mapping[State, str]
    argument_types: Mapping[str, str]

    def finished(self, leaf: Leaf) -> str:
        """The SQL of `leaf`, over columns named for its merged states."""
        parts = [f"CAST({identifier(state.name)} AS {self.types[state]})" for state in self.of[leaf]]
        if leaf.function == DISTINCT:
            return parts[0]
        return finish(leaf.function, parts, self.argument_types.get(self.of[leaf][0].column or "", ""))


def choose_states(question: Question, terms: Iterable[Term]) -> States:
    """Those of each of `terms` that the kernel can compute."""
    wanted: dict[Leaf, tuple[State, ...]] = {}
    for term in () if question.repeats else terms:
        if term == question.count:
            wanted[question.count] = (FACTS,)
        elif isinstance(term, Leaf) and term in question.arguments:
            functions = (DISTINCT,) if term.function == DISTINCT else FUNCTIONS[term.function].states
            wanted[term] = tuple(State(function, question.arguments[term]) for function in functions)
    every = list(dict.fromkeys([FACTS, *(state for states in wanted.values() for state in states)]))
    rows = question.lines.query
    types = dict(
        zip(every, rows.select(", ".join(state.sql for state in every)).sql_types.values(), strict=True)
    )
    arguments = rows.sql_types

    def is_carried(state: State) -> bool:
        if state.merge == "sum":
            return state.function == "count" or types[state].startswith(_NUMBERS)
        kind = arguments[state.column or ""]
        return not (kind.startswith(_UNSORTED) or kind.endswith("]"))

    of = {leaf: states for leaf, states in wanted.items() if states and all(map(is_carried, states))}
    used = [FACTS, *(state for states in of.values() for state in states)]
    return States(of, {state: types[state] for state in used}, arguments)


def read_rows(question: Question, states: States) -> pa.Table:
    """The keys, and a column named for each state: the values themselves, to count the distinct ones.

    Rows that DuckDB has yet to read are grouped on the way, so that few of a warehouse's facts are held.
    """
    rows = question.lines.rows
    if isinstance(rows, Query):
        return question.fetch(grouped_rows(question, states))
    table = rows.select(question.keys)
    for state in states.types:
        if state.column is None:
            column = pa.array(np.ones(len(rows), np.int64))
        else:
            column = rows[state.column].is_valid() if state.function == "count" else rows[state.column]
        table = table.append_column(state.name, column)
    return table


def grouped_rows(question: Question, states: States) -> Query:
    """The same columns, with a row for each combination of keys and of values that are counted distinct."""
    columns = [
        f"{state.argument if state.function == DISTINCT else state.sql} AS {identifier(state.name)}"
        for state in states.types
    ]
    return question.lines.query.select(", ".join([identifiers(question.keys), *columns]), "GROUP BY ALL")
