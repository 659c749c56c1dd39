"""The usual Triton kernels beside Foothill's own operators and Triton's interpreter, and what a launch costs.

./dev bench triton [WORD...] shows the rows that have all the words
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch_npu
import triton
import triton.language as tl

ROUNDS = 15


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, mask=inside) + tl.load(y + at, mask=inside), mask=inside)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * n
    row = tl.load(x + start + at, mask=at < n, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + start + at, powers / tl.sum(powers, axis=0), mask=at < n)


@triton.jit
def layer_norm(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    n: tl.tensor,
    epsilon: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.arange(0, BLOCK)
    start = tl.program_id(0) * n
    row = tl.load(x + start + at, mask=at < n, other=0).to(tl.float32)
    centred = tl.where(at < n, row - tl.sum(row, axis=0) / n, 0)
    scale = 1 / tl.sqrt(tl.sum(centred * centred, axis=0) / n + epsilon)
    result = centred * scale * tl.load(weight + at, mask=at < n) + tl.load(bias + at, mask=at < n)
    tl.store(out + start + at, result, mask=at < n)


@triton.jit
def product(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(1) * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)
    depths = tl.arange(0, DEPTH)
    lefts = a + (rows % m)[:, None] * k + depths[None, :]
    rights = b + depths[:, None] * n + (columns % n)[None, :]
    sums = tl.zeros((ROWS, COLUMNS), tl.float32)
    for done in range(0, k, DEPTH):
        left = tl.load(lefts, mask=depths[None, :] < k - done, other=0)
        right = tl.load(rights, mask=depths[:, None] < k - done, other=0)
        sums = tl.dot(left, right, sums)
        lefts += DEPTH
        rights += DEPTH * n
    tl.store(out + rows[:, None] * n + columns[None, :], sums, mask=(rows < m)[:, None] & (columns < n)[None, :])


@dataclass
class Case:
    name: str
    kernel: Any
    grid: tuple[int, ...]
    inputs: list[torch.Tensor]
    result: tuple[int, ...]
    numbers: tuple[float, ...]
    operator: Callable[..., torch.Tensor]


def cases(dtype: torch.dtype) -> list[Case]:
    def draw(*shapes: tuple[int, ...]) -> list[torch.Tensor]:
        return [torch.randn(shape).to(dtype) for shape in shapes]

    def norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.layer_norm(x, weight.shape, weight, bias, 1e-5)

    made = []
    for n in 1 << 20, 1 << 24:
        made.append(Case(f"sum {n}", add, (n // 1024,), draw((n,), (n,)), (n,), (n, 1024), torch.add))
    for m, n in (4096, 781), (1024, 4096):
        block = triton.next_power_of_2(n)
        made += [
            Case(f"softmax {m} x {n}", softmax, (m,), draw((m, n)), (m, n), (n, block), lambda x: x.softmax(-1)),
            Case(f"layer norm {m} x {n}", layer_norm, (m,), draw((m, n), (n,), (n,)), (m, n), (n, 1e-5, block), norm),
        ]
    for n in 512, 1024:
        grid, numbers = (n // 128, n // 128), (n, n, n, 128, 128, 64)
        made.append(Case(f"product {n}", product, grid, draw((n, n), (n, n)), (n, n), numbers, torch.mm))
    return made


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    torch_npu.npu.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    torch_npu.npu.synchronize()
    return (time.perf_counter() - start) / repeats


def usual_seconds(work: Callable[[], Any]) -> float:
    return statistics.median(seconds(work) for _ in range(5))


def measure(case: Case, interpreted: float) -> str:
    inputs = [tensor.npu() for tensor in case.inputs]
    out = inputs[0].new_empty(case.result)

    def launch() -> None:
        case.kernel[case.grid](*inputs, out, *case.numbers)

    first = seconds(launch)
    expected = case.operator(*[tensor.float() for tensor in case.inputs])
    torch.testing.assert_close(out.cpu().float(), expected, rtol=1e-2, atol=1e-3)
    # They take turns, so that noise falls on both alike. Each call is waited for, or repeats of an operator would fuse.
    times = [(usual_seconds(launch), usual_seconds(lambda: case.operator(*inputs))) for _ in range(ROUNDS)]
    kernel, operator = map(statistics.median, zip(*times, strict=True))
    return f"{kernel * 1e3:10.3f}{operator * 1e3:10.3f}{kernel / operator:7.2f}{first:9.2f}{interpreted / kernel:13.0f}"


def interpret(case: Case) -> float:
    start = time.perf_counter()
    case.kernel[case.grid](*case.inputs, case.inputs[0].new_empty(case.result), *case.numbers)
    return time.perf_counter() - start


def launch_costs() -> str:
    x = torch.ones(16).npu()
    compiled = add[(1,)](x, x, x, 16, 16)
    whole = min(seconds(lambda: add[(1,)](x, x, x, 16, 16), 2000) for _ in range(ROUNDS))
    own = (1, 1, 1, torch_npu.npu.current_stream().npu_stream, None, None, None, None, None, x, x, x, 16, 16)
    launcher = min(seconds(lambda: compiled.run(*own), 2000) for _ in range(ROUNDS))
    return f"A cached launch takes {whole * 1e6:.1f} us, of which {launcher * 1e6:.1f} are Foothill's."


def main(words: list[str]) -> None:
    torch.manual_seed(0)
    chosen = {}
    for dtype in torch.float32, torch.float16, torch.bfloat16:
        named = {f"{case.name} {str(dtype).removeprefix('torch.')}": case for case in cases(dtype)}
        chosen.update({name: case for name, case in named.items() if set(words) <= set(name.split())})
    # Triton chooses its interpreter as it is imported, so that takes another process.
    if triton.knobs.runtime.interpret:
        print(*map(interpret, chosen.values()))
        return
    interpreted = subprocess.check_output([sys.executable, *sys.argv], env={**os.environ, "TRITON_INTERPRET": "1"})
    print(f"{'':34}{'kernel':>10}{'operator':>10}{'ratio':>7}{'compile':>9}{'interpreter':>13}")
    print(f"{'':34}{'ms':>10}{'ms':>10}{'':7}{'s':>9}{'times slower':>13}")
    for (name, case), its_seconds in zip(chosen.items(), interpreted.split(), strict=True):
        print(f"{name:34}{measure(case, float(its_seconds))}", flush=True)
    print(launch_costs())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        main(sys.argv[1:])
