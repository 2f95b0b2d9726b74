"""Who plays which deals, and playing them. Start at `plan.py`, then `host.py`."""
