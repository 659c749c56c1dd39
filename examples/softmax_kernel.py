"""A Triton kernel on `npu`. Nothing here knows of Foothill: run it with `foothill run -- python softmax_kernel.py`."""

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + at, powers / tl.sum(powers), mask=column < columns)


x = torch.randn(100, 300, device="npu")
out = torch.empty_like(x)
softmax[(100,)](x, out, 300, BLOCK=320)
torch.testing.assert_close(out, x.softmax(1))
print("The kernel agrees with torch.softmax.")
