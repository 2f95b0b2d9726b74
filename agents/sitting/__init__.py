"""A person against programs: what `fool play` and the play widget share. Start at `sitting.py`."""
