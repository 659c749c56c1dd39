"""A card's limits of shape and option. Each case has a control, much like it, that is planned with no finding."""

import itertools

import families  # noqa: F401
import numpy as np
import pytest
from families.attention import DEFAULTS
from harness import library
from harness.arrays import TYPES, Array, zeros
from harness.call import Call
from harness.library import INVALID, Failure
from harness.memory import dense
from harness.samples import SAMPLERS, sample
from harness.schema import parameters_of

TILING, INNER_NULL = 561002, 561103
MEBI = 2**20
PLUG_IN, MANUAL = "by the plug-in's documents", "by the manual"


@pytest.fixture(scope="module", autouse=True)
def without_a_profile():
    with library.settings(FOOTHILL_PROFILE=""):
        yield


class Unplaced(Call):
    """For phase one, which reads no memory. So a tensor may have any size."""

    def allocate(self, room=0):
        block = self.block(room)
        for view in self.views.values():
            view.block = block


PLACES = itertools.count()


def plan(call):
    """Check mode prints one finding for each place in a program, so each call comes from a place of its own."""
    with Unplaced(*call) as planned:
        exec(compile("planned.plan(repeatable=True)", f"call_{next(PLACES)}.py", "exec"), {"planned": planned})


def tensor(shape, type="FLOAT16"):
    return None if shape is None else Array(np.broadcast_to(zeros((), type).values, shape), type)


def training(batch=2, heads=3, queries=4, keys=5, depth=16, value_depth=16, mask=None, bias=None, totals=None, **more):
    def laid_out(rows, size, type="FLOAT16"):
        return tensor((rows, heads, size) if totals else (batch, heads, rows, size), type)

    q, k, v = laid_out(queries, depth), laid_out(keys, depth), laid_out(keys, value_depth)
    out, statistic = laid_out(queries, value_depth), laid_out(queries, 8, "FLOAT")
    arguments = dict(query=q, value=v, attenMask=tensor(mask, "BOOL"), scaleValue=1.0, keepProb=1.0, headNum=heads)
    arguments |= dict(preTokens=9, nextTokens=9, inputLayout="TND" if totals else "BNSD", innerPrecise=0, sparseMode=0)
    if totals:
        arguments |= dict(actualSeqQLen=totals[0], actualSeqKvLen=totals[1])
    if more.pop("gradient", False):
        arguments |= dict(keyIn=k, dy=out, softmaxMax=statistic, softmaxSum=statistic, attentionIn=out)
        name = "FlashAttentionUnpaddingScoreGrad" if totals else "FlashAttentionScoreGrad"
        return name, arguments | dict(pseShift=tensor(bias), dqOut=q, dkOut=k, dvOut=v) | more
    arguments |= dict(key=k, softmaxMaxOut=statistic, softmaxSumOut=statistic, attentionOutOut=out)
    name = "FlashAttentionVarLenScore" if totals else "FlashAttentionScore"
    return name, arguments | dict(realShift=tensor(bias)) | more


def inference(batch=2, heads=2, key_heads=1, queries=3, keys=5, depth=16, value_depth=None, mask=None, **more):
    out_depth, layout = value_depth or depth, more.get("inputLayout", "BNSD")

    def laid_out(count, rows, size, layout=layout[:4]):
        return tensor(
            {"BNSD": (batch, count, rows, size), "BSND": (batch, rows, count, size), "TND": (rows, count, size)}[layout]
        )

    arguments = dict(
        query=laid_out(heads, queries, depth), attentionOut=laid_out(heads, queries, out_depth, layout[-4:])
    )
    arguments |= dict(key=[laid_out(key_heads, keys, depth)], value=[laid_out(key_heads, keys, out_depth)])
    arguments |= dict(numHeads=heads, numKeyValueHeads=key_heads, inputLayout=layout, attenMask=tensor(mask, "BOOL"))
    return "FusedInferAttentionScoreV3", DEFAULTS | arguments | more


def packed(depth=128, totals=(1, 3), **more):
    lengths = dict(actualSeqLengths=list(totals), actualSeqLengthsKv=[5] * len(totals))
    return inference(depth=depth, inputLayout="TND", **lengths, **more)


def paged(block, **more):
    return inference(keys=block, blockSize=block, blockTable=tensor((2, 1), "INT32"), actualSeqLengthsKv=[5], **more)


def latent(heads, size=64):
    return packed(512, heads=heads, queryRope=tensor((3, heads, size)), keyRope=tensor((5, 1, size)))


