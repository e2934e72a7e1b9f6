"""Time, memory and Markdown tables."""

import ctypes
import gc
import platform
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

_LIBRARIES = "numba numpy scikit-learn scikit-learn-intelex ydf onnxruntime lightgbm xgboost-cpu"


def best_time(work: Callable[[], Any], budget: float = 0.3) -> tuple[float, Any]:
    """Repeat `work` until `budget` seconds are spent; return its best time and its last result."""
    times = []
    while sum(times) < budget and len(times) < 2000:
        result = None
        start = perf_counter()
        result = work()
        times.append(perf_counter() - start)
    return min(times), result


def best_in_turns(
    works: dict[str, Callable[[], Any]], budget: float
) -> tuple[dict[str, float], dict[str, Any]]:
    """Return each one's best time over three turns of `budget` seconds, and its result.

    The machine's slow spells outlast a turn, so one turn each would favour the lucky. A call of
    over a second averages them out, and gets one.
    """
    times, results = dict.fromkeys(works, np.inf), {}
    for turn in range(3):
        for name, work in works.items():
            if turn == 0 or times[name] < 1:
                seconds, results[name] = best_time(work, budget)
                times[name] = min(times[name], seconds)
    return times, results


def with_peak_memory(work: Callable[[], Any]) -> tuple[float, Any]:
    """Return how many MB `work` adds to the process at its peak (Linux only), and its result."""
    if sys.platform != "linux":
        return np.nan, work()
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _memory_field("VmRSS")
    result = work()
    return _memory_field("VmHWM") - before, result


def _memory_field(name: str) -> float:
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def geometric_mean(ratios: Iterable[float]) -> float:
    """Average ratios, leaving out NaN."""
    return float(np.exp(np.nanmean(np.log(list(ratios)))))


def print_header(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: Any) -> None:
    """Print one row at once, with floats to three significant digits."""
    print("| " + " | ".join(map(_cell, cells)) + " |", flush=True)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return "–" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def describe_machine(n_threads: int) -> str:
    """Name the processor and the versions in use."""
    processor = platform.processor()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    found = [f"{processor}, {n_threads} threads", f"Python {platform.python_version()}"]
    for library in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            found.append(f"{library} {version(library)}")
    return "; ".join(found)
