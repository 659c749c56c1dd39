"""Check mode under PyTorch's plug-in: quiet on real training, loud on an early read, and true to the user's lines."""

import subprocess
import sys

TRAINING = """
import sys, torch, torch_npu
from torch import distributed, nn

rank = int(sys.argv[2])
torch.npu.set_device(rank)
distributed.init_process_group("hccl", f"file://{sys.argv[1]}", rank=rank, world_size=2)
layers = nn.Conv2d(3, 2, 3), nn.MaxPool2d(2), nn.Flatten(2), nn.TransformerEncoderLayer(16, 2, 16, batch_first=True)
model = nn.parallel.DistributedDataParallel(nn.Sequential(*layers).npu())
for kind in torch.optim.SGD, torch.optim.Adam, torch.optim.AdamW:
    model(torch.randn(2, 3, 10, 10).npu()).square().mean().backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
    kind(model.parameters(), foreach=True).step()
parts = [torch.empty(1 << 20, device="npu") for _ in range(2)]
distributed.all_gather(parts, torch.ones(1 << 20, device="npu"))
assert sum(parts).mean().item() == 2
# The plug-in runs this on the CPU.
torch.hypot(*parts, out=torch.empty(1 << 23, device="npu")[: 1 << 20])
"""

EARLY_READ = """import torch, torch_npu
fetched = torch.arange(3.0).npu().to("cpu", non_blocking=True)
fetched.tolist()
torch.npu.synchronize()
assert fetched.tolist() == [0, 1, 2]
"""

GELU = """import torch.utils.checkpoint, torch_npu
x = torch.ones(4).npu().requires_grad_()
total = torch.nn.GELU()(x).sum()
total.backward()
torch.utils.checkpoint.checkpoint(torch.nn.GELU(), x, use_reentrant=True).sum().backward()
torch.utils.checkpoint.checkpoint(torch.nn.GELU(), x, use_reentrant=True).sum().backward()
torch.npu.synchronize()
"""

PROFILE = """foothill-profile: 1
chip: Ascend910B3
toolkit: 8.0
operator,type,outcome,code,values,message
aclnnGelu,FLOAT,ran,0,differ,
aclnnGeluBackward,FLOAT,ran,0,differ,
"""


def start_checked(*arguments):
    command = ["timeout", "300", "foothill", "check", "--devices", "2", "--", sys.executable, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_data_parallel_training_has_no_finding(tmp_path):
    for rank in [start_checked("-c", TRAINING, tmp_path / "store", number) for number in "01"]:
        report = rank.communicate()[1]
        assert rank.returncode == 0 and "0 errors, 0 warnings" in report, report


def test_a_read_before_the_wait_is_found_at_its_line():
    # As under pytest, faults are then handled on a small stack.
    report = start_checked("-X", "faulthandler", "-c", EARLY_READ).communicate()[1]
    assert "the host touched it at\n    <string>:3 " in report and "summary: 1 error," in report, report
    assert "Traceback" not in report, report


def test_the_portability_report_has_the_users_lines_from_the_plug_ins_threads(tmp_path, monkeypatch):
    (tmp_path / "profile").write_text(PROFILE)
    monkeypatch.setenv("FOOTHILL_PROFILE", str(tmp_path / "profile"))
    monkeypatch.setenv("TASK_QUEUE_ENABLE", "1")
    report = start_checked("-c", GELU).communicate()[1]
    assert "aclnnGelu (FLOAT) at <string>:3, " in report, report
    assert "aclnnGeluBackward (FLOAT) near <string>:4, near <string>:5, near <string>:6\n" in report, report
