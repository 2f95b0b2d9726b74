"""The start of a bout as one line: "6S 6H AD / 7S KD / - trump=D attacker=0 deck=52"."""

from dataclasses import replace
from typing import Any

from fool_env.cards import split_words
from fool_env.errors import InputError, shown
from fool_env.game import Game
from fool_env.records.syntax import read_number, read_settings, rule_values, write_rules
from fool_env.rules import FIELDS, Rules, differences, rules_from

MAX_LENGTH = 10_000
_EXAMPLE = "6S 6H AD / 7S KD trump=D attacker=0"
_NO_CARDS = ("-", "–", "—")
_OPTIONS = ("trump", "attacker", "face_down", "quiet_bouts", *FIELDS)


def write_position(game: Game, *, with_rules: bool = True) -> str:
    if game.phase != "lead" or game.lead:
        raise InputError(
            "only the start of a bout has a one-line form; a Record holds a game at any point"
        )
    parts = [
        " / ".join(" ".join(hand) or "-" for hand in game.hands),
        f"trump={game.trump} attacker={game.attacker}",
    ]
    if game.stock_size:
        parts.append("face_down=" + ",".join(game.stock))
    if game.quiet_bouts:
        parts.append(f"quiet_bouts={game.quiet_bouts}")
    usual = Rules(game.rules.players)
    unusual = [name for name in FIELDS if getattr(game.rules, name) != getattr(usual, name)]
    if with_rules and unusual:
        parts.append(write_rules(game.rules, unusual))
    return " ".join(parts)


def _hand(text: str) -> list[str]:
    words = split_words(text)
    if not words:
        raise InputError(
            "the position is ambiguous: a / has no hand beside it; remove the /, or write - for "
            "an empty hand"
        )
    return [] if text.strip() in _NO_CARDS else words


def read_position(text: Any, stated: dict[str, Any] | None = None) -> Game:
    """The game at this position. `stated` are the rules from a record's line `rules:`."""
    if not isinstance(text, str):
        raise InputError(f"a position is a line such as {_EXAMPLE!r}, not {shown(text)}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"the position is too long: the limit is {MAX_LENGTH:,} characters")
    cards, settings = read_settings(text, _OPTIONS)
    for name in ("trump", "attacker"):
        if name not in settings:
            raise InputError(f"the position does not give {name}=; write it as {_EXAMPLE!r}")
    hands = [_hand(text) for text in cards.split("/")] if "/" in cards else []
    if not hands:
        raise InputError(f"put a / between the hands, as in {_EXAMPLE!r}")
    stated = stated or {}
    rules = rules_from({"players": len(hands), **stated, **rule_values(settings)})
    if conflict := differences(rules, replace(rules, **stated)):
        raise InputError(f"the position disagrees with the rules: it has {conflict}")
    return Game.from_position(
        rules,
        hands,
        settings["trump"],
        read_number("attacker", settings["attacker"]),
        stock=split_words(settings.get("face_down", "")),
        quiet_bouts=read_number("quiet_bouts", settings.get("quiet_bouts", "0")),
    )
