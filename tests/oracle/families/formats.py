"""Casts between formats, and products with a tiled weight."""

from harness.arrays import exactly, promoted, tiled
from harness.samples import samples

from .linear_algebra import scaled_sum
from .products import factors, matrix_sizes, product


@samples("NpuFormatCast", weight=0.5)
def format_cast(draw):
    x = draw.bits(draw.shape(2, 6))
    result = exactly(x.values, x.type)
    width = draw.choice([None, 8]) if x.type in ("FLOAT", "INT32") else None
    if draw.chance():
        return x, tiled(result, width=width)
    return tiled(x, width=width, turned=draw.chance(0.3)), result


@samples("MatmulWeightNz", "BatchMatMulWeightNz")
def product_with_tiles(draw):
    m, k, n = matrix_sizes(draw, 33)
    batch = [draw.size(3)] * draw.operator.startswith("Batch")
    a, b = factors(draw, (*batch, m, k), (*batch, k, n))
    type = draw.type_of("out") if batch else promoted(a.type, b.type)
    return a, tiled(b, turned=draw.chance()), product(a, b, type), draw.cube_math_type()


@samples("AddmmWeightNz")
def add_product_with_tiles(draw):
    m, k, n = matrix_sizes(draw, 33)
    a, b = draw.small((m, k)), draw.small((k, n))
    addend, beta, alpha, result = scaled_sum(draw, a.exact @ b.exact, k)
    return addend, a, tiled(b, turned=draw.chance()), beta, alpha, result, draw.cube_math_type()
