"""Triangles of matrices, and the systems that they make."""

import numpy as np
import torch
from harness.arrays import array, exactly, sum_error, within
from harness.samples import samples


@samples("Tril", "Triu", weight=1)
def triangle(draw):
    in_bands = draw.large and draw.sizes.random() < 0.5
    x = draw.bits([255 + draw.size(200) for _ in range(2)] if in_bands else draw.shape(2))
    most = max(x.shape[-2:]) + 1
    diagonal = draw.choice([0, 1, -1, draw.randint(-most, most), draw.choice([2**63 - 1, -(2**63)])])
    keep = np.tril if draw.operator == "Tril" else np.triu
    return x, diagonal, exactly(keep(x.values, max(min(diagonal, most), -most)), x.type)


@samples("TriangularSolve", weight=1)
def triangular_solve(draw):
    batch = [draw.size(2) for _ in range(draw.sizes.choice([0, 1] if draw.large else [0, 0, 1, 2, 6]))]
    size, columns = draw.size(65 if len(batch) < 3 else 6), draw.size(1025 if draw.large else 33)
    upper, transpose, unit = draw.chance(), draw.chance(), draw.type == "FLOAT" and draw.chance()
    b = draw.numbers((*draw.ones_in(batch[draw.randint(0, len(batch)) :]), size, columns))
    a = draw.numbers((*draw.ones_in(batch[draw.randint(0, len(batch)) :]), size, size), scale=0.5 / (size + 1))
    used = np.triu if upper else np.tril
    # A strong diagonal keeps the system well conditioned. The other triangle may hold anything.
    a = array(np.where(used(np.ones((size, size))), a.values + 3 * np.eye(size), np.nan), a.type)

    matrix = torch.from_numpy(used(a.wide.numpy()))
    if unit:
        matrix.diagonal(0, -2, -1).fill_(1)
    matrix = matrix.mT if transpose else matrix
    inverse = torch.linalg.inv(matrix)
    x = inverse @ b.wide
    error = 2 * sum_error(size, a.type) * (inverse.abs() @ matrix.abs() @ x.abs())
    copy = np.broadcast_to(a.values, (*x.shape[:-2], size, size))
    return b, a, upper, transpose, unit, within(error, x, a.type), exactly(copy, a.type)
