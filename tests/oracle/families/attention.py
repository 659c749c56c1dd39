"""Attention for inference. The oracle works on one batch entry at a time, with arrays of [head, row, column]."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch
from harness.arrays import Array, array, host_type, pack_nibbles, rounding, sum_error, within
from harness.samples import samples

LACKING = ("keyRopeAntiquantScale", "dequantScaleQuery")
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


def attend(q, k, v, scale, bias, kept, sink):
    """The output, its error, the logarithm of the softmax's denominator, and its error."""
    k, v = (x.repeat_interleave(len(q) // len(k), 0) for x in (k, v))
    if sink is not None:
        k, v = (torch.nn.functional.pad(x, (0, 0, 0, 1)) for x in (k, v))
        bias = torch.cat([bias, sink[:, None, None].expand(*q.shape[:2], 1)], -1)
        kept = torch.nn.functional.pad(kept, (0, 1), value=True)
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
    if layout in ("BNSD", "NBSD"):
        return x if layout == "BNSD" else x.swapaxes(0, 1)
    x = x.swapaxes(1, 2)
    if layout in ("TND", "NTD"):
        tokens = np.concatenate([entry[:length] for entry, length in zip(x, lengths, strict=True)])
        return tokens if layout == "TND" else tokens.swapaxes(0, 1)
    return x.reshape(*x.shape[:2], x.shape[2] * x.shape[3]) if layout == "BSH" else x


class Pages:
    """Shuffled blocks, and the table of those."""

    def __init__(self, draw, batch, rows, layout):
        self.size = draw.choice([16, 48, 128, 128])
        each = max(math.ceil(rows / self.size), 1)
        self.table = draw.numpy.permutation(batch * each + 2)[2:].reshape(batch, each)
        self.layout = draw.choice(["BSH", "tiles", *["BNSD"] * 2 * (layout in ("BNSD", "TND", "NTD")), "BSH"])

    def pool(self, x):
        """From [batch, head, row, depth] to [block, head, row, depth]."""
        filler = np.nan if x.dtype.kind == "f" else 0
        pool = np.full((self.table.size + 2, x.shape[1], self.size, x.shape[3]), filler, x.dtype)
        for b, row in itertools.product(range(len(x)), range(0, x.shape[2], self.size)):
            pool[self.table[b, row // self.size], :, : x.shape[2] - row] = x[b, :, row : row + self.size]
        return pool

    def cache(self, x):
        pool = self.pool(x)
        if self.layout != "tiles":
            return laid_out(pool, self.layout)
        width = math.gcd(x.shape[3], 16)
        return pool.reshape(*pool.shape[:3], -1, width).swapaxes(2, 3)

    def argument(self, lengths):
        """The entries past the valid length are not blocks at all."""
        unused = np.arange(self.table.shape[1]) * self.size >= np.array(lengths).reshape(-1, 1)
        return array(np.where(unused, -1, self.table), "INT32")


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


def draw_bias(draw, type, batch, heads, queries, keys):
    shape = padded_shape(draw, batch, draw.choice([1, heads]), queries, keys)
    values = draw.numbers(shape, type, scale=draw.choice([0, 2])).values
    values = np.where(hidden_pairs(draw, shape) & draw.chance(0.7), values.dtype.type(-np.inf), values)
    return Array(np.broadcast_to(values, (shape[0], heads, *shape[2:])), type)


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


@dataclass
class Form:
    """The choices of a call that its other arguments depend on."""

    inner: str
    outer: str
    storage: str  # whole, list or paged
    real: str  # the type of the query, or FLOAT16 for INT8
    cached: str
    extra: str | None  # rotary, prefix or padding

    @property
    def by_tokens(self):
        return self.inner in ("TND", "NTD")


def draw_form(draw, batch, queries, depths):
    def has(name):
        return name in draw.parameters

    layouts = ["BSH", "BSND", "BNSD"]
    if has("sparseMode") and queries > 1:
        layouts += ["BNSD_BSND", draw.choice(["BSH_BNSD", "BSND_BNSD", "BSH_NBSD", "BSND_NBSD", "BNSD_NBSD"])]
        layouts += ["TND", draw.choice(["TND", "TND_NTD", "NTD", "NTD_TND"])] * (batch > 0)
    layout = draw.choice(layouts).split("_")
    by_tokens = layout[0] in ("TND", "NTD")
    storages = ["whole", "whole"]
    if has("blockTable") and batch > 0:
        storages += ["paged", "paged" if by_tokens else "list"]
    storage, cached = draw.choice(storages), draw.type
    if has("antiquantScale") and cached != "INT8" and draw.chance(0.35):
        packs = "INT32" in draw.parameters["key"]["types"] and depths[0] % 8 == depths[1] % 8 == 0
        cached = draw.choice(["INT8", "INT32"]) if packs else "INT8"
    extras = [None, None]
    extras += ["rotary"] * (has("keyRope") and storage != "list" and cached not in ("INT8", "INT32"))
    if not by_tokens and storage != "paged":
        extras += ["prefix"] * has("keySharedPrefix") + ["padding"] * has("kvPaddingSize")
    real = "FLOAT16" if draw.type == "INT8" else draw.type
    return Form(layout[0], layout[-1], storage, real, cached, draw.choice(extras))


def scales_of_an_integer_query(draw, arguments):
    """What the keys and the values are multiplied by."""

    def factor(name, value):
        bits = np.float32([value])
        is_packed = draw.type_of(name) == "UINT64"
        arguments[name] = Array(bits.view(np.uint32).astype(np.uint64), "UINT64") if is_packed else Array(bits, "FLOAT")
        return float(bits[0])

    return factor("deqScale1", 3e-4), factor("quantScale1", 128) * factor("deqScale2", 2**-13)


def restored_caches(draw, arguments, form, caches, pages, is_decoding):
    """What integer keys and values stand for."""
    batch, heads, rows, _ = caches[0].shape
    is_joined = "keyAntiquantScale" not in draw.parameters or draw.chance(0.4)
    modes = [0] + [1] * (not form.by_tokens and "antiquantMode" in draw.parameters and (is_decoding or not is_joined))
    if not is_joined:
        modes += [2] + [3] * (not form.by_tokens) + [4, 5] * (pages is not None)
    mode = draw.choice(modes)
    draw.not_portable_if(form.by_tokens or (not is_decoding and (mode > 1 or form.cached == "INT32")))
    is_single = mode == 0 and (draw.chance(0.3) or (is_joined and caches[0].shape != caches[1].shape))
    if pages is not None and mode in (1, 3):
        rows = pages.table.shape[1] * pages.size
    names = ["antiquant"] * 2 if is_joined else ["keyAntiquant", "valueAntiquant"]
    arguments |= {f"{name}Mode": mode for name in names}
    restored = [x.wide for x in caches]
    for what in ["Offset"] * draw.chance() + ["Scale"]:
        types = {name: draw.type_of(name + what) for name in names}
        sent = []
        for i, name in enumerate(names):
            shape = {0: (1, heads, 1, caches[i].shape[3]), 2: (1, heads, 1, 1)}.get(
                mode, (batch, 1 if mode in (1, 4) else heads, rows, 1)
            )
            largest = 3 if what == "Offset" else 0.02 if form.cached == "INT8" else 0.3
            factor = draw.uniform_numbers((1, 1, 1, 1) if is_single else shape, -largest, largest, types[name])
            wide = factor.wide[:, :, : caches[i].shape[2]] if mode in (1, 3) else factor.wide
            restored[i] = restored[i] + wide if what == "Offset" else restored[i] * wide
            values = pages.pool(factor.values) if mode >= 4 else factor.values
            sent.append(values if mode == 0 else values[..., 0])
        for name, values in {"antiquant": np.stack(sent)}.items() if is_joined else zip(names, sent, strict=True):
            arguments[name + what] = Array(values, types[name])
    return restored


def padded_rows(draw, arguments, name, lengths, rooms):
    """Where the valid rows of each entry start, and how many they are."""
    padding = draw.choice([-2, 0, 1, 3])
    arguments[name] = array([padding], "INT64")
    starts = [room - max(padding, 0) - length for room, length in zip(rooms, lengths, strict=True)]
    return [(start, length) if start >= 0 else (0, 0) for start, length in zip(starts, lengths, strict=True)]


def expected_output(draw, arguments, form, out, error, lengths):
    if not draw.chance(0.2):
        return within(laid_out(error, form.outer, lengths), laid_out(out, form.outer, lengths), form.real)
    draw.not_portable_if(form.by_tokens or form.extra == "rotary")
    shape = draw.choice([(1, 1, 1), (out.shape[1], 1, out.shape[3])])
    scale = arguments["quantScale2"] = draw.uniform_numbers(shape, 10, 90, draw.type_of("quantScale2"))
    out, error = out * scale.values, error * scale.values + 1e-4
    if draw.chance():
        offset = arguments["quantOffset2"] = draw.uniform_numbers(shape, -9, 9, draw.type_of("quantOffset2"))
        out = out + offset.values
    least, most = (np.clip(np.rint(out + sign * error), -128, 127) for sign in (-1, 1))
    return within(*(laid_out(x, form.outer, lengths) for x in ((most - least) / 2, (most + least) / 2)), "INT8")


def attention(draw):
    batch, key_heads = draw.size(2 if draw.large else 3), draw.size(2, empty=False)
    heads = key_heads * draw.sizes.choice([1, 1, 2, 3] if draw.large else [1, 1, 2, 3, 8])
    is_incremental = "sparseMode" not in draw.parameters
    queries = 1 if draw.sizes.random() < 0.3 or is_incremental else draw.size(129 if draw.large else 33)
    keys = draw.size((4099 if queries == 1 else 513) if draw.large else 257)
    depth, value_depth = draw.sizes.choice([(n, n) for n in (16, 16, 32, 64, 80, 128, 5, 40)] + [(192, 128), (16, 24)])
    form = draw_form(draw, batch, queries, (depth, value_depth))
    by_tokens, is_paged = form.by_tokens, form.storage == "paged"
    mode = 0 if is_incremental else draw.choice([0, 0, 2, 3, 4] if by_tokens else [0, 0, 0, 0, 1, 2, 3, 4])
    has_mode = queries != 1 or form.extra == "rotary"
    before, after = (draw.choice([ALL_TOKENS, 0, draw.randint(-3, keys + 1)]) for _ in range(2))
    arguments = DEFAULTS | dict(
        numHeads=heads,
        numKeyValueHeads=0 if heads == key_heads and draw.chance() else key_heads,
        scaleValue=draw.choice([1, 1, -0.5, 6]) / depth**0.5,
        preTokens=before,
        nextTokens=after,
        inputLayout=form.inner if form.inner == form.outer else f"{form.inner}_{form.outer}",
        sparseMode=mode,
        innerPrecise=draw.randint(0, 1 if queries == 1 else 3),
        queryQuantMode=0,
        pseType=0,
    )
    draw.not_portable_if(depth not in (64, 128, 192) if by_tokens else depth % 8 != 0 or value_depth != depth)

    query_lengths, sent_queries = valid_lengths(draw, batch, queries, by_tokens)
    key_lengths, sent_keys = valid_lengths(draw, batch, keys, by_tokens or is_paged or form.extra == "padding")
    rooms = [keys] * batch
    if queries == 1:
        query_lengths = [1] * batch
    if by_tokens:
        sent_queries = list(itertools.accumulate(query_lengths))
        sent_keys = key_lengths if is_paged else list(itertools.accumulate(key_lengths))
    elif form.storage == "list" and form.extra != "padding" and draw.chance():
        rooms, sent_keys = key_lengths, None
    arguments |= dict(actualSeqLengths=sent_keys if is_incremental else sent_queries, actualSeqLengthsKv=sent_keys)
    query_rows, key_rows = ([(0, length) for length in lengths] for lengths in (query_lengths, key_lengths))
    if form.extra == "padding":
        key_rows = padded_rows(draw, arguments, "kvPaddingSize", key_lengths, rooms)
        if queries != 1 and sent_queries is not None:
            query_rows = padded_rows(draw, arguments, "queryPaddingSize", query_lengths, [queries] * batch)
    shared = draw.choice([0, 1, 5, 40]) if form.extra == "prefix" else 0

    scores = (batch, heads, queries, shared + keys)
    bias, hidden = torch.zeros(1, 1, 1, 1), np.zeros((1, 1, 1, 1), bool)
    if not by_tokens and draw.chance():
        arguments["pseShift"] = draw_bias(draw, form.real, *scores)
        bias = arguments["pseShift"].wide[..., :queries, : scores[3]]
        draw.not_portable_if(queries == 1 and depth % 16 != 0)
    if mode >= 2 and has_mode:
        arguments["attenMask"] = fixed_mask(draw)
    elif not by_tokens and (draw.chance() or (mode == 1 and has_mode)):
        arguments["attenMask"], hidden = draw_mask(draw, batch, queries, scores[3])
    bias, allowed = bias.expand(scores), torch.from_numpy(~hidden[..., :queries, : scores[3]]).expand(scores)
    sink = None
    if "learnableSink" in draw.parameters and draw.chance(0.4):
        arguments["learnableSink"] = draw.numbers((heads,), draw.type_of("learnableSink"), scale=3)
        sink = arguments["learnableSink"].wide
        draw.not_portable_if(not by_tokens or value_depth > 128)

    # The rows of the prefix come first, and are the same in every entry.
    def cache_rows(size, type):
        own, prefix = (
            draw.numbers((n, key_heads, rows, size), type).values for n, rows in [(batch, keys), (1, shared)]
        )
        return Array(np.concatenate([np.repeat(prefix, batch, 0), own], 2), type), prefix

    q = draw.numbers((batch, heads, queries, depth))
    (k, key_prefix), (v, value_prefix) = (
        cache_rows(size, "INT4" if form.cached == "INT32" else form.cached) for size in (depth, value_depth)
    )
    pages = Pages(draw, batch, keys, form.inner) if is_paged else None
    wide = [q.wide, k.wide, v.wide]
    if draw.type == "INT8":
        wide[1:] = (x * factor for x, factor in zip(wide[1:], scales_of_an_integer_query(draw, arguments), strict=True))
        draw.not_portable_if(by_tokens or queries == 1)
    elif form.cached != draw.type:
        wide[1:] = restored_caches(draw, arguments, form, (k, v), pages, queries == 1)
    caches = dict(key=k.values[:, :, shared:], value=v.values[:, :, shared:])
    if form.extra == "rotary":
        size = draw.choice([64, 64, 3])
        parts = draw.numbers((*q.shape[:3], size), scale=0.5), draw.numbers((*k.shape[:3], size))
        wide[:2] = (torch.cat([x, part.wide], -1) for x, part in zip(wide, parts, strict=False))
        arguments["queryRope"] = Array(laid_out(parts[0].values, form.inner, query_lengths), draw.type)
        caches["keyRope"] = parts[1].values
        draw.not_portable_if((size, depth) != (64, 128))

    results = [np.zeros((*scores[:3], size)) for size in (value_depth, value_depth, 1, 1)]
    results[2] += -np.inf if sink is None else sink.numpy()[:, None, None]
    seen = np.zeros((batch, 1, scores[3], 1), bool)
    for b, ((first_row, row_count), (first_key, key_count)) in enumerate(zip(query_rows, key_rows, strict=True)):
        rows, columns = slice(first_row, first_row + row_count), slice(first_key, first_key + shared + key_count)
        own_bias = bias[b, :, rows, columns]
        kept = allowed[b, :, rows, columns] & (own_bias > -math.inf)
        if has_mode and (mode != 0 or form.extra != "padding"):
            kept &= band(mode, "attenMask" in arguments, before, after, row_count, shared + key_count)
        seen[b, 0, columns, 0] = kept.any(0).any(0)
        inputs = wide[0][b, :, rows], wide[1][b, :, columns], wide[2][b, :, columns]
        for whole, part in zip(results, attend(*inputs, arguments["scaleValue"], own_bias, kept, sink), strict=True):
            whole[b, :, rows] = part

    def packed(x):
        return pack_nibbles(x).view(np.int32) if form.cached == "INT32" else x

    for name, x in caches.items():
        # A key that no query sees may hold anything.
        if x.dtype.kind == "f" and draw.chance(0.7):
            x = np.where(seen[:, :, shared:], x, x.dtype.type(draw.choice([np.nan, np.inf])))
        if is_paged:
            members = [pages.cache(packed(x))]
        elif form.storage == "list":
            members = [laid_out(packed(x)[b : b + 1, :, :room], form.inner) for b, room in enumerate(rooms)]
        else:
            members = [laid_out(packed(x), form.inner, key_lengths)]
        members = [Array(member, form.cached) for member in members]
        arguments[name] = members if draw.parameters[name]["c_type"].startswith("aclTensorList") else members[0]
    if is_paged:
        arguments |= dict(blockTable=pages.argument(key_lengths), blockSize=pages.size)
        draw.not_portable_if(queries != 1 and not by_tokens and pages.size % 128 != 0)
        room = pages.table.shape[1] * pages.size
        draw.not_portable_if(any(arguments[x].shape[-1] < room for x in ("pseShift", "attenMask") if x in arguments))
    if form.extra == "prefix":
        spare = draw.choice([0, 2])
        for name, x in dict(keySharedPrefix=key_prefix, valueSharedPrefix=value_prefix).items():
            rows = np.pad(packed(x), [(0, 0), (0, 0), (0, spare), (0, 0)])
            arguments[name] = Array(laid_out(rows, form.inner), form.cached)
        arguments["actualSharedPrefixLen"] = [shared] if spare else None
    arguments["query"] = Array(laid_out(q.values, form.inner, query_lengths), draw.type)

    arguments["attentionOut"] = expected_output(draw, arguments, form, *results[:2], query_lengths)
    if draw.chance():
        log_sum, error = (laid_out(x, "TND" if by_tokens else "BNSD", query_lengths) for x in results[2:])
        arguments |= dict(softmaxLseFlag=True, softmaxLse=within(error, log_sum, "FLOAT"))
    elif "softmaxLse" in draw.parameters:
        arguments["softmaxLse"] = draw.maybe(within(0, np.zeros(0), draw.type_of("softmaxLse")))
    return {name: value for name, value in arguments.items() if name in draw.parameters}


@samples("FusedInferAttentionScoreV2", "FusedInferAttentionScoreV4", weight=2, refused=LACKING)
def most_options(draw):
    return attention(draw)


@samples(
    "FusedInferAttentionScoreV3", "FusedInferAttentionScoreV5", "PromptFlashAttentionV3", weight=0.3, refused=LACKING
)
def other_versions(draw):
    return attention(draw)


@samples("IncreFlashAttentionV4", weight=0.3, refused=("deqScale1", "quantScale1", "deqScale2"))
def incremental(draw):
    return attention(draw)
