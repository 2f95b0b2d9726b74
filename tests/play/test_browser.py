"""The widgets as a person meets them. Screenshots go to pytest's temporary folder."""

import re
import time

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter
from playwright.sync_api import expect

import agents
from fool_env import Game, Record, Rules
from fool_env.cards import card_label
from tests.browser import PATIENCE
from tests.drawing.tables import after

pytestmark = pytest.mark.browser

CORNER = {"x": 12, "y": 24}  # The rest of a card may lie under its neighbour.
SEED = 2
POSITION = "6S AS 6D AH / 9S AC 7H 9D trump=D attacker=0"
MOVES = "6S pass pass 6D pass 9D"


def part(widget, name):
    return widget.locator(f"[data-part={name}]")


def place(widget, name):
    return part(widget, name).bounding_box()["x"]


def press(widget, target, **where):
    """Click, and wait until the widget takes clicks again."""
    turn = int(widget.get_attribute("data-turn"))
    target.click(**where)
    expect(widget).to_have_attribute("data-turn", str(turn + 1))


def play(widget, action):
    if action == "pass":
        press(widget, part(widget, "pass"))
    else:
        press(widget, widget.locator(f"[data-card='{action}']"), position=CORNER)


def offered(widget):
    cards = widget.locator(".legal").evaluate_all("cards => cards.map(card => card.dataset.card)")
    return {*cards, "pass"} if part(widget, "pass").is_visible() else set(cards)


def greedy_move(game):
    return game.action_name(agents.make("greedy").act(game.view(game.current_player)))


def to_next_choice(game):
    while not game.is_over and (game.current_player != 0 or len(game.legal_actions()) == 1):
        game.step(greedy_move(game))
    return game


def start(run_cell, arguments):
    code = f"import agents, fool_env\nw = agents.play_widget(adviser='greedy', {arguments})\nw"
    widget = run_cell(code).locator(".round-fool")
    expect(widget).to_be_visible()
    return widget


def position(text):
    return f"start=fool_env.Game.parse_position({text!r}), pause=0"


def replay(run_cell, record, folder, arguments):
    record.save(folder / "game.txt", overwrite=True)
    load = f"fool_env.Record.load({str(folder / 'game.txt')!r})"
    code = f"import agents, fool_env\nw = agents.replay_widget({load}, {arguments})\nw"
    widget = run_cell(code).locator(".round-fool")
    expect(part(widget, "study")).to_have_attribute("data-step", "0")
    return widget


def test_a_whole_game_by_clicking_with_its_lessons_and_log(run_cell, page, tmp_path):
    widget = start(run_cell, f"opponents='greedy', seed={SEED}, pause=0")
    game, phases, passes = to_next_choice(Game(seed=SEED)), set(), 0
    while not game.is_over:
        assert offered(widget) == set(map(game.action_name, game.legal_actions()))
        action = greedy_move(game)
        if game.phase not in phases:
            phases.add(game.phase)
            taught = part(widget, "lessons").inner_text()  # Only what is open.
            assert "get rid of it" in taught
            assert "a trump beats every other suit" in taught
            for words in ("must capture", "The open cards are", "after the sweep is out"):
                assert (words in taught) == (game.phase == "ring")
            assert ("a pair and any card (7♠ 7♥ Q♦)" in taught) == (game.phase != "ring")
            press(widget, part(widget, "hint"))
            expect(
                widget.locator(f"[data-card='{action}']:has-text('hint'), .advised")
            ).to_be_visible()
            widget.screenshot(path=tmp_path / f"{game.phase}.png")
        play(widget, action)
        passes += action == "pass"
        game.step(action)
        to_next_choice(game)
    assert phases == {"ring", "lead", "defence"}
    assert passes
    fool = "You are" if game.returns[0] < 0 else "Seat 1 is"
    expect(part(widget, "table")).to_contain_text(f"{fool} the fool")
    expect(part(widget, "table")).not_to_contain_text("Seat 0")
    expect(part(widget, "score")).to_contain_text(f"You ({int(game.returns[0] < 0)})")
    page.screenshot(path=tmp_path / "end.png")

    log = part(widget, "log")
    assert f"drew {card_label(Game(seed=SEED).drawn)}" in log.inner_text().splitlines()[0]
    assert log.evaluate("log => log.scrollTop") > 0
    log.press("Home")
    expect(log).to_have_js_property("scrollTop", 0)

    run_cell(f"w.record.save({str(tmp_path / 'game.txt')!r})")
    assert Record.load(tmp_path / "game.txt").game.history == game.history


