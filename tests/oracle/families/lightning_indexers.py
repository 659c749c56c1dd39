"""The indexer of a sparse attention and its training, with gradients from PyTorch."""

import math

import torch
from harness.arrays import array, close, exactly, gradients, zeros
from harness.samples import samples
from harness.sequences import SCALE, Batch, masked_softmax, near, softmax_of

from .sparse_attention import ANY_BAND, WEIGHT, flash_batch


def indexer_inputs(draw, batch, usual):
    """Small multiples of a power of two: every score is exact, so no rounding reorders keys or crosses the relu."""
    draw.not_portable_if(not usual)
    heads, depth = (8, 128) if usual else (draw.size(3, empty=False), draw.size(9, empty=False))
    unit = 1 if draw.type == "INT8" else 0.25
    weight_type = draw.choice(
        [t for t in draw.parameters["weights"]["types"] if t in (draw.type, "FLOAT")] or ["FLOAT16"]
    )
    shapes = [(*batch.shape, heads, depth), (*batch.key_shape, 1, depth), (*batch.shape, heads)]
    return [
        array(draw.numpy.integers(-3, 4, shape) * unit, type)
        for shape, type in zip(shapes, [draw.type, draw.type, weight_type], strict=True)
    ]


def scores_of(batch, q, k, weights):
    """As [token, 1, key]."""
    return weights.reshape(batch.count, 1, -1) @ (batch.flat(q) @ batch.flat(k)[:, 0].T).relu()


@samples("LightningIndexer", "QuantLightningIndexer", weight=WEIGHT)
def indexer(draw):
    (batch, mode), count = flash_batch(draw, draw.chance()), draw.choice([1, 5, 40])
    inputs = indexer_inputs(draw, batch, draw.chance(0.3))
    q, k, weights = (x.wide for x in inputs)
    scales = [array(2.0 ** draw.numpy.integers(-2, 2, x.shape[:-1]), "FLOAT16") for x in (q, k)]
    if draw.type == "INT8":
        q, k = (x * scale.wide[..., None] for x, scale in zip((q, k), scales, strict=True))
    scores = scores_of(batch, q, k, weights)
    places, values = torch.full((batch.count, 1, count), -1), torch.full((batch.count, 1, count), -math.inf)
    for token, rows in enumerate(batch.visible):
        best, order = (x[:count] for x in scores[token, 0, rows].sort(descending=True, stable=True))
        values[token, 0, : len(best)], places[token, 0, : len(best)] = best, order
    lengths, chosen = [*batch.lengths("INT32"), batch.table], exactly(batch.laid_out(places), "INT32")
    options = batch.layout, batch.key_layout, count, mode, *ANY_BAND
    if draw.type == "INT8":
        return *inputs, *scales, *lengths, 0, 0, *options, chosen
    wanted = batch.table is None and draw.chance(0.7)
    kept = near(batch.laid_out(values), draw.type) if wanted else zeros((0,), draw.type)
    return *inputs, *lengths, *options, wanted, chosen, kept


@samples("LightningIndexerGrad", weight=WEIGHT)
def indexer_gradient(draw):
    batch, count = Batch(draw, draw.choice(["BSND", "TND"]), lengths_given=draw.chance()), draw.randint(1, 6)
    inputs = indexer_inputs(draw, batch, draw.chance(0.3))
    indices, _ = batch.chosen_blocks(1, count, 1)
    grad, spread = batch.per_query(1, count), torch.zeros(batch.count, 1, batch.key_count, dtype=torch.double)
    for token, rows in enumerate(batch.visible):
        for place, each in zip(batch.flat(indices.exact)[token, 0], batch.flat(grad.wide)[token, 0], strict=True):
            if 0 <= place < len(rows):
                spread[token, 0, rows[place]] = each
    found = gradients(lambda *x: scores_of(batch, *x), inputs, array(spread, "DOUBLE"))
    if draw.chance():
        grad, indices = (x.but(values=x.values[..., 0, :]) for x in (grad, indices))
    results = (near(each, x.type) for each, x in zip(found, inputs, strict=True))
    options = 0, batch.layout, draw.choice([0, 3]), *ANY_BAND, draw.chance()
    return *inputs[:2], grad, indices, inputs[2], *batch.lengths("INT32"), *options, *results


def training_batch(draw):
    return Batch(draw, draw.choice(["BSND", "TND"]), causal=True, lengths_given=False)


def index_statistics(batch, inputs):
    _, *statistics = masked_softmax(scores_of(batch, *(x.wide for x in inputs)), batch.all_seen())
    return [batch.by_groups(x, 1)[..., 0] for x in statistics]


@samples("DenseLightningIndexerSoftmaxLse", weight=WEIGHT)
def indexer_statistics(draw):
    batch = training_batch(draw)
    inputs = indexer_inputs(draw, batch, draw.chance(0.3))
    results = (near(x, "FLOAT") for x in index_statistics(batch, inputs))
    return *inputs, *batch.lengths(), batch.layout, 3, *ANY_BAND, *results


@samples("DenseLightningIndexerGradKLLoss", "SparseLightningIndexerGradKLLoss", weight=WEIGHT)
def indexer_loss(draw):
    batch, dense, usual = training_batch(draw), "Dense" in draw.operator, draw.chance(0.2)
    inputs = indexer_inputs(draw, batch, usual)
    heads, groups, depth = ((32, 32, 128) if dense else (32, 1, 512)) if usual else (4, draw.choice([1, 2, 4]), 5)
    main = [batch.per_query(heads, depth), batch.per_key(groups, depth)]
    ropes = [batch.per_query(heads, 64), batch.per_key(groups, 64)] if usual or draw.chance() else []
    indices, seen = (None, batch.all_seen()) if dense else batch.chosen_blocks(1, draw.randint(1, 6), 1)
    q, k = (batch.flat(torch.cat([x.wide for x in (main + ropes)[side::2]], -1)) for side in (0, 1))
    shares, *statistics = softmax_of(q, k, seen)
    target = shares.mean(1, keepdim=True)

    def loss(*x, least=1e-300):
        learned = masked_softmax(scores_of(batch, *x), seen)[0]
        return (target * (target.clamp_min(least).log() - learned.clamp_min(least).log())).sum().reshape(1)

    found = gradients(loss, inputs, array([1], "DOUBLE"))
    results = [close(each, x.type, 16, 1024) for each, x in zip(found, inputs, strict=True)]
    results.append(close(loss(*(x.wide for x in inputs), least=1e-8), "FLOAT", 16, 1024))
    saved = [array(batch.by_groups(x, groups), "FLOAT") for x in statistics]
    saved = saved + [array(x, "FLOAT") for x in index_statistics(batch, inputs)] if dense else [indices, *saved]
    options = [*(ropes or [None, None]), *batch.lengths(), SCALE, batch.layout, 3, *ANY_BAND] + [True] * (not dense)
    return *main, *inputs, *saved, *options, *results
