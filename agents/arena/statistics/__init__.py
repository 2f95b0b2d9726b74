"""From finished games to rates, ratings and tests, each with its interval."""
