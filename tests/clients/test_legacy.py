"""The plug-in's legacy path, which it takes with jit_compile and for tiled inputs, beside PyTorch on the CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401

INDEX = torch.tensor([2, 0, 2])


def assigned(x):
    x = x.clone()
    x[:, INDEX[:2].to(x.device)] = 2 * x[:, :2]
    x[..., 1::2] = -x[..., :3]
    return x


# Each takes a tensor of the shape [2, 4, 7, 6].
FUNCTIONS = {
    "arithmetic": lambda x: (2 - x) * x / (x.abs() + 1) ** 1.5 + x.exp().log1p() - x.square().add(1).rsqrt(),
    "activations": lambda x: F.silu(x) + F.elu(x) + F.hardswish(x) + F.leaky_relu(x) + F.softplus(x) + F.relu6(x),
    "choices": lambda x: torch.where(x > 0, x.tanh(), x.sigmoid()).masked_fill(x < -1, 2).clamp(-0.5, 1.5).tril(),
    "views": lambda x: x.permute(0, 2, 3, 1)[:, 1::2, :4].contiguous().flip(1).roll(1, 2).repeat(1, 1, 2, 1),
    "joins": lambda x: torch.stack(torch.cat([x, x[:, :2]], 1).split(3, 1)),
    "indexing": lambda x: x[:, INDEX.to(x.device)] + x.index_select(1, INDEX.to(x.device)),
    "assignment": assigned,
    "selection": lambda x: x[x > 0],
    "gather": lambda x: x.gather(3, x.argmax(3, True)) + x.max(3, True)[0] + x.topk(2)[0][..., 1:],
    "reductions": lambda x: x.sum(1) + x.mean(1) + x.var(1) + x.std(1) + x.norm(dim=1) + x.logsumexp(1) + x.amax(1),
    "scans": lambda x: x.cumsum(2) + x.softmax(1) + x.log_softmax(2),
    "products": lambda x: x @ x.mT + F.linear(x, x[0, 0], x[1, 1, :, 0]),
    "layer norm": lambda x: F.layer_norm(x, [6], x[0, 0, 0], x[0, 0, 1]),
    "group norm": lambda x: F.group_norm(x, 2, x[0, :, 0, 0], x[1, :, 0, 0]),
    "instance norm": lambda x: F.instance_norm(x) * x,
    "batch norm in 3-D": lambda x: F.batch_norm(x[:, :, None], None, None, training=True) * x[:, :, None],
    "convolution in 1-D": lambda x: F.conv1d(x[0], x[1, :, :, :3], stride=2),
    "depthwise convolution": lambda x: F.conv2d(x, x[0, :, None, :3, :3], padding=1, groups=4),
    "convolution in 3-D": lambda x: F.conv3d(x[None], x[None, :, :2, :2, :2], padding=1),
    "transposed convolution": lambda x: F.conv_transpose2d(x, x[..., :3, :3].transpose(0, 1), None, 2, 1, 1),
    "max pool": lambda x: F.max_pool2d(x, 3, 2, 1),
    "average pool": lambda x: F.avg_pool2d(x, 2, ceil_mode=True) + F.adaptive_avg_pool2d(x, (4, 3)),
    "pools in 3-D": lambda x: F.max_pool3d(x[None], 2) + F.avg_pool3d(x[None], 2),
    "resampling": lambda x: sum(F.interpolate(x, (9, 8), mode=mode) for mode in ("nearest", "bilinear", "bicubic")),
    "resampling in 1-D": lambda x: sum(F.interpolate(x[0], 12, mode=mode) for mode in ("nearest", "linear")),
    "pads": lambda x: sum(F.pad(x, (1, 2, 2, 0), mode) for mode in ("constant", "reflect", "replicate")),
    "grids": lambda x: F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3].detach(), x.shape, True), align_corners=True),
    "bags": lambda x: x[0, 0, :2]
    * F.embedding_bag(INDEX.to(x.device), x[1, 0].detach(), torch.tensor([0, 2]).to(x.device)),
    "patches": lambda x: F.fold(F.unfold(x, 2), (7, 6), 2),
    "losses": lambda x: F.mse_loss(x[0], x[1].detach())
    + F.binary_cross_entropy_with_logits(x[0], x[1].detach().sigmoid()),
    "alignments": lambda x: F.ctc_loss(x[0].log_softmax(2), INDEX[::2].repeat(7, 1).to(x.device), [4] * 7, [2] * 7),
    "singular values": lambda x: torch.linalg.svdvals(x[0, 0]),
    "unique slices": lambda x: x[0, 0, 0] * x.detach()[0, 0, INDEX.to(x.device)].unique(dim=0),
    "nearest resampling of doubles": lambda x: F.interpolate(x[0].double(), 10).float(),
    "labels": lambda x: F.cross_entropy(x, x[:, 0].gt(0).long(), label_smoothing=0.1),
}


@pytest.fixture
def jit_compile():
    torch.npu.set_compile_mode(jit_compile=True)
    yield
    torch.npu.synchronize()
    torch.npu.set_compile_mode(jit_compile=False)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_and_its_gradient(name, jit_compile):
    x, runs = torch.randn(2, 4, 7, 6, generator=torch.Generator().manual_seed(1)), []
    for device in ("npu", "cpu"):
        leaf = x.to(device).requires_grad_()
        result = FUNCTIONS[name](leaf)
        runs.append([result.cpu(), torch.autograd.grad(result.square().mean(), leaf)[0].cpu()])
    torch.testing.assert_close(*runs, rtol=1e-3, atol=1e-4)


def test_random_numbers(jit_compile):
    ones = torch.ones(4096, device="npu")
    first, second = F.dropout(ones, 0.25).cpu(), F.dropout(ones, 0.25).cpu()
    assert first.mean().item() == pytest.approx(1, abs=0.05) and not first.equal(second)
    assert torch.randn_like(ones).std().item() == pytest.approx(1, abs=0.05)
    assert torch.rand_like(ones).mean().item() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("soc", "words"),
    [
        ("Ascend910B3", "jit"),
        ("Ascend910B3", "half tiled"),
        ("Ascend910B3", "half jit tiled"),
        # These two start with jit_compile, under which the plug-in refuses scaled_dot_product_attention by itself.
        ("Ascend910A", "half unfused"),
        ("Ascend310P3", "half unfused"),
        ("Ascend910A", "half nojit"),
    ],
)
def test_small_models_train(soc, words):
    command = [sys.executable, Path(__file__).with_name("small_models.py"), *words.split()]
    subprocess.run(command, env=os.environ | {"FOOTHILL_SOC": soc}, check=True)


@pytest.mark.parametrize("then", ["", "[torch.ones(9).npu().sum().item() for _ in range(9)]"])
def test_an_operator_that_foothill_lacks_is_named_and_the_process_ends(then):
    lacking = "x = torch.ones(3).int().npu(); torch_npu.npu_sub_sample(x, 2, 0.5)"
    program = f"import torch, torch_npu; {lacking}; {then}"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=False)
    assert "does not have the legacy operator SubSample" in ended.stderr + ended.stdout
    assert ended.returncode != 0 or not then
