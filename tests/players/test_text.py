"""Players from `from_text`: their prompts, their replies, and what they cost."""

import json
import random
import re
from copy import deepcopy

import gymnasium
import pytest

import agents
from agents.arena import Blunders, Comparison, PlayerFailure
from agents.cli import main
from agents.players.prompt import VERSION, prompt_for
from fool_env import Game, IllegalAction, InputError, Record, Rules
from fool_env.cards import card_label
from fool_env.turns import turns
from tests.arena.support import DATA, by_name, quietly, untimed

BOUT = "7S 7H TD 9C 9D / 8S 8H JD AC 6D 6S trump=C attacker=0"
GAMES = [Rules(), Rules(4, 52, "first_out", "count", "refill"), Rules(3, ninth_card="added")]


def first_legal(prompt):
    return re.search("Legal moves: ([^,\n]+)", prompt)[1]


def mute_when_leading(prompt):
    return "I resign" if "You lead" in prompt else first_legal(prompt)


def mute(prompt):
    return ""


class Model:
    """Gives these replies, then legal moves, and raises after `limit` calls."""

    def __init__(self, *replies, limit=10**9):
        self.replies, self.prompts, self.limit = list(replies), [], limit

    def __deepcopy__(self, memo):
        raise AssertionError("a model must not be copied")

    def __call__(self, prompt):
        if len(self.prompts) == self.limit:
            raise ConnectionError("out of credit")
        self.prompts.append(prompt)
        return self.replies.pop(0) if self.replies else first_legal(prompt)


def bout(*moves):
    game = Game.parse_position(BOUT)
    for move in moves:
        game.step(move)
    return game


def turn_of(model, game):
    """The steps that the player makes until its turn is over."""
    player, phase, start = agents.from_text(model), game.phase, len(game.history)
    while game.phase == phase:
        game.step(player.act(game.view(game.current_player)))
    return " ".join(map(game.action_name, game.history[start:]))


def positions(rules):
    game, chance = Game(rules, 3), random.Random(0)
    while legal := game.legal_actions():
        yield game
        game.step(chance.choice(legal))


def sample_prompts():
    found = {}
    for rules in GAMES:
        for game in positions(rules):
            if len(game.legal_actions()) > 1:
                kind = rules, game.phase, bool(game.answers if game.to_answer else game.lead)
                found[kind] = prompt_for(game.view(game.current_player))
    retry = prompt_for(bout().view(0), "it names no move")
    return "\n\n=====\n\n".join([*found.values(), retry]) + "\n"


