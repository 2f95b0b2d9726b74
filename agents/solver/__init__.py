"""Exact values in phase 2, once two players hold cards and no stock is in play."""

from agents.solver.prover import Prover, Question
from fool_env.compiled import state_of
from fool_env.errors import InputError, positive_number, shown, whole_number
from fool_env.game import Game
from fool_env.table import Table


def why_unsolvable(table: Table) -> str | None:
    """The reason that a game or a view has no exact value, or None if it has one."""
    holders = sum(
        bool(size) or seat in (table.attacker, table.defender)
        for seat, size in enumerate(table.hand_sizes)
    )
    if table.is_over:
        return "the game is over"
    if table.phase == "ring":
        return "it is still in the ring, where the stock decides by chance"
    if holders > 2:
        return f"{holders} players hold cards, and the solver needs exactly two"
    if table.rules.stock == "refill" and table.stock_size:
        return f"the stock is still in play, with {table.stock_size} hidden cards"
    return None


def cards_in_play(table: Table) -> int:
    """In hands, or on the table and not yet beaten."""
    return sum(table.hand_sizes) + len(table.lead) - sum(a != "pass" for a in table.answers)


def _prover(game: Game, seconds: float | None, nodes: int | None) -> Prover:
    if not isinstance(game, Game):
        raise InputError(f"the solver takes a Game, such as view.sample(rng), not {shown(game)}")
    if reason := why_unsolvable(game):
        raise InputError(f"cannot solve this game: {reason}")
    return Prover(
        None if seconds is None else positive_number("seconds", seconds),
        None if nodes is None else whole_number("nodes", nodes, 1),
    )


def solve(game: Game, *, seconds: float | None = None, nodes: int | None = None) -> int | None:
    """The result of best play for the player to move: 1, 0 or -1.

    None means unknown: the budget ran out. Without a budget it runs until it knows, or Ctrl-C.
    """
    prover = _prover(game, seconds, nodes)
    question = Question(state_of(game))
    prover.settle([question])
    return question.value


def action_values(
    game: Game, *, seconds: float | None = None, nodes: int | None = None
) -> dict[int, int | None]:
    """What `solve` gives the player to move after each legal action. They share the budget."""
    prover, seat = _prover(game, seconds, nodes), game.current_player or 0
    after = {action: game.clone() for action in game.legal_actions()}
    for action, child in after.items():
        child.step(action)
    questions = {a: Question(state_of(child)) for a, child in after.items() if not child.is_over}
    prover.settle(list(questions.values()))

    def value(action: int, child: Game) -> int | None:
        if child.is_over:
            return (child.returns[seat] > 0) - (child.returns[seat] < 0)
        found = questions[action].value
        return found if found is None or child.current_player == seat else -found

    return {action: value(action, child) for action, child in after.items()}
