"""A person against programs, for a series of games."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from agents.analysis import Judge
from agents.process.shell import shell_command
from agents.process.streams import flush_output
from agents.terminal import lessons
from agents.terminal.console import Console, short_names
from agents.terminal.entries import actions_for, as_typed
from agents.terminal.saving import SaveFile
from agents.terminal.story import tell
from fool_env import Game, InputError, Record, Rules, Series
from fool_env.cards import split_words
from fool_env.compiled import state_of
from fool_env.drawing.text import counted, result, table_lines
from fool_env.errors import shown, suggestion
from fool_env.roster import Roster
from fool_env.seeds import new_rng, seed_word
from fool_env.specs import seated_player
from fool_env.turns import turn_goes_on, turns

YOU = "You"
_HINT_SECONDS = 0.5
_COMMANDS = ("hint", "undo", "table", "rules", "help", "save", "quit")
_SHORT = {"h": "hint", "u": "undo", "?": "help", "q": "quit", "exit": "quit"}


class _Quit(Exception):
    """The person has had enough."""


class Sitting:
    """`players` has a name for each seat: YOU, or one that `agents.make` takes."""

    def __init__(
        self,
        rules: Rules,
        players: Sequence[str],
        saved: Sequence[Record],
        seed: int | None,
        file: SaveFile | None,
    ) -> None:
        self._players, self._names = players, short_names(players)
        self._seat, self._seed, self._file = players.index(YOU), seed_word(seed), file
        self._opponents = {
            seat: Roster([seated_player(name, self._seed_for(seat))], rules)
            for seat, name in enumerate(players)
            if seat != self._seat
        }
        self._series = Series(rules, self._seed)
        self._series.games += [record.game for record in saved]
        self._records = list(saved)
        if saved and not self._game.is_over:  # Finished games keep the names of who played them.
            self._records[-1] = Record(self._game, players)
        self._console, self._judge = Console(), Judge(_HINT_SECONDS)
        self._told = 0  # How many turns of this game have been told.
        self._knows_bouts = bool(saved)

    @property
    def _game(self) -> Game:
        return self._series.games[-1]

    def _seed_for(self, *place: int) -> int:
        """Chance depends on the place in the series, so a break or an undo changes nothing."""
        sequence = np.random.SeedSequence(self._seed, spawn_key=place)
        return int(sequence.generate_state(1, np.uint64)[0])

    def run(self) -> None:
        try:
            self._welcome()
            while True:
                self._play_on()
                if self._game.is_over:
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
        rules, games = self._series.rules, self._series.games
        kinds = short_names(sorted(set(self._players) - {YOU}))
        print(f"Round Fool for {rules.players}, against {', '.join(kinds)}.")
        if games:
            print(f"Taking up game {len(games)}. {self._score()}")
            self._told = max(0, sum(1 for _ in turns(self._game)) - rules.players)
        else:
            self._console.explain(lessons.goal(rules), lessons.ring(rules))
        self._console.explain(
            "Type a card as 7h, 10s or qd. You can also type hint, undo, rules, help or quit. "
            "A move without a choice plays itself."
        )
        if games:
            print()
        else:
            self._deal()

    def _deal(self) -> None:
        games = self._series.games
        series = Series(self._series.rules, self._seed_for(len(games), 0) if games else self._seed)
        series.games = games
        game, self._told = series.next_game(), 0
        self._records.append(Record(game, self._players))
        self._save()
        print(f"\nGame {len(games)}. {self._names[game.dealer]} dealt.")
        print(self._console.dress(f"Ring: {' '.join(game.ring)}   Centre: {game.centre}"))

    def _has_choice(self, game: Game) -> bool:
        return game.current_player == self._seat and len(game.legal_actions()) > 1

    def _play_on(self) -> None:
        """Make and tell the moves up to the person's next choice."""
        game = self._game
        while True:
            if not turn_goes_on(game) or self._has_choice(game):
                self._save()
                self._tell()
            if game.current_player is None or self._has_choice(game):
                return
            if game.current_player == self._seat:
                game.step(game.legal_actions()[0])
            else:
                rng = new_rng(self._seed_for(len(self._series.games), len(game.history), 0))
                game.step(self._opponents[game.current_player].choose(0, state_of(game), rng))

    def _tell(self) -> None:
        for turn in islice(turns(self._game), self._told, None):
            if turn_goes_on(turn.after):
                break
            print(*tell(turn, self._names, self._console.card), sep="\n")
            flush_output()  # Nobody plays on at a terminal that has gone.
            self._told += 1
            if turn.after.phase == "lead" and not self._knows_bouts:
                self._knows_bouts = True
                self._console.explain(lessons.bouts(self._series.rules))
                print()

    def _show_table(self) -> None:
        view = self._game.view(self._seat)
        print("", *table_lines(view, self._names, self._console.card), sep="\n")

    def _question(self) -> str:
        game = self._game
        cards = " ".join(n for n in map(game.action_name, game.legal_actions()) if n != "pass")
        if game.phase == "ring":
            return f"Your {game.drawn} beats {cards}. Which do you capture?"
        if game.phase == "defence":
            return f"Beat {game.to_answer} with {cards.replace(' ', ' or ')}, or type take."
        if game.lead:
            return f"Add the rest of your lead, from {cards}."
        return lessons.leads(game)

    def _ask_for_move(self) -> None:
        self._show_table()
        before = self._game.history
        while self._game.history == before:
            print(self._console.dress(self._question()))
            entry = self._console.ask("> ")
            try:
                if not self._obey(entry):
                    self._move(split_words(entry))
            except InputError as error:
                self._refuse(error)

    def _refuse(self, error: InputError) -> None:
        reason = str(error).partition(" (legal:")[0]  # The question lists the choices again.
        reason = reason.replace(f"seat {self._seat} does not", "you do not")
        reason = reason.removeprefix("cannot play pass: ") + "." * (not reason.endswith("?"))
        print(self._console.dress(f"No: {reason}"))

    def _move(self, words: list[str]) -> None:
        known = (*_COMMANDS, "take", "pass")
        word = " ".join(words).lower()
        if re.fullmatch("[a-z]{3,}", word) and word not in known:
            raise InputError(f"{shown(word)} is no card or command; {suggestion(word, known)}")
        for action in actions_for(self._game, words) if words else ():
            self._game.step(action)

    def _ask_for_more(self) -> None:
        game = self._game
        self._show_table()
        yours = game.returns[self._seat]
        verdict = "You lost. " * (yours < 0) + "You won! " * (yours > 0)
        print(f"{verdict}{result(game, self._names)}\n{self._score()}")
        while self._game is game and game.is_over:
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

    def _score(self) -> str:
        played = sum(game.is_over for game in self._series.games)
        losses = zip(self._names, self._series.losses, strict=True)
        score = ", ".join(f"{name} ({lost})" for name, lost in losses)
        return f"Losses after {counted(played, 'game')}: {score}."

    def _obey(self, entry: str) -> bool:
        """Carry out the entry if it is a command."""
        word, _, rest = entry.lstrip("\ufeff").partition(" ")
        command, rules = _SHORT.get(word.lower(), word.lower()), self._series.rules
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
                print(lessons.COMMANDS)
            case "rules":
                parts = (lessons.goal, lessons.ring, lessons.bouts, lessons.endings)
                self._console.explain(*(part(rules) for part in parts))
                print()
        return True

    def _hint(self) -> None:
        if self._game.is_over:
            raise InputError("the game is over")
        actions, value = self._judge.advise(self._game)
        if value is None:
            reason = "an estimate, by search"
        elif value < 0:
            reason = "solved: you lose against best play, so hope for a slip"
        else:
            reason = f"solved: it {'wins' if value else 'draws'} against best play"
        print(self._console.dress(f"Hint: {as_typed(self._game, actions)} ({reason})."))

    def _undo(self) -> None:
        earlier = self._game.clone()
        while earlier.history:
            earlier.undo()
            if self._has_choice(earlier) and not (earlier.phase == "lead" and earlier.lead):
                self._series.games[-1] = earlier
                self._records[-1] = Record(earlier, self._players)
                self._told = sum(not turn_goes_on(turn.after) for turn in turns(earlier))
                print("Taken back.")
                return
        raise InputError("you have made no choice in this game yet")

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
