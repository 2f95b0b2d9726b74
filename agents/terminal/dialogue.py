"""A sitting in a terminal: it prints the game, and reads moves and commands."""

import re
from collections.abc import Sequence
from pathlib import Path

from agents.process.shell import shell_command
from agents.process.streams import flush_output
from agents.sitting import words
from agents.sitting.lessons import Lesson, lessons
from agents.sitting.names import YOU, short_names
from agents.sitting.sitting import Sitting
from agents.terminal.console import Console
from agents.terminal.entries import actions_for, as_typed
from agents.terminal.saving import SaveFile
from fool_env import InputError, Record
from fool_env.cards import split_words
from fool_env.drawing.text import result, table_lines
from fool_env.errors import shown, suggestion
from fool_env.turns import turn_goes_on

_COMMANDS = ("hint", "undo", "table", "rules", "help", "save", "quit")
_SHORT = {"h": "hint", "u": "undo", "?": "help", "q": "quit", "exit": "quit"}
_HELP = """\
  7h, 10s, qd   a card: its rank, then s(pades), h(earts), d(iamonds) or c(lubs)
  7h 7s qd      a whole lead, or answers to the led cards in the order shown
  take          pick up the led card; `take all` picks up the rest too
  hint          ask for a good move
  undo          take back your last choice
  table         show the table again
  rules         read the rules
  save FILE     keep the games in a file, from now on
  quit          stop"""


class _Quit(Exception):
    """The person has had enough."""


class Dialogue:
    """`saved` holds the records of the games that the sitting starts with."""

    def __init__(
        self, sitting: Sitting, console: Console, saved: Sequence[Record], file: SaveFile | None
    ) -> None:
        self._sitting, self._console, self._file = sitting, console, file
        self._records = list(saved)
        if saved and not sitting.game.is_over:  # Finished games keep the names of who played them.
            self._records[-1] = sitting.record(sitting.game)
        self._told = 0  # How many turns of this game have been printed.
        self._untaught = [] if saved else lessons(sitting.rules)

    def run(self) -> None:
        try:
            self._welcome()
            while True:
                self._play_on()
                if self._sitting.game.is_over:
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
        sitting = self._sitting
        kinds = short_names(sorted(set(sitting.players) - {YOU}))
        print(f"Round Fool for {sitting.rules.players}, against {', '.join(kinds)}.")
        if sitting.games:
            print(f"Taking up game {len(sitting.games)}. {sitting.score()}")
            self._told = max(0, len(sitting.log) - sitting.rules.players)
        self._teach(self._new_lessons("ring"))
        self._console.explain(
            "Type a card as 7h, 10s or qd. You can also type hint, undo, rules, help or quit. "
            "A move without a choice plays itself."
        )
        if sitting.games:
            print()
        else:
            self._deal()

    def _new_lessons(self, phase: str) -> list[Lesson]:
        due = [lesson for lesson in self._untaught if phase in lesson.phases]
        self._untaught = [lesson for lesson in self._untaught if lesson not in due]
        return due

    def _teach(self, due: Sequence[Lesson]) -> None:
        self._console.explain(*(f"{lesson.title.upper()}. {lesson.text}" for lesson in due))

    def _deal(self) -> None:
        sitting = self._sitting
        sitting.deal()
        game, self._told = sitting.game, 0
        self._records.append(sitting.record(game))
        self._save()
        print(f"\nGame {len(sitting.games)}. {sitting.names[game.dealer]} dealt.")
        print(self._console.dress(f"Ring: {' '.join(game.ring)}   Centre: {game.centre}"))

    def _play_on(self) -> None:
        self._save_and_tell()
        for _ in self._sitting.play_on():
            if not turn_goes_on(self._sitting.game):
                self._save_and_tell()
        self._save()

    def _save_and_tell(self) -> None:
        self._save()
        for lines in self._sitting.log[self._told :]:
            print(*lines, sep="\n")
            flush_output()  # Nobody plays on at a terminal that has gone.
            self._told += 1
        if due := self._new_lessons(self._sitting.game.phase):
            self._teach(due)
            print()

    def _show_table(self) -> None:
        sitting = self._sitting
        print("", *table_lines(sitting.view, sitting.names, self._console.card), sep="\n")

    def _question(self) -> str:
        game = self._sitting.game
        cards = [name for name in map(game.action_name, game.legal_actions()) if name != "pass"]
        if game.phase == "ring":
            return f"Your {game.drawn} beats {' '.join(cards)}. Which do you capture?"
        if game.phase == "defence":
            return f"Beat {game.to_answer} with {' or '.join(cards)}, or type take."
        if game.lead:
            return f"Add the rest of your lead, from {' '.join(cards)}."
        return words.leads(game)

    def _ask_for_move(self) -> None:
        self._show_table()
        before = self._sitting.game.history
        while self._sitting.game.history == before:
            print(self._console.dress(self._question()))
            entry = self._console.ask("> ")
            try:
                if not self._obey(entry):
                    self._move(split_words(entry))
            except InputError as error:
                self._refuse(error)

    def _refuse(self, error: InputError) -> None:
        print(self._console.dress(f"No: {words.with_full_stop(words.refusal(error))}"))

    def _move(self, typed: list[str]) -> None:
        known = (*_COMMANDS, "take", "pass")
        word = " ".join(typed).lower()
        if re.fullmatch("[a-z]{3,}", word) and word not in known:
            raise InputError(f"{shown(word)} is no card or command; {suggestion(word, known)}")
        if typed:
            self._sitting.play(actions_for(self._sitting.game, typed))

    def _ask_for_more(self) -> None:
        sitting = self._sitting
        self._show_table()
        print(words.outcome(sitting.view), result(sitting.game, sitting.names))
        print(sitting.score())
        while sitting.game.is_over:
            entry = self._console.ask("Another game? (yes or no) ")
            if entry.lower() in ("n", "no", "нет"):
                raise _Quit
            try:
                if entry.lower() in ("", "y", "yes", "да"):
                    self._deal()
                elif not self._obey(entry):
                    raise InputError("this game is over; type yes, no or undo")
            except InputError as error:
                self._refuse(error)

    def _obey(self, entry: str) -> bool:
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
            case "table":
                self._show_table()
            case "save":
                self._save_as(rest.strip())
            case "help":
                print(_HELP)
            case "rules":
                self._teach(lessons(self._sitting.rules))
                print()
        return True

    def _hint(self) -> None:
        hint = self._sitting.hint()
        entry = as_typed(self._sitting.game, hint.actions)
        print(self._console.dress(f"Hint: {entry} ({hint.grounds})."))

    def _undo(self) -> None:
        sitting = self._sitting
        sitting.undo()
        self._records[-1] = sitting.record(sitting.game)
        self._told = len(sitting.log)
        print("Taken back.")

    def _save_as(self, name: str) -> None:
        if name and not (self._file and self._file.path == Path(name)):
            if "\0" in name:
                raise InputError(f"{shown(name)} is not a file's name")
            self._file = SaveFile(Path(name), overwrite=False)
        if self._file is None:
            raise InputError("name a file, as in: save game.txt")
        self._save()
        print("Not saved." if self._file.failure else f"Saved in {self._file.path}.")

    def _save(self) -> None:
        if self._file and self._records:
            self._file.write(self._records)

    def _leave(self) -> None:
        self._save()
        if self._file is None or not self._records:
            return
        if self._file.failure:
            print(f"\n{self._file.text(self._records)}")
            raise InputError(f"{self._file.failure}; the record is printed above instead")
        print(f"\nSaved. To go on: {shell_command('fool', 'play', '--save', self._file.path)}")
