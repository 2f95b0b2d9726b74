"""The widgets as a person meets them. Screenshots go to pytest's temporary folder."""

import re

import pytest
from playwright.sync_api import expect

import agents
from fool_env import Game, Record, Rules

pytestmark = pytest.mark.browser

CORNER = {"x": 12, "y": 24}  # The rest of a card may lie under its neighbour.
SEED = 2


def part(widget, name):
    return widget.locator(f"[data-part={name}]")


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
    return {*cards, *["pass"] * part(widget, "pass").is_visible()}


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


def test_a_whole_game_by_clicking(run_cell, page, tmp_path):
    widget = start(run_cell, f"opponents='greedy', seed={SEED}, pause=0")
    game, phases, passes = to_next_choice(Game(seed=SEED)), set(), 0
    while not game.is_over:
        assert offered(widget) == set(map(game.action_name, game.legal_actions()))
        action = greedy_move(game)
        if game.phase not in phases:
            phases.add(game.phase)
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
    expect(part(widget, "table")).to_contain_text(f"Seat {game.returns.index(-1)} is the fool")
    expect(part(widget, "score")).to_contain_text(f"in {int(game.returns[0] < 0)} of 1")
    page.screenshot(path=tmp_path / "end.png")
    run_cell(f"w.record.save({str(tmp_path / 'game.txt')!r})")
    assert Record.load(tmp_path / "game.txt").game.history == game.history

    widget = run_cell("w").locator(".round-fool")
    press(widget, part(widget, "deal"))
    expect(part(widget, "table")).to_contain_text("Drawn")


def test_a_wrong_card_the_keyboard_and_undo(run_cell, page):
    position = "fool_env.Game.from_position(fool_env.Rules(), ['6S 9H AD', '7S KD 8C'], 'D', 1)"
    widget = start(run_cell, f"start={position}, pause=0")
    assert offered(widget) == {"AD", "pass"}
    play(widget, "9H")
    expect(part(widget, "problem")).to_contain_text("cannot play 9H: it does not beat 7S")
    widget.locator("[data-card=AD]").press("Enter")
    expect(part(widget, "log")).to_contain_text("You beat 7♠ with A♦.")
    expect(part(widget, "problem")).to_be_empty()
    press(widget, part(widget, "undo"))
    assert offered(widget) == {"AD", "pass"}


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


def test_scrubbing_through_a_record(run_cell, page, tmp_path):
    game = Game.from_position(Rules(), ["6S AH 7C", "7S 8C 9H"], "D", 0)
    while not game.is_over:
        game.step(game.legal_actions()[-1])
    [step] = [verdict.step for verdict in agents.analyse(game, seconds=5) if verdict.mistake]
    Record(game, ["Ann", "Boris"]).save(tmp_path / "game.txt")
    load = f"fool_env.Record.load({str(tmp_path / 'game.txt')!r})"
    code = f"import agents, fool_env\nw = agents.replay_widget({load}, seconds=5)\nw"
    widget = run_cell(code).locator(".round-fool")
    expect(part(widget, "table")).to_contain_text("Boris")
    expect(widget.locator("[data-card]:has-text('%')").first).to_be_visible()
    expect(part(widget, "chart").locator(".mistake")).to_have_count(1)
    expect(part(widget, "chart").locator(".exact")).to_have_count(len(game.history))

    part(widget, "slider").fill(str(len(game.history)))
    expect(part(widget, "table")).to_contain_text("is the fool")
    part(widget, "back").click()
    expect(widget).to_have_attribute("data-step", str(len(game.history) - 1))
    part(widget, "chart").click(position={"x": 5, "y": 60})
    expect(widget).to_have_attribute("data-step", "0")
    part(widget, "mistake").click()
    expect(widget).to_have_attribute("data-step", str(step))
    expect(part(widget, "judgement")).to_contain_text("A mistake (exact)")
    widget.screenshot(path=tmp_path / "replay.png")
    expect(run_cell("print('step', w.step)")).to_contain_text(f"step {step}")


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
