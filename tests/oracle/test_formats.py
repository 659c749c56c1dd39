"""Tiled formats: their layouts, and descriptors that do not fit them."""

import ctypes

import numpy as np
import pytest
from harness import library
from harness.arrays import TYPES, array, exactly, tiled, zeros
from harness.call import Call, check
from harness.memory import View, dense
from harness.tiles import tiled_places


def test_the_oracle_puts_a_matrix_into_columns_of_tiles():
    places = tiled_places((17, 20), "FRACTAL_NZ", 16)
    assert places.shape == (2, 2, 16, 16)
    assert places[1, 0, 3].tolist() == [76, 77, 78, 79] + [-1] * 12
    assert places[0, 1, 0, 5] == 16 * 20 + 5


def test_the_oracle_puts_channels_innermost():
    assert tiled_places((2, 18, 3, 5), "NC1HWC0", 16)[1, 1, 2, 4, :3].tolist() == [524, 539, -1]
    filters = tiled_places((17, 18, 3, 5), "FRACTAL_Z", 16)
    assert filters.shape == (30, 2, 16, 16)
    assert filters[15 + 7, 1, 0, 1] == (16 * 18 + 17) * 15 + 7


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("type", ["INT8", "INT4"])
def test_integer_weights_may_be_tiled(type, turned):
    random = np.random.default_rng(0)
    x, weight = random.integers(-3, 4, (2, 34)), random.integers(-8, 8, (34, 70))
    arguments = array(x, "FLOAT16"), tiled(array(weight, type), turned=turned), array([0.5], "FLOAT16")
    check("WeightQuantBatchMatmulV2", (*arguments, None, None, None, None, 0, exactly(x @ weight / 2, "FLOAT16")))


def test_one_of_the_stored_matrices_is_found_by_its_offset():
    weights = np.random.default_rng(0).integers(-8, 8, (3, 32, 32))
    view = dense(tiled(array(weights, "FLOAT16")))
    with Call("MatmulWeightNz", (array(np.eye(32), "FLOAT16"), view, exactly(weights[2], "FLOAT16"), 0)) as call:
        call.allocate()
        view.array, view.strides, view.offset = view.array.but(values=weights[2]), (32, 1), 2 * 32 * 32
        call.plan().launch().verify()


@pytest.mark.parametrize(
    ("strides", "offset", "storage"),
    [
        ((20, 1), 0, (1, 2, 16, 16)),
        ((20, 1), 0, (17, 20)),
        ((20, 1), 0, (2, 2, 16, 0)),
        ((20, 1), 0, (0, 2, 2, 16, 16)),
        ((32, 1), 0, (2, 2, 16, 16)),
        ((20, 1), 340, (2, 2, 2, 16, 16)),
    ],
)
def test_a_descriptor_that_does_not_fit_its_tiles_is_refused(strides, offset, storage):
    weight = View(zeros((17, 20), "FLOAT16").but(format="FRACTAL_NZ"), strides, offset, storage=storage)
    with pytest.raises(library.Failure, match=r"mat2 has format FRACTAL_NZ.* such as \[2, 2, 16, 16\]"):
        check("MatmulWeightNz", (zeros((2, 17), "FLOAT16"), weight, zeros((2, 20), "FLOAT16"), 0))


def test_the_padding_counts_towards_the_bounds_of_a_block():
    weight = View(zeros((1, 1), "FLOAT16").but(format="FRACTAL_NZ"), (1, 1), storage=(1, 1, 16, 16))
    with pytest.raises(library.Failure, match="mat2.*512 bytes"):
        check("MatmulWeightNz", (zeros((1, 1), "FLOAT16"), weight, zeros((1, 1), "FLOAT16"), 0))


def test_other_operators_refuse_tiles():
    x = zeros((16, 16), "FLOAT")
    with pytest.raises(library.Failure, match="self has format FRACTAL_NZ, but it must be ND"):
        check("Abs", (tiled(x), exactly(x.values, "FLOAT")))


def storage_for(x, format, sizing):
    """What aclnnNpuFormatCastCalculateSizeAndFormat says: its status, the format and the storage shape."""
    with Call("NpuFormatCast", (x, exactly(x.values, x.type))) as call:
        call.plan(repeatable=True)
        shape, rank, actual = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64(), ctypes.c_int()
        status = ctypes.CDLL(str(library.OPAPI)).aclnnNpuFormatCastCalculateSizeAndFormat(
            ctypes.c_void_p(call.tensors["srcTensor"]), format, sizing, *map(ctypes.byref, (shape, rank, actual))
        )
        return status, actual.value, shape[: rank.value]


@pytest.mark.parametrize(
    ("type", "sizing", "stored"),
    [
        ("FLOAT16", -1, [3, 3, 1, 16, 16]),
        ("INT8", -1, [3, 2, 1, 16, 32]),
        ("INT32", TYPES["INT32"][0], [3, 5, 1, 16, 8]),
        ("FLOAT", TYPES["FLOAT16"][0], [3, 3, 1, 16, 16]),
    ],
)
def test_the_storage_shape_for_a_cast(type, sizing, stored):
    x = zeros((3, 15, 33), type)
    assert storage_for(x, 29, sizing) == (0, 29, stored)
    assert storage_for(tiled(x), 2, sizing) == (0, 2, [3, 15, 33])


def test_other_casts_are_left_to_identity():
    assert storage_for(zeros((2, 3, 4, 5), "FLOAT").but(format="NCHW"), 3, -1)[0] == 161002
