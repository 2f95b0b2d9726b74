"""Put into words why the engine refused an action."""

from fool_env.engine.bitboards import PASS
from fool_env.engine.moves import lead_limit
from fool_env.engine.state import HANDS, LEGAL
from fool_env.errors import IllegalAction
from fool_env.table import Table


def _in_ring(table: Table, name: str) -> str:
    if name == "pass":
        return f"{table.drawn} beats an open card, so it must capture"
    if name == table.centre and table.rules.ninth_card != "centre":
        return f"the centre card cannot be captured with ninth_card={table.rules.ninth_card}"
    if name != table.centre and name not in table.ring:
        return "it is not an open card"
    return f"the drawn card, {table.drawn}, does not beat it"


def _in_bout(table: Table, action: int) -> str:
    seat = table.current_player or 0
    if action != PASS and not (table._state[HANDS + seat] >> action) & 1:
        return f"seat {seat} does not hold it"
    if table.phase == "defence":
        return f"it does not beat {table.to_answer}"
    if not table.lead:
        return "the attacker must lead a card"
    shapes = "a pair and a card" + (", or two pairs and a card" * (lead_limit(table._state) == 5))
    lead = " ".join(table.lead)
    if action == PASS:
        return f"{lead} is not a whole lead, which here is one card, or {shapes}"
    return f"with {lead} it cannot be made into {shapes}"


def refusal(table: Table, action: int) -> IllegalAction:
    name = table.action_name(action)
    if table.is_over:
        return IllegalAction(f"cannot play {name}: the game is over")
    reason = _in_ring(table, name) if table.phase == "ring" else _in_bout(table, action)
    legal = " ".join(table._cards(table._state[LEGAL]))
    return IllegalAction(f"cannot play {name}: {reason} (legal: {legal})")
