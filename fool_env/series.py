"""A series of games, in which the loser deals the next."""

from fool_env.engine.dealing import next_dealer
from fool_env.errors import InputError
from fool_env.game import Game, dealt_state, game_at
from fool_env.rules import Rules, checked_rules
from fool_env.seeds import new_rng


class Series:
    """Games in which the loser deals the next. Call `next_game`, play it to its end, and repeat.

    Args:
        rules: Of every game. By default `Rules()`.
        seed: Makes the deals reproducible.

    Attributes:
        games: The games dealt so far.
    """

    def __init__(self, rules: Rules | None = None, seed: int | None = None) -> None:
        self.rules = checked_rules(rules)
        self.games: list[Game] = []
        # Without a seed the first game draws one, so that copies made before it differ.
        self._rng = None if seed is None else new_rng(seed)

    def next_game(self) -> Game:
        """Deal a game. The first dealer is drawn by lot."""
        if self.games and not self.games[-1].is_over:
            raise InputError("the last game of the series is not over yet")
        if self._rng is None:
            self._rng = new_rng(None)
        dealer = next_dealer(self.games[-1]._state) if self.games else None
        state = dealt_state(self.rules, self._rng, dealer=dealer)
        self.games.append(game_at(self.rules, state))
        return self.games[-1]

    @property
    def losses(self) -> tuple[int, ...]:
        """By seat, the games lost so far."""
        seats = range(self.rules.players)
        return tuple(sum(game.returns[seat] < 0 for game in self.games) for seat in seats)
