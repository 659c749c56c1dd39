"""The libraries of the build, through ctypes."""

import contextlib
import ctypes
import functools
import os
from ctypes import c_int, c_int64, c_size_t, c_uint64, c_void_p
from unittest import mock

from .schema import BUILD, SCHEMA, is_pointer

OPAPI = BUILD / "lib64/libopapi.so"

NULL_POINTER, INVALID, BAD_INDEX = 161001, 161002, 507035
LEGACY_INVALID = 100000
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2

_BY_VALUE = {
    "bool": ctypes.c_bool,
    "int8_t": ctypes.c_int8,
    "int": c_int,
    "int64_t": c_int64,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "aclDataType": c_int,
}
_LIBRARIES = [ctypes.CDLL(BUILD / f"lib64/lib{name}.so") for name in ("ascendcl", "nnopbase", "opapi")]


def c_function(name, *parameters, result=c_int):
    function = next(library[name] for library in _LIBRARIES if hasattr(library, name))
    function.argtypes, function.restype = parameters, result
    return function


_recent_message = c_function("aclGetRecentErrMsg", result=ctypes.c_char_p)


class Failure(Exception):
    """A status other than 0."""

    def __init__(self, function, code):
        self.function, self.code, self.message = function, code, _recent_message().decode()
        super().__init__(f"{function} returned {code}: {self.message}")


def checked(name, *parameters):
    function = c_function(name, *parameters)

    def call(*arguments):
        if code := function(*arguments):
            raise Failure(name, code)

    return call


def creator(name, *parameters):
    function = c_function(name, *parameters, result=c_void_p)

    def call(*arguments):
        if (handle := function(*arguments)) is None:
            raise Failure(name, None)
        return handle

    return call


malloc = checked("aclrtMalloc", c_void_p, c_size_t, c_int)
free = checked("aclrtFree", c_void_p)
memcpy = checked("aclrtMemcpy", c_void_p, c_size_t, c_void_p, c_size_t, c_int)
synchronize_stream = checked("aclrtSynchronizeStream", c_void_p)
synchronize = functools.partial(synchronize_stream, None)
create_tensor = creator(
    "aclCreateTensor", c_void_p, c_uint64, c_int, c_void_p, c_int64, c_int, c_void_p, c_uint64, c_void_p
)
create_scalar = creator("aclCreateScalar", c_void_p, c_int)
create_int_array = creator("aclCreateIntArray", c_void_p, c_uint64)
create_bool_array = creator("aclCreateBoolArray", c_void_p, c_uint64)
create_float_array = creator("aclCreateFloatArray", c_void_p, c_uint64)
create_tensor_list = creator("aclCreateTensorList", c_void_p, c_uint64)
destroy = {
    kind: checked(f"aclDestroy{kind}", c_void_p)
    for kind in ("Tensor", "Scalar", "IntArray", "BoolArray", "FloatArray", "TensorList")
}
view_shape = checked("aclGetViewShape", c_void_p, c_void_p, c_void_p)
set_repeatable = checked("aclSetAclOpExecutorRepeatable", c_void_p)
destroy_executor = checked("aclDestroyAclOpExecutor", c_void_p)
set_tensor_address = checked("aclSetTensorAddr", c_void_p, c_size_t, c_void_p, c_void_p)
weight_size = checked("aclnnCalculateMatmulWeightSizeV2", c_void_p, c_int, c_void_p)


@functools.cache
def phases(operator, for_any_lengths=False):
    types = [c_void_p if is_pointer(each) else _BY_VALUE[each["c_type"]] for each in SCHEMA[operator]["parameters"]]
    function = SCHEMA[operator]["function"]
    return (
        checked(f"{function}Get{'Max' * for_any_lengths}WorkspaceSize", *types, c_void_p, c_void_p),
        checked(function, c_void_p, c_uint64, c_void_p, c_void_p),
    )


def start():
    checked("aclInit", c_void_p)(None)
    checked("aclrtSetDevice", c_int)(0)


def stop():
    checked("aclrtResetDevice", c_int)(0)
    checked("aclFinalize")()


@contextlib.contextmanager
def stream():
    handle = c_void_p()
    checked("aclrtCreateStream", c_void_p)(ctypes.byref(handle))
    try:
        yield handle
    finally:
        checked("aclrtDestroyStream", c_void_p)(handle)


@contextlib.contextmanager
def settings(**variables):
    """Restarts the runtime with these environment variables, and afterwards as it was."""
    stop()
    try:
        with mock.patch.dict(os.environ, variables):
            start()
            yield
    finally:
        stop()
        start()


def findings_in(printed):
    return [line for line in printed.splitlines() if line.startswith("foothill: ")]
