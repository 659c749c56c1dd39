"""Sparse attentions, each as dense attention under a mask, and the compression of keys."""

import itertools
import math

import numpy as np
import torch
from harness.arrays import Array, array, encode, exactly, gradients, zeros
from harness.samples import samples
from harness.sequences import SCALE, Batch, attention_of, masked_softmax, near, near_gradients, softmax_of

WEIGHT = 0.12
ANY_BAND = [2**63 - 1] * 2


def head_counts(draw):
    groups = draw.size(2, empty=False)
    return groups * draw.size(3, empty=False), groups


def copies(statistic):
    return statistic.detach()[..., None].expand(*statistic.shape, 8)


@samples("BlockSparseAttention", "BlockSparseAttentionGrad", weight=WEIGHT, refused=["attenMask", "blockTable"])
def block_sparse(draw):
    layout, usual, type = draw.choice(["BNSD", "TND"]), draw.chance(0.3), draw.type
    draw.not_portable_if(not usual)
    batch = Batch(draw, layout, lengths_given=draw.chance(), most_queries=9)
    (heads, groups), depth = head_counts(draw), 128 if usual else draw.size(9, empty=False)
    rows, columns = draw.randint(1, 4), 128 if usual else draw.randint(1, 5)
    blocks = (len(batch.keys), heads, math.ceil(max(batch.queries) / rows), math.ceil(max(batch.keys) / columns))
    mask = draw.numpy.random(blocks) < 0.7
    seen = torch.zeros(batch.count, heads, batch.key_count, dtype=torch.bool)
    for token, (s, i) in enumerate(batch.tokens):
        for j, row in enumerate(batch.visible[token]):
            seen[token, :, row] = torch.from_numpy(mask[s, :, i // rows, j // columns].copy())

    def turned(x):
        return x.transpose(1, 2) if layout == "BNSD" else x

    def attend(*inputs):
        y, top, total = attention_of(*(batch.flat(turned(x)) for x in inputs), seen)
        return turned(batch.laid_out(y)), turned(batch.laid_out((top + total.log())[..., None]))

    drawn = batch.per_query(heads, depth), batch.per_key(groups, depth), batch.per_key(groups, depth)
    inputs = [array(turned(x.wide), type) for x in drawn]
    y, lse = attend(*(x.wide for x in inputs))
    lengths = [batch.queries, batch.keys] if batch.lengths_given else [None, None]
    sparsity, band = [array(mask, "INT8"), None, [rows, columns], *lengths], [2**31 - 1] * 2
    options = [layout, layout, groups, 0, SCALE]
    if "Grad" not in draw.operator:
        wanted, precise = draw.randint(0, 1), draw.randint(0, int(type == "FLOAT16"))
        results = near(y, type), near(lse, "FLOAT") if wanted else None
        return *inputs, *sparsity, None, *options, precise, 0, *band, wanted, *results
    grad = draw.uniform_numbers(y.shape, -1, 1)
    found = near_gradients(lambda *x: attend(*x)[0], inputs, grad)
    return grad, *inputs, array(y, type), array(lse, "FLOAT"), *sparsity, *options, *band, *found


@samples("FusedFloydAttention", "FusedFloydAttentionGrad", weight=0.1)
def floyd(draw):
    # The least sizes that a card takes are slow to check, so few samples have them.
    usual, type = draw.type == "BFLOAT16" and not draw.large and draw.chance(0.2), draw.type
    draw.not_portable_if(not usual)
    sizes = (1, 1, 16, 128, 128, 32) if usual else (draw.size(most, empty=False) for most in (2, 2, 5, 5, 9, 9))
    b, h, n, m, k, d = sizes
    inputs = [draw.uniform_numbers((b, h, *pair, d), -1, 1) for pair in [(n, m), (n, k), (n, k), (k, m), (k, m)]]
    mask = draw.maybe(array(draw.numpy.random((b, 1, n, 1, k)) < 0.3, draw.type_of("attenMask")))

    def attend(q, k1, v1, k2, v2):
        scores = q @ k1.mT + torch.einsum("...nmd,...kmd->...nmk", q, k2)
        shares, *statistics = masked_softmax(scores * SCALE, mask.exact == 0 if mask else torch.tensor(True))
        return shares @ v1 + torch.einsum("...nmk,...kmd->...nmd", shares, v2), *map(copies, statistics)

    y, *statistics = attend(*(x.wide for x in inputs))
    if "Grad" not in draw.operator:
        return *inputs, mask, SCALE, *(near(x, "FLOAT") for x in statistics), near(y, type)
    grad = draw.uniform_numbers(y.shape, -1, 1)
    found = near_gradients(lambda *x: attend(*x)[0], inputs, grad)
    return *inputs, grad, mask, *(array(x, "FLOAT") for x in statistics), array(y, type), SCALE, *found


def flash_batch(draw, paged):
    mode = draw.choice([0, 3])
    return Batch(draw, draw.choice(["BSND", "TND"]), paged, mode == 3, draw.chance()), mode


@samples("SparseFlashAttention", "SparseFlashAttentionGrad", weight=WEIGHT)
def sparse_flash(draw):
    backward, type = "Grad" in draw.operator, draw.type
    usual = not backward and draw.chance(0.3)
    draw.not_portable_if(not usual and not backward)
    batch, mode = flash_batch(draw, not backward and draw.chance())
    heads, groups = (2, 1) if usual else head_counts(draw)
    depth, rope = (512, 64) if usual else (draw.size(9, empty=False), draw.choice([0, 3]))
    size = draw.choice([1, 2, 4])
    indices, seen = batch.chosen_blocks(groups, draw.randint(1, 6), size)
    inputs = [batch.per_query(heads, depth), batch.per_key(groups, depth), batch.per_key(groups, depth)]
    ropes = [batch.per_query(heads, rope), batch.per_key(groups, rope)] if rope else []

    def attend(q, k, v, *parts):
        if parts:
            q, k = torch.cat([q, parts[0]], -1), torch.cat([k, parts[1]], -1)
        y, *statistics = attention_of(batch.flat(q), batch.flat(k), batch.flat(v), seen)
        return batch.laid_out(y), *(batch.by_groups(x, groups) for x in statistics)

    y, *statistics = attend(*(x.wide for x in inputs + ropes))
    options = [*batch.lengths("INT32"), *(ropes or [None, None]), SCALE, size, batch.layout]
    if not backward:
        wanted = batch.table is None and draw.chance()
        kept = [near(x, "FLOAT") if wanted else zeros((0,), "FLOAT") for x in statistics]
        return (
            *inputs,
            indices,
            batch.table,
            *options,
            batch.key_layout,
            mode,
            *ANY_BAND,
            2,
            wanted,
            near(y, type),
            *kept,
        )
    grad = batch.per_query(heads, depth)
    found = [*near_gradients(lambda *x: attend(*x)[0], inputs + ropes, grad), None, None][:5]
    saved = array(y, type), *(array(x, "FLOAT") for x in statistics)
    return *inputs, indices, grad, *saved, *options, mode, *ANY_BAND, True, *found


@samples("KvQuantSparseFlashAttention", weight=WEIGHT, refused=["keyDequantScale", "valueDequantScale"])
def quantized_sparse_flash(draw):
    usual = draw.chance(0.3)
    draw.not_portable_if(not usual)
    batch, mode = flash_batch(draw, draw.chance())
    (heads, groups), (tiles, tile, rope) = ((2, 1), (4, 128, 64)) if usual else (head_counts(draw), (2, 3, 5))
    indices, seen = batch.chosen_blocks(groups, draw.randint(1, 6), 2)
    q, key_rope = batch.per_query(heads, tiles * tile + rope), batch.per_key(groups, rope)
    integers = draw.numpy.integers(-128, 128, (*batch.key_shape, groups, tiles * tile), np.int8)
    scales = draw.uniform_numbers((*batch.key_shape, groups, tiles), 0.002, 0.01, "FLOAT")
    parts = [np.ascontiguousarray(encode(x.values, x.type)).view(np.int8) for x in (key_rope, scales)]
    cache = Array(np.concatenate([integers, *parts], -1), "INT8")
    latent = torch.from_numpy(integers) * scales.wide.repeat_interleave(tile, -1)
    y, _, _ = attention_of(*map(batch.flat, (q.wide, torch.cat([latent, key_rope.wide], -1), latent)), seen)
    tensors = q, cache, draw.choice([cache, Array(integers, "INT8")]), indices, None, None, batch.table
    options = SCALE, 2, 2, 2, batch.layout, batch.key_layout, mode, *ANY_BAND, 2, 1, tile, rope
    return *tensors, *batch.lengths("INT32"), *options, near(batch.laid_out(y), q.type)


def nsa_inputs(draw, decoding=False):
    batch = Batch(draw, "BSND", True, most_queries=1, whole=True) if decoding else Batch(draw, "TND")
    (heads, groups), depth, value_depth = head_counts(draw), draw.size(9, empty=False), draw.size(9, empty=False)
    inputs = [batch.per_query(heads, depth), batch.per_key(groups, depth), batch.per_key(groups, value_depth)]
    return batch, heads, groups, inputs


@samples("NsaSelectedAttention", "NsaSelectedAttentionGrad", weight=WEIGHT, refused=["attenMask"])
def nsa_selected(draw):
    (batch, heads, groups, inputs), type = nsa_inputs(draw), draw.type
    count, size = draw.randint(1, 4), draw.randint(1, 5)
    indices, seen = batch.chosen_blocks(groups, count, size)
    y, *statistics = attention_of(*(x.wide for x in inputs), seen)
    if "Grad" not in draw.operator:
        results = *(near(copies(x), "FLOAT") for x in statistics), near(y, type)
        return *inputs, indices, None, *batch.lengths(), SCALE, heads, "TND", 2, size, count, *results
    grad = batch.per_query(*y.shape[1:])
    saved = array(y, type), grad, *(array(copies(x), "FLOAT") for x in statistics)
    found = near_gradients(lambda *x: attention_of(*x, seen)[0], inputs, grad)
    return *inputs, *saved, indices, *batch.lengths(), None, SCALE, size, count, heads, "TND", 2, *found


def decoded(layout, x):
    """From [batch, 1, head, depth]."""
    return {"BSND": x, "BSH": x.flatten(2), "TND": x[:, 0]}[layout]


def decoding_tensors(layout, q, k, v):
    caches = (x if layout == "BSND" else array(x.wide.flatten(2), x.type) for x in (k, v))
    return array(decoded(layout, q.wide), q.type), *caches


@samples("NsaSelectedAttentionInfer", weight=WEIGHT, refused=["attenMask"])
def nsa_selected_decoding(draw):
    (batch, heads, groups, inputs), layout = nsa_inputs(draw, True), draw.choice(["BSND", "BSH", "TND"])
    count, size = draw.randint(1, 4), draw.randint(1, 7)
    indices, seen = batch.chosen_blocks(groups, count, size)
    y, _, _ = attention_of(*(batch.flat(x.wide) for x in inputs), seen)
    indices = draw.choice([indices, indices.but(values=indices.values[:, 0])])
    options = draw.maybe(batch.queries), batch.keys, layout, heads, groups, size, count, batch.PAGE, SCALE, 0
    result = near(decoded(layout, y[:, None]), draw.type)
    return *decoding_tensors(layout, *inputs), indices, None, batch.table, *options, result


def best_blocks(batch, shares, groups, window, block, count, blocks, forced):
    """`window` and `block` are in strides. Gives the indices, and where rounding cannot change them."""
    best, clear = np.full((batch.count, groups, count), -1), np.ones((batch.count, groups, count), bool)
    for (token, (s, i)), group in itertools.product(enumerate(batch.tokens), range(groups)):
        own = shares[token].unflatten(0, (groups, -1))[group].sum(0)[batch.rows[s]].tolist()
        scores = [0.0] * blocks[s]
        for j, m, n in itertools.product(range(blocks[s]), range(block), range(window)):
            key = (j + 1) * block - m - n
            scores[j] += math.inf if forced(s, i, j) else own[key] if 0 <= key < len(own) else 0
        for place, j in enumerate(sorted(range(blocks[s]), key=lambda j: -scores[j])[:count]):
            best[token, group, place] = j
            clear[token, group, place] = sum(abs(x - scores[j]) < 1e-4 * scores[j] for x in scores if x < math.inf) <= 1
            clear[token, group, place] |= scores[j] == math.inf
    return best, clear


def window_options(draw):
    stride, window = draw.randint(1, 3), draw.randint(1, 2)
    return stride, window, draw.randint(window, 4), draw.randint(1, 6)


@samples("NsaCompressAttention", weight=WEIGHT)
def nsa_compress_attention(draw):
    (batch, heads, groups, inputs), (stride, window, block, count) = nsa_inputs(draw), window_options(draw)
    blocks = [math.ceil(n / block) for n in batch.keys]
    hidden, forced = (
        draw.maybe(array(draw.numpy.random((max(batch.queries), max(columns))) < 0.2, draw.type_of(name)))
        for name, columns in [("attenMask", batch.keys), ("topkMask", blocks)]
    )
    seen = batch.all_seen()
    for token, (s, i) in enumerate(batch.tokens if hidden else []):
        seen[token, 0, batch.rows[s]] = hidden.exact[i, : batch.keys[s]] == 0
    q, k, v = (x.wide for x in inputs)
    y, *statistics = attention_of(q, k, v, seen)
    best, clear = best_blocks(
        batch,
        softmax_of(q, k, seen)[0],
        groups,
        window,
        block,
        count,
        blocks,
        lambda s, i, j: forced and forced.values[i, j],
    )
    saved = [torch.cat([part.T.flatten() for part in x.split(batch.queries)]).reshape(x.shape) for x in statistics]
    lengths = *batch.lengths(), list(itertools.accumulate(blocks))
    options = SCALE, heads, "TND", 1, window * stride, stride, block * stride, count
    results = *(near(copies(x), "FLOAT") for x in saved), near(y, draw.type), exactly(best, "INT32", defined=clear)
    return *inputs, hidden, forced, *lengths, *options, *results


@samples("NsaCompressAttentionInfer", weight=WEIGHT, refused=["attenMask", "topkMask"])
def nsa_compress_attention_decoding(draw):
    (batch, heads, groups, inputs), (stride, window, block, count) = nsa_inputs(draw, True), window_options(draw)
    layout, seen = draw.choice(["BSND", "TND"]), batch.all_seen()
    blocks = [math.ceil((n - 1 + window) / block) if n else 0 for n in batch.keys]
    q, k, v = (batch.flat(x.wide) for x in inputs)
    chosen = best_blocks(
        batch,
        softmax_of(q, k, seen)[0],
        groups,
        window,
        block,
        count,
        blocks,
        lambda s, _, j: j == 0 or j >= blocks[s] - 2,
    )
    y, best, clear = (decoded(layout, torch.as_tensor(x)[:, None]) for x in (attention_of(q, k, v, seen)[0], *chosen))
    options = heads, groups, block * stride, count, window * stride, stride, SCALE, layout, batch.PAGE, 0
    results = near(y, draw.type), exactly(best, "INT32", defined=clear.numpy())
    return *decoding_tensors(layout, *inputs), None, batch.table, None, batch.keys, [], None, *options, *results


@samples("NsaCompress", "NsaCompressGrad", weight=WEIGHT)
def nsa_compress(draw):
    batch, heads, stride = Batch(draw, "TND"), draw.size(3, empty=False), draw.randint(1, 4)
    window = draw.randint(1, min(batch.keys[0], 6))
    inputs = [batch.per_key(heads, draw.size(17, empty=False)), draw.numbers((window, heads))]
    windows = [rows[i : i + window] for rows in batch.rows for i in range(0, len(rows) - window + 1, stride)]

    def compress(x, weight):
        return torch.einsum("cwhd,wh->chd", x[torch.tensor(windows)], weight)

    y, totals = compress(*(x.wide for x in inputs)), batch.lengths()[1]
    if "Grad" not in draw.operator:
        return *inputs, totals, "TND", window, stride, 0, near(y, draw.type)
    grad = draw.numbers(y.shape)
    found = (near(each, draw.type) for each in gradients(compress, inputs, grad))
    return grad, *inputs, totals, window, stride, 0, "TND", *found


@samples("NsaCompressWithCache", weight=WEIGHT)
def nsa_compress_with_cache(draw):
    batch, heads, depth = Batch(draw, "BSND", True), draw.size(3, empty=False), draw.size(17, empty=False)
    window, stride = draw.choice([2, 6, 20]), draw.randint(1, 2)
    x, weight, cache = batch.per_key(heads, depth), draw.numbers((window, heads)), draw.numbers((5, heads, depth))
    slots, after = draw.sample(range(5), len(batch.keys)), cache.wide
    for slot, rows in zip(slots, batch.rows, strict=True):
        if len(rows) in range(window, 99, stride):
            after[slot] = torch.einsum("whd,wh->hd", batch.flat(x.wide)[rows[-window:]], weight.wide)
    options = "TND", window, stride, 1, batch.PAGE
    return x, weight, array(slots, "INT32"), batch.keys, batch.table, *options, near(after, x.type).but(before=cache)
