"""What each rank does to test the operators that communicate. Every rank draws the inputs of all, and asks NumPy."""

import ctypes as c

import numpy as np
from operator_calls import (
    INVALID,
    Expect,
    Tensor,
    allocated,
    brief,
    check,
    join,
    named_subgroup,
    opapi,
    plan,
    powers,
    queue,
    random,
    times,
    whole,
)
from rank import acl, fails, hccl, main, ok
from token_routes import Routes, combine, dispatch_packed, one_bad_expert_fails_every_rank, there_and_back

K, N = 256, 6


def all_reduces(me, group):
    own, ranks = me.rank, me.ranks
    x, w, bias, x3 = whole(ranks, 3, 1, 80), whole(ranks, 80, 5), whole(ranks, 5), whole(ranks, 3, 1, 5)
    terms = times(x, w[:, None]) + bias[:, None, None]
    check(me, "MatmulAllReduce", x[own], w[own], bias[own], group, b"sum", 0, 1, Expect(terms.sum(0)))
    inputs, total = [each[own] for each in (x, w, bias, x3)], (terms + x3).sum(0)
    check(me, "MatmulAllReduceV2", *inputs, group, b"sum", 0, 1, Expect(total))
    check(me, "MatmulAllReduceV3", *map(brief, inputs), group, b"sum", b"ai_cpu", 0, 1, Expect(total, "uint16"))

    w = w.astype("int8")
    scale, offset = powers(3, 5, type="float16"), whole(3, 5)
    total = (times(x, (w[:, None] + offset[0]) * scale[0]) + bias[:, None, None] + x3).sum(0)
    inputs = x[own], w[own], bias[own], scale[0], offset[0], x3[own]
    check(me, "WeightQuantMatmulAllReduce", *inputs, group, b"sum", 0, 1, 0, Expect(total))
    total = times(x, w[:, None] * scale.repeat(32, 0)[:80]).sum(0)
    inputs = x[own], w[own], None, scale, None, None
    check(me, "WeightQuantMatmulAllReduceV2", *inputs, group, b"sum", b"ai_cpu", 0, 1, 32, Expect(total))

    x, bias, scale, rows = x.astype("int8"), bias.astype("int32"), powers(5), powers(ranks, 3)
    terms = (times(x, w[:, None]) + bias[:, None, None]) * scale
    inputs, packed = [each[own] for each in (x, w, bias, x3)], scale.view("int32").astype("int64")
    check(me, "QuantMatmulAllReduce", *inputs, packed, group, b"sum", 0, 1, Expect((terms + x3).sum(0)))
    total = (terms * rows[..., None, None] + x3).sum(0)
    check(me, "QuantMatmulAllReduceV2", *inputs, scale, rows[own], group, b"sum", 0, 1, Expect(total))
    options = group, b"sum", b"ai_cpu", 0, 1, 0, 0
    check(me, "QuantMatmulAllReduceV5", *inputs, rows[own], scale, None, None, *options, Expect(total))


def gathers_and_scatters(me, group, has_bias):
    own, ranks = me.rank, me.ranks
    x, w, bias = whole(ranks, 6, K), whole(ranks, K, N), whole(ranks, N) * has_bias
    inputs, rows = (x[own], w[own], bias[own] if has_bias else None), x.reshape(-1, K)
    for gathered in (Expect(rows), None, np.zeros(0, "float16")):
        check(me, "AllGatherMatmul", *inputs, group, 0, 0, 1, Expect(times(rows, w[own]) + bias[own]), gathered)
    total = np.split((times(x, w) + bias[:, None]).sum(0), ranks)[own]
    check(me, "MatmulReduceScatter", *inputs, group, b"sum", 0, 1, Expect(total))
    check(me, "MatmulReduceScatterV2", *inputs, *[None] * 3, 0, group, b"sum", 0, 1, 0, b"aiv", Expect(total), None)

    of_rows, of_columns = powers(ranks, 6, 1), powers(1, N)
    inputs = x[own].astype("int8"), w[own].astype("int8"), None, of_rows[own], of_columns, None, 0, group
    result = Expect(times(rows, w[own]) * of_rows.reshape(-1, 1) * of_columns, "uint16")
    check(me, "AllGatherMatmulV2", *inputs, 0, 0, 1, 0, b"aiv", result, Expect(rows, "int8"), None)
    total = np.split((times(x, w) * of_rows * of_columns).sum(0), ranks)[own]
    check(me, "MatmulReduceScatterV2", *inputs, b"sum", 0, 1, 0, b"aiv", Expect(total), None)


