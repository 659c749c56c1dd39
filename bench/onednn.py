"""FLOAT products and convolutions beside oneDNN at its best: with channels last, and weights packed beforehand."""

import os

# OpenMP's idle threads would otherwise spin through Foothill's turn.
os.environ["KMP_BLOCKTIME"] = "3"

import statistics
import time
from collections.abc import Callable

import torch
import torch_npu
from torch.nn import functional

Work = Callable[[], object]
ONEDNN = torch.ops.mkldnn
TURNS = 15
# Rows, depth and columns.
PRODUCTS = [(512, 768, 3072), (64, 2048, 2048), (15680, 96, 384)]
# Channels in and out, the side of the image and of the kernel, the stride, and the groups.
CONVOLUTIONS = [
    (3, 64, 224, 7, 2, 1),
    (64, 64, 56, 3, 1, 1),
    (256, 256, 14, 3, 1, 1),
    (64, 256, 56, 1, 1, 1),
    (1024, 256, 14, 1, 1, 1),
    (96, 96, 56, 7, 1, 96),
    (144, 144, 32, 3, 1, 144),
]


def seconds(work: Work) -> float:
    time.sleep(0.01)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        torch_npu.npu.synchronize()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(label: str, terms: int, ours: Work, theirs: Work) -> None:
    turns = [(seconds(ours), seconds(theirs)) for _ in range(TURNS)]
    own, other = (terms / statistics.median(side) / 1e9 for side in zip(*turns, strict=True))
    print(f"{label:54}{own:6.0f} G/s, oneDNN {other:4.0f}, ratio {statistics.median(b / a for a, b in turns):.2f}")


def product(rows: int, depth: int, columns: int) -> None:
    x, weight, bias = torch.randn(rows, depth), torch.randn(columns, depth), torch.randn(columns)
    there, packed = [each.npu() for each in (x, weight, bias)], ONEDNN._reorder_linear_weight(weight, rows)
    compare(
        f"[{rows}, {depth}] by [{depth}, {columns}]",
        rows * depth * columns,
        lambda: functional.linear(*there),
        lambda: ONEDNN._linear_pointwise(x, packed, bias, "none", [], ""),
    )


def convolution(inputs: int, outputs: int, side: int, kernel: int, stride: int, groups: int) -> None:
    x, weight = torch.randn(5, inputs, side, side), torch.randn(outputs, inputs // groups, kernel, kernel)
    padding, strides = [kernel // 2] * 2, [stride] * 2
    there, last = [x.npu(), weight.npu()], x.contiguous(memory_format=torch.channels_last)
    packed = ONEDNN._reorder_convolution_weight(weight, padding, strides, [1, 1], groups, list(x.shape))
    compare(
        f"{list(x.shape)} by {list(weight.shape)}, stride {stride}",
        len(x) * (side // stride) ** 2 * weight.numel(),
        lambda: functional.conv2d(*there, None, strides, padding, 1, groups),
        lambda: ONEDNN._convolution_pointwise(last, packed, None, padding, strides, [1, 1], groups, "none", [], ""),
    )


if __name__ == "__main__":
    for sizes in PRODUCTS:
        product(*sizes)
    for shape in CONVOLUTIONS:
        convolution(*shape)
