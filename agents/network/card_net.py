"""`card-net`: a network that learns from the observation alone. Subclass it, or copy this file."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fool_env import PASS, Rules, card_planes, observation_size

CARD_WIDTH = 32
TABLE = 1  # Zone 0 is the mover's cards, and the other seats follow the table.


class Cards(NamedTuple):
    """The cards in play in a batch of positions. Each field has a row for each card."""

    position: Tensor  # Its row in the batch.
    zone: Tensor
    action: Tensor  # Its id, from 0 to 51.
    vector: Tensor  # `CARD_WIDTH` numbers that describe it.


class CardNet(nn.Module):
    """Describes each card in play, sums the cards by zone, and scores the legal ones.

    The zones are the mover's cards, the table, and the cards known to be with each other seat.
    `forward` is `encode` and then `decide`, so a subclass can add a head or a state between them.

    Args:
        rules: Those of the games that it will play.
        memory: Whether its observations have the slices of memory.
        width: The length of the summary of a position.
    """

    _actions: Tensor
    _faces: Tensor
    _related: Tensor

    def __init__(self, rules: Rules, memory: bool = True, width: int = 96) -> None:
        super().__init__()
        self.rules, self.memory, self.width = rules, memory, width
        blank = torch.zeros(1, observation_size(rules, memory))
        planes, rest = (part.shape[-1] for part in card_planes(blank, rules, memory))
        zones = rules.players + 1 if memory else 2

        self._ranks = ranks = rules.deck // 4
        suit, rank = torch.arange(rules.deck) // ranks, torch.arange(rules.deck) % ranks
        same_suit, gap = suit[:, None] == suit, rank[:, None] - rank
        # For each card, these matrices add up the lower and the higher of its suit, and its rank.
        related = [same_suit & (gap < 0), same_suit & (gap > 0), ~same_suit & (gap == 0)]
        faces = [suit == 0, rank / (ranks - 1)]
        self.register_buffer("_related", torch.stack(related).float(), persistent=False)
        self.register_buffer("_faces", torch.stack(faces), persistent=False)
        self.register_buffer("_actions", 13 * suit + (13 - ranks) + rank, persistent=False)

        self.card = _linear(planes + 4 * zones + 3, CARD_WIDTH, gain=1.4)  # See `_card_inputs`.
        self.body = nn.Sequential(
            _linear(2 * zones * CARD_WIDTH + 2 * rest, width),
            nn.LayerNorm(width, elementwise_affine=False),
            nn.ReLU(),
            _linear(width, width),
            nn.ReLU(),
        )
        self.option = _linear(CARD_WIDTH, CARD_WIDTH)
        self.context = _linear(width, 2 * CARD_WIDTH)
        self.score = _linear(CARD_WIDTH, 1, gain=0.01)  # So that it starts by playing at random.
        self.pass_and_value = _linear(width, 2, gain=0.05)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, `[N, 53]`, and the values, `[N]`. An illegal action's logit means nothing.

        Args:
            observations: `float32[N, length]`, each of the seat to act.
            masks: `bool[N, 53]`, the legal actions.
        """
        cards, summary = self.encode(observations)
        return self.decide(cards, summary, masks)

    def encode(self, observations: Tensor) -> tuple[Cards, Tensor]:
        """The cards in play, and the summary of each position, `[N, width]`.

        Args:
            observations: `float32[N, length]`, each of the seat to act.
        """
        planes, rest = card_planes(observations, self.rules, self.memory)
        # Only the deck's cards, as [planes, N, deck]: long rows are much faster than short ones.
        planes = planes[:, :, -self._ranks :].permute(3, 0, 1, 2).contiguous().flatten(2)
        hand, ring, sweeping, drawn, lead, to_answer, taken, _, *remembered = planes
        others = remembered[2:]  # After the discards and `own_seen`.
        zones = torch.stack([hand + drawn + taken, ring.maximum(sweeping) + lead - taken, *others])
        unanswered = lead * to_answer.cumsum(1)  # A lead is answered in the order of the ids.

        zone, position, card = zones.nonzero(as_tuple=True)
        inputs = self._card_inputs(planes, zones, unanswered, position, card)
        vectors = self.card(inputs).relu_()

        groups = 2 * len(zones)  # Trumps are summed apart.
        group = position * groups + 2 * zone + (card < self._ranks)
        sums = vectors.new_zeros(len(rest) * groups, CARD_WIDTH).index_add_(0, group, vectors)
        sums = sums.view(len(rest), groups * CARD_WIDTH)
        summary = self.body(torch.cat([sums.log1p(), rest.log1p(), _squashed(rest)], 1))
        return Cards(position, zone, self._actions.index_select(0, card), vectors), summary

    def decide(self, cards: Cards, summary: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the values, as `forward` gives them.

        Args:
            cards: From `encode`.
            summary: From `encode`, or anything of its shape, such as a recurrent state.
            masks: `bool[N, 53]`, the legal actions.
        """
        legal = (masks[cards.position, cards.action] & (cards.zone <= TABLE)).nonzero()[:, 0]
        position, _, action, vectors = (field.index_select(0, legal) for field in cards)
        # The summary scales and shifts each card's numbers, and so says what matters now.
        scale, shift = self.context(summary).index_select(0, position).chunk(2, 1)
        scores = self.score(shift.addcmul(self.option(vectors), 1 + scale).relu_())[:, 0]

        logits = scores.new_zeros(len(masks), PASS).index_put_((position, action), scores)
        passing, values = self.pass_and_value(summary).unbind(1)
        return torch.cat([logits, passing[:, None]], 1), values

    def _card_inputs(
        self, planes: Tensor, zones: Tensor, unanswered: Tensor, position: Tensor, card: Tensor
    ) -> Tensor:
        """A row for each card in play: where it is, what it is, and its relatives in each zone."""
        places = position * self.rules.deck + card

        def in_play(stack: Tensor) -> Tensor:
            return stack.flatten(1).index_select(1, places)

        lower, higher, same_rank = (in_play(zones @ related) for related in self._related)
        inputs = [
            in_play(planes),
            in_play(unanswered[None]),
            self._faces.index_select(1, card),
            _squashed(torch.cat([lower, higher, same_rank])),
            (torch.pi * same_rank).cos() / 2,  # Even or odd.
        ]
        return torch.cat(inputs).T


def _squashed(counts: Tensor) -> Tensor:
    """From 0 to under 2. None against one matters more than five against six."""
    return 2 * counts / (1 + counts)


def _linear(inputs: int, outputs: int, gain: float = 1.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
