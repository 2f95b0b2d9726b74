"""Positions from real games with the exact value of every action, and a player's score on them."""
