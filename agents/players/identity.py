"""Whether a player is still the one that a stored run began with.

A player is known by its class, its settings, the files and weights that it names, and the moves
that it makes when it is asked again. Its files may move.
"""

import ast
import hashlib
import inspect
import json
import math
import os
import random
import time
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fool_env.game import Game
from fool_env.players.compiled import LinkedPolicy, is_compiled
from fool_env.players.names import installed_name, source_file, typed_settings
from fool_env.players.protocol import is_costly, is_our_module, is_ours
from fool_env.players.roster import Entry, Seat
from fool_env.rules import Rules
from fool_env.seeds import new_rng
from fool_env.turns import rewound

_CHOICES, _SECONDS = 1024, 3  # The most that one round of questions takes.
_LONGEST_GAME = 500
_REPEATS, _FEWEST_GAMES, _FALSE_ALARMS = 3, 5, 0.001
_CHOICES_THAT_SHOW_STATE = 64
_FAILED = -1
_SOURCE = "its file"
_PATHS_OF_WEIGHTS = {"path", "model", "network"}


class Sample(NamedTuple):
    """A game that a player had one seat of, and the generator that it had there."""

    game: Game
    seat: int
    rng: np.ndarray


def _arguments(spec: Any, player: Any) -> dict[str, Any]:
    """Those of its constructor, with the defaults, which a release may change."""
    try:
        parameters = dict(inspect.signature(type(player)).parameters)
    except (TypeError, ValueError):
        parameters = {}
    parameters.pop("seed", None)
    if spec is player:
        missing = inspect.Parameter.empty
        found = {
            key: getattr(player, key, getattr(player, f"_{key}", missing)) for key in parameters
        }
    else:
        found = {key: parameter.default for key, parameter in parameters.items()}
        if "path" in parameters and os.path.exists(spec):  # noqa: PTH110 (a name may be too long)
            found["path"] = os.fsdecode(spec)
        found |= typed_settings(spec)
    return found


def settings_of(spec: Any, player: Any) -> dict[str, Any]:
    """The arguments that are numbers or text."""
    return {
        key: str(value) if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in _arguments(spec, player).items()
        if isinstance(value, str | int | float | None)
    }


def weights_of(player: Any, rules: Rules) -> str | None:
    if is_ours(player) and hasattr(player, "weights_hash"):
        return player.weights_hash(rules)
    has_weights = is_compiled(player) and getattr(player, "_has_weights", True)
    if has_weights and (weights := LinkedPolicy(player, rules).weights).size:
        return hashlib.sha256(weights.data).hexdigest()
    return None


def _file_hash(path: str) -> str:
    if path.endswith(".py"):  # Comments and layout do not count.
        return hashlib.sha256(ast.unparse(ast.parse(Path(path).read_bytes())).encode()).hexdigest()
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_of(spec: Any, player: Any) -> dict[str, str]:
    """Hashes of the .py file in its name, and of its arguments that are files, dicts or lists."""
    hashes = {}
    for key, value in (_arguments(spec, player) | {_SOURCE: source_file(spec)}).items():
        if isinstance(value, str | os.PathLike) and os.path.isfile(value):  # noqa: PTH113
            hashes[key] = _file_hash(os.fspath(value))
        elif isinstance(value, dict | list | tuple):
            with suppress(TypeError, ValueError):  # It is not plain data.
                hashes[key] = hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
    return hashes


def class_of(player: Any) -> str:
    kind = type(player)
    has_module = not kind.__module__.startswith("<")  # A class from a .py file has none.
    return f"{kind.__module__}:{kind.__name__}" if has_module else kind.__name__


def _described_change(then: dict[str, Any], now: dict[str, Any], ignored: Set[str]) -> str:
    """Of "player", "settings", "weights" and "files". What was not stored is not compared."""
    was_ours, is_now_ours = (is_our_module(one["player"]) for one in (then, now))
    classes = [one["player"].rpartition(":")[2] for one in (then, now)]
    if classes[0] != classes[1] and not (was_ours and is_now_ours):  # Ours may be renamed.
        return f"the class {classes[0]}, not {classes[1]}"
    if then.get("weights") not in (None, now["weights"]):
        return "other weights"
    hashed = then.get("files", {}).keys() & now["files"].keys()
    for key in sorted(hashed - ignored):
        if then["files"][key] != now["files"][key]:
            return f"other content in {key}"
    before, after = then["settings"], now["settings"]
    keys = before.keys() & after.keys() if was_ours else before.keys() | after.keys()
    keys -= {"seed", *hashed, *ignored}
    if then.get("weights"):  # They are the same, wherever they lie now.
        keys -= _PATHS_OF_WEIGHTS
    for key in sorted(keys):
        if before.get(key) != after.get(key):
            return f"the settings {key}={before.get(key)}, not {after.get(key)}"
    return ""


def spare_seat(entry: Entry) -> Seat:
    """For questions that the player itself should not remember."""
    return Seat(
        entry, entry.rules, player=entry.new_object() if entry.has_further_objects else None
    )


def _sample(rules: Rules, number: int, actions: Iterable[int] = ()) -> Sample:
    game = Game(rules, number)
    for action in actions:
        game.step(action)
    return Sample(game, number % rules.players, new_rng(number))


