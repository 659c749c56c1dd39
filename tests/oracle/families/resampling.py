"""Changing the size of images, and sampling them on grids."""

import re

import torch
import torch.nn.functional as F
from harness.arrays import array, close, gradients
from harness.samples import samples
from harness.schema import SCHEMA

MODES = {
    "NearestExact": "nearest-exact",
    "Nearest": "nearest",
    "Linear": "linear",
    "Bilinear": "bilinear",
    "Trilinear": "trilinear",
    "Bicubic": "bicubic",
}


@samples(*(name for name in SCHEMA if name.startswith("Upsample") and name != "UpsampleNearest2d"))
def upsample(draw):
    name, axes, form = re.fullmatch(r"Upsample(\D+)(\d)d(.*)", draw.operator).groups()
    axes, mode, has_scales = int(axes), MODES[name], "scalesW" in draw.parameters
    x = draw.small(
        (
            draw.size(2, empty=False),
            draw.size(3, empty=False),
            *(draw.size(33 // axes, empty=False) + 1 for _ in range(axes)),
        )
    )
    aligns = None if "nearest" in mode else draw.chance()
    # Ratios that a FLOAT holds exactly, so that no rounding picks a neighbour.
    factors = [draw.choice([0.5, 2.0, 4.0]) for _ in range(axes)] if has_scales and draw.chance() else None
    sizes = [n * draw.choice([1, 2, 4]) if aligns is None else draw.randint(2, 2 * n) for n in x.shape[2:]]

    def resample(x):
        return F.interpolate(x, None if factors else sizes, factors, mode, aligns, antialias="AA" in form)

    y = resample(x.wide)
    options = [aligns] * (aligns is not None) + (factors or [draw.choice([0, -1])] * axes * has_scales)
    units = 8 * max(*y.shape, *x.shape)
    if not re.search("Backward|Grad", form):
        return x, list(y.shape[2:]), *options, close(y, x.type, units=units)
    grad = draw.numbers(y.shape)
    return (
        grad,
        list(y.shape[2:]),
        list(x.shape),
        *options,
        close(gradients(resample, [x], grad)[0], x.type, units=units),
    )


@samples("GridSampler2D", "GridSampler3D", "GridSampler2DBackward", "GridSampler3DBackward", weight=0.5)
def sample_grid(draw):
    axes, batch = int(draw.operator[11]), draw.size(2, empty=False)
    x = draw.numbers((batch, draw.size(3, empty=False), *(draw.size(9, empty=False) for _ in range(axes))))
    # Odd multiples of 1/64 give exact coordinates in every type, and none lies on an edge.
    grid = array(
        (2 * draw.numpy.integers(-64, 64, (batch, *(draw.size(17, empty=False) for _ in range(axes)), axes)) + 1) / 64,
        x.type,
    )
    options = draw.randint(0, 4 - axes), draw.randint(0, 2), draw.chance()
    y = torch.grid_sampler(x.wide, grid.wide, *options)
    if "Backward" not in draw.operator:
        return x, grid, *options, close(y, x.type, 3)
    grad, mask = draw.numbers(y.shape), [draw.chance(0.8), draw.chance(0.8)]
    found = gradients(lambda x, grid: torch.grid_sampler(x, grid, *options), [x, grid], grad)
    return (
        grad,
        x,
        grid,
        *options,
        mask,
        *(close(each, x.type, 30) if wanted else None for each, wanted in zip(found, mask, strict=True)),
    )


@samples("AffineGrid")
def affine_grid(draw):
    axes, aligns = draw.sizes.randint(2, 3), draw.chance()
    size = [draw.size(2, empty=False), 1, *(draw.size(17, empty=False) + 1 for _ in range(axes))]
    theta = draw.numbers((size[0], axes, axes + 1))
    return theta, size, aligns, close(F.affine_grid(theta.wide, size, aligns), theta.type, 3)
