"""Go on with stored runs, and refuse any change that would make them other runs.

A checkpoint stores no code. It stores the identity of each part, which a resume compares with that
of the part it is given. Versions 1 and 2 have no identities, so there the names are compared.
"""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from agents.network.blueprint import Custom, blamed_on
from agents.network.model import weights_hash
from agents.process import flag_for
from agents.training.checkpoint import CHECKPOINT_FILE, RunState, load_checkpoint
from agents.training.folder import kept_models, own_files, seed_folder, seed_folders
from agents.training.parts import (
    FUNCTIONS,
    SCHEDULES,
    Objects,
    Parts,
    Plan,
    is_built_in,
    is_file_of_positions,
    load_init,
)
from agents.training.settings import SELF, Seeds, Settings, seed_numbers
from fool_env.envs.starts import checked_start
from fool_env.errors import InputError, shown
from fool_env.game import Game
from fool_env.players.names import is_harmless, name_of
from fool_env.rules import Rules, differences

_BUDGET = ("steps", "minutes")
_FINAL_TABLE = ("against", "evaluation_games")
_MAY_CHANGE = (
    *_BUDGET,
    *_FINAL_TABLE,
    "evaluations",
    "keep_checkpoints",
    "checkpoint_seconds",
    "threads",
    "device",
)
_KNOWN_BY_IDENTITY = ("opponents", "network", "init", *FUNCTIONS)
# Checkpoints store results that depend on these, so they never change.
_FIXED_DECISIONS, _FIXED_STARTS, _REWARD_SUMS = 256, 16, 16


def _positions_hash(games: list[Game | None]) -> str:
    """By public members, which stay the same between releases."""
    contents = [
        game and (game.trump, game.hands, game.stock, game.view(0).observation().tobytes())
        for game in games
    ]
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _fixed_starts(function: Callable[..., Any], rules: Rules) -> str:
    with blamed_on("starts", "to give a position"):
        starts = [function(np.random.default_rng(seed)) for seed in range(_FIXED_STARTS)]
    name = "what starts returned"
    return _positions_hash([None if s is None else checked_start(s, rules, name) for s in starts])


def _fixed_rewards(reward: Callable[..., Any], rules: Rules, memory: bool) -> list[float]:
    """Sums of what a reward function gives for the decisions of a few seeded games."""
    from agents.training.rollouts import shaped  # It loads PyTorch.

    rows: list[tuple[Any, ...]] = []
    for seed in count():
        game, decisions = Game(rules, seed), dict[int, list[tuple[Any, int]]]()
        for step in count():
            if (seat := game.current_player) is None:
                break
            legal = game.legal_actions()
            action = legal[step % len(legal)]
            decisions.setdefault(seat, []).append((game.view(seat).observation(memory), action))
            game.step(action)
        for seat, own in decisions.items():
            for (seen, action), (after, _) in pairwise(own):
                rows.append((seen, action, 0, after, False))
            seen, action = own[-1]
            rows.append((seen, action, game.returns[seat], seen, True))
        if len(rows) >= _FIXED_DECISIONS:
            break
    before, actions, rewards, after, done = map(np.array, zip(*rows, strict=True))
    with blamed_on(f"the reward {name_of(reward)}", "on a rollout"):
        results = shaped(reward, before, actions, rewards.astype(np.float32), after, done)
    return [float(results[first::_REWARD_SUMS].sum()) for first in range(_REWARD_SUMS)]


def _function_identity(function: Any, results: Callable[[], Any] = lambda: None) -> dict[str, Any]:
    """Its name, the plain arguments of a `partial`, and its results if it is deterministic."""
    keywords = function.keywords if isinstance(function, partial) else {}
    settings = {k: repr(v) for k, v in keywords.items() if isinstance(v, str | int | float | None)}
    first = results()
    repeated = first if first == results() else None
    return {"name": name_of(function), "settings": settings, "results": repeated}


def identities_of(parts: Parts) -> dict[str, Any]:
    """As JSON data, by setting. The network is identified by its outputs instead."""
    found: dict[str, Any] = dict.fromkeys(FUNCTIONS)
    found["opponents"] = parts.opponent_identities()
    if parts.loss is not None:
        found["loss"] = _function_identity(parts.loss)
    if parts.reward is not None:
        rewards = partial(_fixed_rewards, parts.reward, parts.rules, parts.memory)
        found["reward"] = _function_identity(parts.reward, rewards)
    if isinstance(parts.starts, list):
        found["starts"] = _positions_hash(parts.starts)
    elif parts.starts is not None:
        starts = partial(_fixed_starts, parts.starts, parts.rules)
        found["starts"] = _function_identity(parts.starts, starts)
    for key in SCHEDULES:
        given = getattr(parts, key).given
        found[key] = _function_identity(given) if callable(given) else given
    if parts.blueprint and parts.blueprint.has_frozen_parameters:
        found["frozen"] = True
    if parts.init:
        found["init"] = weights_hash(parts.init.tensors)
    return found


