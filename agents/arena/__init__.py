"""Compare players on duplicate deals, with intervals. All evaluation goes through here."""

from agents.arena.api import match

__all__ = ["match"]
