"""Quantisers and mixtures of experts: bad routes, options that are refused, and a card's limits."""

import families  # noqa: F401
import numpy as np
import pytest
from harness import library
from harness.arrays import array, exactly, zeros
from harness.call import Call, check
from test_refusals import full_sample, refusal

ROWS = array([[1, 2], [3, 4]], "FLOAT")


def int32(*values):
    return array(values, "INT32")


def unchecked(shape, type="FLOAT"):
    return exactly(np.zeros(shape), type, defined=False)


FAULTS = [
    ("MoeTokenUnpermute", (ROWS, int32(0, 2), None, False, None, unchecked((2, 2))), "index 2,"),
    ("MoeTokenUnpermute", (ROWS, int32(0, -1), None, False, None, unchecked((2, 2))), "index -1,"),
    ("MoeTokenUnpermute", (ROWS, int32(0, 1, 3), None, False, None, unchecked((3, 2))), "index 3,"),
    (
        "MoeFinalizeRoutingV2",
        dict(expandedX=ROWS, expandedRowIdx=int32(0, -2), dropPadMode=0, out=unchecked((2, 2))),
        "index -2,",
    ),
    ("GroupQuant", (ROWS, ROWS, int32(0, 1), None, "INT8", unchecked((2, 2), "INT8")), "ends before the last row"),
    (
        "MoeTokenPermuteWithRoutingMap",
        (ROWS, array([[1, 1], [0, 0]], "BOOL"), None, 2, False, unchecked((2, 2)), None, unchecked(2, "INT32")),
        "does not mark k experts",
    ),
]


@pytest.mark.parametrize(("operator", "arguments", "cause"), FAULTS)
def test_a_bad_route_fails_the_next_wait(operator, arguments, cause):
    with Call(operator, arguments) as call:
        call.plan().launch()
        with pytest.raises(library.Failure, match=cause) as failure:
            library.synchronize()
        assert failure.value.code == library.BAD_INDEX
        call.verify()


@pytest.mark.parametrize(
    ("operator", "changes", "cause"),
    [
        ("AscendQuantV3", dict(sqrtMode=True), "sqrtMode is true"),
        ("AscendQuantV3", dict(roundMode="floor"), 'roundMode is "floor"'),
        (
            "AscendQuantV3",
            dict(
                x=zeros((2, 7), "FLOAT"),
                scale=zeros(1, "FLOAT"),
                offset=None,
                dstType="INT32",
                y=zeros((2, 1), "INT32"),
            ),
            "multiple of 8",
        ),
        ("DynamicQuantV3", dict(quantMode="perchannel"), 'quantMode is "perchannel"'),
        ("DynamicQuantV4", dict(dstTypeMax=15.0), "dstTypeMax is not 0"),
        ("DynamicBlockQuant", dict(rowBlockSize=128), "rowBlockSize is 128"),
        ("DynamicBlockQuant", dict(minScale=-1.0), "minScale is negative"),
        ("DequantSwigluQuantV2", dict(activateDim=0), "activateDim is 0"),
        ("InplaceQuantScatter", dict(axis=0), "axis is 0"),
        ("RotateQuant", dict(alpha=zeros(1, "FLOAT")), "alpha is not null"),
        ("MoeGatingTopK", dict(normType=2), "normType is 2"),
        ("MoeGatingTopK", dict(k=99), "k is 99"),
        ("MoeInitRoutingV3", dict(quantMode=13), "quantMode is 13"),
        ("MoeInitRoutingV3", dict(activeExpertRange=[0, 99]), "activeExpertRange is 99"),
        ("MoeTokenPermute", dict(paddedMode=True), "paddedMode is true"),
        ("MoeFinalizeRoutingV4", dict(reserved6=[0, 1]), "reserved6 is not null"),
    ],
)
def test_an_option_that_is_refused(operator, changes, cause):
    assert cause in refusal(operator, full_sample(operator) | changes)


def test_a_flag_needs_its_output():
    arguments = full_sample("MoeGatingTopK") | dict(outFlag=True, normOut=None)
    assert "normOut is null, but outFlag needs it" in refusal("MoeGatingTopK", arguments, library.NULL_POINTER)


def test_the_gate_of_vllm_is_computed_and_reported(findings):
    options = dict(k=2, kGroup=1, groupCount=1, groupSelectMode=1, renorm=1, normType=0, outFlag=False)
    results = dict(yOut=exactly([[0.5, 0.5]], "BFLOAT16"), expertIdxOut=exactly([[1, 3]], "INT32"))
    x = array([[0, 2, 1, 2]], "BFLOAT16")
    check("MoeGatingTopK", options | results | dict(x=x, routedScalingFactor=1.0, eps=1e-20))
    assert ["renorm is 1" in line for line in findings()] == [True]


def test_counts_beyond_the_tokens_are_no_fault():
    x, counts = array([[1], [2], [3]], "FLOAT16"), array([[1, 1], [5, 5]], "INT64")
    results = exactly([[1], [3], [2]], "FLOAT16"), None, exactly([0, 2, 1], "INT32"), exactly([6, 6], "INT64")
    check("MoeReRouting", (x, counts, None, 1, 0, *results))
