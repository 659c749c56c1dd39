"""Arrays in device memory, for kernels that run without PyTorch."""

import acl
import numpy as np
import triton.language as tl

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
TYPES = {
    "bool": tl.int1,
    **{name: getattr(tl, name) for name in "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()},
    **{name: getattr(tl, name) for name in "float16 float32 float64".split()},
}


def check(status):
    if status != 0:
        raise RuntimeError(acl.get_recent_err_msg())


def made(result):
    value, status = result
    check(status)
    return value


def synchronize():
    check(acl.rt.synchronize_device())


class Array:
    """A block of its own, with a copy of the values. `dtype` reinterprets them, as NumPy has no bfloat16."""

    def __init__(self, values, dtype=None):
        self._host = np.ascontiguousarray(values)
        self.dtype = dtype or TYPES[self._host.dtype.name]
        self.address = made(acl.rt.malloc(self._host.nbytes, 0))
        check(acl.rt.memcpy(self.address, self._host.nbytes, self._host.ctypes.data, self._host.nbytes, HOST_TO_DEVICE))

    def data_ptr(self):
        return self.address

    def numpy(self):
        synchronize()
        values = np.empty_like(self._host)
        check(acl.rt.memcpy(values.ctypes.data, values.nbytes, self.address, values.nbytes, DEVICE_TO_HOST))
        return values


def zeros(shape, dtype=np.float32):
    return Array(np.zeros(shape, dtype))


def to_bfloat16(values):
    """The bits of the nearest, with ties to even."""
    bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
    return ((bits + 0x7FFF + (bits >> np.uint64(16) & np.uint64(1))) >> np.uint64(16)).astype(np.uint16)


def from_bfloat16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)
