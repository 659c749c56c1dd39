"""What happens around the arithmetic: bad indices, the workspace, repeated launches, and ggml's liberties."""

import ctypes
import functools

import families  # noqa: F401
import numpy as np
import pytest
from harness import library
from harness.arrays import TYPES, Result, array, exactly, within, zeros
from harness.call import Call, check
from harness.memory import View, dense
from harness.samples import SAMPLERS, how_many, sample
from harness.schema import is_legacy

TABLE = array(np.arange(12).reshape(4, 3), "FLOAT")


@pytest.mark.parametrize("bad", [4, -5, 2**40])
@pytest.mark.parametrize("operator", ["IndexSelect", "GatherV2", "InplaceIndexCopy"])
def test_an_index_out_of_range_fails_the_next_wait_and_touches_nothing(operator, bad):
    index, rows = array([1, bad], "INT64"), np.full((2, 3), 7)
    if operator == "InplaceIndexCopy":
        after = np.where(np.arange(4)[:, None] == 1, 7, TABLE.values)
        arguments = exactly(after, "FLOAT", before=TABLE), 0, index, array(rows, "FLOAT")
    else:
        arguments = TABLE, 0, index, exactly([TABLE.values[1], [0, 0, 0]], "FLOAT")
    with Call(operator, arguments) as call:
        call.plan().launch()
        with pytest.raises(library.Failure, match=f"aclnn{operator}.*{bad}.* 4") as failure:
            library.synchronize()
        assert failure.value.code == library.BAD_INDEX
        call.verify()


@pytest.mark.parametrize(
    ("operator", "room", "shape"), [("Nonzero", (12, 2), [11, 2]), ("NonzeroV2", (2, 12), [2, 11])]
)
def test_a_result_whose_size_depends_on_the_data_gives_its_descriptor_that_size(operator, room, shape):
    with Call(operator, (TABLE, exactly(np.zeros(room), "INT64", defined=False))) as call:
        call.plan(repeatable=True).launch().verify()
        sizes, rank = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
        library.view_shape(call.tensors["out"], ctypes.byref(sizes), ctypes.byref(rank))
        assert sizes[: rank.value] == shape


@pytest.mark.parametrize("type", ["FLOAT", "INT64"])
@pytest.mark.parametrize(
    ("indices", "shape"),
    [(["[]", "[]"], (0, 5)), (["[]", "[1]"], (0, 5)), ([":", "[]"], (4, 0, 5)), (["[]", ":", "[1]"], (0, 3))],
)
def test_an_empty_index_is_told_from_a_colon(type, indices, shape):
    members = {":": zeros((0,), type), "[]": zeros((0,), "INT64"), "[1]": array([1], "INT64")}
    check("Index", (zeros((4, 3, 5), type), [members[each] for each in indices], exactly(np.zeros(shape), type)))


@pytest.mark.parametrize("strides", [(0, 1), (1, 1), (2, 4)])
def test_a_fill_may_have_elements_that_overlap(strides):
    target = View(exactly(np.full((4, 3), 7), "FLOAT", before=zeros((4, 3), "FLOAT")), strides)
    check("InplaceFillTensor", (target, array(7, "FLOAT")))


@pytest.mark.parametrize("keep", [1.0, 0.5])
def test_training_attention_keeps_a_hidden_nan_out_of_the_result_and_the_gradient(keep):
    # Only the second query sees the second key. Every bit of the dropout mask keeps its weight.
    def rows(first, second, make=array, **options):
        return make(np.array([[first] * 8, [second] * 8]).reshape(1, 1, 2, 8), "FLOAT", **options)

    def first_row(value):
        return rows(value, 0, exactly, defined=np.arange(2)[:, None] == 0)

    query, mask = rows(0, 0), array([[0, 1], [0, 0]], "BOOL")
    shared = dict(query=query, value=rows(3, np.nan), attenMask=mask, dropMask=array([255], "UINT8"), keepProb=keep)
    shared |= dict(
        scaleValue=1.0, preTokens=9, nextTokens=9, headNum=1, inputLayout="BNSD", innerPrecise=0, sparseMode=1
    )
    result = rows(3 / keep, np.nan, functools.partial(within, 0))
    for key in (rows(1, 1), rows(1, np.nan)):
        outputs = dict(softmaxMaxOut=first_row(0), softmaxSumOut=first_row(1), attentionOutOut=result)
        check("FlashAttentionScore", shared | outputs | dict(key=key))
    saved = dict(softmaxMax=rows(0, 0), softmaxSum=rows(1, 2), attentionIn=rows(3 / keep, np.nan), dy=rows(1, 1))
    unchecked = rows(0, 0, exactly, defined=False)
    check(
        "FlashAttentionScoreGrad",
        shared | saved | dict(keyIn=key, dqOut=first_row(0), dkOut=unchecked, dvOut=unchecked),
    )


