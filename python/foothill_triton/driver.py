"""What Triton asks of a device. The device and the stream are PyTorch's current ones, or without it AscendCL's."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from . import library

# The unified buffer of Atlas A2 and A3. Kernels size their blocks by it.
_BUFFER_BYTES = 192 * 1024
_TUNING_SECONDS = 0.01
_LEAST_TUNING_RUNS = 2


class _Utilities:
    @staticmethod
    def get_device_properties(device: Any) -> dict[str, int]:
        cubes, vectors = library.core_counts()
        return {"num_aicore": cubes, "num_vectorcore": vectors, "max_shared_mem": _BUFFER_BYTES}

    @staticmethod
    def load_binary(name: str, code: bytes, shared: int, device: int) -> tuple[str, int, int, int, int]:
        """The launcher has loaded it. These are a module, a function, registers, spills and the most threads."""
        return name, 0, 0, 0, sys.maxsize


class NPUDriver(DriverBase):
    def __init__(self) -> None:
        from .launcher import Launcher

        super().__init__()
        self.utils = _Utilities()
        self.launcher_cls = Launcher

    @classmethod
    def is_active(cls) -> bool:
        """A shell that is set up for Foothill can still run a GPU's programs."""
        from triton.backends import backends

        return not any(backends[name].driver.is_active() for name in ("nvidia", "amd") if name in backends)

    def get_current_target(self) -> Any:
        import acl

        return GPUTarget("npu", acl.get_soc_name(), 0)

    def get_current_device(self) -> int:
        if (plug_in := sys.modules.get("torch_npu")) is not None:
            return int(plug_in.npu.current_device())
        import acl

        device, status = acl.rt.get_device()
        library.check(status)
        return device

    def get_current_stream(self, device: int) -> int:
        plug_in = sys.modules.get("torch_npu")
        return int(plug_in._C._npu_getCurrentRawStream(device)) if plug_in is not None else 0

    def map_python_to_cpp_type(self, kind: str) -> str:
        if kind.startswith("*"):
            return "void*"
        if kind.startswith(("fp", "bf", "f")):
            return "double"
        return f"{'u' if kind.startswith('u') else ''}int{max(int(kind[1:]), 8)}_t"

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return self._time

    def _time(self, call: Callable[[], Any], *, quantiles: Sequence[float], **options: Any) -> list[float]:
        """In milliseconds. It is brief, since what is best here says nothing of a card."""
        import acl

        def run() -> float:
            start = time.perf_counter()
            call()
            library.check(acl.rt.synchronize_stream(self.get_current_stream(self.get_current_device())))
            return time.perf_counter() - start

        run()
        times: list[float] = []
        while len(times) < _LEAST_TUNING_RUNS or sum(times) < _TUNING_SECONDS:
            times.append(run())
        return [1000 * sorted(times)[round(quantile * (len(times) - 1))] for quantile in quantiles]

    # The rest serve triton.testing and PyTorch.

    def get_device_interface(self) -> Any:
        import torch_npu

        return torch_npu.npu

    def set_current_device(self, device: int) -> None:
        self.get_device_interface().set_device(device)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("npu", self.get_device_interface().current_device())

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(64 << 20, dtype=torch.uint8, device=self.get_active_torch_device())

    def clear_cache(self, cache: Any) -> None:
        cache.zero_()