def test_a_screen_reader_hears_the_cards_as_the_table_names_them(run_cell):
    widget = start(run_cell, position("TS 6D / 9S AC trump=D attacker=0"))
    expect(widget.get_by_role("button", name="10♠")).to_have_attribute("data-card", "TS")


def test_a_refusal_is_in_the_words_of_the_table(run_cell):
    widget = start(run_cell, position("TS 9H AD / JS KD QC trump=D attacker=1"))
    play(widget, "TS")
    expect(part(widget, "problem")).to_have_text(
        "You cannot play 10♠: it does not beat J♠. Beat it with A♦, or take it."
    )
    expect(part(widget, "pass")).to_have_text("Take J♠")
    play(widget, "AD")
    expect(part(widget, "log")).to_contain_text("You beat J♠ with A♦.")
    expect(part(widget, "problem")).to_be_empty()


def test_a_finished_game_offers_its_replay_and_stays_reachable(run_cell, tmp_path):
    widget = start(run_cell, position("6S AH / 7S trump=D attacker=0"))
    undo = place(widget, "undo")
    play(widget, "6S")
    expect(part(widget, "prompt")).to_have_text("You lost.")
    assert place(widget, "undo") == undo
    press(widget, part(widget, "replay"))
    expect(part(widget, "judgement")).to_contain_text("Your mistake")
    expect(part(widget, "reason")).to_contain_text("The costliest move, at step 0, was to lead 6♠.")
    widget.screenshot(path=tmp_path / "review.png")
    press(widget, part(widget, "leave"))
    press(widget, part(widget, "deal"))
    expect(part(widget, "table")).to_contain_text("Drawn")

    press(widget, widget.get_by_role("button", name="Replay game 1 (lost)"))
    part(widget, "forward").click()
    expect(part(widget, "told")).to_have_text("greedy's move: beat 6♠ with 7♠.")
    press(widget, part(widget, "leave"))
    expect(part(widget, "table")).to_contain_text("Drawn")
    assert offered(widget)


def test_a_game_that_could_not_be_saved_says_that_the_cards_decided_it(run_cell):
    widget = start(run_cell, position("6S 7H / 8S trump=D attacker=1"))
    press(widget, part(widget, "replay"))
    expect(part(widget, "reason")).to_contain_text("The cards decided it")


def test_a_hint_lists_its_steps_in_playing_order(run_cell):
    game = "fool_env.Game.parse_position('7C 7H 8C / 6C 6H AS 9C trump=D attacker=1')"
    run_cell(f"import fool_env\ngame = {game}\nfor card in ('6C', '6H', 'AS'): game.step(card)")
    widget = start(run_cell, "start=game, pause=0")
    press(widget, part(widget, "hint"))
    steps = "beat 6♣ with 7♣, then take A♠, then beat 6♥ with 7♥"
    assert steps in part(widget, "advice").inner_text()


@pytest.fixture
def laptop(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 800})
    yield
    page.set_viewport_size(size)


def scroll(target, edge):
    target.evaluate("(el, block) => el.scrollIntoView({ block })", edge)


@pytest.mark.usefixtures("laptop")
def test_a_refusal_and_a_replays_controls_are_in_sight_on_a_laptop(run_cell, page, tmp_path):
    widget = start(run_cell, position("6S AH / 7S trump=D attacker=0") + "\n" * 12)
    scroll(part(widget, "table"), "end")
    play(widget, "7S")
    expect(part(widget, "problem")).to_be_in_viewport(ratio=0.95)
    page.screenshot(path=tmp_path / "refusal.png")
    play(widget, "6S")
    scroll(part(widget, "replay"), "start")
    press(widget, part(widget, "replay"))
    for name in ("leave", "slider", "worst", "reason", "position"):
        expect(part(widget, name)).to_be_in_viewport(ratio=0.95)
    page.screenshot(path=tmp_path / "replay.png")


def test_every_quick_press_of_undo_counts(run_cell, page):
    widget = start(run_cell, f"seed={SEED}, pause=0")
    game, logs = to_next_choice(Game(seed=SEED)), []
    for _ in range(4):
        logs.append(part(widget, "log").text_content())
        play(widget, action := greedy_move(game))
        game.step(action)
        assert to_next_choice(game).phase == "ring"
    part(widget, "undo").click(click_count=3)
    expect(widget).to_have_attribute("data-turn", "8")
    assert part(widget, "log").text_content() == logs[1]


