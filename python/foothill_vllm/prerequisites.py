"""What an environment must have before vLLM can be installed in it."""

from __future__ import annotations

import shlex
import sys

from .environment import folder_of, pip_command, torch_is_for_cuda, version_of, vllm_is_for_a_device
from .pairs import PAIRS, Pair, pair_for, same_release


class Unmet(Exception):
    def __init__(self, fact: str, remedy: str) -> None:
        super().__init__(fact)
        self.remedy = remedy


def _torchvision(pair: Pair) -> str:
    return f"torchvision={pair.torchvision}=cpu*"


def _new_environment(pair: Pair) -> str:
    packages = shlex.join(["python=3.12", "pip", "pyyaml", f"pytorch-cpu={pair.torch}=cpu_mkl*", _torchvision(pair)])
    # Some releases of torch_npu ask for a version of torch that ends in "+cpu", and conda-forge's does not.
    return (
        f"micromamba create -n vllm -c conda-forge {packages} && micromamba activate vllm && "
        f"pip install --no-deps torch_npu=={pair.torch}"
    )


def pair_to_install() -> Pair:
    """The pair for this environment's torch_npu. Raises Unmet if the environment is not ready for it."""
    torch_npu = version_of("torch_npu")
    pair = pair_for(torch_npu)
    if not pair:
        releases = " or ".join(pair.torch for pair in PAIRS)
        found = f"torch_npu {torch_npu}" if torch_npu else "no torch_npu"
        raise Unmet(f"{sys.executable} has {found}, and vLLM needs {releases}", _new_environment(PAIRS[0]))
    if sys.version_info < pair.oldest_python:
        raise Unmet(
            "vLLM {} needs Python {}.{} or later".format(pair.vllm, *pair.oldest_python), _new_environment(pair)
        )
    if not same_release(version_of("torch"), pair.torch) or torch_is_for_cuda():
        raise Unmet(f"torch_npu {torch_npu} needs the CPU build of torch {pair.torch}", _new_environment(pair))
    # PyPI's is built for PyPI's torch, so pip cannot supply it.
    if not same_release(version_of("torchvision"), pair.torchvision):
        fact = f"vLLM needs the CPU build of torchvision {pair.torchvision}"
        raise Unmet(
            fact, shlex.join(["micromamba", "install", "-p", sys.prefix, "-c", "conda-forge", _torchvision(pair)])
        )
    if not folder_of("pip"):
        raise Unmet(f"{sys.executable} has no pip", shlex.join([sys.executable, "-m", "ensurepip"]))
    if version_of("triton-ascend"):
        fact = "triton-ascend compiles kernels for a card, and lies where Triton must go"
        raise Unmet(fact, pip_command("uninstall", "triton-ascend", "triton"))
    if version_of("vllm") and vllm_is_for_a_device():
        raise Unmet(f"vLLM {version_of('vllm')} is a build for another device", pip_command("uninstall", "vllm"))
    return pair
