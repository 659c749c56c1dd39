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
PRODUCT = re.compile(r"Mm (\w+) of side (\d+) +([\d.]+) ms")
ADAMW = re.compile(r"eight operators, beside foreach AdamW +([\d.]+) ms")
LAYER = re.compile(r"a replayed decoder layer +([\d.]+) us")
# As in bench/model.cpp.
WIDTH, HIDDEN, HEADS, CACHED_KEYS, EPSILON = 4096, 11008, 32, 1024, 1e-5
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
        "RmsNorm": (2, lambda: torch.rms_norm(x.view(-1, WIDTH), [WIDTH], y[:WIDTH], EPSILON)),
        "Softmax": (2, lambda: torch.softmax(x.view(-1, WIDTH), 1, out=out.view(-1, WIDTH))),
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


def product_seconds(type_name: str, side: int) -> float:
    a, b, out = (torch.rand(side, side, dtype=TYPES[type_name], device="cuda") for _ in range(3))
    return seconds(lambda: torch.mm(a, b, out=out))


def adamw_seconds() -> float:
    """On the parameters of GPT-2, as in bench/lists.cpp."""
    width = 768
    rows = [50257, 1024, 1, 1] + 12 * [1, 1, 3 * width, 3, width, 1, 1, 1, 4 * width, 4, 4 * width, 1]
    parameters = [torch.rand(count * width, device="cuda") for count in rows]
    for parameter in parameters:
        parameter.grad = torch.rand_like(parameter)
    return seconds(torch.optim.AdamW(parameters, foreach=True).step)


def layer_seconds() -> float:
    def make(*shape: int) -> torch.Tensor:
        return (torch.rand(shape, device="cuda") * 0.04 - 0.02).bfloat16()

    x, gamma, to_query, from_heads = make(1, WIDTH), make(WIDTH), make(WIDTH, WIDTH), make(WIDTH, WIDTH)
    keys, values = make(HEADS, WIDTH // HEADS, CACHED_KEYS), make(HEADS, CACHED_KEYS, WIDTH // HEADS)
    to_gate, to_up, down = make(WIDTH, HIDDEN), make(WIDTH, HIDDEN), make(HIDDEN, WIDTH)

    def layer() -> torch.Tensor:
        queries = (torch.rms_norm(x, [WIDTH], gamma, EPSILON) @ to_query).view(HEADS, 1, -1)
        total = ((queries @ keys).softmax(2) @ values).view(1, WIDTH) @ from_heads + x
        normed = torch.rms_norm(total, [WIDTH], gamma, EPSILON)
        return (torch.nn.functional.silu(normed @ to_gate) * (normed @ to_up)) @ down + total

    layer()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        layer()
    return seconds(graph.replay)


def beside(ours: str, theirs: float, unit: str) -> str:
    return f"   PyTorch {theirs:9.2f} {unit}   {theirs / float(ours):6.2f}x"


def comparison(line: str) -> str:
    if (case := DENSE.match(line)) and (theirs := dense_figure(case[1], case[2], int(case[3]) << 20)):
        return f"   PyTorch {theirs:9.2f} GB/s {float(case[4]) / theirs:6.2f}x"
    if (case := LIST.match(line)) and (theirs := list_figure(case[1], int(case[2]))):
        return beside(case[3], theirs, "us")
    if case := PRODUCT.match(line):
        return beside(case[3], product_seconds(case[1], int(case[2])) * 1e3, "ms")
    if case := ADAMW.match(line):
        return beside(case[1], adamw_seconds() * 1e3, "ms")
    if case := LAYER.match(line):
        return beside(case[1], layer_seconds() * 1e6, "us")
    return ""


if __name__ == "__main__":
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    for figures in sys.stdin.read().splitlines():
        print(figures + comparison(figures), flush=True)
