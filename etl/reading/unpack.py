"""Plain UTF-8 copies of files that are compressed or in another encoding."""

import codecs
import errno
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from starlode.etl.reading.workspace import Workspace
from starlode.warehouse.errors import DataError

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
MAX_EXPANSION = 1_000  # times the compressed size; tables reach 5 to 50
_ALWAYS_ALLOWED = 256 << 20
_CHUNK = 4 << 20
# Big5, Shift JIS and Thai are left out: chardet prefers them to Windows-1252 for a few accents among figures.
_COMMON_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp949", "koi8-r"),
    *(f"cp{page}" for page in range(1250, 1257)),
)
_SURE = 0.07  # below this confidence, it often takes £ for Ł
_EMPTY_LINE = re.compile(rb"\n\r?\n[^\r\n]")


@dataclass(frozen=True)
class Text:
    path: Path  # in UTF-8
    encoding: str  # the original's
    has_empty_lines: bool


def plain_suffix(path: Path) -> str:
    """`.csv` for both `a.CSV` and `a.csv.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSED else path).suffix.lower()


def unpack(path: Path, workspace: Workspace) -> Path:
    allowed = max(_ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size)
    try:
        packed, suffix = _open_packed(path)
        with packed, (copy := workspace.file(suffix)).open("wb") as plain:
            while chunk := packed.read(_CHUNK):
                plain.write(chunk)
                if plain.tell() > allowed:
                    raise DataError(
                        f"The file unpacks to over {MAX_EXPANSION:,} times its size.",
                        hint="If that is right, unpack it first.",
                    )
    except DataError:
        raise
    except Exception as error:  # each decompressor has errors of its own for damage
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise DataError(f"Cannot unpack the file: {error}.", hint="Is it complete?") from None
    return copy


def as_utf8(path: Path, encoding: str | None, workspace: Workspace) -> Text:
    """The file itself if it is UTF-8 already, which a clean one is, or else a copy."""
    if encoding is None or codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
        is_utf8, has_empty_lines = _survey(path)
        if is_utf8:
            return Text(path, "UTF-8", has_empty_lines)
        encoding = encoding or _encoding_of(path.read_bytes())
    copy = workspace.file(path.suffix)
    try:
        with (
            path.open(encoding=encoding, newline="") as original,
            copy.open("w", encoding="utf-8", newline="") as converted,
        ):
            shutil.copyfileobj(original, converted, _CHUNK)
    except UnicodeError:
        raise DataError(
            f"The file is not {encoding} text.",
            hint="Name its encoding in the source: `encoding: windows-1250`",
        ) from None
    return Text(copy, encoding, _survey(copy)[1])


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_COMMON_ENCODINGS)
    encoding = found["encoding"]
    if encoding is None:
        raise DataError("This is not a text file.", hint="Save it as CSV, .xlsx, JSON or Parquet.")
    if found["confidence"] < _SURE and data.decode(encoding, "replace") != data.decode("cp1252", "replace"):
        raise DataError(
            "The file is not UTF-8, and too few of its letters tell its encoding.",
            hint="Name it in the source, or save the file as UTF-8. Western Europe and the Americas use"
            f" `encoding: Windows-1252`; the best guess is `encoding: {encoding}`.",
        )
    return encoding


def _open_packed(path: Path) -> tuple[IO[bytes] | Any, str]:
    suffix = plain_suffix(path)
    match path.suffix.lower():
        case ".gz":
            import gzip

            return gzip.open(path), suffix
        case ".bz2":
            import bz2

            return bz2.open(path), suffix
        case ".xz":
            import lzma

            return lzma.open(path), suffix
        case ".zst":
            import pyarrow

            return pyarrow.input_stream(path, compression="zstd"), suffix
    import zipfile

    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
        if len(names) != 1:
            raise DataError(f"The archive holds {len(names)} files, not one.", hint="Unpack it first.")
        return archive.open(names[0]), Path(names[0]).suffix.lower()


def _survey(path: Path) -> tuple[bool, bool]:
    """Whether the file is UTF-8, as DuckDB needs it, and whether an empty line comes before a row."""
    has_empty_lines, last = False, b""
    with path.open("rb") as file:
        decoder = codecs.getincrementaldecoder("utf-8")()
        while chunk := file.read(_CHUNK):
            try:
                if not chunk.isascii() or decoder.getstate()[0]:
                    decoder.decode(chunk, final=len(chunk) < _CHUNK)
            except UnicodeDecodeError:
                return False, False
            if b"\0" in chunk:
                return False, False
            has_empty_lines = has_empty_lines or any(map(_EMPTY_LINE.search, (chunk, last + chunk[:3])))
            last = chunk[-3:]
    return True, has_empty_lines
