"""A real package, because Pgx installs a top-level `tests` that would shadow a plain folder."""
