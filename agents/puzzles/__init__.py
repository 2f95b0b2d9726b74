"""Positions from real games with the exact value of every action, and a player's score on them."""

from agents.puzzles.scoring import MissedPuzzle, PuzzleScore, puzzle_score

__all__ = ["MissedPuzzle", "PuzzleScore", "puzzle_score"]
