"""The rules in a few paragraphs, worded for the options in use."""

from fool_env import Rules
from fool_env.table import Table

COMMANDS = """\
  7h, 10s, qd   a card: its rank, then s(pades), h(earts), d(iamonds) or c(lubs)
  7h 7s qd      a whole lead, or answers to the led cards in the order shown
  take          pick up the led card; `take all` picks up the rest too
  hint          ask for a good move
  undo          take back your last choice
  table         show the table again
  rules         read the rules
  save FILE     keep the games in a file, from now on
  quit          stop"""

_SWEEPS = {
    "centre": "captures the centre card",
    "added": "captures a card that joined the ring after the deal",
    "count": "makes the ninth capture of the game",
}


def goal(rules: Rules) -> str:
    loser = (
        "The last player left holding cards is the fool."
        if rules.goal == "last_fool"
        else "As soon as someone has no cards, all who still hold some have lost."
    )
    return (
        f"First you win a hand of cards from the table, then you race to get rid of it. {loser} "
        "A card beats a lower card of its suit (aces are high), and a trump beats every other suit."
    )


def ring(rules: Rules) -> str:
    return (
        "THE RING. The centre card's suit is trumps. In turn, each player draws a card. If it "
        "beats an open card, they must capture one, and both go to their hand; if not, it joins "
        f"the ring. Whoever {_SWEEPS[rules.ninth_card]}, or draws the last card, sweeps up all "
        "that is left. High cards and pairs make a good hand; a heap of low cards does not."
    )


def bouts(rules: Rules) -> str:
    refill = " Hands are refilled to five cards while the stock lasts." * (rules.stock == "refill")
    return (
        "THE BOUTS. The attacker leads one card, or a pair and any card (7S 7H QD), or two pairs "
        "and any card, but never more cards than the defender holds. The defender beats or takes "
        "each one, and beaten cards leave the game. A defender who beats them all attacks next; "
        f"one who takes any loses that turn.{refill}"
    )


def leads(table: Table) -> str:
    """The leads for which both hands of this bout are large enough."""
    room = min(table.hand_sizes[seat or 0] for seat in (table.attacker, table.defender))
    shapes = ["one card", "a pair and a card", "two pairs and a card"][: (room + 1) // 2]
    return f"Lead {', or '.join(shapes)}."


def endings(rules: Rules) -> str:
    return (
        "THE END. If the last players run out of cards in the same bout, it is a draw. After "
        f"{rules.stalemate_after} bouts in a row without a discard, it is a stalemate. The loser "
        "deals the next game."
    )
