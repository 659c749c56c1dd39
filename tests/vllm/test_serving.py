"""`vllm serve`, with its graphs unless a test says otherwise. Each test takes about a minute."""

import re
import time
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from models import SMALL, largest_error, make_model
from vllm_server import serve

TOLERANCES = {torch.bfloat16: 0.12, torch.float16: 0.02}
TWO_DEVICES = "--tensor-parallel-size=2"
CASES = {
    "eager": ("Llama", torch.bfloat16, "--enforce-eager"),
    "float16": ("Qwen3", torch.float16),
    "experts": ("Qwen3Moe", torch.bfloat16),
    "expert_parallel": ("Qwen3Moe", torch.bfloat16, TWO_DEVICES, "--enable-expert-parallel"),
    "latent_attention": ("DeepseekV3", torch.bfloat16),
}


def run_case(folder, family, dtype, *options, **settings):
    """Returns the server's log."""
    model = make_model(folder / "model", family, dtype)
    devices = "2" if TWO_DEVICES in options else "1"
    with serve(str(folder / "model"), folder, *SMALL, *options, FOOTHILL_DEVICES=devices, **settings) as server:
        error = largest_error(server, model)
    print("largest error:", error)
    assert error < TOLERANCES[dtype]
    log = server.log.read_text()
    assert bool(re.search("graph replay is active|Replaying aclgraph", log)) != ("--enforce-eager" in options)
    return log


@pytest.mark.parametrize("case", CASES)
def test_answers_are_those_of_the_cpu(tmp_path, case):
    run_case(tmp_path, *CASES[case])


def test_check_mode_finds_only_what_vllm_does_as_it_starts(tmp_path):
    rules = (Path(__file__).parents[2] / "examples/vllm.supp").read_text()
    # One known finding is left in, which shows that the engine is being checked.
    (tmp_path / "rules").write_text(rules.replace("uninitialized:capture_model", ""))
    settings = {"FOOTHILL_CHECK": "1", "FOOTHILL_SUPPRESS": str(tmp_path / "rules"), "TASK_QUEUE_ENABLE": "0"}
    errors = re.findall(r"foothill: error.*\n(?:  .*\n)+", run_case(tmp_path, "Qwen3", torch.bfloat16, **settings))
    assert errors
    assert all("[uninitialized]" in error and "in capture_model" in error for error in errors), errors


def test_a_killed_worker_ends_the_server_with_an_error(tmp_path):
    make_model(tmp_path / "model", "Qwen3", torch.bfloat16)
    with serve(str(tmp_path / "model"), tmp_path, *SMALL, TWO_DEVICES, FOOTHILL_DEVICES="2") as server:
        worker = next(process for process in server.processes() if "Worker_TP1" in process.cmdline()[0])
        with ThreadPoolExecutor() as clients:
            request = clients.submit(server.complete, [[1, 2, 3]] * 200, 380)
            time.sleep(2)
            worker.kill()
            with pytest.raises(urllib.error.HTTPError, match="500"):
                request.result(120)
        server.process.wait(120)
        assert "died unexpectedly" in server.log.read_text()
