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
PREFIX_PATTERN = Array(
    np.concatenate([TRIANGLE.values, np.broadcast_to(np.arange(2048) >= 1024, (1024, 2048))]), "BOOL"
)
FLOAT8_SCALES = ["dScaleQ", "dScaleK", "dScaleV", "dScaleDy", "dScaleO"]


def hidden_by_mode(mode, queries, keys, before, after, prefix):
    ahead = torch.arange(keys) - torch.arange(queries)[:, None] - (keys - queries) * (mode >= 3)
    if mode == 6:
        return (ahead > 0) & (torch.arange(keys) >= torch.tensor(prefix).reshape(-1, 1, 1, 1))
    if mode in (1, 5):
        return ahead != ahead
    return ahead > 0 if mode in (2, 3) else (ahead > after) | (ahead < -before)


def own_mode(mode, sequence, count):
    """The modes 7 and 8 are the band for one sequence, and causal for the others."""
    return {7: 4 if sequence == count - 1 else 3, 8: 4 if sequence == 0 else 2}.get(mode, mode)


def by_sequence(x, lengths):
    """From [token, head, ...] to the order in which each sequence lies as [head, query, ...]."""
    return torch.cat([part.transpose(0, 1).flatten() for part in x.split(lengths)]).reshape(x.shape)


