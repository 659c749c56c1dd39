"""Saturation mode, and its overflow flag."""

import ctypes

import numpy as np
import pytest
from harness import library
from harness.arrays import array, exactly, zeros
from harness.call import Call, check, check_legacy
from harness.legacy import by_position

SATURATION, INFNAN = 0, 1
HALF, FLOAT = 65504, float(np.finfo(np.float32).max)
set_mode = library.checked("aclrtSetDeviceSatMode", ctypes.c_int)


def mode():
    found = ctypes.c_int(-1)
    library.checked("aclrtGetDeviceSatMode", ctypes.c_void_p)(ctypes.byref(found))
    return found.value


@pytest.fixture
def saturating():
    with library.settings():
        set_mode(SATURATION)
        yield


def expect_flag(value):
    check_legacy("NPUGetFloatStatusV2", [], [exactly([value] + [0] * 7, "INT32")])


def halves(*values):
    return array(values, "FLOAT16")


@pytest.mark.parametrize(
    ("soc", "wanted"), [("Ascend910A", SATURATION), ("Ascend310P3", SATURATION), ("Ascend910B3", INFNAN)]
)
def test_the_older_chips_start_in_saturation_mode(soc, wanted):
    with library.settings(FOOTHILL_SOC=soc, FOOTHILL_PROFILE=""):
        assert mode() == wanted
        check(
            "Mul", (halves(300, 2), halves(300, 2), exactly([HALF if wanted == SATURATION else np.inf, 4], "FLOAT16"))
        )


OVERFLOWS = {
    "Mul": (halves(300, -300, 2), halves(300, 300, 2), exactly([HALF, -HALF, 4], "FLOAT16")),
    "Div": (array([0, 1, 1], "FLOAT"), array([0, 0, 2], "FLOAT"), exactly([0, FLOAT, 0.5], "FLOAT")),
    "Cast": (array([1e5, 3], "FLOAT"), "FLOAT16", exactly([HALF, 3], "FLOAT16")),
    "Mm": (halves([300], [1]), halves([300]), exactly([[HALF], [300]], "FLOAT16"), 1),
    "ReduceSum": (halves(6e4, 6e4), [0], False, "FLOAT16", exactly(HALF, "FLOAT16")),
}


@pytest.mark.parametrize("operator", OVERFLOWS)
def test_an_overflow_saturates_and_stays_flagged_until_it_is_cleared(saturating, operator):
    finite = halves(2), halves(3), exactly([6], "FLOAT16")
    check("Mul", finite)
    expect_flag(0)
    check(operator, OVERFLOWS[operator])
    check("Mul", finite)
    expect_flag(1)
    check_legacy("NPUClearFloatStatusV2", [], [])
    expect_flag(0)


def test_the_first_versions_give_the_flag_in_their_input(saturating):
    check("Mul", OVERFLOWS["Mul"])
    for flag in (1, 0):
        status = exactly([flag] + [0] * 7, "FLOAT", before=zeros((8,), "FLOAT"))
        parameters, arguments = by_position([status], [exactly([0] * 8, "FLOAT")], {})
        parameters["inputs[0]"]["written"] = False  # so it is not passed as an output too
        with Call("Legacy" + "NPUGetFloatStatus", arguments, parameters=parameters) as call:
            call.plan().verify()
        check_legacy("NPUClearFloatStatus", [zeros((8,), "FLOAT")], [exactly([0] * 8, "FLOAT")])


def test_moves_and_doubles_keep_their_infinities(saturating):
    x = halves(np.inf, -np.inf, 1)
    check("Flip", (x, [0], exactly(x.values[::-1], "FLOAT16")))
    filled = exactly([np.inf, -np.inf, -np.inf], "FLOAT16", before=x)
    check("InplaceMaskedFillScalar", (filled, array([0, 0, 1], "BOOL"), array(-np.inf, "DOUBLE")))
    check("Div", (array([1], "DOUBLE"), zeros((1,), "DOUBLE"), exactly([np.inf], "DOUBLE")))
    expect_flag(0)


@pytest.mark.parametrize("width", [2, 12])
def test_max_pools_keep_their_infinities(saturating, width):
    image = np.full((1, 1, 2, width), -np.inf)
    image[..., 0, 1] = np.inf
    x, largest = array(image, "FLOAT16"), exactly([[[[np.inf], [-np.inf]]]], "FLOAT16")
    window = [1, width], [1, width]
    mask = np.zeros((1, 1, width, 64))
    mask[..., 0, 0] = 1
    check("MaxPool", (x, *window, 0, [0], [1], 0, largest))
    check("MaxPool2dWithIndices", (x, *window, [0], [1], False, largest, exactly([[[[1], [width]]]], "INT32")))
    check("MaxPool2dWithMask", (x, *window, [0], [1], False, largest, exactly(mask, "INT8")))
    expect_flag(0)


def test_a_change_of_mode_holds_for_a_call_that_was_planned_before(saturating):
    x = halves(300)
    check("Mul", (x, x, exactly([HALF], "FLOAT16")))
    set_mode(INFNAN)
    check("Mul", (x, x, exactly([np.inf], "FLOAT16")))


def test_check_mode_finds_nothing_in_saturation(findings):
    set_mode(SATURATION)
    check("Mul", OVERFLOWS["Mul"])
    assert findings() == []