def test_the_prompt_changes_only_with_its_version():
    assert sample_prompts() == (DATA / f"prompts_v{VERSION}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("rules", GAMES)
def test_the_prompt_has_what_the_seat_knows_and_no_hidden_card(rules):
    for game in positions(rules):
        view = game.view(game.current_player)
        named = set(re.findall(r"\w+[♠♥♦♣]", prompt_for(view)))
        table = (*view.ring, view.centre, view.drawn, *view.lead, *view.answers, *view.discards)
        known = {*table, *(card for hand in view.known_hands for card in hand)} - {None, "pass"}
        assert named == set(map(card_label, known))


@pytest.mark.parametrize("rules", GAMES)
def test_the_prompt_tells_the_latest_bout_as_it_was_played(rules):
    checked = 0
    for game in positions(rules):
        played = list(turns(game))
        if game.phase == "lead" and not game.lead and played[-1].before.phase == "defence":
            prompt, last = prompt_for(game.view(game.current_player)), played[-1]
            for led, answer in zip(last.before.lead, last.actions, strict=True):
                led, answer = card_label(led), card_label(answer)
                told = f"took {led}" if answer == "pass" else f"beat {led} with {answer}"
                assert told in prompt.split("\n\n")[1].splitlines()[-1]
                checked += 1
    assert checked > 5


@pytest.mark.parametrize(
    ("before", "reply", "steps"),
    [
        ("", "10♦", "TD pass"),
        ("", "Not 7♠.\nMove: 9C would be poor, so\n**Move:** `td`.\nGood luck!", "TD pass"),
        ("", "My trump can wait.\n\nI lead the ten of diamonds", "TD pass"),
        ("", "MOVE:\n10 ♦️ (my lowest single card)", "TD pass"),
        ("", "Move: 7♠ 7ч 10Б", "7S 7H TD pass"),
        ("", "Move: 9♣, 7♠, 9♦, 7♥ and 10♦, pass", "9C 7S 9D 7H TD"),
        ("7S", "Move: 7S 7H TD", "7H TD pass"),
        ("", "Move: 10♦\n\nThis is the best move: it keeps my trumps.", "TD pass"),
        ("", "Move: 10♦ because 7♠ can wait\n\nNext move: 7♠", "TD pass"),
        ("", "<think>Move: 7♠\nno wait</think>\n10♦", "TD pass"),
        ("", "Move:\n- 7♠\n- 7♥\n- 10♦\n\nThat is all.", "7S 7H TD pass"),
        ("", "Final answer: $\\boxed{10♦}$. Good luck!", "TD pass"),
        ("", '{"move": "10♦"}', "TD pass"),
        ("7S pass", "Move: 8♠ beats 7♠", "8S"),
        ("7S 7H TD pass", "Move: take all", "pass pass pass"),
        ("7S", "pass", "pass"),
        ("7S 7H TD pass", "Move: 8♠ take J♦", "8S pass JD"),
        ("7S 7H TD pass", "Move: beat 10♦ with A♣, take 7♠, 7♥/8♥", "pass 8H AC"),
        ("7S 7H TD pass", "Move: take 7♠ 7♥ 10♦", "pass pass pass"),
    ],
)
def test_one_reply_gives_a_whole_turn(before, reply, steps):
    model = Model(reply)
    assert turn_of(model, bout(*before.split())) == steps
    assert len(model.prompts) == 1


def test_the_rest_of_a_turn_is_asked_for():
    assert turn_of(Model("7S 7H", "9D"), bout()) == "7S 7H 9D pass"
    assert turn_of(Model("AC", "take JD"), bout("7S", "7H", "TD", "pass")) == "AC pass JD"


@pytest.mark.parametrize(
    ("before", "reply", "reason"),
    [
        ("", "", "it names no move"),
        ("", "Move: not 7♠ but 7♥", "'not 7♠ but 7♥' is not a move"),
        ("", "Move: 10♦. No, 7S", "is not a move"),
        ("", "word " * 10**5, 'no line "Move: ..."'),
        ("", "Move: A♠", "you cannot play A♠: you do not hold it"),
        ("", "Move: 7♠ 10♦ pass", "you cannot pass: 7♠ 10♦ is not a whole lead"),
        ("7S pass", "Move: 6♠", "you cannot play 6♠: it does not beat 7♠"),
        ("7S pass", "Move: 8♠ A♣", "more cards than this turn allows"),
        ("7S 7H TD pass", "Move: beat 10♦ with A♣", "it must answer 7♠ 7♥ 10♦"),
    ],
    ids=range(9),
)
def test_an_illegal_reply_is_asked_for_again_with_the_reason(before, reply, reason):
    game, model = bout(*before.split()), Model(reply)
    player = agents.from_text(model)
    assert player.act(game.view(game.current_player)) == game.legal_actions()[0]
    assert reason in model.prompts[1]
    assert (player.replies, player.illegal_replies) == (2, 1)
    with pytest.raises(IllegalAction, match="no legal move in 2 replies"):
        agents.from_text(Model(reply, reply)).act(game.view(game.current_player))


def test_bad_arguments_and_a_reply_that_is_no_text_are_refused():
    with pytest.raises(InputError, match="not a function"):
        agents.from_text("gpt")
    with pytest.raises(InputError, match="one line"):
        agents.from_text(mute, name="a\nb")
    with pytest.raises(PlayerFailure, match="must return text, not None"):
        agents.match(agents.from_text(Model(None)), "greedy")


@pytest.mark.parametrize("rules", GAMES)
def test_only_choices_cost_a_call_and_the_function_is_not_copied(rules):
    model = Model()
    player = agents.from_text(model)
    result = quietly(["greedy"], rules, against=player, deals=1)
    choices = 0
    for number in range(rules.players):
        record = result.record(number)
        game = record.game
        while game.history:
            game.undo()
            closes = game.phase == "lead" and game.lead  # The reply was the whole lead.
            is_asked = record.players[game.current_player] == "Model" and not closes
            choices += is_asked and len(game.legal_actions()) > 1
    assert len(model.prompts) == choices > 0
    assert deepcopy(player) is player


def test_a_forfeit_makes_that_seat_the_fool_everywhere(tmp_path, capsys):
    player, path = agents.from_text(mute_when_leading), tmp_path / "run.jsonl"
    options = {"against": "random", "series": 2, "deals": 3, "blunders": Blunders(4)}
    result = quietly([player], Rules(3), save=path, **options)
    games, forfeits = result.games(), 0
    for number in (games["ending"] == "forfeit").nonzero()[0]:
        record = Record.parse(str(result.record(number)))
        seat, forfeits = record.forfeit, forfeits + 1
        assert (record.players[seat], record.game.phase) == (player.name, "lead")
        assert [games[f"return_{s}"][number] for s in range(3)] == [
            -1 if other == seat else 0.5 for other in range(3)
        ]
        assert number % 2 or games["dealer"][number + 1] == seat
    own = by_name(result.standings())[player.name]
    assert own["fool_rate"] >= own["forfeit_rate"] == forfeits / 18 > 0
    assert own["prompt_version"] == VERSION
    assert f"{own['forfeit_rate']:.1%}" in repr(result).partition("naming no legal move")[2]
    assert untimed(Comparison.load(path)) == untimed(result)
    data = agents.dataset(result, values=False)
    assert data["masks"][range(len(data["actions"])), data["actions"]].all()
    assert len(data["actions"]) == games["moves"].sum() - forfeits

    record.save(tmp_path / "game")
    assert main(["replay", str(tmp_path / "game"), "--all"]) == 0
    assert "named no legal move" in capsys.readouterr().out
    record.game.step(record.game.legal_actions()[0])
    assert record.forfeit is None


def test_a_player_that_never_answers_loses_every_game_and_puzzle():
    player = agents.from_text(mute)
    figures, score = agents.match(player, "random"), agents.puzzle_score(player)
    assert (figures.games, figures.fool_rate.value, figures.forfeit_rate.value) == (20, 1, 1)
    assert (score.puzzles, score.solved.value, score.forfeit_rate.value) == (200, 0, 1)
    assert player.replies == player.illegal_replies == 2 * 220
    assert score.missed() == []
    assert "prompt version  1" in repr(figures)
    assert "prompt had version 1" in repr(score)


def test_in_an_environment_a_forfeit_is_an_error():
    env = gymnasium.make("RoundFool-v1", opponents=agents.from_text(mute))

    def play():
        _, info = env.reset(seed=0)
        while True:
            *_, info = env.step(info["action_mask"].argmax())

    with pytest.raises(IllegalAction, match="mute gave no legal move"):
        play()


@pytest.mark.slow
def test_workers_give_the_same_forfeits():
    entrants = [agents.from_text(lambda prompt: "pass", name="passes"), "random"]
    assert untimed(quietly(entrants, deals=4, workers=2)) == untimed(quietly(entrants, deals=4))


def test_a_call_that_raises_loses_no_finished_deal_and_a_resume_repeats_no_call(tmp_path):
    def play(model, name="model", **options):
        return quietly({"it": agents.from_text(model, name=name)}, against="random", **options)

    path, three, whole, rest = tmp_path / "run.jsonl", Model(), Model(), Model()
    finished, expected = play(three, deals=3), play(whole, deals=5)
    with pytest.raises(PlayerFailure, match="out of credit") as caught:
        play(Model(limit=len(three.prompts) + 1), deals=5, save=path)
    assert untimed(caught.value.result) == untimed(finished)
    with pytest.raises(InputError, match="name=model, not other"):
        play(rest, "other", deals=5, save=path, resume=True)
    assert untimed(play(rest, deals=5, save=path, resume=True)) == untimed(expected)
    assert three.prompts + rest.prompts == whole.prompts


def test_a_call_that_raises_loses_no_finished_puzzle_or_measure():
    with pytest.raises(PlayerFailure, match="out of credit") as caught:
        agents.puzzle_score(agents.from_text(Model(limit=7)))
    assert repr(caught.value.result) == repr(
        agents.puzzle_score(agents.from_text(Model()), puzzles=7)
    )

    model, small = Model(), {"games": 2, "puzzles": 9, "progress": False}
    whole = agents.evaluate(agents.from_text(model), **small)
    with pytest.raises(PlayerFailure) as caught:
        agents.evaluate(agents.from_text(Model(limit=len(model.prompts) - 2)), **small)
    partial = caught.value.result
    assert (partial.fool_rates, partial.puzzles.puzzles) == (whole.fool_rates, 7)
    assert partial.unfinished[0] == "puzzles"


def test_no_best_response_is_played_unasked():
    model = Model()
    for rules, options in [(Rules(), {}), (Rules(deck=16), {}), (Rules(deck=16), {"deals": None})]:
        for player in (
            agents.from_text(model),
            agents.mixture({agents.from_text(model): 1, "greedy": 1}),
        ):
            with pytest.raises(InputError, match="give a budget"):
                agents.exploit(player, rules, **options)
    assert model.prompts == []
    found = agents.exploit(agents.from_text(model), nodes=10, progress=False)
    assert found.deals == 2
    assert 0 < len(model.prompts) < 4 * 1000


def test_the_command_reports_forfeits_on_a_sample_of_the_puzzles(tmp_path, capsys):
    source = tmp_path / "models.py"
    source.write_text("import agents\n\ndef mute():\n    return agents.from_text(lambda _: '')\n")
    assert main(["evaluate", f"{source}:mute", "--games=2", "--puzzles=30", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert [row["forfeit_rate"] for row in summary["forfeits"]] == [1] * 6
    assert (summary["prompt_version"], summary["puzzles"][-1]["puzzles"]) == (VERSION, 30)
    own, *_, ppo = summary["players"]
    assert own["exploitability"] is None
    assert ppo["puzzles_solved"] == agents.puzzle_score("ppo", puzzles=30).solved.value