def _is_same_part(stored: Any, found: Any) -> bool:
    """Compare two identities of a function or of a list of starts."""
    if not (isinstance(stored, dict) and isinstance(found, dict)):
        return stored == found
    if (stored["name"], stored["settings"]) != (found["name"], found["settings"]):
        return False
    before, now = stored["results"], found["results"]
    if isinstance(before, list) and isinstance(now, list):  # Processors round differently.
        return np.allclose(before, now, rtol=1e-4, atol=1e-6)
    return before in (None, now)


def _without_file(name: str) -> str:
    """`mine.py:late:cards=6` gives `late:cards=6`."""
    return re.sub(r"^[^=]+?:(?=[A-Za-z_]\w*(:|$))", "", name)


def _is_same_name(old: Any, new: Any) -> bool:
    """For a checkpoint that has no identities. A file may have moved."""
    if not (isinstance(old, str) and isinstance(new, str)):
        return old == new
    if os.path.realpath(old) == os.path.realpath(new) or _without_file(old) == _without_file(new):
        return True
    return not is_harmless(old) and os.path.exists(new)  # noqa: PTH110


def _opponents_change(old: RunState, settings: Settings, parts: Parts) -> str:
    before, now = old.settings.opponents, settings.opponents
    if [name == SELF for name in before] != [name == SELF for name in now]:
        return f"the opponents {' '.join(before)}, not {' '.join(now)}"
    pairs = [(then, name) for then, name in zip(before, now, strict=True) if name != SELF]
    for index, (then, name) in enumerate(pairs):
        if "opponents" not in old.identities:
            if not _is_same_name(then, name):
                return f"the opponent {then}, not {name}"
        elif change := parts.opponent_change(index, old):
            other = "which has changed" if then == name else f"not {name}"
            return f"the opponent {then}, {other}: it had {change}"
    return ""


def _network_change(old: RunState, parts: Parts) -> str:
    """Its outputs are checked later, once it is built."""
    if old.architecture in (None, parts.architecture):
        return ""
    return f"the network {old.architecture}, not {parts.architecture}"


def _functions_change(old: RunState, settings: Settings, identities: dict[str, Any]) -> str:
    for key in FUNCTIONS:
        then, now = getattr(old.settings, key), getattr(settings, key)
        if key in old.identities:
            is_same = _is_same_part(old.identities[key], identities[key])
        else:
            is_same = _is_same_name(then, now)
        if is_same:
            continue
        if then == now or (key == "starts" and then and now):
            return f"the {key} {then}, whose content has changed since"
        return f"the {key} {then}, not {now}"
    return ""


def _init_change(old: RunState, init: str | None) -> str:
    """A run that has begun no longer needs the model that it began from."""
    then = old.settings.init
    if init is None or (old.architecture and init == then):
        return ""
    if "init" in old.identities:
        is_same = old.identities["init"] == weights_hash(load_init(init, old.rules).tensors)
    else:
        is_same = _is_same_name(then, init)
    change = "whose weights have changed since" if init == then else f"not {init}"
    return "" if is_same else f"init={then}, {change}"


def _refuse(folder: Path, change: str) -> None:
    """`change` is what the stored run had instead. It is empty if nothing has changed."""
    if change:
        raise InputError(f"cannot resume {folder}: it was started with {change}")


def _has_card_net(state: RunState) -> bool:
    """Whether the run has begun with our `CardNet`, and its checkpoint describes that in full."""
    is_ours = isinstance(state.architecture, Custom) and state.architecture.needs_no_code
    return is_ours and "frozen" not in state.identities


def to_name_again(state: RunState) -> dict[str, Any]:
    """The settings that name the user's own code, which a checkpoint alone must not run."""
    settings, found = state.settings, {}
    for key in ("opponents", "against"):
        names = getattr(settings, key)
        if not all(name == SELF or is_harmless(name) for name in names):
            found[key] = names
    if settings.network and not (is_built_in(settings.network) or _has_card_net(state)):
        found["network"] = settings.network
    for key in FUNCTIONS:
        name = getattr(settings, key)
        if isinstance(name, str) and not (key == "starts" and is_file_of_positions(name)):
            found[key] = name
    return found


