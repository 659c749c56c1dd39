"""Filters for the next token, and draws from what they leave."""

import numpy as np
import torch
from harness.arrays import array, close, exactly
from harness.samples import samples

from .fused import untouched

# A sum of probabilities that is this near its bound may fall on either side.
MARGIN = 1e-5


def vocabulary(draw):
    return (30, 2500) if draw.large else (draw.size(9, empty=False), draw.size(257, empty=False))


@samples("ApplyTopKTopP", weight=0.25)
def apply_top_k_top_p(draw):
    batch, words = vocabulary(draw)
    logits = draw.sprinkled(draw.numbers((batch, words), scale=2), 0.5, 2.0, share=0.2)
    k = draw.maybe(draw.integers((batch,), 1, words + 1, "INT32"))
    p = draw.maybe(draw.sprinkled(draw.uniform_numbers((batch,), 0, 1), 0.0, share=0.2))
    rising, order = logits.wide.sort(dim=1, stable=True)
    is_sure = torch.ones(batch, words, dtype=torch.bool)
    for b, row in enumerate(rising):
        if k:
            row[row < row[-min(k.values[b], words)]] = -torch.inf
        if p:
            excess = (row.softmax(0).cumsum(0) - (1 - p.wide[b]))[:-1]
            row[:-1][excess <= 0], is_sure[b, :-1] = -torch.inf, excess.abs() > MARGIN
    back = order.argsort(1)
    return logits, p, k, exactly(rising.gather(1, back), logits.type, defined=is_sure.gather(1, back).numpy())


def candidates(row, k, p, least, is_logits):
    """The words that are left, their probabilities, and whether no bound was near. A k of None is no bound."""
    words = np.argsort(-row, kind="stable")[:k]
    shares = torch.from_numpy(row[words]).softmax(0).numpy() if is_logits else row[words]
    before = np.cumsum(shares) - shares
    is_sure = p >= 1 or (abs(before[1:] - p) > MARGIN).all()
    is_sure &= not 0 < least < 1 or (abs(shares / shares[0] - least) > MARGIN).all()
    keeps = ((before < p) | (p >= 1)) & (shares >= least * shares[0]) & (least < 1)
    keeps[0] = True
    words, shares = words[keeps], np.ones(1) if p <= 0 and is_logits else shares[keeps]
    order = np.argsort(words) if k is None and p >= 1 else np.arange(len(words))
    return words[order], shares[order], is_sure


@samples("TopKTopPSample", "TopKTopPSampleV2", weight=0.25)
def top_k_top_p_sample(draw):
    is_v2, (batch, words), eps = "minPs" in draw.parameters, vocabulary(draw), 0.001
    is_logits, lists, gives_logits = not is_v2 or draw.chance(0.7), is_v2 and draw.chance(0.4), draw.chance()
    logits = draw.numbers((batch, words)) if is_logits else draw.uniform_numbers((batch, words), 0.01, 0.2)
    k, most_k = draw.integers((batch,), -words // 2, words + 1, "INT32"), draw.choice([3, 1024]) if is_v2 else 1024
    p = draw.sprinkled(draw.uniform_numbers((batch,), 0, 1), 0.0, 1.0, 1.0, share=0.5)
    least = draw.maybe(draw.sprinkled(draw.uniform_numbers((batch,), 0, 0.5), 0.0, 1.0, share=0.3)) if is_v2 else None
    q = draw.maybe(array([[7, 0]], "INT64") if lists else draw.numbers(logits.shape, "FLOAT"))

    choices, is_sure = np.zeros(batch, np.int64), np.zeros((batch, 1), bool)
    kept = np.full(logits.shape, -np.inf if is_logits else 0.0)
    listed, listed_shares = np.zeros(logits.shape, np.int64), np.zeros(logits.shape)
    for b, row in enumerate(logits.wide.numpy()):
        own_k = k.values[b] if 1 <= k.values[b] <= min(words, max(most_k, 8)) else None
        found, shares, is_sure[b] = candidates(
            row, own_k, float(p.values[b]), float(least.values[b]) if least else 0, is_logits
        )
        scores = shares / (abs(q.values[b, : len(found)]) + eps) if q and not lists else shares
        choices[b], kept[b, found] = found[scores.argmax()], row[found]
        is_sure[b] &= np.all((scores < scores.max() * (1 - MARGIN)) | (scores == scores.max()))
        listed[b, : len(found)], listed_shares[b, : len(found)] = found, shares

    choice = exactly(choices[:, None] if lists else choices, "INT64", defined=is_sure if lists else is_sure[:, 0])
    kept = exactly(kept, "FLOAT", defined=is_sure) if gives_logits else untouched(logits.shape, "FLOAT")
    if not is_v2:
        return logits, k, p, q, eps, gives_logits, 32, choice, kept
    listing = exactly(listed, "INT64", defined=is_sure), close(listed_shares, "FLOAT", scale=0).but(defined=is_sure)
    listing = listing if lists else (untouched(logits.shape, "INT64"), untouched(logits.shape, "FLOAT"))
    return logits, k, p, q, least, eps, gives_logits, 32, most_k, is_logits, lists, choice, kept, *listing
