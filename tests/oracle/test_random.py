"""The distributions of the random operators. The seeds are fixed, and each bound is about five standard errors."""

import math

import numpy as np
import pytest
import torch
from families.random_numbers import U, philox
from harness.arrays import array, exactly, zeros
from harness.call import Call
from harness.library import BAD_INDEX, Failure

COUNT = 200_000


def drawn(operator, *arguments):
    with Call(operator, arguments) as call:
        (values,) = call.plan().launch().results().values()
    return values


def room(type="FLOAT", shape=(COUNT,)):
    return exactly(zeros(shape, type).values, type)


def test_the_philox_of_the_samples_gives_the_published_values():
    counter, key = map(U, (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344)), map(U, (0xA4093822, 0x299F31D0))
    assert philox(counter, key) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


@pytest.mark.parametrize(
    ("operator", "options", "distribution"),
    [
        ("InplaceUniform", (-1.0, 3.0), torch.distributions.Uniform(-1, 3)),
        ("InplaceNormal", (1.0, 2.0), torch.distributions.Normal(1, 2)),
        ("SimThreadExponential", (COUNT, 4.0), torch.distributions.Exponential(4)),
    ],
)
def test_a_continuous_distribution(operator, options, distribution):
    shares = distribution.cdf(torch.from_numpy(np.sort(drawn(operator, room(), *options, 7, 12)))).numpy()
    assert abs(shares - np.linspace(0, 1, COUNT)).max() < 2.5 / math.sqrt(COUNT)


@pytest.mark.parametrize("type", ["FLOAT16", "BFLOAT16"])
def test_rounding_never_reaches_the_upper_bound(type):
    assert drawn("InplaceUniform", room(type), 0.0, 1.0, 7, 0).max() < 1


@pytest.mark.parametrize(("type", "bound"), [("BFLOAT16", 3e38), ("FLOAT", 3e38), ("DOUBLE", 1.7e308)])
def test_uniform_bounds_may_be_further_apart_than_the_type_can_say(type, bound):
    values = drawn("InplaceUniform", room(type), -bound, bound, 7, 0).astype(float) / bound
    assert abs(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]) - [-1, -0.5, 0, 0.5, 1]).max() < 0.02


@pytest.mark.parametrize(
    ("type", "low", "high", "least", "most"),
    [
        ("BFLOAT16", 0, 1000, 0, 996),
        ("BFLOAT16", 257, 512, 258, 510),
        ("BFLOAT16", -1001, -260, -1000, -262),
        ("FLOAT16", 65000, 65530, 65024, 65504),
        ("FLOAT", 2**24 + 1, 2**24 + 100, 2**24 + 2, 2**24 + 98),
        ("DOUBLE", 2**62 - 2000, 2**62, 2**62 - 1536, 2**62 - 512),
        ("INT8", -128, 128, -128, 127),
        ("INT64", -(2**63), 5 - 2**63, -(2**63), 4 - 2**63),
    ],
)
def test_whole_numbers_stay_within_their_bounds_when_they_are_rounded(type, low, high, least, most):
    values = drawn("InplaceRandom", room(type), low, high, 7, 0)
    assert (int(values.min()), int(values.max())) == (least, most)


@pytest.mark.parametrize(
    ("operator", "arguments", "cause"),
    [
        ("InplaceRandom", (room("INT8", (4,)), 0, 129, 7, 0), "range of INT8"),
        ("InplaceRandom", (room("FLOAT16", (4,)), 0, 10**5, 7, 0), "range of FLOAT16"),
        ("InplaceRandom", (room("BFLOAT16", (4,)), 257, 258, 7, 0), "holds no number between"),
        ("InplaceUniform", (room("FLOAT16", (4,)), 0.0, 1e5, 7, 0), "finite in FLOAT16"),
        ("InplaceUniform", (room("UINT8", (4,)), -1.0, 5.0, 7, 0), "range of UINT8"),
        ("InplaceUniform", (room("INT8", (4,)), 0.0, 128.5, 7, 0), "range of INT8"),
        ("InplaceUniform", (room("INT8", (4,)), 128.0, 128.0, 7, 0), "range of INT8"),
        ("Randperm", (258, 7, 0, room("BFLOAT16", (258,))), "does not hold all"),
    ],
)
def test_bounds_that_the_type_cannot_hold_are_refused(operator, arguments, cause):
    with pytest.raises(Failure, match=cause):
        drawn(operator, *arguments)


