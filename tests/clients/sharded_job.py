"""One of two ranks, which train with FSDP2 in mixed precision. `sharded_job.py STORE RANK`, for test_pytorch.py."""

import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

rank = int(sys.argv[2])
# In accelerate's order: the group comes before the device.
dist.init_process_group("hccl", f"file://{sys.argv[1]}", rank=rank, world_size=2)
torch.npu.set_device(rank)

# The compatible mode has other operators for the three layers in the middle.
torch.manual_seed(1)
model = nn.Sequential(nn.Conv2d(2, 4, 3), nn.MaxPool2d(1, 2), nn.GELU(), nn.LayerNorm(3), nn.Linear(3, 2))
images = torch.randn(2, 4, 2, 8, 8)
expected = torch.autograd.grad(model(images.flatten(0, 1)).square().mean(), list(model.parameters()))

policy = MixedPrecisionPolicy(param_dtype=torch.float16, reduce_dtype=torch.float32)
fully_shard(model.npu(), mesh=init_device_mesh("npu", (2,)), mp_policy=policy)
model(images[rank].npu()).float().square().mean().backward()
for parameter, gradient in zip(model.parameters(), expected, strict=True):
    assert (parameter.grad.full_tensor().cpu() - gradient).norm() < 0.05 * gradient.norm()
dist.destroy_process_group()
