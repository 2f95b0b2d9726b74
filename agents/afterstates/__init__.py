"""Two open hands: networks that value the position after a move, and the moves that they choose."""
