"""Legacy operators, through aclopCompileAndExecuteV2."""

import contextlib
import ctypes
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_uint8, c_void_p
from dataclasses import dataclass

import numpy as np

from .arrays import FORMATS, TYPES, Array, Result, array, encode
from .library import c_function, checked, creator
from .memory import View, dense

create_desc = creator("aclCreateTensorDesc", c_int, c_int, c_void_p, c_int)
destroy_desc = c_function("aclDestroyTensorDesc", c_void_p, result=None)
set_placement = checked("aclSetTensorPlaceMent", c_void_p, c_int)
get_dim = checked("aclGetTensorDescDimV2", c_void_p, c_size_t, c_void_p)
create_buffer = creator("aclCreateDataBuffer", c_void_p, c_size_t)
destroy_buffer = checked("aclDestroyDataBuffer", c_void_p)
create_attributes = creator("aclopCreateAttr")
destroy_attributes = c_function("aclopDestroyAttr", c_void_p, result=None)
_TENSORS = c_int, c_void_p, c_void_p
compile_and_execute = checked(
    "aclopCompileAndExecuteV2", c_char_p, *_TENSORS, *_TENSORS, c_void_p, c_int, c_int, c_char_p, c_void_p
)

_ELEMENTS = {"Bool": c_uint8, "Int": c_int64, "Float": c_float, "String": c_char_p, "DataType": c_int}
_KINDS = {
    "bool": "Bool",
    "float": "Float",
    "double": "Float",
    "aclScalar*": "Float",
    "char*": "String",
    "aclDataType": "DataType",
    "aclBoolArray*": "ListBool",
    "aclIntArray*": "ListInt",
    "aclFloatArray*": "ListFloat",
}


@dataclass
class on_host:  # noqa: N801
    """An input in host memory."""

    array: Array


def dense_rows(x):
    return dense(x.but(innermost=None))


def _set_attribute(attributes, name, c_type, value):
    kind = _KINDS.get(c_type, "Int")
    element = _ELEMENTS[kind.removeprefix("List")]
    if kind.startswith("List"):
        setter = checked(f"aclopSetAttr{kind}", c_void_p, c_char_p, c_int, c_void_p)
        return setter(attributes, name.encode(), len(value), (element * len(value))(*value))
    if isinstance(value, str):
        value = TYPES[value][0] if kind == "DataType" else value.encode()
    elif isinstance(value, Array):
        value = float(value.values)
    return checked(f"aclopSetAttr{kind}", c_void_p, c_char_p, element)(attributes, name.encode(), value)


def _describe(x, cleanup):
    """A descriptor and a buffer for a View, an Array in host memory, or None."""
    if x is None:
        desc, buffer = create_desc(-1, 0, None, -1), create_buffer(None, 0)
    else:
        whole = x.array if isinstance(x, View) else x
        desc = create_desc(
            TYPES[whole.type][0], whole.rank, (c_int64 * whole.rank)(*whole.shape), FORMATS[whole.format]
        )
        if isinstance(x, View):
            buffer = create_buffer(x.address, x.end - x.shift)
        else:
            stored = np.array(encode(x.values, x.type), order="C")
            cleanup.callback(stored.fill, 0)
            buffer = create_buffer(stored.ctypes.data, stored.nbytes)
            set_placement(desc, 1 if x.rank else 2)
    cleanup.callback(destroy_desc, desc)
    cleanup.callback(destroy_buffer, buffer)
    return desc, buffer


def _constant(value, c_type):
    if value is None or isinstance(value, Array):
        return value
    return array(value, "DOUBLE" if "Float" in _KINDS.get(c_type, "") else "INT64")


def _shape_in(desc, rank):
    size = c_int64()
    return tuple(get_dim(desc, axis, ctypes.byref(size)) or size.value for axis in range(rank))


def execute_call(call):
    """Returns the shapes of the outputs, as the call left them."""
    inputs, outputs = [], []
    with contextlib.ExitStack() as cleanup:
        attributes = create_attributes()
        cleanup.callback(destroy_attributes, attributes)
        for name, value in call.arguments.items():
            parameter = call.parameters[name]
            if parameter["constant"]:
                inputs.append(_constant(value, parameter["c_type"]))
            elif parameter["c_type"].startswith("aclTensor"):
                labels = [f"{name}[{i}]" for i in range(len(value))] if isinstance(value, list) else [name]
                views = [call.views.get(label) for label in labels]
                inputs += views * parameter["read"]
                outputs += views * parameter["written"]
            elif value is not None:
                _set_attribute(attributes, name, parameter["c_type"], value)
        passed = []
        for tensors in (inputs, outputs):
            pairs = [_describe(x, cleanup) for x in tensors]
            passed += [len(pairs), *((c_void_p * len(pairs))(*(pair[i] for pair in pairs)) for i in (0, 1))]
        compile_and_execute(call.operator.removeprefix("Legacy").encode(), *passed, attributes, 0, 0, None, None)
        return [view and _shape_in(desc, view.array.rank) for view, (desc, _) in zip(outputs, pairs, strict=True)]


def _c_type_of(value):
    if isinstance(value, list):
        return {bool: "aclBoolArray*", float: "aclFloatArray*"}.get(type(value[0]) if value else int, "aclIntArray*")
    if isinstance(value, str):
        return "aclDataType" if value in TYPES else "char*"
    return {bool: "bool", float: "float", int: "int64_t"}[type(value)]


def by_position(inputs, outputs, attributes):
    """The parameters and the arguments of a Call that has no entry in the schema."""
    parameters, arguments = {}, {}

    def add(name, value, c_type="aclTensor*", constant=False, read=False, written=False):
        arguments[name], parameters[name] = value, dict(c_type=c_type, constant=constant, read=read, written=written)

    for i, x in enumerate(inputs):
        if isinstance(x, on_host | list):
            add(f"inputs[{i}]", x if isinstance(x, list) else x.array, "aclIntArray*", constant=True)
        else:
            add(f"inputs[{i}]", x, read=True, written=isinstance(x, Result))
    for i, x in enumerate(outputs):
        if not any(x is each for each in inputs):
            add(f"outputs[{i}]", x, written=True)
    for name, value in attributes.items():
        add(name, value, _c_type_of(value))
    return parameters, arguments
