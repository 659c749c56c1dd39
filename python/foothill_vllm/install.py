"""`foothill install vllm`: vLLM and the Python of its Ascend plug-in, into the environment that runs this."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .environment import version_of
from .pairs import Pair
from .prerequisites import Unmet, pair_to_install
from .wheel_filter import describe, filter_wheel

# vLLM's own list also has a CUDA build of torch, and tools for kernels that are not built here.
_BUILD_TOOLS = ("setuptools>=77.0.3,<81", "setuptools-scm>=8", "setuptools-rust>=1.9", "packaging>=24.2", "wheel")
# pip would replace these with PyPI's CUDA builds if a requirement asked for another version.
_KEPT = ("torch", "torchvision", "torch_npu")


def say(text: str) -> None:
    print(text, flush=True)


def pip(*arguments: str | Path, **variables: str) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", *map(str, arguments)]
    subprocess.run(command, env={**os.environ, **variables}, check=True)


def fetch_plug_in(pair: Pair, scratch: Path) -> Path:
    say(f"==> Fetching vllm-ascend {pair.plug_in}")
    pip("download", "--no-deps", "--only-binary=:all:", "--dest", scratch / "whole", f"vllm-ascend=={pair.plug_in}")
    (whole,) = (scratch / "whole").iterdir()
    filtered = scratch / whole.name
    left_out = filter_wheel(whole, filtered)
    say(f"Its Python is installed unchanged. These are left out:\n{describe(left_out)}")
    say("So are its pins of the vendor's packages, such as the compiler triton-ascend. Upstream's Triton serves.")
    return filtered


def build_vllm(pair: Pair, scratch: Path) -> Path:
    say(f"==> Building vLLM {pair.vllm} for no device, since its wheels are for CUDA")
    tools = scratch / "tools"
    pip("install", "--no-warn-conflicts", "--target", tools, *_BUILD_TOOLS)
    # pip's cache does not tell one device's build from another's.
    options = ("--no-deps", "--no-cache-dir", "--no-build-isolation", "--no-binary=vllm")
    pip(
        "wheel",
        *options,
        f"--wheel-dir={scratch / 'vllm'}",
        f"vllm=={pair.vllm}",
        PYTHONPATH=str(tools),
        TORCH_DEVICE_BACKEND_AUTOLOAD="0",
        VLLM_TARGET_DEVICE="empty",
        # It would add "+empty", and pip refuses a build whose version is not its archive's.
        VLLM_VERSION_OVERRIDE=pair.vllm,
    )
    (wheel,) = (scratch / "vllm").iterdir()
    return wheel


def install(pair: Pair, scratch: Path) -> None:
    plug_in = fetch_plug_in(pair, scratch)
    vllm = f"vllm=={pair.vllm}" if version_of("vllm") == pair.vllm else build_vllm(pair, scratch)
    say(f"==> Installing them and what they need in {sys.prefix}, keeping its PyTorch")
    constraints = scratch / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version_of(name)}\n" for name in _KEPT))
    pip("install", "--constraint", constraints, vllm, *pair.requirements)
    # Forcing it removes the vendor's files of an earlier, whole install.
    pip("install", "--no-deps", "--force-reinstall", plug_in)
    command = f"foothill run -- vllm serve MODEL {pair.needed_option}".strip()
    say(f"Installed vLLM {pair.vllm} and vllm-ascend {pair.plug_in}. Start it with: {command}")


def main() -> None:
    try:
        pair = pair_to_install()
        with TemporaryDirectory(prefix="foothill-vllm-") as scratch:
            install(pair, Path(scratch))
    except Unmet as unmet:
        sys.exit(f"foothill: {unmet}. Nothing was changed.\nfix: {unmet.remedy}")
    except subprocess.CalledProcessError as error:
        sys.exit(f"foothill: vLLM's install stopped, since this failed: {shlex.join(error.cmd)}")


if __name__ == "__main__":
    main()