def rotary(shape, factors, mode=0, factor_type="FLOAT16"):
    x, cos = tensor(shape), tensor(factors, factor_type)
    return "RotaryPositionEmbedding", (x, cos, cos, mode, x)


def rotary_gradient(heads, of_factors):
    x, cos = tensor((40, 2, heads, 16)), tensor((1, 2, 1, 16))
    return "RotaryPositionEmbeddingGrad", (x, cos, cos, x if of_factors else None, 0, x, cos, cos)


def rms_norm(type, gamma_type, shape=(2, 16), adds=False):
    x, gamma, rstd = tensor(shape, type), tensor(shape[-1:], gamma_type), tensor((*shape[:-1], 1), "FLOAT")
    return ("AddRmsNorm", (x, x, gamma, 0.1, x, rstd, x)) if adds else ("RmsNorm", (x, gamma, 0.1, x, rstd))


def swiglu(rows):
    return "SwiGlu", (tensor((rows, 4)), 1, tensor((rows, 2)))


def masked_softmax(*shape, mask_type="BOOL"):
    return "ScaledMaskedSoftmax", (tensor(shape), tensor(shape, mask_type), 1.0, False, tensor(shape))


def quantised(m=2, k=32, n=2, transposed=False):
    x = dense(tensor((m, k)), order=[1, 0] if transposed else None)
    arguments = dict(x=x, weight=tensor((k, n), "INT8"), antiquantScale=tensor((1,)), y=tensor((m, n)))
    return "WeightQuantBatchMatmulV2", arguments | dict(antiquantGroupSize=0)


def matmul(rank=2, type="FLOAT16", narrowing=0):
    x = tensor((2,) * rank, type)
    return "Matmul", (x, x, x, narrowing)


def batch_matmul(batch):
    return "BatchMatMul", (tensor((1, 4, 2)), tensor((3, 2, 5)), tensor((batch, 4, 5)), 0)


def where(rank):
    x = tensor((2,) * rank)
    return "SWhere", (tensor((1,), "BOOL"), x, x, x)


def repeat(*counts):
    return "Repeat", (tensor((1,) * len(counts)), list(counts), tensor(counts))


def max_pool(dilation):
    shape = (1, 1, 4 - dilation, 4 - dilation)
    outputs = tensor(shape, "FLOAT"), tensor(shape, "INT32")
    return "MaxPool2dWithIndices", (tensor((1, 1, 4, 4), "FLOAT"), [2], [1], [0], [dilation], False, *outputs)


def masked_fill(mask_type):
    return "InplaceMaskedFillScalar", (tensor((2,)), tensor((2,), mask_type), zeros((), "FLOAT"))


def cast(source, target):
    return "Cast", (tensor((2,), source), target, tensor((2,), target))


