"""The calls into Foothill's runtime."""

import ctypes
import functools
import json
import os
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


def _describe_target() -> tuple[str, bool]:
    name, checks = ctypes.c_char_p(), ctypes.c_bool()
    check(_core().foothill_describe_target(ctypes.byref(name), ctypes.byref(checks)))
    return (name.value or b"").decode(), checks.value


@functools.cache
def simd() -> str:
    return _describe_target()[0]


def is_checking() -> bool:
    return _describe_target()[1]


@functools.cache
def core_counts() -> tuple[int, int]:
    """Of cube and vector cores. All devices are alike."""
    counts = ctypes.c_int64(), ctypes.c_int64()
    for kind, count in enumerate(counts):
        check(ctypes.CDLL("libascendcl.so").aclGetDeviceCapability(0, kind, ctypes.byref(count)))
    return counts[0].value, counts[1].value


def load_kernel(path: str, description: dict[str, Any]) -> int:
    kernel = ctypes.c_size_t()
    check(_core().foothill_load_kernel(os.fsencode(path), json.dumps(description).encode(), ctypes.byref(kernel)))
    return kernel.value


def launch_function() -> Any:
    function = _core().foothill_launch_kernel
    function.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p]
    return function
