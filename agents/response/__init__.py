"""A best response by search, against a player that it may ask what it would do."""
