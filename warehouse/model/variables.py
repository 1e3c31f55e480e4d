"""Environment variables in a model, which keep secrets and a machine's own paths out of it."""

import os
import re
from collections.abc import Callable

from starlode.warehouse.errors import UsageError

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expand(text: str, escape: Callable[[str], str] = str) -> str:
    """`text` with each ${NAME} replaced by that environment variable."""

    def value(found: re.Match[str]) -> str:
        if not (setting := os.environ.get(found[1])):
            raise UsageError(
                f"The environment variable {found[1]} is not set.",
                hint=f"Set it before the command: export {found[1]}=...",
            )
        return escape(setting)

    return VARIABLE.sub(value, text)
