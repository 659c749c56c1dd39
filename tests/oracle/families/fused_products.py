"""Grouped, quantised and fused products."""

import functools

import numpy as np
import torch
from harness.arrays import array, exactly, sum_error, tiled, within, zeros
from harness.layers import (
    FLOATS,
    NIBBLES,
    PACKED,
    Layer,
    activated,
    cuts,
    group_list,
    group_of_each,
    groups_for,
    levels_between,
    packed,
    result,
    sizes,
    tokens,
)
from harness.samples import samples
from torch.nn import functional

gelu_tanh = functools.partial(functional.gelu, approximate="tanh")


def fast_gelu(x):
    return x / (1 + torch.exp(-1.702 * x))


def wants_tiles(draw):
    return "weightnz" in draw.operator.lower()


def integer_weight_type(draw, parameter):
    return draw.choice([t for t in draw.parameters[parameter]["types"] if t in NIBBLES or t == draw.type == "INT8"])


def own(draw, **arguments):
    """Those that this version has."""
    return {name: value for name, value in arguments.items() if name in draw.parameters}


@samples("TransQuantParamV2", "TransQuantParamV3")
def trans_quant_param(draw):
    shape = draw.shape(1, 2, empty=False)
    scale = draw.numbers(draw.ones_in(shape)).but(contiguous=True)
    offset = draw.maybe(draw.numbers(shape, scale=200).but(contiguous=True))
    rounds = draw.randint(0, 1) * ("roundMode" in draw.parameters)
    fraction, exponent = np.frexp(scale.values.astype(np.float64))
    short = array(np.ldexp((np.round if rounds else np.trunc)(fraction * 2**11), exponent - 11), "FLOAT")
    words = packed(short, draw.type_of("out"), np.clip(np.round(offset.values), -256, 255) if offset else 0)
    return own(draw, scale=scale, offset=offset, roundMode=rounds, out=exactly(words.values, words.type))


def grouped_options(draw, k):
    """The types of a grouped product, as the options of a Layer and the result's type."""
    if draw.type in FLOATS:
        type = draw.choice([draw.type, draw.type, "INT8", *NIBBLES]) if draw.type != "FLOAT" else draw.type
        bias = draw.choice([None, "FLOAT16" if draw.type == "FLOAT16" else "FLOAT", draw.choice(FLOATS)])
        draw.not_portable_if(bias not in (None, "FLOAT16" if draw.type == "FLOAT16" else "FLOAT"))
        scale = None if type in FLOATS else draw.type
        return dict(type=type, scale=scale, bias=bias, groups=groups_for(draw, k, scale)), draw.type
    type, scale = draw.choice(["INT8"] * 3 * (draw.type == "INT8") + [*NIBBLES]), draw.type_of("scale")
    groups, out = groups_for(draw, k, type in NIBBLES), draw.choice(FLOATS)
    if groups > 1 or (draw.type == "INT8" and type in NIBBLES):
        return dict(type=type, scale=scale, bias="FLOAT", groups=groups), out
    out = draw.choice([out, out, "INT8", "INT32"])
    bias = draw.choice([None, "INT32"] + [draw.choice(FLOATS)] * (out != "INT32"))
    return dict(type=type, scale=None if out == "INT32" else scale, bias=bias, offsets=out == "INT8"), out


def lists_of(draw, layers):
    def members(name):
        found = [getattr(layer, name) for layer in layers]
        return found if found[0] else None

    return {
        "weight": [layer.tiled() if wants_tiles(draw) else layer.weight for layer in layers],
        "bias": members("bias"),
        "antiquantScale" if draw.type in FLOATS else "scale": members("scale"),
        "antiquantOffset": members("zero_point"),
    }


def with_zero_points_alike(draw, make, count):
    layers = [make() for _ in range(count)]
    return (
        layers
        if len({layer.zero_point is None for layer in layers}) == 1
        else with_zero_points_alike(draw, make, count)
    )


