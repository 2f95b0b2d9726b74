"""A game or a view as text."""

from fool_env.game import Game, View


def describe(table: Game | View) -> str:
    hands = table.hands if isinstance(table, Game) else table.known_hands
    lines = [f"Trumps: {table.trump}   Stock: {table.stock_size}"]
    if table.phase == "ring":
        lines.append(
            f"Ring: {' '.join(table.ring)}   Centre: {table.centre}   Drawn: {table.drawn}"
        )
    elif table.lead:
        lines.append(f"Lead: {' '.join(table.lead)}   Answers: {' '.join(table.answers)}")
    lines += [f"Seat {seat}: {' '.join(hand)}" for seat, hand in enumerate(hands)]
    lines.append(f"Ending: {table.ending}" if table.is_over else f"To act: {table.current_player}")
    return "\n".join(lines)
