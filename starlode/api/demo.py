"""The demo: a generated shop, loaded and ready to ask."""

from os import PathLike
from pathlib import Path

from starlode.api.warehouse import Warehouse
from starlode.shop.exports import LABEL, LABEL_FILE, write_shop
from starlode.warehouse.errors import StoreError, UsageError
from starlode.warehouse.model.model import MODEL_FILE
from starlode.warehouse.progress import progress


def demo(folder: str | PathLike[str]) -> Warehouse:
    """See `starlode.demo`."""
    project = Path(folder).expanduser()
    try:
        if not _is_demo(project) and project.exists() and (project.is_file() or _has_files(project)):
            raise UsageError(f"{project} is in use.", hint="Name a new or empty folder for the demo.")
        # The model is written last. With one there, the exports are whole, and perhaps edited on purpose.
        if not (project / MODEL_FILE).exists():
            with progress("Generating the shop's exports"):
                write_shop(project)
    except OSError as error:
        raise StoreError(f"Cannot write {error.filename or project}: {error.strerror}.") from None
    warehouse = Warehouse(project)
    warehouse.load()
    return warehouse


def _is_demo(project: Path) -> bool:
    label = project / LABEL_FILE
    return label.is_file() and label.read_bytes().splitlines()[:1] == LABEL.encode().splitlines()[:1]


def _has_files(folder: Path) -> bool:
    return any(not path.name.startswith(".") for path in folder.iterdir())
