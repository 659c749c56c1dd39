"""Conversions between Python's bytes and addresses in host memory."""

import ctypes


def bytes_to_ptr(data: bytes) -> int:
    """The address of the object's own bytes, which is good for as long as the caller keeps the object."""
    if not isinstance(data, bytes):
        raise TypeError(f"data is {type(data).__name__}, but it must be bytes")
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def ptr_to_bytes(ptr: int, size: int) -> bytes:
    """A copy of host memory."""
    if ptr == 0 or size < 0:
        raise ValueError(f"ptr is {ptr:#x} and size is {size}, which name no memory")
    return bytes((ctypes.c_char * size).from_address(ptr))
