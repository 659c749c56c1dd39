"""What the samples of convolutions, grids and linear attention don't draw."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import library
from harness.arrays import array, close, exactly, gradients, within, zeros
from harness.call import Call, check

RANDOM = np.random.default_rng(0)


def noise(*shape, type="FLOAT"):
    return array(RANDOM.normal(size=shape), type)


@pytest.mark.parametrize("width", [7, 70])
@pytest.mark.parametrize("transposed", [False, True])
def test_each_side_of_an_image_may_have_its_own_padding(transposed, width):
    x, weight = noise(2, 3, 6, width), noise(3, 3, 3, 3)

    def convolve(x, weight):
        if transposed:
            return F.pad(F.conv_transpose2d(x, weight, stride=2), (-2, 0, -1, -3))
        return F.conv2d(F.pad(x, (2, 0, 1, 3)), weight, stride=2)

    y, options = convolve(x.wide, weight.wide), ([2, 2], [1, 3, 2, 0], [1, 1], transposed, [0, 0], 1)
    check("Convolution", (x, weight, None, *options, close(y, "FLOAT"), 0))
    grad = noise(*y.shape)
    found = [close(each, "FLOAT") for each in gradients(convolve, [x, weight], grad)]
    check("ConvolutionBackward", (grad, x, weight, None, *options, [True, True, False], 0, *found, None))


def test_the_gradient_of_a_grid_keeps_its_digits_on_a_bright_image():
    image, grid = array(1e4 + RANDOM.random((1, 64, 5, 5)), "FLOAT"), array([[[[0.125, -0.375]]]], "FLOAT")
    grad = array(np.ones((1, 64, 1, 1)), "FLOAT")
    _, wanted = gradients(lambda *given: F.grid_sample(*given, align_corners=True), [image, grid], grad)
    check("GridSampler2DBackward", (grad, image, grid, 0, 0, True, [False, True], None, within(1e-5, wanted, "FLOAT")))


def test_the_gradient_of_a_rounded_largest_difference():
    x1, x2 = array([[1000, 1]], "FLOAT16"), array([[0.1, 0]], "FLOAT16")
    distances = array(torch.cdist(x1.wide, x2.wide, np.inf).numpy(), "FLOAT16")
    check("CdistBackward", (array([[2]], "FLOAT16"), x1, x2, distances, -1.0, exactly([[2, 0]], "FLOAT16")))


def room(*shape):
    return exactly(np.zeros(shape), "BFLOAT16")


@pytest.mark.parametrize(
    ("decodes", "lengths", "accepted"),
    [(True, [9, 1], None), (True, [0, 8], None), (True, [5, 5], [6, 1]), (True, [5, 5], [1, 0])]
    + [(False, lengths, None) for lengths in ([4, 5], [6, 5], [-1, 11])],
)
def test_bad_lengths_of_a_delta_rule_fail_the_stream(decodes, lengths, accepted):
    tokens = *[zeros((10, 1, 4), "BFLOAT16")] * 3, zeros((10, 1), "BFLOAT16")
    lengths, accepted = array(lengths, "INT32"), accepted and array(accepted, "INT32")
    if decodes:
        states, blocks = room(10, 1, 4, 4).but(before=zeros((10, 1, 4, 4), "BFLOAT16")), array(range(10), "INT32")
        call = Call(
            "RecurrentGatedDeltaRule", (*tokens, states, lengths, blocks, None, None, accepted, 1.0, room(10, 1, 4))
        )
    else:
        states = zeros((2, 1, 4, 4), "BFLOAT16")
        call = Call("ChunkGatedDeltaRule", (*tokens, states, lengths, 1.0, None, room(10, 1, 4), room(2, 1, 4, 4)))
    with call, pytest.raises(library.Failure, match="length") as failure:
        call.plan().launch()
        library.synchronize()
    assert failure.value.code == library.BAD_INDEX
