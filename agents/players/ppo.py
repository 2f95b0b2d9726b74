"""The networks that come with the package."""

from functools import cache
from pathlib import Path

from agents.network.card_scorer import CardScorer
from agents.network.model import load_model
from agents.players.model import NetworkPlayer
from fool_env.players.policies import Weights
from fool_env.rules import Rules

FOLDER = Path(__file__).parents[1] / "network/trained"


def network_name(rules: Rules) -> str:
    """The network that was trained under the nearest rules."""
    if rules.players == 2 and rules.stock == "refill":
        return "2-players-refill"
    return f"{rules.players}-players"


@cache
def shipped_weights(name: str) -> Weights:
    model = load_model(FOLDER / name)
    assert isinstance(model.architecture, CardScorer)
    return model.architecture.flat_weights(model.tensors)


class ShippedNetworks(NetworkPlayer):
    """The player `ppo`: a network that was trained by self-play, and plays without search.

    Args:
        seed: Makes `act` reproducible. Environments and the arena bring their own.
        sample: Draw actions by the network's probabilities. Otherwise it plays the likeliest.
    """

    def _weights_for(self, rules: Rules) -> Weights:
        return shipped_weights(network_name(rules))
