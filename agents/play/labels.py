"""The widgets' own words: cards with suit symbols, prompts and buttons."""

from agents.play import words
from agents.play.session import Hint
from fool_env import IllegalAction, InputError, View
from fool_env.table import Table

_SYMBOLS = str.maketrans({"S": "♠", "H": "♥", "D": "♦", "C": "♣", "T": "10"})


def spoken(card: str | None) -> str:
    """Such as "10♦"."""
    return (card or "").translate(_SYMBOLS)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def label(table: Table, action: str) -> str:
    """A card, or what `pass` means now, such as "Take 7♠"."""
    return _capitalised(words.move(table, [action], spoken)) if action == "pass" else spoken(action)


def prompt(view: View) -> str:
    """What this seat is asked to do, or how the game ended for it."""
    if view.is_over:
        return words.outcome(view)
    if view.current_player != view.seat:
        return f"Seat {view.current_player} is to act."
    if view.phase == "ring":
        return f"You drew {spoken(view.drawn)}. Capture a card that it beats."
    if view.phase == "defence":
        return f"Beat {spoken(view.to_answer)}, or take it."
    if not view.lead:
        return words.leads(view)
    if view.action_id("pass") in view.legal_actions():
        return "Close the lead, or build it up with a pair."
    return "Add a card to complete the lead."


def advice(view: View, hint: Hint) -> str:
    return f"Hint: {words.move(view, hint.actions, spoken)} ({hint.grounds})."


def problem(view: View, error: InputError) -> str:
    text = words.with_full_stop(_capitalised(words.refusal(error)))
    if isinstance(error, IllegalAction) and error.legal and view.phase == "defence":
        cards = " or ".join(name for name in error.legal if name != "pass")
        text += f" Beat it with {cards}, or take it."
    return words.dressed(text, spoken)