def separate_products(draw):
    (m, k, n), count = sizes(draw), draw.randint(1, 3)
    options, type = grouped_options(draw, k)
    layers = with_zero_points_alike(draw, lambda: Layer(draw, draw.type, k=k, n=n, **options), count)
    ends, split = cuts(draw, m, count, whole=True), draw.randint(0, 3)
    is_cut = draw.operator == "GroupedMatmul" and draw.chance()
    batch = (2,) * (split < 2 and not is_cut and draw.chance())
    parts = [tokens(draw, (*batch, rows, k)) for rows in ([m] if is_cut else np.diff(ends, prepend=0))]
    rows = parts[0][1].tensor_split(ends[:-1].tolist()) if is_cut else [numbers for _, numbers in parts]
    results = [layer.times(x, type=type) for layer, x in zip(layers, rows, strict=True)]
    if split >= 2:
        results = [[torch.cat(column) for column in zip(*results, strict=True)]]
    return lists_of(draw, layers) | dict(
        x=[x for x, _ in parts],
        groupList=ends.tolist() if is_cut else None,
        splitItem=split,
        groupType=-1 if split < 2 else 0,
        out=[result(*each, type) for each in results],
    )


def products_of_row_groups(draw):
    (m, k, n), count, list_type = sizes(draw), draw.randint(1, 4), draw.randint(0, 2)
    options, type = grouped_options(draw, k)
    draw.not_portable_if(list_type == 2 and (draw.type, options["type"]) != ("INT8", "INT8"))
    x, numbers = tokens(draw, (m, k))
    ends = cuts(draw, m, count)
    group, listed = group_of_each(ends, m), group_list(ends, list_type)
    if list_type == 2:
        order = draw.numpy.permutation(count)
        group, listed = torch.tensor([*order, count])[group], array(np.stack([order, listed.values], 1), "INT64")
    token_scale = draw.maybe(draw.numbers((m,), "FLOAT")) if draw.type not in FLOATS and type in FLOATS else None
    if draw.chance(0.7):
        layers = [Layer(draw, draw.type, k=k, n=n, leading=(count,), **options)]
        value, error = layers[0].times(numbers, token_scale, group, type)
    else:
        layers = with_zero_points_alike(draw, lambda: Layer(draw, draw.type, k=k, n=n, **options), count)
        each = [layer.times(numbers, token_scale, type=type) for layer in layers]
        value, error = (
            sum(part * (group == g)[:, None] for g, part in enumerate(parts)) for parts in zip(*each, strict=True)
        )
    functions = {1: torch.relu, 2: gelu_tanh, 4: fast_gelu, 5: functional.silu}
    activation = draw.choice([0, 0, *functions]) if token_scale else 0
    if activation:
        value, error = activated(functions[activation], value, error)
    return lists_of(draw, layers) | dict(
        x=[x],
        perTokenScale=token_scale and [token_scale],
        groupList=listed,
        splitItem=draw.randint(2, 3),
        groupType=0,
        groupListType=list_type,
        actType=activation,
        out=[result(value, error, type)],
    )


def depth_groups(draw, a, b):
    """Of [K, M] and [K, N]: the ends, the products and their magnitudes."""
    ends = cuts(draw, len(a), draw.randint(1, 4))
    inside = (group_of_each(ends, len(a)) == torch.arange(len(ends))[:, None]).double()
    return ends, *(torch.einsum("gk,km,kn->gmn", inside, x, y) for x, y in ((a, b), (a.abs(), b.abs())))


def products_of_depth_groups(draw):
    (k, m, n), list_type = sizes(draw), draw.randint(0, 1)
    x, weight = draw.numbers((m, k)), draw.numbers((k, n))
    ends, value, size = depth_groups(draw, x.wide.T, weight.wide)
    out = within(sum_error(k) * size, value, draw.type)
    return dict(x=[x], weight=[weight], groupList=group_list(ends, list_type), splitItem=3, groupType=2) | dict(
        groupListType=list_type, out=[out]
    )


ACTIVATION_TENSORS = ("activationInput", "activationQuantScale", "activationQuantOffset", "activationFeatureOut")


@samples(
    *("GroupedMatmul", "GroupedMatmulV4", "GroupedMatmulV5", "GroupedMatmulWeightNz"),
    weight=0.6,
    refused=("offset", "dynQuantScaleOut", *ACTIVATION_TENSORS),
)
def grouped_matmul(draw):
    if draw.operator == "GroupedMatmul" or draw.chance(0.15):
        arguments = separate_products(draw)
    elif draw.type in FLOATS and not wants_tiles(draw) and draw.chance(0.25):
        arguments = products_of_depth_groups(draw)
    else:
        arguments = products_of_row_groups(draw)
    return own(draw, **dict(groupListType=0, actType=0, tuningConfig=draw.maybe([4]), quantGroupSize=0) | arguments)


