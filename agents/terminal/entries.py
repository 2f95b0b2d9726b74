"""From a typed move to the actions that it stands for."""

from collections.abc import Sequence

from fool_env import PASS, Game, IllegalAction
from fool_env.cards import parse_card
from fool_env.turns import turn_goes_on

_TAKE = ("take", "t", "беру")


def _check_lead_size(game: Game, cards: int) -> None:
    held = game.hand_sizes[game.defender or 0]
    if cards > 5 or cards == 4:
        raise IllegalAction(f"a lead has one, three or five cards, not {cards}")
    if cards > held:
        raise IllegalAction(f"a lead of {cards} is more than the defender's {held}")
    if cards == 2:
        raise IllegalAction("a lead has one, three or five cards: a pair needs any third card")


def _spelt_out(game: Game, words: Sequence[str]) -> list[str]:
    """The entry as names of actions."""
    names = ["pass" if word.lower() in (*_TAKE, "pass") else word for word in words]
    if game.phase == "defence" and [name.lower() for name in names[-2:]] == ["pass", "all"]:
        unanswered = len(game.lead) - len(game.answers)
        names[-1:] = ["pass"] * max(0, unanswered - len(names) + 1)
    elif game.phase == "ring" and len(names) == 2 and words[0].lower() in (*_TAKE, "capture"):
        del names[0]
    names = [name if name == "pass" else parse_card(name) for name in names]
    cards = [name for name in names if name != "pass"]
    if repeated := [card for card in cards if cards.count(card) > 1]:
        raise IllegalAction(f"{repeated[0]} is there twice")
    if game.phase == "lead":
        _check_lead_size(game, len(game.lead) + len(cards))
        return cards or names
    return names


def actions_for(game: Game, words: Sequence[str]) -> list[int]:
    """All the steps of one entry. It is tried on a copy, so a wrong one changes nothing."""
    trial = game.clone()
    for index, name in enumerate(_spelt_out(game, words)):
        if index and not (turn_goes_on(trial) and trial.phase == game.phase):
            extra = "take" if name == "pass" else name
            raise IllegalAction(f"{extra} is one too many: your turn is over before it")
        trial.step(name)
    if trial.phase == "lead" and trial.lead:
        trial.step(PASS)
    return list(trial.history[len(game.history) :])


def as_typed(game: Game, actions: Sequence[str]) -> str:
    """The entry for these actions in this position."""
    if game.phase == "lead":
        return " ".join(name for name in actions if name != "pass") or "pass"
    word = "take" if game.phase == "defence" else "pass"
    return " ".join(word if name == "pass" else name for name in actions)
