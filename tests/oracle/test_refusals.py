"""Bad arguments get their code in phase one, with a message that names the cause, and nothing is written."""

import random

import families  # noqa: F401
import numpy as np
import pytest
from accepted import ACCEPTED
from families.attention import DEFAULTS
from harness.arrays import TYPES, Array, Result, zeros
from harness.call import Call
from harness.library import INVALID, LEGACY_INVALID, NULL_POINTER, Failure
from harness.samples import SAMPLERS, SEED, sample
from harness.schema import SCHEMA, has_data_type, is_legacy, is_pointer, parameters_of

each_operator = pytest.mark.parametrize("operator", sorted(SAMPLERS))


def refusal(operator, arguments, code=INVALID):
    with Call(operator, arguments) as call:
        with pytest.raises(Failure) as failure:
            call.plan()
        assert call.untouched()
        assert failure.value.code == (LEGACY_INVALID if is_legacy(operator) else code)
        phase = "" if is_legacy(operator) else "GetWorkspaceSize"
        assert failure.value.message.startswith(SCHEMA[operator]["function"] + phase)
        return failure.value.message


def tensors_in(arguments):
    return {name: value for name, value in arguments.items() if isinstance(value, Array)}


def full_sample(operator):
    """One in which no tensor is empty."""
    for number in range(100):
        with sample(operator, number) as (_, arguments):
            if all(x.values.size > 0 for x in tensors_in(arguments).values()):
                return arguments
    raise AssertionError("every sample has an empty tensor")


@each_operator
def test_the_definition_lists_the_types_and_nulls_that_are_expected(operator):
    assert operator in ACCEPTED, "it needs a line in accepted/"
    expected, parameters = ACCEPTED[operator], parameters_of(operator)
    listed = {name: set(parameter["types"]) for name, parameter in parameters.items() if has_data_type(parameter)}
    assert listed == {name: expected.types_of(name) for name in listed | expected.exceptions}
    assert {name for name, parameter in parameters.items() if parameter["optional"]} == expected.optional


@each_operator
def test_a_required_argument_may_not_be_null(operator):
    arguments = full_sample(operator)
    for name, parameter in parameters_of(operator).items():
        if name in ACCEPTED[operator].optional:
            continue
        if is_legacy(operator):
            if parameter["c_type"] == "aclTensor*" or parameter["constant"]:
                assert f"{name} is absent" in refusal(operator, arguments | {name: None})
        elif is_pointer(parameter):
            assert f"{name} is null" in refusal(operator, arguments | {name: None}, NULL_POINTER)


@each_operator
def test_a_type_that_is_not_listed(operator):
    arguments = full_sample(operator)
    for name, value in arguments.items():
        x = value[0] if isinstance(value, list) and value else value
        if not isinstance(x, Array):
            continue
        unlisted = sorted(TYPES.keys() - ACCEPTED[operator].types_of(name) - {"INT4"})
        for type in random.Random(f"{operator} {name} {SEED}").sample(unlisted, min(len(unlisted), 2)):
            wrong = zeros(x.shape, type)
            label, wrong = (f"{name}[0]", [wrong, *value[1:]]) if isinstance(value, list) else (name, wrong)
            assert f"{label} is {type}" in refusal(operator, arguments | {name: wrong})


# Callers give these the shape [0] where an option leaves them out.
LEFT_OUT = {"offset2bag", "maxIndices", "softmaxLse"}


def outputs_in(operator, arguments):
    """Each output whose shape follows from the other arguments, with a function that gives it another."""

    def reshaper(name, x):
        def arguments_with(shape):
            other, value = zeros(shape, x.type), arguments[name]
            return arguments | {name: [*value[:-1], other] if isinstance(value, list) else other}

        return arguments_with

    for name, value in arguments.items():
        x = value[-1] if isinstance(value, list) and value else value
        if isinstance(x, Result) and x.before is None and name not in SAMPLERS[operator].roomy:
            yield name, x, reshaper(name, x)


@each_operator
def test_an_output_of_another_shape(operator):
    for name, x, arguments_with in outputs_in(operator, full_sample(operator)):
        assert name in refusal(operator, arguments_with((*x.shape[:-1], x.values.size + 2)))
        for empty in {(0,), (0, *x.shape[1:]), (*x.shape[:-1], 0), (7, 0, 5)} - {x.shape}:
            if empty != (0,) or name not in LEFT_OUT:
                refusal(operator, arguments_with(empty))
    # With nothing to compute, the output is checked all the same.
    for number in range(0, 9, 3):
        with sample(operator, number, often_empty=True) as (_, arguments):
            for name, x, arguments_with in outputs_in(operator, arguments):
                if x.values.size == 0 and name not in LEFT_OUT:
                    refusal(operator, arguments_with((11, 0, 13)))
                    refusal(operator, arguments_with((11, 13)))