def rolled_twice():
    """A call that needs scratch memory."""
    return "Roll", (TABLE, [1, 1], [0, 1], exactly(np.roll(TABLE.values, (1, 1), (0, 1)), "FLOAT"))


def test_a_workspace_that_is_too_small_is_refused():
    with Call(*rolled_twice()) as call:
        assert call.plan().workspace_size > 0
        with pytest.raises(library.Failure, match="workspaceSize"):
            call.launch(size=call.workspace_size - 1)
        assert call.untouched()


def test_a_workspace_may_have_any_alignment():
    with Call(*rolled_twice()) as call:
        call.plan().launch(call.new_workspace(shift=1)).verify()


def test_a_workspace_may_lie_on_an_input():
    with Call(*rolled_twice()) as call:
        call.allocate(room=4096)
        call.plan().launch(call.views["x"].address).verify()


@pytest.mark.parametrize("operator", [name for name in sorted(SAMPLERS) if not is_legacy(name)])
def test_a_repeatable_executor_follows_new_addresses(operator):
    for number in range(how_many(operator, 3)):
        with sample(operator, number) as (_, arguments), Call(operator, arguments) as call:
            call.plan(repeatable=True).launch().verify()
            call.allocate()
            # Each member of a list has a position, and so has a null.
            tensors = [
                label
                for name, value in arguments.items()
                if call.parameters[name]["c_type"].startswith("aclTensor")
                for label in ([f"{name}[{i}]" for i in range(len(value))] if isinstance(value, list) else [name])
            ]
            for position, name in enumerate(tensors):
                if name in call.views:
                    library.set_tensor_address(call.executor, position, call.tensors[name], call.views[name].address)
            call.launch().verify()


def test_an_output_that_differs_in_sizes_of_one_is_computed_and_reported(findings):
    check("ReduceSum", (TABLE, [], False, "FLOAT", exactly([66], "FLOAT")))
    assert ["[not-portable]" in line for line in findings()] == [True]


@pytest.mark.parametrize(
    "operator",
    [
        "AddRmsNorm",
        "FlashAttentionScore",
        "FlashAttentionScoreGrad",
        "FusedInferAttentionScoreV2",
        "Mm",
        "UnfoldGrad",
        "UpsampleLinear1dBackward",
    ],
)
def test_each_output_may_have_a_further_size_of_one(operator):
    def wrapped(x):
        if not isinstance(x, Result):
            return x
        return x.but(values=x.values[None], error=None if x.error is None else x.error[None])

    with sample(operator, 0) as (_, arguments):
        check(operator, {name: wrapped(value) for name, value in arguments.items()})


def test_a_weight_that_is_marked_fractal_nz_is_laid_out_by_its_strides():
    weight = dense(TABLE.but(format="FRACTAL_NZ"), order=[1, 0])
    check("Mm", (array(np.eye(4), "FLOAT"), weight, exactly(TABLE.values, "FLOAT"), 2))


def test_the_statistics_of_group_norm_may_overlap_at_any_address():
    x = array([[1, 3], [2, 6]], "FLOAT")
    statistic = exactly([[0], [0]], "FLOAT")
    arguments = x, None, None, 2, 2, 1, 1, 0.0, within(1e-6, [[-1, 1], [-1, 1]], "FLOAT"), statistic, statistic
    with Call("GroupNorm", arguments) as call:
        call.views["rstdOut"].shift = 2
        call.share_block("meanOut", "rstdOut")
        call.plan().launch().verify(ignoring=("meanOut", "rstdOut"))


@pytest.mark.parametrize(("shape", "type", "room"), [((510, 510), "FLOAT16", 262144), ((510, 270), "INT8", 147456)])
def test_the_room_for_a_converted_weight(shape, type, room):
    sizes, found = library.create_int_array((ctypes.c_int64 * 2)(*shape), 2), ctypes.c_uint64()
    library.weight_size(sizes, TYPES[type][0], ctypes.byref(found))
    library.destroy["IntArray"](sizes)
    assert found.value == room
