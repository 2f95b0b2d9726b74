"""The player `random`."""

from fool_env.compiled import LEGAL, CompiledPlayer, random_member
from fool_env.engine.chance import Rng
from fool_env.engine.state import State
from fool_env.jit import kernel
from fool_env.players.policies import Policy, Weights
from fool_env.rules import Rules


@kernel
def random_policy(state: State, rng: Rng, weights: Weights) -> int:
    return random_member(rng, state[LEGAL])


class Random(CompiledPlayer):
    """The player "random": uniform among the legal actions.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
    """

    def policy(self, rules: Rules) -> tuple[Policy, None]:
        return random_policy, None
