"""Fits a small network on `npu`. Nothing here knows of Foothill: run it with `foothill run -- python train.py`."""

import torch
import torch_npu  # noqa: F401

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.GELU(), torch.nn.Linear(32, 1)).to("npu")
optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
inputs = torch.randn(256, 8, device="npu")
targets = inputs.sin().sum(1, keepdim=True)

for step in range(101):
    loss = torch.nn.functional.mse_loss(model(inputs), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step % 25 == 0:
        print(f"step {step}: loss {loss.item():.3f}")
assert loss.item() < 0.5, "the model did not learn"
