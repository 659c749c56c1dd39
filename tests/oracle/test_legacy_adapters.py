"""The legacy operators that are adapters, against PyTorch."""

import os
import re
import subprocess
from pathlib import Path

import legacy_image_rows  # noqa: F401
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness.arrays import TYPES, Array, array, close, exactly, host_type
from harness.call import check_legacy
from harness.legacy import on_host
from harness.schema import BUILD
from legacy_rows import ROWS, image, with_gradients


def as_array(x):
    if isinstance(x, tuple):
        return on_host(as_array(x[0]))
    if not isinstance(x, torch.Tensor):
        return x
    values = x.numpy()
    return Array(
        values, next(type for type in TYPES if host_type(type) == values.dtype and type not in ("INT4", "BFLOAT16"))
    )


def as_result(x):
    return close(x, as_array(x).type, units=256)


def anything(shape, type):
    return exactly(np.zeros(shape), type, defined=False)


@pytest.mark.parametrize(("name", "inputs", "outputs", "attributes"), ROWS, ids=[row[0] for row in ROWS])
def test_an_adapter(name, inputs, outputs, attributes):
    check_legacy(name, [as_array(x) for x in inputs], [as_result(x) for x in outputs], **attributes)


def test_every_adapter_is_tested():
    """By a row, or by a test that has its whole name in quotes."""
    folder = Path(__file__).parent
    tests = "".join(path.read_text() for path in [*folder.glob("test_legacy_*.py"), folder / "test_saturation.py"])
    tested = {row[0] for row in ROWS} | set(re.findall(r'"(\w+)"', tests))
    # A sanitized program has its own copy of the library that this process preloads.
    plain = os.environ | {"LD_PRELOAD": ""}
    listing = subprocess.check_output([BUILD / "tools/foothill_generate", "adapters"], text=True, env=plain)
    assert set(listing.split()) - tested == set()


def test_a_view_is_copied_to_a_view():
    before, source = np.arange(12).reshape(3, 4), np.arange(20, 26)
    after = before.copy()
    after[1:, 1::2] = source.reshape(2, 3)[:, 1:].T
    target = exactly(after, "INT32", before=array(before, "INT32"))
    check_legacy("ViewCopy", [target, [2, 2], [4, 2], [5], array(source, "INT32"), [2, 2], [1, 3], [1]], [target])


def test_a_shape_that_depends_on_the_data_comes_back():
    values = np.array([3, 3, 0, 5, 3])
    x, room = array(values, "FLOAT"), [anything(5, "FLOAT"), anything(5, "INT64"), anything(5, "INT64")]
    flags = dict(return_counts=True)
    for name, inputs, outputs, attributes, wanted in [
        ("NonZero", [x], [anything((5, 1), "INT64")], {}, [np.argwhere(values)]),
        ("NonZero", [x], [anything((1, 5), "INT64")], dict(transpose=True), [np.argwhere(values).T]),
        ("MaskedSelect", [x, array(values > 2, "BOOL")], room[:1], {}, [values[values > 2]]),
        (
            "UniqueWithCountsAndSorting",
            [x],
            room,
            flags | dict(sorted=True, return_inverse=True),
            np.unique(values, False, True, True),
        ),
        ("UniqueConsecutive", [x], room, flags | dict(return_idx=True), [[3, 0, 5, 3], [0, 0, 1, 2, 3], [2, 1, 1, 1]]),
    ]:
        found, shapes = check_legacy(name, inputs, outputs, **attributes)
        assert shapes == [np.shape(each) for each in wanted]
        for output, each in zip(found, wanted, strict=True):
            assert output.flat[: np.size(each)].tolist() == np.ravel(each).tolist()


def test_unique_slices():
    values = np.array([[3, 0, 3, 1], [2, 7, 2, 2]])
    slices, inverse, counts = np.unique(values, False, True, True, axis=1)
    outputs = [
        anything((2, 4), "INT32"),
        exactly(inverse.ravel(), "INT64"),
        anything(4, "INT64"),
        exactly(inverse.ravel(), "INT64"),
    ]
    found, shapes = check_legacy(
        "UniqueWithCountsExt2", [array(values, "INT32"), [1]], outputs, sorted=True, return_inverse=True
    )
    assert shapes == [(2, 3), (4,), (3,), (4,)]
    assert (found[0].flat[:6].tolist(), found[2][:3].tolist()) == (slices.ravel().tolist(), counts.tolist())


def test_singular_values_and_vectors():
    matrix = image[0, 0]
    outputs = [as_result(torch.linalg.svdvals(matrix)), anything((7, 6), "FLOAT"), anything((6, 6), "FLOAT")]
    (sigma, u, v), _ = check_legacy("Svd", [as_array(matrix)], outputs, compute_uv=True, full_matrices=False)
    assert np.allclose(u * sigma @ v.T, matrix, atol=1e-5)


