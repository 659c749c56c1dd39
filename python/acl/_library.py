"""Calls into libascendcl, in pyACL's conventions. Handles and addresses are integers, and the status comes last."""

import ctypes
from typing import Any, Optional, Tuple

library = ctypes.CDLL("libascendcl.so")


def call(name: str, *arguments: Any) -> int:
    """The arguments have their C types already."""
    return int(getattr(library, name)(*arguments))


def get(name: str, result_type: Any, *arguments: Any, first: bool = False) -> Tuple[int, int]:
    """For a call that stores one number or handle, through its last parameter or its first."""
    result = result_type()
    place = [ctypes.byref(result)]
    status = call(name, *(place + list(arguments) if first else list(arguments) + place))
    return result.value or 0, status


def get_text(name: str) -> Optional[str]:
    function = library[name]
    function.restype = ctypes.c_char_p
    return function().decode(errors="replace") or None
