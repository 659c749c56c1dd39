"""The projections of multi-head latent attention."""

import math

import numpy as np
import torch
from harness.arrays import array, tiled, within
from harness.samples import samples

from .fused import levels, near, rms_normed
from .serving import disguised, free_slots, slots_of_blocks, stored, turned


def cache_places(draw, mode, leading, size):
    """The index, the running sums of lengths, each token's slot, and the first sizes of a cache."""
    count = math.prod(leading)
    if mode in ("BSND", "TND"):
        return None, None, np.arange(count), None
    if "BLK" not in mode:
        index = free_slots(draw, count, (count // size + 1) * size)
        return index.but(values=index.values.reshape(leading)), None, index.values, (count // size + 1, size)
    lengths = [leading[1]] * leading[0] if len(leading) == 2 else [count // 3, 0, count - count // 3]
    blocks = draw.numpy.permutation(sum(-(-length // size) for length in lengths) + 1)[1:]
    index = array(blocks.reshape(leading[0], -1) if len(leading) == 2 else blocks, "INT64")
    ends = array(np.cumsum(lengths), "INT32") if len(leading) == 1 else None
    return index, ends, slots_of_blocks(blocks, lengths, size), (len(blocks) + 1, size)


@samples("MlaPrologV2WeightNz", "MlaPrologV3WeightNz", weight=0.15, refused=("kNopeClipAlpha",))
def mla_prolog(draw):
    # Only a card's own sizes are portable, and those are slow to draw.
    is_v3, is_real = "actualSeqLen" in draw.parameters, not draw.large and draw.chance(0.02)
    draw.not_portable_if(not is_real)
    hidden, rank, heads, depth, latent, turning = (1024, 1536, 1, 128, 512, 64) if is_real else (24, 20, 2, 6, 32, 32)
    length = 150 if draw.large else draw.size(9, empty=False)
    leading, size, eps = draw.choice([(length,), (2, length)]), 16 if is_real else 4, 0.01
    count = math.prod(leading)
    weight_mode = 2 if draw.type == "INT8" else draw.randint(0, 1)
    kv_mode = draw.choice([0, [0, 2, 1][weight_mode]])
    modes = ["PA_BSND", "PA_NZ"] + ["PA_BLK_BSND", "PA_BLK_NZ", "BSND" if len(leading) == 2 else "TND"] * is_v3
    mode, factors = draw.choice(modes), [draw.choice([1.0, 0.5]) if is_v3 else 1.0 for _ in range(2)]
    given = dict(cacheMode=mode, rmsnormEpsilonCq=eps, rmsnormEpsilonCkv=2 * eps)

    def factor(name, shape, low, high):
        given[name] = draw.uniform_numbers(shape, low, high, "FLOAT")
        return given[name].wide

    def operand(name, shape, type="BFLOAT16", scale=1.0):
        given[name] = draw.numbers(shape, type, scale)
        return given[name].wide

    def weight(name, shape, is_integer):
        values = operand(f"weight{name}", shape, "INT8" if is_integer else "BFLOAT16", shape[0] ** -0.5)
        given[f"weight{name}"] = tiled(given[f"weight{name}"])
        unit = shape[0] ** -0.5 / 70
        return values * factor(f"dequantScaleW{name}", (1, shape[1]), unit / 2, unit) if is_integer else values

    x = operand("tokenX", (*leading, hidden), draw.type).reshape(count, hidden)
    if weight_mode == 2:
        x = x * factor("dequantScaleX", (count, 1), 0.01, 0.02)
    cos, sin = (operand(name, (*leading, turning)).reshape(count, 1, turning) for name in ("ropeCos", "ropeSin"))
    gamma = operand("rmsnormGammaCq", (rank,))
    compressed = rms_normed(x @ weight("Dq", (hidden, rank), weight_mode == 2), gamma, eps) * factors[0]
    norm, norm_scale, is_sure = near(compressed.reshape(*leading, rank), "BFLOAT16"), None, np.ones(count, bool)
    if weight_mode > 0:
        compressed = compressed * (factor("smoothScalesCq", (1, rank), 0.5, 2) if draw.chance() else 1)
        scale = compressed.abs().amax(1, keepdim=True) / 127
        norm, norm_scale = levels((compressed / scale).reshape(*leading, rank), 1e-3), near(scale, "FLOAT", 0)
        # A token with a value near a tie may go either way.
        compressed, is_sure = (compressed / scale).round() * scale, (norm.error == 0).reshape(count, rank).all(1)
    expanded = (compressed @ weight("UqQr", (rank, heads * (depth + turning)), weight_mode > 0)).unflatten(
        1, (heads, -1)
    )
    query = torch.einsum("tnd,ndc->tnc", expanded[..., :depth], operand("weightUk", (heads, depth, latent), scale=0.3))
    rope = turned(expanded[..., depth:], cos, sin, 3)

    both = x @ weight("DkvKr", (hidden, latent + turning), weight_mode == 2)
    latents = rms_normed(both[:, :latent], operand("rmsnormGammaCkv", (latent,)), 2 * eps) * factors[1]
    keys = turned(both[:, None, latent:], cos, sin, 3)[:, 0]
    cached = [near(latents, "BFLOAT16"), near(keys, "BFLOAT16")]

    def for_heads(result):
        shape = (*leading, *result.shape[1:])
        defined = is_sure.reshape(*leading, 1, 1)
        return result.but(values=result.values.reshape(shape), error=result.error.reshape(shape), defined=defined)

    given |= dict(queryOut=for_heads(near(query, "BFLOAT16")), queryRopeOut=for_heads(near(rope, "BFLOAT16")))
    if kv_mode == 2:
        pairs = (latents, "quantScaleCkv"), (keys, "quantScaleCkr")
        cached = [levels(each * factor(name, (1, each.shape[1]), 10, 40), 5e-3) for each, name in pairs]
    if kv_mode == 1:
        one_scale = factor("quantScaleCkv", (1,) if is_v3 else (1, latent), 10, 40).flatten()[0]
        cached[0], scale = levels(latents * one_scale, 5e-3), query.abs().amax(2, keepdim=True) / 127
        given["queryOut"] = for_heads(levels(query / scale, 5e-3))
        given["queryRopeOut"] = for_heads(near(rope * one_scale / scale, "BFLOAT16"))
        given["dequantScaleQNopeOut"] = within(1e-4 * scale, scale, "FLOAT", defined=is_sure[:, None, None])

    index, ends, slots, room = cache_places(draw, mode, leading, size)
    for name, tokens in zip(("kvCacheRef", "krCacheRef"), cached, strict=True):
        pages = draw.numbers((*(room or (1, count)), 1, tokens.shape[1]), tokens.type)
        shape = pages.shape if room else (*leading, 1, tokens.shape[1])
        arrange = disguised(32 if tokens.type == "INT8" else 16) if "NZ" in mode else lambda x, s=shape: x.reshape(s)
        given[name] = stored(pages, slots, tokens, arrange).but(contiguous="NZ" in mode)
    given["cacheIndex"] = index
    if is_v3:
        given |= dict(weightQuantMode=weight_mode, kvCacheQuantMode=kv_mode, queryQuantMode=int(kv_mode == 1))
        given |= dict(ckvkrRepoMode=0, quantScaleRepoMode=0, tileSize=128, qcQrScale=factors[0], kcScale=factors[1])
        given |= dict(actualSeqLen=ends) | (
            dict(queryNormOut=norm, dequantScaleQNormOut=norm_scale) if draw.chance() else {}
        )
    return given
