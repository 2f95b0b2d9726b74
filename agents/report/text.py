"""Estimates and rules in words, for every kind of result."""

import math
from collections.abc import Mapping
from typing import Any

from agents.report.intervals import Estimate

_UNITS = ((1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns"))


def figure(estimate: Estimate, spec: str, scale: float = 1, unit: str = "") -> str:
    """Such as "11.2% [9.9, 12.6]"."""
    if math.isnan(estimate.value):
        return "-"
    value, low, high = estimate.value * scale, estimate.low * scale, estimate.high * scale
    return f"{value:{spec}}{unit} [{low:{spec}}, {high:{spec}}]"


def percent(share: Estimate) -> str:
    """An exact share has no interval."""
    if share.low == share.high:
        return f"{share.value:.2%}"
    is_narrow = share.high - share.low < 0.005
    return figure(share, "z.2f" if is_narrow else "z.1f", 100, "%")


def duration(seconds: Estimate) -> str:
    size, unit = next((pair for pair in _UNITS if seconds.value >= pair[0]), _UNITS[-1])
    spec = ".1f" if seconds.value < 100 * size else ".0f"
    return figure(seconds, spec, 1 / size, f" {unit}")


def conditions(rules: Mapping[str, Any], intervals: str = "by deal") -> list[str]:
    """The rules, and how to read fool rates under them."""
    even = 1 / rules["players"]
    return [
        "Rules: " + ", ".join(f"{key}={value}" for key, value in rules.items()) + ".",
        f"Brackets are 95% intervals, {intervals}. Equal players have a fool rate of {even:.1%}.",
    ]
