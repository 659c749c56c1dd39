"""What the plug-in does with the runtime: sharing between processes, host memory, and its profiler."""

import csv
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
import torch
import torch_npu
from torch_npu import profiler


@pytest.mark.parametrize("expandable", [False, True])
def test_a_child_works_on_a_shared_tensor_between_two_events(expandable):
    settings = os.environ | {"PYTORCH_NPU_ALLOC_CONF": f"expandable_segments:{expandable}"}
    job = [sys.executable, "-B", Path(__file__).with_name("sharing_job.py")]
    subprocess.run(job, env=settings, timeout=300, check=True)


def test_operators_work_in_swapped_memory():
    swapped = torch_npu.empty_with_swapped_memory([1000], dtype=torch.float32, device="npu:0").fill_(2)
    assert (swapped * 3).sum().item() == 6000


def test_the_plug_ins_profiler_ties_each_task_to_the_call_that_queued_it(tmp_path):
    x = torch.ones(64, 64, device="npu")
    activities = [profiler.ProfilerActivity.CPU, profiler.ProfilerActivity.NPU]
    schedule = profiler.schedule(wait=0, warmup=1, active=2)
    handler = profiler.tensorboard_trace_handler(str(tmp_path))
    with profiler.profile(activities=activities, schedule=schedule, on_trace_ready=handler) as profile:
        for _ in range(3):
            (x @ x).relu().cpu()
            profile.step()

    [output] = tmp_path.glob("*/ASCEND_PROFILER_OUTPUT")
    with (output / "kernel_details.csv").open() as table:
        kernels = [(row["Step Id"], row["Name"]) for row in csv.DictReader(table)]
    assert kernels == [(step, name) for step in "12" for name in ("aclnnMatmul", "aclnnRelu")]
    with (output / "step_trace_time.csv").open() as table:
        assert [float(row["Computing"]) > 0 for row in csv.DictReader(table)] == [True, True]

    events = json.loads((output / "trace_view.json").read_text())
    names = {
        (event["pid"], event["tid"], Decimal(event["ts"])): event["name"] for event in events if event["ph"] == "X"
    }
    arrows = {}
    for event in events:
        if event["name"] == "torch_to_npu":
            arrows.setdefault(event["id"], []).append(names[event["pid"], event["tid"], Decimal(event["ts"])])
    assert list(arrows.values()).count(["aclnnMatmul", "aclnnMatmul"]) == 2
