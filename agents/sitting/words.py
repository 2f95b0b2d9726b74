"""What is said to the person: moves to make, refusals and results. `story.py` tells the past."""

import re
from collections.abc import Sequence

from agents.sitting.story import defence
from fool_env import IllegalAction, InputError, View
from fool_env.drawing.text import ShowCard
from fool_env.table import Table

_CARD = re.compile(r"(?<![\w'])[2-9TJQKA][SHDC](?![\w'])")


def dressed(text: str, show: ShowCard) -> str:
    """Show every card that a text of ours names. What is quoted stays as it was typed."""
    return _CARD.sub(lambda match: show(match[0]), text)


def move(table: Table, actions: Sequence[str], show: ShowCard) -> str:
    """The steps from here within one turn, such as "beat 7♠ with A♦, and take 6♥"."""
    cards = " ".join(show(card) for card in actions if card != "pass")
    if table.phase == "ring":
        drawn = show(str(table.drawn))
        return f"capture {cards} with {drawn}" if cards else f"add {drawn} to the ring"
    if table.phase == "lead":
        if not cards:
            return "close the lead"
        return f"add {cards} to the lead" if table.lead else f"lead {cards}"
    return defence(table.lead[len(table.answers) :], actions, show, take="take")


def leads(table: Table) -> str:
    """The leads for which both hands of this bout are large enough."""
    room = min(table.hand_sizes[seat or 0] for seat in (table.attacker, table.defender))
    shapes = ["one card", "a pair and a card", "two pairs and a card"][: (room + 1) // 2]
    return f"Lead {', or '.join(shapes)}."


def refusal(error: InputError) -> str:
    """Why the person's entry or click was refused. The cards in it have their standard names."""
    if not isinstance(error, IllegalAction) or error.reason is None:
        return str(error)
    if error.action == "pass":
        return error.reason
    reason = "you do not hold it" if error.kind == "not_held" else error.reason
    return f"you cannot play {error.action}: {reason}"


def with_full_stop(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def outcome(view: View) -> str:
    """How a finished game ended for this seat."""
    yours = view.returns[view.seat]
    if yours < 0:
        return "You lost."
    if yours > 0:
        return "You won!"
    return "Nobody lost."
