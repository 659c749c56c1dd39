"""Scaled sums of products, and factorisations."""

import numpy as np
import torch
from harness.arrays import array, close, exactly, promoted, zeros
from harness.samples import samples


def scaled_sum(draw, product, size):
    """The addend, beta, alpha and the result. `size` bounds the sum of the product's magnitudes."""
    addend = draw.small(product.shape if draw.in_place else draw.ones_in(product.shape))
    beta, alpha = draw.scalar("beta", draw.randint(0, 2)), draw.scalar("alpha", draw.randint(0, 2))
    result = int(beta.values.real) * addend.exact + int(alpha.values.real) * product
    if beta.values == 0 and addend.values.dtype.kind == "f":
        addend = draw.sprinkled(addend, np.nan, np.inf)
    return addend, beta, alpha, close(result, draw.type, 4 * size + 8)


def factors(draw, batch):
    rows, depth, columns = (draw.size(65) for _ in range(3))
    return draw.small((*batch, rows, depth)), draw.small((*batch, depth, columns))


@samples("Addmm", "InplaceAddmm", "Baddbmm", "Addbmm", weight=0.5)
def add_product(draw):
    left, right = factors(draw, [draw.size(3)] * ("bmm" in draw.operator))
    product = left.exact @ right.exact
    addend, beta, alpha, result = scaled_sum(
        draw, product.sum(0) if draw.operator == "Addbmm" else product, left.shape[-1]
    )
    if draw.in_place:
        return result.but(before=addend), left, right, beta, alpha, draw.cube_math_type()
    return addend, left, right, beta, alpha, result, draw.cube_math_type()


@samples("Addmv")
def add_image(draw):
    matrix = draw.small((draw.size(), draw.size()))
    vector = draw.small(matrix.shape[1:])
    addend, beta, alpha, result = scaled_sum(draw, matrix.exact @ vector.exact, vector.values.size)
    return addend, matrix, vector, alpha, beta, result, draw.cube_math_type()


@samples("Addr")
def add_outer_product(draw):
    left, right = draw.small((draw.size(),)), draw.small((draw.size(),))
    addend, beta, alpha, result = scaled_sum(draw, torch.outer(left.exact, right.exact), 1)
    return addend, left, right, beta, alpha, result


@samples("Gemm")
def gemm(draw):
    left, right = factors(draw, [])
    product, turns = left.wide @ right.wide, [draw.randint(0, 1) for _ in range(2)]
    addend = draw.numbers(draw.ones_in(product.shape))
    pair = [x.but(values=x.values.T) if turn else x for x, turn in zip((left, right), turns, strict=True)]
    return (
        *pair,
        addend,
        0.5,
        2.0,
        *turns,
        close(product / 2 + 2 * addend.wide, draw.type, left.shape[1] + 8),
        draw.cube_math_type(),
    )


@samples("Dot")
def dot(draw):
    x = draw.small(draw.shape(1, 1))
    y = draw.small(x.shape)
    return x, y, close((x.exact * y.exact).sum(), x.type, x.values.size)


@samples("LinalgCross")
def cross(draw):
    shape = list(draw.shape(most_rank=6))
    dim = draw.randint(0, len(shape))
    x, y = (draw.small((*sizes[:dim], 3, *sizes[dim:])) for sizes in (shape, draw.ones_in(shape)))
    return x, y, dim, close(np.cross(x.exact.numpy(), y.exact.numpy(), axis=dim), x.type, 9)


def matrices(draw, square=False):
    """Far from singular."""
    rows = draw.size(17)
    shape = (*[draw.size(3)] * draw.sizes.randint(0, 2), rows, rows if square else draw.size(17))
    u, s, v = torch.linalg.svd(draw.numbers(shape, promoted(draw.type, "DOUBLE")).wide, full_matrices=False)
    return array(u * torch.linspace(3, 1, s.shape[-1]).double() @ v, draw.type)


@samples("Inverse")
def inverse(draw):
    x = matrices(draw, square=True)
    return x, close(x.wide.inverse(), x.type, units=1024)


@samples("Slogdet")
def log_determinant(draw):
    x = matrices(draw, square=True)
    if draw.chance(0.2):
        x = x.but(values=x.values * (np.arange(x.shape[-1]) != 1).astype(x.values.dtype))
    sign, logarithm = x.wide.slogdet()
    return x, close(sign, x.type, units=1024 * sign.is_complex()), close(logarithm, x.type, 16)


@samples("LinalgCholesky")
def cholesky(draw):
    root, upper = matrices(draw, square=True).wide, draw.chance()
    x = array(root @ root.mT, draw.type)
    return x, upper, close(torch.linalg.cholesky(x.wide, upper=upper), x.type, units=1024)


@samples("LinalgQr")
def qr(draw):
    x, mode = matrices(draw), draw.randint(0, 2)
    q, r = torch.linalg.qr(x.wide, ["reduced", "complete", "r"][mode])
    return x, mode, zeros((0,), x.type) if mode == 2 else close(q, x.type, units=4096), close(r, x.type, units=4096)


@samples("Svd")
def singular_values(draw):
    """The vectors have no one right sign, so test_factorizations.py checks those."""
    x, unwanted = matrices(draw), zeros((0,), draw.type)
    values = close(torch.linalg.svdvals(x.wide), x.type, units=256)
    if draw.chance():
        return x, draw.chance(), False, values, unwanted, unwanted
    is_full = draw.chance()
    u, _, v = torch.linalg.svd(x.wide, is_full)
    return x, is_full, True, values, exactly(u, x.type, defined=False), exactly(v.mT, x.type, defined=False)
