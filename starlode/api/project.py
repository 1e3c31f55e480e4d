"""Finding a project and reading its model."""

import datetime as dt
from pathlib import Path

from starlode.warehouse.errors import ModelError, UsageError
from starlode.warehouse.model.model import MODEL_FILE, ModelFile
from starlode.warehouse.star.star import Star
from starlode.warehouse.store.snapshot import Snapshot
from starlode.warehouse.store.store import Store


def find_project(start: Path) -> Path:
    """The nearest folder, from `start` upwards, that holds a model."""
    start = start.expanduser().resolve()
    if not start.exists():
        raise UsageError(f"There is no folder {start}.")
    for folder in (start, *start.parents):
        if (folder / MODEL_FILE).is_file():
            return folder
    raise UsageError(
        f"There is no {MODEL_FILE} in {start} or above it.",
        hint="Name the project with -C DIR, draft one with `starlode init FILE`, or try `starlode demo`.",
    )


def is_model_edited(store: Store) -> bool:
    """Whether the model says something other than it did at the last load. An older file is not read."""
    path, snapshot = store.project / MODEL_FILE, store.current()
    if snapshot is None or path.stat().st_mtime < dt.datetime.fromisoformat(snapshot.loaded_at).timestamp():
        return False
    from starlode.warehouse.model.parse import parse_model

    try:
        return parse_model(path)[0].model != snapshot.manifest.model
    except ModelError:
        return True


def read_model(project: Path, loaded: Snapshot | None = None) -> tuple[ModelFile, Star]:
    """The project's model and its star, or one error with all that is wrong."""
    import msgspec

    from starlode.warehouse.model.parse import parse_model
    from starlode.warehouse.model.validate import validate

    model_file, problems = parse_model(project / MODEL_FILE)
    validate(model_file.model, problems)
    # Compared as text, because the order of a model's keys has meaning.
    if loaded and msgspec.json.encode(loaded.manifest.model) == msgspec.json.encode(model_file.model):
        star = loaded.star  # spares a nightly load the SQL parser's import
    else:
        from starlode.cube.check import check_queries
        from starlode.warehouse.star.compile import compile_star

        star = compile_star(model_file.model, problems)
        check_queries(model_file.model, star, problems)
    problems.raise_any()
    return model_file, star
