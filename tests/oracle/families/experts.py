"""Mixtures of experts. The oracles go through the tokens and experts in plain loops."""

import numpy as np
import torch
from harness.arrays import Array, array, close, exactly, gradients
from harness.samples import samples

from families.quantizers import by_rows, f32, rounded


def int32(values):
    return array(np.array(values, np.int64), "INT32")


def indices(values, **options):
    return exactly(np.array(values, np.int64), "INT32", **options)


def longs(values):
    return torch.from_numpy(np.array(values, np.int64))


def sizes(draw):
    """Of the tokens, their width, the experts, and a token's choices."""
    experts = draw.sizes.choice([1, 3, 8, 20])
    return draw.size(33), draw.size(65, empty=False), experts, draw.sizes.choice([1, min(2, experts), experts])


def by_expert(choices, experts):
    """For each of these experts, the pairs that chose it."""
    return [[pair for pair, choice in enumerate(choices.values.flat) if choice == expert] for expert in experts]


def chained(lists):
    return np.array([each for members in lists for each in members], np.int64)


def places_of(order, size):
    places = np.full(size, -1)
    for place, pair in enumerate(order):
        if pair >= 0:
            places[pair] = place
    return places


def summed(values, type):
    return close(values, type, scale=8, units=256)


# Gates


def best_first(merit):
    """The order of each row, and whether no rounding could change it."""
    ordered, order = torch.sort(merit, dim=-1, descending=True, stable=True)
    gaps = (ordered[..., :-1] - ordered[..., 1:]) / ordered[..., :-1].abs().clamp(min=1e-2)
    return order, ~((gaps > 0) & (gaps < 3e-5)).any(-1)


def weighing(draw):
    options = dict(renorm=int(draw.chance(0.3)), normType=draw.randint(0, 1), routedScalingFactor=2.5, eps=0.125)
    draw.not_portable_if(options["renorm"])

    def scores(x):
        return x.sigmoid() if options["normType"] else x.softmax(-1)

    def weights(x, experts):
        chosen = scores(x).gather(1, experts)
        return 2.5 * chosen / (chosen.sum(1, True) + 0.125 if options["normType"] or options["renorm"] else 1)

    return options, scores, weights


@samples("MoeGatingTopK", "MoeGatingTopKV2")
def gating_top_k(draw):
    tokens, groups, size = draw.size(33), draw.sizes.choice([1, 2, 5]), draw.sizes.choice([2, 3, 8])
    draw.not_portable_if(size <= 2)
    x, bias = draw.numbers((tokens, groups * size)), draw.maybe(draw.numbers((groups * size,), scale=0.2))
    kept, mode, (options, scores, weights) = draw.randint(1, groups), draw.randint(0, 1), weighing(draw)
    k = draw.randint(1, kept * size)
    merit = (scores(x.wide) + (bias.wide if bias else 0)).reshape(tokens, groups, size)
    group_order, sure = best_first(merit.topk(1 + mode).values.sum(-1))
    for token in range(tokens):
        merit[token, group_order[token, kept:]] = -np.inf
    order, sure_of_experts = best_first(merit.flatten(1))
    experts, sure = order[:, :k], (sure & sure_of_experts).numpy()[:, None]
    if draw.operator.endswith("V2") and draw.chance(0.7):
        ids, table = draw.index((tokens,), 6, "inputIds"), draw.index((6, k), groups * size, "tid2eid")
        options, experts, sure = options | dict(inputIds=ids, tid2eid=table), table.exact[ids.exact], True
    wants_scores = draw.chance()
    return options | dict(
        x=x,
        bias=bias,
        k=k,
        kGroup=kept,
        groupCount=groups,
        groupSelectMode=mode,
        outFlag=wants_scores,
        yOut=close(weights(x.wide, experts), x.type).but(defined=sure),
        expertIdxOut=indices(experts, defined=sure),
        normOut=close(scores(x.wide), "FLOAT") if wants_scores else None,
    )


@samples("MoeGatingTopKBackward")
def gating_top_k_backward(draw):
    tokens, _, count, k = sizes(draw)
    x, grad = draw.numbers((tokens, count)), draw.numbers((tokens, k), draw.type_of("gradY"))
    experts, (options, scores, weights) = draw.index((tokens, k), count, "expertIdx"), weighing(draw)
    (x_grad,) = gradients(lambda x: weights(x, experts.exact), [x], grad)
    saved = array(scores(x.wide).numpy(), "FLOAT")
    return options | dict(xNorm=saved, gradY=grad, expertIdx=experts, gradX=summed(x_grad, grad.type))


