"""What only size shows: sums of very many terms, and the room that sorts and selections take."""

import numpy as np
import pytest
import torch
from families.attention import DEFAULTS
from families.selections import packed
from harness.arrays import Array, array, cast, exactly, within
from harness.call import Call, check
from harness.memory import View


def repeated(value, shape, type="FLOAT"):
    """It takes the memory of its last axis at most."""
    values = np.broadcast_to(cast(value, type), shape)
    return View(Array(values, type), (0,) * (len(shape) - 1) + (int(np.ndim(value) > 0),))


def workspace_of(operator, arguments):
    with Call(operator, arguments) as call:
        call.plan().launch().verify()
        return call.workspace_size


def small_integers(shape, type, seed=0):
    return array(np.random.default_rng(seed).integers(-2, 3, shape), type)


def test_a_product_counts_past_2_to_the_24():
    depth = 2**24 + 2**20
    check("Mm", (repeated(1, (1, depth)), repeated(1, (depth, 1)), exactly([[depth]], "FLOAT"), 0))


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (10, 9)])
@pytest.mark.parametrize("depth", [2**14 + 1, 2**16 + 1, 3 * 2**16 + 77])
def test_a_deep_product_takes_each_term_once(rows, columns, depth):
    left, right = small_integers((2, rows, depth), "FLOAT"), small_integers((depth, columns), "FLOAT", seed=1)
    check("Matmul", (left, right, exactly(left.values @ right.values, "FLOAT"), 0))


def test_a_deep_product_keeps_small_terms_that_follow_a_large_one():
    """A running sum that has reached 2^24 loses every further 1. So the loss is the length of the first block."""
    depth = 55_296
    terms = np.ones(depth)
    terms[0] = 2**24
    total = within(4096 + 32, np.full((10, 9), 2.0**24 + depth - 1), "FLOAT")
    check("Mm", (repeated(terms, (10, depth)), array(np.ones((depth, 9)), "FLOAT"), total, 0))


@pytest.mark.parametrize("group", [0, 96, 2**16 + 32])
def test_a_deep_product_of_integers_meets_the_right_scales(group):
    depth = 2**17 + 100
    x, weight = small_integers((2, depth), "FLOAT16"), small_integers((depth, 3), "INT8", seed=1)
    shape = (-(-depth // group) if group else 1, 3)
    scale, offset = small_integers(shape, "FLOAT16", seed=2), small_integers(shape, "FLOAT16", seed=3)
    scales, offsets = (each.wide.repeat_interleave(group or depth, 0)[:depth] for each in (scale, offset))
    y = within(0, x.wide @ ((weight.wide + offsets) * scales), "FLOAT16")
    check("WeightQuantBatchMatmulV2", (x, weight, scale, offset, None, None, None, group, y))


@pytest.mark.parametrize(("shape", "dim"), [((2**26,), 0), ((2, 2**25), 1), ((2**21 + 2**15, 32), 0)])
def test_a_sum_of_very_many_equal_terms_keeps_its_digits(shape, dim):
    term = np.full(shape[-1], 0.1) if shape[-1] == 32 else 0.1
    total = np.full(np.delete(shape, dim), float(np.float32(0.1)) * shape[dim])
    check("ReduceSum", (repeated(term, shape), [dim], False, "FLOAT", within(4e-6 * total, total, "FLOAT")))


@pytest.mark.parametrize("first_seen", [0, 100_000, 150_000])
def test_attention_weighs_its_blocks_of_keys_by_their_shares(first_seen):
    random, keys = np.random.default_rng(0), 150_000
    query = array(random.normal(size=(1, 1, 2, 16)), "FLOAT16")
    key = array(random.normal(size=(1, 1, keys, 16)) * np.linspace(0.5, 1, keys)[:, None], "FLOAT16")
    value = array(np.linspace(-1, 2, keys)[:, None] * np.ones((1, 1, 1, 16)), "FLOAT16")
    hidden = np.arange(keys) < np.array([[first_seen], [0]])
    scores = (0.25 * query.wide @ key.wide.mT).masked_fill(torch.from_numpy(hidden), -np.inf)
    arguments = dict(query=query, key=[key], value=[value], attenMask=array(hidden, "BOOL"), numHeads=1)
    arguments |= dict(inputLayout="BNSD", scaleValue=0.25, softmaxLseFlag=True)
    arguments["attentionOut"] = within(1e-4, scores.softmax(-1).nan_to_num(0) @ value.wide, "FLOAT16")
    arguments["softmaxLse"] = within(1e-4, scores.logsumexp(-1, keepdim=True), "FLOAT")
    check("FusedInferAttentionScoreV2", DEFAULTS | arguments)


def test_top_k_and_order_statistics_take_room_for_what_they_keep():
    x = array(np.random.default_rng(0).permutation(3 * 50_001).reshape(3, -1), "FLOAT")
    order = np.argsort(x.values)

    def at(places):
        return exactly(np.take_along_axis(x.values, places, 1), "FLOAT"), exactly(places, "INT64")

    assert workspace_of("Topk", (x, 5, 1, False, True, *at(order[:, :5]))) <= 2048
    assert workspace_of("Kthvalue", (x, 30_000, 1, True, *at(order[:, 29_999:30_000]))) <= 2048
    assert workspace_of("MedianDim", (x, 1, True, *at(order[:, 25_000:25_001]))) <= 2048


def test_selections_take_less_room_than_their_input():
    x = small_integers((3, 500_001), "FLOAT")
    size, found, mask = x.values.size, np.argwhere(x.values), array(x.values > 0, "BOOL")
    assert workspace_of("MaskedSelect", (x, mask, packed(x.values[mask.values], (size,), "FLOAT"))) < 4 * size
    assert workspace_of("Nonzero", (x, packed(found, (size, 2), "INT64"))) < 4 * size
    assert workspace_of("NonzeroV2", (x, packed(found.T, (2, size), "INT64"))) < 4 * size


@pytest.mark.parametrize("operator", ["Unique2", "UniqueConsecutive"])
def test_uniques_number_their_values_through_a_long_input(operator):
    x = small_integers((600_001,), "FLOAT")
    function = torch.unique if operator == "Unique2" else torch.unique_consecutive
    values, inverse, counts = function(x.exact, return_inverse=True, return_counts=True)
    outputs = packed(values, x.shape, "FLOAT"), exactly(inverse, "INT64"), packed(counts, x.shape, "INT64")
    check(operator, (x, True, True, True if operator == "Unique2" else 1000, *outputs))
