"""Calls an operator from one rank, with NumPy's arrays as tensors. Every rank draws the same numbers."""

import ctypes as c

import numpy as np
from rank import acl, hccl, numbers, ok, u64

opapi = c.CDLL("libopapi.so")
opapi.aclCreateTensor.restype = opapi.aclCreateIntArray.restype = c.c_void_p
TYPES = {
    "float32": 0,
    "float16": 1,
    "int8": 2,
    "int32": 3,
    "int64": 9,
    "bool": 12,
    "uint16": 27,
}  # the last holds BFLOAT16
INVALID = 161002
random = np.random.default_rng(1)


def allocated(size):
    address = c.c_void_p()
    ok(acl.aclrtMalloc(c.byref(address), u64(max(size, 1)), 0))
    return address


class Tensor:
    def __init__(self, values):
        self.host = np.array(values, order="C")
        self.address, self.bytes = allocated(self.host.nbytes), u64(self.host.nbytes)
        if self.host.size:
            ok(acl.aclrtMemcpy(self.address, self.bytes, self.host.ctypes, self.bytes, 1))
        shape, rank, type = numbers(self.host.shape), u64(self.host.ndim), TYPES[self.host.dtype.name]
        strides = numbers([stride // self.host.itemsize for stride in self.host.strides])
        handle = opapi.aclCreateTensor(shape, rank, type, strides, u64(0), 2, shape, rank, self.address)
        self._as_parameter_ = c.c_void_p(handle)

    def read(self):
        if self.host.size:
            ok(acl.aclrtMemcpy(self.host.ctypes, self.bytes, self.address, self.bytes, 2))
        return self.host


class Expect(Tensor):
    """An output, and the exact values that it must hold after one rounding."""

    def __init__(self, values, type="float16"):
        self.expected = brief(values) if type == "uint16" else values.astype(type)
        super().__init__(np.full_like(self.expected, 77))


def brief(values):
    bits = values.astype("float32").view("uint32")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype("uint16")


def widened(bits):
    return (bits.astype("uint32") << 16).view("float32").astype(float)


def whole(*shape, type="float16"):
    """Sums of their products are exact in FLOAT, but many are not in 16 bits."""
    return random.integers(-20, 21, shape).astype(type)


def powers(*shape, type="float32"):
    return (2.0 ** random.integers(-3, 1, shape)).astype(type)


def times(x, y):
    return x.astype(float) @ y.astype(float)


def passed(argument):
    if isinstance(argument, np.ndarray):
        return Tensor(argument)
    if isinstance(argument, list):
        return c.c_void_p(opapi.aclCreateIntArray(numbers(argument), u64(len(argument))))
    return c.c_int64(argument) if isinstance(argument, int) else argument


def plan(name, *arguments):
    """The status, and the arguments of phase two but for its stream."""
    size, executor = u64(), c.c_void_p()
    status = getattr(opapi, f"aclnn{name}GetWorkspaceSize")(*map(passed, arguments), c.byref(size), c.byref(executor))
    return status, None if status else (allocated(size.value), size, executor)


def queue(me, name, *arguments):
    status, launch = plan(name, *arguments)
    ok(status)
    return getattr(opapi, "aclnn" + name)(*launch, me.stream)


def check(me, name, *arguments):
    ok(queue(me, name, *arguments))
    ok(me.wait())
    for output in arguments:
        if isinstance(output, Expect):
            np.testing.assert_array_equal(output.read(), output.expected, name)


def join(me):
    ok(me.join())
    name = c.create_string_buffer(128)
    ok(hccl.HcclGetCommName(me.comm, name))
    return name.value


def named_subgroup(me, name, ranks):
    config, comm = c.create_string_buffer(160), c.c_void_p()
    config.raw = bytes(u64(160)).ljust(24, b"\0") + b"\xff" * 8 + name
    members = (c.c_uint32 * len(ranks))(*ranks)
    place = ranks.index(me.rank)
    ok(hccl.HcclCreateSubCommConfig(c.byref(me.comm), len(ranks), members, u64(1), place, config, c.byref(comm)))
    return comm
