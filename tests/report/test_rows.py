"""CSV, from rows and from columns."""

import csv
import io

import numpy as np

from agents.report.rows import csv_text


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def test_text_that_starts_like_a_formula_stays_text_and_numbers_stay_numbers():
    names = ["=1+1", " @x", "\t-1", "＝1", "a=b"]
    rows = [{"name": name, "+gap": -0.5} for name in names]
    columns = {"name": np.array(names), "+gap": np.full(len(names), -0.5)}
    expected = [[name, "-0.5"] for name in ("'=1+1", "' @x", "'\t-1", "'＝1", "a=b")]
    assert cells(csv_text(rows)) == cells(csv_text(columns)) == [["name", "'+gap"], *expected]


def test_rows_may_lack_columns():
    text = csv_text([{"rate": 0.25, "steps": 1}, {"steps": 2}], first=["steps"])
    assert cells(text) == [["steps", "rate"], ["1", "0.25"], ["2", ""]]
    assert cells(csv_text([], first=["steps"])) == [["steps"]]
