"""A call of each adapter, with the results that PyTorch gives on the CPU."""

import torch
import torch.nn.functional as F

ROWS = []
_generator = torch.Generator().manual_seed(1)


def row(names, inputs, outputs, **attributes):
    """A tensor in a tuple is on the host, as a list of integers is."""
    ROWS.extend(
        (name, inputs, outputs if isinstance(outputs, list) else [outputs], attributes) for name in names.split()
    )


def normal(*shape):
    return torch.randn(shape, generator=_generator)


def host(value):
    return (torch.tensor(value),)


def with_gradients(function, *inputs):
    """The result, a gradient for it, and those of the inputs."""
    leaves = [each.clone().requires_grad_() for each in inputs]
    result = function(*leaves)
    upstream = normal(*result.shape)
    return result.detach(), upstream, *torch.autograd.grad(result, leaves, upstream)


x, z, w = normal(3, 4), normal(3, 4), normal(4)
unit, mask = x.sigmoid(), z > 0
i, j = (x * 9).int(), (z.abs() * 2).int() + 1
image, volume = normal(2, 4, 7, 6), normal(2, 2, 4, 5, 5)

TOTAL = "Abs Asinh Atan Ceil Cos Cosh Erf Erfc Exp Expm1 Floor IsFinite Neg Reciprocal Round Sign Sin Sinh Square Trunc"
for name in TOTAL.split():
    row(name, [x], getattr(torch, name.lower())(x))
for name in "Acos Asin Atanh Erfinv Log1p Rsqrt Sqrt Tan".split():
    row(name, [unit], getattr(torch, name.lower())(unit))
for name, function in dict(
    Add=torch.add,
    Sub=torch.sub,
    Mul=torch.mul,
    RealDiv=torch.div,
    FloorDiv=torch.floor_divide,
    FloorMod=torch.remainder,
    Mod=torch.fmod,
    Maximum=torch.maximum,
    Minimum=torch.minimum,
    Atan2=torch.atan2,
    Xlogy=torch.xlogy,
    Pow=torch.pow,
).items():
    row(name, [unit, w.abs()], function(unit, w.abs()))
    row(name, [unit, host(0.25)], function(unit, torch.tensor(0.25)))
for name, function in dict(
    Equal=torch.eq,
    NotEqual=torch.ne,
    Less=torch.lt,
    LessEqual=torch.le,
    Greater=torch.gt,
    GreaterEqual=torch.ge,
    BitwiseAnd=torch.bitwise_and,
    BitwiseOr=torch.bitwise_or,
    BitwiseXor=torch.bitwise_xor,
    LeftShift=torch.bitwise_left_shift,
    RightShift=torch.bitwise_right_shift,
).items():
    row(name, [j.flip(0), j], function(j.flip(0), j))
row("Acosh", [unit + 1], (unit + 1).acosh())
row("Invert", [i], ~i)
row("LogicalNot", [mask], ~mask)
row("LogicalAnd", [mask, x > 0], mask & (x > 0))
row("LogicalOr", [mask, x > 0], mask | (x > 0))
row("Cast", [x * 9], i, dst_type=3)
row("Round", [x], x.round(decimals=1), decimals=1)
row("Log", [unit], unit.log(), base=-1.0, scale=1.0, shift=0.0)
row("Log", [unit], unit.log10(), base=10.0, scale=1.0, shift=0.0)
row("LogAddExp", [x, z], torch.logaddexp2(x, z), base=2.0, scale=1.0, shift=0.0)
row("NanToNum", [x.log()], x.log().nan_to_num(3), nan=3.0, posinf=1.0, neginf=-1.0)
row("Quantize", [x, unit[:1], j[:1]], (x / unit[:1] + j[:1]).round().char(), dtype="torch.qint8", axis=1)
row("AxpyV2", [x, z, host(3.0)], x + 3 * z)
row("IsClose", [x, z], x.isclose(z, 0.1, 1), rtol=0.1, atol=1.0, equal_nan=False)
row("Addcmul", [x, z, w, host(3.0)], x + 3 * z * w)
row("Addcdiv", [x, z, unit, torch.tensor([3.0])], x + 3 * z / unit)
row("Lerp", [x, z, host(0.25)], x.lerp(z, 0.25))
row("ClipByValue ClipByValueV2", [x, host(-0.5), host(0.25)], x.clamp(-0.5, 0.25))
row("Select", [mask, x, z], x.where(mask, z))
row("MaskedFill", [x, mask[0], host(7.0)], x.masked_fill(mask[0], 7))
row("IndexFillD", [x, mask.float(), ~mask * 7.0], x.masked_fill(~mask, 7), dim=0)

