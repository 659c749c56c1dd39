"""What grouped products do with bad lists and options, with what no group uses, and with very long sums."""

import numpy as np
import pytest
from harness import library
from harness.arrays import array, exactly, zeros
from harness.call import Call, check
from harness.library import INVALID, Failure
from harness.memory import dense


def ones(*shape, type="FLOAT16"):
    return array(np.ones(shape), type)


def grouped(listed, list_type, out, **changes):
    plain = dict(x=[ones(4, 3)], weight=[ones(2, 3, 5)], splitItem=2, groupType=0, actType=0)
    return plain | dict(groupList=array(listed, "INT64"), groupListType=list_type, out=[out]) | changes


ANYTHING = exactly(np.zeros((4, 5)), "FLOAT16", defined=False)
BAD_LISTS = [([2, 5], 0), ([3, 1], 0), ([-1, 4], 0), ([3, -1], 1), ([3, 2], 1), ([2**62, 2**62], 1)]
BAD_PAIRS = [[[0, 2], [2, 2]], [[-1, 2], [1, 2]], [[0, 3], [1, -1]], [[0, 3], [1, 2]]]


@pytest.mark.parametrize(("listed", "list_type"), BAD_LISTS + [(pairs, 2) for pairs in BAD_PAIRS])
@pytest.mark.parametrize("weight", [[ones(2, 3, 5)], [ones(3, 5)] * 2], ids=["one weight", "two"])
def test_a_bad_list_fails_the_next_wait_and_touches_nothing_else(listed, list_type, weight):
    with Call("GroupedMatmulV4", grouped(listed, list_type, ANYTHING, weight=weight)) as call:
        call.plan().launch()
        with pytest.raises(Failure, match="groupList does not divide the rows.*aclnnGroupedMatmulV4") as failure:
            library.synchronize()
        assert failure.value.code == library.BAD_INDEX
        call.verify()


def test_nothing_comes_from_an_empty_group_or_from_the_rows_after_the_last():
    x, weight, bias = np.ones((4, 3)), np.ones((2, 3, 5)), np.ones((2, 5))
    x[2:] = weight[1] = bias[1] = np.nan
    inputs = dict(x=[array(x, "FLOAT16")], weight=[array(weight, "FLOAT16")], bias=[array(bias, "FLOAT16")])
    check("GroupedMatmulV4", grouped([2, 0], 1, exactly(np.repeat([[4], [4], [0], [0]], 5, 1), "FLOAT16"), **inputs))


def test_one_plan_serves_every_list():
    def rows(*values):
        return np.repeat(np.array(values, np.float16)[:, None], 5, 1)

    weight = array(np.arange(1, 3)[:, None, None] * np.ones((2, 3, 5)), "FLOAT16")
    with Call("GroupedMatmulV4", grouped([1, 3], 1, exactly(rows(3, 6, 6, 6), "FLOAT16"), weight=[weight])) as call:
        call.plan(repeatable=True).launch().verify()
        call.views["groupList"].write(np.array([3, 0]))
        call.views["groupList"].block.upload()
        assert np.array_equal(call.launch().results()["out[0]"], rows(3, 3, 3, 0))


def test_a_weight_that_is_given_as_its_tiles():
    weight = np.arange(2 * 16 * 64).reshape(2, 16, 64) % 101
    tiles = dense(array(weight.reshape(2, 1, 16, 2, 32).transpose(0, 3, 1, 2, 4), "INT8", format="FRACTAL_NZ"))
    tiles.storage = tiles.array.shape
    inputs = dict(x=[ones(2, 16, type="INT8")], weight=[tiles], quantGroupSize=0)
    check("GroupedMatmulWeightNz", grouped([1, 2], 0, exactly(weight.sum(1), "INT32"), **inputs))


LONG = 150_000


def test_a_long_depth_is_summed_in_blocks_for_groups_of_rows():
    inputs = dict(x=[ones(3, LONG, type="FLOAT")], weight=[ones(2, LONG, 1, type="FLOAT")])
    check("GroupedMatmulV4", grouped([1, 2], 0, exactly([[LONG], [LONG], [0]], "FLOAT"), **inputs))


