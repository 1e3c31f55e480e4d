"""The encoding of text that is not UTF-8."""

import re

from starlode.warehouse.errors import DataError

_WESTERN = "Windows-1252"
_COMMON = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257)),
    *("gb18030", "big5", "koi8-r"),
)
# chardet's confidence in a few cells of a table. Another alphabet scores above the first, and other accents
# on Latin letters lead Windows-1252 by the second. A lone £ or ø scores alike in many encodings.
_SURE, _POSSIBLE = 0.1, 0.01
_CELL = re.compile(rb'[^,;\t\r\n"]+')
_CELLS = 2_000


def detect_encoding(data: bytes) -> str:
    import chardet

    # Among figures and dates the few telling letters would be drowned. UTF-16 cannot be cut at a byte.
    cells = [] if b"\0" in data else [c for c in dict.fromkeys(_CELL.findall(data)) if not c.isascii()]
    strays = [cell for cell in cells if cell.decode(errors="ignore").encode() != cell]
    if 0 < 2 * len(strays) < len(cells):
        raise DataError(
            f"The file is UTF-8 except for values such as {strays[0].decode(errors='replace')[:60]!r}.",
            hint="Correct them, or export the file again in one encoding.",
        )
    sample = b" ".join(cells[:_CELLS]) or data
    ranked = chardet.detect_all(
        sample, ignore_threshold=True, max_bytes=len(sample), include_encodings=_COMMON
    )
    found = ranked[0]
    encoding = found["encoding"]
    if encoding is None:
        raise DataError("This is not a text file.", hint="Save it as CSV, .xlsx, JSON or Parquet.")
    if not cells or found["confidence"] >= _SURE:
        return encoding
    as_western = max((other["confidence"] for other in ranked if other["encoding"] == _WESTERN), default=0)
    for cell in cells if found["confidence"] - as_western >= _POSSIBLE else ():
        likely, western = (cell.decode(name, "replace")[:60] for name in (encoding, _WESTERN))
        if likely != western:
            raise DataError(
                f"The file's encoding is in doubt: a value is {likely!r} in {encoding},"
                f" and {western!r} in {_WESTERN}.",
                hint=f"Name the right one in the source, such as `encoding: {encoding}` or"
                f" `encoding: {_WESTERN}`, or save the file as UTF-8.",
            )
    return _WESTERN
