"""PyTorch's Ascend plug-in, unmodified, beside PyTorch on the CPU. `./dev clients` runs these."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch_npu
from transformers import LlamaConfig, LlamaForCausalLM


def on_both(model):
    return (copy.deepcopy(model).to("npu"), "npu"), (model, "cpu")


def assert_close(found, expected, tolerance=1e-4):
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, check_device=False, check_dtype=False)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(1)


def test_a_language_model_trains_and_then_generates_what_it_learnt():
    sizes = dict(
        hidden_size=64, intermediate_size=96, num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=2
    )
    text, runs = torch.randperm(47)[None, :24] + 3, []
    for model, device in on_both(LlamaForCausalLM(LlamaConfig(vocab_size=50, **sizes))):
        optimizer, tokens, losses = torch.optim.AdamW(model.parameters(), 3e-3), text.to(device), []
        for _ in range(25):
            losses.append(model(tokens, labels=tokens).loss)
            losses[-1].backward()
            optimizer.step()
            optimizer.zero_grad()
        runs.append(torch.stack(losses))
        assert model.eval().generate(tokens[:, :4], max_new_tokens=20, do_sample=False).tolist() == text.tolist()
    assert_close(*runs, 1e-3)


def with_gradients(function, inputs, device):
    leaves = [x.detach().to(device).requires_grad_() for x in inputs]
    result = function(*leaves)
    return result, *torch.autograd.grad(result.square().sum(), leaves)


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def attention_by_tokens(q, k, v):
    parts = [
        F.scaled_dot_product_attention(*(x[rows].transpose(0, 1) for x in (q, k, v)), scale=0.5)
        for rows in (slice(3), slice(3, 8))
    ]
    return torch.cat(parts, 1).transpose(0, 1)


FUSED = {
    "rms_norm": (
        lambda x, gamma: torch_npu.npu_rms_norm(x, gamma, 1e-6)[0],
        lambda x, gamma: F.rms_norm(x, [16], gamma, 1e-6),
        [(3, 16), (16,)],
    ),
    "swiglu": (torch_npu.npu_swiglu, lambda x: F.silu(x[:, :8]) * x[:, 8:], [(3, 16)]),
    "rotary_mul": (torch_npu.npu_rotary_mul, rotated, [(2, 5, 3, 16), (1, 5, 1, 16), (1, 5, 1, 16)]),
    "rotary_mul_by_tokens": (torch_npu.npu_rotary_mul, rotated, [(5, 3, 16), (5, 1, 16), (5, 1, 16)]),
    "fusion_attention": (
        lambda *x: torch_npu.npu_fusion_attention(*x, 2, "BNSD", scale=0.5)[0],
        lambda *x: F.scaled_dot_product_attention(*x, scale=0.5),
        [(2, 2, 5, 16)] * 3,
    ),
    "variable_lengths": (
        lambda *x: torch_npu.npu_fusion_attention(
            *x, 2, "TND", scale=0.5, actual_seq_qlen=[3, 8], actual_seq_kvlen=[3, 8]
        )[0],
        attention_by_tokens,
        [(8, 2, 16)] * 3,
    ),
}


@pytest.mark.parametrize("name", FUSED)
def test_a_fused_operator_and_its_gradients(name):
    fused, plain, shapes = FUSED[name]
    inputs = [torch.randn(shape) for shape in shapes]
    assert_close(with_gradients(fused, inputs, "npu"), with_gradients(plain, inputs, "cpu"))


def test_rotary_positions_by_a_matrix():
    x, cos, sin, matrix = (torch.randn(shape) for shape in [(2, 5, 3, 16), (1, 5, 1, 16), (1, 5, 1, 16), (16, 16)])
    found = torch_npu.npu_rotary_mul(x.npu(), cos.npu(), sin.npu(), rotate=matrix.npu())
    assert_close(found, x * cos + x @ matrix * sin)


def masked_attention(x):
    return F.scaled_dot_product_attention(x, x, x, torch.ones(len(x), 1, 8, 8, dtype=torch.bool, device=x.device))


class Recurrent(torch.nn.Module):
    def __init__(self, kind):
        super().__init__()
        self.network = kind(8, 3, batch_first=True)

    def forward(self, x):
        return self.network(x[:, 0])[0]


LAYERS = {
    "layer_norm": torch.nn.LayerNorm(8),
    "group_norm": torch.nn.GroupNorm(2, 4),
    "batch_norm": torch.nn.BatchNorm2d(4),
    "convolution": torch.nn.Conv2d(4, 2, 3),
    "max_pool": torch.nn.MaxPool2d(2),
    "attention": masked_attention,
    "lstm": Recurrent(torch.nn.LSTM),
    "gru": Recurrent(torch.nn.GRU),
}


@pytest.mark.parametrize("name", LAYERS)
def test_an_empty_batch_and_its_gradients(name):
    runs = []
    for device in ("npu", "cpu"):
        layer, x = copy.deepcopy(LAYERS[name]), torch.zeros(0, 4, 8, 8, device=device, requires_grad=True)
        parameters = list(layer.to(device).parameters()) if isinstance(layer, torch.nn.Module) else []
        result = layer(x)
        runs.append([result, *torch.autograd.grad(result.sum(), [x, *parameters])])
    assert_close(*runs)


def test_the_profiler_records_the_host():
    x = torch.ones(8, 8, device="npu")
    with torch.profiler.profile() as profile:
        x @ x
    assert "aclnnMatmul" in [event.key for event in profile.key_averages()]


@pytest.mark.parametrize("backend", ["npugraphs", "aot_eager"])
def test_a_compiled_function(backend):
    def function(x, weight):
        return (x @ weight).tanh()

    compiled = torch.compile(function, backend=backend)
    for _ in range(3):
        inputs = [torch.randn(3, 4), torch.randn(4, 2)]
        assert_close(with_gradients(compiled, inputs, "npu"), with_gradients(function, inputs, "cpu"))


@pytest.mark.parametrize(
    ("script", "setting"),
    [
        ("sharded_job.py", {"TORCH_NPU_USE_COMPATIBLE_IMPL": "1"}),
        ("exchanging_job.py", {"FOOTHILL_SOC": "Ascend910_9391"}),
    ],
)
def test_a_job_of_two_ranks(tmp_path, script, setting):
    job = [sys.executable, "-B", Path(__file__).with_name(script), tmp_path / "store"]
    settings = os.environ | setting | {"LOCAL_WORLD_SIZE": "2"}
    ranks = [subprocess.Popen(["timeout", "200", *job, rank], env=settings) for rank in "01"]
    assert [rank.wait() for rank in ranks] == [0, 0]


def test_inference_attention():
    q, k, v = (torch.randn(1, 2, rows, 16).half() for rows in (1, 9, 9))
    found, _ = torch_npu.npu_fused_infer_attention_score(
        q.npu(), k.npu(), v.npu(), num_heads=2, input_layout="BNSD", scale=0.25
    )
    assert_close(found, F.scaled_dot_product_attention(q.float(), k.float(), v.float()), 2e-3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.LSTM(4, 6),
        lambda: torch.nn.LSTM(4, 6, 2, bidirectional=True),
        lambda: torch.nn.GRU(4, 6, 2, bidirectional=True, batch_first=True),
    ],
)
def test_a_recurrent_network(make):
    x, runs = torch.randn(5, 3, 4), []
    for model, device in on_both(make()):
        runs.append(torch.autograd.grad(model(x.to(device))[0].square().sum(), list(model.parameters())))
    assert_close(*runs)


def test_a_spectrogram_and_its_gradient():
    wave, window, runs = torch.randn(2, 200), torch.hann_window(32), []
    for device in ("cpu", "npu"):
        x = wave.to(device, copy=True).requires_grad_()
        spectra = torch.view_as_real(torch.stft(x, 32, 8, window=window.to(device), return_complex=True))
        runs.append([spectra.detach(), *torch.autograd.grad(spectra.square().mean(), x)])
    assert_close(runs[1], runs[0])


def test_each_replay_of_a_graph_drops_other_elements():
    ones, graph, masks = torch.ones(4096, device="npu"), torch.npu.NPUGraph(), []
    with torch.npu.graph(graph):
        dropped = F.dropout(ones, 0.5)
    for _ in range(2):
        graph.replay()
        masks.append(dropped.cpu() == 2)
    assert all(0.45 < share.float().mean() < 0.55 for share in (*masks, masks[0] == masks[1]))


def test_check_mode_finds_the_example_race_by_its_lines():
    example = Path(__file__).parents[2] / "examples/stream_race.py"

    def checked(*arguments):
        command = ["foothill", "check", "--warnings-as-errors", "--", sys.executable, example, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    report = checked().stderr
    assert "error [stream-race]" in report and "stream_race.py:12 " in report and "stream_race.py:15 " in report, report
    assert "libtorch" not in report
    assert checked("--fixed").returncode == 0
