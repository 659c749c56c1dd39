"""Losses, and their gradients, which PyTorch derives."""

import numpy as np
import torch
import torch.nn.functional as F
from harness.arrays import array, close, exactly, gradients
from harness.samples import samples

REDUCTIONS = ("none", "mean", "sum")
POINTWISE = [
    "MseLoss",
    "L1Loss",
    "SoftMarginLoss",
    "SmoothL1Loss",
    "BinaryCrossEntropy",
    "BinaryCrossEntropyWithLogits",
    "KlDiv",
]


def pointwise_call(draw, name, reduction):
    """A prediction, a target, the arguments after those, and the loss as a function of the two."""
    shape, how = draw.shape(empty=False), {"reduction": REDUCTIONS[reduction]}
    x, target = draw.numbers(shape, scale=3), draw.uniform_numbers(shape, 0.01, 0.99)
    weight, positive = (draw.maybe(draw.uniform_numbers(draw.ones_in(shape), 0.5, 2)) for _ in range(2))
    if name == "SmoothL1Loss":
        beta = draw.choice([0.5, 2])
        return x, target, [reduction, beta], lambda x, t: F.smooth_l1_loss(x, t, beta=beta, **how)
    if name == "BinaryCrossEntropy":
        x = draw.uniform_numbers(shape, 0.01, 0.99)
        return x, target, [weight, reduction], lambda x, t: F.binary_cross_entropy(x, t, weight and weight.wide, **how)
    if name == "BinaryCrossEntropyWithLogits":
        how |= {"weight": weight and weight.wide, "pos_weight": positive and positive.wide}
        return x, target, [weight, positive, reduction], lambda x, t: F.binary_cross_entropy_with_logits(x, t, **how)
    if name == "KlDiv":
        is_logarithm = draw.chance()
        return x, target, [reduction, is_logarithm], lambda x, t: torch.kl_div(x, t, reduction, log_target=is_logarithm)
    function = {"MseLoss": F.mse_loss, "L1Loss": F.l1_loss, "SoftMarginLoss": F.soft_margin_loss}[name]
    return x, target, [reduction], lambda x, t: function(x, t, **how)


def integer_l1_loss(draw, reduction):
    """The distances are small, and the numbers are too large for a DOUBLE to tell apart."""
    shape = draw.shape(empty=False)
    x, target = (draw.integers(shape, 2**60, 2**60 + 99, "INT64") for _ in range(2))
    distances = abs(x.values - target.values)
    value = [distances, distances.sum() // distances.size, distances.sum()][reduction]
    return x, target, reduction, exactly(value, "INT64")


@samples(*POINTWISE, *(name + "Backward" for name in POINTWISE), "KlDivTargetBackward")
def pointwise(draw):
    reduction = draw.randint(0, 2)
    if draw.type == "INT64":
        return integer_l1_loss(draw, reduction)
    x, target, options, loss = pointwise_call(
        draw, draw.operator.removesuffix("Backward").removesuffix("Target"), reduction
    )
    if draw.operator.startswith("L1Loss") and draw.chance(0.2):
        target = draw.small(target.shape, "INT64")
    value = loss(x.wide, target.wide)
    if "Backward" not in draw.operator:
        return x, target, *options, close(value, x.type, 4 * (x.values.size if reduction == 2 else 1))
    grad = draw.numbers(value.shape)
    if "Target" in draw.operator:
        (found,) = gradients(lambda t: loss(x.wide, t), [target], grad)
    else:
        (found,) = gradients(lambda x: loss(x, target.wide), [x], grad)
    return grad, x, target, *options, close(found, x.type, grad.wide.abs() / (x.values.size if reduction == 1 else 1))


@samples("NLLLoss", "NLLLoss2d", "NLLLossBackward", "NLLLoss2dBackward", weight=0.5)
def likelihood(draw):
    classes, reduction = draw.size(65, empty=False), draw.randint(0, 2)
    shape = [draw.size(17, empty=False) for _ in range(3 if "2d" in draw.operator else draw.sizes.randint(0, 1))]
    x, target = draw.numbers((*shape[:1], classes, *shape[1:])), draw.index(shape, classes, "target")
    weight, ignored = draw.uniform_numbers((classes,), 0.5, 2), draw.choice([0, 100])
    target = draw.sprinkled(target, ignored, share=0.2)
    total = weight.wide[target.exact[target.exact != ignored]].sum()

    def loss(x, reduction=reduction):
        return F.nll_loss(x, target.exact, weight.wide, ignore_index=ignored, reduction=REDUCTIONS[reduction])

    if "Backward" not in draw.operator:
        scale = 4 * (target.values.size if reduction == 2 else 1)
        return x, target, weight, reduction, ignored, close(loss(x.wide), x.type, scale), close(total, x.type)
    grad, given = draw.numbers(loss(x.wide).shape), array(total + 1, x.type)
    (found,) = gradients(lambda x: loss(x, 2) / given.wide if reduction == 1 else loss(x), [x], grad)
    return grad, x, target, weight, reduction, ignored, given, close(found, x.type, 0)


@samples("MultilabelMarginLoss")
def multilabel_margin(draw):
    batch = draw.sizes.choice([(), (0,), (draw.size(17),), (draw.size(17),)])
    x, reduction = draw.numbers((*batch, draw.size(17, empty=False))), draw.randint(0, 2)
    target = draw.integers(x.shape, -1, x.shape[-1] - 1, draw.type_of("target"))
    # PyTorch leaves its own mean of an empty batch unwritten.
    losses, is_target = torch.ops.aten.multilabel_margin_loss_forward(x.wide, target.exact, 0)
    loss = [losses, losses.mean(), losses.sum()][reduction]
    is_target = is_target.flatten() if batch == (0,) and draw.chance() else is_target
    return x, target, reduction, close(loss, x.type), exactly(is_target, x.type)


@samples("CtcLoss", "CtcLossBackward")
def alignment(draw):
    times, batch, classes = 2 + draw.size(17), draw.size(3, empty=False), 2 + draw.size(9)
    scores = array(draw.numbers((times, batch, classes)).wide.log_softmax(2), draw.type)
    steps, lengths = [draw.randint(1, times) for _ in range(batch)], [draw.randint(0, 4) for _ in range(batch)]
    blank = draw.choice([0, classes - 1])
    targets = draw.integers(
        draw.choice([(batch, 5), (sum(lengths),)]), int(blank == 0), classes - 1 - (blank > 0), draw.type_of("targets")
    )
    losses, alpha = torch._ctc_loss(scores.wide, targets.exact, steps, lengths, blank, True)
    # PyTorch leaves the rest of alpha as it found it.
    defined = (np.arange(times)[:, None] < np.reshape(steps, (-1, 1, 1))) & (
        np.arange(alpha.shape[2]) <= 2 * np.reshape(lengths, (-1, 1, 1))
    )
    alpha = torch.where(torch.from_numpy(defined), alpha, -np.inf)
    if draw.operator == "CtcLoss":
        return (
            scores,
            targets,
            steps,
            lengths,
            blank,
            True,
            close(losses, draw.type),
            close(alpha, draw.type).but(defined=defined),
        )
    grad = draw.numbers((batch,))
    found = torch.ops.aten._ctc_loss_backward(
        grad.wide, scores.wide, targets.exact, steps, lengths, losses, alpha, blank, True
    )
    saved = array(losses, draw.type), array(alpha, draw.type)
    return grad, scores, targets, steps, lengths, *saved, blank, True, close(found, draw.type, 4 * times)
