"""Results as plain data: rows for pandas, and JSON."""

import json
import math
from typing import Any

from agents.report.intervals import Estimate

Row = dict[str, Any]


def row_of(**cells: Any) -> Row:
    """An estimate `x` becomes the columns `x`, `x_low` and `x_high`."""
    row: Row = {}
    for name, cell in cells.items():
        if isinstance(cell, Estimate):
            row |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        elif cell is not None:
            row[name] = cell
    return row


def estimate_in(row: Row, name: str) -> Estimate:
    """The other way round."""
    return Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _finite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(summary: Row) -> str:
    return json.dumps(_finite(summary), indent=2)
