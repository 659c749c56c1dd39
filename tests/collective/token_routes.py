"""Checks of the operators that send tokens to the ranks that have their experts, and back."""

import ctypes as c

import numpy as np
from operator_calls import Expect, Tensor, brief, check, powers, queue, random, whole, widened
from rank import fails, ok

WIDTH = 32


class Routes:
    """Every rank's tokens, and where they go. Each ordinary rank has so many `experts`, and `shared` is the number of
    shared experts and of their ranks. `special` counts the zero, copy and constant experts."""

    def __init__(self, me, group, tokens, experts, masked=False, shared=(0, 0), special=(0, 0, 0)):
        own, ranks, choices = me.rank, me.ranks, 2
        self.me, self.tokens, self.special, self.shared = me, tokens, special, shared[0]
        self.total = total = experts * (ranks - shared[1])
        self.where = group, ranks, own, total, b"", 0, 0, 0, *shared
        self.size = 0 if len(set(tokens)) == 1 else max(tokens) * ranks
        self.x, weights = [whole(n, WIDTH) for n in tokens], [powers(n, choices) for n in tokens]
        ids = [
            np.array([random.permutation(total + sum(special))[:choices] for _ in range(n)], "int32") for n in tokens
        ]
        masks = [random.random((n, choices)) < (0.6 if masked else 1) for n in tokens]
        self.ids, self.active, self.mask = ids[own], masks[own], masks[own] if masked else None
        self.weights = np.where(self.active, weights[own], np.float32("nan"))

        # Each row that arrives is its expert, with the shared ones first, its sender, its token and its weight.
        if own < shared[1]:
            copies = shared[1] // shared[0]
            senders = range(own % copies, ranks, copies)
            self.arrivals = [(own // copies, r, t, 1) for r in senders for t in np.flatnonzero(masks[r].any(1))]
            self.rows, self.counts = max(tokens) * -(-ranks // copies), np.zeros((1, ranks), int)
        else:
            chosen = [
                (r, t, k)
                for r in range(ranks)
                for t, k in np.argwhere(masks[r] & (ids[r] // experts == own - shared[1]))
            ]
            self.arrivals = sorted((self.shared + ids[r][t, k], r, t, weights[r][t, k]) for r, t, k in chosen)
            self.rows, self.counts = max(tokens) * ranks * min(experts, choices), np.zeros((experts, ranks), int)
        for expert, sender, _, _ in self.arrivals:
            self.counts[(expert - self.shared) % len(self.counts), sender] += 1
        sent = np.where(self.active & (self.ids < total), self.ids, -1).ravel().tolist()
        self.ordinals = np.array([sent[:n].count(e) if e >= 0 else 0 for n, e in enumerate(sent)], "int32")

    def for_each_token(self):
        """Every rank must draw as many numbers."""
        return whole(max(self.tokens), WIDTH)[: len(self.ids)]

    def of_rows(self, value, spare=0):
        """value(expert, sender, token, weight) for each row, as a matrix."""
        values = np.full((self.rows, WIDTH), spare, float)
        for row, arrival in enumerate(self.arrivals):
            values[row] = value(*arrival)
        return values

    def dispatch(self, version, x, scales, quant_mode, counts_type, rows, row_scales):
        size = len(self.ordinals) if version == 1 else self.rows * 128
        counts = self.counts.sum(1) if counts_type else self.counts.sum(1).cumsum()
        outputs = (
            Expect(np.pad(self.ordinals, (0, size - len(self.ordinals))), "int32"),
            Expect(counts, "int64"),
            Expect(self.counts.cumsum(), "int32"),
            None,
            Expect(self.of_rows(lambda e, r, t, weight: weight)[:, 0], "float32"),
        )
        inputs = x, self.ids, scales, self.mask, self.weights, *[None] * (version - 2)
        options = quant_mode, self.size, counts_type, *[b""][: version - 1], *self.special * (version > 2)
        name = "MoeDistributeDispatch" + f"V{version}" * (version > 1)
        check(self.me, name, *inputs, *self.where, *options, rows, row_scales, *outputs)


def dispatch(routes, version):
    x, arrived = routes.x[routes.me.rank], routes.of_rows(lambda e, r, t, _: routes.x[r][t])
    routes.dispatch(version, x, None, 0, 1, Expect(arrived), None)

    smoothing = powers(routes.shared + routes.total, WIDTH)
    values, scales = Tensor(np.ones(arrived.shape, "int8")), Tensor(np.ones(routes.rows, "float32"))
    routes.dispatch(version, x, smoothing, 2, 0, values, scales)
    smoothed = arrived * routes.of_rows(lambda e, *_: smoothing[e])
    steps = abs(smoothed).max(1, keepdims=True) / 127
    np.testing.assert_allclose(scales.read(), steps[:, 0], 1e-6)
    assert (abs(values.read() * steps - smoothed) <= steps * 0.501).all()


def dispatch_packed(routes):
    own = routes.me.rank
    x = [random.integers(-(2**31), 2**31, (n, WIDTH), "int32") for n in routes.tokens]
    scales = [powers(n) for n in routes.tokens]
    rows, row_scales = (routes.of_rows(lambda e, r, t, _, each=each: each[r][t]) for each in (x, scales))
    routes.dispatch(2, x[own], scales[own], 0, 1, Expect(rows, "int32"), Expect(row_scales[:, 0], "float32"))


def combine(routes, version, with_norm=False):
    """Expert e multiplies its tokens by e + 1, where the shared experts come first."""
    x, ids, (zeros, copies, constants) = routes.x[routes.me.rank], routes.ids, routes.special
    computed = routes.of_rows(lambda e, r, t, _: routes.x[r][t] * (e + 1), np.nan)
    tables, shared_x = whole(3, constants, WIDTH), routes.for_each_token() * (version > 1)
    results = [x * (routes.shared + e + 1.0) for e in range(routes.total)] + [0 * x] * zeros + [x] * copies
    results += [a * x.astype(float) + b * v for a, b, v in zip(*tables)]
    sums = shared_x + x * routes.active.any(1, keepdims=True) * float(sum(range(routes.shared + 1)))
    sums = sums.astype(float)
    for t, k in np.argwhere(routes.active):
        sums[t] += routes.weights[t, k] * results[ids[t, k]][t]

    def typed(values):
        return brief(values) if with_norm else values.astype("float16")

    first = typed(computed), ids, routes.ordinals, routes.counts.cumsum().astype("int32"), routes.weights
    rest = None, routes.mask, *[None] * 4, *[typed(shared_x)][: version - 1]
    if version > 2:
        rest += None, typed(x), *(typed(table) if constants else None for table in tables), *[None] * (version - 3)
    options, special = (*routes.where, routes.size, 0, 0, 0, *[b""][: version - 1]), routes.special * (version > 2)
    if not with_norm:
        name = "MoeDistributeCombine" + f"V{version}" * (version > 1)
        check(routes.me, name, *first, *rest, *options, *special, Expect(sums))
        return
    residual, gamma = routes.for_each_token()[:, None], powers(WIDTH)
    total = Expect(sums[:, None] + residual, "uint16")
    y, rstd = Tensor(brief(residual)), Tensor(np.zeros((len(x), 1, 1), "float32"))
    inputs = *first, brief(residual), brief(gamma), *rest
    name = "MoeDistributeCombineAddRmsNorm" + "V2" * (version > 2)
    check(routes.me, name, *inputs, *options, c.c_float(0.5), *special, y, rstd, total)
    stored = widened(total.expected)
    factors = ((stored**2).mean(2, keepdims=True) + 0.5) ** -0.5
    np.testing.assert_allclose(rstd.read(), factors, 1e-6)
    np.testing.assert_allclose(widened(y.read()), stored * factors * gamma, 2**-8)


def there_and_back(routes, *versions):
    for version in versions:
        dispatch(routes, version)
        combine(routes, version)


def one_bad_expert_fails_every_rank(me, group):
    inputs = whole(1, 32), np.array([[3 if me.rank == 1 else 0]], "int32"), None, None, None
    options = group, 3, me.rank, 3, b"", 0, 0, 0, 1, 0, 0, 0, 1, b""
    outputs = whole(3, 32), None, np.zeros(3 * 128, "int32"), np.zeros(1, "int64"), np.zeros(3, "int32"), None, None
    ok(queue(me, "MoeDistributeDispatchV2", *inputs, *options, *outputs))
    fails(me.wait(), "expertIds names no expert")
