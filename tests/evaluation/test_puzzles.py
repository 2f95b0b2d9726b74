"""The shipped puzzles, their recipe, and players' scores on them."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import pytest

import agents
from agents.cli import main
from agents.evaluation.puzzles import FILE, Puzzles, read, shipped_puzzles
from agents.network.model import tensor_bytes
from agents.solver.solvable import cards_in_play
from fool_env import IllegalAction, InputError, Rules
from fool_env.compiled import state_of
from fool_env.engine.state import POSITION_WORDS
from recipes import puzzles as recipe
from tests.referee import Referee
from tests.solver.test_solver import after, minimax

SHA_256 = "fd863c8518b85f80204aa17896ac6b4294bb0a759311f99dc23af8d450b2b9fa"


def values_of(puzzles, number):
    row = puzzles.values[number].tolist()
    return {action: value for action, value in enumerate(row) if not np.isnan(value)}


def test_the_set_never_changes():
    """Published scores rest on it. Other puzzles are a new version."""
    assert hashlib.sha256(FILE.read_bytes()).hexdigest() == SHA_256
    assert FILE.stat().st_size < 1_000_000


def test_each_puzzle_has_a_game_of_its_own_and_a_choice_that_matters():
    puzzles = shipped_puzzles()
    assert len(set(puzzles.stored.seeds.tolist())) == len(puzzles) == 10_000
    assert len(np.unique(puzzles.states[:, POSITION_WORDS], axis=0)) == len(puzzles)
    assert (np.nanmin(puzzles.values, axis=1) < np.nanmax(puzzles.values, axis=1)).all()
    assert cards_in_play(puzzles.states).max() == 36


def test_a_sample_is_proved_again_in_its_real_games():
    puzzles = shipped_puzzles()
    largest = np.argsort(cards_in_play(puzzles.states), kind="stable")[-5:]
    for number in [*range(0, len(puzzles), 100), *largest]:
        game = puzzles.game(number)
        assert state_of(game).tolist() == puzzles.states[number].tolist()
        assert agents.action_values(game) == values_of(puzzles, number)


def test_the_smallest_have_the_values_of_minimax():
    puzzles = shipped_puzzles()
    for number in np.argsort(cards_in_play(puzzles.states), kind="stable")[:10]:
        game, names = puzzles.game(number), []
        while game.lead:
            names.insert(0, game.action_name(game.history[-1]))
            game.undo()
        hands = [list(hand) for hand in game.hands]
        referee, known = Referee.from_position(Rules(), hands, game.trump, game.attacker), {}
        for name in names:
            referee.step(name)
        assert values_of(puzzles, number) == {
            game.action_id(name): minimax(after(referee, name), referee.player, known)
            for name in referee.legal()
        }


def test_they_tell_the_players_apart():
    scores = [agents.puzzle_score(name).solved for name in ("random", "heuristic", "ppo")]
    assert scores[0].high < scores[1].low < scores[1].high < scores[2].low
    assert scores[2].high < 0.93


def test_only_the_seed_changes_the_score_of_a_player_that_uses_chance():
    scores = [agents.puzzle_score("random", seed=seed).solved for seed in (0, 0, 1)]
    assert scores[0] == scores[1] != scores[2]
    values = shipped_puzzles().values
    keeping = (values == np.nanmax(values, axis=1)[:, None]).sum(axis=1)
    assert scores[0].value == pytest.approx(np.mean(keeping / np.isfinite(values).sum(1)), abs=0.02)


class Lowest:
    def __init__(self):
        self.views = []

    def act(self, view):
        self.views.append(view)
        return view.action_name(view.legal_actions()[0])


def test_every_kind_of_player_sees_the_real_games_and_gets_the_score_counted_by_hand():
    puzzles, plain, batches = shipped_puzzles(), Lowest(), []

    def lowest(observations, masks):
        batches.append(observations)
        return masks.argmax(axis=1)

    score = agents.puzzle_score(plain)
    batched = agents.puzzle_score(agents.from_function(lowest, batched=True))
    assert (batched.player, batched.breakdown()) == ("lowest", score.breakdown())
    observations = np.concatenate(batches)
    for number in range(0, len(puzzles), 500):
        game = puzzles.game(number)
        assert plain.views[number] == game.view(game.current_player)
        assert (observations[number] == plain.views[number].observation()).all()

    seen = []
    for number, view in enumerate(plain.views):
        values = values_of(puzzles, number)
        cards = int(cards_in_play(state_of(view)))
        seen.append((view.phase, cards, values[min(values)] == max(values.values())))
    assert score.solved.value == np.mean([kept for *_, kept in seen])
    for row in score.breakdown():
        sizes, kind = range(row["min_cards"], row["max_cards"] + 1), row["kind"]
        among = [kept for phase, cards, kept in seen if cards in sizes and kind in (phase, "all")]
        assert (row["puzzles"], row["solved"]) == (len(among), np.mean(among))
        assert f"{row['solved']:.1%} [{100 * row['solved_low']:.1f}, " in repr(score)


def test_a_sample_is_the_same_for_everyone_and_has_each_kind_and_size_in_its_share():
    small, large = Lowest(), Lowest()
    agents.puzzle_score(small, puzzles=20, seed=1)
    score = agents.puzzle_score(large, puzzles=200)
    assert small.views == large.views[:20]
    assert len(set(large.views)) == score.puzzles == 200
    for part, whole in zip(score.breakdown(), agents.puzzle_score("ppo").breakdown(), strict=True):
        assert part["puzzles"] == pytest.approx(whole["puzzles"] / 50, abs=2.5)
    # Published scores rest on the sample.
    assert agents.puzzle_score("greedy", puzzles=200).solved.value == 0.485
    for missed in score.missed(3):
        assert missed.game.view(missed.game.current_player) in large.views
    with pytest.raises(InputError, match="puzzles must be a whole number from 1 to 10,000"):
        agents.puzzle_score("greedy", puzzles=10_001)


def test_missed_puzzles_come_worst_first_and_open_as_records(tmp_path, capsys):
    score, greedy = agents.puzzle_score("greedy"), agents.make("greedy")
    assert len(score.missed()) == 10
    missed = score.missed(None)
    assert len(missed) == round((1 - score.solved.value) * 10_000)
    losses = [puzzle.loss for puzzle in missed]
    assert (losses, set(losses)) == (sorted(losses, reverse=True), {1, 2})
    in_mid_lead = next(one for one in missed if one.game.phase == "lead" and one.game.lead)
    in_mid_defence = next(one for one in missed if one.game.answers)
    for puzzle in (in_mid_lead, in_mid_defence, missed[-1]):
        game = puzzle.game
        values = {game.action_name(a): value for a, value in agents.action_values(game).items()}
        assert puzzle.action == game.action_name(greedy.act(game.view(game.current_player)))
        assert values[puzzle.action] == puzzle.value - puzzle.loss
        assert puzzle.best == tuple(name for name in values if values[name] == puzzle.value)
        assert f"(Puzzle {puzzle.puzzle}.)" in repr(puzzle)
        puzzle.record.save(tmp_path / "puzzle", overwrite=True)
        assert main(["replay", str(tmp_path / "puzzle"), "--all"]) == 0
        bout = puzzle.record.game
        assert bout.action_name(bout.history[-1]) == puzzle.action
        bout.undo()
        assert bout.key() == game.key() == shipped_puzzles().game(puzzle.puzzle).key()
    assert "unfinished" in capsys.readouterr().out


class ForThree(Lowest):
    def check_rules(self, rules):
        raise InputError("it needs three players")


def test_a_player_for_other_rules_is_refused():
    with pytest.raises(InputError, match=r"ForThree cannot take the puzzles.*needs three"):
        agents.puzzle_score(ForThree())


@pytest.mark.parametrize(
    "answer",
    [
        lambda masks: masks.argmin(axis=1),
        lambda masks: masks.argmax(axis=1) + 64,
        lambda masks: masks.argmax(axis=1) - 64,
        lambda masks: masks.argmax(axis=1) + 0.5,
    ],
)
def test_an_illegal_answer_is_an_error_and_not_a_miss(answer):
    with pytest.raises(IllegalAction, match="returned"):
        agents.puzzle_score(agents.from_function(lambda _, masks: answer(masks), batched=True))


def test_a_damaged_file_is_refused(tmp_path):
    stored = read(FILE)[0]
    for content, cause in [
        (FILE.read_bytes()[:-1], "cut off"),
        (FILE.read_bytes()[:-1] + b"\xff", "checksum"),
        (stored.to_bytes(version=2), "version"),
        (tensor_bytes({}, '{"format": "round-fool puzzles", "version": 1}'), "not those of"),
        (stored._replace(seeds=stored.seeds + 1).to_bytes(), "do not agree"),
        (stored._replace(moves=stored.moves[:-1]).to_bytes(), "do not agree"),
        (stored._replace(values=stored.values[:-1]).to_bytes(), "do not agree"),
    ]:
        (tmp_path / "file").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            Puzzles.load(tmp_path / "file")


def test_the_recipe_gives_the_same_true_puzzles_after_an_interruption(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recipe, "_GAMES_A_ROUND", 40)
    monkeypatch.setattr(recipe, "_BANDS", [recipe.Band(range(2, 13), 12, 1 / 2, 50, 1000, 2000)])
    play = recipe._play

    def run(name):
        monkeypatch.setattr(sys, "argv", ["puzzles", "--work", f"{name}.work", "--out", name])
        recipe.main()
        return Path(name).read_bytes()

    def interrupted(seeds, fewest_cards):
        if Path("broken.work").exists():
            raise KeyboardInterrupt
        return play(seeds, fewest_cards)

    with monkeypatch.context() as patch:
        patch.setattr(recipe, "_play", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run("broken")
    assert run("broken") == run("whole")
    puzzles = Puzzles.load(Path("whole"))
    assert len(puzzles) == 12
    for number in range(len(puzzles)):
        game = puzzles.game(number)
        values = agents.action_values(game)
        assert values == values_of(puzzles, number)
        assert 2 * list(values.values()).count(max(values.values())) <= len(values)
