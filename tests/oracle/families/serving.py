"""Paged caches, rotary positions and steps of decoding."""

import numpy as np
import torch
from harness.arrays import Array, array, exactly, tiled, within
from harness.samples import samples

from .fused import levels, near, rms_normed, untouched
from .gates import rotated


def token_count(draw):
    return 700 if draw.large else draw.size(9)


def free_slots(draw, count, room, type="INT64"):
    """Distinct ones, and now and then -1."""
    slots = draw.numpy.permutation(room)[:count]
    return array(np.where(draw.numpy.random(count) < 0.2, -1, slots), type)


def as_pieces(pages, piece):
    """From [blocks, size, ...] to [blocks, pieces, size, piece]."""
    return np.ascontiguousarray(pages.reshape(*pages.shape[:2], -1, piece).swapaxes(1, 2))


def stored(pages, slots, tokens, arrange=lambda pages: pages):
    """What a cache holds after the tokens, a Result, have gone to their slots. `arrange` gives pages its layout."""

    def with_tokens(old, new):
        rows = old.reshape(pages.shape[0] * pages.shape[1], *pages.shape[2:]).copy()
        rows[slots[slots >= 0]] = new.reshape(len(slots), *pages.shape[2:])[slots >= 0]
        return arrange(rows.reshape(pages.shape))

    before = pages.but(values=arrange(pages.values))
    if tokens.error is None:
        return exactly(with_tokens(pages.values, tokens.values), pages.type, before=before)
    error = with_tokens(np.zeros(pages.shape), tokens.error)
    return within(error, with_tokens(pages.values.astype(np.float64), tokens.values), pages.type, before=before)


def paged_layout(draw):
    """The mode, the size of a block and of a piece, and a function that lays a cache out."""
    mode, piece = draw.choice([None, "Norm", "PA_NZ"]), 32 if "8" in draw.type else 16
    size, is_tiled = draw.choice([1, 5, 16, 32]), draw.chance()

    def in_format(x):
        return tiled(x) if mode == "PA_NZ" and size % 16 == 0 and is_tiled else x

    return mode, size, piece, lambda pages: as_pieces(pages, piece) if mode == "PA_NZ" else pages, in_format


@samples("ScatterPaKvCache", "ScatterPaCache", weight=0.2, refused=("compressLens", "compressSeqOffsets", "seqLens"))
def scatter_pa_kv_cache(draw):
    count, heads = token_count(draw), draw.randint(1, 3)
    mode, size, piece, arrange, in_format = paged_layout(draw)
    blocks = count // size + 2
    slots = free_slots(draw, count, blocks * size, draw.type_of("slotMapping"))

    def tokens_and_cache():
        depth = piece * draw.randint(1, 2) if mode == "PA_NZ" else draw.size(65, empty=False)
        tokens, pages = draw.bits((count, heads, depth)), draw.bits((blocks, size, heads, depth))
        return tokens, in_format(stored(pages, slots.values, exactly(tokens.values, tokens.type), arrange))

    if draw.operator == "ScatterPaCache":
        return *tokens_and_cache(), slots, None, None, None, mode
    return *tokens_and_cache(), slots, *tokens_and_cache(), None, None, None, mode, "None", [1, 1], [0, 0]


