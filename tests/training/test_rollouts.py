"""Rollouts: which decisions become samples, their advantages, and a recurrent network's state."""

import numpy as np
import pytest
import torch

import agents
from agents.training.rollouts import CHUNK, ENDED, WAITING, estimate_advantages, link_decisions
from fool_env import Game, Rules, observation_slices
from tests.training.learners import Recurrent, new_learner


def test_a_decision_is_credited_along_its_own_seat():
    seats = np.array([0, 1, 1, 0, 2, 2, 0, 2])
    is_decision, values = np.arange(8) != 5, np.arange(8, dtype="f4") / 10
    done, returns = np.arange(8) == 3, np.zeros((8, 3), "f4")
    returns[3] = [0.5, -1, 0.5]
    following, rewards = link_decisions(seats, is_decision, done, returns)
    assert following.tolist() == [3, 2, ENDED, ENDED, 7, WAITING, WAITING, WAITING]
    advantages = np.empty(8, "f4")
    estimate_advantages(following, rewards, values, 0.9, 0.5, advantages)
    expected = [0.9 * (0.3 + 0.1), 0.9 * (0.2 - 0.6) - 0.1, -1.2, 0.2, 0.9 * 0.7 - 0.4, 0, 0, 0]
    np.testing.assert_allclose(advantages, expected, atol=1e-6)


def rollouts(learner, count, decisions):
    for _ in range(count):
        yield learner.ppo.collector.collect(decisions, None, 1.0, 1.0)


@pytest.mark.parametrize(("network", "steps"), [("mlp:hidden=4", 1), (Recurrent, 7)])
def test_each_decision_becomes_a_sample_once_and_each_win_reaches_the_learner(network, steps):
    learner = new_learner(Rules(players=6), opponents="self", network=network, num_envs=32)
    games, made, ends, rewards = learner.ppo.collector.games, [], [], []
    play, has_decided = games.step, np.zeros((32, 6), bool)

    def watched(actions):
        made.append((games.masks.sum(1) > 1).sum())
        has_decided[np.arange(32), games.seats] |= games.masks.sum(1) > 1
        done, returns = play(actions)
        ends.append((returns * has_decided)[done])
        has_decided[done] = False
        return done, returns

    def reward(observations, actions, true, next_observations, done):
        rewards.append(true)
        return true

    games.step = watched
    for _ in range(280 // steps):
        rollout = learner.ppo.collector.collect(32 * steps, reward, 1.0, 1.0)
        assert (rollout.inputs.counts[rollout.samples] > 1).all()
    waiting = rollout.moves.is_decision.sum() - len(rollout.samples)
    ends, rewards = np.concatenate(ends), np.concatenate(rewards)
    assert len(rewards) + waiting == sum(made)
    assert 0 <= sum(made) - 280 * 32 < 32
    assert (rewards > 0).sum() == (ends > 0).sum() > 50
    assert (rewards < 0).sum() == (ends < 0).sum()


def test_rollouts_of_one_step_train():
    learner = new_learner(opponents="self", rollout_steps=1, num_envs=4)
    assert "train/loss" not in learner.update(0)[0]  # Every decision still waits.
    assert ["train/loss" in learner.update(0)[0] for _ in range(5)][-1]


def test_self_play_has_every_seat_and_skips_forced_moves():
    games = new_learner(Rules(players=3), opponents="self").ppo.collector.games
    assert set(games.seats) == {0, 1, 2}
    assert games.masks.sum(axis=1).min() >= 2


def test_the_replay_of_a_chunk_gives_the_outputs_of_play():
    learner = new_learner(opponents="self", league=0.5, network=Recurrent, num_envs=8)
    latest = 0
    for inputs, moves, chunks, rows, _ in rollouts(learner, 12, 8 * 11):
        chosen = inputs.select(rows)
        log_probs, values = learner.network(chosen, chunks.states_before(rows))
        played = chosen.of_actions(log_probs, torch.tensor(moves.actions[rows]))
        np.testing.assert_allclose(values.detach(), moves.values[rows], atol=1e-5)
        np.testing.assert_allclose(played.detach(), moves.log_probs[rows], atol=1e-5)
        latest = max(latest, moves.numbers[rows].max())
    assert latest > CHUNK


def test_the_gradient_goes_back_to_the_initial_state_across_rollouts():
    learner = new_learner(network=Recurrent, num_envs=8)
    *_, (inputs, moves, chunks, rows, _) = rollouts(learner, 4, 8)
    rows = rows[moves.numbers[rows] >= 2]
    learner.network(inputs.select(rows), chunks.states_before(rows))[1].sum().backward()
    assert learner.network.layers.first.grad.abs().min() > 0


class Recording(torch.nn.Module):
    """Plays the lowest legal action, and keeps in its state a checksum of all that it has seen."""

    seen = set()  # noqa: RUF012 (The copies share it.)

    def __init__(self, rules):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(1))

    def initial_state(self, games):
        return torch.zeros(games, dtype=torch.int64)

    def forward(self, observations, masks, state):
        digits = (observations.long() * torch.arange(observations.shape[1]) ** 2).sum(1)
        state = (state * 1009 + digits + 1) % (2**31 - 1)
        self.seen.update(state.tolist())
        logits = -100 * torch.arange(53.0) * (1 + self.value / 1e3)
        return logits.expand(len(masks), -1), self.value.expand(len(masks)), state


@pytest.mark.parametrize("league", [1e-6, 1.0], ids=["self-play", "the league"])
def test_a_seat_sees_the_same_sequence_in_training_as_in_play(league):
    start = Game(seed=3)
    learner = new_learner(
        opponents="self", league=league, network=Recording, starts=[start], num_envs=16,
        rollout_steps=60, learning_rate=1e-9,
    )  # fmt: skip
    players = {name: agents.make(name) for name in ("greedy", "heuristic")}

    def played(*names):
        Recording.seen.clear()
        game, forced = Game(seed=3), 0
        seats = [players.get(name) or learner.network.player() for name in names]
        while (seat := game.current_player) is not None:
            forced += len(game.legal_actions()) == 1
            game.step(seats[seat].act(game.view(seat)))
        assert forced
        return set(Recording.seen)

    against_itself = played("own", "own")
    possible = against_itself.union(
        *(played(*pair) for name in players for pair in (("own", name), (name, "own")))
    )
    Recording.seen.clear()
    learner.update(0)
    assert against_itself <= Recording.seen <= possible


class Remembering(torch.nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.ring = observation_slices(rules)["ring"]
        self.write = torch.nn.Linear(52, 1)
        self.logits = torch.nn.Parameter(torch.zeros(53))

    def initial_state(self, games):
        return torch.zeros(games)

    def forward(self, observations, masks, state):
        """The value is the old state, so `write` can be trained only through time."""
        written = self.write(observations[:, self.ring])[:, 0]
        return self.logits.expand(len(masks), -1), state, written


def test_a_recurrent_network_is_trained_through_time():
    learner = new_learner(network=Remembering)
    before = learner.weights()["write.weight"]
    learner.update(0)
    assert np.abs(learner.weights()["write.weight"] - before).max() > 1e-3


def test_a_game_that_ends_before_the_learners_first_move_gives_no_sample():
    learner = new_learner(Rules(players=6, goal="first_out"))
    [rollout] = rollouts(learner, 1, 64 * 16)
    assert (rollout.inputs.counts == 1).any()
    assert (rollout.inputs.counts[rollout.samples] > 1).all()
    assert rollout.moves.is_decision.sum() >= 64 * 16
