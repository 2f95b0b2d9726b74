"""The whole game with two players, ring included: exact values, perfect play and best responses."""
