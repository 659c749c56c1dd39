"""Cross-entropy in one call, and in three."""

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import array, close, exactly, gradients
from harness.samples import samples

from .fused import near, untouched


@samples("CrossEntropyLoss", "CrossEntropyLossGrad", weight=0.2)
def cross_entropy_loss(draw):
    x = draw.numbers(draw.shape(2, 2, empty=False), scale=3)
    count, classes = x.shape
    weight = draw.maybe(draw.uniform_numbers((classes,), 0.1, 1, "FLOAT"))
    reduction, ignored = draw.choice(["none", "mean", "sum"]), draw.choice([-100, -100, classes])
    smoothing, target = draw.choice([0.0, 0.0, 0.2]), draw.index((count,), classes, "target")
    # The first is never ignored, or a mean could be NaN.
    target = target.but(
        values=np.where((draw.numpy.random(count) < 0.2) & (np.arange(count) > 0), ignored, target.values)
    )

    def loss(x):
        options = dict(ignore_index=ignored, reduction=reduction, label_smoothing=smoothing)
        return F.cross_entropy(x, target.exact, None if weight is None else weight.wide, **options).reshape(-1)

    def of_log_prob(log_prob):
        weights = torch.ones(classes, dtype=torch.float64) if weight is None else weight.wide
        counts = target.exact != ignored
        each = (1 - smoothing) * F.nll_loss(log_prob, target.exact, weights, ignore_index=ignored, reduction="none")
        each = each - smoothing * (log_prob * weights).mean(1) * counts
        whole = weights[target.exact[counts]].sum() if reduction == "mean" else 1
        return each if reduction == "none" else each.sum(0, keepdim=True) / whole

    options = reduction, ignored, smoothing, 0.0
    if draw.operator == "CrossEntropyLoss":
        outputs = near(loss(x.wide), x.type), near(x.wide.log_softmax(1), x.type)
        return x, target, weight, *options, False, *outputs, untouched((1,), x.type), untouched((1,), x.type)
    draw.not_portable_if(smoothing != 0 or (reduction == "mean" and (weight is not None or ignored >= 0)))
    log_prob, grad = array(x.wide.log_softmax(1), draw.type_of("logProb")), draw.numbers(loss(x.wide).shape)
    # Rounded, the probabilities no longer sum to 1, so PyTorch's backward passes are called with these very ones.
    (slopes,) = gradients(of_log_prob, [log_prob], grad)
    dx = torch._log_softmax_backward_data(slopes, log_prob.wide, 1, torch.float64)
    unread = [draw.maybe(draw.numbers((0,))) for _ in range(2)]
    return grad, log_prob, target, weight, *unread, *options, close(dx, x.type, scale=grad.wide.abs().max())


def exact_projection(draw, type):
    """Eighths, whose products and sums are exact. A large one has several bands of logits either way."""
    tokens, words = (2100, 2100) if draw.large else (draw.size(33), draw.choice([draw.size(33, empty=False), 129]))
    hidden = 3 if draw.large else draw.size(17, empty=False)
    x, weight = (array(draw.numpy.integers(-12, 13, (rows, hidden)) / 8, type) for rows in (tokens, words))
    return x, weight, array(x.wide @ weight.wide.T, type)


def packed(flags):
    return np.packbits(np.append(flags, [True] * (-len(flags) % 8)).astype(bool))


@samples("FusedLinearOnlineMaxSum", weight=0.15)
def linear_online_max_sum(draw):
    x, weight, logits = exact_projection(draw, draw.type)
    tokens, words = logits.shape
    first = draw.randint(0, 9)
    last, target = first + draw.randrange(words), draw.index((tokens,), words + 12, "target")
    outside = (target.values < first) | (target.values > last)
    classes = np.where(outside, 0, target.values - first)
    top = logits.wide.amax(1)
    shifted = logits.wide - top[:, None]
    predicted = np.where(outside, 0, shifted.numpy()[np.arange(tokens), classes])
    outputs = [close(each, "FLOAT", scale=0) for each in (top, shifted.exp().sum(1), predicted)]
    outputs += [exactly(packed(outside), "UINT8"), exactly(classes, target.type)]
    return (
        x,
        weight,
        target,
        first,
        last,
        *outputs,
        None if draw.large else draw.maybe(close(logits.wide, x.type, 0, 0)),
    )


@samples("FusedCrossEntropyLossWithMaxSum", weight=0.15, refused=("input", "weight"))
def cross_entropy_with_max_sum(draw):
    logits = draw.numbers(draw.shape(2, 2), draw.type_of("vocabParallelLogits"))
    top, predicted = draw.numbers(logits.shape[:1]), draw.numbers(logits.shape[:1])
    total = draw.uniform_numbers(top.shape, 1, 50)
    softmax = close((logits.wide - top.wide[:, None]).exp() / total.wide[:, None], "FLOAT", scale=0)
    logits, softmax = (logits, softmax) if draw.chance(0.7) else (None, None)
    return top, total, predicted, 0.0, None, None, logits, near(total.wide.log() - predicted.wide, "FLOAT"), softmax


@samples("FusedLinearCrossEntropyLossGrad", weight=0.15)
def linear_cross_entropy_backward(draw):
    x, weight, logits = exact_projection(draw, draw.type_of("input"))
    tokens, words = logits.shape
    draw.not_portable_if(words < 128)
    grad, target = draw.numbers((tokens,)), draw.index((tokens,), words, "maskedTarget")
    outside, leaf = draw.numpy.random(tokens) < 0.3, logits.wide.requires_grad_()
    losses = leaf.logsumexp(1) - leaf[torch.arange(tokens), target.exact] * torch.from_numpy(~outside)
    (slopes,) = torch.autograd.grad(losses, leaf, grad.wide)
    top = logits.wide.amax(1)
    saved = array(top, "FLOAT"), array((logits.wide - top[:, None]).exp().sum(1), "FLOAT"), None
    if not draw.large and draw.chance():
        saved = None, None, array(logits.wide.softmax(1), "FLOAT")
    outputs = near(slopes @ weight.wide, x.type), near(slopes.T @ x.wide, x.type)
    return grad, x, weight, array(packed(outside), "UINT8"), target, 0.0, *saved, *outputs
