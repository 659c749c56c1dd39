"""The rows of the adapters that convolve, pool and resample, which join those of legacy_rows."""

import torch
import torch.nn.functional as F
from legacy_rows import host, image, normal, row, volume, with_gradients

for name, source, weight, groups, layout in [
    ("Conv2D", image, normal(6, 2, 3, 2), 2, "NCHW"),
    ("DepthwiseConv2D", image, normal(8, 1, 3, 2), 4, "NCHW"),
    ("Conv3D", volume, normal(3, 2, 2, 2, 2), 1, "NCDHW"),
]:
    axes, bias = source.dim() - 2, normal(len(weight))
    strides, pads, dilations = [2, 3, 1][:axes], [1, 0, 1][:axes], [1, 2, 1][:axes]
    convolve = F.conv2d if axes == 2 else F.conv3d
    y, g, dx, dw = with_gradients(
        lambda t, k, o=(bias, strides, pads, dilations, groups), f=convolve: f(t, k, *o), source, weight
    )
    options = dict(
        strides=[1, 1, *strides], pads=[n for n in pads for _ in "ab"], dilations=[1, 1, *dilations], data_format=layout
    )
    if name == "DepthwiseConv2D":
        weight = weight.transpose(0, 1)
    else:
        options["groups"] = groups
        row(name + "Transpose", [list(dx.shape), g, weight], dx, output_padding=[0] * dx.dim(), **options)
    row(name, [source, weight, bias], y, **options)
    row(name + "BackpropInput", [list(dx.shape), weight, g], dx, **options)
    row(name + "BackpropFilter", [source, list(weight.shape), g], dw, **options)

y, g, dx = with_gradients(lambda t: F.avg_pool2d(t, (3, 2), 2, (1, 0), count_include_pad=False), image)
options = dict(ksize=[1, 1, 3, 2], strides=[1, 1, 2, 2], pads=[1, 1, 0, 0], ceil_mode=False, exclusive=True)
options |= dict(padding_mode="CALCULATED", data_format="NCHW", global_pooling=False)
row("AvgPoolV2", [image], y, **options)
row("AvgPoolV2Grad", [list(image.shape), g], dx, **options)
y, g, dx = with_gradients(lambda t: F.avg_pool3d(t, 2, ceil_mode=True), volume)
options = dict(
    ksize=[2] * 3, strides=[2] * 3, pads=[0] * 6, ceil_mode=True, count_include_pad=True, data_format="NCDHW"
)
row("AvgPool3D", [volume], y, **options)
row("AvgPool3DGrad", [list(volume.shape), g], dx, **options)
y, g, dx = with_gradients(lambda t: F.adaptive_avg_pool2d(t, (3, 4)), image)
row("AdaptiveAvgPool2d", [image], y, output_size=[3, 4])
row("AdaptiveAvgPool2dGrad", [g], dx, orig_input_shape=list(image.shape))
y, g, dx = with_gradients(lambda t: F.max_pool3d(t, 2, ceil_mode=True), volume)
options = dict(
    ksize=[1, 1, 2, 2, 2], strides=[1, 1, 2, 2, 2], pads=[0, 0, 0, 1, 0, 1], padding="CALCULATED", data_format="NCDHW"
)
row("MaxPool3D", [volume], y, dilation=[1] * 5, ceil_mode=1, **options)
row("MaxPool3DGrad", [volume, y, g], dx, **options)
y, g, dx = with_gradients(lambda t: F.unfold(t, (3, 2), 1, (1, 0), 2), image)
row("Im2col", [image], y, ksizes=[3, 2], strides=[2, 2], dilations=[1, 1], pads=[1, 1, 0, 0], padding_mode="CALCULATED")
row("Col2im", [g.view(2, 4, 6, -1), [7, 6]], dx, kernel_size=[3, 2], dilation=[1, 1], padding=[1, 0], stride=[2, 2])


def resized(source, size, mode, **options):
    return with_gradients(lambda t: F.interpolate(t, size, mode=mode, **options), source)


y, g, dx = resized(image, (9, 4), "nearest")
row("ResizeNearestNeighborV2", [image, [9, 4]], y, align_corners=False, half_pixel_centers=False)
row("ResizeNearestNeighborV2Grad", [g, [7, 6]], dx, align_corners=False, half_pixel_centers=False)
y, g, dx = resized(image, (9, 4), "bilinear")
row("ResizeBilinearV2", [image, [9, 4]], y, align_corners=False, half_pixel_centers=True)
row("ResizeBilinearV2Grad", [g, image], dx, align_corners=False, half_pixel_centers=True)
y, g, dx = resized(image, (9, 4), "bicubic", align_corners=True)
options = dict(scales=[0.0, 0.0], mode="cubic", coordinate_transformation_mode="align_corners")
row("ResizeD", [image], y, sizes=[9, 4], **options)
row(
    "ResizeGradD",
    [g.permute(2, 3, 0, 1)],
    dx.permute(2, 3, 0, 1).reshape(dx.shape),
    original_size=list(image.shape),
    data_format="HWNC",
    **options,
)
y, g, dx = resized(image[0], 12, "linear")
options = dict(scales=[2.0], mode="linear", coordinate_transformation_mode="half_pixel")
row("ResizeD", [image[0, :, :, None]], y, sizes=[12], **options)
row("ResizeGradD", [g[:, :, None]], dx, original_size=[4, 7, 6], **options)
for name, mode, options in [("Nearest", "nearest", {}), ("Trilinear", "trilinear", dict(align_corners=True))]:
    y, g, dx = resized(volume, (3, 6, 7), mode, **options)
    row(f"Upsample{name}3d", [volume], y, output_size=[3, 6, 7], **options)
    row(f"Upsample{name}3dGrad", [g], dx, output_size=[3, 6, 7], input_size=list(volume.shape), **options)
for name, source, grid in [
    ("GridSampler2D", image, normal(2, 3, 3, 2)),
    ("GridSampler3D", volume, normal(2, 2, 2, 2, 3)),
]:
    y, g, *grads = with_gradients(lambda t, at: F.grid_sample(t, at, "bilinear", "border", True), source, grid)
    options = dict(interpolation_mode="bilinear", padding_mode="border", align_corners=True)
    row(name, [source, grid], y, **options)
    row(name + "Grad", [g, source, grid], grads, **options)

theta = normal(2, 2, 3)
row("AffineGrid", [theta, [2, 1, 3, 4]], F.affine_grid(theta, [2, 1, 3, 4], True).view(2, 12, 2), align_corners=True)

y, g, dx = resized(image[0, :, :, None].double(), (1, 10), "nearest")
options = dict(mode="nearest", nearest_mode="floor", coordinate_transformation_mode="pytorch_half_pixel")
row("Resize", [image[0, :, :, None].double(), host([10.0]), host([10.0]), list(y.shape)], y, **options)
row(
    "ResizeGrad",
    [g.double(), host(-1.0), host(-1.0), list(dx.shape)],
    dx,
    cubic_coeff_a=-0.75,
    exclude_outside=0,
    **options,
)

# Each sample of this region falls on a pixel.
y, g, dx = with_gradients(lambda t: F.avg_pool2d(t[1:, :, 1:5], 2), image)
region = torch.tensor([[1.0, 0, 2, 12, 10]])
options = dict(spatial_scale=0.5, pooled_height=2, pooled_width=3, sample_num=2, roi_end_mode=3)
row("ROIAlign", [image, region], y, **options)
row("ROIAlignGrad", [g, region], dx, xdiff_shape=list(image.shape), **options)
