"""Writes what is derived from the code: `python -m tools.reference`, or `make reference`."""

import json
from collections.abc import Iterable
from pathlib import Path

from tools.command_reference import command_reference
from tools.model_reference import model_reference
from tools.model_schema import model_schema

ROOT = Path(__file__).resolve().parents[1]


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "schemas" / "starlode.schema.json": json.dumps(model_schema(), indent=1) + "\n",
        ROOT / "docs" / "reference" / "commands.md": _page(command_reference()),
        ROOT / "docs" / "reference" / "model.md": _page(model_reference()),
    }


def _page(lines: Iterable[str]) -> str:
    return "\n".join(["<!-- Written by `make reference`. -->", *lines, ""])


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
