"""The stages by which Triton compiles a kernel for `npu`: its own intermediate form, LLVM's, and a shared object."""

import functools
import hashlib
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
from triton.backends.compiler import BaseBackend

from . import IS_SUPPORTED, TRITON_RELEASE, library
from .options import NPUOptions


@functools.cache
def _source_hash() -> str:
    files = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class NPUBackend(BaseBackend):
    binary_ext = "so"
    supports_native_tensor_specialization = False

    def __init__(self, target: Any) -> None:
        if not IS_SUPPORTED:
            raise RuntimeError(
                f"Foothill runs kernels with Triton {TRITON_RELEASE}, but this is {triton.__version__}: "
                f"pip install 'triton=={TRITON_RELEASE}.*'"
            )
        from . import dialect

        super().__init__(target)
        dialect.teach_triton()

    @staticmethod
    def supports_target(target: Any) -> bool:
        return bool(target.backend == "npu")

    def hash(self) -> str:
        return f"{_source_hash()}-{library.simd()}"

    def parse_options(self, options: dict[str, Any]) -> NPUOptions:
        known = {name: options[name] for name in NPUOptions.__dataclass_fields__ if options.get(name) is not None}
        # Without `debug` the front end would build each test for overflow, and then drop its assertion.
        known["sanitize_overflow"] = bool(known.get("debug") and known.get("sanitize_overflow", True))
        return NPUOptions(**{"arch": self.target.arch, **known})

    @staticmethod
    def get_tensor_specialization(argument: Any, **options: Any) -> str:
        """Alignment makes no difference to the code, so it is no reason to compile again."""
        return ""

    def load_dialects(self, context: Any) -> None:
        pass

    def get_codegen_implementation(self, options: NPUOptions) -> dict[str, Any]:
        return {"min_dot_size": lambda left, right: (1, 1, 1)}

    def get_module_map(self) -> dict[str, ModuleType]:
        from triton.language.extra.cann import libdevice

        return {"triton.language.extra.libdevice": libdevice}

    def pack_metadata(self, metadata: Any) -> tuple[()]:
        return ()

    def add_stages(self, stages: dict[str, Any], options: NPUOptions, language: Any) -> None:
        from .codegen.kernel import write_llvm
        from .codegen.machine import Machine
        from .ttir.passes import prepare
        from .ttir.reader import read_module

        if language.name != "TRITON":
            raise ValueError(f"{language.name.capitalize()} kernels are not supported on npu")
        machine = Machine.with_simd(library.simd())

        def to_llvm(module: Any, metadata: dict[str, Any]) -> str:
            kernel = prepare(*read_module(module), fuses=options.enable_fp_fusion)
            text, description = write_llvm(kernel, machine)
            metadata.update(name=kernel.name, description=description, shared=0, cluster_dims=(1, 1, 1))
            return text

        stages["ttir"] = lambda module, metadata: module
        stages["llir"] = to_llvm
        stages["so"] = lambda text, metadata: machine.shared_object(text)
