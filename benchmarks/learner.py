"""The learner's samples a second by the number of games at once, and where its time goes."""

import time
from collections import Counter
from typing import Any

from agents.training.checkpoint import RunState
from agents.training.learner import Learner
from agents.training.parts import Objects, Parts
from agents.training.settings import Settings
from fool_env import Rules

_ROLLOUT = Settings().rollout


def new_learner(rules: Rules, **settings: Any) -> Learner:
    state = RunState(rules, Settings(**settings))
    return Learner(rules, state.settings, Parts(state, Objects()), {}, 0)


def _charge(owner: Any, method: str, account: str, spent: Counter[str]) -> None:
    original = getattr(owner, method)

    def timed(*args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter_ns()
        result = original(*args, **kwargs)
        spent[account] += time.perf_counter_ns() - started
        return result

    setattr(owner, method, timed)


def report(seconds: float) -> None:
    print(f"The learner, with {_ROLLOUT:,} samples between updates")
    for games in (1, 8, 64, 1024):
        learner = new_learner(Rules(), num_envs=games, rollout_steps=_ROLLOUT // games)
        learner.update(0.0)
        spent: Counter[str] = Counter()
        _charge(learner.ppo.env, "step", "games", spent)
        _charge(learner.network, "encode", "features", spent)
        _charge(learner.ppo.policy, "forward", "choosing", spent)
        _charge(learner.ppo, "train", "updates", spent)
        started, first = time.perf_counter_ns(), learner.steps
        while (total := time.perf_counter_ns() - started) < 7e9 * seconds:
            learner.update(0.0)
        spent["the rest"] = total - spent.total()
        shares = ", ".join(f"{name} {ns / total:.0%}" for name, ns in spent.items())
        print(f"  {games:>5} games: {(learner.steps - first) * 1e9 / total:>7,.0f}/s ({shares})")
