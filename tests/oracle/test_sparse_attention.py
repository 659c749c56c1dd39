"""Sparse attention beyond its samples: calls of several chunks, and lengths that are wrong."""

import families  # noqa: F401
import numpy as np
import pytest
from harness import library
from harness.arrays import array
from harness.call import Call, check
from harness.samples import sample


def sample_where(operator, condition):
    for number in range(200):
        with sample(operator, number) as (_, arguments):
            if condition(arguments):
                return arguments
    raise AssertionError("no sample fits")


@pytest.mark.parametrize("operator", ["SparseFlashAttention", "SparseFlashAttentionGrad"])
def test_indices_that_name_nothing_change_nothing_although_they_split_the_work(operator):
    arguments = sample_where(operator, lambda x: x["query"].rank == 3 and x["query"].shape[0] > 3)
    indices = arguments["sparseIndices"]
    tokens, groups, _ = indices.shape
    # A chunk gathers 2^24 elements.
    more = 2**24 // (tokens * groups * arguments["sparseBlockSize"] * 2 * arguments["query"].shape[-1])
    longer = np.concatenate([np.full((tokens, groups, more), -1), indices.values], -1)
    check(operator, arguments | {"sparseIndices": array(longer, "INT32")})


@pytest.mark.parametrize("change", [lambda totals: totals + 1, lambda totals: totals[::-1]], ids=["long", "falling"])
def test_wrong_totals_on_the_device_fail_the_next_wait(change):
    arguments = sample_where(
        "LightningIndexer", lambda x: x["layoutKey"] == "TND" and len(set(x["actualSeqLengthsKey"].values)) > 1
    )
    totals = array(change(arguments["actualSeqLengthsKey"].values), "INT32")
    with Call("LightningIndexer", arguments | {"actualSeqLengthsKey": totals}) as call:
        call.plan().launch()
        with pytest.raises(library.Failure, match="running total"):
            library.synchronize()
