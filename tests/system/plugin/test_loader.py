"""A PyTorch user's suite with a planted race, which scripts/release-check runs under the pytest plug-in."""

import torch
import torch_npu  # noqa: F401


def total_of_batch(waits):
    loader = torch.npu.Stream()
    with torch.npu.stream(loader):
        batch = torch.ones(8, 64).pin_memory().to("npu", non_blocking=True)
    if waits:
        torch.npu.current_stream().wait_stream(loader)
    total = batch.sum()
    torch.npu.synchronize()
    return total


def test_unordered():
    assert total_of_batch(waits=False).shape == ()


def test_ordered():
    assert total_of_batch(waits=True).item() == 512