def test_a_double_click_makes_one_move(run_cell, page):
    widget = start(run_cell, position("AS AH AC / 6S 7H 8C 9S trump=D attacker=1"))
    part(widget, "pass").hover()
    page.mouse.down()
    page.mouse.up()
    expect(widget).to_have_attribute("data-turn", "2")  # The answer beat the second click.
    assert "pass" in offered(widget)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(widget, part(widget, "hint"))
    assert part(widget, "log").inner_text().count("You took") == 1


def test_the_keyboard_keeps_its_focus(run_cell, page):
    def key(name):
        turn = int(widget.get_attribute("data-turn"))
        page.keyboard.press(name)
        expect(widget).to_have_attribute("data-turn", str(turn + 1))

    widget = start(run_cell, position("7S 8S AH AC / 6S 9H TC JH trump=D attacker=1"))
    focused = widget.locator(":focus")
    part(widget, "hint").focus()
    key("Enter")
    expect(part(widget, "hint")).to_be_focused()
    widget.locator("[data-card='7S']").focus()
    page.keyboard.press("ArrowRight")
    expect(focused).to_have_attribute("data-card", "8S")
    key("Enter")
    expect(part(widget, "log")).to_contain_text("You beat 6♠ with 8♠.")
    expect(focused).to_have_attribute("data-card", "7S")
    part(widget, "undo").focus()
    key("Space")
    expect(part(widget, "undo")).to_be_disabled()
    expect(part(widget, "undo")).to_be_focused()
    part(widget, "pass").focus()
    key("Enter")
    expect(focused).to_have_count(1)


def test_opponents_move_one_at_a_time_until_a_click_skips_ahead(run_cell, page, tmp_path):
    game = Game(Rules(players=6), seed=SEED)
    assert game.current_player != 0
    widget = start(run_cell, f"start=fool_env.Rules(players=6), seed={SEED}, pause=60")
    expect(part(widget, "table")).to_contain_text(f"Seat {game.current_player} has drawn")
    expect(part(widget, "hint")).to_be_disabled()
    assert not offered(widget)
    part(widget, "table").click()
    expect(widget).to_have_attribute("data-turn", "1")
    assert offered(widget) == set(map(game.action_name, to_next_choice(game).legal_actions()))
    widget.screenshot(path=tmp_path / "six.png")


def with_mistakes():
    """Both err. Of your two mistakes the second is the worse: you beat a card, and should take."""
    return Record(after(Game.parse_position(POSITION), MOVES), ["Ann", "You"])


def test_the_replay_is_about_your_own_mistakes(run_cell, tmp_path):
    record = with_mistakes()
    mistakes = [v for v in agents.analyse(record, seconds=5) if v.mistake]
    first, worst = (verdict for verdict in mistakes if verdict.seat == 1)
    assert (first.loss, worst.loss, worst.better) == (1, 2, ("pass",))
    anns = [verdict for verdict in mistakes if verdict.seat == 0]
    widget = replay(run_cell, record, tmp_path, "seconds=5")
    study, table = part(widget, "study"), part(widget, "position")
    heights = [table.get_by_text(name, exact=True).bounding_box()["y"] for name in ("Ann", "You")]
    assert heights == sorted(heights)
    expect(part(widget, "title")).to_have_text("Your winning chance")
    expect(part(widget, "chart").locator(".own")).to_have_count(2)
    expect(part(widget, "chart").locator(".others")).to_have_count(len(anns))

    part(widget, "worst").click()
    expect(study).to_have_attribute("data-step", str(worst.step))
    expect(part(widget, "judgement")).to_have_text(
        re.compile(r"^Your mistake .* loses 100 points of winning chance\. Better: take ..\.$")
    )
    expect(table.locator("[data-card]:has-text('take')")).to_have_count(1)
    widget.screenshot(path=tmp_path / "replay.png")
    part(widget, "mistake").click()
    expect(study).to_have_attribute("data-step", str(first.step))
    expect(part(widget, "judgement")).to_contain_text("50 points")
    part(widget, "others").click()
    expect(part(widget, "judgement")).to_contain_text("Ann's mistake")


