"""The error for values that can be read in two ways."""

from starlode.warehouse.errors import DataError


class AmbiguityError(DataError):
    """Each of `choices` for the source's `setting` reads every value, and they give different results."""

    def __init__(self, message: str, *, setting: str, choices: tuple[str, ...], location: str | None) -> None:
        written = (choice if choice[0].isalpha() else f'"{choice}"' for choice in choices)
        hint = "Say which in the source: " + " or ".join(f"`{setting}: {choice}`" for choice in written)
        super().__init__(message, hint=hint, location=location)
        self.setting = setting
        self.choices = choices
