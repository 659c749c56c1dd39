"""Attention with its statistics, and its gradients, from the definition."""

import itertools
import math

import numpy as np
import torch
from harness.arrays import Array, array, close, gradients, zeros
from harness.samples import samples

TRIANGLE = Array(np.triu(np.ones((2048, 2048), bool), 1), "BOOL")
# From [batch, head, row, depth].
LAYOUTS = {
    "BNSD": lambda x: x,
    "BSND": lambda x: x.transpose(1, 2),
    "BSH": lambda x: x.transpose(1, 2).flatten(2),
    "SBH": lambda x: x.permute(2, 0, 1, 3).flatten(2),
    "TND": lambda x: x[0].transpose(0, 1),
}


def hidden_by_mode(mode, queries, keys, before, after):
    ahead = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries) * (mode >= 3)
    return {1: ahead != ahead, 2: ahead > 0, 3: ahead > 0}.get(mode, (ahead > after) | (ahead < -before))


@samples("FlashAttentionScore", "FlashAttentionScoreGrad", weight=1, refused=["paddingMask"])
def attention(draw):
    by_tokens, type = "actualSeqQLen" in draw.parameters, draw.type
    layout = "TND" if by_tokens else draw.choice(list(LAYOUTS)[:4])
    batch, groups, members = draw.size(2), draw.size(2, empty=False), draw.size(2, empty=False)
    batch, heads = 1 if by_tokens else batch, groups * members
    lengths = [
        [draw.size(1025 if draw.large and not by_tokens else 33, empty=False) for _ in range(2)]
        for _ in range(3 if by_tokens else 1)
    ]
    if by_tokens and draw.sizes.random() < 0.3:
        lengths[1][0] = 0
    depth, value_depth = draw.size(17, empty=False), draw.size(17, empty=False)
    totals = [list(itertools.accumulate(column)) for column in zip(*lengths, strict=True)]
    q, k, v = (
        draw.numbers((batch, n, rows[-1], d))
        for n, rows, d in [(heads, totals[0], depth), (groups, totals[1], depth), (groups, totals[1], value_depth)]
    )
    longest = [max(column) for column in zip(*lengths, strict=True)]
    mode, before, after, keep = (
        draw.choice([0, 0, 0, 1, 1, 2, 3, 4]),
        draw.choice([2, 2**31 - 1]),
        draw.choice([0, 3, 2**31 - 1]),
        draw.choice([1, 0.75]),
    )
    mask = (
        TRIANGLE
        if mode > 1
        else array(
            draw.numpy.random((*draw.choice([(), draw.ones_in((batch, heads))]), *longest)) < 0.3,
            draw.type_of("attenMask"),
        )
    )
    if draw.chance(0.5 if mode == 0 else 0.1):
        mask, mode = None, draw.randint(0, 8)
    bias = None if by_tokens else draw.maybe(draw.numbers((*draw.ones_in((batch, heads, longest[0])), longest[1])))
    draw.not_portable_if(batch == 0 or value_depth > depth or (mask is None and mode > 1))
    if mask is not None and mask.rank == 4:
        draw.not_portable_if(by_tokens or mask.shape[:2] not in [(batch, heads), (batch, 1), (1, 1)])
    if bias is not None:
        rows = longest[0]
        draw.not_portable_if(bias.shape[:3] not in [(batch, heads, rows), (batch, heads, 1), (1, heads, rows)])
    bits = draw.numbers((sum(batch * heads * a * b for a, b in lengths) // 8 + 1,), "UINT8")
    statistics = [[], []]

    def attend(q, k, v, bias=0):
        k, v = (x.repeat_interleave(members, 1) for x in (k, v))
        kept, results = torch.from_numpy(np.unpackbits(bits.values, bitorder="little")), []
        for (queries, keys), query_end, key_end in zip(lengths, *totals, strict=True):
            own = slice(key_end - keys, key_end)
            scores = (q[:, :, query_end - queries : query_end] @ k[:, :, own].mT + bias) * 0.5
            if mask is not None:
                hidden = hidden_by_mode(mode, queries, keys, before, after) | (
                    mask.exact[..., :queries, :keys].bool() if mode < 2 else False
                )
                scores = scores.masked_fill(hidden, -math.inf)
            top = scores.detach().amax(-1, keepdim=True)
            powers = (scores - top.nan_to_num(neginf=0)).exp()
            total = powers.sum(-1, keepdim=True)
            weights = powers / total.clamp_min(1)
            if keep < 1:
                weights, kept = weights * kept[: weights.numel()].reshape(weights.shape) / keep, kept[weights.numel() :]
            results.append(weights @ v[:, :, own])
            for found, part in zip(statistics, (top, total), strict=True):
                found.append(part.detach().flatten())
        return torch.cat(results, 2)

    def laid_out(x):
        return LAYOUTS[layout](x.wide if isinstance(x, Array) else x)

    inputs = [q, k, v] + [bias] * (bias is not None)
    y = attend(*(x.wide for x in inputs))
    shape = (totals[0][-1], heads, 1) if by_tokens else (batch, heads, totals[0][-1], 1)
    saved = [torch.cat(parts).reshape(shape).expand(*shape[:-1], 8) for parts in statistics]
    tensors, masks = [array(laid_out(x), type) for x in (q, k, v)], [bias, bits if keep < 1 else None, None, mask]
    # An empty sequence repeats a total, and those that take no part have the total 0.
    repeats, idle = draw.choice([0, 0, 1]), draw.choice([0, 0, 2])
    sent = [each[:1] * repeats + each + [0] * idle for each in totals]
    options = [draw.maybe([]), *sent * by_tokens, 0.5, keep, before, after, heads, layout, draw.randint(0, 3), mode]
    reserved = draw.maybe(zeros((1,), type))
    if "Grad" not in draw.operator:
        return (
            *tensors,
            *masks,
            *options,
            *(close(each, "FLOAT", 16) for each in saved),
            reserved,
            close(laid_out(y), type, 16),
        )
    grad = draw.numbers(y.shape)
    found = gradients(attend, inputs, grad)
    # The saved result was rounded to the type.
    units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(type, 256)
    results = [close(each, type, 16, units) for each in (*map(laid_out, found[:3]), *found[3:])] + [None] * (
        bias is None
    )
    return (
        *tensors,
        array(laid_out(grad), type),
        *masks,
        *(array(each, "FLOAT") for each in saved),
        reserved,
        array(laid_out(y), type),
        *options,
        *results,
    )


@samples(
    "FlashAttentionVarLenScore",
    "FlashAttentionUnpaddingScoreGrad",
    weight=0.5,
    refused=["paddingMask", "realShift", "pseShift", "dpseOut"],
)
def attention_by_tokens(draw):
    return attention(draw)


@samples("TransformBiasRescaleQkv")
def split_projection(draw):
    heads, depth = draw.size(3, empty=False), draw.size(17, empty=False)
    x = draw.numbers((draw.size(3, empty=False), draw.size(33, empty=False), 3 * heads * depth))
    bias = draw.numbers(x.shape[2:])
    return (
        x,
        bias,
        heads,
        *(close(each, x.type, 4) for each in torch._transform_bias_rescale_qkv(x.wide, bias.wide, heads)),
    )
