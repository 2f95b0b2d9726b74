"""Every Python example in the README and the docs runs."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

import agents
from fool_env import Rules, observation_slices

ROOT = Path(__file__).parents[1]
SPIEL_PAGE = ROOT / "docs/openspiel.md"  # Run by `make test-libraries`.
PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {SPIEL_PAGE})]
# Their examples train, search or encode video.
SLOW_PAGES = {"README.md", "drawing.md", "evaluation.md", "networks.md", "search.md", "training.md"}
BLOCK = re.compile(r"^( *)```python[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Each block, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2])
        for block in BLOCK.finditer(text)
    ]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.slow if page.name in SLOW_PAGES else ())
        for page in PAGES
        if "```python" in page.read_text(encoding="utf-8")
    ],
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    if page.name == "README.md":  # `python -m benchmarks.strength --only readme` runs it in full.
        train, brief = agents.train, {"steps": 10_000, "evaluations": 1, "evaluation_games": 100}
        monkeypatch.setattr(agents, "train", lambda **options: train(**options | brief))
    run_page(page, tmp_path, monkeypatch)


def run_page(page, tmp_path, monkeypatch):
    blocks = examples(page)
    assert len(blocks) == page.read_text(encoding="utf-8").count("```python")
    script = ModuleType("example")  # A real module, as dataclasses and pickle need.
    monkeypatch.setitem(sys.modules, script.__name__, script)
    monkeypatch.chdir(tmp_path)
    for block in blocks:
        exec(compile(block, str(page), "exec"), vars(script))


@pytest.mark.parametrize("players", [2, 6])
def test_the_table_of_slices_is_true(players):
    text = (ROOT / "docs/observations.md").read_text(encoding="utf-8")
    table = text.partition("| Slice |")[2].partition("\n\n")[0]
    widths = {"*P*": players, "52 (*P* − 1)": 52 * (players - 1)}
    rows = re.findall(r"^\| `(\w+)` \| (.+?) \|", table, re.MULTILINE)
    assert [(name, widths.get(width) or int(width)) for name, width in rows] == [
        (name, part.stop - part.start) for name, part in observation_slices(Rules(players)).items()
    ]
