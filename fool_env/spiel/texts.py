"""A node as one line. OpenSpiel's algorithms use these lines as the keys of their tables."""

from fool_env.cards import SUIT_WORDS, card_names
from fool_env.engine.state import (
    ANSWERS,
    ATTACKER,
    CAPTURES,
    CENTRE,
    DEALT,
    DEFENDER,
    DISCARDS,
    DRAWN,
    HANDS,
    HIDDEN,
    LEAD,
    LOWEST_TRUMP,
    NOBODY,
    PENDING,
    PLAYER,
    QUIET_BOUTS,
    RING,
    SWEEPING,
    TAKEN,
    TRUMP,
    State,
)
from fool_env.spiel.node import DRAWS, TERMINAL, Event, Node

_CARD_SETS = {
    "ring": RING,
    "centre": CENTRE,
    "sweeping": SWEEPING,
    "drawn": DRAWN,
    "lead": LEAD,
    "to answer": PENDING,
    "taken": TAKEN,
    "answers": ANSWERS,
    "discards": DISCARDS,
    "lowest trump": LOWEST_TRUMP,
}
_COUNTS = {"captures": CAPTURES, "quiet bouts": QUIET_BOUTS}
_SEATS = {"attacker": ATTACKER, "defender": DEFENDER, "to act": PLAYER}


def _hand(words: list[int], seat: int, viewer: int | None) -> str:
    """The cards that the others have not seen are in brackets."""
    hand, trump = words[HANDS + seat], words[TRUMP]
    names = list(card_names(hand & ~words[HIDDEN], trump))
    if hidden := card_names(hand & words[HIDDEN], trump):
        names.append(f"({' '.join(hidden if viewer in (seat, None) else '?' * len(hidden))})")
    return " ".join(names) or "-"


def _table(node: Node, state: State, viewer: int | None) -> list[str]:
    words = state.tolist()
    hands = (_hand(words, seat, viewer) for seat in range(node.rules.players))
    return [
        f"trumps {SUIT_WORDS[words[TRUMP]]}",
        f"hands {' / '.join(hands)}",
        *(
            f"{name} {' '.join(card_names(words[word], words[TRUMP]))}"
            for name, word in _CARD_SETS.items()
            if words[word]
        ),
        f"stock {node.rules.deck - words[DEALT]}",
        *(f"{name} {words[word]}" for name, word in _COUNTS.items() if words[word]),
        *(f"{name} {words[word]}" for name, word in _SEATS.items() if words[word] != NOBODY),
    ]


def _events(node: Node, events: list[Event], viewer: int | None) -> list[str]:
    parts = []
    for kind, seat, action in events:
        is_hidden = kind == DRAWS and viewer not in (seat, None)
        part = f"{kind} {'?' if is_hidden else node.name(kind, action)}"
        parts.append(part if seat == NOBODY else f"{seat} {part}")
    return parts


def _line(viewer: int | None, parts: list[str]) -> str:
    return "; ".join(parts if viewer is None else [f"seat {viewer}", *parts])


def present(node: Node, viewer: int | None) -> str:
    """How the game stands for this seat. With None, every hand is in sight."""
    if node.start is None:
        return _line(viewer, _events(node, node.events, viewer))
    parts = _table(node, node.state, viewer)
    if node.due:
        parts += _events(node, node.events[-1 - len(node.drawn) :], viewer)
    return _line(viewer, parts)


def past(node: Node, viewer: int) -> str:
    """All that this seat has seen, in order."""
    parts = _events(node, node.events, viewer)
    if node.start is not None and not node.was_dealt:
        parts = _table(node, node.start, viewer) + parts
    if not node.due:  # This tells whether a lead has closed by itself.
        parts.append("over" if node.player == TERMINAL else f"to act {node.player}")
    return _line(viewer, parts)
