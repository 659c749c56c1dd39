"""What Foothill changes in Triton as that is imported. docs/triton.md lists it."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any


class _ExtraFinder:
    """Has Triton find `cann` in triton.language.extra, where an in-tree back end would have put it."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "triton.language.extra" else None
        if spec is not None and spec.submodule_search_locations is not None:
            spec.submodule_search_locations.append(str(Path(__file__).parent / "extra"))
        return spec


def add_ascend_modules() -> None:
    sys.modules["triton.backends"].__path__.append(str(Path(__file__).parent / "backends"))
    sys.meta_path.insert(0, _ExtraFinder)
    # Without this, torch_npu's Inductor quietly generates other kernels than it does for a card.
    bindings = sys.modules["triton._C.libtriton.ascend"] = ModuleType("triton._C.libtriton.ascend")
    vars(bindings).update(ir=SimpleNamespace(load_dialects=lambda context: None))


def rule_out_cuda() -> None:
    """Triton wants one active driver, and torch_npu's transfer_to_npu makes torch.cuda seem available."""
    from triton.backends.nvidia.driver import CudaDriver

    is_active = CudaDriver.is_active
    CudaDriver.is_active = staticmethod(lambda: is_active() and "torch_npu" not in sys.modules)
