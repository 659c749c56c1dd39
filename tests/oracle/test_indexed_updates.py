"""An update by index touches only the elements that it names."""

import contextlib

import numpy as np
import pytest
from harness import library
from harness.arrays import array, exactly, zeros
from harness.call import Call
from harness.memory import dense

COLUMNS = 4
SUM = 1


def update(operator, before, after, rows, terms, place=dense):
    """A call in place, which adds the terms to those rows of a table."""
    index, result = array(rows, "INT64"), exactly(after, before.type)
    spread = array(np.repeat(index.values[:, None], COLUMNS, 1), "INT64")
    flat = array(spread.values * COLUMNS + np.arange(COLUMNS), "INT64")
    table, out, target = place(before), place(result), place(result.but(before=before))
    arguments = {
        "IndexAdd": (table, 0, index, terms, array(1, "INT64"), out),
        "ScatterAdd": (table, 0, spread, terms, out),
        "ScatterReduce": (table, 0, spread, terms, SUM, True, out),
        "IndexPutImpl": (target, [index], terms, True, False),
        "InplacePut": (target, flat, terms, True),
    }[operator]
    call = Call(operator, arguments)
    if "out" in call.views:
        call.share_block("self", "out")
    return call


def by_columns(x):
    return dense(x, order=[1, 0])


each_operator = pytest.mark.parametrize(
    "operator", ["IndexAdd", "ScatterAdd", "ScatterReduce", "IndexPutImpl", "InplacePut"]
)


@each_operator
@pytest.mark.parametrize("place", [dense, by_columns])
def test_repeated_indices_round_once_in_room_that_the_table_does_not_change(operator, place):
    sizes = []
    for height in (8, 5000, 50_000):
        before = array(np.full((height, COLUMNS), 256), "BFLOAT16")
        rows, terms = [7, 2, 7, 0, 7, 7, 2], array(np.ones((7, COLUMNS)), "BFLOAT16")
        # By itself, each 1 would be rounded away.
        after = before.values.copy()
        after[7], after[2] = 260, 258
        with update(operator, before, after, rows, terms, place) as call:
            call.plan().launch().verify()
            sizes.append(call.workspace_size)
    assert sizes[1] == sizes[2] < 8192


@each_operator
@pytest.mark.parametrize("type", ["FLOAT", "FLOAT16", "INT8"])
def test_streams_that_add_to_different_rows_lose_nothing(operator, type):
    before, ones, rounds = zeros((50_000, COLUMNS), type), array(np.ones((2, COLUMNS)), type), 50
    after = before.values.copy()
    after[0] = after[-1] = 2 * rounds
    with contextlib.ExitStack() as stack:
        calls = [stack.enter_context(update(operator, before, after, [row] * 2, ones)) for row in (0, len(after) - 1)]
        streams = [stack.enter_context(library.stream()) for _ in calls]
        for call in calls:
            call.allocate()
        for name in calls[0].views.keys() & {"self", "out", "selfRef"}:
            calls[1].views[name].block = calls[0].views[name].block
        workspaces = [call.plan(repeatable=True).new_workspace() for call in calls]
        for _ in range(rounds):
            for call, workspace, stream in zip(calls, workspaces, streams, strict=True):
                library.phases(operator)[1](workspace, call.workspace_size, call.executor, stream)
        for stream in streams:
            library.synchronize_stream(stream)
        calls[0].verify()


@pytest.mark.parametrize("place", [dense, by_columns])
def test_a_bad_index_is_named_and_spoils_no_other_element(place):
    before, ones = zeros((5000, COLUMNS), "FLOAT16"), array(np.ones(2), "FLOAT16")
    after = before.values.copy()
    after[0, 1] = 1
    table = place(exactly(after, "FLOAT16", before=before))
    with Call("InplacePut", (table, array([20_001, 1], "INT64"), ones, True)) as call:
        call.plan().launch()
        with pytest.raises(library.Failure, match=r"index 20001.*size 20000"):
            library.synchronize()
        call.verify()
