"""The shipped players, a file each, and the adapters that make a player of something else."""
