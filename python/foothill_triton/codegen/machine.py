"""Compiles and links LLVM's intermediate form with the LLVM inside Triton, so that no other compiler is needed."""

import functools
import platform
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from triton._C.libtriton import amd, ir, llvm

# The linker keeps its state in globals.
_linking = threading.Lock()


@dataclass(frozen=True)
class Machine:
    processor: str
    register_bytes: int  # of all the vector registers together

    @staticmethod
    def with_simd(simd: str) -> "Machine":
        if platform.machine() == "aarch64":
            return Machine("generic", 32 * 16)
        if simd in ("avx512", "amx"):
            return Machine("x86-64-v4", 32 * 64)
        return Machine("x86-64-v3", 16 * 32) if simd == "avx2" else Machine("x86-64", 16 * 16)

    def shared_object(self, text: str) -> bytes:
        return _shared_object(text, self.processor)


# Launch options, and whether an integer is a multiple of 16, make no difference to the text.
@functools.lru_cache(maxsize=256)
def _shared_object(text: str, processor: str) -> bytes:
    llvm.init_targets()
    with tempfile.TemporaryDirectory() as folder:
        source, compiled, linked = (Path(folder, name) for name in ("kernel.ll", "kernel.o", "kernel.so"))
        source.write_text(text)
        _require_well_formed(source)
        triple = f"{platform.machine()}-unknown-linux-gnu"
        compiled.write_bytes(llvm.translate_to_asm(text, triple, processor, "", [], False, True))
        # Despite its name this is LLVM's linker for any processor.
        with _linking:
            amd.link_hsaco(str(compiled), str(linked))
        return linked.read_bytes()


def _require_well_formed(source: Path) -> None:
    """translate_to_asm would end the process."""
    context, llvm_context = ir.context(), llvm.context()
    ir.load_dialects(context)
    empty = llvm.to_module(ir.builder(context).create_module(), llvm_context)
    try:
        llvm.link_extern_libs(empty, [str(source)])
    except ValueError:
        raise RuntimeError("the kernel's operands do not have the types that their operations need") from None
    finally:
        del empty  # before its context