TOTALS = [1, 4], [3, 5]
# The control, the call, its code, and words of its message.
REFUSED = [
    (training(mask=(2, 1, 4, 5)), training(mask=(2, 1, 1, 5)), INNER_NULL, "vllm-project/vllm-ascend#6573"),
    (training(mask=(4, 5)), training(mask=(1, 5)), INNER_NULL, "where [B, N, Sq, Skv] is [2, 3, 4, 5]"),
    (training(queries=1, mask=(1, 5)), training(mask=(1, 5), gradient=True), INNER_NULL, "Ascend910B3 (Atlas A2)"),
    (training(mask=(2, 3, 4, 5)), training(mask=(2, 1, 8, 8)), INVALID, "PKU-YuanGroup/Open-Sora-Plan#360"),
    (training(sparseMode=1), training(sparseMode=7, mask=(2048, 2048)), INVALID, "only for TND"),
    (
        training(sparseMode=6, mask=(3072, 2048), prefix=[1, 5]),
        training(sparseMode=6, mask=(2048, 2048), prefix=[1, 5]),
        INVALID,
        "must be [3072, 2048]",
    ),
    (training(sparseMode=1), training(sparseMode=9), INVALID, "sparseMode is 9"),
    (training(totals=([4, 0], [5, 0])), training(totals=([4, 0], [3, 5])), INVALID, "must be in both"),
    (training(totals=([0, 0], [3, 5])), training(totals=([1, 4, 0], [5, 0, 0])), INVALID, "actualSeqKvLen[1] is 0"),
    (packed(), packed(totals=[1, 2]), TILING, "vllm-project/vllm-ascend#6524"),
    (packed(totals=[3, 3]), packed(totals=[1, 4]), TILING, "must end at the first size of query, 3"),
    (packed(256), packed(512), INVALID, "vllm-project/vllm-ascend#11963"),
    (inference(4, actualSeqLengthsKv=[5] * 5), inference(4, actualSeqLengthsKv=[5] * 3), INVALID, "#8107"),
    (
        inference(4, actualSeqLengths=[3]),
        inference(4, actualSeqLengths=[3] * 3),
        INVALID,
        "entries. Evidence: the manual",
    ),
    (inference(), inference(value=[tensor((2, 1, 6, 16))]), INVALID, "value[0] has shape [2, 1, 6, 16]"),
    (matmul(6), matmul(7), INVALID, "from 1 to 6. Evidence: the manual"),
    (batch_matmul(3), batch_matmul(1), INVALID, "InternLM/lmdeploy#2769"),
    (masked_fill("BOOL"), masked_fill("FLOAT"), INVALID, "mask is FLOAT"),
]
# The control, the call, and words of its one finding.
NOTED = [
    (training(mask=(1, 1, 4, 5)), training(mask=(1, 3, 4, 5)), f"[1, 3, 4, 5], but {PLUG_IN}"),
    (training(totals=TOTALS, mask=(3, 3)), training(totals=TOTALS, mask=(1, 1, 3, 3)), "with TND it is [3, 3]"),
    (training(totals=([3, 4], [0, 5]), mask=(3, 5)), training(totals=TOTALS, mask=(1, 3)), "the longest lengths"),
    (training(bias=(2, 3, 1, 5)), training(bias=(2, 1, 4, 5)), "realShift has shape [2, 1, 4, 5]"),
    (training(bias=(1, 3, 4, 5), gradient=True), training(bias=(4, 5), gradient=True), "pseShift has shape [4, 5]"),
    (training(bias=(2, 3, 4, 5)), training(realShift=tensor((2, 3, 4, 5), "FLOAT")), "realShift is FLOAT"),
    (training(depth=768), training(depth=784), f"the size of a head is 784, but {PLUG_IN} it is at most 768"),
    (training(value_depth=8), training(value_depth=32), "sizes 16 and 32"),
    (training(heads=256, gradient=True), training(heads=257, gradient=True), "heads is 257"),
    (training(keys=MEBI), training(keys=MEBI + 1), "keys is 1048577"),
    (training(queries=MEBI), training(queries=MEBI + 1), "queries is 1048577"),
    (training(2 * MEBI), training(2 * MEBI + 1), "sequences is 2097153"),
    (training(totals=([4] + [0] * 1023,) * 2), training(totals=([4] + [0] * 1024,) * 2), "sequences is 1025"),
    (training(sparseMode=2, mask=(2048, 2048)), training(sparseMode=2), "every query sees every key"),
    (training(sparseMode=1), training(sparseMode=8, totals=TOTALS, gradient=True), "sparseMode is 8"),
    (training(keys=1), training(keys=0), "key is empty"),
    (inference(heads=256, key_heads=4), inference(heads=257, key_heads=257), "heads is 257"),
    (inference(heads=64), inference(heads=65), "share a key is 65"),
    (inference(depth=512), inference(depth=528), "head is 528"),
    (inference(depth=24), inference(depth=20), "a multiple of 8"),
    (inference(128, depth=24), inference(129, depth=24), "the batch is 129"),
    (inference(depth=192), inference(depth=192, value_depth=128), "equal outside TND"),
    (inference(queries=20 * MEBI), inference(queries=20 * MEBI + 1), "queries is 20971521"),
    (inference(keys=20 * MEBI), inference(keys=20 * MEBI + 1), "keys is 20971521"),
    (inference(queries=1, keys=2**18), inference(queries=1, keys=2**18 + 1), "keys is 262145"),
    (inference(innerPrecise=2), inference(queries=1, innerPrecise=2), "innerPrecise is 2"),
    (inference(queries=1, depth=24), inference(queries=1, depth=24, pseShift=tensor((1, 2, 1, 5))), "multiple of 16"),
    (inference(inputLayout="BNSD_BSND"), inference(queries=1, inputLayout="BNSD_BSND"), "needs several queries"),
    (inference(mask=(1, 3, 5)), inference(mask=(2, 3, 5)), "has a batch of 1"),
    (inference(queries=1, mask=(2, 5)), inference(queries=1, mask=(1, 5)), "a row for each batch entry"),
    (packed(mask=(1, 3, 5)), packed(mask=(3, 5)), "with TND its rank is 3 or 4"),
    (packed(64), packed(80), f"sizes 80 and 80, but {PLUG_IN} with TND"),
    (packed(192, value_depth=128), packed(128, value_depth=64), "sizes 128 and 64"),
    (packed(totals=[3] * 4096), packed(totals=[3] * 4097), "sequences is 4097"),
    (latent(16), latent(80), "a power of 2 up to 128"),
    (latent(128), latent(128, 32), "the rotary parts 32"),
    (paged(128), paged(16), "a multiple of 128"),
    (paged(16, queries=1), paged(7, queries=1), "a multiple of 16"),
    (paged(512, queries=1), paged(1024, queries=1), "at most 512"),
    (paged(128, mask=(3, 128)), paged(128, mask=(3, 5)), "all 128 keys"),
    (rotary((2, 3, 4, 894), (1, 3, 1, 894)), rotary((2, 3, 4, 896), (1, 3, 1, 896)), "x is 896"),
    (rotary((999, 2, 3, 16), (1, 2, 1, 16)), rotary((1000, 2, 3, 16), (1, 2, 1, 16)), "under 1000"),
    (rotary((2048, 2, 3, 16), (2048, 2, 1, 16)), rotary((2, 3, 4, 16), (1, 3, 4, 16)), "shared by the heads"),
    (rotary((5, 3, 16), (5, 1, 16)), rotary((5, 3, 16), (1, 3, 16)), "cos has [1, 3, 16]"),
    (rotary((2, 3, 4, 16), (2, 1, 4, 16)), rotary((2, 3, 4, 16), (2, 1, 4, 16), 1), "by all batch entries"),
    (rotary((37, 27, 4, 8), (1, 1, 4, 8), 1), rotary((40, 25, 4, 8), (1, 1, 4, 8), 1), "B * N is under 1000"),
    (rotary((2, 3, 4, 8), (1, 3, 1, 8)), rotary((2, 3, 4, 8), (1, 1, 4, 8)), "modelscope/ms-swift#9329"),
    (rotary((5, 3, 16), (5, 1, 16), 1), rotary((5, 3, 16), (5, 1, 16), 2), "mode is 2"),
    (rotary((5, 3, 16), (5, 3, 16)), rotary((5, 3, 16), (5, 3, 16), 0, "FLOAT"), "cos is FLOAT"),
    (rotary_gradient(26, False), rotary_gradient(26, True), "at most 1024"),
    (rms_norm("FLOAT16", "FLOAT"), rms_norm("FLOAT", "FLOAT16"), "gamma is FLOAT16"),
    (rms_norm("BFLOAT16", "FLOAT", (16,)), rms_norm("FLOAT16", "BFLOAT16"), "gamma is BFLOAT16"),
    (rms_norm("FLOAT16", "FLOAT16", adds=True), rms_norm("FLOAT16", "FLOAT", adds=True), "gamma is FLOAT,"),
    (rms_norm("FLOAT", "FLOAT", (0, 8)), rms_norm("FLOAT", "FLOAT", (0, 8), adds=True), "x1 is empty"),
    (swiglu(1), swiglu(0), f"x is empty, but {MANUAL}"),
    (masked_softmax(32, 4096), masked_softmax(32, 4128), "from 32 to 4096"),
    (masked_softmax(64, 32), masked_softmax(48, 32), "multiples of 32"),
    (masked_softmax(32, 32), masked_softmax(32, 32, mask_type="UINT8"), "mask is UINT8"),
    (quantised(k=65535), quantised(k=65536), "weight is 65536"),
    (quantised(m=65536), quantised(m=65536, transposed=True), "rows is 65536"),
    (quantised(m=1), quantised(m=0), "x is empty"),
    (where(7), where(8), "rank of out is 8"),
    (repeat(2, 2, 1, 2, 2), repeat(2, 2, 2, 2, 2), f"dimensions is 5, but {MANUAL}"),
    (repeat(1, 2, 1, 2, 2), repeat(1, 2, 2, 2, 2), f"4 dimensions are repeated, but {PLUG_IN}"),
    (max_pool(1), max_pool(2), "a dilation is 2"),
]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=[f"{case[1][0]}: {case[-1]}" for case in cases])


