"""One person's series of games: the deals, the other seats' moves, undo, hints and the log."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.analysis import Judge
from agents.players.search import Search
from agents.report.words import YOU, narrate, short_names
from fool_env import Game, InputError, Record, Rules, Series, View
from fool_env.cards import card_label
from fool_env.display import counted
from fool_env.drawing.text import ShowCard
from fool_env.players.names import name_of
from fool_env.players.roster import Seat, seats_for
from fool_env.records.record import continued
from fool_env.seeds import new_rng, seed_word
from fool_env.turns import rewound, turn_goes_on, turns

HINT_SECONDS = 0.5
_MOVE, _HINT = 0, 1  # Hints have their own random numbers, so asking for one changes no game.


class Hint(NamedTuple):
    actions: tuple[str, ...]
    """The steps that finish this capture, lead or defence."""
    reason: str


def seated(opponents: Sequence[Any], seats: int, seat: int, setting: str) -> list[Any]:
    """YOU in this seat, and one opponent in all the others, or one in each."""
    if len(opponents) not in (1, seats - 1) or YOU in map(name_of, opponents):
        counts = f"one opponent, or all {seats - 1}" if seats > 2 else "one opponent"
        raise InputError(f"with {seats} players, {setting} names {counts}, other than {YOU}")
    others = list(opponents) * (seats - 1) if len(opponents) == 1 else opponents
    return [*others[:seat], YOU, *others[seat:]]


def _judges_hint(judge: Judge, game: Game) -> Hint:
    actions, value = judge.advise(game)
    if value is None:
        guide = "" if judge.model is None else f" over {judge.model}"
        return Hint(actions, f"an estimate, by search{guide}")
    if value < 0:
        return Hint(actions, "solved: you lose against best play, so hope for a slip")
    return Hint(actions, f"solved: it {'wins' if value else 'draws'} against best play")


def _players_hint(seat: Seat, game: Game, seed: int) -> Hint:
    if isinstance(search := seat.player, Search):  # Its own moves count on weak opponents.
        seat = Seat(SimpleNamespace(act=search.hint, reseed=search.reseed), game.rules)
    trial, rng = game.clone(), new_rng(seed)
    actions: list[int] = []
    while not actions or (trial.phase == game.phase and turn_goes_on(trial)):
        actions.append(seat.choose(trial, rng))
        trial.step(actions[-1])
    return Hint(tuple(map(game.action_name, actions)), "the adviser's choice")


class Session:
    """Call `deal`, then `play_on` and `play` in turn until the game is over.

    Args:
        rules: The rules of every game.
        players: By seat, YOU or anything that `agents.make` takes.
        show: How the log writes a card.
        earlier: The games or records so far, which are copied. Play goes on in the last one.
        seed: Fixes the deals and the players' random choices.
        adviser: The player or the `Judge` that gives hints. None means the usual `Judge`.
        resumable: Seed each deal by its number in the series, so that a resumed series has the
            same deals. Otherwise the deals are those of `Series(rules, seed)`.
    """

    def __init__(
        self,
        rules: Rules,
        players: Sequence[Any],
        show: ShowCard = card_label,
        *,
        earlier: Sequence[Game | Record] = (),
        seed: int | None = None,
        adviser: Any = None,
        resumable: bool = False,
    ) -> None:
        self.rules = rules
        self.players = tuple(map(name_of, players))
        self.names = short_names(self.players)
        self.seat = self.players.index(YOU)
        self.log: list[list[str]] = []
        """The lines that tell each whole turn of the present game."""
        self._show, self._seed = show, seed_word(seed)
        self._opponents, self._adviser = self._seat_players(players, adviser)
        self._series, self._resumable = Series(rules, self._seed), resumable
        self._loaded = {index: old for index, old in enumerate(earlier) if isinstance(old, Record)}
        for old in earlier:
            self.games.append((old.game if isinstance(old, Record) else old).clone())
        if self.games:
            self._extend_log()

    def _seat_players(
        self, players: Sequence[Any], adviser: Any
    ) -> tuple[dict[int, Seat], Seat | Judge]:
        """The opponents by seat, and the adviser. No object gets two of these jobs."""
        if adviser is None:
            adviser = Judge(self.rules, HINT_SECONDS)
        specs = {seat: player for seat, player in enumerate(players) if seat != self.seat}
        if not isinstance(adviser, Judge):
            specs[self.seat] = adviser
        made = seats_for([*specs.values()], self.rules, [self._seed_for(seat) for seat in specs])
        seats = dict(zip(specs, made, strict=True))
        return seats, seats.pop(self.seat, adviser)

    @property
    def games(self) -> list[Game]:
        return self._series.games

    @property
    def game(self) -> Game:
        return self.games[-1]

    @property
    def view(self) -> View:
        return self.game.view(self.seat)

    @property
    def can_undo(self) -> bool:
        return self._last_choice() is not None

    def record(self, index: int = -1) -> Record:
        """A copy of one game. A loaded one keeps its comments, and its names unless played on."""
        game, loaded = self.games[index], self._loaded.get(index % len(self.games))
        if loaded is None:
            return Record(game.clone(), self.players)
        is_open = game is self.game and not game.is_over
        is_played_on = is_open or game.history != loaded.game.history
        return continued(loaded, game.clone(), self.players if is_played_on else loaded.players)

    def score(self) -> str:
        played = sum(game.is_over for game in self.games)
        losses = zip(self.names, self._series.losses, strict=True)
        score = ", ".join(f"{name} ({lost})" for name, lost in losses)
        return f"Losses after {counted(played, 'game')}: {score}."

    def deal(self) -> None:
        """Start the next game. The first is the one that `Game(rules, seed)` deals."""
        if self._resumable and (games := self.games):
            self._series = Series(self.rules, self._seed_for(len(games), 0))
            self._series.games += games
        self._series.next_game()
        self.log = []

    def play(self, actions: Iterable[int | str]) -> None:
        """Make the person's steps."""
        for action in actions:
            self._check_turn()
            self._step(action)

    def play_on(self) -> Iterator[int]:
        """Make and yield the others' steps and the forced ones, up to the person's next choice."""
        game = self.game
        while game.current_player is not None and not self._has_choice(game):
            if game.current_player == self.seat:
                action = game.legal_actions()[0]
            else:
                rng = new_rng(self._seed_here(_MOVE))
                action = self._opponents[game.current_player].choose(game, rng)
            self._step(action)
            yield action

    def undo(self) -> None:
        """Go back to the person's last choice. A lead is taken back as a whole."""
        earlier = self._last_choice()
        if earlier is None:
            raise InputError("you have made no choice in this game yet")
        while len(self.game.history) > earlier:
            self.game.undo()
        self.log = []
        self._extend_log()

    def hint(self) -> Hint:
        self._check_turn()
        if isinstance(self._adviser, Judge):
            return _judges_hint(self._adviser, self.game)
        return _players_hint(self._adviser, self.game, self._seed_here(_HINT))

    def _seed_for(self, *place: int) -> int:
        """A seed for this place in the series. It is the same after a resume or an undo."""
        sequence = np.random.SeedSequence(self._seed, spawn_key=place)
        return int(sequence.generate_state(1, np.uint64)[0])

    def _seed_here(self, purpose: int) -> int:
        return self._seed_for(len(self.games), len(self.game.history), purpose)

    def _check_turn(self) -> None:
        if self.game.is_over:
            raise InputError("the game is over")
        if self.game.current_player != self.seat:
            raise InputError("it is not your turn")

    def _has_choice(self, game: Game) -> bool:
        return game.current_player == self.seat and len(game.legal_actions()) > 1

    def _last_choice(self) -> int | None:
        """How many steps came before the person's last choice, or None if there was none."""
        game, last = rewound(self.game), None
        for steps, action in enumerate(self.game.history):
            within_lead = game.phase == "lead" and turn_goes_on(game)
            if self._has_choice(game) and not within_lead:
                last = steps
            game.step(action)
        return last

    def _step(self, action: int | str) -> None:
        self.game.step(action)
        if not turn_goes_on(self.game):
            self._extend_log()

    def _extend_log(self) -> None:
        for turn in islice(turns(self.game), len(self.log), None):
            if not turn_goes_on(turn.after):
                self.log.append(list(narrate(turn, self.names, self._show)))
