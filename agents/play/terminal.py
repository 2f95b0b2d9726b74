"""A session in a terminal: it prints the game, and reads moves and commands."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from agents.evaluation.analysis import analyse, costliest, reason_for_loss
from agents.play.console import Console
from agents.play.session import Session
from agents.process import flush_output, shell_command
from agents.report import words
from agents.report.words import YOU, Lesson, lessons, printable, short_names
from fool_env import PASS, Game, IllegalAction, InputError
from fool_env.cards import parse_cards, split_words
from fool_env.drawing.text import result, table_lines
from fool_env.errors import shown, suggestion
from fool_env.files import check_writable, read_text
from fool_env.players.names import is_harmless
from fool_env.records.record import write_records
from fool_env.records.syntax import MAX_BYTES
from fool_env.turns import turn_goes_on

_TAKE = ("take", "t", "беру")
_WHY_SECONDS = 0.05


def _check_lead_size(game: Game, cards: int) -> None:
    held = game.hand_sizes[game.defender or 0]
    if cards > 5 or cards == 4:
        raise IllegalAction(f"a lead has one, three or five cards, not {cards}")
    if cards > held:
        raise IllegalAction(f"a lead of {cards} is more than the defender's {held}")
    if cards == 2:
        raise IllegalAction("a lead has one, three or five cards: a pair needs any third card")


def _action_names(game: Game, typed: Sequence[str]) -> list[str]:
    """The entry as names of actions."""
    names = ["pass" if word.lower() in (*_TAKE, "pass") else word for word in typed]
    if game.phase == "defence" and [name.lower() for name in names[-2:]] == ["pass", "all"]:
        unanswered = len(game.lead) - len(game.answers)
        names[-1:] = ["pass"] * max(0, unanswered - len(names) + 1)
    elif game.phase == "ring" and len(names) == 2 and typed[0].lower() in (*_TAKE, "capture"):
        del names[0]
    cards = parse_cards(name for name in names if name != "pass")
    if repeated := [card for card in cards if cards.count(card) > 1]:
        raise IllegalAction(f"{repeated[0]} is there twice")
    if game.phase == "lead":
        _check_lead_size(game, len(game.lead) + len(cards))
        return cards or names
    answers = iter(cards)
    return [name if name == "pass" else next(answers) for name in names]


def actions_for(game: Game, typed: Sequence[str]) -> list[int]:
    """All the steps of one entry. It is tried on a copy, so a wrong one changes nothing."""
    trial = game.clone()
    for index, name in enumerate(_action_names(game, typed)):
        if index and not (turn_goes_on(trial) and trial.phase == game.phase):
            extra = "take" if name == "pass" else name
            raise IllegalAction(f"{extra} is one too many: your turn is over before it")
        trial.step(name)
    if trial.phase == "lead" and trial.lead:
        trial.step(PASS)
    return list(trial.history[len(game.history) :])


def as_typed(game: Game, actions: Sequence[str]) -> str:
    """What a person would type for these actions."""
    if game.phase == "lead":
        return " ".join(name for name in actions if name != "pass") or "pass"
    word = "take" if game.phase == "defence" else "pass"
    return " ".join(word if name == "pass" else name for name in actions)


class SaveFile:
    """The file of a series. If a save fails, play goes on, and the next save tries again."""

    def __init__(self, path: Path, *, overwrite: bool) -> None:
        check_writable(path, overwrite=overwrite)
        self.path = path
        self.failure: InputError | None = None
        self._expected = self._attempted = self._content()
        self._texts: dict[int, tuple[tuple[int, ...], str]] = {}  # By game: history and record.

    def _content(self) -> str | None:
        try:
            return read_text(self.path, MAX_BYTES) if self.path.is_file() else None
        except InputError:
            return None

    def text(self, session: Session) -> str:
        for index, game in enumerate(session.games):  # Only the last one or two have changed.
            if index not in self._texts or self._texts[index][0] != game.history:
                self._texts[index] = game.history, str(session.record(index))
        return "\n".join(text for _, text in self._texts.values())

    def write(self, session: Session) -> None:
        text = self.text(session)
        try:
            found = self._content()
            if found not in (None, self._expected, self._attempted):
                raise InputError(
                    f"{self.path} was changed by another program, and is left as it is"
                )
            # Ctrl-C may come on either side of the write, so both contents count as ours.
            self._expected, self._attempted = found, text
            if found != self._attempted:
                write_records(self.path, text)
            self.failure = None
        except InputError as error:
            if self.failure is None:
                print(f"Not saved: {error}. Try `save` with another file.", file=sys.stderr)
            self.failure = error


_COMMANDS = ("hint", "undo", "why", "table", "rules", "help", "save", "quit")
_SHORT = {"h": "hint", "u": "undo", "?": "help", "q": "quit", "exit": "quit"}
_HELP = """\
  7h, 10s, qd   a card: its rank, then s(pades), h(earts), d(iamonds) or c(lubs)
  7h 7s qd      a whole lead, or answers to the led cards in the order shown
  take          pick up the led card; `take all` picks up the rest too
  hint          ask for a good move
  undo          take back your last choice
  why           after a lost game, see what lost it
  table         show the table again
  rules         read the rules
  save FILE     keep the games in a file, from now on
  quit          stop"""


class _Quit(Exception):
    """The person wants to stop."""


class Terminal:
    """Runs a session by questions and typed entries, and saves it in `file`, if there is one."""

    def __init__(self, session: Session, console: Console, file: SaveFile | None) -> None:
        self._session, self._console, self._file = session, console, file
        self._turns_printed = 0  # Of the present game.
        self._lessons_left = [] if session.games else lessons(session.rules)

    def run(self) -> None:
        try:
            self._welcome()
            while True:
                self._play_on()
                if self._session.game.is_over:
                    self._ask_for_more()
                else:
                    self._ask_for_move()
        except EOFError:
            print()
        except _Quit:
            pass
        finally:
            self._leave()

    def _welcome(self) -> None:
        session = self._session
        kinds = short_names(sorted(set(session.players) - {YOU}))
        print(f"Round Fool for {session.rules.players}, against {', '.join(kinds)}.")
        if session.games:
            print(f"Resuming game {len(session.games)}. {session.score()}")
            self._turns_printed = max(0, len(session.log) - session.rules.players)
        self._teach(self._new_lessons("ring"))
        self._console.explain(
            "Type a card as 7h, 10s or qd. You can also type hint, undo, rules, help or quit. "
            "A move without a choice plays itself."
        )
        if session.games:
            print()
        else:
            self._deal()

    def _new_lessons(self, phase: str) -> list[Lesson]:
        due = [lesson for lesson in self._lessons_left if phase in lesson.phases]
        self._lessons_left = [lesson for lesson in self._lessons_left if lesson not in due]
        return due

    def _teach(self, due: Sequence[Lesson]) -> None:
        self._console.explain(*(f"{lesson.title.upper()}. {lesson.text}" for lesson in due))

    def _deal(self) -> None:
        session = self._session
        session.deal()
        game, self._turns_printed = session.game, 0
        self._save()
        print(f"\nGame {len(session.games)}. {session.names[game.dealer]} dealt.")
        print(self._console.with_cards(f"Ring: {' '.join(game.ring)}   Centre: {game.centre}"))

    def _play_on(self) -> None:
        self._save_and_print_turns()
        for _ in self._session.play_on():
            if not turn_goes_on(self._session.game):
                self._save_and_print_turns()
        self._save()

    def _save_and_print_turns(self) -> None:
        self._save()
        for lines in self._session.log[self._turns_printed :]:
            print(*lines, sep="\n")
            flush_output()  # It raises if the terminal was closed, which ends the session.
            self._turns_printed += 1
        if due := self._new_lessons(self._session.game.phase):
            self._teach(due)
            print()

    def _show_table(self) -> None:
        session = self._session
        print("", *table_lines(session.view, session.names, self._console.card), sep="\n")

    def _question(self) -> str:
        game = self._session.game
        cards = [name for name in map(game.action_name, game.legal_actions()) if name != "pass"]
        if game.phase == "ring":
            return f"Your {game.drawn} beats {' '.join(cards)}. Which do you capture?"
        if game.phase == "defence":
            return f"Beat {game.to_answer} with {' or '.join(cards)}, or type take."
        if game.lead:
            return f"Add the rest of your lead, from {' '.join(cards)}."
        return words.lead_prompt(game)

    def _ask_for_move(self) -> None:
        self._show_table()
        before = self._session.game.history
        while self._session.game.history == before:
            print(self._console.with_cards(self._question()))
            entry = self._console.ask("> ")
            try:
                if not self._run_command(entry):
                    self._move(split_words(entry))
            except InputError as error:
                self._refuse(error)

    def _refuse(self, error: InputError) -> None:
        print(self._console.with_cards(f"No: {words.with_full_stop(words.refusal(error))}"))

    def _move(self, typed: list[str]) -> None:
        known = (*_COMMANDS, "take", "pass")
        word = " ".join(typed).lower()
        if re.fullmatch("[a-z]{3,}", word) and word not in known:
            raise InputError(f"{shown(word)} is no card or command; {suggestion(word, known)}")
        if typed:
            self._session.play(actions_for(self._session.game, typed))

    def _ask_for_more(self) -> None:
        session = self._session
        self._show_table()
        print(words.outcome(session.view), result(session.game, session.names))
        print(session.score())
        if session.game.returns[session.seat] < 0:
            print("Type why to see what lost it.")
        while session.game.is_over:
            entry = self._console.ask("Another game? (yes or no) ")
            if entry.lower() in ("n", "no", "нет"):
                raise _Quit
            try:
                if entry.lower() in ("", "y", "yes", "да"):
                    self._deal()
                elif not self._run_command(entry):
                    raise InputError("this game is over; type yes, no or undo")
            except InputError as error:
                self._refuse(error)

    def _run_command(self, entry: str) -> bool:
        """Carry out the entry if it is a command."""
        word, _, rest = entry.lstrip("\ufeff").partition(" ")
        command = _SHORT.get(word.lower(), word.lower())
        if command not in _COMMANDS or (rest and command != "save"):
            return False
        match command:
            case "quit":
                raise _Quit
            case "hint":
                self._hint()
            case "undo":
                self._undo()
            case "why":
                self._explain_loss()
            case "table":
                self._show_table()
            case "save":
                self._save_as(rest.strip())
            case "help":
                print(_HELP)
            case "rules":
                self._teach(lessons(self._session.rules))
                print()
        return True

    def _hint(self) -> None:
        hint = self._session.hint()
        entry = as_typed(self._session.game, hint.actions)
        print(self._console.with_cards(f"Hint: {entry} ({hint.reason})."))

    def _explain_loss(self) -> None:
        game, seat = self._session.game, self._session.seat
        if not (game.is_over and game.returns[seat] < 0):
            raise InputError("you have not lost this game")
        print("Analysing...", flush=True)
        worst = costliest(analyse(game, seconds=_WHY_SECONDS), seat, game.rules)
        print(reason_for_loss(game, worst, self._console.card))

    def _undo(self) -> None:
        session = self._session
        session.undo()
        self._turns_printed = len(session.log)
        print("Taken back.")

    def _save_as(self, name: str) -> None:
        if name and not (self._file and self._file.path == Path(name)):
            self._file = SaveFile(Path(name), overwrite=False)
        if self._file is None:
            raise InputError("name a file, as in: save game.txt")
        self._save()
        print("Not saved." if self._file.failure else f"Saved in {self._file.path}.")

    def _save(self) -> None:
        if self._file and self._session.games:
            self._file.write(self._session)

    def _leave(self) -> None:
        self._save()
        if self._file is None or not self._session.games:
            return
        if self._file.failure:
            print("", *map(printable, self._file.text(self._session).split("\n")), sep="\n")
            raise InputError(f"{self._file.failure}; the record is printed above instead")
        command = ["fool", "play", "--save", self._file.path]
        opponents = [name for name in self._session.players if name != YOU]
        if not all(map(is_harmless, opponents)):  # A file alone never runs the user's code.
            command += ["--opponents", *opponents]
        print(f"\nSaved. To go on: {shell_command(*command)}")
