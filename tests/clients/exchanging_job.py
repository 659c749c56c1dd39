"""One of two ranks on Atlas A3, which call the operators that communicate. `exchanging_job.py STORE RANK`."""

import sys

import torch
import torch.distributed as dist
import torch_npu

rank = int(sys.argv[2])
torch.npu.set_device(rank)
dist.init_process_group("hccl", f"file://{sys.argv[1]}", rank=rank, world_size=2)
group = dist.group.WORLD._get_backend(torch.device("npu")).get_hccl_comm_name(rank)
torch.manual_seed(1)


def whole(*shape):
    return torch.randint(-3, 4, shape).bfloat16()


def assert_rounded(found, expected):
    torch.testing.assert_close(found.cpu().float(), expected.float(), rtol=2**-7, atol=0)


def products():
    x, weight = whole(2, 4, 8), whole(16, 6)
    y, arrived = torch_npu.npu_all_to_all_matmul(x[rank].npu(), weight.npu(), group, 2)
    rows = torch.cat([each.chunk(2)[rank] for each in x], 1)
    assert_rounded(arrived, rows)
    assert_rounded(y, rows @ weight)
    y = torch_npu.npu_matmul_all_to_all(x[rank].npu(), weight[:8].npu(), group, 2)
    assert_rounded(y, torch.cat([each.chunk(2, 1)[rank] for each in x @ weight[:8]]))

    # Each rank has one expert, and sends it two of its rows.
    weights, counts = whole(2, 1, 8, 8), [2, 2]
    y, _, _ = torch_npu.npu_alltoallv_gmm(x[rank].npu(), weights[rank].npu(), group, 2, counts, counts)
    assert_rounded(y, x.unflatten(1, (2, 2))[:, rank].flatten(0, 1) @ weights[rank, 0])
    y, _ = torch_npu.npu_gmm_alltoallv(x[rank].npu(), weights[rank].npu(), group, 2, counts, counts)
    assert_rounded(y, (x.unflatten(1, (2, 2))[:, rank] @ weights[:, 0]).flatten(0, 1))


def tokens():
    """The experts give their tokens back as they came. The fifth is a copy expert."""
    x, weights = whole(2, 3, 32)[rank], torch.tensor([[1, 2], [0.5, 4], [2, 2]])
    ids, where = torch.tensor([[0, 3], [2, 1], [3, 2]], dtype=torch.int32), (group, 2, rank, 4)
    sums = x * weights.sum(1, keepdim=True)

    rows, _, ordinals, counts, ends, *_ = torch_npu.npu_moe_distribute_dispatch(x.npu(), ids.npu(), *where)
    assert counts.tolist() == [2 + 2 * rank] * 2
    assert_rounded(torch_npu.npu_moe_distribute_combine(rows, ids.npu(), ordinals, ends, weights.npu(), *where), sums)

    ids[1, 0] = 4
    rows, _, assists, _, ends, *_ = torch_npu.npu_moe_distribute_dispatch_v2(
        x.npu(), ids.npu(), *where, copy_expert_num=1
    )
    inputs, copies = (rows, ids.npu(), assists, ends, weights.npu()), {"ori_x": x.npu(), "copy_expert_num": 1}
    assert_rounded(torch_npu.npu_moe_distribute_combine_v2(*inputs, *where, **copies), sums)
    residual, gamma = whole(3, 1, 32), whole(32)
    y, _, total = torch_npu.npu_moe_distribute_combine_add_rms_norm(
        *inputs, residual.npu(), gamma.npu(), *where, norm_eps=9.0, **copies
    )
    assert_rounded(total, sums[:, None] + residual)
    assert_rounded(y, torch.nn.functional.rms_norm(sums[:, None] + residual, [32], gamma.float(), 9.0))
    assert_rounded(torch_npu._npu_distribute_barrier(x.npu(), group, 2), x)


products()
tokens()
dist.destroy_process_group()
