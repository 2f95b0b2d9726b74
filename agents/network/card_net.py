"""`card-net`: a network that learns from the observation alone. Subclass it, or copy this file."""

import torch
from torch import Tensor, nn

from fool_env import PASS, Rules, card_planes, observation_size


class CardNet(nn.Module):
    """Describes each card, sums the cards up, and scores each legal card in the light of that.

    Args:
        rules: Those of the games that it will play.
        memory: Whether its observations have the slices of memory.
        width: The length of the summary of a position.
    """

    def __init__(self, rules: Rules, memory: bool = True, width: int = 128) -> None:
        super().__init__()
        self.rules, self.memory, self.width = rules, memory, width
        self.ranks = rules.deck // 4
        blank = torch.zeros(1, observation_size(rules, memory))
        planes, rest = (part.shape[-1] for part in card_planes(blank, rules, memory))
        self.card = nn.Linear(4 * planes, 16)
        self.body = nn.Sequential(
            nn.Linear(2 * self.ranks * 16 + rest, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.context, self.option = nn.Linear(width, 64), nn.Linear(16, 64)
        self.score = nn.Sequential(nn.ReLU(), nn.Linear(64, 1))
        self.pass_and_value = nn.Linear(width, 2)

    def encode(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The cards, for `decide`, and the summary of each position, `[N, width]`.

        Args:
            observations: `float32[N, length]`.
        """
        planes, table = card_planes(observations, self.rules, self.memory)
        planes = planes[:, :, -self.ranks :]
        lower = planes.cumsum(2) - planes
        higher = planes.sum(2, keepdim=True) - planes - lower
        same_rank = planes.sum(1, keepdim=True) - planes
        cards = self.card(torch.cat([planes, lower, higher, same_rank], 3)).relu()
        parts = [cards[:, 0].flatten(1), cards[:, 1:].sum(1).flatten(1), table.log1p()]
        return cards, self.body(torch.cat(parts, 1))

    def decide(self, cards: Tensor, summary: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, `[N, 53]`, and the values, `[N]`.

        Args:
            cards: From `encode`.
            summary: From `encode`, or anything of its shape, such as a recurrent state.
            masks: `bool[N, 53]`, the legal actions.
        """
        game, action = masks[:, :PASS].nonzero(as_tuple=True)
        legal = cards[game, action // 13, action % 13 - 13 + self.ranks]
        scores = self.score(self.option(legal) + self.context(summary)[game])[:, 0]
        logits = summary.new_zeros(len(masks), PASS).index_put((game, action), scores)
        passing, values = self.pass_and_value(summary).unbind(1)
        return torch.cat([logits, passing[:, None]], 1), values

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, `[N, 53]`, and the values, `[N]`.

        Args:
            observations: `float32[N, length]`.
            masks: `bool[N, 53]`, the legal actions.
        """
        return self.decide(*self.encode(observations), masks)
