"""Tables of vectors, and the counting of values."""

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import array, close, exactly, gradients, moved
from harness.samples import samples


def table(draw):
    return draw.numbers((draw.size(33, empty=False), draw.size(33, empty=False)))


@samples("Embedding")
def embedding(draw):
    weight = table(draw)
    index = draw.index(draw.shape(most_rank=3), weight.shape[0], "indices")
    return weight, index, moved(weight, lambda rows: rows[index.exact])


@samples("EmbeddingDenseBackward")
def embedding_gradient(draw):
    weight, by_frequency = table(draw), draw.chance()
    rows = weight.shape[0]
    index, padding = draw.index((draw.size(5), draw.size(65)), rows, "indices"), draw.choice([-1, draw.randrange(rows)])
    grad = draw.numbers((*index.shape, weight.shape[1]))
    found = gradients(
        lambda w: F.embedding(index.exact, w, None if padding < 0 else padding, scale_grad_by_freq=by_frequency),
        [weight],
        grad,
    )
    return grad, index, rows, padding, by_frequency, close(found[0], grad.type)


@samples("EmbeddingBag", weight=0.5)
def embedding_bag(draw):
    weight, count, mode, has_last = table(draw), draw.size(65, empty=False), draw.randint(0, 2), draw.chance()
    index, padding = draw.index((count,), weight.shape[0], "indices"), draw.choice([-1, 0])
    starts = [0, *sorted(draw.randint(0, count) for _ in range(draw.randint(0, 4)))]
    offsets = array(starts + [count] * has_last, draw.type_of("offsets"))
    factors = draw.maybe(draw.numbers((count,))) if mode == 0 else None
    result, _, _, largest = torch.embedding_bag(
        weight.wide,
        index.exact,
        torch.tensor(starts),
        False,
        mode,
        False,
        factors and factors.wide,
        False,
        None if padding < 0 else 0,
    )
    bags = np.searchsorted(starts, np.arange(count), "right") - 1
    sizes = np.bincount(bags[index.values != padding], minlength=len(starts))
    type = draw.type_of("bagSize")
    outputs = (
        close(result, weight.type, 3),
        exactly(bags, type),
        exactly(sizes, type),
        exactly(largest if mode == 2 else sizes, type),
    )
    return weight, index, offsets, False, mode, False, factors, has_last, padding, *outputs


@samples("Bincount", roomy=["out"])
def bincount(draw):
    x, least = draw.small((draw.size(),), least=0), draw.randint(0, 12)
    weights = draw.maybe(draw.small(x.shape, draw.type_of("weights")))
    sums = np.bincount(x.exact.numpy(), weights and weights.wide.numpy(), least)
    return x, weights, least, close(sums, draw.type_of("out", "FLOAT" if weights else "BOOL"), x.values.size)


@samples("Histc")
def histogram(draw):
    # Powers of two keep the edges exact.
    x, bins = array(draw.numpy.integers(0, 12, draw.shape(1, 2, empty=False)), draw.type), 2 ** draw.randint(0, 4)
    low, high = draw.choice([(1, 9), (0, 0)])
    if low == high:
        x = array(np.append(x.values.ravel() % 9, [0, 8]), x.type)
    return (
        x,
        bins,
        draw.scalar("min", low),
        draw.scalar("max", high),
        exactly(x.wide.histc(bins, low, high).long(), x.type),
    )
