"""A file's digest. Spark's workers are sent this module whole, so it imports nothing of ours."""

import hashlib
from pathlib import Path

_CHUNK = 2**20


def digest(path: Path | str, length: int) -> str:
    """Of the file's first `length` bytes."""
    hashed = hashlib.sha256()
    with Path(path).open("rb") as file:
        while chunk := file.read(min(_CHUNK, length)):
            hashed.update(chunk)
            length -= len(chunk)
    return hashed.hexdigest()[:32]
