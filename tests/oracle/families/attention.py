"""FusedInferAttentionScoreV2. The oracle works on one batch entry at a time, with arrays of [head, row, column]."""

import itertools
import math

import numpy as np
import torch
from harness.arrays import Array, array, host_type, rounding, sum_error, within
from harness.samples import samples

OPERATOR = "FusedInferAttentionScoreV2"
LACKING = (
    *("deqScale1", "quantScale1", "deqScale2", "quantScale2", "quantOffset2", "antiquantScale", "antiquantOffset"),
    *("queryPaddingSize", "kvPaddingSize", "keySharedPrefix", "valueSharedPrefix"),
    *("queryRope", "keyRope", "keyRopeAntiquantScale"),
    *("keyAntiquantScale", "keyAntiquantOffset", "valueAntiquantScale", "valueAntiquantOffset"),
)
ALL_TOKENS = 2**31 - 1
DEFAULTS = dict(
    scaleValue=1.0,
    preTokens=ALL_TOKENS,
    nextTokens=ALL_TOKENS,
    numKeyValueHeads=0,
    sparseMode=0,
    innerPrecise=0,
    blockSize=0,
    antiquantMode=0,
    softmaxLseFlag=False,
    keyAntiquantMode=0,
    valueAntiquantMode=0,
)


