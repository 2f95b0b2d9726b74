"""Put into words why the engine refused an action."""

from fool_env.cards import members
from fool_env.engine.bitboards import PASS
from fool_env.engine.moves import lead_limit
from fool_env.engine.state import HANDS, LEGAL
from fool_env.errors import IllegalAction
from fool_env.table import Table

Cause = tuple[str, str]
"""The `kind` and the `reason` of an IllegalAction."""


def _in_ring(table: Table, name: str) -> Cause:
    if name == "pass":
        return "must_capture", f"{table.drawn} beats an open card, so it must capture"
    if name == table.centre and table.rules.ninth_card != "centre":
        rule = f"ninth_card={table.rules.ninth_card}"
        return "not_open", f"the centre card cannot be captured with {rule}"
    if name != table.centre and name not in table.ring:
        return "not_open", "it is not an open card"
    return "does_not_beat", f"the drawn card, {table.drawn}, does not beat it"


def _in_bout(table: Table, action: int) -> Cause:
    seat = table.current_player or 0
    if action != PASS and action not in members(table._state[HANDS + seat]):
        return "not_held", f"seat {seat} does not hold it"
    if table.phase == "defence":
        return "does_not_beat", f"it does not beat {table.to_answer}"
    if not table.lead:
        return "bad_lead", "the attacker must lead a card"
    shapes = "a pair and a card"
    if lead_limit(table._state) == 5:
        shapes += ", or two pairs and a card"
    lead = " ".join(table.lead)
    if action == PASS:
        return "bad_lead", f"{lead} is not a whole lead, which here is one card, or {shapes}"
    return "bad_lead", f"with {lead} it cannot be made into {shapes}"


def refusal(table: Table, action: int) -> IllegalAction:
    name, legal = table.action_name(action), table._cards(table._state[LEGAL])
    if table.is_over:
        kind, reason = "game_over", "the game is over"
        error = IllegalAction(f"cannot play {name}: {reason}")
    else:
        kind, reason = _in_ring(table, name) if table.phase == "ring" else _in_bout(table, action)
        error = IllegalAction(f"cannot play {name}: {reason} (legal: {' '.join(legal)})")
    error.action, error.seat, error.legal = name, table.current_player, legal
    error.kind, error.reason = kind, reason
    return error


def in_context(error: IllegalAction, message: str) -> IllegalAction:
    """An error with the same fields, and a message that also says where it happened."""
    fuller = IllegalAction(message)
    vars(fuller).update(vars(error))
    return fuller
