"""Trains a convolutional network and a transformer on npu and on the CPU, and compares their losses.

It needs PyTorch and its plug-in alone, of any release. With `half`, the device computes in FLOAT16. With `jit` the
plug-in sends legacy operators, with `nojit` it avoids them, and with `tiled` it uses the tiled formats. With `unfused`,
attention does not go through scaled_dot_product_attention.
"""

import copy
import sys

import torch
import torch.nn.functional as F
import torch_npu
from torch import nn


def asking_for_weights(_, arguments, options):
    return arguments, options | dict(need_weights=True)


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(40, 32), nn.Linear(32, 10)
        layer = nn.TransformerEncoderLayer(32, 2, 64, dropout=0, activation="gelu", batch_first=True, norm_first=True)
        if "unfused" in sys.argv:
            layer.self_attn.register_forward_pre_hook(asking_for_weights, with_kwargs=True)
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, tokens):
        return self.head(self.layers(self.embedding(tokens)).mean(1))


def convolutional_network():
    return nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 20, 3, stride=2, bias=False), nn.BatchNorm2d(20), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
        *(nn.Flatten(), nn.Linear(20, 10)),
    )


def losses(model, optimizer, inputs, labels, device, half=False):
    """Of ten steps, and then of the trained model in evaluation."""
    model, inputs, labels = copy.deepcopy(model).to(device), inputs.to(device), labels.to(device)
    optimizer, scaler, found = optimizer(model.parameters()), torch_npu.npu.amp.GradScaler(256, enabled=half), []
    for _ in range(10):
        with torch.autocast(device, torch.float16, enabled=half):
            found.append(F.cross_entropy(model(inputs), labels))
        optimizer.zero_grad()
        scaler.scale(found[-1]).backward()
        scaler.step(optimizer)
        scaler.update()
    if half:
        model, inputs = model.half(), inputs.half() if inputs.is_floating_point() else inputs
    with torch.no_grad():
        found.append(F.cross_entropy(model.eval()(inputs).float(), labels))
    return torch.tensor([loss.item() for loss in found])


def check_that_an_overflow_skips_one_step():
    """The gradient is the scale, of which FLOAT16 holds a half."""
    weight = torch.ones(1, 16, device="npu", requires_grad=True)
    optimizer, scaler = torch.optim.SGD([weight], 1, foreach=False), torch_npu.npu.amp.GradScaler(2.0**16)
    for wanted in (1, 0):
        optimizer.zero_grad()
        scaler.scale(weight.half().float().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert (weight.tolist(), scaler.get_scale()) == ([[wanted] * 16], 2**15)


torch.manual_seed(0)
half = "half" in sys.argv
if "jit" in sys.argv or "nojit" in sys.argv:
    torch.npu.set_compile_mode(jit_compile="jit" in sys.argv)
if "tiled" in sys.argv:
    torch.npu.config.allow_internal_format = True
# The plug-in's foreach operators refuse tiled tensors.
foreach = False if "tiled" in sys.argv else None
for job in [
    (
        convolutional_network(),
        lambda weights: torch.optim.SGD(weights, 0.1, momentum=0.9, foreach=foreach),
        torch.randn(8, 3, 16, 16),
    ),
    (Transformer(), lambda weights: torch.optim.AdamW(weights, 3e-3, foreach=foreach), torch.randint(40, (8, 12))),
]:
    labels = torch.randint(10, (8,))
    wanted = losses(*job, labels, "cpu")
    assert wanted[-2] < 0.7 * wanted[0], "the model does not learn even on the CPU"
    torch.testing.assert_close(losses(*job, labels, "npu", half), wanted, rtol=0, atol=0.05 if half else 0.005)
if half:
    check_that_an_overflow_skips_one_step()
print(f"torch_npu {torch_npu.__version__} trains both as {torch.npu.get_device_name()}")