def message_of(call, code=INVALID):
    with pytest.raises(Failure) as failure:
        plan(call)
    assert failure.value.code == code
    return failure.value.message


@each(REFUSED)
def test_what_a_card_refuses(case, findings):
    control, call, code, words = case
    plan(control)
    assert words in message_of(call, code)
    assert findings() == []


@each(NOTED)
def test_what_is_past_a_documented_limit(case, findings):
    control, call, words = case
    plan(control)
    assert findings() == []
    plan(call)
    (finding,) = findings()
    assert "[not-portable]" in finding and words in finding


def test_each_limit_that_a_line_is_past_is_reported_once(findings):
    def words_of(*calls):
        place = compile("planned.plan(repeatable=True)", f"call_{next(PLACES)}.py", "exec")
        for call in calls:
            with Unplaced(*call) as planned:
                exec(place, {"planned": planned})
        return [finding.split(": ")[-1].split(",")[0] for finding in findings()]

    both = ["the number of heads is 257", "the size of a head is 784"]
    assert words_of(training(heads=257, depth=784)) == both
    assert words_of(training(heads=257), training(depth=784), training(heads=300), training(depth=800)) == both


def test_float8_is_not_converted(monkeypatch):
    plan(("InplaceCopy", (tensor((2,), "FLOAT"), tensor((2,), "UINT8"))))
    monkeypatch.setitem(TYPES, "UINT8", (36, *TYPES["UINT8"][1:]))  # ACL_FLOAT8_E4M3FN, which is a byte too
    assert "src is FLOAT8" in message_of(("InplaceCopy", (tensor((2,), "FLOAT"), tensor((2,), "UINT8"))))


