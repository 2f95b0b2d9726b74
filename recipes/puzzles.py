"""Make the puzzles, and write them into the package. An interrupted run goes on where it stopped.

Games of a mix of players give the candidates, and each game at most one puzzle. Only the solver
selects among them: by the share of actions that keep the value, and by the effort of the proof.
Budgets are in nodes, so a run repeats on the same kind of CPU.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import agents
from agents.evaluation.puzzles import FILE, MAX_STEPS, RULES, Puzzles, Stored, read
from agents.solver.prover import Budget, Findings, settle_all
from agents.solver.solvable import are_solvable, cards_in_play
from fool_env import PASS, Batch, Game
from fool_env.arrays import Ints
from fool_env.engine.state import HANDS, LEGAL, POSITION_WORDS, State
from fool_env.envs.batch import states_of
from fool_env.files import write_atomically

_FIRST_SEED = 3_000_000_000  # Nothing else uses these.
_GAMES_A_ROUND = 2000
_PLAYERS = ("random", "greedy", "heuristic", "ppo", "ppo:sample=true")
_GLANCE_NODES, _PROOF_NODES = 1500, 500_000


class Band(NamedTuple):
    """The larger a position, the rarer it is that both a win and a loss can be proved from it."""

    cards: range
    puzzles: int
    most_keeping: float  # as a share of the legal actions
    least_nodes: int  # to prove every action
    value_nodes: int  # to prove a win or a draw
    mistake_nodes: int  # to prove that some action gives it away
    shorter_hand: int = 18  # at most


_BANDS = (
    Band(range(33, 37), 50, 1, 0, 3000, 30_000, shorter_hand=4),
    Band(range(29, 33), 100, 1, 0, 1500, 6000),
    Band(range(25, 29), 450, 1, 0, 1500, 6000),
    Band(range(21, 25), 1000, 1 / 2, 0, 3000, 10_000),
    Band(range(17, 21), 2200, 1 / 2, 100, 10_000, 20_000),
    Band(range(13, 17), 3400, 1 / 3, 100, 30_000, 50_000),
    Band(range(2, 13), 2800, 1 / 3, 100, 30_000, 50_000),
)


class Decisions(NamedTuple):
    states: State
    games: Ints
    steps: Ints


def _play(seeds: range, fewest_cards: int) -> tuple[Decisions, NDArray[np.uint8]]:
    """The solvable decisions, and the moves by game. A game stops below `fewest_cards`."""
    players = [agents.make(name, seed=0) for name in _PLAYERS]
    seated = np.random.default_rng(seeds.start).integers(len(players), size=(len(seeds), 2))
    batch = Batch.from_games([Game(RULES, seed) for seed in seeds], seeds.start, autoreset=False)
    games, moves, found = np.arange(len(seeds)), np.zeros((len(seeds), MAX_STEPS), np.uint8), []
    out = batch.observe()
    for step in range(MAX_STEPS):
        states, actions = states_of(batch), np.full(batch.size, PASS)
        solvable = are_solvable(states)
        is_choice = solvable & (out.action_mask.sum(axis=1) > 1)
        found.append((states[is_choice], games[is_choice], np.full(is_choice.sum(), step)))
        for index, player in enumerate(players):
            if (its_turn := seated[games, out.player] == index).any():
                actions[its_turn] = batch.select(its_turn).actions_of(player)
        moves[games, step] = actions
        is_small = solvable & (cards_in_play(states) < fewest_cards)
        if not (goes_on := ~batch.step(actions).done & ~is_small).any():
            break
        batch, games = batch.select(goes_on), games[goes_on]
        out = batch.observe()
    return Decisions(*map(np.concatenate, zip(*found, strict=True))), moves


def _sift(states: State, band: Band) -> tuple[Ints, Findings]:
    """The rows that make puzzles, and their proofs. The cheap tests come first."""
    best = settle_all(states, Budget(nodes=band.value_nodes), each_action=False).values
    rows, legal = np.flatnonzero(best >= 0), np.bitwise_count(states[:, LEGAL])
    for nodes in (_GLANCE_NODES, band.mistake_nodes, _PROOF_NODES):
        found = settle_all(states[rows], Budget(nodes=nodes), each_action=True)
        keeping = (found.values == best[rows]).sum(axis=1)
        losing = (found.values < best[rows]).sum(axis=1)
        stays = (keeping <= band.most_keeping * legal[rows]) & (keeping < legal[rows])
        if nodes != _GLANCE_NODES:
            stays &= losing > 0
        if nodes == _PROOF_NODES:
            stays &= (keeping + losing == legal[rows]) & (found.nodes >= band.least_nodes)
        rows = rows[stays]
    return rows, Findings(*(column[stays] for column in found))


def _round(number: int, wanted: list[int]) -> Iterator[Stored]:
    """Puzzles from new games, one by one. Each is taken off `wanted`, which is by band."""
    first = _FIRST_SEED + number * _GAMES_A_ROUND
    fewest = min(band.cards.start for band, left in zip(_BANDS, wanted, strict=True) if left)
    (states, games, steps), moves = _play(range(first, first + _GAMES_A_ROUND), fewest)
    cards, shorter = cards_in_play(states), np.bitwise_count(states[:, HANDS : HANDS + 2]).min(1)
    is_used, rng = np.zeros(_GAMES_A_ROUND, np.bool_), np.random.default_rng(number)
    for index, band in enumerate(_BANDS):
        if not wanted[index]:
            continue
        fits = np.isin(cards, band.cards) & (shorter <= band.shorter_hand) & ~is_used[games]
        candidates = rng.permutation(np.flatnonzero(fits))
        rows, found = _sift(states[candidates], band)
        for row, values, nodes in zip(candidates[rows], found.values, found.nodes, strict=True):
            game, step = games[row], steps[row]
            if wanted[index] and not is_used[game]:
                is_used[game], wanted[index] = True, wanted[index] - 1
                parts = [first + game], [step], moves[game, :step], values[~np.isnan(values)]
                yield Stored(*map(np.array, (*parts, [nodes])))


def _without_repeats(work: Path, wanted: list[int]) -> Stored:
    """Two games may reach one small position. Its second puzzle is wanted again."""
    puzzles = Puzzles.load(work)
    is_first = np.zeros(len(puzzles), np.bool_)
    is_first[np.unique(puzzles.states[:, POSITION_WORDS], axis=0, return_index=True)[1]] = True
    for index, band in enumerate(_BANDS):
        wanted[index] += int(np.isin(cards_in_play(puzzles.states[~is_first]), band.cards).sum())
    seeds, steps, moves, values, nodes = puzzles.stored
    legal = np.bitwise_count(puzzles.states[:, LEGAL])
    moves, values = moves[is_first.repeat(steps)], values[is_first.repeat(legal)]
    return Stored(seeds[is_first], steps[is_first], moves, values, nodes[is_first])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("runs/puzzles.safetensors"))
    parser.add_argument("--out", type=Path, default=FILE)
    parser.add_argument("--share", type=float, default=1, help="of the puzzles, for a trial")
    arguments = parser.parse_args()
    quotas = [int(band.puzzles * arguments.share) for band in _BANDS]
    made, notes = Stored(*np.zeros((len(Stored._fields), 0))), dict[str, Any]()
    if arguments.work.exists():
        made, notes = read(arguments.work)
        if notes.get("quotas") != quotas:
            parser.error(f"{arguments.work} is the work of another --share")
    arguments.work.parent.mkdir(parents=True, exist_ok=True)
    rounds, wanted = notes.get("rounds", 0), notes.get("wanted", quotas.copy())
    while True:
        if not any(wanted):
            made = _without_repeats(arguments.work, wanted)
        if not any(wanted):
            break
        made = Stored(*map(np.concatenate, zip(made, *_round(rounds, wanted), strict=True)))
        rounds += 1
        write_atomically(arguments.work, made.to_bytes(rounds=rounds, wanted=wanted, quotas=quotas))
        print(f"{rounds * _GAMES_A_ROUND:,} games; still wanted, by band: {wanted}", flush=True)
    write_atomically(arguments.out, made.to_bytes())


if __name__ == "__main__":
    main()
