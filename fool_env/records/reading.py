"""From the text of records to games. Every error names its line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fool_env.cards import (
    check_latin_t,
    parse_card,
    parse_cards,
    split_words,
    tidy,
    word_against_latin_t,
)
from fool_env.engine.bitboards import PASS
from fool_env.errors import IllegalAction, InputError, shown, suggestion, whole_number
from fool_env.files import normalise_lines
from fool_env.game import Game, game_at
from fool_env.positions import read_number, read_position, read_settings, rule_values
from fool_env.records.syntax import (
    CENTRE_NOTE,
    DRAW_NOTE,
    FOOLS_NOTE,
    FORFEIT,
    MAX_BYTES,
    RING_NOTE,
    SEAT,
    SWEEP_NOTE,
    TITLE,
    UNFINISHED,
    VERSION,
    Comment,
    Place,
    Section,
    default_name,
    read_name,
    split_comment,
)
from fool_env.rules import FIELDS, rules_from
from fool_env.setups import checked_deck

_TITLE = re.compile(r"round[\s_-]*+fool\s++record\b[\s:]*+(.*)", re.IGNORECASE)
_KEYS = ("rules", "dealer", "deal", "position", "moves", "end")
_LONG_FIELDS = ("rules", "deal", "position", "moves")
_SECTIONS = {
    "rules": Section.RULES,
    "dealer": Section.DEALER,
    "position": Section.START,
    "end": Section.END,
}
_STANDARD_MOVES = re.compile(r"[0-5]:(?:[ /](?:[2-9TJQKA][SHDC]|pass|take))++")


class ParsedRecord(NamedTuple):
    game: Game
    players: list[str]
    comments: list[Comment]
    is_forfeited: bool


@dataclass
class _Line:
    """A line with content. The reader of its section fills in `place`, for its comments."""

    number: int
    text: str
    raw: str  # Untidied and with its comment, because a name may hold any character.
    comment: str
    comments_above: list[str]
    comments_below: list[str] = field(default_factory=list)  # Only at the end of the file.
    place: Place = (Section.TITLE, 0)

    def drop_note(self, pattern: str) -> None:
        """Keep only what a person has added to a comment that we write ourselves."""
        if ours := re.match(rf"(?:{pattern})\s*+(?=#|$)", self.comment):
            self.comment = self.comment[ours.end() :]


_Fields = dict[str, list[_Line]]


@contextmanager
def _at(line: _Line) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"line {line.number}: {error}") from None


def _lines(text: str) -> list[_Line]:
    lines, comments = [], list[str]()
    for number, raw in enumerate(normalise_lines(text).split("\n"), 1):
        content, comment = split_comment(raw)
        if content := tidy(content).strip():
            lines.append(_Line(number, content, raw, comment, comments))
            comments = []
        elif comment:
            comments.append(raw.rstrip())
    if lines:
        lines[-1].comments_below = comments
    return lines


def _key(line: _Line) -> str:
    return " ".join(line.text.partition(":")[0].lower().split())


def _check_title(line: _Line) -> None:
    title = _TITLE.fullmatch(line.text)
    if not title:
        if TITLE.startswith(line.text):
            raise InputError("the record is cut off in its first line")
        raise InputError(f"{shown(line.text)} is not the start of a record: '{TITLE} {VERSION}'")
    if not re.fullmatch(r"[1-9][0-9]{0,8}", title[1]):
        raise InputError(f"the record is cut off or corrupt: its version is {shown(title[1])}")
    if int(title[1]) > VERSION:
        raise InputError(
            f"the record has format version {title[1]}, which is newer than this release can "
            f"read ({VERSION}); upgrade round-fool"
        )


def _records(text: str) -> Iterator[list[_Line]]:
    """The lines of each record, from its title to its end."""
    lines: list[_Line] = []
    for line in _lines(text):
        if lines and _TITLE.fullmatch(line.text):
            break
        if not lines:
            with _at(line):
                _check_title(line)
        lines.append(line)
        if _key(line) == "end":
            yield lines
            lines = []
    if lines:
        raise InputError(
            f"line {lines[-1].number}: the record is cut off here; a whole one closes with 'end'"
        )


def _fields(lines: list[_Line]) -> _Fields:
    """By key, the text after its colon and the lines that continue it."""
    fields: _Fields = {}
    current = ""
    for line in lines:
        key, (_, colon, value) = _key(line), line.text.partition(":")
        seat = SEAT.fullmatch(key) if colon else None
        if key in _KEYS or (seat and key.startswith("seat") and current != "moves"):
            current = f"seat {seat[1].lstrip('0') or 0}" if seat else key
            if current in fields:
                raise InputError(f"line {line.number}: {shown(current)} is given twice")
            line.text = value.strip()
            fields[current] = [line]
        elif seat and current != "moves":
            raise InputError(f"line {line.number}: a move must come after the line 'moves:'")
        elif colon and not seat:
            hint = suggestion(key, (*_KEYS, "seat 0"))
            raise InputError(f"line {line.number}: unknown heading {shown(key)}; {hint}")
        elif current in _LONG_FIELDS:
            fields[current].append(line)
        else:
            raise InputError(f"line {line.number}: write 'heading: value', not {shown(line.text)}")
    return fields


def _joined(lines: Iterable[_Line]) -> str:
    return " ".join(line.text for line in lines)


def _words(lines: Iterable[_Line]) -> list[str]:
    """Every word that may be a card."""
    return split_words(re.sub("[/:=]", ",", _joined(lines)))


def _stated_rules(fields: _Fields) -> dict[str, Any]:
    if "rules" not in fields:
        return {}
    with _at(fields["rules"][0]):
        stray, settings = read_settings(_joined(fields["rules"]), FIELDS)
        if stray:
            raise InputError(f"write a rule as name=value, such as deck=52, not {shown(stray)}")
        stated = rule_values(settings)
        rules_from(stated)
    return stated


def _start(fields: _Fields, title: _Line) -> Game:
    stated = _stated_rules(fields)
    given = fields.keys() & {"deal", "dealer", "position"}
    if given == {"position"}:
        with _at(fields["position"][0]):
            return game_at(*read_position(_joined(fields["position"]), stated))
    if given != {"deal", "dealer"}:
        raise InputError(
            f"line {title.number}: a record needs 'deal:' and 'dealer:', or else 'position:'; "
            f"this one has {' and '.join(sorted(given)) or 'none of them'}"
        )
    rules, cards = rules_from(stated), []
    against_t = word_against_latin_t(_words(fields["deal"]))
    for line in fields["deal"]:
        with _at(line):
            cards += parse_cards(line.text)
            check_latin_t(_words([line]), against_t)
        line.place = Section.START, len(cards)
        line.drop_note(f"{RING_NOTE}|{CENTRE_NOTE}")
    with _at(fields["deal"][0]):
        checked_deck(rules, cards)
    with _at(line := fields["dealer"][0]):
        dealer = read_number("dealer", line.text.lower().removeprefix("seat").strip())
        return Game(rules, 0, cards=cards, dealer=dealer)


def _players(fields: _Fields, game: Game) -> list[str]:
    names = [default_name(seat) for seat in range(game.rules.players)]
    for key, (line, *_) in fields.items():
        if key.startswith("seat "):
            with _at(line):
                seat = whole_number("the seat", read_number("the seat", key[5:]), 0, len(names) - 1)
                names[seat], line.comment = read_name(re.split("[:：]", line.raw, maxsplit=1)[-1])
            line.place = Section.SEATS, seat
    return names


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
    """The hands after these answers, or None if they are illegal."""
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


def _play_line(game: Game, text: str) -> None:
    """Play a line of moves: those of the seat that it names, or else bare steps."""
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


def _play_moves(game: Game, fields: _Fields) -> None:
    lines = fields.get("moves", [])
    in_start = word_against_latin_t(_words(fields.get("deal") or fields["position"]))
    in_record = in_start or word_against_latin_t(_words(lines))
    for line in lines:
        if game.phase == "ring":
            line.drop_note(f"{DRAW_NOTE}{game.drawn}(?:{SWEEP_NOTE})?")
        # A line that we may have written stays valid, whatever a person adds on other lines.
        is_standard = _STANDARD_MOVES.fullmatch(line.text)
        with _at(line):
            check_latin_t(_words([line]), in_start if is_standard else in_record)
            _play_line(game, line.text)
        line.place = Section.MOVES, len(game.history)


def _check_end(game: Game, text: str) -> None:
    ending = game.ending or UNFINISHED
    if text and text.lower() != ending:
        raise InputError(
            f"the record is cut off or corrupt: it ends with {shown(text)}, but its moves give "
            f"{ending!r}. If you changed the moves, write just 'end'"
        )


def _comments(lines: Iterable[_Line], steps: int) -> Iterator[Comment]:
    for line in lines:
        # A comment after the last move stays there when more moves are played.
        above = (Section.MOVES, steps + 1) if line.place[0] == Section.END else line.place
        yield from (Comment(above, text) for text in line.comments_above)
        if line.comment:
            yield Comment(line.place, line.comment, split_comment(line.raw)[0])
        yield from (Comment((Section.AFTER_END, 0), text) for text in line.comments_below)


def _read_record(lines: list[_Line]) -> ParsedRecord:
    fields = _fields(lines[1:])
    for key, section in _SECTIONS.items():
        for line in fields.get(key, ()):
            line.place = section, 0
    game = _start(fields, lines[0])
    players = _players(fields, game)
    _play_moves(game, fields)
    end = lines[-1]
    is_forfeited = end.text.lower() == FORFEIT and not game.is_over
    if not is_forfeited:
        with _at(end):
            _check_end(game, end.text)
    end.drop_note(f"{FOOLS_NOTE}[0-5](?:, [0-5])*")
    return ParsedRecord(game, players, list(_comments(lines, len(game.history))), is_forfeited)


def read_records(text: Any) -> list[ParsedRecord]:
    """Each game of the text, with its players and a person's comments."""
    if not isinstance(text, str):
        raise InputError(f"a record is text, not {shown(text)}")
    if len(text) > MAX_BYTES:
        raise InputError(f"the record is too large: the limit is {MAX_BYTES:,} characters")
    records = [_read_record(lines) for lines in _records(text)]
    if not records:
        raise InputError(f"the record is empty or cut off; it should begin '{TITLE} {VERSION}'")
    return records
