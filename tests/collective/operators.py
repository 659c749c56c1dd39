"""What each rank does to test the operators that communicate. Every rank draws the inputs of all, and asks NumPy."""

import ctypes as c

import numpy as np
from rank import acl, fails, hccl, main, numbers, ok, u64

opapi = c.CDLL("libopapi.so")
opapi.aclCreateTensor.restype = opapi.aclCreateIntArray.restype = c.c_void_p
TYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "int64": 9,
    "bool": 12,
    "uint16": 27,
}  # the last holds BFLOAT16
INVALID = 161002
random = np.random.default_rng(1)
K, N = 256, 6


def allocated(size):
    address = c.c_void_p()
    ok(acl.aclrtMalloc(c.byref(address), u64(max(size, 1)), 0))
    return address


class Tensor:
    def __init__(self, values):
        self.host = np.array(values, order="C")
        self.address, self.bytes = allocated(self.host.nbytes), u64(self.host.nbytes)
        if self.host.size:
            ok(acl.aclrtMemcpy(self.address, self.bytes, self.host.ctypes, self.bytes, 1))
        shape, rank, type = numbers(self.host.shape), u64(self.host.ndim), TYPES[self.host.dtype.name]
        strides = numbers([stride // self.host.itemsize for stride in self.host.strides])
        handle = opapi.aclCreateTensor(shape, rank, type, strides, u64(0), 2, shape, rank, self.address)
        self._as_parameter_ = c.c_void_p(handle)

    def read(self):
        if self.host.size:
            ok(acl.aclrtMemcpy(self.host.ctypes, self.bytes, self.address, self.bytes, 2))
        return self.host


class Expect(Tensor):
    """An output, and the exact values that it must hold after one rounding."""

    def __init__(self, values, type="float16"):
        self.expected = brief(values) if type == "uint16" else values.astype(type)
        super().__init__(np.full_like(self.expected, 77))


def brief(values):
    bits = values.astype("float32").view("uint32")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("uint16")


def whole(*shape, type="float16"):
    """Sums of their products are exact in FLOAT, but many are not in 16 bits."""
    return random.integers(-20, 21, shape).astype(type)


def powers(*shape, type="float32"):
    return (2.0 ** random.integers(-3, 1, shape)).astype(type)


def times(x, y):
    return x.astype(float) @ y.astype(float)


def passed(argument):
    if isinstance(argument, np.ndarray):
        return Tensor(argument)
    if isinstance(argument, list):
        return c.c_void_p(opapi.aclCreateIntArray(numbers(argument), u64(len(argument))))
    return c.c_int64(argument) if isinstance(argument, int) else argument


def plan(name, *arguments):
    """The status, and the arguments of phase two but for its stream."""
    size, executor = u64(), c.c_void_p()
    status = getattr(opapi, f"aclnn{name}GetWorkspaceSize")(*map(passed, arguments), c.byref(size), c.byref(executor))
    return status, None if status else (allocated(size.value), size, executor)


def queue(me, name, *arguments):
    status, launch = plan(name, *arguments)
    ok(status)
    return getattr(opapi, "aclnn" + name)(*launch, me.stream)


def check(me, name, *arguments):
    ok(queue(me, name, *arguments))
    ok(me.wait())
    for output in arguments:
        if isinstance(output, Expect):
            np.testing.assert_array_equal(output.read(), output.expected, name)


def join(me):
    ok(me.join())
    name = c.create_string_buffer(128)
    ok(hccl.HcclGetCommName(me.comm, name))
    return name.value


def named_subgroup(me, name, ranks):
    config, comm = c.create_string_buffer(160), c.c_void_p()
    config.raw = bytes(u64(160)).ljust(24, b"\0") + b"\xff" * 8 + name
    members = (c.c_uint32 * len(ranks))(*ranks)
    place = ranks.index(me.rank)
    ok(hccl.HcclCreateSubCommConfig(c.byref(me.comm), len(ranks), members, u64(1), place, config, c.byref(comm)))
    return comm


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


def dispatch_and_combine(me, group, tokens, experts, masked):
    """Each rank has so many `experts`, and expert e multiplies its tokens by e + 1."""
    own, ranks, choices, width = me.rank, me.ranks, 2, 32
    total, rows = experts * ranks, max(tokens) * ranks * min(experts, choices)
    x, weights = [whole(n, width) for n in tokens], [powers(n, choices) for n in tokens]
    ids = [np.array([random.permutation(total)[:choices] for _ in range(n)], "int32") for n in tokens]
    masks = [random.random((n, choices)) < (0.7 if masked else 1) for n in tokens]
    mask, smoothing, shared = masks[own] if masked else None, powers(total, width), whole(max(tokens), width)
    pairs = sorted(
        (ids[r][t, k], r, t, k) for r in range(ranks) for t, k in np.argwhere(masks[r] & (ids[r] // experts == own))
    )
    arrived, factors, row_weights = np.zeros((rows, width)), np.zeros((rows, width)), np.zeros(rows)
    counts, computed = np.zeros((experts, ranks), int), np.full((rows, width), np.nan, "float16")
    for row, (e, r, t, k) in enumerate(pairs):
        arrived[row], factors[row], row_weights[row] = x[r][t], smoothing[e], weights[r][t, k]
        computed[row] = x[r][t] * (e + 1)
        counts[e % experts, r] += 1

    where, size = (group, ranks, own, total, b"", 0, 0, 0, 1, 0), 0 if masked else max(tokens) * ranks
    assists, ends = Tensor(np.zeros(rows * 128, "int32")), Expect(counts.cumsum(), "int32")
    outputs = Expect(arrived), None, assists, Expect(counts.sum(1), "int64"), ends, None, Expect(row_weights, "float32")
    check(me, "MoeDistributeDispatchV2", x[own], ids[own], None, mask, weights[own], *where, 0, size, 1, b"", *outputs)
    shared = shared[: tokens[own]]
    result = x[own] * (weights[own] * masks[own] * (ids[own] + 1)).sum(1, keepdims=True) + shared
    inputs = computed, ids[own], assists, ends, weights[own], None, mask, None, None, None, None, shared
    check(me, "MoeDistributeCombineV2", *inputs, *where, size, 0, 0, 0, b"", Expect(result))

    values, scales = Tensor(np.ones((rows, width), "int8")), Tensor(np.ones(rows, "float32"))
    outputs = values, scales, assists, Expect(counts.sum(1).cumsum(), "int64"), ends, None, None
    check(me, "MoeDistributeDispatchV2", x[own], ids[own], smoothing, mask, None, *where, 2, size, 0, b"", *outputs)
    steps = abs(arrived * factors).max(1, keepdims=True) / 127
    np.testing.assert_allclose(scales.read(), steps[:, 0], 1e-6)
    assert (abs(values.read() * steps - arrived * factors) <= steps * 0.501).all()


def one_bad_expert_fails_every_rank(me, group):
    inputs = whole(1, 32), np.array([[3 if me.rank == 1 else 0]], "int32"), None, None, None
    options = group, 3, me.rank, 3, b"", 0, 0, 0, 1, 0, 0, 0, 1, b""
    outputs = whole(3, 32), None, np.zeros(3 * 128, "int32"), np.zeros(1, "int64"), np.zeros(3, "int32"), None, None
    ok(queue(me, "MoeDistributeDispatchV2", *inputs, *options, *outputs))
    fails(me.wait(), "expertIds names no expert")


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


def refusals(me, group):
    def scattering(rows=3, columns=2, reduction=b"sum"):
        return whole(rows, 4), whole(4, columns), None, group, reduction, 0, 1, whole(1, columns)

    fails(plan("MatmulReduceScatter", *scattering(rows=4))[0], "3 ranks must divide", code=INVALID)
    fails(plan("MatmulReduceScatter", *scattering(reduction=b"max"))[0], "reduceOp", code=INVALID)
    _, (_, size, executor) = plan("MatmulReduceScatter", *scattering())
    shifted = c.c_void_p(allocated(size.value + 4).value + 4)
    fails(opapi.aclnnMatmulReduceScatter(shifted, size, executor, me.stream), "multiple of 64", code=INVALID)

    _, launch = plan("MatmulReduceScatter", *scattering())
    ok(acl.aclmdlRICaptureBegin(me.stream, 2))
    fails(opapi.aclnnMatmulReduceScatter(*launch, me.stream), "cannot be captured")
    acl.aclmdlRICaptureEnd(me.stream, c.byref(c.c_void_p()))

    ok(queue(me, "MatmulReduceScatter", *scattering(columns=2 + me.rank)))
    fails(me.wait(), "the calls differ", "aclnnMatmulReduceScatter(FLOAT [3, 2])")
    fails(plan("MatmulReduceScatter", *scattering())[0], "the communicator has failed")


def on_atlas_a2(me):
    """Within the documented limits, so that check mode finds only the last read, which comes too early."""
    group = join(me)
    all_reduces(me, group)
    gathers_and_scatters(me, group, has_bias=False)
    dispatch_and_combine(me, group, tokens=[4, 4], experts=3, masked=True)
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
    dispatch_and_combine(me, group, tokens=[2, 5, 1], experts=1, masked=False)
    barrier(me, group)
    a_name_that_changes_its_group(me)
    one_bad_expert_fails_every_rank(me, group)
    refusals(me, group)


main(globals())