def test_scrubbing_with_the_slider_the_chart_and_the_arrow_keys(run_cell, page, tmp_path):
    record = with_mistakes()
    widget = replay(run_cell, record, tmp_path, "seconds=None")
    study, last = part(widget, "study"), len(record.game.history)
    expect(widget.locator("[data-card]:has-text('%')").first).to_be_visible()
    part(widget, "slider").fill(str(last))
    expect(part(widget, "told")).to_have_text("The record ends here.")
    part(widget, "slider").press("ArrowLeft")
    expect(study).to_have_attribute("data-step", str(last - 1))
    expect(part(widget, "slider")).to_be_focused()
    part(widget, "chart").click(position={"x": 5, "y": 60})
    expect(study).to_have_attribute("data-step", "0")
    part(widget, "position").click()
    for _ in range(3):
        page.keyboard.press("ArrowRight")
    expect(study).to_have_attribute("data-step", "3")
    part(widget, "back").click()
    expect(part(widget, "slider")).to_have_value("2")
    expect(study).to_have_attribute("data-step", "2")
    expect(run_cell("print('step', w.step)")).to_contain_text("step 2")


@pytest.fixture
def phone(page):
    size = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 1400})
    yield
    page.set_viewport_size(size)


def assert_readable(widget):
    """No label is under 10 pixels, and nothing sticks out of the widget or the screen."""
    smallest, outside = widget.evaluate(
        """widget => {
            const room = widget.getBoundingClientRect();
            const right = Math.min(room.right, innerWidth);
            const size = (text) =>
                parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
            const sticksOut = (el) => {
                const box = el.getBoundingClientRect();
                return box.width && (box.left < room.left - 1 || box.right > right + 1);
            };
            return [
                Math.min(...[...widget.querySelectorAll("svg text")].map(size)),
                [...widget.querySelectorAll("*")].filter(sticksOut).map((el) => el.outerHTML),
            ];
        }"""
    )
    assert smallest >= 10
    assert outside == []


@pytest.mark.usefixtures("phone")
def test_six_players_on_a_narrow_screen(run_cell, tmp_path):
    game = to_next_choice(Game(Rules(players=6), seed=SEED))
    widget = start(run_cell, f"start=fool_env.Rules(players=6), seed={SEED}, pause=0")
    expect(widget.locator(".narrow")).to_be_visible()
    while game.phase != "defence":
        assert_readable(widget)
        play(widget, greedy_move(game))
        game.step(greedy_move(game))
        to_next_choice(game)
    press(widget, part(widget, "hint"))
    assert_readable(widget)
    widget.screenshot(path=tmp_path / "play.png")

    widget = replay(run_cell, Record(game), tmp_path, "seconds=0.001")
    expect(widget.locator(".narrow")).to_be_visible()
    assert_readable(widget)
    assert part(widget, "slider").bounding_box()["width"] > 60
    assert part(widget, "chart").bounding_box()["width"] > 200
    widget.screenshot(path=tmp_path / "replay.png")


def test_tables_show_themselves_and_human_mode_keeps_to_one_picture(run_cell):
    output = run_cell(
        "import fool_env\n"
        "env = fool_env.env(render_mode='human')\n"
        "env.reset(seed=3)\n"
        "game = env.unwrapped.game\n"
        "env.step(game.legal_actions()[0])\n"
        "game"
    )
    pictures = output.locator("img")
    expect(pictures).to_have_count(2)
    expect(pictures.last).to_have_attribute("src", re.compile(r"^data:image/svg\+xml"))
    expect(pictures.first).to_have_attribute("src", pictures.last.get_attribute("src"))
    expect(pictures.first).to_have_js_property("naturalWidth", 720)


def test_tables_show_in_a_notebook_that_is_not_trusted(jupyter, run_cell, page):
    game = Game(seed=SEED)
    tables = [game, game.view(0), agents.replay_widget(game, agent=None, seconds=None)]
    bundles = [DisplayFormatter().format(table)[0] for table in tables]
    bundles.append({"image/svg+xml": game._repr_svg_(), "text/plain": "SVG is hidden"})
    outputs = [nbformat.v4.new_output("display_data", bundle) for bundle in bundles]
    cells = [nbformat.v4.new_code_cell(outputs=outputs)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), jupyter[2] / "untrusted.ipynb")
    page.evaluate(
        """async () => {
            const kernelPreference = { shouldStart: false, canStart: false };
            const file = { path: "untrusted.ipynb", kernelPreference };
            window.untrusted = await jupyterapp.commands.execute("docmanager:open", file);
        }"""
    )
    try:
        output = page.locator(".jp-Cell-outputArea", has_text="SVG is hidden")
        expect(output.locator("img")).to_have_count(len(tables))
        for picture in output.locator("img").all():
            expect(picture).to_be_visible()
            expect(picture).to_have_js_property("naturalWidth", 720)
    finally:
        page.evaluate(
            """() => {
                untrusted.dispose();
                return jupyterapp.commands.execute("docmanager:open", { path: "test.ipynb" })
                    .then(() => {});
            }"""
        )


