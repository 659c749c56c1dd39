"""Triton kernels under PyTorch's plug-in, and torch.compile, which generates them."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl

EXAMPLE = Path(__file__).parents[2] / "examples/softmax_kernel.py"


@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 2 * tl.load(x + at, mask=at < n), mask=at < n)


def test_the_example():
    runpy.run_path(EXAMPLE)


def test_kernels_keep_their_place_among_operators_on_any_stream():
    with torch.npu.stream(torch.npu.Stream()):
        x = torch.zeros(3000, dtype=torch.int64, device="npu")
        for _ in range(40):
            x += 1
            double[(3,)](x, 3000, 1000)
        assert x.tolist() == [2**41 - 2] * 3000


def test_a_graph_replays_kernels_among_operators():
    x = torch.zeros(8, device="npu")
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        x += 1
        double[(1,)](x, 8, 8)
        x += 1
    graph.replay()
    graph.replay()
    assert x.tolist() == [9] * 8


def test_check_mode_finds_an_overrun_inside_the_plug_ins_pool(tmp_path):
    script = tmp_path / "overrun.py"
    script.write_text(EXAMPLE.read_text().replace("tl.sum(powers), mask=column < columns", "tl.sum(powers)"))
    done = subprocess.run(["foothill", "check", "--", sys.executable, script], capture_output=True, text=True)
    assert f"softmax, program (99, 0, 0) at {script}:15, stores to out[30000], which is past" in done.stderr
    assert "1 error" in done.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torch_compile_gives_a_transformers_loss_and_gradients(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")
    monkeypatch.setenv("FAST_RUN_WITH_MAX_TILING_NUM", "1")

    def step(layer, x):
        loss = layer(x).sin().mean()
        return [loss, *torch.autograd.grad(loss, list(layer.parameters()))]

    torch.manual_seed(0)
    layer, x = torch.nn.TransformerEncoderLayer(16, 2, 24, dropout=0, batch_first=True), torch.randn(2, 5, 16)
    expected = step(layer, x)
    torch.testing.assert_close([each.cpu() for each in step(torch.compile(layer.npu()), x.npu())], expected)
    # The plug-in tiles its kernels so for a card, and quietly generates others if it misses something in Triton.
    wrappers = [text for file in tmp_path.rglob("*.py") if "async_compile.triton(" in (text := file.read_text())]
    assert wrappers and all("BLOCK_SUB" in text for text in wrappers)
