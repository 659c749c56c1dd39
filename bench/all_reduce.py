"""All-reduce on `npu` beside PyTorch's own Gloo back end, taking turns: torchrun --nproc-per-node 2 all_reduce.py"""

import os
import statistics
import time

import torch
import torch.distributed as dist
import torch_npu


def seconds(x: torch.Tensor, group: dist.ProcessGroup | None) -> float:
    calls: int = max(min((32 << 20) // x.nbytes, 200), 2)
    dist.all_reduce(x, group=group)
    torch_npu.npu.synchronize()
    start = time.perf_counter()
    for _ in range(calls):
        dist.all_reduce(x, group=group)
    torch_npu.npu.synchronize()
    return (time.perf_counter() - start) / calls


def main() -> None:
    torch_npu.npu.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("hccl")
    gloo = dist.new_group(backend="gloo")
    for size in (4 << 10, 1 << 20, 64 << 20):
        on_host = torch.zeros(size // 4)
        on_device = on_host.to("npu")
        turns = [(seconds(on_device, None), seconds(on_host, gloo)) for _ in range(7)]
        ours, theirs = (statistics.median(side) * 1e3 for side in zip(*turns, strict=True))
        ratio = statistics.median(b / a for a, b in turns)
        if dist.get_rank() == 0:
            print(f"{size >> 10:6} KiB  {ours:8.3f} ms  Gloo {theirs:8.3f} ms  {ratio:.2f}x")
    dist.destroy_process_group()


main()
