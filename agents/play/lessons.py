"""The rules in a few paragraphs, worded for the options in use."""

from typing import NamedTuple

from fool_env import Rules

_SWEEPS = {
    "centre": "captures the centre card",
    "added": "captures a card that joined the ring after the deal",
    "count": "makes the ninth capture of the game",
}


class Lesson(NamedTuple):
    title: str
    text: str
    phases: tuple[str, ...]
    """The phases of the game in which a newcomer needs it."""


def _aim(rules: Rules) -> str:
    loser = (
        "The last player left holding cards is the fool."
        if rules.goal == "last_fool"
        else "As soon as someone has no cards, all who still hold some have lost."
    )
    return (
        f"First you win a hand of cards from the table, then you race to get rid of it. {loser} "
        "A card beats a lower card of its suit (aces are high), and a trump beats every other suit."
    )


def _ring(rules: Rules) -> str:
    return (
        "The centre card's suit is trumps. In turn, each player draws a card. If it "
        "beats an open card, they must capture one, and both go to their hand; if not, it joins "
        f"the ring. Whoever {_SWEEPS[rules.ninth_card]}, or draws the last card, sweeps up all "
        "that is left. High cards and pairs make a good hand; a heap of low cards does not."
    )


def _bouts(rules: Rules) -> str:
    text = (
        "The attacker leads one card, or a pair and any card (7S 7H QD), or two pairs "
        "and any card, but never more cards than the defender holds. The defender beats or takes "
        "each one, and beaten cards leave the game. A defender who beats them all attacks next; "
        "one who takes any loses that turn."
    )
    if rules.stock == "refill":
        text += " Hands are refilled to five cards while the stock lasts."
    return text


def _end(rules: Rules) -> str:
    return (
        "If the last players run out of cards in the same bout, it is a draw. After "
        f"{rules.stalemate_after} bouts in a row without a discard, it is a stalemate. The loser "
        "deals the next game."
    )


def lessons(rules: Rules) -> list[Lesson]:
    return [
        Lesson("The aim", _aim(rules), ("ring", "lead", "defence")),
        Lesson("The ring", _ring(rules), ("ring",)),
        Lesson("The bouts", _bouts(rules), ("lead", "defence")),
        Lesson("The end", _end(rules), ()),
    ]
