"""The releases of vLLM and its Ascend plug-in that work together on Foothill."""

from __future__ import annotations

from typing import NamedTuple


class Pair(NamedTuple):
    plug_in: str
    vllm: str
    torch: str  # and torch_npu
    torchvision: str
    oldest_python: tuple[int, int]
    # The part of the plug-in's own requirements that it needs here. The rest is for a card, or for building it.
    requirements: tuple[str, ...]
    needed_option: str = ""  # of `vllm serve`


_ALWAYS = ("triton==3.6.*", "decorator", "msgpack", "numba", "pandas", "scipy")

# The first is the one to recommend.
PAIRS = (
    Pair(
        plug_in="0.35.0rc1",
        vllm="0.35.0",
        torch="2.13.0",
        torchvision="0.28.0",
        oldest_python=(3, 11),
        requirements=(*_ALWAYS, "transformers==5.19.0", "concurrent-log-handler"),
    ),
    Pair(
        plug_in="0.23.0",
        vllm="0.23.0",
        torch="2.10.0",
        torchvision="0.25.0",
        oldest_python=(3, 10),
        requirements=(*_ALWAYS, "transformers==5.5.4", "fastapi<0.124"),
        needed_option="--enforce-eager",
    ),
)


def same_release(version: str | None, other: str) -> bool:
    """As 2.13.1+cpu and 2.13.0 are."""
    return version is not None and version.split(".")[:2] == other.split(".")[:2]


def pair_for(torch_npu: str | None) -> Pair | None:
    return next((pair for pair in PAIRS if same_release(torch_npu, pair.torch)), None)