@samples("MoeGatingTopKSoftmax", "MoeGatingTopKSoftmaxV2")
def gating_top_k_softmax(draw):
    tokens, _, count, k = sizes(draw)
    rows = draw.sizes.choice([(tokens,), (2, tokens)])
    x, finished = draw.numbers((*rows, count), scale=3), draw.maybe(draw.numbers(rows, "BOOL"))
    best = x.wide.sort(dim=-1, descending=True, stable=True).indices[..., :k]
    weights = x.wide.softmax(-1).gather(-1, best)
    experts = indices(np.where(finished.values[..., None], count, best) if finished else best)
    if not draw.operator.endswith("V2"):
        by_choice = np.arange(best.numel()).reshape(k, *rows)
        return x, finished, k, close(weights, x.type), experts, indices(np.moveaxis(by_choice, 0, -1))
    renorm = draw.randint(0, 1)
    softmax = None if renorm else draw.maybe(close(x.wide.softmax(-1), "FLOAT"))
    weights = close(weights / weights.sum(-1, True) if renorm else weights, x.type)
    return x, finished, k, renorm, softmax is not None, weights, experts, softmax


# Dispatch


@samples("MoeInitRouting")
def init_routing(draw):
    tokens, width, count, k = sizes(draw)
    x, choices = draw.numbers((tokens, width)), draw.index((tokens, k), count, "expertIdx")
    names, order = np.arange(tokens * k).reshape(k, tokens).T, chained(by_expert(choices, range(count)))
    active = draw.randint(0, tokens + 2)
    rows = exactly(x.values[order[: active * k] // k], x.type)
    places = indices(places_of(names.reshape(-1)[order], tokens * k))
    return x, int32(names), choices, active, rows, places, indices(np.sort(choices.values, None))


@samples("MoeComputeExpertTokens")
def compute_expert_tokens(draw):
    count = draw.size(33, empty=False)
    choices = np.sort(draw.numpy.integers(0, count, draw.size(), endpoint=True))
    return int32(choices), count, indices([(choices <= expert).sum() for expert in range(count)])


def expanded(draw, x, token, expert, experts, mode):
    """The rows for these tokens, of which -1 is none, with the arguments that their quantisation needs."""

    def rows_of(values):
        return np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])[token]

    if mode == 0:
        scale, offset = draw.numbers((1,), "FLOAT", scale=50), draw.numbers((1,), "FLOAT", scale=5)
        return rows_of(rounded(f32(x) * f32(scale) + f32(offset))), None, dict(scale=scale, offset=offset)
    if mode == 1:
        scale = draw.maybe(draw.numbers((draw.choice([1, experts]), x.shape[1]), "FLOAT"))
        factor = np.broadcast_to(f32(scale), (experts, x.shape[1]))[expert] if scale else np.float32(1)
        steps, scales = by_rows(rows_of(f32(x)) * factor)
        return rounded(steps), scales, dict(scale=scale)
    if "scale" in draw.parameters and draw.chance():
        scale = draw.numbers(x.shape[:1], "FLOAT")
        return rows_of(x.values), rows_of(scale.values), dict(scale=scale)
    return rows_of(x.values), None, {}


def counts_of_v2(draw, counts, pads):
    flag, before = draw.randint(0, 2), draw.chance()
    arguments = dict(expertTokensCountOrCumsumFlag=flag, expertTokensBeforeCapacityFlag=before)
    if pads and before:
        arguments["expertTokensBeforeCapacityOut"] = indices(counts)
    if flag and not pads:
        name = "expertTokensCountOrCumsumOut"
        arguments[name] = exactly(counts.cumsum() if flag == 1 else counts, draw.type_of(name))
    return arguments


def counts_of_v3(draw, counts, pads, active, experts):
    type, wanted = draw.randint(0, 1 if pads else 2), draw.chance(0.8)
    if type == 2:
        busy = [[expert, count] for expert, count in zip(active, counts, strict=True) if count]
        counts = np.array(busy + [[0, 0]] * (experts - len(busy)))
    elif type == 0 and not pads:
        counts = counts.cumsum()
    out = exactly(counts, "INT64") if wanted else None
    return dict(expertTokensNumType=type, expertTokensNumFlag=wanted, expertTokensCountOrCumsumOut=out)


