"""Pooling the regions of a feature map."""

import math

import numpy as np
import torch
from harness.arrays import array, close, gradients
from harness.samples import samples


def bin_weights(low, high, bins, pixels, samples_in_bin, is_aligned):
    """[bin, pixel], from one sample after another."""
    length = (high - low if is_aligned else max(high - low, 1)) / bins
    count = samples_in_bin or math.ceil(length)
    weights = torch.zeros(bins, pixels, dtype=torch.float64)
    for bin in range(bins):
        for sample in range(count):
            place = low - is_aligned / 2 + (bin + (sample + 0.5) / count) * length
            if -1 <= place <= pixels:
                before, share = divmod(min(max(place, 0), pixels - 1), 1)
                weights[bin, int(before)] += (1 - share) / count
                weights[bin, min(int(before) + 1, pixels - 1)] += share / count
    return weights


@samples("ROIAlign", "ROIAlignBackward", weight=0.4)
def align_regions(draw):
    shape = (draw.sizes.randint(1, 3), draw.size(33), draw.size(9, empty=False), draw.size(9, empty=False))
    features, count = draw.numbers(shape), draw.size(9)
    # With powers of 2 and these corners, whether a sample is inside does not depend on rounding.
    height, width, scale = draw.choice([1, 2, 4]), draw.choice([1, 2, 4]), draw.choice([0.5, 1.0])
    samples_in_bin, ends = draw.choice([0, 0, 1, 2, 4]), draw.choice([0, 1, 3])
    starts = draw.numpy.integers(-12, 28, (count, 2)) / 4 + 1 / 16
    sizes = draw.numpy.integers(0, 16, (count, 2)) / 2
    rois = array(
        np.hstack([draw.numpy.integers(0, shape[0], (count, 1)), starts, starts + sizes]), draw.type_of("rois")
    )

    def pooled(x):
        regions = [x[:0, :, :1, :1].expand(-1, -1, height, width)]
        for image, x1, y1, x2, y2 in rois.wide.tolist():
            rows, columns = (
                bin_weights(low * scale, (high + (ends == 1)) * scale, bins, pixels, samples_in_bin, ends == 3)
                for low, high, bins, pixels in ((y1, y2, height, shape[2]), (x1, x2, width, shape[3]))
            )
            regions.append((rows @ x[int(image)] @ columns.T)[None])
        return torch.cat(regions)

    if draw.operator == "ROIAlign":
        return features, rois, scale, height, width, samples_in_bin, ends, close(pooled(features.wide), draw.type, 4)
    grad = draw.numbers((count, shape[1], height, width))
    (spread,) = gradients(pooled, [features], grad)
    bins = draw.choice([(width, height), (height, width)])
    return grad, rois, list(shape), *bins, scale, samples_in_bin, ends, close(spread, draw.type, 16)


@samples("LegacyPSROIPoolingV2", "LegacyPSROIPoolingGradV2D")
def pool_by_position(draw):
    batch, channels, bins = draw.sizes.randint(1, 2), draw.sizes.randint(1, 3), draw.sizes.choice([1, 2, 4])
    size, count = [draw.size(9, empty=False) for _ in range(2)], draw.size(4)
    features, starts = (
        draw.numbers((batch, channels * bins * bins, *size)),
        draw.numpy.uniform(-4, 12, (batch, count, 2)),
    )
    numbers = [
        draw.numpy.integers(0, batch, (batch, count, 1)),
        starts,
        starts + draw.numpy.uniform(0, 12, starts.shape),
    ]
    rois = array(np.concatenate(numbers, -1).swapaxes(1, 2), draw.type_of("rois"))

    def pixels_of(bin, low, high):
        start, length = round(low) / 2, max((round(high) + 1 - round(low)) / 2, 0.1) / bins
        return slice(max(math.floor(start + bin * length), 0), max(math.ceil(start + (bin + 1) * length), 0))

    shares = torch.zeros(batch * count, batch, bins, bins, *size, dtype=torch.float64)
    for region, (image, x1, y1, x2, y2) in enumerate(rois.wide.mT.reshape(-1, 5).tolist()):
        for i, j in np.ndindex(bins, bins):
            rectangle = shares[region, int(image), i, j, pixels_of(i, y1, y2), pixels_of(j, x1, x2)]
            rectangle.fill_(1 / max(rectangle.numel(), 1))

    def pooled(x):
        return torch.einsum("rnijyx,ncijyx->rcij", shares, x.unflatten(1, (channels, bins, bins)))

    if draw.operator == "LegacyPSROIPoolingV2":
        return features, rois, 0.5, channels, bins, close(pooled(features.wide), draw.type, 1)
    grad = draw.numbers((batch * count, channels, bins, bins))
    return grad, rois, 0.5, channels, bins, size, close(*gradients(pooled, [features], grad), draw.type, 1)


@samples("LegacyDeformableOffsets", "LegacyDeformableOffsetsGrad")
def deform(draw):
    batch, groups, channels, *kernel = (draw.sizes.randint(1, 3) for _ in range(5))
    size, is_modulated = [draw.sizes.randint(5, 7) for _ in range(2)], draw.chance()
    strides, dilations = ([draw.randint(1, 2), draw.randint(1, 2)] for _ in range(2))
    pads = [draw.randint(0, 2) for _ in range(4)]
    # For each axis, the usual places as [window, element].
    rows, columns = (
        torch.arange(-pads[2 * k], size[k] + pads[2 * k + 1])
        .unfold(0, (kernel[k] - 1) * dilations[k] + 1, strides[k])[:, :: dilations[k]]
        .double()
        for k in (0, 1)
    )
    x, planes = draw.numbers((batch, *size, groups * channels)), (2 + is_modulated, groups, *kernel)
    # No sample is on a pixel, where the slope jumps.
    offsets = array(
        draw.numpy.integers(-24, 24, (batch, len(rows), len(columns), math.prod(planes))) / 8 + 1 / 16, x.type
    )

    def deformed(x, offsets):
        moves = offsets.unflatten(3, planes).permute(3, 0, 4, 1, 5, 2, 6).flatten(1, 2).flatten(2, 3).flatten(3, 4)
        places = torch.stack([moves[0] + columns.flatten(), moves[1] + rows.flatten()[:, None]], -1)
        images = x.permute(0, 3, 1, 2).reshape(-1, channels, *size)
        sampled = torch.nn.functional.grid_sample(
            images, 2 * places / (torch.tensor(size[::-1]) - 1) - 1, align_corners=True
        )
        sampled = sampled * moves[2, :, None] if is_modulated else sampled
        return sampled.reshape(batch, -1, *sampled.shape[2:]).permute(0, 2, 3, 1)

    options = kernel, [1, *strides, 1], pads, [1, *dilations, 1], groups, "NHWC", is_modulated
    result = deformed(x.wide, offsets.wide)
    if draw.operator == "LegacyDeformableOffsets":
        return x, offsets, *options, close(result, x.type, 4)
    grad = draw.numbers(tuple(result.shape))
    return grad, x, offsets, *options, *(close(each, x.type, 16) for each in gradients(deformed, [x, offsets], grad))
