"""Timing, and rows that stand beside their reference."""

import statistics
import time
from collections.abc import Callable, Sequence


def milliseconds(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - start) * 1000


def _line(title: str, median: str, p90: str, rest: str) -> None:
    print(f"{title:<52}{median:>17}{p90:>17}  {rest}".rstrip(), flush=True)


def heading(title: str) -> None:
    print()
    _line(title, "median", "p90", "")


def row(title: str, samples: Sequence[float], unit: str = "ms", remark: str = "") -> None:
    p90 = statistics.quantiles(samples, n=10, method="inclusive")[-1] if len(samples) > 1 else samples[0]
    _line(f"  {title}", f"{statistics.median(samples):,.1f} {unit}", f"{p90:,.1f} {unit}", remark)


def ratio(samples: Sequence[float], reference: Sequence[float], at_most: float | None = None) -> str:
    """Of the medians, as a row's remark."""
    value = statistics.median(samples) / statistics.median(reference)
    if at_most is None:
        return f"{value:.2f} x"
    return f"{value:.2f} x (target {at_most}: {'met' if value <= at_most else 'MISSED'})"
