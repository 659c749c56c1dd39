"""A parent and a child take turns on one tensor, with an event between them."""

import torch
import torch_npu  # noqa: F401


def add_one(x, event, queue):
    event.wait()
    x += 1
    event.record()
    torch.npu.synchronize()
    queue.put(None)


if __name__ == "__main__":
    neighbour, x = torch.ones(4, device="npu"), torch.arange(4.0, device="npu")
    event, context = torch.npu.Event(interprocess=True), torch.multiprocessing.get_context("spawn")
    x *= 2
    event.record()
    queue = context.Queue()
    child = context.Process(target=add_one, args=(x, event, queue))
    child.start()
    queue.get(timeout=200)
    event.wait()
    assert (x + neighbour).tolist() == [2, 4, 6, 8]
    child.join()
    assert child.exitcode == 0
