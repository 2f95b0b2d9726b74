"""Play one line of a record's moves."""

from collections.abc import Sequence

from fool_env.cards import parse_card, split_words
from fool_env.engine.bitboards import PASS
from fool_env.errors import IllegalAction, InputError, shown
from fool_env.game import Game, game_at
from fool_env.records.syntax import SEAT, read_number


def _action(game: Game, word: str) -> int:
    return PASS if word.lower() == "take" and game.phase == "defence" else game.action_id(word)


def _in_order_of_play(game: Game, pairs: Sequence[str]) -> list[str]:
    """From "6S/7S AD/take" to the answers, in the order in which the led cards are answered."""
    waiting, answers = game.lead[len(game.answers) :], {}
    for pair in pairs:
        led, slash, answer = pair.partition("/")
        if not slash:
            raise InputError(f"{shown(pair)} does not name its led card, as the others do")
        if (card := parse_card(led)) not in waiting or card in answers:
            raise InputError(f"{card} is not a led card that waits for an answer")
        answers[card] = answer
    for card in waiting[: len(answers)]:
        if card not in answers:
            raise InputError(f"{card} has no answer, and it comes first")
    return [answers[card] for card in waiting[: len(answers)]]


def _hands_after(game: Game, answers: Sequence[str]) -> object:
    """None if these answers are illegal."""
    trial = game_at(game.rules, game._state)
    try:
        for answer in answers:
            trial.step(_action(trial, answer))
    except IllegalAction:
        return None
    return trial.hands


def _whole_defence(game: Game, words: list[str]) -> list[str]:
    """Bare answers may follow the order of play, or the order in which the lead was written."""
    steps = [action for action in game.history[-len(words) - 1 :] if action != PASS]
    written = [game.action_name(action) for action in steps[-len(words) :]]
    reordered = [words[written.index(card)] for card in game.lead]
    as_played, as_written = _hands_after(game, words), _hands_after(game, reordered)
    if as_played and as_written and as_played != as_written:
        example = " ".join(f"{card}/{word}" for card, word in zip(written, words, strict=True))
        raise InputError(
            f"it is ambiguous which led card each answer is for; name them, as in {example}"
        )
    return reordered if as_written and not as_played else words


def play_line(game: Game, text: str) -> None:
    """A line that begins with a seat holds that seat's moves. Any other holds bare steps."""
    label, colon, moves = text.rpartition(":")
    match = SEAT.fullmatch(label.strip().lower())
    if colon and not match:
        raise InputError(f"{shown(label)} is not a seat; give each seat's moves their own line")
    seat = read_number("the seat", match[1]) if match else None
    words = split_words("/".join(map(str.strip, moves.split("/"))))
    if words and game.phase == "lead" and game.lead and seat == game.defender:
        game.step(PASS)
    if game.phase == "defence" and "/" in moves:
        words = _in_order_of_play(game, words)
    elif (
        game.phase == "defence"
        and seat == game.defender
        and not game.answers
        and len(words) == len(game.lead) > 1
    ):
        words = _whole_defence(game, words)
    for word in words:
        if seat is not None and game.current_player not in (seat, None):
            turn = f"seat {game.current_player} is to act"
            raise InputError(f"seat {shown(seat)} cannot play {shown(word)}: {turn}")
        game.step(_action(game, word))
