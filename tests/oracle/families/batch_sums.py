"""Batch normalisation by sums, as the plug-in's SyncBatchNorm does it."""

import numpy as np
from harness.arrays import array, close, sum_error, within
from harness.samples import samples


@samples("BatchNormReduce", weight=0.1)
def batch_norm_reduce(draw):
    x = draw.numbers(draw.shape(2))
    channels_last = x.rank == 4 and draw.chance()
    others = tuple(axis for axis in range(x.rank) if axis != (3 if channels_last else 1))
    error = sum_error(x.values.size)
    sums = (within(error * each.abs().sum(others), each.sum(others), "FLOAT") for each in (x.wide, x.wide**2))
    return x.but(format="NHWC" if channels_last else "ND"), *sums


@samples("SyncBatchNormGatherStats", weight=0.1)
def gather_stats(draw):
    channels, counts = draw.size(33), [draw.randint(2, 5) for _ in range(draw.size(4, empty=False))]
    # The sums of such small whole numbers are exact in every type.
    parts = [draw.numpy.integers(-3, 4, (count, channels)) for count in counts]
    whole, running = np.concatenate(parts), [draw.numbers((channels,)) for _ in range(2)]
    observed = whole.mean(0), whole.var(0, ddof=1)
    return (
        *(array([(part**power).sum(0) for part in parts], draw.type) for power in (1, 2)),
        array(counts, "INT32"),
        *(
            close(0.75 * x.wide.numpy() + 0.25 * new, x.type, 1).but(before=x)
            for x, new in zip(running, observed, strict=True)
        ),
        0.25,
        0.125,
        close(whole.mean(0), draw.type, 1),
        close((whole.var(0) + 0.125) ** -0.5, draw.type),
    )
