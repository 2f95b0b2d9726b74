"""A real package, because RLCard installs a top-level `tests` that would shadow a plain folder."""
