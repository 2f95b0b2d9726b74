"""The policy network: its inputs, its compiled forward pass, and its files."""