STALLING = """
import agents, agents.play.replay, fool_env, pathlib, time
flag = pathlib.Path({flag!r})

def stall():
    if flag.exists():
        flag.unlink()
        for _ in range(6000): time.sleep(0.1)

class Slow:
    def act(self, view):
        stall()
        return view.legal_actions()[0]

agents.play.replay.analyse = lambda game, seconds: stall() or agents.analyse(game, seconds=seconds)
game = fool_env.Game.parse_position("6S AH / 7S trump=D attacker=0")
"""


@pytest.fixture
def interrupt(run_cell, page, tmp_path):
    """Clicks, and interrupts the kernel once `Slow` or the analysis is at work."""
    flag = tmp_path / "stall"
    run_cell(STALLING.format(flag=str(flag)))

    def click_and_interrupt(target, **where):
        flag.touch()
        target.click(**where)
        deadline = time.monotonic() + PATIENCE
        while flag.exists() and time.monotonic() < deadline:
            page.wait_for_timeout(50)
        page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")

    return click_and_interrupt


def test_an_interrupt_returns_to_the_table(run_cell, interrupt, tmp_path):
    code = "agents.play_widget(game, opponents=Slow(), adviser=Slow(), pause=0)"
    widget = run_cell(code).locator(".round-fool")
    expect(widget).to_have_attribute("data-turn", "1")
    interrupt(part(widget, "hint"))
    expect(part(widget, "problem")).to_have_text("Interrupted.")
    assert offered(widget) == {"6S", "AH"}

    interrupt(widget.locator("[data-card='6S']"), position=CORNER)
    expect(part(widget, "resume")).to_be_visible()
    widget.screenshot(path=tmp_path / "opponent.png")
    press(widget, part(widget, "resume"))
    expect(part(widget, "prompt")).to_have_text("You lost.")
    expect(part(widget, "problem")).to_be_empty()

    interrupt(part(widget, "replay"))
    expect(part(widget, "problem")).to_have_text("Interrupted.")
    expect(part(widget, "prompt")).to_have_text("You lost.")
    press(widget, part(widget, "replay"))
    expect(part(widget, "judgement")).to_contain_text("Your mistake")


def test_an_interrupt_returns_a_replay_to_the_step_that_it_shows(run_cell, interrupt):
    code = "game.step('6S')\nagents.replay_widget(game, agent=Slow(), seconds=None)"
    widget = run_cell(code).locator(".round-fool")
    interrupt(part(widget, "forward"))
    expect(part(widget, "kernel")).to_have_text("Interrupted.")
    expect(part(widget, "count")).to_have_text("0 / 1")
    part(widget, "forward").click()
    expect(part(widget, "study")).to_have_attribute("data-step", "1")
    expect(part(widget, "kernel")).to_be_hidden()


def test_a_busy_kernel_and_a_dead_one_are_named(run_cell, page, tmp_path):
    output = run_cell(
        "import agents, fool_env\n"
        "display(agents.play_widget(adviser='greedy', seed=2, pause=0))\n"
        "agents.replay_widget(fool_env.Game(), agent=None, seconds=None)"
    )
    widgets = output.locator(".round-fool")
    expect(widgets).to_have_count(2)
    kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
    execute = f"code => void {kernel}.requestExecute({{ code }})"
    flag = tmp_path / "go on"
    page.evaluate(
        execute, f"import os, time\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.05)"
    )
    part(widgets.first, "hint").click()
    expect(part(widgets.first, "kernel")).to_contain_text("does not answer. It is busy")
    flag.touch()
    expect(part(widgets.first, "advice")).to_contain_text("Hint: ")
    expect(part(widgets.first, "kernel")).to_be_hidden()

    page.evaluate(execute, "os._exit(1)")
    for widget in widgets.all():
        expect(part(widget, "kernel")).to_contain_text("The kernel has stopped or restarted")
    expect(part(widgets.first, "hint")).to_be_disabled()
    page.locator(".jp-Dialog button").last.click()