# The forward name, the gradient's, its inputs, PyTorch's function and the attributes.
for name, gradient, order, function, attributes in [
    ("Relu", "ReluGrad", "gx", F.relu, {}),
    ("Sigmoid", "SigmoidGrad", "yg", torch.sigmoid, {}),
    ("Tanh", "TanhGrad", "yg", torch.tanh, {}),
    ("Gelu", "GeluGrad", "gxy", lambda t: F.gelu(t, approximate="tanh"), {}),
    ("FastGelu", "FastGeluGrad", "gx", lambda t: t * (1.702 * t).sigmoid(), {}),
    ("", "SiluGrad", "gx", F.silu, {}),
    ("", "SwishGrad", "gxy", F.silu, {}),
    ("Mish", "MishGrad", "gx", F.mish, {}),
    ("Selu", "SeluGrad", "gy", F.selu, {}),
    ("LogSigmoid", "LogSigmoidGrad", "gx", F.logsigmoid, {}),
    ("HardSigmoid", "HardSigmoidGrad", "gx", F.hardsigmoid, {}),
    ("HardSwish", "HardSwishGrad", "gx", F.hardswish, {}),
    ("HardShrink", "HardShrinkGrad", "gx", F.hardshrink, dict(lambd=0.5)),
    ("SoftShrink", "SoftShrinkGrad", "gx", F.softshrink, dict(lambd=0.5)),
    ("SoftplusV2", "SoftplusV2Grad", "gx", lambda t: F.softplus(t, 2, 1), dict(beta=2.0, threshold=1.0)),
    ("LeakyRelu", "LeakyReluGrad", "gx", lambda t: F.leaky_relu(t, 0.25), dict(negative_slope=0.25)),
    ("GLU", "GLUGrad", "gx", F.glu, dict(dim=-1)),
    ("SoftmaxV2", "SoftmaxGrad", "yg", lambda t: t.softmax(0), dict(axes=[0])),
    ("", "LogSoftmaxGrad", "gy", lambda t: t.log_softmax(0), dict(axis=[0])),
    ("", "HardtanhGrad", "xg", lambda t: F.hardtanh(t, -0.5, 1), dict(min_val=-0.5, max_val=1.0)),
    ("", "ThresholdGradV2D", "gx", lambda t: F.threshold(t, 0.5, 2), dict(threshold=0.5)),
    ("", "EluGradV2", "gx", lambda t: F.elu(t, 2), dict(alpha=2.0, scale=1.0, input_scale=1.0, is_result=False)),
]:
    y, g, dx = with_gradients(function, x)
    row(name, [x], y, **attributes)
    row(gradient, [dict(x=x, y=y, g=g)[letter] for letter in order], dx, **attributes)
row("Swish", [x], F.silu(x), scale=1.0)
row("Elu", [x], 3 * F.elu(x, 2), alpha=2.0, scale=3.0, input_scale=1.0)
row("CeluV2", [x], F.celu(x, 2), alpha=2.0)
row("ThresholdV2D", [x], F.threshold(x, 0.5, 2), threshold=0.5, value=2.0)
row("LogSoftmaxV2", [x], x.log_softmax(1), axes=[-1])
y, g, *grads = with_gradients(F.prelu, x, w)
row("PRelu", [x, w], y)
row("PReluGrad", [g, x, w], grads)