@samples("GatherPaKvCache", weight=0.2)
def gather_pa_kv_cache(draw):
    mode, size, piece, arrange, in_format = paged_layout(draw)
    batch, heads, blocks = 40 if draw.large else draw.randint(1, 4), draw.randint(1, 3), 5
    tables = draw.integers((batch, 3), -1, blocks, draw.type_of("blockTables"))
    lengths, is_running_sum = draw.numpy.integers(0, 3 * size + 1, batch), draw.chance()
    starts = draw.maybe(draw.integers((batch,), 0, 2 * size, draw.type_of("seqOffset")))
    count = max(lengths.sum() + draw.randint(-1, 2), 0)
    caches, outputs = [], []
    for depth in (piece, 2 * piece):
        pages, before = draw.bits((blocks, size, heads, depth)), draw.bits((count, heads, depth))
        rows = []
        for b, length in enumerate(lengths):
            entries = [*tables.values[b, 0 if starts is None else starts.values[b] // size :], -1, -1, -1]
            found = [pages.values[n] if 0 <= n < blocks else np.zeros_like(pages.values[0]) for n in entries]
            rows.append(np.concatenate(found)[:length])
        caches.append(in_format(pages.but(values=arrange(pages.values))))
        outputs.append(
            exactly(np.concatenate([*rows, before.values[lengths.sum() :]])[:count], draw.type, before=before)
        )
    given = array(np.cumsum([0, *lengths]) if is_running_sum else lengths, draw.type_of("seqLens"))
    return *caches, tables, given, *outputs, starts, mode, is_running_sum


def turned(x, cos, sin, mode):
    """The first elements of x, as many as the factors have."""
    straight, crossed = rotated(x[..., : cos.shape[-1]], mode)
    return torch.cat([straight * cos + crossed * sin, x[..., cos.shape[-1] :]], -1)


@samples("ApplyRotaryPosEmb", "ApplyRotaryPosEmbV2", weight=0.2)
def apply_rotary_pos_emb(draw):
    is_v2, is_usual = "rotaryMode" in draw.parameters, draw.chance()
    layout, mode = (draw.choice([1, 4]), 0) if is_usual else (draw.randint(1, 4), draw.randint(0, 2) * is_v2)
    depth = 64 if is_usual else 4 * draw.size(9)
    leading = [token_count(draw)] if layout == 4 else [2, token_count(draw)]
    draw.not_portable_if(not is_usual or 0 in leading)

    def shape(heads, depth):
        return (leading[0], heads, leading[1], depth) if layout == 3 else (*leading, heads, depth)

    turning = depth if is_usual or draw.chance() else depth // 8 * 4
    cos, sin = (draw.numbers(shape(1, turning)) for _ in range(2))
    inputs = [draw.numbers(shape(heads, depth)) for heads in (3, 1)]
    results = [near(turned(x.wide, cos.wide, sin.wide, mode), x.type).but(before=x) for x in inputs]
    return *results, cos, sin, layout, *[["half", "interleave", "quarter"][mode]] * is_v2


@samples("InterleaveRope", weight=0.15)
def interleave_rope(draw):
    x = draw.numbers((2, draw.size(3), token_count(draw), draw.choice([64, 64, 6])))
    draw.not_portable_if(x.shape[-1] != 64)
    angles = (2, 1, draw.choice([1, x.shape[2]]), x.shape[3])
    cos, sin = draw.numbers(angles), draw.numbers(angles)
    return x, cos, sin, near(turned(x.wide, cos.wide, sin.wide, 3), x.type)


@samples("RopeWithSinCosCache", "RopeWithSinCosCacheV2", weight=0.2)
def rope_with_cache(draw):
    is_v2, count, type = "cacheMode" in draw.parameters, token_count(draw), draw.type_of("queryIn")
    half, depth = draw.choice([(16, 32), (16, 64), (7, 15)])
    draw.not_portable_if(half == 7)
    rows, by_halves = draw.choice([1, 3, 4]), draw.chance()
    interleaves = is_v2 and rows != 4 and draw.chance()
    positions, cache = draw.index((rows, count), 11, "positions"), draw.numbers((11, 2 * half), type)
    sections = [0, 0, 0] if rows == 1 else np.diff([0, *sorted(draw.choices(range(half), k=rows - 1)), half]).tolist()
    row_of = [0] * half if rows == 1 else np.repeat(range(rows), sections)
    if interleaves and rows == 3:
        row_of = ([0, 1, 2] * sections[1] + [0] * half)[:half]
    places = positions.exact[torch.tensor(row_of)].T
    cos, sin = (part.gather(0, places)[:, None] for part in cache.wide.tensor_split(2, 1))
    cos, sin = (each.repeat(1, 1, 2) if by_halves else each.repeat_interleave(2, -1) for each in (cos, sin))
    inputs = [draw.numbers((count, heads * depth), type) for heads in (3, 1)]
    outputs = [
        near(turned(x.wide.unflatten(1, (-1, depth)), cos, sin, int(not by_halves)).flatten(1), type) for x in inputs
    ]
    positions = positions.but(values=positions.values[0]) if rows == 1 else positions
    return positions, *inputs, cache, sections, depth, by_halves, *[int(interleaves)] * is_v2, *outputs


def disguised(piece):
    return lambda pages: as_pieces(pages, piece).reshape(pages.shape)


def slots_of_blocks(blocks, lengths, size):
    """Each sequence takes the next blocks that it needs."""
    blocks, slots = iter(blocks), []
    for length in lengths:
        own = [next(blocks) for _ in range(0, length, size)]
        slots += [own[s // size] * size + s % size if own[s // size] >= 0 else -1 for s in range(length)]
    return np.array(slots, np.int64)


@samples("KvRmsNormRopeCache", "KvRmsNormRopeCacheV2", weight=0.25, refused=("kRopeOffset", "ckvOffset"))
def kv_rms_norm_rope_cache(draw):
    is_v2, batch, length, size = "v" in draw.parameters, 2, 90 if draw.large else draw.size(9), 4
    mode = draw.choice(["Norm", "PA", "PA_BNSD", "PA_NZ", "PA_BLK_BNSD", "PA_BLK_NZ"])
    v = draw.numbers((batch, 1, length, 128)) if is_v2 and draw.chance(0.8) else None
    kv, gamma = draw.numbers((batch, 1, length, 192 if v else 576)), draw.numbers((192 if v else 512,))
    cos, sin, eps = draw.numbers((batch, 1, length, 64)), draw.numbers((batch, 1, length, 64)), 0.01
    if v:
        keys, latents = turned(rms_normed(kv.wide, gamma.wide, eps), cos.wide, sin.wide, 3), v.wide
    else:
        keys, latents = (
            turned(kv.wide[..., 512:], cos.wide, sin.wide, 3),
            rms_normed(kv.wide[..., :512], gamma.wide, eps),
        )

    blocks = batch * -(-length // size) + 1
    if mode == "Norm":
        blocks, size = batch, length + 2
        index = array([free_slots(draw, length, size).values for _ in range(batch)], "INT64")
        slots = np.where(index.values < 0, -1, index.values + size * np.arange(batch)[:, None]).reshape(-1)
    elif "BLK" in mode:
        own = free_slots(draw, blocks - 1, blocks).values
        index, slots = array(own * size, "INT64"), slots_of_blocks(own, [length] * batch, size)
    else:
        index = free_slots(draw, batch * length, blocks * size)
        slots = index.values

    is_quantised, gives_kv = draw.chance(0.3), draw.chance()
    draw.not_portable_if(gives_kv and mode == "Norm")
    type, caches, scales = "INT8" if is_quantised else kv.type, [], []
    arrange = (
        disguised(32 if is_quantised else 16) if "NZ" in mode else lambda x: x.swapaxes(1, 2) if mode == "Norm" else x
    )
    for x in (keys, latents):
        scales.append(draw.uniform_numbers(x.shape[-1:], 10, 50, "FLOAT") if is_quantised else None)
        tokens = levels(x * scales[-1].wide, 2e-3) if is_quantised else near(x, type)
        cache = stored(draw.numbers((blocks, size, 1, x.shape[-1]), type), slots, tokens, arrange)
        caches.append(cache.but(contiguous="NZ" in mode))
    outputs = [near(x, kv.type) if gives_kv else untouched(x.shape, kv.type) for x in (keys, latents)]
    return kv, gamma, cos, sin, index, *caches, *scales, None, None, *[v] * is_v2, eps, mode, gives_kv, *outputs


@samples("QkvRmsNormRopeCache", weight=0.15)
def qkv_rms_norm_rope_cache(draw):
    length, heads, depth, size, eps = token_count(draw), [draw.randint(1, 3) for _ in range(3)], 32, 5, 0.01
    count, blocks = 2 * length, 2 * length // size + 2
    qkv, gammas = draw.numbers((count, sum(heads) * depth)), [draw.numbers((depth,)) for _ in range(2)]
    cos, sin, index = draw.numbers((count, depth)), draw.numbers((count, depth)), free_slots(draw, count, blocks * size)
    parts = list(qkv.wide.unflatten(1, (-1, depth)).split(heads, 1))
    for i, gamma in enumerate(gammas):
        parts[i] = turned(rms_normed(parts[i], gamma.wide, eps), cos.wide[:, None], sin.wide[:, None], 0)
    caches, scales, offsets = [], [], []
    for x in parts[1:]:
        scale = draw.maybe(draw.uniform_numbers(x.shape[1:], 0.02, 0.1, "FLOAT"))
        offset = scale and draw.maybe(draw.numbers(x.shape[1:], "FLOAT"))
        tokens = levels(x / scale.wide + (offset.wide if offset else 0), 2e-3) if scale else near(x, qkv.type)
        pages = draw.numbers((blocks, size, *x.shape[1:]), tokens.type)
        caches.append(stored(pages, index.values, tokens, lambda pages: as_pieces(pages, 16)))
        scales.append(scale)
        offsets.append(offset)
    outputs = [near(x.flatten(1), qkv.type) for x in parts]
    options = [2, length, sum(heads), depth], heads, eps, "PA_NZ"
    copies = [draw.maybe(each.but()) for each in outputs]
    return qkv, *gammas, cos, sin, index, outputs[0], *caches, *scales, *offsets, *options, *copies


@samples("DequantRopeQuantKvcache", weight=0.2)
def dequant_rope_quant_kv_cache(draw):
    batch, heads, depth, type = draw.randint(1, 3), draw.randint(1, 2), 2 * draw.size(17, False), draw.type_of("cos")
    leading = (batch, token_count(draw)) if draw.large or draw.chance(0.7) else (batch,)
    length, splits = leading[1] if len(leading) == 2 else 1, [3 * depth, heads * depth, heads * depth]
    x, factors = draw.small((*leading, sum(splits)), least=-99, most=99), [None] * 3
    real = x.wide
    if x.type == "INT32":
        bias = draw.maybe(draw.small(x.shape[-1:], draw.type_of("bias")))
        weight_scale = draw.uniform_numbers(x.shape[-1:], 0.01, 0.03, "FLOAT")
        token_scale = draw.maybe(draw.uniform_numbers((batch * length,), 0.5, 1, "FLOAT"))
        scale = weight_scale.wide * (token_scale.wide.reshape(*leading, 1) if token_scale else 1)
        real = real * scale + (bias.wide * (scale if bias.type == "INT32" else 1) if bias else 0)
        factors = weight_scale, token_scale, bias
    cos, sin = (draw.numbers((*leading, 1, depth), type) for _ in range(2))
    q, k, v = (part.unflatten(-1, (-1, depth)) for part in real.split(splits, -1))
    q, k = turned(q, cos.wide, sin.wide, 0), turned(k, cos.wide, sin.wide, 0)
    starts, room = draw.integers((batch,), 0, 3, "INT32"), length + 3
    slots = (starts.values[:, None] + np.arange(length) + room * np.arange(batch)[:, None]).reshape(-1)
    caches, scales, offsets = [], [], []
    for part in (k, v):
        scale = draw.uniform_numbers((draw.choice([1, heads]) * depth,), 10, 50, "FLOAT")
        offset = draw.maybe(draw.numbers(scale.shape, "FLOAT"))
        shifted = part * scale.wide.reshape(-1, depth) + (offset.wide.reshape(-1, depth) if offset else 0)
        caches.append(stored(draw.numbers((batch + 1, room, heads, depth), "INT8"), slots, levels(shifted, 2e-3)))
        scales.append(scale)
        offsets.append(offset)
    gives_kv = draw.chance()
    outputs = near(q, type), *(near(part, type) if gives_kv else untouched((0,), type) for part in (k, v))
    options = splits, "static", "BSND", gives_kv, "contiguous"
    return x, cos, sin, *caches, starts, *scales, *offsets, *factors, *options, *outputs


@samples("AdvanceStep", "AdvanceStepV2", weight=0.15)
def advance_step(draw):
    sequences, size = 90 if draw.large else draw.randint(2, 9), draw.randint(1, 8)
    drafts = draw.integers((sequences, draw.randint(1, 3)), 0, 99, "INT64") if "specToken" in draw.parameters else None
    width = 1 + drafts.shape[1] if drafts else 1
    before = [draw.integers((sequences * width,), 0, 20, "INT64") for _ in range(4)]
    tokens, positions, lengths, slots = after = [each.values.copy() for each in before]
    queries, tables = (
        sequences if drafts else draw.randint(1, sequences - 1),
        draw.integers((sequences, 30), 0, 99, "INT64"),
    )
    sampled, accepted = draw.numpy.integers(0, 99, (queries, width)), draw.integers((sequences,), 0, width - 1, "INT64")
    if drafts:
        sampled[np.arange(width) > accepted.values[:, None]] = -1
        tokens[:] = np.column_stack([sampled[np.arange(sequences), accepted.values], drafts.values]).reshape(-1)
        positions += np.repeat(accepted.values + 1, width)
        lengths[:] = positions + 1
        slots[:] = [tables.values[i // width, p // size] * size + p % size for i, p in enumerate(positions)]
    else:
        for i, p in enumerate(lengths[:queries].tolist()):
            tokens[i], positions[i], lengths[i] = sampled[i, 0], p, p + 1
            slots[i] = (tables.values[0, p // size] + 30 * i) * size + p % size
        tokens[queries::40], positions[queries::40], slots[queries::40] = 0, 0, -1
    tokens, *others = (exactly(new, "INT64", before=old) for new, old in zip(after, before, strict=True))
    speculation = (drafts, accepted) if drafts else ()
    return tokens, Array(sampled, "INT64"), *others, tables, *speculation, sequences, queries, size