def test_the_mask_of_a_max_pool_leads_to_its_gradient():
    y, g, dx = with_gradients(lambda t: F.max_pool2d(t, (3, 2), (1, 2), 1, (1, 2), ceil_mode=True), image)
    options = dict(ksize=[1, 3, 2, 1], strides=[1, 1, 2, 1], pads=[1, 1, 1, 1], ceil_mode=True)
    room = anything((2, 4, 6, -(-y[0, 0].numel() // 16) + 1), "UINT16")
    (_, mask), _ = check_legacy(
        "MaxPoolWithArgmaxV1", [as_array(image)], [as_result(y), room], dilation=[1, 1, 2, 1], **options
    )
    inputs = [as_array(image), as_array(g), Array(mask, "UINT16")]
    check_legacy("MaxPoolGradWithArgmaxV1", inputs, [as_result(dx)], dilations=[1, 1, 2, 1], **options)


def test_the_blank_of_a_ctc_loss_is_taken_modulo_the_classes():
    scores, targets = image[0].transpose(0, 1).log_softmax(2), torch.tensor([[2, 3], [4, 4], [5, 2], [3, 0]])
    lengths = [7, 6, 7, 5], [2, 2, 1, 2]
    outputs = [as_result(F.ctc_loss(scores, targets, *lengths, 1, "none")), anything((4, 7, 8), "FLOAT")]
    check_legacy("CTCLossV2", [as_array(scores), as_array(targets), *lengths], outputs, blank=13, zero_infinity=False)


@pytest.mark.parametrize("targets", [[[2, 3], [4, 4], [5, 2], [3, 0]], [2, 3, 4, 4, 5, 3, 0]])
def test_the_gradient_of_a_ctc_loss_takes_its_lengths_from_the_device(targets):
    logits, targets, lengths = image[0].transpose(0, 1), torch.tensor(targets), ([7, 6, 7, 5], [2, 2, 1, 2])
    y, g, dx = with_gradients(lambda t: F.ctc_loss(t.log_softmax(2), targets, *lengths, 1, "none"), logits)
    inputs, options = [as_array(logits.log_softmax(2)), as_array(targets)], dict(blank=1, zero_infinity=False)
    (_, alpha), _ = check_legacy(
        "CTCLossV2", [*inputs, *lengths], [as_result(y), anything((4, 7, 8), "FLOAT")], **options
    )
    inputs = [as_array(g), *inputs, *(array(each, "INT64") for each in lengths), as_array(y), array(alpha, "FLOAT")]
    (found,), _ = check_legacy("CTCLossV2Grad", inputs, [anything(dx.shape, "FLOAT")], **options)
    assert np.allclose(found, dx, atol=1e-4)


def test_bags_of_embeddings():
    inputs = image[0, 0], torch.tensor([3, 0, 6, 3, 1]), torch.tensor([0, 2])
    sums = as_result(F.embedding_bag(inputs[1], inputs[0], inputs[2]))
    outputs = [sums, exactly([0, 0, 1, 1, 1], "INT64"), exactly([2, 3], "INT64"), anything(2, "INT64")]
    flags = dict.fromkeys(["scale_grad_by_freq", "sparse", "include_last_offset"], False)
    check_legacy("EmbeddingBag", [as_array(x) for x in inputs], outputs, mode="mean", padding_idx=-1, **flags)


COUNT = 4096
QUARTER, SEED = on_host(array(0.25, "FLOAT")), on_host(array(7, "INT64"))
COIN = 0.25, 0.75**0.5 / 2


def keyed(offset):
    return [[COUNT], on_host(array([7], "UINT64")), on_host(array([0, offset], "UINT64")), on_host(array(1, "INT32"))]


def seeded(*inputs):
    return lambda offset: [*inputs, SEED, on_host(array(offset, "INT64"))]


DRAWS = [
    ("StatelessRandomUniformV2", keyed, "FLOAT", dict(dtype="FLOAT"), (0.5, 12**-0.5)),
    ("StatelessRandomNormalV2", keyed, "FLOAT", dict(dtype="FLOAT"), (0, 1)),
    ("StatelessBernoulli", seeded([COUNT], QUARTER), "FLOAT", dict(dtype="FLOAT"), COIN),
    ("StatelessRandperm", seeded([COUNT]), "INT64", dict(dtype="INT64", layout=1), (COUNT / 2, COUNT * 12**-0.5)),
    (
        "MultinomialWithReplacement",
        seeded(array([3, 1], "FLOAT")),
        "INT64",
        dict(numsamples=COUNT, replacement=True),
        COIN,
    ),
    ("StatelessDropOutGenMask", lambda offset: [[8 * COUNT], QUARTER, SEED, [0], [0, offset]], "UINT8", {}, COIN),
    ("DropOutGenMaskV3", lambda _: [[COUNT], QUARTER], "UINT8", dict(seed=7, seed2=0), COIN),
]


@pytest.mark.parametrize(("name", "inputs", "type", "attributes", "moments"), DRAWS, ids=[draw[0] for draw in DRAWS])
def test_random_numbers_have_their_distribution_and_follow_the_offset(name, inputs, type, attributes, moments):
    first, second, again = (
        check_legacy(name, inputs(offset), [anything(COUNT, type)], **attributes)[0][0] for offset in (0, 12, 0)
    )
    assert (first != second).any()
    assert (first == again).all() == name.startswith(("Stateless", "Multinomial"))
    drawn = np.unpackbits(first) if name == "StatelessDropOutGenMask" else first
    assert (drawn.mean(), drawn.std()) == pytest.approx(moments, abs=0.08 * moments[1])
