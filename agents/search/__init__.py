"""The player `search`: the solver where it reaches, and tree search elsewhere."""
