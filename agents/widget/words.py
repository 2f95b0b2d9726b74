"""Cards and steps in words."""

from collections import deque

from agents.terminal.lessons import leads
from agents.terminal.story import tell
from fool_env import Game, View
from fool_env.turns import turns

_LOG_LINES = 4
_SYMBOLS = str.maketrans({"S": "♠", "H": "♥", "D": "♦", "C": "♣", "T": "10"})


def spoken(action: str | None) -> str:
    """Such as "10♦"."""
    return (action or "").translate(_SYMBOLS)


def passing(table: Game | View) -> str:
    """What `pass` means now."""
    if table.phase == "ring":
        return f"Add {spoken(table.drawn)} to the ring"
    return f"Take {spoken(table.to_answer)}" if table.phase == "defence" else "Close the lead"


def coming(game: Game, action: str) -> str:
    """The step that is about to be made."""
    who, card = f"Seat {game.current_player}", spoken(action)
    if action == "pass":
        verb, rest = passing(game).split(" ", 1)
        return f"{who} {verb.lower()}s {rest}."
    if game.phase == "lead":
        return f"{who} leads {card}."
    if game.phase == "defence":
        return f"{who} beats {spoken(game.to_answer)} with {card}."
    sweep = ", and sweeps the table" * (action in game.sweeping)
    return f"{who} captures {card} with {spoken(game.drawn)}{sweep}."


def latest(game: Game, you: int) -> list[str]:
    """The last few things that all at the table saw happen."""
    names = ["You" if seat == you else f"Seat {seat}" for seat in range(game.rules.players)]
    recent = deque(turns(game), _LOG_LINES)
    return [line for turn in recent for line in tell(turn, names, spoken)][-_LOG_LINES:]


def prompt(view: View) -> str:
    """What this seat is asked to do, or how the game ended for it."""
    if view.ending == "decided":
        return "You are the fool." if view.returns[view.seat] < 0 else "You got out. Well played!"
    if view.ending:
        return f"A {view.ending}: nobody is the fool."
    if view.current_player != view.seat:
        return f"Seat {view.current_player} is to act."
    if view.phase == "ring":
        return f"You drew {spoken(view.drawn)}. Capture a card that it beats."
    if view.phase == "defence":
        return f"Beat {spoken(view.to_answer)}, or take it."
    if not view.lead:
        return leads(view)
    whole = view.action_id("pass") in view.legal_actions()
    return "Add a card, or close the lead." if whole else "Add a card to complete the lead."
