"""The public surface, pinned. A line may be added or gain arguments, but never lose any."""

import importlib
import inspect
import re
from pathlib import Path

import gymnasium
import pytest

import fool_env
from agents.cli.arguments import Parser

PINNED = Path(__file__).parents[1] / "data" / "public_names.txt"
MODULES = (
    "fool_env",
    "fool_env.compiled",
    "agents",
    "agents.arena",
    "agents.evaluation",
    "agents.training",
)
CLASSES = {
    "RoundFool-v1": "fool_env.envs.single:RoundFoolEnv",
    "RoundFool-v1 vector": "fool_env.envs.vector:RoundFoolVectorEnv",
    "random": "agents.players.random:Random",
    "greedy": "agents.players.greedy:Greedy",
    "heuristic": "agents.players.heuristic:Heuristic",
    "montecarlo": "agents.players.montecarlo:MonteCarlo",
    "ppo": "agents.players.ppo:ShippedNetworks",
    "master": "agents.players.master:Master",
    "model": "agents.players.model:SavedModel",
    "model:": "agents.players.model:saved_model",
    "optimal": "agents.players.optimal:Optimal",
    "search": "agents.players.search:Search",
}
COMMANDS = ("train", "arena", "evaluate", "play", "replay", "analyse")


def parameters(function):
    """Names, kinds and defaults, without annotations."""
    found = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in found if one.name != "self"]
    return re.sub(r"<(\w+\.\w+): .*?>", r"\1", str(inspect.Signature(bare)))


def is_ours(kind):
    return kind.__module__.startswith(("fool_env", "agents"))


def describe(name, thing):
    if not callable(thing):
        yield name
    elif not isinstance(thing, type):
        yield name + parameters(thing)
    else:
        has_own_init = any("__init__" in vars(kind) for kind in thing.__mro__ if is_ours(kind))
        made_by_users = has_own_init and name not in NOT_MADE_BY_USERS
        yield name + (parameters(thing.__init__) if made_by_users else "")
        for kind in filter(is_ours, thing.__mro__):
            for member in {*vars(kind), *inspect.get_annotations(kind)}:
                if not member.startswith("_"):
                    found = getattr(thing, member, None)
                    yield f"{name}.{member}{parameters(found) if callable(found) else ''}"


NOT_MADE_BY_USERS = {
    "fool_env.Player",
    "fool_env.View",
    "agents.Verdict",
    *(
        f"agents.evaluation.{name}"
        for name in ("Evaluation", "Exploitability", "Mistake", "PuzzleScore")
    ),
    "agents.training.Run",
    "agents.training.Runs",
    *(f"agents.arena.{name}" for name in ("Comparison", "Estimate", "Figures", "PlayerFailure")),
}


def surface():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name, place in CLASSES.items():
        module, _, kind = place.partition(":")
        yield from describe(name, getattr(importlib.import_module(module), kind))
    for name, thing in {
        "fool_env.Series": fool_env.Series(),
        "fool_env.raw_env": fool_env.raw_env(),
        "RoundFool-v1": gymnasium.make("RoundFool-v1").unwrapped,
        "RoundFool-v1 vector": gymnasium.make_vec("RoundFool-v1"),
    }.items():
        yield from (f"{name}.{member}" for member in vars(thing) if not member.startswith("_"))
    for command in COMMANDS:
        parser = Parser()
        importlib.import_module(f"agents.cli.{command}").add_arguments(parser)
        yield from (f"fool {command} {flag}" for flag in parser._option_string_actions)


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_the_public_names_and_signatures_are_the_pinned_ones():
    assert sorted(set(surface())) == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(set(surface()))))
