"""Batches of sequences in each layout, and attention to the keys that a dense mask shows."""

import itertools
import math

import torch

from .arrays import array, close, gradients


class Batch:
    """Tensors are drawn flat, with a row for each token or each key, and laid out for the call."""

    PAGE = 16

    def __init__(self, draw, layout, paged=False, causal=False, lengths_given=True, most_queries=4, whole=False):
        self.draw, self.layout, self.key_layout = draw, layout, "PA_BSND" if paged else layout
        count, rows = draw.size(3, empty=False), draw.size(most_queries, empty=False)
        room = 2 * self.PAGE if paged else draw.size(20, empty=False)
        self.lengths_given = lengths_given or paged or layout == "TND"
        self.queries, self.keys = (
            [most, *(draw.randint(0, most) if self.lengths_given else most for _ in range(count - 1))]
            for most in (rows, room)
        )
        self.queries = [rows] * count if whole else self.queries
        self.table, pages = None, draw.sample(range(2 * count), 2 * count)
        if paged:
            self.key_shape = (2 * count, self.PAGE)
            self.rows = [
                [pages[2 * s + i // self.PAGE] * self.PAGE + i % self.PAGE for i in range(n)]
                for s, n in enumerate(self.keys)
            ]
            used = [[pages[2 * s + c] if c * self.PAGE < n else -1 for c in (0, 1)] for s, n in enumerate(self.keys)]
            self.table = array(used, "INT32")
        else:
            self.key_shape = (sum(self.keys),) if layout == "TND" else (count, room)
            starts = [sum(self.keys[:s]) if layout == "TND" else s * room for s in range(count)]
            self.rows = [list(range(start, start + n)) for start, n in zip(starts, self.keys, strict=True)]
        self.shape = (sum(self.queries),) if layout == "TND" else (count, rows)
        # Each token's sequence and place, and the rows of the keys that it may see.
        self.tokens = [(s, i) for s, n in enumerate(self.queries) for i in range(n if layout == "TND" else rows)]
        self.visible = [
            self.rows[s][: max(self.keys[s] - self.queries[s] + i + 1, 0) if causal else None] * (i < self.queries[s])
            for s, i in self.tokens
        ]
        self.count, self.key_count = len(self.tokens), math.prod(self.key_shape)

    def lengths(self, type=None):
        """Of the queries and the keys: tensors, or without a type arrays."""
        sides = [(self.queries, self.layout), (self.keys, self.key_layout)]
        lists = [list(itertools.accumulate(each)) if layout == "TND" else each for each, layout in sides]
        return [(array(each, type) if type else each) if self.lengths_given else None for each in lists]

    def per_query(self, *tail, type=None):
        return self.draw.uniform_numbers((*self.shape, *tail), -1.5, 1.5, type)

    def per_key(self, *tail):
        return self.draw.uniform_numbers((*self.key_shape, *tail), -1.5, 1.5)

    def flat(self, x):
        return x.reshape(-1, *x.shape[-2:])

    def laid_out(self, x):
        return x.reshape(*self.shape, *x.shape[1:])

    def by_groups(self, statistic, groups):
        """From [token, head] to [batch, group, row, member] or [group, token, member]."""
        return self.laid_out(statistic.detach().unflatten(1, (groups, -1))).transpose(-2, -3)

    def all_seen(self):
        seen = torch.zeros(self.count, 1, self.key_count, dtype=torch.bool)
        for token, rows in enumerate(self.visible):
            seen[token, 0, rows] = True
        return seen

    def chosen_blocks(self, groups, count, size):
        """Indices, some of which name nothing, and the keys that they show as [token, group, key]."""
        choices = range(-1, max(count, max(self.keys) // size + 1))
        blocks = [[self.draw.sample(choices, count) for _ in range(groups)] for _ in self.tokens]
        seen = torch.zeros(self.count, groups, self.key_count, dtype=torch.bool)
        for token, group in itertools.product(range(self.count), range(groups)):
            seen[token, group, [r for i, r in enumerate(self.visible[token]) if i // size in blocks[token][group]]] = (
                True
            )
        return array(self.laid_out(torch.tensor(blocks)), "INT32"), seen


def masked_softmax(scores, seen):
    """With the largest score and the total of each row. A row that sees nothing gives zeros."""
    scores = scores.masked_fill(~seen, -math.inf)
    top = scores.detach().amax(-1, keepdim=True)
    powers = (scores - top.nan_to_num(neginf=0)).exp()
    total = powers.sum(-1, keepdim=True)
    return powers / total.clamp_min(1), top[..., 0], total.detach()[..., 0]


SCALE = 0.25


def softmax_of(q, k, seen):
    """Of [token, head, depth] and [key, group, depth]. `seen` is [token, 1 or group or head, key]."""
    heads = q.shape[1]
    scores = torch.einsum("thd,khd->thk", q, k.repeat_interleave(heads // k.shape[1], 1)) * SCALE
    return masked_softmax(scores, seen.repeat_interleave(heads // seen.shape[1], 1))


def attention_of(q, k, v, seen):
    shares, top, total = softmax_of(q, k, seen)
    return torch.einsum("thk,khd->thd", shares, v.repeat_interleave(q.shape[1] // v.shape[1], 1)), top, total


def near(values, type):
    return close(values, type, 16, 256)


def near_gradients(function, inputs, grad):
    """For a backward pass that reads the forward result, which was rounded to the type."""
    units = {"FLOAT16": 2**15, "BFLOAT16": 2**18}[grad.type]
    return [close(each, grad.type, 2, units) for each in gradients(function, inputs, grad)]