@pytest.mark.parametrize(("type", "low", "high"), [("INT8", -128, 128), ("UINT8", 0, 256), ("INT64", -5, -2)])
def test_uniform_integers_are_equally_likely(type, low, high):
    values, counts = np.unique(drawn("InplaceUniform", room(type), float(low), float(high), 7, 0), return_counts=True)
    assert values.tolist() == list(range(low, high))
    assert abs(counts - counts.mean()).max() < 5 * math.sqrt(counts.mean())


def test_normal_integers_keep_their_mean_and_saturate():
    assert abs(drawn("InplaceNormal", room("INT32"), 3.25, 2.0, 7, 0).mean() - 3.25) < 5 * 2 / math.sqrt(COUNT)
    assert (drawn("InplaceNormal", room("INT8"), 200.0, 2.0, 7, 0) == 127).all()


def test_neighbouring_offsets_and_seeds_share_no_numbers():
    calls = [
        drawn("InplaceUniform", room("DOUBLE"), 0.0, 1.0, seed, offset) for seed, offset in [(7, 0), (7, 12), (8, 0)]
    ]
    assert np.unique(calls).size == 3 * COUNT


@pytest.mark.parametrize("p", [0.5, 0.125])
def test_coins_keep_the_elements_that_a_dropout_mask_keeps(p):
    mask = drawn("DropoutGenMask", [8 * COUNT], p, 7, 12, room("UINT8"))
    coins = drawn("InplaceBernoulli", room("FLOAT"), array(1 - p, "DOUBLE"), 7, 12)
    assert np.array_equal(coins, np.unpackbits(mask, count=COUNT, bitorder="little"))


def test_each_bit_of_a_dropout_mask_is_a_coin_of_its_own():
    bits = np.unpackbits(drawn("DropoutGenMask", [8 * COUNT], 0.1, 7, 0, room("UINT8"))).reshape(-1, 8)
    assert abs(bits.mean(0) - 0.9).max() < 5 * 0.3 / math.sqrt(COUNT)
    assert abs(np.corrcoef(bits.T) - np.eye(8)).max() < 5 / math.sqrt(COUNT)


@pytest.mark.parametrize(("replaces", "second"), [(True, [0.2, 0, 0.3, 0.5]), (False, [2 / 7, 0, 3 / 8, 19 / 56])])
def test_the_classes_of_a_multinomial(replaces, second):
    weights = array(np.broadcast_to([2, 0, 3, 5], (COUNT, 4)), "FLOAT")
    classes = drawn("Multinomial", weights, 2, replaces, 7, 0, room("INT64", (COUNT, 2)))
    shares = [np.bincount(column, minlength=4) / COUNT for column in classes.T]
    assert abs(np.array(shares) - [[0.2, 0, 0.3, 0.5], second]).max() < 2.5 / math.sqrt(COUNT)
    assert 1 not in classes


@pytest.mark.parametrize(("samples", "replaces"), [(1, False), (2, False), (2, True)])
@pytest.mark.parametrize("row", [[1, math.nan, 1], [3, -1, 1], [1, math.inf, 1], [0, 0, 0]], ids=str)
def test_drawing_from_bad_weights_fails_the_stream(row, samples, replaces):
    with pytest.raises(Failure, match="NaN one, so aclnnMultinomial") as failure:
        drawn("Multinomial", array([[1, 2, 3], row], "FLOAT"), samples, replaces, 7, 0, room("INT64", (2, samples)))
    assert failure.value.code == BAD_INDEX


def test_a_weight_of_minus_zero_is_not_drawn():
    assert 0 not in drawn("Multinomial", array([-0.0, 1, 1], "FLOAT"), 2, False, 7, 0, room("INT64", (2,)))
