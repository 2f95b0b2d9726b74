"""The manual's site, as a reader meets it. Only a few of its pages are built, to save time."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.browser import browser_page

pytestmark = pytest.mark.browser

ROOT = Path(__file__).parents[2]
PAGES = "docs/index.md,docs/training.md,docs/networks.md,docs/api/evaluation.rst,notebooks/2*.ipynb"


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Opens a page of the site on a phone."""
    site = tmp_path_factory.mktemp("site")
    flags = ["--conf-dir", "docs/site", "--define", f"include_patterns={PAGES}"]
    build = [sys.executable, "-m", "sphinx", *flags, ".", site]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with browser_page() as page:
        page.set_viewport_size({"width": 360, "height": 740})

        def open_page(path):
            page.goto(f"{site.as_uri()}/{path}")
            return page

        yield open_page


@pytest.mark.parametrize("query", ["train your own network", "Custom network"])
def test_a_search_finds_the_training_page_first(visit, query):
    first = visit(f"search.html?q={query}").locator("ul.search a").first
    assert first.get_attribute("href").startswith("docs/training.html")


def test_tables_can_be_read_on_a_phone(visit):
    page = visit("docs/training.html")
    cells = page.locator("table.docutils td:visible")
    boxes = cells.evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().toJSON())")
    assert min(box["width"] for box in boxes) > 280
    assert max(box["right"] for box in boxes) <= 360
    column = page.locator("table.docutils th").last.text_content().strip()
    assert column in cells.last.evaluate("cell => getComputedStyle(cell, '::before').content")


def test_signatures_show_no_private_fields(visit):
    signatures = visit("docs/api/evaluation.html").locator("dt.sig").all_inner_texts()
    assert any("Evaluation(fool_rates" in signature for signature in signatures)
    assert [signature for signature in signatures if re.search(r"[( ]_", signature)] == []
