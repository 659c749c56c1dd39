"""The steps of SGD and of a loss scaler."""

import torch
from harness.arrays import array, close, exactly
from harness.samples import samples


@samples("FusedSgd")
def descend(draw):
    shapes = [draw.shape() for _ in range(2)]
    weights, grads, velocities = ([draw.numbers(shape) for shape in shapes] for _ in range(3))
    momentum, scale, is_first = draw.choice([0, 0.5]), draw.maybe(array([4], "FLOAT")), draw.chance()
    looks_ahead, maximizes = momentum > 0 and draw.chance(), draw.chance()
    options = dict(
        weight_decay=0.125,
        momentum=momentum,
        lr=0.25,
        dampening=0 if looks_ahead else 0.25,
        nesterov=looks_ahead,
        maximize=maximizes,
    )
    new_weights, new_grads = [x.wide for x in weights], [x.wide / (4 if scale else 1) for x in grads]
    new_velocities = [None if is_first else x.wide for x in velocities]
    torch.optim._functional.sgd(new_weights, [x.clone() for x in new_grads], new_velocities, foreach=False, **options)

    def updated(before, after):
        return [close(new, old.type, 4).but(before=old) for old, new in zip(before, after, strict=True)]

    lists = (
        updated(weights, new_weights),
        updated(grads, new_grads),
        updated(velocities, new_velocities) if momentum else None,
    )
    return *lists, scale, *options.values(), is_first


@samples("AmpUpdateScale", weight=1)
def update_scale(draw):
    scale, streak, failed = draw.choice([1024, 3e38]), draw.randint(0, 2), draw.chance(0.3)
    grows = not failed and streak == 2
    new_scale = scale / 4 if failed else scale * 2 if grows and scale < 1e38 else scale
    inputs = array([scale], "FLOAT"), array([streak], "INT32"), array([failed], "FLOAT")
    return (
        *inputs,
        2.0,
        0.25,
        3,
        exactly([new_scale], "FLOAT"),
        exactly([0 if failed or grows else streak + 1], "INT32"),
    )