def f32(*shape):
    return zeros(shape, "FLOAT")


def f16(*shape):
    return zeros(shape, "FLOAT16")


def i64(*shape):
    return zeros(shape, "INT64")


def number(value):
    return Array(np.float32(value), "FLOAT")


def attention(**changes):
    heads = f16(1, 2, 3, 16)
    return (
        DEFAULTS
        | dict(query=heads, key=[heads], value=[heads], numHeads=2, inputLayout="BNSD", attentionOut=heads)
        | changes
    )


def quantised(**changes):
    return (
        dict(x=f16(2, 64), weight=zeros((64, 3), "INT8"), antiquantScale=f16(3), antiquantGroupSize=0, y=f16(2, 3))
        | changes
    )


def convolution(**changes):
    options = dict(stride=[1], padding=[0], dilation=[1], transposed=False, outputPadding=[0], groups=1, cubeMathType=0)
    return dict(input=f32(1, 2, 5), weight=f32(4, 2, 3), output=f32(1, 4, 3)) | options | changes


X, IMAGE = f32(3, 4), f32(1, 2, 4, 4)
RULES = [
    ("Mm", (X, X, X, 0), "inner sizes must be equal"),
    ("Mm", (f32(1, 3, 4), f32(4, 4), X, 0), "rank must be 2"),
    ("Mm", (X, f32(4, 4), X, 5), "cubeMathType is 5"),
    ("BatchMatMul", (f32(2, 3, 4), f32(3, 4, 4), f32(2, 3, 4), 0), "batch sizes must broadcast"),
    ("Matmul", (X, f32(4, 4), f16(3, 4), 0), "out is FLOAT16, but it must be FLOAT"),
    ("Mv", (X, f16(4), f32(3), 0), "vec is FLOAT16"),
    ("TransMatmulWeight", (f16(2, 3, 4),), "rank must be 2"),
    ("TransMatmulWeight", (f16(0, 4),), "may not be empty"),
    ("WeightQuantBatchMatmulV2", quantised(antiquantGroupSize=16), "antiquantGroupSize is 16"),
    ("WeightQuantBatchMatmulV2", quantised(antiquantGroupSize=32), "must have the shape [2, 3]"),
    ("WeightQuantBatchMatmulV2", quantised(quantOffset=f32(3)), "needs a quantScale"),
    ("WeightQuantBatchMatmulV2", quantised(bias=f32(3)), "bias is FLOAT"),
    ("FusedInferAttentionScoreV2", attention(inputLayout="NSD"), 'inputLayout is "NSD"'),
    ("FusedInferAttentionScoreV2", attention(numHeads=4), "gives 2 heads, but numHeads is 4"),
    ("FusedInferAttentionScoreV2", attention(numKeyValueHeads=3), "must divide numHeads"),
    ("FusedInferAttentionScoreV2", attention(sparseMode=5), "sparseMode is 5"),
    ("FusedInferAttentionScoreV2", attention(sparseMode=2), "attenMask is null"),
    ("FusedInferAttentionScoreV2", attention(sparseMode=3, attenMask=zeros((3, 3), "BOOL")), "[2048, 2048]"),
    ("FusedInferAttentionScoreV2", attention(actualSeqLengthsKv=[4]), "actualSeqLengthsKv is 4"),
    ("FusedInferAttentionScoreV2", attention(pseShift=f16(1, 2, 3, 2)), "must cover 3 queries by 3 keys"),
    ("FusedInferAttentionScoreV2", attention(blockTable=zeros((1, 1), "INT32")), "blockTable needs it"),
    ("FusedInferAttentionScoreV2", attention(antiquantScale=f16(2)), "unless key has integers"),
    ("FusedInferAttentionScoreV2", attention(keySharedPrefix=f16(2), valueSharedPrefix=f16(2)), "keySharedPrefix"),
    ("RmsNorm", (X, f32(3), 0.1, X, f32(3, 1)), "last sizes of x"),
    ("AddRmsNorm", (X, f32(4), f32(4), 0.1, X, f32(3, 1), X), "must have the shape of x1"),
    ("LayerNorm", (X, [4], f32(3), None, 0.1, X, None, None), "weight has shape [3]"),
    ("GroupNorm", (X, None, None, 3, 4, 1, 3, 0.1, X, f32(3, 3), f32(3, 3)), "group is 3"),
    ("GroupNorm", (X, None, None, 4, 3, 1, 1, 0.1, X, f32(3, 1), f32(3, 1)), "N, C and HxW are 4, 3 and 1"),
    ("Softmax", (X, 2, X), "dim is 2"),
    ("SwiGlu", (X, 0, f32(1, 4)), "multiple of 2"),
    ("GeGluV3", (X, 1, 2, True, f32(3, 2), f32(3, 2)), "approximate is 2"),
    ("RotaryPositionEmbedding", (IMAGE, IMAGE, IMAGE, 4, IMAGE), "mode is 4"),
    ("ReduceSum", (X, [1, -1], False, "FLOAT", f32(3)), "names dimension 1 twice"),
    ("Mean", (X, [1], False, "INT32", zeros((3,), "INT32")), "cannot be cast to dtype"),
    ("ArgMax", (f32(3, 0), 1, False, i64(3)), "may not be empty"),
    ("IndexSelect", (X, 0, i64(2, 2), f32(4, 4)), "rank must be from 0 to 1"),
    ("GatherV2", (f32(0, 4), 0, i64(2), f32(2, 4)), "may not be empty unless index is"),
    ("Gather", (f32(0, 4), 0, i64(2, 4), f32(2, 4)), "may not be empty unless index is"),
    ("Index", (f32(0, 4), [i64(2)], f32(2, 4)), "may not be empty unless index is"),
    ("Index", (i64(3, 4), [i64(0), i64(1)], i64(0, 4)), "out has shape [0, 4]"),
    ("FusedSgd", ([], [], None, None, 0.0, 0.0, 0.1, 0.0, False, False, False), "has no members"),
    ("InplaceIndexCopy", (X, 0, i64(2), X), "source has shape [3, 4]"),
    ("InplaceIndexFillTensor", (X, 0, [3], number(1)), "index is 3"),
    ("Cat", ([X, f32(3, 5)], 0, f32(6, 4)), "tensors[1] has shape [3, 5]"),
    ("Permute", (X, [0], X), "dims has length 1"),
    ("Slice", (X, 0, 0, 3, 0, X), "step is 0"),
    ("Repeat", (X, [1, -1], X), "repeats is -1"),
    ("RepeatInterleaveIntWithDim", (X, 2, 0, 5, f32(6, 4)), "outputSize is 5"),
    ("Roll", (X, [1], [0, 1], X), "shifts has length 1"),
    ("ConstantPadNd", (X, [1], number(0), X), "must be even"),
    ("ReflectionPad1d", (X, [4, 0], f32(3, 8)), "padding is 4"),
    ("Arange", (number(0), number(4), number(-1), f32(4)), "step is -1"),
    ("Softshrink", (X, number(-1), X), "lambd is -1"),
    ("InplaceLerps", (f32(3, 1), X, number(1)), "CheckShape failed: selfRef has shape [3, 1]"),
    ("InplaceAdd", (i64(3, 4), X, number(1)), "result type Float can't be cast to the desired output type Long"),
    ("InplaceDivMods", (i64(3, 4), Array(1.5, "DOUBLE"), 2), "result type Float can't be cast"),
    ("StridedSlice", (X, [0], [3], [0], 0, 0, 0, 0, 0, X), "no step may be 0"),
    ("StridedSlice", (X, [0, 0], [3, 3], [1, 1], 0, 0, 3, 0, 0, X), "ellipsisMask is 3"),
    ("ConfusionTranspose", (X, [1, 1], [12], True, f32(12)), "names dimension 1 twice"),
    ("InplaceScatterUpdate", (X, i64(3), X, 0), "may not name the first dimension"),
    ("InplaceScatterUpdate", (X, i64(3), f32(3, 5), 1), "or be larger in dimension 1"),
    ("Stft", (X, None, X, 5, 1, 5, False, True, False), "nFft is 5"),
    ("Tril", (f32(4), 0, f32(4)), "rank must be from 2"),
    ("TriangularSolve", (X, X, True, False, False, X, X), "A must be square"),
    ("Convolution", convolution(groups=2), "must have 4 channels"),
    ("Convolution", convolution(stride=[0]), "stride is 0"),
    ("Convolution", convolution(dilation=[3]), "hold a window of 7"),
    ("Convolution", convolution(outputPadding=[1]), "unless the convolution is transposed"),
    ("Im2col", (IMAGE, [2], [1, 1], [0, 0], [1, 1], X), "kernelSize has length 1"),
    ("AvgPool2d", (IMAGE, [2], [2], [2], False, True, 0, 0, IMAGE), "paddings is 2"),
    ("MaxPool", (IMAGE, [2], [2], 0, [], [2], 0, IMAGE), "dilations is 2"),
    ("UpsampleNearest2d", (IMAGE, [0, 4], IMAGE), "outputSize is 0"),
]


@pytest.mark.parametrize(("operator", "arguments", "cause"), RULES, ids=[f"{rule[0]}: {rule[2]}" for rule in RULES])
def test_a_rule_of_the_operator(operator, arguments, cause):
    assert cause in refusal(operator, arguments)
