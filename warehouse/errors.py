"""The errors that a user can cause or meet. Any other exception is a bug of ours."""

from collections.abc import Iterable, Sequence

_NAMES_LISTED = 12


class StarlodeError(Exception):
    """What went wrong, where, and how to fix it."""

    def __init__(self, message: str, *, hint: str | None = None, location: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.location = location

    def __str__(self) -> str:
        text = f"{self.location}: {self.message}" if self.location else self.message
        return f"{text}\n  {self.hint}" if self.hint else text


class UsageError(StarlodeError):
    """The call is wrong: an unknown name, a bad option, a request past a limit."""


class ModelError(StarlodeError):
    """The model file is wrong."""

    @classmethod
    def of(cls, problems: Sequence["ModelError"]) -> "ModelError":
        """One error that reports all of `problems`."""
        if len(problems) == 1:
            return problems[0]
        return cls("\n".join([f"The model has {len(problems)} errors.", *map(str, problems)]))


class DataError(StarlodeError):
    """The data stopped the work: a missing file, an unreadable value, a conflict."""


class BadValueError(DataError):
    """An expression failed on one of the rows, on a cluster."""


class StoreError(StarlodeError):
    """The warehouse stopped the work: nothing is loaded yet, or its files cannot be read or written."""


class EngineError(StarlodeError):
    """Spark stopped the work: it is not installed, does not answer, or a job failed."""


class BusyError(StoreError):
    """Another load is running."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A hint for a name that is not among `known`: the nearest ones, or else what there is."""
    import difflib

    by_folded = {option.casefold(): option for option in known}
    folded = name.casefold()
    nearest = difflib.get_close_matches(folded, by_folded, n=3) or [
        option for option in by_folded if folded and folded in option
    ]
    if nearest:
        return f"Did you mean {' or '.join(repr(by_folded[option]) for option in nearest[:3])}?"
    if not by_folded:
        return "There are none."
    names = list(by_folded.values())
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return f"Choose from: {', '.join(names[:_NAMES_LISTED])}{more}."