def play_samples(seat: Seat, choices: int = _CHOICES) -> tuple[list[Sample], list[float]]:
    """Games against random moves, and the seconds that each of its choices took.

    They end with the first error, which is for real games to report. A costly player plays none.
    """
    if is_costly(seat.player):
        return [], []
    samples, seconds, chance = list[Sample](), list[float](), random.Random(0)
    while True:
        sample = _sample(seat.entry.rules, len(samples))
        samples.append(sample)
        game, rng = sample.game, sample.rng.copy()
        while (legal := game.legal_actions()) and len(game.history) < _LONGEST_GAME:
            if game.current_player != sample.seat:
                game.step(chance.choice(legal))
                continue
            before = time.perf_counter()
            try:
                game.step(seat.choose(game, rng))
            except Exception:  # The player's own code ran.
                return samples, seconds
            if len(legal) > 1:
                seconds.append(time.perf_counter() - before)
            # The first answer may have compiled something.
            if len(seconds) == choices or sum(seconds[1:]) > _SECONDS:
                return samples, seconds


def ask_again(seat: Seat, samples: Iterable[Sample], shift: int = 0) -> Iterator[tuple[int, int]]:
    """For each choice, the move that was made and its answer now. `shift` changes its seeds."""
    for played, own, rng in samples:
        game, rng = rewound(played), rng + np.uint64(shift)
        for action in played.history:
            if game.current_player == own:
                try:
                    answer = seat.choose(game, rng)
                except Exception:  # Its state may not fit a game in which it would have differed.
                    answer = _FAILED
                if len(game.legal_actions()) > 1:
                    yield action, answer
            game.step(action)


def _changing_arguments(spec: Any, entry: Entry) -> set[str]:
    """The arguments that change as it plays, such as a counter or a log. They are not settings."""
    seat = spare_seat(entry)
    own = seat.player if spec is entry.player else spec

    def read() -> dict[str, Any]:
        return settings_of(own, seat.player) | files_of(own, seat.player)

    before = read()
    play_samples(seat, _CHOICES_THAT_SHOW_STATE)
    return {key for key, value in read().items() if before.get(key) != value}


def described_change(then: dict[str, Any], now: dict[str, Any], spec: Any, entry: Entry) -> str:
    if not _described_change(then, now, set()):
        return ""
    ignored = set() if is_ours(entry.player) else _changing_arguments(spec, entry)
    return _described_change(then, now, ignored)


def _is_not_zero(by_game: np.ndarray) -> bool:
    """Student's test. Its unit is the game, since a player may toss one coin for a whole game."""
    from scipy.special import stdtrit

    if (games := len(by_game)) < _FEWEST_GAMES:
        return False
    error = by_game.std(ddof=1) / math.sqrt(games)
    return abs(by_game.mean()) > stdtrit(games - 1, 1 - _FALSE_ALARMS / 2) * error


def plays_differently(entry: Entry, samples: list[Sample], same_seeds: bool = True) -> bool:
    """A reproducible player may not differ at all, and a random one only by chance."""
    if is_costly(entry.player):
        return False
    seat, choices, deadline = spare_seat(entry), [], math.inf
    numbered = ((n, *pair) for n, one in enumerate(samples) for pair in ask_again(seat, [one]))
    for choice in numbered:
        choices.append(choice)
        deadline = min(deadline, time.perf_counter() + _SECONDS)
        if len(choices) == _CHOICES or time.perf_counter() > deadline:
            break
    games, made, first = np.array(choices, np.int64).reshape(-1, 3).T
    if (made == first).all():
        return False
    # A batch has one seed for all its rows.
    same_seeds = same_seeds and not hasattr(entry.player, "act_batch")
    rounds = (ask_again(seat, samples, 0 if same_seeds else 1 + n) for n in range(_REPEATS))
    later = np.array([[answer for _, answer in islice(one, len(made))] for one in rounds])
    if (later == first).all():
        return True
    further_from_stored = (later != made).mean(axis=0) - (later != first).mean(axis=0)
    higher_cards = np.sign(later - made).mean(axis=0)
    return any(_is_not_zero(np.bincount(games, x)) for x in (further_from_stored, higher_cards))


def _description(spec: Any, player: Any, rules: Rules) -> dict[str, Any]:
    return {
        "player": class_of(player),
        "settings": settings_of(spec, player),
        "weights": weights_of(player, rules),
        "files": files_of(spec, player),
    }


def identify(spec: Any, player: Any, rules: Rules) -> dict[str, Any]:
    """JSON data for `difference`. `player` is made from `spec`, or is that very object."""
    found = _description(spec, player, rules)
    shipped = installed_name(type(player)) if is_ours(player) else None
    if shipped and not found["settings"].get("model"):
        # `master` and `search` may get stronger, and a checkpoint must resume all the same.
        return found | {"weights": None, "shipped": shipped}
    samples, _ = play_samples(spare_seat(Entry(player, rules)))
    return found | {"games": [bytes(sample.game.history).hex() for sample in samples]}


def difference(stored: dict[str, Any], spec: Any, player: Any, rules: Rules) -> str:
    """What the player that `identify` described had instead. Empty if this is that player."""
    if stored.get("shipped") not in (None, installed_name(type(player))):
        return f"the name {stored['shipped']}"
    entry = Entry(player, rules)
    if change := described_change(stored, _description(spec, player, rules), spec, entry):
        return change
    games = enumerate(stored.get("games", ()))
    samples = [_sample(rules, number, bytes.fromhex(actions)) for number, actions in games]
    return "other moves" if plays_differently(entry, samples) else ""
