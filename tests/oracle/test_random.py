"""The distributions of the random operators. The seeds are fixed, and each bound is about five standard errors."""

import math

import numpy as np
import pytest
import torch
from families.random_numbers import U, philox
from harness.arrays import array, exactly, zeros
from harness.call import Call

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


def test_neighbouring_offsets_and_seeds_share_no_numbers():
    calls = [
        drawn("InplaceUniform", room("DOUBLE"), 0.0, 1.0, seed, offset) for seed, offset in [(7, 0), (7, 12), (8, 0)]
    ]
    assert np.unique(calls).size == 3 * COUNT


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
