"""The calls into Foothill's runtime."""

import ctypes
import functools
import json
from dataclasses import dataclass
from typing import Any


@functools.cache
def _core() -> ctypes.CDLL:
    # For a processor that lacks an instruction, compiled code calls these.
    for name in "libm.so.6", "libgcc_s.so.1":
        ctypes.CDLL(name, ctypes.RTLD_GLOBAL)
    return ctypes.CDLL("libfoothill_core.so")


def check(status: int) -> None:
    if status != 0:
        import acl

        raise RuntimeError(acl.get_recent_err_msg())


@dataclass(frozen=True)
class Target:
    simd: str
    soc: str
    check: bool


@functools.cache
def target() -> Target:
    text = ctypes.create_string_buffer(1024)
    check(_core().foothill_describe_target(text, ctypes.c_size_t(len(text))))
    return Target(**json.loads(text.value))


def load_kernel(path: bytes) -> int:
    kernel = ctypes.c_size_t()
    check(_core().foothill_load_kernel(path, ctypes.byref(kernel)))
    return kernel.value


def launch_function() -> Any:
    function = _core().foothill_launch_kernel
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p]
    return function