def all_to_alls(me, group):
    own, ranks = me.rank, me.ranks
    x, w, bias = whole(ranks, 6, 40), whole(ranks * 40, N), whole(N)
    rows = np.hstack([np.split(each, ranks)[own] for each in x])
    result = times(rows, w) + bias
    check(me, "AlltoAllMatmul", x[own], w, bias, None, group, False, False, Expect(result), Expect(rows))
    check(me, "AlltoAllMatmulV2", x[own], w, bias, [-2, -1], group, b"aiv", False, False, Expect(result), None)
    w = whole(ranks, 40, N)
    result = np.vstack([np.hsplit(each, ranks)[own] for each in times(x, w) + bias])
    check(me, "MatmulAlltoAll", x[own], w[own], bias, [], group, False, False, Expect(result))
    check(me, "MatmulAlltoAllV2", x[own], w[own], bias, [-1, -2], group, b"aiv", False, False, Expect(result))


def experts(me, group, counts):
    """`counts` is by the rank that has the tokens, the rank that has their expert, and that expert."""
    own, ranks, everyone, pair = me.rank, me.ranks, range(me.ranks), range(2)
    tokens = {place: whole(count, 8) for place, count in np.ndenumerate(counts)}
    w, shared_x, shared_w = whole(ranks, 2, 8, N), whole(3, 4), whole(4, 5)
    at_home = [(own, rank, expert) for rank in everyone for expert in pair]
    at_experts = [(rank, own, expert) for expert in pair for rank in everyone]
    x, arrived = (np.vstack([tokens[place] for place in places]) for places in (at_home, at_experts))
    y, computed = (np.vstack([times(tokens[p], w[p[1:]]) for p in places]) for places in (at_home, at_experts))
    there, back = counts[own].ravel().tolist(), counts[:, own].ravel().tolist()
    shared = times(shared_x, shared_w)

    plain = w[own], None, None, None, None, group, ranks
    check(me, "AlltoAllvGroupedMatMul", x, *plain, there, back, False, False, False, Expect(computed), None, None)
    check(me, "GroupedMatMulAlltoAllv", arrived, *plain, back, there, False, False, Expect(y), None)
    full = w[own].swapaxes(1, 2), None, None, shared_x, shared_w.T, group, b"ai_cpu", ranks
    outputs = Expect(computed), Expect(shared), Expect(arrived)
    check(me, "AlltoAllvGroupedMatMulV2", x, *full, there, back, True, True, True, *outputs)
    check(me, "GroupedMatMulAlltoAllvV2", arrived, *full, back, there, True, True, Expect(y), Expect(shared))
    status, _ = plan("GroupedMatMulAlltoAllv", arrived, *plain, [n + 1 for n in back], there, False, False, x, None)
    fails(status, "sendCounts adds up to", code=INVALID)


def barrier(me, group):
    """The stream of rank 0 is held up until the others have called."""
    x = Expect(np.array([77]), "int32")
    if me.rank == 0:
        ok(queue(me, "DistributeBarrier", x, group, me.ranks))
        assert acl.aclrtSynchronizeStreamWithTimeout(me.stream, 50) != 0
    me.meet("barrier")
    if me.rank > 0:
        check(me, "DistributeBarrier", x, group, me.ranks)
    ok(me.wait())
    check(me, "DistributeBarrierV2", x, None, None, group, me.ranks)
    fails(plan("DistributeBarrierV2", x, x, None, group, me.ranks)[0], "timeOut", code=INVALID)
    fails(plan("DistributeBarrier", x, group, 8)[0], "worldSize is 8, but the group has 3 ranks")