def multiplies_floats(operator):
    if operator.startswith("TransposeBatchMatMul"):
        return False  # The older chips lack it.
    parameters = parameters_of(operator)
    return "cubeMathType" in parameters and "FLOAT" in next(iter(parameters.values()))["types"]


@pytest.mark.parametrize("operator", filter(multiplies_floats, sorted(SAMPLERS)))
def test_older_chips_multiply_floats_only_if_they_may_narrow_them(operator):
    def call(type, narrowing):
        with sample(operator, 0) as (_, arguments):
            tensors = {name: x for name, x in arguments.items() if isinstance(x, Array)}
            typed = {name: tensor(x.shape, type).but(format=x.format) for name, x in tensors.items()}
            scalars = {name: zeros((), "FLOAT") for name in ("alpha", "beta") if name in tensors}
            return operator, arguments | typed | scalars | dict(cubeMathType=narrowing)

    plan(call("FLOAT", 0))
    for chip in ("Ascend910A", "Ascend310P3"):
        with library.settings(FOOTHILL_SOC=chip):
            for type, narrowing in [("FLOAT16", 0), ("FLOAT", 1), ("FLOAT", 2)]:
                plan(call(type, narrowing))
            message = message_of(call("FLOAT", 0))
            assert all(words in message for words in ("cubeMathType is 0", chip, "candle-org/candle#110"))


@pytest.mark.parametrize(
    ("chip", "control", "call", "words"),
    [
        ("Ascend910A", matmul(2, "FLOAT", 1), matmul(2, "FLOAT", 3), "multiplies only in FLOAT16"),
        ("Ascend310P3", rms_norm("FLOAT", "FLOAT", (2, 8)), rms_norm("FLOAT", "FLOAT", (2, 7)), "at least 32 bytes"),
        ("Ascend950PR", inference(depth=192, value_depth=128), inference(value_depth=8), "equal outside TND"),
        ("Ascend950PR", rotary((5, 3, 16), (5, 1, 16), 2), rotary((5, 3, 16), (1, 3, 16), 2), "shared by the heads"),
    ],
)
def test_a_limit_of_another_chip(chip, control, call, words, findings):
    with library.settings(FOOTHILL_SOC=chip, FOOTHILL_CHECK="1"):
        plan(control)
        assert findings() == []
        plan(call)
        assert [words in finding for finding in findings()] == [True]


def test_an_older_chip_converts_from_the_wide_unsigned_types_but_not_to_them():
    plan(cast("FLOAT", "UINT32"))
    with library.settings(FOOTHILL_SOC="Ascend910A"):
        plan(cast("UINT32", "FLOAT"))
        assert "hiyouga/LlamaFactory#4165" in message_of(cast("FLOAT", "UINT32"))
        assert "self is BFLOAT16" in message_of(cast("BFLOAT16", "FLOAT"))
