"""Make a player of a function from a prompt to a reply, such as a language model."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import Any, Self

import numpy as np

from agents.players.prompt import VERSION, prompt_for
from agents.report.words import with_cards
from fool_env import PASS, Game, View
from fool_env.cards import SUIT_NAMES, SUIT_SYMBOLS, SUIT_WORDS, card_label, parse_card, tidy
from fool_env.errors import Forfeit, IllegalAction, InputError, shown
from fool_env.players.names import DisplayedPlayer, name_of
from fool_env.players.protocol import check_turn, is_ours
from fool_env.turns import turn_goes_on

_TRIES = 2
_LONGEST_MOVE = 300  # Characters.
_THOUGHTS = re.compile(r"<think>.*?</think>", re.DOTALL)
_LABEL_OF_A_LINE = re.compile(r"(?im)^\W*(?:my |final )?(?:move|answer)[*_\" ]{0,4}:")
_LABEL = re.compile(r"(?i)\bmove[*_ ]{0,4}:")
_ITEM = re.compile(r"\s*(?:[-*•]|\d\.)\s+")
# A further sentence is a remark only if it names no card, since it might correct the move.
_CARD = rf"[\d{SUIT_SYMBOLS}]|\b(?:[tjqka][shdc]|{'|'.join(SUIT_WORDS)})\b"
_REMARK = re.compile(rf"(?i)(?<=\S)(?: +\(|,? because\b|[.!] (?!.*(?:{_CARD}))).*")
_RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"
_LETTERS = dict(zip(_RANK_WORDS.split(), "23456789tjqka", strict=True))
_LETTERS |= {word[:end]: word[0] for word in SUIT_WORDS for end in (-1, None)}
_SYMBOLS = f"{SUIT_SYMBOLS}♤♡♢♧"
_SPLIT_CARD = re.compile(rf"\b(10|[2-9tjqka]) (?:of )?([{SUIT_NAMES.lower()}]\b|[{_SYMBOLS}])")
_FILLERS = "i the and then with on it play lead add beat beats capture boxed".split()  # noqa: SIM905


def _move_text(reply: str) -> str:
    """What follows the last "Move:", which had best begin a line; or else the last line."""
    reply = _THOUGHTS.sub("", tidy(reply))
    label = _LABEL_OF_A_LINE if _LABEL_OF_A_LINE.search(reply) else _LABEL
    *before, rest = label.split(reply)
    lines = [line for line in rest.splitlines() if line.strip(" *_`")] or [""]
    if not before:
        return lines[-1]
    items = [_ITEM.sub(" ", line, count=1) for line in takewhile(_ITEM.match, lines)]
    return "".join(items) if items and not rest.partition("\n")[0].strip(" *_") else lines[0]


def _named(text: str, view: View) -> list[str]:
    """The cards and passes in a move such as "beat 7♠ with the ten of spades, and take 6H"."""
    if len(text) > _LONGEST_MOVE:
        raise InputError('it has no line "Move: ..." with only a move')
    words = re.findall(rf"[^\W_]+[{_SYMBOLS}]?|[{_SYMBOLS}]", _REMARK.sub("", text.strip(" *_")))
    spelt = " ".join(_LETTERS.get(word, word) for word in map(str.lower, words))
    if spelt == "take all" and view.phase == "defence":
        return ["pass"] * (len(view.lead) - len(view.answers))
    names = []
    for word in _SPLIT_CARD.sub(r"\1\2", spelt).split():
        if word == "pass" or (word == "take" and view.phase == "defence"):
            names.append("pass")
        elif word not in (*_FILLERS, "take"):
            try:
                names.append(parse_card(word))
            except InputError:
                raise InputError(f"{shown(text.strip())} is not a move") from None
    return names


def _answers(names: list[str], view: View) -> list[str]:
    """A defence in the order of play. It may name the led cards, each beside its answer."""
    waiting = view.lead[len(view.answers) :]
    led = [name for name in names if name in waiting]
    answers = [name for name in names if name not in waiting]
    if not led:
        return answers
    if set(answers) == {"pass"}:  # As in "take 6♥ 7♥".
        answers = ["pass"] * len(led)
    if len(led) != len(answers) or sorted(led) != sorted(waiting[: len(led)]):
        order = " ".join(map(card_label, waiting))
        raise InputError(f"it must answer {order}, in this order, each with your card or with take")
    return [answers[led.index(card)] for card in waiting[: len(led)]]


def _step(trial: Game, name: str) -> int:
    try:
        trial.step(name)
    except IllegalAction as error:
        reason = with_cards(str(error.reason))
        reason = reason.replace(f"seat {trial.current_player} does not", "you do not")
        move = "pass" if name == "pass" else f"play {card_label(name)}"
        raise InputError(f"you cannot {move}: {reason}") from None
    return trial.action_id(name)


def steps_in(reply: str, view: View) -> dict[View, int]:
    """The action that this reply gives for each step of the turn. An `InputError` says why not."""
    names = _named(_move_text(reply), view)
    if view.phase == "defence":
        names = _answers(names, view)
    else:
        names = [name for name in names if name not in (view.drawn, *view.lead)]
    if not names:
        raise InputError("it names no move")
    # Hidden cards have no part in what is legal.
    trial, steps = view.sample(np.random.default_rng(0)), dict[View, int]()
    for name in names:
        if not steps or (trial.phase == view.phase and turn_goes_on(trial)):
            before = trial.view(view.seat)
            steps[before] = _step(trial, name)
        elif not (view.phase == "lead" and name == "pass"):  # A full lead closes by itself.
            raise InputError("it names more cards than this turn allows")
    if trial.phase == view.phase == "lead" and PASS in trial.legal_actions():
        steps[trial.view(view.seat)] = PASS
    return steps


class TextPlayer(DisplayedPlayer):
    """Sends a prompt to a function, and reads its move from the reply."""

    is_costly = True

    def __init__(
        self, reply: Callable[[str], str], name: str, prompt_version: int = VERSION
    ) -> None:
        self._reply, self.name, self.prompt_version = reply, name, prompt_version
        self.replies = self.illegal_replies = 0
        self._planned: dict[View, int] = {}  # The later steps of leads and defences.

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # A prompt has all that the seat knows, and the function may hold a model.

    def act(self, view: View) -> int:
        check_turn(view)
        if view not in self._planned:
            if len(legal := view.legal_actions()) == 1:
                return legal[0]
            self._planned |= self._ask(view)
        return self._planned.pop(view)

    def _ask(self, view: View) -> dict[View, int]:
        refusal = ""
        for _ in range(_TRIES):
            reply = self._reply(prompt_for(view, refusal))
            if not isinstance(reply, str):
                raise InputError(
                    f"the function of {self.name} must return text, not {shown(reply)}"
                )
            self.replies += 1
            try:
                return steps_in(reply, view)
            except InputError as error:
                self.illegal_replies += 1
                refusal = str(error)
        raise Forfeit(f"{self.name} gave no legal move in {_TRIES} replies; of the last, {refusal}")


def prompt_version_of(player: object) -> int | None:
    """That of a player from `from_text`, or of a mixture that has one."""
    return getattr(player, "prompt_version", None) if is_ours(player) else None


def from_text(reply: Callable[[str], str], *, name: str | None = None) -> TextPlayer:
    """Make a player of a function from a prompt to a reply, such as a language model.

    The reply's move follows its last "Move:", or is its last line. One that is not legal is asked
    for once more, with the reason. After that the game is forfeited, or the puzzle missed.

    Args:
        reply: Takes the prompt and returns text. It is never copied, but for worker processes.
        name: What results call the player; by default, the function's name. A resumed run knows
            the player by this name, so let it tell the model.

    Returns:
        A player, which counts its `replies` and `illegal_replies` in this process.
    """
    if not callable(reply):
        raise InputError(f"{shown(reply)} is not a function from a prompt to a reply")
    name = name_of(reply).strip("<>") if name is None else name
    if not (isinstance(name, str) and name and name.isprintable()):
        raise InputError(f"name must be one line of text, not {shown(name)}")
    return TextPlayer(reply, name)
