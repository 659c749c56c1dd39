"""What `foothill doctor` says of vLLM. It prints one line for each finding: a verdict, a fact and a remedy, by tabs."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Iterator

from .environment import folder_of, pip_command, version_of, vllm_is_for_a_device
from .pairs import PAIRS, same_release
from .vendor_files import Reason, reason_to_leave_out

_INSTALL = shlex.join(["foothill", "install", "vllm", "--python", sys.executable])


def judge_versions() -> tuple[str, ...]:
    vllm, plug_in, torch_npu = map(version_of, ("vllm", "vllm-ascend", "torch_npu"))
    if not plug_in:
        found = f"vLLM {vllm}, but not its Ascend plug-in" if vllm else "no vLLM"
        return "note", f"{sys.executable} has {found}. To serve models: {_INSTALL}"
    if not vllm:
        return "problem", f"vllm-ascend {plug_in} is installed, but vLLM is not", _INSTALL
    if vllm_is_for_a_device():
        remedy = f"{pip_command('uninstall', 'vllm')} && {_INSTALL}"
        return "problem", f"vLLM {vllm} is a build for another device", remedy
    both = f"vLLM {vllm} and vllm-ascend {plug_in}"
    pair = next((pair for pair in PAIRS if pair.plug_in == plug_in), None)
    if not pair:
        known = " and ".join(pair.plug_in for pair in PAIRS)
        return "note", f"{both} have not been tried on Foothill, as vllm-ascend {known} have. For those: {_INSTALL}"
    # A build from a checkout ends in "+empty".
    if vllm.partition("+")[0] != pair.vllm:
        return "problem", f"{both} do not pair: that plug-in is for vLLM {pair.vllm}", _INSTALL
    if not same_release(torch_npu, pair.torch):
        return "problem", f"{both} are for torch_npu {pair.torch}, but there is {torch_npu or 'none'}", _INSTALL
    return "ok", f"{both} are a pair that works" + (f", with {pair.needed_option}" if pair.needed_option else "")


def vendor_files_in(folder: Path) -> Iterator[Path]:
    for file in filter(Path.is_file, folder.rglob("*")):
        # An installed package has other files too, such as Python's caches.
        if reason_to_leave_out(file.relative_to(folder.parent), file.read_bytes) not in (None, Reason.OTHER):
            yield file


def main() -> None:
    print(*judge_versions(), sep="\t")
    folder = folder_of("vllm_ascend")
    files = sorted(vendor_files_in(folder)) if folder else []
    if files:
        fact = f"vllm_ascend holds {len(files)} of the vendor's files, which are for a card, such as {files[-1]}"
        print("problem", fact, _INSTALL, sep="\t")


if __name__ == "__main__":
    main()
