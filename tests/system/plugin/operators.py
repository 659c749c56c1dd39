"""A small library of operator calls. portability.sh installs it as a package, and calls it from a user's programs."""

import ctypes
from ctypes import byref, c_float, c_int64, c_size_t, c_uint64, c_void_p

FLOAT, FLOAT16, INT32, INT64, STRING = 0, 1, 3, 9, 13
ND = 2

acl, opapi = ctypes.CDLL("libascendcl.so"), ctypes.CDLL("libopapi.so")
for maker in opapi.aclCreateTensor, opapi.aclCreateScalar, opapi.aclCreateTensorList:
    maker.restype = c_void_p
assert acl.aclrtSetDevice(0) == 0


def allocate():
    memory, size = c_void_p(), c_size_t(4096)
    assert acl.aclrtMalloc(byref(memory), size, 0) == 0 and acl.aclrtMemset(memory, size, 0, size) == 0
    return memory


SOURCE, TARGET, WORKSPACE = allocate(), allocate(), allocate()


def tensor(memory, dtype=FLOAT, count=4, stride=1, offset=0, stored=512):
    one = c_uint64(1)
    shape, strides, storage = (byref(c_int64(number)) for number in (count, stride, stored))
    return c_void_p(opapi.aclCreateTensor(shape, one, dtype, strides, c_int64(offset), ND, storage, one, memory))


def two():
    return c_void_p(opapi.aclCreateScalar(byref(c_float(2)), FLOAT))


def call(name, *arguments, workspace=WORKSPACE):
    """Returns the status of the phase that refuses the call, or 0."""
    size, executor = c_uint64(), c_void_p()
    status = getattr(opapi, f"aclnn{name}GetWorkspaceSize")(*arguments, byref(size), byref(executor))
    return status or getattr(opapi, f"aclnn{name}")(workspace, size, executor, None) or acl.aclrtSynchronizeDevice()


def muls(count=4, stored=512):
    assert call("Muls", tensor(SOURCE, count=count, stored=stored), two(), tensor(TARGET, count=count)) == 0


def muls_that_overlaps():
    assert call("Muls", tensor(SOURCE), two(), tensor(SOURCE, offset=1)) == 0


def muls_with_two_doubts():
    assert call("Muls", tensor(SOURCE, stored=3), two(), tensor(SOURCE, offset=1)) == 0


def refused_calls():
    assert call("Muls", tensor(SOURCE, STRING), two(), tensor(TARGET)) != 0
    assert call("Divs", tensor(SOURCE), two(), tensor(TARGET), workspace=None) != 0


def add(dtype=FLOAT, other=FLOAT):
    alpha = c_void_p(opapi.aclCreateScalar(byref(c_int64(1)), INT64))
    assert call("Add", tensor(SOURCE, dtype), tensor(SOURCE, other), alpha, tensor(TARGET)) == 0


def foreach_add(stride, length=1, stored=512):
    def listed(memory, **layout):
        members = (c_void_p * length)(*(tensor(memory, offset=8 * m, **layout) for m in range(length)))
        return c_void_p(opapi.aclCreateTensorList(members, c_uint64(length)))

    x1, x2, out = listed(SOURCE, stride=stride, stored=stored), listed(SOURCE), listed(TARGET)
    assert call("ForeachAddListV2", x1, x2, two(), out) == 0
