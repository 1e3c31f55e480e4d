"""A cube query as the user put it: names and nothing else."""

import shlex

import msgspec

from starlode.warehouse.errors import UsageError, suggest
from starlode.warehouse.model.model import Model
from starlode.warehouse.model.queries import NamedQuery


class Query(NamedQuery, frozen=True, kw_only=True):
    """What a model can name, and how to answer it."""

    aggregates: bool = True

    def but(self, **changes: object) -> "Query":
        return msgspec.structs.replace(self, **changes)

    def command(self) -> str:
        """The command line that asks the same."""
        options = []
        for name, value in msgspec.structs.asdict(self).items():
            flag = "--" + name.replace("_", "-")
            if name == "aggregates":
                options += [] if value else ["--no-aggregates"]
            elif isinstance(value, bool):
                options += [flag] if value else []
            elif name != "measures" and value is not None:
                for item in map(str, value if isinstance(value, tuple) else [value]):
                    options += [f"{flag}={item}"] if item.startswith("-") else [flag, item]
        if any(measure.startswith("-") for measure in self.measures):
            return shlex.join(["starlode", "query", *options, "--", *self.measures])
        return shlex.join(["starlode", "query", *self.measures, *options])


def expand(query: Query, model: Model) -> Query:
    """Spell out a leading `@NAME`. The query's own options add to the named one's, or override a number."""
    if not query.measures or not query.measures[0].startswith("@"):
        return query
    name = query.measures[0][1:]
    named = next(
        (found for known, found in model.queries.items() if known.casefold() == name.casefold()), None
    )
    if named is None:
        raise UsageError(f"The model has no query {name!r}.", hint=suggest(name, model.queries))
    own = msgspec.structs.asdict(query.but(measures=query.measures[1:]))
    return query.but(
        **{
            option: value + own[option] if isinstance(value, tuple) else own[option] or value
            for option, value in msgspec.structs.asdict(named).items()
        }
    )
