"""Settings for all tests."""

import os
import signal

from hypothesis import HealthCheck, settings

# Tests run side by side, and tiny networks gain nothing from more threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A background job ignores Ctrl-C, and `nohup` a closed terminal. The tests send both.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

# The same examples in every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