@samples("MoeInitRoutingV2", "MoeInitRoutingQuantV2", "MoeInitRoutingV3", weight=0.5)
def init_routing_later(draw):
    (tokens, width, count, k), is_v3, pads = sizes(draw), draw.operator.endswith("V3"), draw.chance(0.3)
    x, choices = draw.small((tokens, width)), draw.index((tokens, k), count, "expertIdx")
    first = draw.randrange(count) if is_v3 and not pads else 0
    active = range(first, draw.randint(first + 1, count) if is_v3 and not pads else count)
    runs, capacity, limit = by_expert(choices, active), draw.randint(1, 6), draw.choice([0, -1, 5, 1000])
    if pads:
        draw.not_portable_if(capacity > tokens)
        order = np.array([(run + [-1] * capacity)[:capacity] for run in runs])
        pair = order
    else:
        order = chained(runs + [[-1] * (tokens * k - sum(map(len, runs)))])
        pair = order[:limit] if limit > 0 else order
    expert = np.append(choices.values.reshape(-1) - first, 0)[pair]
    mode = -1 if x.type == "INT8" or "quantMode" not in draw.parameters else draw.randint(-is_v3, 1)
    rows, scales, arguments = expanded(draw, x, pair // k, expert, len(active), mode)
    means_something = (pair >= 0) | pads
    arguments |= dict(x=x, expertIdx=choices, activeNum=limit, expertCapacity=capacity, expertNum=count)
    arguments |= dict(
        dropPadMode=int(pads),
        expandedXOut=exactly(rows, x.type if mode == -1 else "INT8", defined=means_something[..., None]),
        expandedRowIdxOut=indices(places_of(order.flat, tokens * k)),
    )
    if "quantMode" in draw.parameters:
        arguments["quantMode"] = mode
    if scales is not None:
        arguments["expandedScaleOut"] = exactly(scales.reshape(-1), "FLOAT", defined=means_something.reshape(-1))
    counts = np.array([len(run) for run in runs])
    if not is_v3:
        return arguments | counts_of_v2(draw, counts, pads)
    lists_pairs = not pads and draw.chance()
    if lists_pairs:
        arguments["expandedRowIdxOut"] = indices(order, defined=order >= 0)
    bounds = draw.choice([None, [], [0, count]]) if len(active) == count else [active.start, active.stop]
    arguments |= dict(activeExpertRange=bounds, rowIdxType=int(lists_pairs))
    return arguments | counts_of_v3(draw, counts, pads, active, count)


# Permutations


@samples("MoeTokenPermute", "MoeTokenPermuteGrad")
def token_permute(draw):
    tokens, width, count, k = sizes(draw)
    x, pairs = draw.numbers((tokens, width)), tokens * k
    shape = (tokens,) if k == 1 and draw.chance() else (tokens, k)
    choices = draw.integers(shape, 0, count - 1, draw.choice(["INT32", "INT64"]))
    order, wanted = chained(by_expert(choices, range(count))), draw.choice([0, draw.randint(-pairs, pairs + 2)])
    token, places = order[: wanted or None] // k, places_of(order, pairs)
    if draw.operator == "MoeTokenPermute":
        return x, choices, wanted, False, exactly(x.values[token], x.type), indices(places)
    grad = draw.numbers((len(token), width))
    return grad, int32(places), k, False, summed(gradients(lambda x: x[longs(token)], [x], grad)[0], x.type)


@samples("MoeTokenUnpermute", "MoeTokenUnpermuteGrad", roomy=("permutedTokensGradOut",))
def token_unpermute(draw):
    tokens, width, _, k = sizes(draw)
    weights = draw.numbers((tokens, k), draw.type_of("probs")) if draw.chance(0.7) else None
    k = k if weights else 1
    places, kept = draw.numpy.permutation(tokens * k), draw.choice([tokens * k, draw.randint(0, tokens * k)])
    rows, factors = draw.numbers((kept, width)), weights or Array(np.ones((tokens, 1)), "DOUBLE")

    def combined(rows, factors):
        whole = torch.cat([rows, rows.new_zeros(tokens * k - kept, width)])
        return torch.einsum("tkh,tk->th", whole[longs(places).reshape(tokens, k)], factors)

    options = int32(places), weights, False, draw.maybe([1])
    if draw.operator == "MoeTokenUnpermute":
        return rows, *options, summed(combined(rows.wide, factors.wide), rows.type)
    grad = draw.numbers((tokens, width))
    of_rows, of_weights = gradients(combined, [rows, factors], grad)
    saved = rows if weights else draw.maybe(rows)
    return saved, grad, *options, summed(of_rows, rows.type), weights and summed(of_weights, weights.type)


class Routing:
    """A routing map, and the token and the expert of each row that it gives."""

    def __init__(self, draw):
        self.tokens, self.width, self.experts, self.k = sizes(draw)
        self.pads, capacity = draw.chance(), draw.randint(0, self.tokens)
        marks = draw.numpy.random((self.tokens, self.experts)).argsort(1) < self.k
        self.map = array(marks, draw.type_of("routingMap"))
        self.weights = draw.numbers(
            marks.shape, draw.type_of("probsGradOut" if "expertsNum" in draw.parameters else "probs")
        )
        runs = [[*np.flatnonzero(column)] for column in marks.T]
        if self.pads:
            runs = [[*run, *np.flatnonzero(~column)][:capacity] for run, column in zip(runs, marks.T, strict=True)]
        self.token, self.expert = longs(chained(runs)), longs(chained([e] * len(run) for e, run in enumerate(runs)))
        self.rows_by_token = chained(np.flatnonzero(self.token == token) for token in range(self.tokens))
        self.indices = self.token if self.pads else self.rows_by_token


@samples("MoeTokenPermuteWithRoutingMap", "MoeTokenPermuteWithRoutingMapGrad")
def permute_by_map(draw):
    route, weighs = Routing(draw), draw.chance(0.7)
    x, weights, count = draw.numbers((route.tokens, route.width)), route.weights, len(route.token)

    def permuted(x, weights):
        return x[route.token], weights[route.token, route.expert]

    if not draw.operator.endswith("Grad"):
        rows, chosen = permuted(x.wide, weights.wide)
        given, chosen = (weights, exactly(chosen, weights.type)) if weighs else (None, None)
        return x, route.map, given, count, route.pads, exactly(rows, x.type), chosen, indices(route.indices)
    grad, chosen_grad = draw.numbers((count, route.width)), draw.numbers((count,), weights.type)
    of_x, of_weights = gradients(permuted, [x, weights], grad, chosen_grad)
    given, of_weights = (chosen_grad, close(of_weights, weights.type, units=1)) if weighs else (None, None)
    options = route.experts, route.tokens, route.pads
    return grad, given, int32(route.indices), route.map, *options, summed(of_x, x.type), of_weights


@samples("MoeTokenUnpermuteWithRoutingMap", "MoeTokenUnpermuteWithRoutingMapGrad")
def unpermute_by_map(draw):
    route = Routing(draw)
    weights = route.weights if draw.chance(0.7) else None
    rows, shape = draw.numbers((len(route.token), route.width)), [route.tokens, route.width]
    factors = weights or Array(np.ones(route.map.shape), "DOUBLE")
    marks = route.map if weights and not route.pads else draw.maybe(route.map)
    terms = route.rows_by_token, route.token.numpy()[route.rows_by_token]

    def combined(rows, factors):
        return rows.new_zeros(shape).index_add(0, route.token, rows * factors[route.token, route.expert, None])

    if not draw.operator.endswith("Grad"):
        chosen = factors.wide[route.token, route.expert].numpy()
        chosen = weights and exactly(chosen if route.pads else chosen[route.rows_by_token], weights.type)
        out = summed(combined(rows.wide, factors.wide), rows.type)
        return rows, int32(route.indices), marks, weights, route.pads, shape, out, *map(indices, terms), chosen
    grad = draw.numbers(shape)
    of_rows, of_weights = gradients(combined, [rows, factors], grad)
    results = summed(of_rows, rows.type), weights and summed(of_weights, weights.type)
    return grad, *map(int32, terms), marks, rows if weights else draw.maybe(rows), weights, route.pads, shape, *results


@samples(
    "MoeFinalizeRouting",
    "MoeFinalizeRoutingV2",
    "MoeFinalizeRoutingV4",
    refused=("reserved1", "reserved2", "reserved3", "reserved4"),
)
def finalize_routing(draw):
    tokens, width, count, k = sizes(draw)
    mode = draw.randint(0, 3) if "dropPadMode" in draw.parameters else 0
    weights = draw.numbers((tokens, k), draw.type_of("scales")) if draw.chance(0.7) else None
    k = k if weights or "k" in draw.parameters else 1
    rows = draw.numbers((count, 3, width) if mode % 2 else (tokens * k, width))
    matrix, experts = rows.wide.reshape(-1, width), draw.index((tokens, k), count, "expertIdx")
    places = draw.integers((tokens, k), -1, max(len(matrix) - 1, -1), "INT32").values
    bias, residuals = (
        draw.maybe(draw.numbers((count, width))),
        [draw.numbers((tokens, width)) for _ in range(draw.randint(0, 2))],
    )
    out = sum((residual.wide for residual in residuals), torch.zeros(tokens, width, dtype=torch.float64))
    for (token, j), place in np.ndenumerate(places):
        term = (matrix[place] if place >= 0 else 0) + (bias.wide[experts.values[token, j]] if bias else 0)
        out[token] += term * (float(weights.values[token, j]) if weights else 1)
    arguments = dict(expandedX=rows, expandedRowIdx=int32((places if mode >= 2 else places.T).reshape(-1)), bias=bias)
    arguments |= dict(zip(["x1", "x2"], residuals, strict=False))
    arguments |= {name: value for name, value in dict(dropPadMode=mode, k=k).items() if name in draw.parameters}
    return arguments | dict(
        scales=weights, expertIdx=experts if bias else draw.maybe(experts), out=summed(out, rows.type)
    )


# Placement


@samples("MoeReRouting")
def re_routing(draw):
    counts = draw.integers((draw.size(6, False), draw.size(9, False)), 0, 3, draw.type_of("expertTokenNumPerRank"))
    runs = np.split(np.arange(counts.values.sum()), counts.values.cumsum()[:-1])
    ranks, experts = counts.shape
    order = chained(runs[rank * experts + expert] for expert in range(experts) for rank in range(ranks))
    x, scales = draw.small((len(order), draw.size(65))), draw.maybe(draw.numbers(order.shape, "FLOAT"))
    plain_counts, scatters, totals = int(draw.chance(0.7)), int(draw.chance(0.3)), counts.values.sum(0)
    draw.not_portable_if(scatters or not plain_counts)
    moved = exactly(x.values[order], x.type), scales and exactly(scales.values[order], "FLOAT")
    index = indices(places_of(order, len(order)) if scatters else order)
    totals = exactly(totals if plain_counts else totals.cumsum(), counts.type)
    return x, counts, scales, plain_counts, scatters, *moved, index, totals


@samples("MoeUpdateExpert")
def update_expert(draw):
    tokens, _, count, k = sizes(draw)
    draw.not_portable_if(k > 16)
    ids, mode, ranks = draw.integers((tokens, k), 0, count - 1, draw.type), draw.randint(0, 1), draw.randint(4, 9)
    rank = draw.randrange(ranks)
    table = np.column_stack([draw.numpy.integers(1, 5, count), draw.numpy.integers(0, 99, (count, 4))])
    copies = np.zeros(ids.shape, np.int64)
    for (token, j), expert in np.ndenumerate(ids.values):
        number, *listed = table[expert]
        copies[token, j] = listed[token % number if mode else rank // int(np.ceil(ranks / number))]
    weights, thresholds, active, mask = None, None, None, np.ones(ids.shape, bool)
    if draw.chance(0.7):
        # Eighths and sixty-fourths, so that the comparison is exact, and ties occur.
        weights = array(draw.numpy.integers(0, 8, ids.shape) / 8, draw.type_of("expertScales"))
        thresholds = array(draw.numpy.integers(0, 32, draw.choice([(k,), (1, k)])) / 64, "FLOAT")
        active = draw.maybe(draw.numbers((tokens,), "BOOL"))
        mask = ~(weights.wide < thresholds.wide * weights.wide.sum(1, True)).numpy()
        mask &= active.values[:, None] if active else True
    results = exactly(copies, ids.type), exactly(mask, "BOOL")
    return ids, int32(table), weights, thresholds, active, rank, ranks, mode, *results