@samples("GroupedMatmulAdd")
def grouped_matmul_add(draw):
    k, m, n = sizes(draw)
    x, weight = draw.numbers((k, m)), draw.numbers((k, n))
    ends, value, size = depth_groups(draw, x.wide, weight.wide)
    y = draw.uniform_numbers(draw.choice([value.shape, (len(ends) * m, n)]), -2, 2, "FLOAT")
    after = within(sum_error(k) * (size.reshape(y.shape) + 2), y.wide + value.reshape(y.shape), "FLOAT", before=y)
    return x, weight, group_list(ends, 0), after, True, False, 2


def expert_layer(draw, k, n, count, scale):
    type = integer_weight_type(draw, "weight")
    is_mixed = draw.type == "INT8" and type in NIBBLES
    groups = groups_for(draw, k, type in NIBBLES)
    layer = Layer(draw, draw.type, type, k, n, (count,), (), scale, "FLOAT" if is_mixed else None, groups)
    draw.not_portable_if(type == "INT8" and not wants_tiles(draw))
    return layer, layer.tiles() if wants_tiles(draw) else layer.weight


@samples(
    *("GroupedMatmulSwigluQuantWeightNZ", "GroupedMatmulSwigluQuantV2", "GroupedMatmulSwigluQuantWeightNzV2"),
    refused=("offset", "bias"),
)
def gated_product(draw):
    (m, k, n), count, is_first = sizes(draw, 2), draw.randint(1, 3), "outputOffset" in draw.parameters
    layer, weight = expert_layer(draw, k, n, count, draw.type_of("weightScale"))
    (x, numbers), x_scale = tokens(draw, (m, k)), draw.numbers((m,), "FLOAT")
    ends, list_type = cuts(draw, m, count), 0 if is_first else draw.randint(0, 1)
    group = group_of_each(ends, m)
    (a, b), (a_error, b_error) = (part.chunk(2, 1) for part in layer.times(numbers, x_scale, group))
    gate, gate_error = activated(functional.silu, a, a_error)
    value, error = gate * b, gate_error * (b.abs() + b_error) + gate.abs() * b_error
    smooth = None
    if draw.type in NIBBLES and not is_first:
        smooth = draw.numbers(draw.choice([(count,), (count, n // 2)]), "FLOAT")
        factor = smooth.wide.reshape(count, -1)[group.clamp(max=count - 1)]
        value, error = value * factor, error * factor.abs()
    scale, scale_error = value.abs().amax(1, True) / 127, error.amax(1, True) / 127
    levels = torch.nan_to_num(value / scale)
    output = result(levels, torch.nan_to_num((error + levels.abs() * scale_error) / scale), "INT8")
    output_scale = within(scale_error[:, 0] + 2.0**-126, scale[:, 0], "FLOAT")
    listed = group_list(ends, list_type)
    if is_first:
        return x, weight, layer.bias, None, layer.scale, x_scale, listed, output, output_scale, exactly(0, "FLOAT")
    assist, modes = layer.bias and [layer.bias], (int(layer.scale.rank == 3), 0, 0, list_type)
    return x, [weight], [layer.scale], assist, None, x_scale, smooth, listed, *modes, None, output, output_scale


@samples(
    *(f"GroupedMatmulFinalizeRouting{version}" for version in ("V2", "V3", "WeightNz", "WeightNzV2")),
    refused=("antiquantScale", "antiquantOffset"),
    roomy=("out",),
)
def routed_product(draw):
    (m, k, n), count, list_type = sizes(draw), draw.randint(1, 3), draw.randint(0, 1)
    layer, weight = expert_layer(draw, k, n, count, draw.type_of("scale"))
    (x, numbers), ends = tokens(draw, (m, k)), cuts(draw, m, count)
    group = group_of_each(ends, m)
    value, error = layer.times(numbers, None, group)
    offset = draw.maybe(draw.numbers((count, 1, n), "FLOAT")) if layer.lowered and "offset" in draw.parameters else None
    if offset:
        shift = numbers.sum(1, True) * offset.wide[group.clamp(max=count - 1), 0] * (group < count)[:, None]
        value, error = value + shift, error + 1e-6 * shift.abs()
    token_scale, logit = (draw.maybe(draw.numbers((m,), "FLOAT")) for _ in range(2))
    for factor in filter(None, (token_scale, logit)):
        value, error = value * factor.wide[:, None], error * factor.wide.abs()[:, None]
    index, error = None, error + sum_error(m) * value.abs()
    if draw.chance(0.8):
        places = torch.from_numpy(draw.numpy.integers(0, 5, m))
        index = array(torch.where(group < count, places, -1), draw.type_of("rowIndex"))
        value, error = (torch.zeros(5, n).double().index_add(0, places, part) for part in (value, error))
    first, weighting = draw.randint(0, len(value)), draw.choice([1.0, 0.375])
    shared = draw.maybe(draw.numbers((draw.randint(0, len(value) - first), n), "BFLOAT16"))
    if shared:
        value[first : first + shared.shape[0]] += weighting * shared.wide
    return own(
        draw,
        **dict(x=x, weight=weight, scale=layer.scale, bias=layer.bias, offset=offset, pertokenScale=token_scale),
        **dict(groupList=group_list(ends, list_type), sharedInput=shared, logit=logit, rowIndex=index, dtype=0),
        **dict(sharedInputWeight=weighting, sharedInputOffset=first, transposeX=False, transposeW=False),
        **dict(groupListType=list_type, out=within(error + 1e-6 * value.abs(), value, "FLOAT")),
    )


UNTRANSPOSED = dict(transposeX1=False, transposeX2=False)


@samples(
    *("QuantMatmulV5", "QuantMatmulWeightNz", "FusedQuantMatmul", "FusedQuantMatmulWeightNz"),
    weight=0.5,
    refused=("yScale", "x1Offset", "x3", ("x2Offset", "FLOAT"), ("x2Offset", "FLOAT16")),
)
def quant_matmul(draw):
    (m, k, n), type, out = sizes(draw), integer_weight_type(draw, "x2"), draw.type_of("out")
    is_mixed, groups = draw.type == "INT8" and type in NIBBLES, groups_for(draw, k, type in NIBBLES)
    is_exact = groups == 1 and not is_mixed
    out = out if is_exact or out in FLOATS else "FLOAT16"
    draw.not_portable_if(m == 0 or out == "FLOAT")
    bias = draw.choice([None] + ["INT32"] * is_exact + [draw.choice(FLOATS)] * (out != "INT32"))
    batch = draw.choice([(), (), (2,), (2, 3)])
    x, numbers = tokens(draw, (*draw.ones_in(batch), m, k))
    scale, bias = draw.type_of("x2Scale"), "FLOAT" if is_mixed else bias
    layer = Layer(draw, draw.type, type, k, n, (), draw.choice([(), batch]), scale, bias, groups, out == "INT8")
    offset = None
    if groups > 1 and not is_mixed and draw.chance():
        offset = draw.numbers((groups, n), "FLOAT16", scale=3)
        layer.add_zero_point(offset, -1, layer.for_each_depth)
    elif out == "INT8" and draw.chance():
        offset = draw.numbers(draw.choice([(1,), (n,)]), "FLOAT", scale=20)
        layer.offset = offset.wide.round()
    token_scale = draw.maybe(draw.numbers(draw.choice([(m,), (m, 1)]), "FLOAT")) if out in FLOATS else None
    value, error = layer.times(numbers, token_scale, type=out)
    name, function = draw.choice([("gelu_erf", functional.gelu), ("gelu_tanh", gelu_tanh)])
    if "fusedOpType" in draw.parameters:
        value, error = activated(function, value, error)
    nothing = draw.maybe(zeros((0,), draw.type_of("yOffset")))
    return own(
        draw,
        **dict(x1=x, x2=layer.tiled() if wants_tiles(draw) else layer.weight, x1Scale=token_scale, x2Scale=layer.scale),
        **dict(x1Offset=nothing, x2Offset=offset, yOffset=layer.bias if is_mixed else nothing, fusedOpType=name),
        **dict(bias=None if is_mixed else layer.bias, groupSize=draw.choice([0, k // groups]), **UNTRANSPOSED),
        out=result(value, error, out),
    )


@samples("QuantMatmulReduceSumWeightNz", refused=("yScale", "x1Offset", "x2Offset", "yOffset", "bias"))
def quant_matmul_reduce_sum(draw):
    (m, k, n), batch = sizes(draw), draw.randint(1, 4)
    draw.not_portable_if(m == 0)
    a, b = draw.numbers((batch, m, k)), draw.numbers((batch, k, n))
    rows, columns = draw.numbers((batch, m), "FLOAT"), draw.numbers((n,), "BFLOAT16")
    terms = a.wide @ b.wide * rows.wide[..., None] * columns.wide
    out = within(sum_error(batch) * terms.abs().sum(0), terms.sum(0), "BFLOAT16")
    return (
        dict(
            x1=a,
            x2=tiled(b),
            x1Scale=rows,
            x2Scale=columns,
            groupSize=-1,
            dims=[draw.choice([0, 2**47])],
            keepDims=False,
            out=out,
        )
        | UNTRANSPOSED
    )


@samples(
    "QuantMatmulDequant", "QuantGroupedMatmulDequant", "QuantGroupedMatmulDequantWeightNZ", refused=("bias", "xOffset")
)
def quant_matmul_dequant(draw):
    (m, k, n), is_grouped, mode = (
        sizes(draw),
        "groupList" in draw.parameters,
        draw.choice([None, "pertoken", "pertensor"]),
    )
    layer = Layer(draw, "INT8", "INT8", k, n, (3,) * is_grouped, scale=draw.type_of("weightScale"))
    x, smooth = draw.numbers((m, k)), draw.maybe(draw.numbers((k,)))
    smoothed = x.wide * (smooth.wide if smooth else 1)
    given = None
    if mode == "pertensor" or draw.chance():
        given = draw.uniform_numbers((1 if mode == "pertensor" else m,), 0.01, 0.05, "FLOAT")
    scale = given or array(smoothed.abs().amax(1) / 127, "FLOAT")
    low, high = levels_between(smoothed / scale.wide[:, None], 1e-4)
    ends, transposes = cuts(draw, m, 3), draw.chance(0.7)
    group = group_of_each(ends, m) if is_grouped else None
    value, error = layer.times((low + high) / 2, scale, group, x_error=(high - low) / 2)
    weight = layer.weight.but(values=layer.weight.values.swapaxes(-1, -2)) if transposes else layer.weight
    return own(
        draw,
        **dict(x=x, weight=tiled(weight) if wants_tiles(draw) else weight, weightScale=layer.scale, xScale=given),
        **dict(groupList=group_list(ends, 0), smoothScale=smooth, xQuantMode=mode, transposeWeight=transposes),
        out=within(error, value, "FLOAT16"),
    )


@samples("FFNV2", weight=0.5)
def feed_forward(draw):
    (m, k, n), count, holds_ends = sizes(draw), draw.randint(0, 3), draw.chance()
    functions = dict(relu=torch.relu, gelu=functional.gelu, fastgelu=fast_gelu, silu=functional.silu)
    gated = dict(reglu=torch.relu, geglu=functional.gelu, swiglu=functional.silu)
    name, function = draw.choice(list((functions | gated).items()))
    type, is_integral = draw.choice([draw.type, "INT8"]), draw.type == "INT8"
    draw.not_portable_if(name in gated and (count or type != "FLOAT16"))
    scale = draw.type_of("deqScale1") if is_integral else None if type in FLOATS else draw.type
    bias = draw.maybe("INT32" if is_integral else "FLOAT16" if draw.type == "FLOAT16" else "FLOAT")
    leading = (count,) * (count > 0)
    first, second = (
        Layer(draw, draw.type, type, *sides, leading, (), scale, bias)
        for sides in ((k, n * (1 + (name in gated))), (n, k))
    )
    x, ends = draw.numbers((1, m, k) if draw.chance() else (m, k)), cuts(draw, m, max(count, 1), whole=True)
    group = group_of_each(ends, m) if count else None
    sums, sums_error = first.times(x.wide.reshape(m, k), None, group)
    hidden, error = activated(function, sums[:, :n], sums_error[:, :n])
    if name in gated:
        error = error * (sums[:, n:].abs() + sums_error[:, n:]) + hidden.abs() * sums_error[:, n:]
        hidden = hidden * sums[:, n:]
    arguments = {}
    if is_integral:
        factor = draw.uniform_numbers(draw.choice([leading or (1,), (*leading, n)]), 0.1, 0.5, "FLOAT")
        offset = draw.numbers(leading or (1,), "FLOAT", scale=5)
        times, plus = (part.wide.reshape(count, -1)[group] if count else part.wide for part in (factor, offset))
        low, high = levels_between(hidden * times + plus, error * times + 1e-4)
        hidden, error, arguments = (low + high) / 2, (high - low) / 2, dict(scale=factor, offset=offset)
    value, error = second.times(hidden, None, group, x_error=error)
    for number, layer in enumerate((first, second), 1):
        arguments |= {f"weight{number}": layer.weight, f"bias{number}": layer.bias}
        arguments |= {f"{'deq' if is_integral else 'antiquant'}Scale{number}": layer.scale}
        arguments |= {f"antiquantOffset{number}": layer.zero_point}
    return arguments | dict(
        x=x,
        expertTokens=group_list(ends, not holds_ends).values.tolist() if count else draw.maybe([]),
        activation=name,
        innerPrecise=int(type != "BFLOAT16"),
        tokensIndexFlag=holds_ends,
        y=within(error.reshape(x.shape), value.reshape(x.shape), draw.type_of("y") if is_integral else draw.type),
    )


@samples("AddLora")
def add_lora(draw):
    (m, k, n), rank, layer, first = sizes(draw), draw.choice([3, 16]), draw.randint(0, 1), draw.randint(0, 4)
    a, b = draw.maybe(draw.numbers((3, 2, rank, k))), draw.numbers((3, 2, n, rank))
    x, index = draw.numbers((m, k if a else rank)), draw.integers((m,), -1, 2, "INT32")
    y = draw.uniform_numbers((m, n + 4), -2, 2)
    value = size = x.wide[..., None] * (index.exact >= 0)[:, None, None]
    for weight in filter(None, (a, b)):
        value, size = weight.wide[index.exact, layer] @ value, weight.wide[index.exact, layer].abs() @ size.abs()
    value, size = (functional.pad(0.75 * part[..., 0], (first, 4 - first)) for part in (value, size))
    out = within(2 * sum_error(k) * (size + 2), y.wide + value, "FLOAT16")
    return out.but(before=y), x, b, index, a, layer, 0.75, first, n, out


@samples("TransposeBatchMatMul", "TransposeBatchMatMulWeightNz", refused=("bias",))
def transpose_batch_matmul(draw):
    (m, k, n), batch = sizes(draw), draw.choice([1, 2, 4])
    k, n = (k, n) if draw.chance(0.3) else (-(-k // 16) * 16, -(-n // 16) * 16)
    left, right = draw.choice([[0, 1, 2], [1, 0, 2]]), draw.choice([[0, 1, 2]] * 3 + [[0, 2, 1]])
    draw.not_portable_if(k % 16 or n % 16 or right[1] == 2)
    a, b = draw.numbers((batch, m, k)), draw.numbers((batch, k, n))
    value, size = (torch.einsum("bmk,bkn->mbn", x, y) for x, y in ((a.wide, b.wide), (a.wide.abs(), b.wide.abs())))
    scale, parts, type = None, draw.choice([1, 1, 2, 8]), draw.type
    if draw.chance(0.3):
        factor, offset = draw.numbers((batch * n,), "FLOAT", scale=5), draw.numpy.integers(-9, 9, batch * n)
        scale, parts, type = packed(factor, draw.choice(PACKED), offset), 1, "INT8"
        value, size = (part.reshape(m, 1, batch * n) * factor.wide for part in (value, size))
        value, size = value + torch.from_numpy(offset), size.abs()
    elif parts > 1:
        value, size = (part.reshape(m, parts, batch * n // parts).transpose(0, 1) for part in (value, size))
    x1, x2 = a.but(values=a.values.transpose(left)), b.but(values=b.values.transpose(right))
    out = result(value, sum_error(k) * size, type)
    out = out.but(type=draw.type) if draw.chance() else out
    return x1, tiled(x2) if wants_tiles(draw) else x2, None, scale, left, right, [1, 0, 2], 1, parts, out
