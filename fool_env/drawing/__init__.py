"""Pictures and text of a game or a view."""
