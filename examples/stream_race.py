"""A stream bug for `foothill check` to find. With --fixed, the bug is gone."""

import sys

import torch
import torch_npu  # noqa: F401

model = torch.nn.Linear(64, 1).npu()
loader = torch.npu.Stream()

with torch.npu.stream(loader):
    batch = torch.ones(8, 64).pin_memory().to("npu", non_blocking=True)
if "--fixed" in sys.argv:
    torch.npu.current_stream().wait_stream(loader)
loss = model(batch).sum()
print("loss", loss.item())