def attend(q, k, v, scale, bias, kept):
    """The output, its error, the logarithm of the softmax's denominator, and its error."""
    k, v = (x.repeat_interleave(len(q) // len(k), 0) for x in (k, v))
    scores = (scale * q @ k.mT + bias).masked_fill(~kept, -math.inf)
    weights = scores.softmax(-1).nan_to_num(0)
    log_sum = scores.logsumexp(-1, keepdim=True)
    score_error = sum_error(q.shape[-1]) * abs(scale) * (q.abs() @ k.abs().mT)
    score_error += 4 * rounding() * (scores.abs() + log_sum.abs()).nan_to_num(0, 0)
    log_sum_error = (weights * score_error).sum(-1, keepdim=True) + sum_error(k.shape[1])
    return weights @ v, (weights * (score_error + 2 * log_sum_error)) @ v.abs(), log_sum, log_sum_error


def band(mode, has_mask, before, after, queries, keys):
    """The pairs that a sparse mode keeps."""
    distance = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries if mode >= 3 else 0)
    if mode in (2, 3):
        return distance <= 0
    if mode == 4 or (mode == 0 and has_mask):
        return (-before <= distance) & (distance <= after)
    return torch.ones(queries, keys, dtype=torch.bool)


def laid_out(x, layout, lengths=None):
    """From [batch, head, row, depth]."""
    if layout == "BNSD":
        return x
    x = x.swapaxes(1, 2)
    if layout == "TND":
        return np.concatenate([entry[:length] for entry, length in zip(x, lengths, strict=True)])
    return x.reshape(*x.shape[:2], x.shape[2] * x.shape[3]) if layout == "BSH" else x


def paged(draw, caches, lengths, layout):
    """The keys and the values in shuffled blocks, the table of those, and their size."""
    batch, heads, rows, _ = caches[0].shape
    size = draw.choice([16, 48, 128, 128])
    each = max(math.ceil(rows / size), 1)
    table = draw.numpy.permutation(batch * each + 2)[2:].reshape(batch, each)
    pools = []
    for cache in caches:
        pool = np.full((table.size + 2, heads, size, cache.shape[3]), np.nan, cache.dtype)
        for b, row in itertools.product(range(batch), range(0, rows, size)):
            pool[table[b, row // size], :, : rows - row] = cache[b, :, row : row + size]
        pools.append(pool)
    # The entries past the valid length are not blocks at all.
    table[np.arange(each) * size >= np.array(lengths).reshape(batch, 1)] = -1
    own_layout = "BNSD" if layout == "BNSD" and draw.chance() else "BSH"
    return [[laid_out(pool, own_layout)] for pool in pools], array(table, "INT32"), size


def valid_lengths(draw, batch, room, required):
    """The length of each entry, and the array that says so."""
    if not required and draw.chance():
        return [room] * batch, None
    lengths = [draw.choice([room, draw.randint(0, room), draw.randint(room // 2, room)]) for _ in range(max(batch, 1))]
    if draw.chance(0.2):
        return lengths[:1] * batch, lengths[:1]
    return lengths[:batch], lengths + [0] * (batch > 1 and draw.chance(0.2))


def hidden_pairs(draw, shape):
    """Scattered pairs, a run of keys at the start or the end of each row, whole rows and whole columns."""
    rows, columns = (*shape[:-1], 1), (shape[0], 1, 1, shape[-1])
    hidden = draw.numpy.random(shape) < draw.choice([0, 0.3])
    run = np.arange(shape[-1]) < draw.numpy.integers(0, shape[-1] + 1, rows)
    hidden |= draw.choice([False, run, ~run])
    return hidden | (draw.numpy.random(rows) < 0.1) | (draw.numpy.random(columns) < 0.1)


def padded_shape(draw, batch, heads, queries, keys):
    return draw.choice([1, batch]), heads, queries + draw.choice([0, 0, 3]), keys + draw.choice([0, 0, 5])


def draw_bias(draw, batch, heads, queries, keys):
    shape = padded_shape(draw, batch, draw.choice([1, heads]), queries, keys)
    values = draw.numbers(shape, scale=draw.choice([0, 2])).values
    values = np.where(hidden_pairs(draw, shape) & draw.chance(0.7), values.dtype.type(-np.inf), values)
    return Array(np.broadcast_to(values, (shape[0], heads, *shape[2:])), draw.type)


def draw_mask(draw, batch, queries, keys):
    """The argument, and the pairs that it hides as [batch or 1, 1, query, key]."""
    shape = padded_shape(draw, batch, 1, queries, keys)
    if queries == 1:
        shape = (batch, 1, 1, shape[3])
    hidden, type = hidden_pairs(draw, shape), draw.type_of("attenMask")
    forms = [hidden]
    if shape[0] == 1:
        forms += [hidden[0], hidden[0, 0]]
    if queries == 1:
        forms.append(hidden[:, 0, 0])
    return array(draw.choice(forms) * draw.choice([1, 2, 128, 255]), type), hidden


def fixed_mask(draw):
    type = draw.type_of("attenMask")
    triangle = ~np.tri(2048, dtype=bool)
    return Array(triangle.view(host_type(type)).reshape((1,) * draw.randint(0, 2) + triangle.shape), type)


@samples(OPERATOR, "FusedInferAttentionScoreV3", weight=3, refused=LACKING)
def attention(draw):
    batch, key_heads = draw.size(2 if draw.large else 3), draw.size(2, empty=False)
    heads = key_heads * draw.sizes.choice([1, 1, 2, 3] if draw.large else [1, 1, 2, 3, 8])
    queries = 1 if draw.sizes.random() < 0.3 else draw.size(129 if draw.large else 33)
    keys = draw.size((4099 if queries == 1 else 513) if draw.large else 257)
    depth, value_depth = draw.sizes.choice([(n, n) for n in (16, 16, 32, 64, 80, 128, 5, 40)] + [(192, 128), (16, 24)])
    layout = draw.choice(
        ["BSH", "BSND", "BNSD"] + ["BNSD_BSND"] * (queries > 1) + ["TND"] * (queries > 1 and batch > 0)
    )
    inner, outer, by_tokens = layout[:4], layout[-4:], layout == "TND"
    storage = "whole" if by_tokens or batch == 0 else draw.choice(["whole", "whole", "list", "paged"])
    mode = draw.choice([0, 0, 0, 0, 1, 2, 3, 4] if not by_tokens else [0, 0, 2, 3, 4])
    before, after = (draw.choice([ALL_TOKENS, 0, draw.randint(-3, keys + 1)]) for _ in range(2))
    arguments = DEFAULTS | dict(
        numHeads=heads,
        numKeyValueHeads=0 if heads == key_heads and draw.chance() else key_heads,
        scaleValue=draw.choice([1, 1, -0.5, 6]) / depth**0.5,
        preTokens=before,
        nextTokens=after,
        inputLayout=layout,
        sparseMode=mode,
        innerPrecise=draw.randint(0, 1 if queries == 1 else 3),
    )
    draw.not_portable_if(depth not in (64, 128, 192) if by_tokens else depth % 8 != 0 or value_depth != depth)

    query_lengths, arguments["actualSeqLengths"] = valid_lengths(draw, batch, queries, by_tokens)
    key_lengths, arguments["actualSeqLengthsKv"] = valid_lengths(draw, batch, keys, by_tokens or storage == "paged")
    rooms = [keys] * batch
    if queries == 1:
        query_lengths = [1] * batch
    if by_tokens:
        arguments["actualSeqLengths"] = list(itertools.accumulate(query_lengths))
        arguments["actualSeqLengthsKv"] = list(itertools.accumulate(key_lengths))
    elif storage == "list" and draw.chance():
        rooms, arguments["actualSeqLengthsKv"] = key_lengths, None

    scores = (batch, heads, queries, keys)
    bias, hidden = torch.zeros(1, 1, 1, 1), np.zeros((1, 1, 1, 1), bool)
    if not by_tokens and draw.chance():
        arguments["pseShift"] = draw_bias(draw, *scores)
        bias = arguments["pseShift"].wide[..., :queries, :keys]
        draw.not_portable_if(queries == 1 and depth % 16 != 0)
    if mode >= 2 and queries != 1:
        arguments["attenMask"] = fixed_mask(draw)
    elif not by_tokens and (draw.chance() or (mode == 1 and queries != 1)):
        arguments["attenMask"], hidden = draw_mask(draw, batch, queries, keys)
    bias, allowed = bias.expand(scores), torch.from_numpy(~hidden[..., :queries, :keys]).expand(scores)

    q = draw.numbers((batch, heads, queries, depth))
    k, v = (draw.numbers((batch, key_heads, keys, size)) for size in (depth, value_depth))
    results = [np.zeros((*scores[:3], size)) for size in (value_depth, value_depth, 1, 1)]
    results[2] -= np.inf
    seen = np.zeros((batch, 1, keys, 1), bool)
    for b, (rows, columns) in enumerate(zip(query_lengths, key_lengths, strict=True)):
        own_bias = bias[b, :, :rows, :columns]
        kept = allowed[b, :, :rows, :columns] & (own_bias > -math.inf)
        if queries != 1:
            kept &= band(mode, "attenMask" in arguments, before, after, rows, columns)
        seen[b, 0, :columns, 0] = kept.any(0).any(0)
        inputs = q.wide[b, :, :rows], k.wide[b, :, :columns], v.wide[b, :, :columns]
        for whole, part in zip(results, attend(*inputs, arguments["scaleValue"], own_bias, kept), strict=True):
            whole[b, :, :rows] = part

    # A key that no query sees may hold anything.
    caches = [x.values for x in (k, v)]
    if draw.chance(0.7):
        caches = [np.where(seen, x, x.dtype.type(draw.choice([np.nan, np.inf]))) for x in caches]
    if storage == "paged":
        lists, arguments["blockTable"], arguments["blockSize"] = paged(draw, caches, key_lengths, inner)
        draw.not_portable_if(queries != 1 and arguments["blockSize"] % 128 != 0)
        room = arguments["blockTable"].shape[1] * arguments["blockSize"]
        draw.not_portable_if(any(arguments[x].shape[-1] < room for x in ("pseShift", "attenMask") if x in arguments))
    elif storage == "list":
        lists = [[laid_out(x[b : b + 1, :, :room], inner) for b, room in enumerate(rooms)] for x in caches]
    else:
        lists = [[laid_out(x, inner, key_lengths)] for x in caches]
    arguments["key"], arguments["value"] = ([Array(member, draw.type) for member in members] for members in lists)
    arguments["query"] = Array(laid_out(q.values, inner, query_lengths), draw.type)

    out, error = (laid_out(x, outer, query_lengths) for x in results[:2])
    arguments["attentionOut"] = within(error, out, draw.type)
    if draw.chance():
        log_sum, error = (laid_out(x, "TND" if by_tokens else "BNSD", query_lengths) for x in results[2:])
        arguments |= dict(softmaxLseFlag=True, softmaxLse=within(error, log_sum, "FLOAT"))
    else:
        arguments["softmaxLse"] = draw.maybe(within(0, np.zeros(0), "FLOAT"))
    return arguments
