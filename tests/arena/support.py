"""Players and helpers for the arena's tests."""

import json
import os
from pathlib import Path

import numpy as np

import agents

DATA = Path(__file__).parents[1] / "data"


def quietly(*arguments, **options):
    return agents.compare(*arguments, progress=False, **options)


def untimed(result):
    """All that a run gives, but for the clock's readings."""
    summary = json.loads(result.to_json())
    for row in summary["standings"]:
        for key in [key for key in row if key.startswith("seconds")]:
            del row[key]
    return summary, {name: column.tolist() for name, column in result.games().items()}


def by_name(rows):
    return {row["entrant"]: row for row in rows}


class Lowest:
    def act(self, view):
        return view.legal_actions()[0]


class Planner(Lowest):
    """It decides on a lead at its first card, and so fails if it is first asked in mid-lead."""

    def __init__(self):
        self.plan = []

    def act(self, view):
        legal = view.legal_actions()
        if view.phase != "lead":
            return legal[0]
        if not view.lead:
            self.plan = [52]
            return legal[0]
        return self.plan.pop()


class Dice:
    """Random, and repeatable through `reseed`."""

    def reseed(self, seed):
        self.seed = seed

    def act(self, view):
        legal = view.legal_actions()
        return legal[self.seed % len(legal)]


class Unrepeatable:
    def __init__(self):
        self.rng, self.moves = np.random.default_rng(), []

    def act(self, view):
        self.moves.append(int(self.rng.choice(view.legal_actions())))
        return self.moves[-1]


class Fuse(Lowest):
    """Raises `error` at its move number `moves`."""

    def __init__(self, moves=None, error=KeyboardInterrupt):
        self.left, self.blow = moves, error

    def act(self, view):
        if self.left is not None:
            self.left -= 1
            if self.left == 0:
                raise self.blow
        return super().act(view)


class Assassin(Dice):
    """Kills the process that it plays in, once, when some deals are in the run file."""

    def __init__(self, run_file=None):
        self.run, self.parent = run_file, os.getpid()

    def act(self, view):
        if self.run and self.seed % 64 == 0 and self.run.read_bytes().count(b"\n") > 2:
            assert os.getpid() != self.parent
            try:
                self.run.with_suffix(".killed").touch(exist_ok=False)
            except FileExistsError:
                self.run = None
            else:
                os._exit(1)
        return super().act(view)
