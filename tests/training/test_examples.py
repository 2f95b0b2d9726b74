"""The examples that are built on `agents.train` run, and their parts do what they say."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from examples.hidden_cards import other_hands
from examples.mirror_descent import magnetic
from examples.recurrent import CardMemory
from fool_env import Batch, Game, Rules

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "limit"),
    [
        ("hidden_cards", "--steps 40000", 35),
        ("mirror_descent", "--steps 20000 --deals 2", 40),
        ("recurrent", "--steps 16000", 45),
    ],
)
def test_an_example_learns_to_beat_random(name, flags, limit, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *flags.split(), "--games", "400"])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    rate = capsys.readouterr().out.rpartition("Fool rate against random: ")[2].partition("%")[0]
    assert float(rate) < limit


def test_the_targets_of_the_head_are_the_cards_in_the_other_hands():
    batch = Batch(Rules(players=3), 20, seed=0)
    out = batch.reset()
    for _ in range(25):
        out = batch.step(batch.random_actions())
    seen, states = torch.tensor(out.observation), torch.tensor(batch.state())
    targets = other_hands(SimpleNamespace(observations=seen, states=states), 3)
    for row, mover in enumerate(out.player):
        hands = [batch.game(row).view(seat).observation()[:52] for seat in range(3)]
        assert targets[row].tolist() == (sum(hands) - hands[mover]).tolist()


def test_the_terms_of_mirror_descent_are_kl_divergences():
    new, old = torch.tensor([0.8, 0.2]), torch.tensor([0.25, 0.75])
    actions = torch.tensor([0, 1, 1, 1])  # In the shares of the old policy.
    samples = SimpleNamespace(
        logits=torch.cat([new.log(), torch.tensor([-1e9])]).expand(4, -1),
        masks=torch.tensor([True, True, False]).expand(4, -1),
        actions=actions,
        old_log_probs=old.log()[actions],
        weights=torch.ones(4),
    )
    to_magnet, to_old = (new * (new / 0.5).log()).sum(), (new * (new / old).log()).sum()
    torch.testing.assert_close(magnetic(None, samples, 1.0, 2, 3), 1 + 2 * to_magnet + 3 * to_old)


def test_the_recurrent_network_has_notes_on_the_cards_that_have_gone_out_of_sight():
    game, network = Game(seed=1), CardMemory(Rules())
    state, ever_seen, most = network.initial_state(1), torch.zeros(52, dtype=torch.bool), 0
    while (seat := game.current_player) is not None:
        if seat == 0:
            view = game.view(0)
            seen = torch.tensor(view.observation(memory=False)).float()[None]
            state = network(seen, torch.tensor(view.action_mask())[None], state)[2]
            in_sight, has_notes = state[0][0].any(1), state[1][0].any(1)
            ever_seen |= in_sight
            assert torch.equal(has_notes, ever_seen & ~in_sight)
            most = max(most, has_notes.sum())
        game.step(game.legal_actions()[0])
    assert most > 2
