"""Bouts between two open hands: their moves, a network that values them, and its lookahead."""
