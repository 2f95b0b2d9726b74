"""`fool analyse`: mark the mistakes in a record, and give the better moves."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import islice

from tqdm import tqdm

from agents.cli.arguments import add_record, add_search_model, chosen_record, search_model
from agents.evaluation.analysis import SECONDS, Judge, Verdict, costliest, reason_for_loss, verdicts
from agents.play.console import Console
from agents.report.words import points_lost, short_names, turn_text
from fool_env.display import counted
from fool_env.drawing.text import result
from fool_env.errors import positive_number
from fool_env.turns import Turn, turns

_KEY = """\
Values are the mover's expected return before the turn; the only fool gets -1.
"exact" is proved by the solver. "estimate" comes from search, and may be wrong."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_record(parser)
    parser.add_argument(
        "--seconds",
        type=float,
        default=SECONDS,
        metavar="S",
        help=f"time for each run of the solver or the search (default: {SECONDS})",
    )
    add_search_model(parser, "the estimates")


def _outcome(value: float) -> str:
    if value == 0:
        return "a draw"
    return "a win" if value > 0 else "a loss"


def _mistakes(turn: Turn, judged: Sequence[Verdict], console: Console) -> Iterator[str]:
    for index, verdict in enumerate(judged):
        if not verdict.mistake:
            continue
        better = Turn(turn.seat, turn.actions[:index] + verdict.better, turn.before, turn.after)
        if verdict.exact:
            after = _outcome(round(verdict.value - verdict.loss, 6))
            cost = f"?? Mistake (exact): it turns {_outcome(verdict.value)} into {after}."
        else:
            points = points_lost(verdict.loss, turn.before.rules)
            cost = f"?  Likely mistake (estimate): it costs about {points}."
        yield cost
        yield f"   Better: {turn_text(better, console.card)}."


def _summary(name: str, judged: Sequence[Verdict]) -> str:
    proved = sum(verdict.mistake and verdict.exact for verdict in judged)
    likely = sum(verdict.mistake for verdict in judged) - proved
    return f"{name}: {counted(proved, 'mistake')} proved, {likely} more estimated."


def run(arguments: argparse.Namespace) -> None:
    seconds = positive_number("--seconds", arguments.seconds)
    record, heading = chosen_record(arguments)
    game, console, names = record.game, Console(), short_names(record.players)
    judge = Judge(game.rules, seconds, **search_model(arguments))
    print(heading, _KEY, "", "Turn  Value", sep="\n")
    judged: list[Verdict] = []
    stream = verdicts(game, judge)
    with tqdm(total=len(game.history), unit="step", leave=False, disable=None) as progress:
        for number, turn in enumerate(turns(game), 1):
            steps = list(islice(stream, len(turn.actions)))
            judged += steps
            value = f"{steps[0].value:+.2f} {'exact' if steps[0].exact else 'estimate':<8}"
            played = f"{names[turn.seat]} {turn_text(turn, console.card)}"
            progress.write(f"{number:>4}  {value}  {played}.")
            for line in _mistakes(turn, steps, console):
                progress.write(f"      {line}")
            progress.update(len(steps))
    if record.forfeit is not None:
        print(f"\n{names[record.forfeit]} named no legal move here, and so is the fool.")
    else:
        print(f"\n{result(game, names) if game.is_over else 'The game is unfinished.'}")
    for seat, name in enumerate(names):
        print(_summary(name, [verdict for verdict in judged if verdict.seat == seat]))
        if game.is_over and game.returns[seat] < 0:
            worst = costliest(judged, seat, game.rules)
            print(f"  {reason_for_loss(game, worst, console.card)}")