def a_name_that_changes_its_group(me):
    name, x, w = b"n" * 127, whole(me.ranks, 1, 4), whole(4, 2)

    def arguments(rows, group=name):
        return x[me.rank], w, None, group, 0, 0, 1, Expect(times(rows, w)), None

    comm = named_subgroup(me, name, [2, 0, 1])
    check(me, "AllGatherMatmul", *arguments(x[[2, 0, 1], 0]))
    for other in (name[:64], name + b"n"):
        fails(plan("AllGatherMatmul", *arguments(x[:, 0], other))[0], "no communicator", code=INVALID)
    early = [plan("AllGatherMatmul", *arguments(x[:, 0]))[1] for _ in range(2)]
    ok(hccl.HcclCommDestroy(comm))
    fails(opapi.aclnnAllGatherMatmul(*early[0], me.stream), name.decode(), "destroyed", code=INVALID)
    named_subgroup(me, name, [me.rank])
    fails(opapi.aclnnAllGatherMatmul(*early[1], me.stream), "has 1 ranks, but it had 3", code=INVALID)
    fails(plan("AllGatherMatmul", *arguments(x[:, 0]))[0], "output has shape [3, 2]", code=INVALID)
    check(me, "AllGatherMatmul", *arguments(x[me.rank]))


def in_a_graph(me, group):
    x, w = whole(me.ranks, me.ranks, 4), whole(me.ranks, 4, 2)
    out = Expect(times(x, w).sum(0)[me.rank : me.rank + 1])
    _, launch = plan("MatmulReduceScatter", x[me.rank], w[me.rank], None, group, b"sum", 0, 1, out)
    graph = me.capture(lambda: ok(opapi.aclnnMatmulReduceScatter(*launch, me.stream)))
    assert (out.read() == 77).all()
    me.replay(graph)
    np.testing.assert_array_equal(out.read(), out.expected)


def refusals(me, group):
    def scattering(rows=3, columns=2, reduction=b"sum"):
        return whole(rows, 4), whole(4, columns), None, group, reduction, 0, 1, whole(1, columns)

    fails(plan("MatmulReduceScatter", *scattering(rows=4))[0], "3 ranks must divide", code=INVALID)
    fails(plan("MatmulReduceScatter", *scattering(reduction=b"max"))[0], "reduceOp", code=INVALID)
    _, (_, size, executor) = plan("MatmulReduceScatter", *scattering())
    shifted = c.c_void_p(allocated(size.value + 4).value + 4)
    fails(opapi.aclnnMatmulReduceScatter(shifted, size, executor, me.stream), "multiple of 64", code=INVALID)

    ok(queue(me, "MatmulReduceScatter", *scattering(columns=2 + me.rank)))
    fails(me.wait(), "the calls differ", "aclnnMatmulReduceScatter(FLOAT [3, 2])")
    fails(plan("MatmulReduceScatter", *scattering())[0], "the communicator has failed")


def on_atlas_a2(me):
    """Within the documented limits, so that check mode finds only the last read, which comes too early."""
    group = join(me)
    all_reduces(me, group)
    gathers_and_scatters(me, group, has_bias=False)
    routes = Routes(me, group, tokens=[4, 4], experts=3, masked=True)
    there_and_back(routes, 1, 2)
    dispatch_packed(routes)
    there_and_back(Routes(me, group, tokens=[9, 9], experts=1, masked=True, special=(1, 2, 0)), 3, 4)
    me.sum_ranks()
    output = Tensor(whole(1, 2))
    ok(queue(me, "MatmulAllReduce", whole(1, 4), whole(4, 2), None, group, b"sum", 0, 1, output))
    output.read()
    ok(me.wait())


def on_atlas_a3(me):
    group = join(me)
    gathers_and_scatters(me, group, has_bias=True)
    all_to_alls(me, group)
    counts = random.integers(0, 4, (me.ranks, me.ranks, 2))
    experts(me, group, counts)
    counts[:, 1] = counts[2] = 0
    experts(me, group, counts)
    there_and_back(Routes(me, group, tokens=[2, 5, 1], experts=1), 1, 2)
    there_and_back(Routes(me, group, tokens=[2, 5, 1], experts=2, shared=(1, 1)), 1, 2)
    for shared in ((1, 2), (2, 2)):
        there_and_back(
            Routes(me, group, tokens=[9] * 3, experts=3, masked=True, shared=shared, special=(1, 1, 2)), 3, 4
        )
    combine(Routes(me, group, tokens=[2, 5, 1], experts=1), 2, with_norm=True)
    combine(Routes(me, group, tokens=[9] * 3, experts=1, masked=True, special=(1, 0, 2)), 3, with_norm=True)
    barrier(me, group)
    a_name_that_changes_its_group(me)
    one_bad_expert_fails_every_rank(me, group)
    in_a_graph(me, group)
    refusals(me, group)


main(globals())
