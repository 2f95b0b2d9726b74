"""The arena's report and an evaluation's page, in a browser as narrow as a phone."""

import pytest

import agents
from agents.arena import Blunders
from fool_env import Rules
from tests.arena.support import quietly
from tests.browser import browser_page

pytestmark = pytest.mark.browser

LONG_NAME = "model:path=runs/a_long_name_for_an_experiment/checkpoints/1000000,sample=true"
# The size at which each text is drawn, also in an SVG that has been scaled.
FONT_SIZES = """() => [...document.querySelectorAll("p, th, td, small, text")]
    .filter(item => item.textContent.trim() && item.getBoundingClientRect().width)
    .map(item => parseFloat(getComputedStyle(item).fontSize) * (item.getScreenCTM?.().a ?? 1))"""


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


@pytest.fixture(scope="module")
def comparison():
    entrants = {LONG_NAME: "heuristic", "ppo": "ppo", "greedy": "greedy", "random": "random"}
    return quietly(entrants, Rules(players=6), deals=20, blunders=Blunders(max_cards=6))


@pytest.fixture(scope="module")
def evaluation():
    return agents.evaluate("greedy", games=20, deals=1, nodes=64, progress=False)


def show(page, result, width, folder):
    result.save_report(folder / "page.html")
    page.set_viewport_size({"width": width, "height": 700})
    page.goto((folder / "page.html").as_uri())


def boxes(page, selector):
    return [item.bounding_box() for item in page.locator(selector).all()]


@pytest.mark.parametrize("width", [360, 660, 1100])
@pytest.mark.parametrize("kind", ["comparison", "evaluation"])
def test_a_page_fits_and_all_of_it_can_be_read(kind, width, page, request, tmp_path):
    show(page, request.getfixturevalue(kind), width, tmp_path)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert min(page.evaluate(FONT_SIZES)) >= 9
    for table in page.locator(".wide").all():
        table.evaluate("box => { box.scrollLeft = box.scrollWidth }")
        name, *_, last = boxes(table, "tbody tr:first-child > *")
        assert 0 <= name["x"] < width / 2
        assert last["x"] + last["width"] <= width + 1
        assert name["width"] <= 0.45 * width


@pytest.mark.parametrize("width", [360, 660, 1100])
def test_the_chart_has_room_and_draws_each_rating_in_its_interval(
    comparison, width, page, tmp_path
):
    show(page, comparison, width, tmp_path)
    assert min(box["width"] for box in boxes(page, ".plot svg")) >= 250
    names = page.locator(".ratings th").all_text_contents()
    assert names == [row["entrant"] for row in comparison.standings()]
    dots, bars = (
        [box["x"] + box["width"] / 2 for box in boxes(page, kind)]
        for kind in ("circle", ".interval")
    )
    assert dots == sorted(dots, reverse=True)
    assert dots == pytest.approx(bars, abs=1)
    edges = [x for box in boxes(page, ".plot text") for x in (box["x"], box["x"] + box["width"])]
    assert [0, *edges, width] == sorted([0, *edges, width]), "the axis's labels overlap"