@pytest.mark.parametrize(
    "ends", [[7, 120_000, 120_000, LONG - 1], [-1, 7, 8, 9], [7, 120_000, 70_000, LONG], [1, 2, 3, LONG + 1]]
)
def test_groups_of_a_long_depth(ends):
    sizes = np.diff(ends, prepend=0)
    is_good = sizes.min() >= 0 and ends[-1] <= LONG
    inputs = dict(x=[ones(1, LONG, type="FLOAT")], weight=[ones(LONG, 1, type="FLOAT")], groupType=2)
    with Call(
        "GroupedMatmulV4", grouped(ends, 0, exactly(sizes.reshape(4, 1, 1), "FLOAT", defined=is_good), **inputs)
    ) as call:
        call.plan().launch()
        if not is_good:
            with pytest.raises(Failure, match="groupList"):
                library.synchronize()
        call.verify()


def quantised(**changes):
    plain = dict(x1=zeros((2, 64), "INT8"), x2=zeros((64, 8), "INT8"), x2Scale=zeros((8,), "FLOAT"))
    return plain | dict(transposeX1=False, transposeX2=False, groupSize=0, out=zeros((2, 8), "FLOAT16")) | changes


def plain_groups(**changes):
    return grouped([2, 4], 0, zeros((4, 5), "FLOAT16"), **changes)


NIBBLES = zeros((64, 8), "INT4")
RULES = [
    ("GroupedMatmulV4", plain_groups(weight=[ones(3, 3, 5)]), "groupList has shape [2]"),
    ("GroupedMatmulV4", plain_groups(weight=[ones(2, 4, 5)]), "inner sizes must be equal"),
    ("GroupedMatmulV4", plain_groups(weight=[ones(3, 5), ones(3, 6)]), "same columns"),
    ("GroupedMatmulV4", plain_groups(weight=[ones(2, 3, 5, type="INT8")]), "an antiquant scale"),
    ("GroupedMatmulV4", plain_groups(weight=[ones(2, 3, 5, type="FLOAT")]), "does not go with x[0]"),
    ("GroupedMatmulV4", plain_groups(bias=[ones(5)]), "bias[0] has shape [5]"),
    ("GroupedMatmulV4", plain_groups(bias=[ones(2, 5)] * 2), "a member for each"),
    ("GroupedMatmulV4", plain_groups(scale=[ones(2, 5, type="FLOAT")]), "scale[0] is not null"),
    ("GroupedMatmulV4", plain_groups(offset=[ones(2, 5, type="FLOAT")]), "offset[0] is not null"),
    ("GroupedMatmulV4", plain_groups(actType=3), "actType is 3"),
    ("GroupedMatmulV4", plain_groups(groupType=1), "groupType is 1"),
    ("GroupedMatmulV4", plain_groups(splitItem=0), "splitItem must be 2 or 3"),
    (
        "GroupedMatmul",
        dict(x=[ones(4, 3)], weight=[ones(3, 5)] * 2, groupList=[1, 3], splitItem=2, out=[ones(4, 5)]),
        "covers 3 rows",
    ),
    ("QuantMatmulV5", quantised(transposeX2=True), "transposeX2 is true"),
    ("QuantMatmulV5", quantised(x1Offset=zeros((1,), "FLOAT")), "x1Offset is not null"),
    ("QuantMatmulV5", quantised(x2Offset=zeros((1,), "FLOAT")), "only with an INT8 result"),
    ("QuantMatmulV5", quantised(x1Scale=zeros((3,), "FLOAT")), "x1Scale has shape [3]"),
    ("QuantMatmulV5", quantised(groupSize=32), "groupSize gives groups of 0 by 0 by 32"),
    ("QuantMatmulV5", quantised(x2=NIBBLES), "a bias or an offset"),
    ("QuantMatmulV5", quantised(x2=NIBBLES, x2Scale=zeros((4, 8), "FLOAT")), "multiples of 32"),
]


@pytest.mark.parametrize(("operator", "arguments", "cause"), RULES, ids=[rule[2] for rule in RULES])
def test_a_rule_of_a_product(operator, arguments, cause):
    with Call(operator, arguments) as call, pytest.raises(Failure) as failure:
        call.plan()
    assert failure.value.code == INVALID and cause in failure.value.message


def test_a_bias_for_each_matrix_of_a_batch():
    bias = np.arange(16).reshape(2, 1, 8)
    inputs = dict(x1=ones(2, 3, 64, type="INT8"), x2=ones(64, 8, type="INT8"), bias=array(bias, "INT32"))
    check("QuantMatmulV5", quantised(out=exactly(np.broadcast_to(bias + 64, (2, 3, 8)), "INT32"), **inputs))
