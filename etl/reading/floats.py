"""Floats that are really decimals. Money often arrives as floats, whose sums would drift."""

import math

from starlode.etl.reading.pinned import FLOAT_DIGITS
from starlode.etl.reading.workspace import Workspace

MAX_SCALE = 9
_NOISE = 1e-9  # at most; a difference of two amounts keeps the rounding error of the greater


def decimal_form(workspace: Workspace, relation: str, value: str) -> tuple[int, int] | None:
    """The digits and the scale of the shortest decimals that all the floats `value` stand for, if any do."""
    (largest,) = workspace.row(f"SELECT coalesce(max(abs({value})), 0) FROM {relation}")
    if not math.isfinite(largest) or largest > 2**53:
        return None
    digits = len(str(math.ceil(largest)))
    noise = f"greatest(abs({value}) * 1e-15, {min(_NOISE, largest * 1e-14)!r}::DOUBLE)"
    # With fewer digits to spare than this, any float is that near to some decimal.
    for scale in range(max(0, min(MAX_SCALE, FLOAT_DIGITS - 1 - digits)) + 1):
        off = f"abs({value} - round({value}, {scale})) > {noise if digits < FLOAT_DIGITS - 1 else 0}"
        if not workspace.rows(f"SELECT 1 FROM {relation} WHERE {off} LIMIT 1"):
            return digits, scale
    return None
