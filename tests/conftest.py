"""Settings for all tests."""

import os

from hypothesis import HealthCheck, settings

# Tests run side by side, and tiny networks gain nothing from more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The same examples in every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