def _check_named(folder: Path, old: RunState, given: dict[str, Any]) -> None:
    for key, name in to_name_again(old).items():
        if key in given:
            continue
        if key == "starts":
            _refuse(folder, f"starts={shown(name)}, which it has not stored: give --starts again")
        moved = "has moved, or " if isinstance(name, tuple) else ""
        raise InputError(
            f"{folder} was started with {key}={shown(name)}, which {moved}is code of your own "
            f"that runs only if you name it: give {flag_for(key)} ({key}=...) again"
        )


def _with_settings(folder: Path, old: RunState, given: dict[str, Any]) -> RunState:
    """The run with the given settings. Those that are plain values are checked here."""
    budget: dict[str, Any] = {"minutes": None} if "steps" in given else {}
    new = replace(old, settings=replace(old.settings, **budget | given))
    numbers = [key for key in SCHEDULES if isinstance(getattr(old.settings, key), float)]
    fixed = [name for name in given if name not in _MAY_CHANGE + _KNOWN_BY_IDENTITY]
    _refuse(folder, differences(old.settings, new.settings, fixed + numbers))
    if differences(old.settings, new.settings, _BUDGET):
        new.stopped = False
    if new.is_learning or differences(old.settings, new.settings, (*_FINAL_TABLE, "opponents")):
        new.results = []
    return new


def _stored_runs(folder: Path, seeds: Seeds, seed: int | None) -> dict[Path, RunState]:
    """A seed that is new gets the settings of the first one."""
    if (folder / CHECKPOINT_FILE).exists():
        if seeds is not None:
            raise InputError(f"cannot resume {folder} with seeds: it is a single run")
        return {folder: load_checkpoint(folder)[0]}
    if not (found := seed_folders(folder)):
        raise InputError(f"{folder} has no checkpoint; start from its model with --init")
    first = min(found)
    wanted = seed_numbers(seeds or list(found), first)
    if seed not in (None, first) or not set(found) <= set(wanted):
        raise InputError(f"cannot resume {folder}: it has {len(found)} seeds, {shown(list(found))}")
    states = {number: load_checkpoint(path)[0] for number, path in found.items()}
    like = states[first]
    for number in set(wanted) - set(found):
        settings = replace(like.settings, seed=number)
        states[number] = RunState(like.rules, settings, identities=like.identities)
    return {seed_folder(folder, number): states[number] for number in wanted}


def resumed_runs(
    folder: Path, rules: dict[str, Any], given: dict[str, Any], objects: Objects, seeds: Seeds
) -> Plan:
    """The runs in this folder. `rules` and `given` have only what the caller gave."""
    stored = _stored_runs(folder, seeds, given.get("seed"))
    if folder not in stored:
        given = {name: value for name, value in given.items() if name != "seed"}
    like = next((old.architecture for old in stored.values() if old.architecture), None)
    plan: Plan = {}
    shared: dict[Any, tuple[Parts, dict[str, Any]]] = {}  # Seeds that are alike share their parts.
    for path, old in stored.items():
        _refuse(path, differences(old.rules, replace(old.rules, **rules)))
        _check_named(path, old, given)
        new = _with_settings(path, old, given)
        kind = new.rules, replace(new.settings, seed=0), str(old.architecture)
        if kind not in shared:
            settings = new.settings
            if _has_card_net(old) and "network" not in given:
                settings = replace(settings, network=None)
            parts = Parts(replace(new, settings=settings), objects, old.architecture or like)
            shared[kind] = parts, identities_of(parts)
        parts, identities = shared[kind]
        _refuse(path, _opponents_change(old, new.settings, parts))
        _refuse(path, _network_change(old, parts))
        _refuse(path, _functions_change(old, new.settings, identities))
        _refuse(path, _init_change(old, new.settings.init))
        renamed = dict(zip(old.settings.opponents, new.settings.opponents, strict=True))
        new.curve = [replace(p, opponent=renamed.get(p.opponent, p.opponent)) for p in old.curve]
        new.identities = identities | old.identities
        plan[path] = new, parts
    return plan


def stale_models(plan: Plan) -> list[Path]:
    """The files of models that a killed run kept after its last checkpoint."""
    files = []
    for folder, (state, _) in plan.items():
        on_curve = {point.steps for point in state.curve}
        for steps, path in kept_models(folder).items():
            if steps not in on_curve:
                files += own_files(path)
    return files
