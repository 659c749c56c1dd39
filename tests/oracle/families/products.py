"""Matrix products, plain and with integer weights."""

import math

from harness.arrays import array, exactly, promoted, sum_error, within
from harness.layers import in_words, packed, result
from harness.samples import samples


def product(a, b, type):
    return within(sum_error(a.shape[-1]) * (a.wide.abs() @ b.wide.abs()), a.wide @ b.wide, type)


def matrix_sizes(draw, most=129):
    """A large one has a few rows, as when a token is decoded, or many."""
    if not draw.large:
        return draw.size(most), draw.size(2 * most), draw.size(most)
    return draw.choice(
        [(draw.randint(1, 9), draw.size(2049), draw.size(513)), (draw.size(129), draw.size(513), draw.size(129))]
    )


def factors(draw, left, right):
    return draw.numbers(left), draw.numbers(right, draw.type_of("mat2"))


@samples("Mm", weight=2)
def mm(draw):
    m, k, n = matrix_sizes(draw)
    a, b = factors(draw, (m, k), (k, n))
    return a, b, product(a, b, draw.type_of("out")), draw.cube_math_type()


@samples("BatchMatMul", weight=1)
def batch_matmul(draw):
    batch, (m, k, n) = [draw.size(3 if draw.large else 9)], matrix_sizes(draw, 33)
    a, b = factors(draw, (*draw.ones_in(batch), m, k), (*draw.ones_in(batch), k, n))
    return a, b, product(a, b, draw.type_of("out")), draw.cube_math_type()


@samples("Matmul", weight=2)
def matmul(draw):
    batch = [draw.size(2 if draw.large else 3) for _ in range(draw.sizes.randint(0, 2 if draw.large else 4))]
    m, k, n = matrix_sizes(draw, 17)
    left, right = ((*draw.ones_in(batch[draw.choice([0, 0, 1, 3]) :]), *matrix) for matrix in ((m, k), (k, n)))
    a, b = factors(draw, (k,) if draw.chance(0.15) else left, (k,) if draw.chance(0.15) else right)
    type = promoted(a.type, b.type)
    return a, b, product(a, b, "FLOAT" if type == "FLOAT16" and draw.chance() else type), draw.cube_math_type()


@samples("Mv", weight=1)
def mv(draw):
    a = draw.numbers(draw.shape(2, 2))
    vector = draw.numbers(a.shape[1:])
    return a, vector, product(a, vector, a.type), draw.cube_math_type()


@samples("TransMatmulWeight", weight=0.3)
def trans_matmul_weight(draw):
    weight = draw.bits(draw.shape(2, 6 if draw.type == "INT8" else 2, empty=False))
    draw.not_portable_if(weight.type == "FLOAT")
    return (exactly(weight.values, weight.type, before=weight),)


@samples("WeightQuantBatchMatmulV2", "WeightQuantBatchMatmulV3", weight=2)
def weight_quant_matmul(draw):
    m, *sizes = matrix_sizes(draw, 65)
    group = draw.choice([0, 0, 32, 32, 32, 64, 96])
    if group:
        sizes[0] = max(sizes[0] // group, 1) * group + draw.choice([0, group, 2 * group, draw.randrange(group)])
    weight_type, packed_axis = draw.type_of("weight"), draw.randint(0, 1)
    if weight_type == "INT32":
        sizes[packed_axis] = max(math.ceil(sizes[packed_axis] / 8), 1) * 8
    k, n = sizes
    draw.not_portable_if(0 in (m, k, n) or group == k)

    x, weight = draw.numbers((m, k)), draw.numbers((k, n), "INT8" if weight_type == "INT8" else "INT4")
    shape = (math.ceil(k / group), n) if group else draw.choice([(1,), (1, 1), (n,), (1, n)])
    scale, offset = draw.numbers(shape, scale=0.05), draw.maybe(draw.numbers(shape, scale=3))
    bias = draw.maybe(draw.numbers(draw.choice([(1,), (n,), (1, n)]), "FLOAT16" if x.type == "FLOAT16" else "FLOAT"))

    def for_each_row(factor):
        return factor.wide.repeat_interleave(group, 0)[:k] if group else factor.wide

    scales, offsets = for_each_row(scale), for_each_row(offset) if offset else 0
    shift = bias.wide if bias else 0
    magnitude = x.wide.abs() @ ((weight.wide.abs() + abs(offsets)) * scales.abs()) + abs(shift)
    value, error = x.wide @ ((weight.wide + offsets) * scales) + shift, sum_error(k) * magnitude
    quant_scale = quant_offset = None
    if draw.chance(0.2):
        quant_scale, steps = draw.numbers((n,), "FLOAT", scale=3), draw.integers((n,), -99, 99, "INT32")
        value, error = value * quant_scale.wide + steps.wide, error * quant_scale.wide.abs()
        type = draw.type_of("quantScale")
        quant_offset = array(steps.values + 0.25, "FLOAT") if type == "FLOAT" or draw.chance() else None
        quant_scale = quant_scale if type == "FLOAT" else packed(quant_scale, type, steps.values)
    return (
        x,
        in_words(weight, packed_axis) if weight_type == "INT32" else weight,
        scale,
        offset,
        quant_scale,
        quant_offset,
        bias,
        group,
        *[draw.randint(0, 1)] * ("innerPrecise" in draw.parameters),
        result(value, error, "INT8" if quant_scale else x.type),
    )
