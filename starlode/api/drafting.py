"""`starlode.init`: drafting a project's model from its data."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from starlode.etl.drafting.draft import Draft, draft_model
from starlode.warehouse.connection import connect, reading
from starlode.warehouse.errors import StoreError, UsageError
from starlode.warehouse.model.model import MODEL_FILE


def init(
    inputs: Sequence[str | os.PathLike[str]],
    project: str | os.PathLike[str],
    only: Sequence[str],
    settings: Mapping[str, Any],
    *,
    dry_run: bool,
) -> Draft:
    if not inputs:
        raise UsageError("Name a file, a folder or a database URL to draft from.")
    only = [only] if isinstance(only, str) else only
    path = Path(project).expanduser().resolve() / MODEL_FILE
    exists = UsageError(
        f"There is already a model: {path}.",
        hint="Print a new draft with --dry-run, or start another project with -C DIR.",
    )
    if os.path.lexists(path) and not dry_run:
        raise exists
    with connect() as connection, reading():
        draft = draft_model(connection, [os.fspath(each) for each in inputs], path.parent, only, settings)
    if not dry_run:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _create(path, draft.text)
        except OSError as error:
            if isinstance(error, FileExistsError) and path.parent.is_dir():
                raise exists from None
            raise StoreError(f"Cannot write {path}: {error.strerror}.") from None
    return draft


def _create(path: Path, text: str) -> None:
    """Write a file that does not exist yet, leaving no part of it if that fails."""
    file = path.open("x", encoding="utf-8")
    try:
        with file:
            file.write(text)
    except BaseException:
        path.unlink()
        raise
