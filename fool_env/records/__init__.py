"""Games and positions as text that a person can read and type."""

from fool_env.records.record import Record

__all__ = ["Record"]
