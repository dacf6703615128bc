"""Seconds on a monotonic clock that goes on counting while the host is suspended."""

import sys
import time
from collections.abc import Callable
from functools import partial

Clock = Callable[[], float]

now: Clock
if hasattr(time, "CLOCK_BOOTTIME"):
    now = partial(time.clock_gettime, time.CLOCK_BOOTTIME)
elif sys.platform == "darwin":
    # This one counts sleep on macOS, and time.monotonic does not.
    now = partial(time.clock_gettime, time.CLOCK_MONOTONIC)
else:
    now = time.monotonic
