"""The errors of one model, gathered so that they are reported together."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from starlode.warehouse.errors import ModelError, UsageError, suggest
from starlode.warehouse.model.model import MODEL_FILE, Place, line_of


class Problems:
    def __init__(self, lines: dict[Place, int] | None = None, file_name: str = MODEL_FILE) -> None:
        self.lines = {} if lines is None else lines
        self._file_name = file_name
        self._found: dict[Place, tuple[str, str | None]] = {}

    def add(self, place: Place, message: str, hint: str | None = None) -> None:
        """Record a problem, unless it only follows from one already found at that place."""
        self._found.setdefault(place, (message, hint))

    def within(self, place: Place) -> bool:
        """Whether a problem was found at `place` or below it."""
        return any(found[: len(place)] == place for found in self._found)

    def expect(self, place: Place, kind: str, name: str, known: Collection[str]) -> bool:
        """Whether `name` is among `known`; a problem if it is not."""
        if name not in known:
            self.add(place, f"There is no {kind} {name!r}.", suggest(name, known))
        return name in known

    @contextmanager
    def at(self, place: Place) -> Iterator[None]:
        """Record what would be a wrong call on the command line as a problem of the model."""
        try:
            yield
        except UsageError as error:
            self.add(place, error.message, error.hint)

    def raise_any(self) -> None:
        ordered = sorted(self._found.items(), key=lambda found: line_of(self.lines, found[0]))
        if ordered:
            raise ModelError.of(
                [
                    ModelError(message, hint=hint, location=f"{self._file_name}:{line_of(self.lines, place)}")
                    for place, (message, hint) in ordered
                ]
            )
