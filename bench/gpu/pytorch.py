"""Copies the output of foothill_bench, adding PyTorch's figure on the GPU to each case that has a counterpart.

Both sides are timed alike: wall-clock time of one call and a synchronise, as the median of five turns.
"""

import re
import statistics
import sys
import time
from collections.abc import Callable

import torch  # type: ignore[import-not-found, unused-ignore]

Work = Callable[[], object]

DENSE = re.compile(r"(\w+) (FLOAT|FLOAT16|BFLOAT16|DOUBLE) (\d+) MiB +([\d.]+) GB/s")
LIST = re.compile(r"(\w+) of 1,000 x (\d+) elements +([\d.]+) ")
TYPES = {"FLOAT": torch.float32, "FLOAT16": torch.float16, "BFLOAT16": torch.bfloat16, "DOUBLE": torch.float64}
FACTOR = 1.2
TURNS = 5
TURN_SECONDS = 0.008


def seconds(work: Work) -> float:
    def turn() -> float:
        runs, start = 0, time.perf_counter()
        while time.perf_counter() - start < TURN_SECONDS:
            work()
            torch.cuda.synchronize()
            runs += 1
        return (time.perf_counter() - start) / runs

    turn()
    return statistics.median(turn() for _ in range(TURNS))


def dense_figure(name: str, type_name: str, size: int) -> float | None:
    """In GB/s, counting the bytes read and the bytes written."""
    dtype = TYPES[type_name]
    x, y, z, out = (torch.rand(size // dtype.itemsize, dtype=dtype, device="cuda") + 0.5 for _ in range(4))
    cases: dict[str, tuple[int, Work]] = {
        "Muls": (2, lambda: torch.mul(x, FACTOR, out=out)),
        "Divs": (2, lambda: torch.div(x, FACTOR, out=out)),
        "Addcdiv": (4, lambda: torch.addcdiv(x, y, z, value=FACTOR, out=out)),
        "ForeachAddListV2": (3, lambda: torch.add(x, y, alpha=FACTOR, out=out)),
        "ForeachSqrt": (2, lambda: torch.sqrt(x, out=out)),
    }
    if name not in cases:
        return None
    tensors, work = cases[name]
    return tensors * size / seconds(work) / 1e9


def list_figure(name: str, count: int) -> float | None:
    """In microseconds for the whole list."""
    x, y = ([torch.rand(count, device="cuda") + 0.5 for _ in range(1000)] for _ in range(2))
    cases: dict[str, Work] = {
        "ForeachAddListV2": lambda: torch._foreach_add_(x, y, alpha=1e-9),
        "ForeachSqrt": lambda: torch._foreach_sqrt_(x),
    }
    return seconds(cases[name]) * 1e6 if name in cases else None


def comparison(line: str) -> str:
    if (case := DENSE.match(line)) and (theirs := dense_figure(case[1], case[2], int(case[3]) << 20)):
        return f"   PyTorch {theirs:9.2f} GB/s {float(case[4]) / theirs:6.2f}x"
    if (case := LIST.match(line)) and (theirs := list_figure(case[1], int(case[2]))):
        return f"   PyTorch {theirs:9.2f} us   {theirs / float(case[3]):6.2f}x"
    return ""


if __name__ == "__main__":
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    for figures in sys.stdin.read().splitlines():
        print(figures + comparison(figures), flush=True)
