"""Results as plain data: rows for pandas, JSON and CSV."""

import csv
import io
import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.report.intervals import Estimate

Row = dict[str, Any]

_ROWS_AT_ONCE = 10_000  # A table may have millions, which take much memory as Python objects.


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
    """The estimate that `row_of` spread over three columns."""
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


def _no_formula(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    start = unicodedata.normalize("NFKC", cell).lstrip()
    return f"'{cell}" if start.startswith(("=", "+", "-", "@")) else cell


def _cells(column: NDArray) -> list[Any]:
    if np.issubdtype(column.dtype, np.number):
        return column.tolist()
    return [_no_formula(cell) for cell in column.tolist()]


def csv_text(table: Sequence[Row] | Mapping[str, NDArray], first: Sequence[str] = ()) -> str:
    """Rows, or columns by name, as CSV. Text is quoted, and stays text in a spreadsheet.

    Rows may differ in their keys; a missing cell is empty. The columns named in `first` lead,
    and are in the header even if there is no row.
    """
    if not isinstance(table, Mapping):
        names = dict.fromkeys(chain(first, *table))
        table = {name: np.array([row.get(name) for row in table], object) for name in names}
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_no_formula, table))
    for start in range(0, max(map(len, table.values()), default=0), _ROWS_AT_ONCE):
        part = [_cells(column[start : start + _ROWS_AT_ONCE]) for column in table.values()]
        writer.writerows(zip(*part, strict=True))
    return text.getvalue()
