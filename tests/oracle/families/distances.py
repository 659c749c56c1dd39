"""Norms of vectors, and distances between them."""

import math

import torch
from harness.arrays import array, close, gradients
from harness.samples import samples


@samples("LinalgVectorNorm")
def vector_norm(draw):
    x, keep = draw.numbers(draw.shape(1, empty=False)), draw.chance()
    dims, order = draw.dims(x), draw.scalar("ord", draw.choice([0, 1, 2, 3]))
    type = {"COMPLEX64": "FLOAT", "COMPLEX128": "DOUBLE"}.get(x.type, x.type)
    return (
        x,
        order,
        dims,
        keep,
        x.type,
        close(torch.linalg.vector_norm(x.wide, float(order.values), dims or None, keep), type, 0),
    )


@samples("Renorm")
def renorm(draw):
    x, p, limit = draw.numbers(draw.shape(2)), draw.scalar("p", draw.randint(1, 3)), draw.scalar("maxNorm", 2)
    dim = draw.dim(x)
    return x, p, dim, limit, close(x.wide.renorm(float(p.values), dim, float(limit.values)), x.type, 0)


@samples("EmbeddingRenorm")
def embedding_renorm(draw):
    table, p = draw.numbers(draw.shape(2, 2, empty=False)), float(draw.randint(1, 3))
    index = draw.index((draw.size(9), 2), table.shape[0], "indices")
    return (
        close(torch.embedding_renorm_(table.wide, index.exact, 1.5, p), table.type, 0).but(before=table),
        index,
        1.5,
        p,
    )


@samples("Cdist", "CdistBackward")
def cdist(draw):
    batch, length, p = (
        [draw.size(3, empty=False)] * draw.sizes.randint(0, 1),
        draw.size(33, empty=False),
        draw.choice([0.5, 1, 2, 3, math.inf]),
    )
    batch = [2, 1, 1, 1, 1, 2] if draw.sizes.random() < 0.2 else batch
    x, y = (draw.numbers((*batch, draw.size(33, empty=False), length)) for _ in range(2))

    def distances(x, y):
        return torch.cdist(x, y, p, "donot_use_mm_for_euclid_dist")

    found = distances(x.wide, y.wide)
    if draw.operator == "Cdist":
        return x, y, p, draw.randint(0, 2), close(found, x.type, 0)
    # The largest difference is found by comparing with the distance, which has to be rounded as it is.
    p = 2 if p == math.inf and x.type != "DOUBLE" else p
    found, grad = array(distances(x.wide, y.wide), x.type), draw.numbers(found.shape)
    units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(x.type, 64)
    return grad, x, y, found, p, close(gradients(distances, [x, y], grad)[0], x.type, units=units * y.shape[-2])


@samples("Pdist")
def pdist(draw):
    x, p = draw.numbers((draw.size(65, empty=False), draw.size(17, empty=False))), draw.choice([0, 1, 2, 3, math.inf])
    return x, p, close(torch.pdist(x.wide, p), x.type, 0)