row("Identity", [x], x)
row("Transpose", [image, [2, 0, 3, 1]], image.permute(2, 0, 3, 1))
row("ConfusionTransposeD", [x], x.T.reshape(2, 6), perm=[1, 0], shape=[2, 6], transpose_first=True)
row("Slice", [x, [1, 1], [-1, 2]], x[1:, 1:3])
masks = dict.fromkeys(["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0)
row("StridedSlice", [x, [0, 1], [3, 4], [2, 2]], x[::2, 1::2], **masks)
row("AsStrided", [x, [2, 3], [1, 4], host(2)], x.as_strided((2, 3), (1, 4), 2))
row("BroadcastTo", [w, [3, 4]], w.expand(3, 4))
row("Tile", [x, [2, 3]], x.repeat(2, 3))
row("RepeatInterleave", [x, host(2)], x.repeat_interleave(2, 1), axis=1)
row("RepeatInterleave", [x, j[0].long()], x.repeat_interleave(j[0].long(), 1), axis=1)
row("ReverseV2", [x, [1]], x.flip(1))
row("Roll", [x], x.roll(1, 1), shifts=[1], dims=[1])
row("ShuffleChannel", [image], F.channel_shuffle(image, 2), group=2)
row("ConcatD", [x, z[:1], x], torch.cat([x, z[:1], x]), concat_dim=0, N=3)
row("Pack", [x, z], torch.stack([x, z], 1), axis=1, N=2)
row("Tril", [x], x.tril(1), diagonal=1)
row("Triu", [x], x.triu(1), diagonal=1)
wide = normal(2, 20, 3)
row(
    "StrideAdd",
    [wide, wide],
    wide[:, :16] + F.pad(wide[:, 16:], (0, 0, 0, 12)),
    x1_c1_offset=0,
    x2_c1_offset=1,
    c1_len=1,
)
row("NPUAllocFloatStatus", [], torch.zeros(8))
row("ScaledMaskedSoftmax", [x, torch.eye(3, 4) > 0], (x / 2).fill_diagonal_(-torch.inf).softmax(-1), scale=0.5)
row("Pad", [x, [1, 0, 2, 3]], F.pad(x, (2, 3, 1, 0)))
row(
    "PadV3",
    [x, [1, 0, 0, 0], torch.tensor([7.0])],
    F.pad(x, (0, 0, 1, 0), value=7),
    mode="constant",
    paddings_contiguous=True,
)
pairs = [0, 0, 0, 0, 1, 2, 3, 0]
for mode, theirs in [("reflect", "reflect"), ("edge", "replicate")]:
    y, g, dx = with_gradients(lambda t, theirs=theirs: F.pad(t, (3, 0, 1, 2), theirs), image)
    row("PadV3", [image, pairs], y, mode=mode, paddings_contiguous=True)
    row("PadV3Grad", [g, pairs], dx, mode=mode, paddings_contiguous=True)
row("MirrorPad", [image, pairs], F.pad(image, (3, 0, 1, 2), "reflect"), mode="REFLECT")
row("Fill", [[3, 4], host(7.0)], torch.full((3, 4), 7.0))
row("ZerosLike", [i], torch.zeros_like(i))
row("OnesLike", [x], torch.ones_like(x))
row("FillDiagonal", [x], x.clone().fill_diagonal_(7), fill_value=7.0, wrap=False)
row("Eye", [], torch.eye(3, 4), num_rows=3, num_columns=4, dtype="FLOAT")
row("Range", [host(1), host(9), host(3)], torch.arange(1, 9, 3))
row("RangeD", [(torch.arange(3.0),)], torch.tensor([1.0, 3, 5]), start=1.0, limit=5.0, delta=2.0)
row("LinSpace", [host(1.0), host(2.0), [5]], torch.linspace(1, 2, 5))
row("LogSpaceD", [torch.arange(5.0)], torch.logspace(1, 2, 5, 3), start=1.0, end=2.0, steps=5, base=3.0, dtype=1)

rows, places = torch.tensor([2, 0]), torch.tensor([[2, 0, 1, 1]])
row("Gather", [w, rows], w[rows], validate_indices=False)
row("GatherV2", [x, rows, [1]], x[:, rows], batch_dims=0)
row("GatherV2D", [x, rows], x[rows], axis=0)
row("GatherElements", [x, places], x.gather(0, places), dim=0)
row("Index", [x, [0, 1], [3, 2], rows], x[:, rows])
row("OneHot", [rows, host(3), host(1), host(0)], F.one_hot(rows, 3), axis=-1)
row("OneHotD", [rows.int(), torch.tensor([5.0]), torch.tensor([1.0])], F.one_hot(rows, 3) * 4.0 + 1, axis=-1, depth=3)
_, g, dx = with_gradients(lambda t: F.embedding(places, t, padding_idx=0), x)
row("EmbeddingDenseGrad", [g, places.int()], dx, num_weights=3, padding_idx=0, scale_grad_by_freq=False)
row("IndexPutV2", [x, z[:, :2], [0, 1], [0, 1], rows], x.index_add(1, rows, z[:, :2]), accumulate=True)
row("InplaceIndexAdd", [x, rows.int(), z[:2], host(3.0)], x.index_add(0, rows, z[:2], alpha=3), axis=0)
row("ScatterElements", [x, places, z], x.scatter(0, places, z), axis=0)
row("ScatterElements", [x, places, z], x.scatter_add(0, places, z), axis=0, reduction="add")
row("ScatterUpdate", [x, rows, z[:2]], x.index_copy(0, rows, z[:2]), use_locking=False)
row("ScatterNdUpdate", [x, rows[:, None], z[:2]], x.index_copy(0, rows, z[:2]), use_locking=False)
row("ScatterNdAdd", [x, rows[:, None], z[:2]], x.index_add(0, rows, z[:2]), use_locking=False)
new = normal(2, 4, 1, 6)
row("Scatter", [image, rows, new], image.scatter(2, rows.view(2, 1, 1, 1).expand_as(new), new), reduce="update", axis=2)
row("ArgMaxGrad", [x, places[0].int(), w], x.scatter(0, places, w[None]), dimension=0)
row("MaskedScatter", [x, mask, z], x.masked_scatter(mask, z))
row("Bincount", [places[0].int(), host(5), w], places[0].bincount(w, 5))
row("Histogram", [x], x.histc(3, -1, 1), bins=3, min=-1.0, max=1.0)
row("Sort", [x], [x.sort(0, True)[0], x.sort(0, True)[1].int()], axis=0, descending=True)
row("SortV2", [x], x.sort(1)[0], axis=-1, descending=False)
row("TopKV2", [x, [2]], [x.topk(2)[0], x.topk(2)[1].int()], dim=-1, largest=True, sorted=True)
row("SearchSorted", [w.sort()[0], x], torch.searchsorted(w.sort()[0], x), dtype="INT64", right=False)

for name, function in dict(
    Sum=torch.sum, Mean=torch.mean, Max=torch.amax, Min=torch.amin, Prod=torch.prod, LogSumExp=torch.logsumexp
).items():
    row("Reduce" + name, [x, [1]], function(x, 1), keep_dims=False)
row("ReduceAll", [mask, [0]], mask.all(0, True), keep_dims=True)
row("ReduceAny", [mask, [0]], mask.any(0, True), keep_dims=True)
row("ReduceMeanD", [x], x.mean(0), axes=[0], keep_dims=False)
centre = x.mean(0).expand(3, 4)
row("ReduceStdWithMean", [x, centre], x.std(0), dim=[0], unbiased=True, keepdim=False, correction=1)
row(
    "ReduceStdWithMean",
    [x, centre],
    (x.var(0, False) + 0.5).rsqrt(),
    dim=[0],
    unbiased=False,
    keepdim=False,
    invert=True,
    epsilon=0.5,
)
row("ReduceStdV2Update", [x, centre], x.var(0), dim=[0], if_std=False, unbiased=True, keepdim=False, correction=1)
row("ReduceMeanWithCount", [x, unit, unit.sum(0)], (x * unit).sum(0) / unit.sum(0), axes=[0], keep_dims=True)
row("BiasAddGrad", [image], image.sum((0, 2, 3)), data_format="NCHW")
row("LpNormReduceV2", [x], x.abs().pow(3).sum(1), p=3.0, axes=[1], keepdim=False, epsilon=0.0)
row("LpNormReduceV2", [x], x.abs().amax(1), p=2.0**31, axes=[1], keepdim=False, epsilon=0.0)
row("LpNormUpdateV2", [unit], unit ** (1 / 3), p=3.0, epsilon=0.0)
row("Renorm", [x], (x.renorm(2, 0, 1.5) / x)[:, :1], p=2.0, dim=0, maxnorm=1.5)
row("Cdist", list(torch.broadcast_tensors(x[:, None], z)), torch.cdist(x, z, float("inf")), p=-1.0)
row("Pdist", [x], F.pdist(x, 3), p=3.0)
row("TensorEqual", [x, z], torch.tensor([False]))
row("ArgMaxV2", [x, host(1)], x.argmax(1).int(), keep_dims=False)
row("ArgMin", [x, host(1)], x.argmin(1).int(), keep_dims=False)
row("ArgMaxWithValue", [x], [x.argmax(0).int(), x.amax(0)], dimension=0, keep_dims=False)
row("ArgMinWithValue", [x], [x.argmin(0).int(), x.amin(0)], dimension=0, keep_dims=False)
row("Cumsum", [x, host(1)], x.cumsum(1))
row("Cumprod", [x, host(1)], x.cumprod(1), exclusive=False, reverse=False)
row("Cummax", [x], list(x.cummax(1)), dim=1)
row("Cummin", [x], [x.cummin(1)[0], x.cummin(1)[1].int()], axis=1)

target = z.sigmoid()
for name, gradient, order, function, attributes in [
    ("MseLoss", "MseLossGrad", "xtg", F.mse_loss, {}),
    ("", "L1LossGrad", "gxt", F.l1_loss, {}),
    (
        "SmoothL1LossV2",
        "SmoothL1LossGradV2",
        "xtg",
        lambda *a, **k: F.smooth_l1_loss(*a, **k, beta=0.25),
        dict(sigma=0.25),
    ),
    ("SoftMarginLoss", "SoftMarginLossGrad", "xtg", F.soft_margin_loss, {}),
    ("BinaryCrossEntropy", "BinaryCrossEntropyGrad", "xtg", F.binary_cross_entropy, {}),
    (
        "SigmoidCrossEntropyWithLogitsV2",
        "SigmoidCrossEntropyWithLogitsGradV2",
        "xtg",
        F.binary_cross_entropy_with_logits,
        {},
    ),
    ("KLDiv", "KlDivLossGrad", "gxt", F.kl_div, dict(log_target=False)),
]:
    for reduction in ("none", "batchmean" if name == "KLDiv" else "mean"):
        y, g, dx = with_gradients(lambda t, f=function, r=reduction: f(t, target, reduction=r), unit)
        row(name, [unit, target], y, reduction=reduction, **attributes)
        row(gradient, [dict(x=unit, t=target, g=g)[letter] for letter in order], dx, reduction=reduction, **attributes)
row("LpLoss", [x, z], F.l1_loss(x, z, reduction="sum"), p=1, reduction="sum")
classes = torch.tensor([3, 0, 1])
y, g, dx = with_gradients(lambda t: F.nll_loss(t, classes, unit[0], ignore_index=1), x)
total = unit[0, 3] + unit[0, 0]
row("NLLLoss", [x, classes.int(), unit[0]], [y, total], reduction="mean", ignore_index=1)
row("NLLLossGrad", [x, g, classes.int(), unit[0], total], dx, reduction="mean", ignore_index=1)
row(
    "SoftmaxCrossEntropyWithLogits",
    [x, z.softmax(1)],
    [F.cross_entropy(x, z.softmax(1), reduction="none"), x.softmax(1) - z.softmax(1)],
)
labels = torch.tensor([[2, -1, 0, 0]] * 3)
row(
    "MultilabelMarginLoss",
    [x, labels.int()],
    [F.multilabel_margin_loss(x, labels), torch.tensor([[0.0, 0, 1, 0]] * 3)],
    reduction="mean",
)

for name, batch in [("BN", image), ("BN3D", normal(2, 4, 2, 3, 2))]:
    others = [0, *range(2, batch.dim())]
    sums, moments = [batch.sum(others), batch.square().sum(others)], [batch.mean(others), batch.var(others, False)]
    running = [z[0].clone(), unit[0].clone()]
    y, g, dx, *grads = with_gradients(
        lambda t, a, b, r=running: F.batch_norm(t, *r, a, b, True, 0.25, 0.5), batch, w, x[0]
    )
    row(name + "TrainingReduce", [batch], sums, epsilon=0.5)
    row(
        name + "TrainingUpdate",
        [batch, *sums, w, x[0], z[0], unit[0]],
        [y, *running, *moments],
        factor=0.25,
        epsilon=0.5,
    )
    row(name + "TrainingUpdateGrad", [g, batch, *moments], grads, epsilon=0.5)
    row(name + "TrainingReduceGrad", [g, batch, *grads, w, *moments], dx, epsilon=0.5)
y, g, dx = with_gradients(lambda t: F.batch_norm(t, z[0], unit[0], w, x[0], eps=0.5), image)
row("BNInfer", [image, w, x[0], z[0], unit[0]], y, epsilon=0.5)
row("BNInferGrad", [g, w, unit[0]], dx, epsilon=0.5)
whole, parts = torch.cat([x, z[:2]]), [x, z[:2]]
centre, rstd, counts = whole.mean(0), (whole.var(0, False) + 0.5).rsqrt(), torch.tensor([[3.0] * 4, [2.0] * 4])
gathered = [torch.stack([t.mean(0) for t in parts]), torch.stack([(t.var(0, False) + 0.5).rsqrt() for t in parts])]
row("SyncBNTrainingUpdate", [centre, w], w.lerp(centre, 0.25), momentum=0.25)
row(
    "SyncBatchNormGatherStatsWithCounts",
    [*gathered, counts, centre, counts.sum(0), w],
    [rstd, w.lerp(whole.var(0), 0.25)],
    momentum=0.25,
    epsilon=0.5,
)
sums = [torch.stack([t.pow(power).sum(0) for t in parts]) for power in (1, 2)]
row(
    "SyncBatchNormGatherStats",
    [*sums, counts[:, 0].int(), w, unit[0]],
    [centre, rstd, w.lerp(centre, 0.25), unit[0].lerp(whole.var(0), 0.25)],
    momentum=0.25,
    eps=0.5,
)
_, g, dx, dw = with_gradients(lambda t, a: F.batch_norm(t, None, None, a, training=True, eps=0.5), whole, w)
row("SyncBatchNormBackwardReduce", [g.sum(0), (g * whole).sum(0), centre, rstd], [dw / rstd, dw])
row("SyncBatchNormBackwardElemt", [g, whole, centre, rstd, w, g.mean(0), dw / rstd / 5], dx)


def statistics(t, epsilon=1e-5):
    return [t.mean(-1, True), (t.var(-1, False, True) + epsilon).rsqrt()]


def layer_norm(t, scale, shift):
    return F.layer_norm(t, [4], scale, shift)


def rms_norm(t, scale):
    return t * t.square().mean(-1, True).add(0.5).rsqrt() * scale


tail = dict(begin_norm_axis=1, begin_params_axis=1, epsilon=1e-5)
y, g, *grads = with_gradients(layer_norm, x, w, z[0])
row("LayerNorm", [x, w, z[0]], [y, x.mean(1, True), x.var(1, False, True)], **tail)
row("LayerNormV3", [x, w, z[0]], [y, *statistics(x)], **tail)
row("LayerNormGrad", [g, x, x.var(1, False, True), x.mean(1, True), w], grads)
y, g, dx, dw, db = with_gradients(layer_norm, 2 * x + z, w, z[0])
row("AddLayerNorm", [2 * x, z, w, z[0]], [y, *statistics(2 * x + z), 2 * x + z], epsilon=1e-5, additional_output=True)
row("AddLayerNormGrad", [g, 2 * x, z, *statistics(2 * x + z)[::-1], w, unit], [dx + unit, dw, db])
row("DeepNorm", [x, z, z[0], w], [*statistics(2 * x + z), y], alpha=2.0, epsilon=1e-5)
row("DeepNormGrad", [g, x, z, w, *statistics(2 * x + z)], [2 * dx, dx, db, dw], alpha=2.0)
y, g, *grads = with_gradients(rms_norm, x + z, w)
rstd = (x + z).square().mean(-1, True).add(0.5).rsqrt()
row("RmsNorm", [x + z, w], [y, rstd], epsilon=0.5)
row("AddRmsNorm", [x, z, w], [y, rstd, x + z], epsilon=0.5)
row("RmsNormGrad", [g, x + z, rstd, w], grads)
y, groups = F.group_norm(image, 2, w, x[0], 0.5), image.view(2, 2, -1)
row("GroupNorm", [image, w, x[0]], [y, groups.mean(2), groups.var(2, False)], num_groups=2, eps=0.5, is_training=True)
row("GroupNormSwish", [image, w, x[0]], [y, *statistics(groups, 0.5)], num_groups=2, eps=0.5, activate_swish=False)
tables = normal(1, 1, 7, 6), normal(1, 1, 7, 6)
y, g, *grads = with_gradients(lambda t, a, b: t * a + torch.cat([-t[..., 3:], t[..., :3]], -1) * b, image, *tables)
row("RotaryMul", [image, *tables], y)
row("RotaryMulGrad", [image, *tables, g], grads, need_backward=True)

square = normal(3, 3) + 3 * torch.eye(3)
row("MatMul", [x, z, w], x.T @ z + w, transpose_x1=True, transpose_x2=False)
row("MatMulV2", [x, z], x @ z.T, transpose_x1=False, transpose_x2=True, offset_x=0)
row("BatchMatMul", [image, image[0]], image @ image[0].mT, adj_x1=False, adj_x2=True)
row("Dot", [w, x[0]], w @ x[0])
row("Cross", [x, z], x.cross(z, 0), dim=0)
row("Trace", [x], x.trace())
row("MatrixInverse", [square], square.inverse(), adjoint=False)
row("LogMatrixDeterminant", [square], list(square.slogdet()))
row("MatrixTriangularSolve", [square, x], square.tril().T.inverse() @ x, lower=True, adjoint=True)
row("Qr", [x.T], list(torch.linalg.qr(x.T, "complete")), full_matrices=True)

kept = torch.tensor([1, 0, 1, 0, 0, 0, 0, 0, 1, 1, 0, 0]).view(3, 4)
row("DropOutDoMask", [x, torch.tensor([5, 3] + [0] * 14).byte(), host(0.25)], 4 * x * kept + 0.0)
row("DropOutDoMaskV3", [x, kept.byte(), host(0.25)], 4 * x * kept)
for diagonal in (-1, 0, 2):
    row("Diag", [i[0]], i[0].diag(diagonal), diagonal=diagonal)
    row("DiagPart", [x], x.diag(diagonal), diagonal=diagonal)
levels = (x * (9 * w) + z[0]).round().char()
row("AscendQuantV2", [x, 9 * w, z[0]], levels, sqrt_mode=False, round_mode="round", dst_type="INT8")
