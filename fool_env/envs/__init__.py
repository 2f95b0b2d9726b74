"""Adapters from the engine to PettingZoo, Gymnasium and plain arrays. They only translate."""
