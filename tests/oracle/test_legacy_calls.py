"""What aclopCompileAndExecute does around an operator: its handles, refusals and options."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p

import numpy as np
import pytest
from harness import legacy, library
from harness.arrays import array, exactly, zeros
from harness.call import check_legacy
from harness.legacy import on_host
from harness.library import LEGACY_INVALID, Failure

X = array(np.arange(6).reshape(2, 3), "FLOAT")
COPY, TRANSPOSED = exactly(X.values, "FLOAT"), exactly(X.values.T, "FLOAT")


def test_an_operator_that_foothill_lacks_is_named():
    with pytest.raises(Failure, match="does not have the legacy operator DecodeJpeg") as failure:
        check_legacy("DecodeJpeg", [X], [COPY])
    assert failure.value.code == 100024


REFUSALS = [
    ("Identity", [X, X], [COPY], {}, "numInputs is 2, but it must be 1"),
    ("Identity", [X], [], {}, "numOutputs is 0"),
    ("Identity", [None], [COPY], {}, "x is absent"),
    ("Neg", [X], [TRANSPOSED], {}, "y has shape [3, 2]"),
    ("Tril", [X], [COPY], {}, "the attribute diagonal is not given"),
    ("Tril", [X], [COPY], dict(diagonal=1.0), "set by aclopSetAttrFloat, but it must be set by aclopSetAttrInt"),
    ("Swish", [X], [COPY], dict(scale=2.0), "scale is 2, but Foothill has only 1"),
    ("SoftmaxV2", [X], [COPY], dict(axes=[0, 1]), "its length must be 1"),
    ("Slice", [X, [0, 1], [2, 3]], [COPY], {}, "size is 3"),
    ("AsStrided", [X, [2, 3], [3, 1], [1]], [COPY], {}, "the view reaches 7 elements into x"),
    ("Addcmul", [X, zeros((1,), "INT64"), X, on_host(zeros((), "FLOAT"))], [COPY], {}, "x1 is INT64"),
    ("Identity", [X], [COPY], dict(axis=1), "the attribute axis is given"),
    ("Transpose", [X, array([1, 0], "INT64")], [TRANSPOSED], {}, "perm is placed on the device"),
    ("Transpose", [X, on_host(array([1, 0], "FLOAT"))], [TRANSPOSED], {}, "perm is FLOAT"),
    ("Transpose", [X, [1, 1]], [TRANSPOSED], {}, "aclnnPermute, where dims names dimension 1 twice"),
]


@pytest.mark.parametrize(("name", "inputs", "outputs", "attributes", "cause"), REFUSALS, ids=[r[-1] for r in REFUSALS])
def test_a_refusal_names_the_operator_and_the_cause(name, inputs, outputs, attributes, cause):
    with pytest.raises(Failure) as failure:
        check_legacy(name, inputs, outputs, **attributes)
    assert failure.value.code == LEGACY_INVALID
    assert failure.value.message.startswith(f"aclopCompileAndExecute({name}): ") and cause in failure.value.message


def test_an_attribute_that_only_tunes_is_accepted():
    check_legacy("Identity", [X], [COPY], _exclude_engines="AiCore")


def test_any_input_may_be_on_the_host_and_its_value_is_not_cached():
    for bound in (1, 4):
        below = exactly(X.values <= bound, "BOOL")
        check_legacy("LessEqual", [X, on_host(array(bound, "FLOAT"))], [below])
        check_legacy("LessEqual", [X, on_host(array([bound] * 3, "FLOAT"))], [below])


def identity(desc, buffer):
    descs, buffers = (c_void_p * 1)(desc), (c_void_p * 1)(buffer)
    legacy.compile_and_execute(b"Identity", 1, descs, buffers, 1, descs, buffers, None, 0, 0, None, None)


def test_buffers_and_handles_are_checked():
    host = np.zeros(4, np.float32)
    desc = legacy.create_desc(0, 1, (ctypes.c_int64 * 1)(4), 2)
    for size, cause in [(15, "takes 16 bytes, but the size of its buffer is 15"), (16, "x .* is host memory")]:
        buffer = legacy.create_buffer(host.ctypes.data, size)
        with pytest.raises(Failure, match=cause):
            identity(desc, buffer)
        legacy.destroy_buffer(buffer)
    with pytest.raises(Failure, match=r"inputs\[0\] .* not a live data buffer"):
        identity(desc, buffer)
    legacy.destroy_desc(desc)
    with pytest.raises(Failure, match=r"inputDesc\[0\] .* not a live tensor descriptor"):
        identity(desc, buffer)
    with pytest.raises(Failure, match="none may be negative"):
        legacy.create_desc(0, 1, (ctypes.c_int64 * 1)(-1), 2)


def test_options_are_checked_and_read_back():
    set_option = library.checked("aclSetCompileopt", c_int, c_char_p)
    jit = 10

    def read():
        size = library.c_function("aclGetCompileoptSize", c_int, result=c_size_t)(jit)
        value = ctypes.create_string_buffer(size)
        library.checked("aclGetCompileopt", c_int, c_void_p, c_size_t)(jit, value, size)
        return value.value

    assert read() == b"disable"
    with library.settings(FOOTHILL_PROFILE="", FOOTHILL_SOC="Ascend910A"):
        assert read() == b"enable"
    set_option(jit, b"enable")
    assert read() == b"enable"
    set_option(jit, b"")
    for option, value, cause in [(jit, b"maybe", "one of disable, enable"), (17, b"1", "not an aclCompileOpt")]:
        with pytest.raises(Failure, match=cause):
            set_option(option, value)


def test_check_mode_follows_a_legacy_operator(findings):
    check_legacy("Transpose", [X, [1, 0]], [TRANSPOSED])
    assert findings() == []
    check_legacy("Transpose", [zeros((1,), "COMPLEX64"), [0]], [exactly([0], "COMPLEX64")])
    assert ["[not-portable] aclopCompileAndExecute(Transpose): x is COMPLEX64" in line for line in findings()] == [True]
