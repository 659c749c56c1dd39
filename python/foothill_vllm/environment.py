"""What this Python has installed. Nothing is imported to find out, since a bad set-up crashes."""

from __future__ import annotations

import re
import runpy
import shlex
import sys
from importlib import metadata, util
from pathlib import Path


def version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def folder_of(package: str) -> Path | None:
    spec = util.find_spec(package)
    return Path(spec.origin).parent if spec and spec.origin else None


def torch_is_for_cuda() -> bool:
    folder = folder_of("torch")
    return folder is not None and bool(runpy.run_path(str(folder / "version.py")).get("cuda"))


def vllm_is_for_a_device() -> bool:
    """Each build with kernels of its own is tied to one release of torch. The build for no device names none."""
    return any(re.match(r"torch\s*==", requirement) for requirement in metadata.requires("vllm") or [])


def pip_command(*arguments: str) -> str:
    """For the user to paste into a shell."""
    return shlex.join([sys.executable, "-m", "pip", *arguments])