def attention(draw):
    def has(name):
        return name in draw.parameters

    by_tokens, type = has("actualSeqQLen") and (not has("outDtype") or draw.chance()), draw.type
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
    rotary = draw.choice([0, 3]) if has("keyRope") else 0
    bias_type = draw.choice([0, 1, 1, 2, 3]) if has("pseType") else 1
    if bias_type >= 2:
        lengths = [[queries, queries] for queries, _ in lengths]
    # An empty sequence repeats a total, and those that take no part have the total 0.
    if by_tokens and draw.chance(0.3):
        lengths.insert(1, [0, 0])
    idle = draw.choice([0, 0, 2]) * by_tokens
    entries = len(lengths) + idle if by_tokens else batch
    totals = [list(itertools.accumulate(column)) for column in zip(*lengths, strict=True)]
    inputs = dict(
        query=draw.numbers((batch, heads, totals[0][-1], depth)),
        key=draw.numbers((batch, groups, totals[1][-1], depth)),
        value=draw.numbers((batch, groups, totals[1][-1], value_depth)),
    )
    if rotary:
        inputs |= {f"{name}Rope": draw.numbers((*inputs[name].shape[:3], rotary)) for name in ("query", "key")}
    longest = [max(column) for column in zip(*lengths, strict=True)]
    mode = draw.choice([0, 0, 0, 1, 1, 2, 3, 4, 6, *([7, 8] if by_tokens else [5])])
    before, after, keep = draw.choice([2, 2**31 - 1]), draw.choice([0, 3, 2**31 - 1]), draw.choice([1, 1, 0.75])
    prefix = [draw.randint(0, totals[1][-1]) for _ in range(entries)] if mode in (5, 6) else draw.maybe([])
    if mode in (0, 1, 5):
        shape = (*draw.choice([(), draw.ones_in((batch, heads))]), *longest)
        mask = array(draw.numpy.random(shape) < 0.3, draw.type_of("attenMask"))
    else:
        mask = PREFIX_PATTERN if mode == 6 else TRIANGLE
    if draw.chance(0.5 if mode == 0 else 0.1):
        mask, mode = None, draw.randint(0, 8)
    draw.not_portable_if(batch == 0 or value_depth > depth + rotary or (mask is None and mode > 1))
    if mask is not None and mask.rank == 4:
        draw.not_portable_if(by_tokens or mask.shape[:2] not in [(batch, heads), (batch, 1), (1, 1)])
    if bias_type >= 2:
        inputs["bias"] = draw.uniform_numbers(draw.choice([(heads,), (entries, heads)]), 0, 0.5, "FLOAT")
    elif not by_tokens and draw.chance():
        rows = longest[0]
        inputs["bias"] = draw.numbers((*draw.ones_in((batch, heads, rows)), longest[1]))
        draw.not_portable_if(
            inputs["bias"].shape[:3] not in [(batch, heads, rows), (batch, heads, 1), (1, heads, rows)]
        )
    if has("sink") and draw.chance(0.7):
        inputs["sink"] = draw.numbers((heads,), "FLOAT", scale=2)
    starts = [draw.choice([None, [], [draw.randint(0, 9)]]) for _ in range(2)]
    bits = draw.numbers((sum(batch * heads * a * b for a, b in lengths) // 8 + 1,), "UINT8")
    statistics = [[], []]

    def scores_of(given, s, rows, columns):
        q, k = (torch.cat([given[name], *([given[f"{name}Rope"]] if rotary else [])], -1) for name in ("query", "key"))
        scores = 0.5 * q[:, :, rows] @ k[:, :, columns].repeat_interleave(members, 1).mT
        queries, keys = lengths[s]
        if bias_type >= 2:
            i, j = (torch.arange(queries) + sum(start or []) for start in starts)
            slopes = given["bias"][s] if by_tokens and given["bias"].ndim == 2 else given["bias"]
            scores = scores - slopes[..., None, None] * (i[:, None] - j).abs().double() ** (
                1 if bias_type == 2 else 0.5
            )
        elif "bias" in given:
            scores = scores + given["bias"] * (0.5 if bias_type == 1 else 1)
        if mask is not None:
            own_prefix = prefix[s : s + 1] if by_tokens and prefix else prefix
            hidden = hidden_by_mode(own_mode(mode, s, len(lengths)), queries, keys, before, after, own_prefix)
            if mode in (0, 1, 5):
                hidden = hidden | mask.exact[..., :queries, :keys].bool()
            scores = scores.masked_fill(hidden, -math.inf)
        sink = given["sink"] if "sink" in given else torch.full((heads,), -math.inf)
        return torch.cat([scores, sink[:, None, None].expand(batch, heads, queries, 1)], -1)

    def attend(*values):
        given = dict(zip(inputs, values, strict=True))
        kept, results = torch.from_numpy(np.unpackbits(bits.values, bitorder="little")), []
        for s, ((queries, keys), query_end, key_end) in enumerate(zip(lengths, *totals, strict=True)):
            own = slice(key_end - keys, key_end)
            scores = scores_of(given, s, slice(query_end - queries, query_end), own)
            top = scores.detach().amax(-1, keepdim=True)
            powers = (scores - top.nan_to_num(neginf=0)).exp()
            total = powers.sum(-1, keepdim=True)
            weights = powers[..., :-1] / total.clamp_min(1)
            if keep < 1:
                weights, kept = weights * kept[: weights.numel()].reshape(weights.shape) / keep, kept[weights.numel() :]
            results.append(weights @ given["value"][:, :, own].repeat_interleave(members, 1))
            for found, part in zip(statistics, (top, total), strict=True):
                found.append(part.detach())
        return torch.cat(results, 2)

    def laid_out(x):
        return LAYOUTS[layout](x.wide if isinstance(x, Array) else x)

    y = attend(*(x.wide for x in inputs.values()))
    order = draw.choice(["", "same_as_input"]) if has("softmaxLayout") else ""
    saved = [torch.cat(parts, 2) for parts in statistics]
    if by_tokens:
        saved = [laid_out(x) if order else by_sequence(laid_out(x), [queries for queries, _ in lengths]) for x in saved]
    saved = [x.expand(*x.shape[:-1], 8) for x in saved]
    arguments = {name: x if name in ("bias", "sink") else array(laid_out(x), type) for name, x in inputs.items()}
    arguments |= dict(keyIn=arguments["key"], realShift=inputs.get("bias"), pseShift=inputs.get("bias"))
    arguments |= dict(
        dropMask=bits if keep < 1 else None, attenMask=mask, prefix=prefix, qStartIdx=starts[0], kvStartIdx=starts[1]
    )
    for name, each in zip(("actualSeqQLen", "actualSeqKvLen"), totals, strict=True):
        arguments[name] = each + [0] * idle if by_tokens else []
    arguments |= dict(
        scaleValue=0.5, keepProb=keep, preTokens=before, nextTokens=after, headNum=heads, inputLayout=layout
    )
    arguments |= dict(innerPrecise=draw.randint(0, 3), sparseMode=mode, pseType=bias_type, softmaxLayout=order)
    reserved = draw.maybe(zeros((1,), type))
    arguments |= dict(outDtype=0, seed=0, offset=0, softmaxOutOut=reserved, softmaxIn=reserved)
    if has("dy"):
        grad = draw.numbers(y.shape)
        arguments |= dict(dy=array(laid_out(grad), type), attentionIn=array(laid_out(y), type))
        arguments |= dict(softmaxMax=array(saved[0], "FLOAT"), softmaxSum=array(saved[1], "FLOAT"))
        # The saved result was rounded to the type.
        units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}.get(type, 256)
        outputs = dict(
            query="dq", key="dk", value="dv", queryRope="dqRope", keyRope="dkRope", bias="dpse", sink="dsink"
        )
        for (name, x), found in zip(inputs.items(), gradients(attend, inputs.values(), grad), strict=True):
            # The gradient of a head's slope or sink is a sum over all its queries.
            is_sum = name == "sink" or (name == "bias" and bias_type >= 2)
            scale = 16 * (max(totals[0][-1], 1) ** (1 if name == "bias" else 0.5) if is_sum else 1)
            arguments[outputs[name] + "Out"] = close(
                found if name in ("bias", "sink") else laid_out(found), x.type, scale, units
            )
    else:
        arguments |= dict(softmaxMaxOut=close(saved[0], "FLOAT", 16), softmaxSumOut=close(saved[1], "FLOAT", 16))
        arguments["attentionOutOut"] = close(laid_out(y), type, 16)
    return {name: value for name, value in arguments.items() if has(name)}


@samples("FlashAttentionScore", "FlashAttentionScoreGrad", "FlashAttentionScoreV3", weight=0.7, refused=["paddingMask"])
def whole_batches(draw):
    return attention(draw)


@samples(
    "FlashAttentionScoreV2",
    "FlashAttentionScoreV4",
    *(f"FlashAttentionScoreGradV{version}" for version in (2, 3, 4)),
    refused=["paddingMask", *FLOAT8_SCALES],
)
def further_versions(draw):
    return attention(draw)


# With TND a bias can only be slopes, which are FLOAT.
NO_BIAS = ["paddingMask", *itertools.product(["realShift", "pseShift", "dpseOut"], ["FLOAT16", "BFLOAT16"])]


@samples("FlashAttentionVarLenScoreV5", "FlashAttentionUnpaddingScoreGradV5", weight=0.7, refused=NO_BIAS)
def tokens_with_every_option(draw):
    return attention(draw)


@samples(
    *(f"FlashAttention{name}V{version}" for name in ("VarLenScore", "UnpaddingScoreGrad") for version in (2, 3)),
    refused=NO_BIAS,
)
def tokens_with_slopes(draw):
    return attention(draw)


@samples(
    *(f"FlashAttention{name}{version}" for name in ("VarLenScore", "UnpaddingScoreGrad") for version in ("", "V4")),
    refused=["paddingMask", "realShift", "pseShift", "dpseOut"],
)
def tokens(draw):
    return attention(draw)


@samples("AttentionUpdate")
def update(draw):
    parts, rows, depth, type = draw.randint(1, 6), draw.size(), draw.sizes.choice([8, 24, 5]), draw.type_of("localOut")
    draw.not_portable_if(depth % 8 != 0)
    log_sums = [draw.sprinkled(draw.numbers((rows,), "FLOAT", scale=5), -math.inf, share=0.2) for _ in range(parts)]
    results = [draw.numbers((rows, depth), type) for _ in range(parts)]
    stacked = torch.stack([x.wide for x in log_sums])
    out = (stacked.softmax(0).nan_to_num(0)[..., None] * torch.stack([x.wide for x in results])).sum(0)
    log_sum = draw.maybe(close(stacked.logsumexp(0), "FLOAT", 16))
    return log_sums, results, int(log_sum is not None), close(out, type, 4), log_sum


@samples("RingAttentionUpdateV2")
def ring_update(draw):
    """Each part is a real attention over half of the keys, so the answer is that over all of them."""
    by_tokens = draw.chance()
    lengths = [draw.size(9) for _ in range(3)]
    shape = (1 if by_tokens else draw.size(3), draw.size(3, empty=False), sum(lengths))
    scores = torch.from_numpy(draw.numpy.normal(0, 3, (*shape, 4)))
    values = torch.from_numpy(draw.numpy.normal(0, 1, (*shape[:2], 4, draw.size(17, empty=False))))
    layout, order = ("TND", draw.choice(["", "TND"])) if by_tokens else ("SBH", draw.choice(["", "SBH"]))

    def attended(keys):
        top = scores[..., keys].amax(-1, keepdim=True)
        statistics = [top, (scores[..., keys] - top).exp().sum(-1, keepdim=True)]
        if by_tokens:
            statistics = [LAYOUTS["TND"](x) if order else by_sequence(LAYOUTS["TND"](x), lengths) for x in statistics]
        return LAYOUTS[layout](scores[..., keys].softmax(-1) @ values[:, :, keys]), *(
            x.expand(*x.shape[:-1], 8) for x in statistics
        )

    types = draw.type, "FLOAT", "FLOAT"
    parts = [array(x, type) for keys in (slice(2), slice(2, 4)) for x, type in zip(attended(keys), types, strict=True)]
    totals = array([0] * draw.chance() + list(itertools.accumulate(lengths)), "INT64") if by_tokens else None
    out, *statistics = attended(slice(4))
    # The parts were rounded to the type.
    units = {"FLOAT16": 2**13, "BFLOAT16": 2**16}.get(draw.type, 64)
    return *parts, totals, layout, order, close(out, draw.type, 4, units), *(close(x, "FLOAT", 4) for x in statistics)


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
