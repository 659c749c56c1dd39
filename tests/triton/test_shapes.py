"""Operations that only arrange elements. Each is given a loaded block, and one that is computed as it is read."""

import itertools

import numpy as np
import pytest
import triton
import triton.language as tl
from expressions import check_expressions
from triton.language.extra.cann import extension


def numbered(*shape, dtype=np.int32):
    return np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype(dtype)


def check_both(function, x, **blocks):
    """`function` gives a table for a block, which its keys call X."""
    table = {text.replace("X", "x"): values for text, values in function(x).items()}
    table |= {text.replace("X", "(x + 1)"): values for text, values in function(x + 1).items()}
    check_expressions(table, x=x, **blocks)


def test_a_range_has_any_start_and_length():
    bounds = [(0, 1), (0, 3), (5, 21), (7, 40), (0, 100), (2**31 - 20, 2**31 - 1)]
    table = {f"tl.arange({start}, {end})": np.arange(start, end) for start, end in bounds}
    check_expressions(
        table
        | {"tl.zeros((3, 5), tl.int8)": np.zeros((3, 5)), "tl.full((2, 1, 3), 7, tl.int64)": np.full((2, 1, 3), 7)}
    )


def test_a_range_wraps_around_before_it_is_widened():
    i = np.arange(32, dtype=np.int32)
    table = {"(tl.arange(0, 32) + s).to(tl.int64)": (i + np.int32(2**31 - 9)).astype(np.int64)}
    table |= {"(tl.arange(0, 32) * s).to(tl.int64) + 1": (i * np.int32(2**31 - 9)).astype(np.int64) + 1}
    table |= {"(tl.arange(0, 32) * 9).to(tl.int8).to(tl.int64)": (i * 9).astype(np.int8).astype(np.int64)}
    check_expressions(table, s=np.int32(2**31 - 9))


def test_blocks_broadcast_along_any_axes():
    a, b, c = numbered(3, 1, 1), numbered(1, 5, 1), numbered(19)
    table = {"a + b * c": a + b * c, "a * b": a * b, "c[:, None] - c[None, :]": c[:, None] - c, "s + a": 4 + a}
    table |= {"tl.broadcast_to(b, (2, 5, 33))": np.broadcast_to(b, (2, 5, 33)), "tl.broadcast(a, b)[0]": a + 0 * b}
    table |= {
        "tl.expand_dims(c, (0, 2))": c[None, :, None],
        "tl.where(a > 0, b, c)": np.where(a > 0, b, c),
        "s[None]": [4],
    }
    check_expressions(table, a=a, b=b, c=c, s=np.int32(4))


@pytest.mark.parametrize("shape, dtype", [((3, 18, 5), np.int32), ((4, 1, 16), np.float16), ((33, 20), np.float64)])
def test_axes_take_any_order(shape, dtype):
    orders = list(itertools.permutations(range(len(shape))))
    check_both(
        lambda x: {f"tl.permute(X, {order})": x.transpose(order) for order in orders}, numbered(*shape, dtype=dtype)
    )


def test_masks_are_rearranged_like_numbers():
    x = numbered(6, 20) % 3 == 0
    table = {
        "(x != 0).T": x.T,
        "tl.reshape((x != 0).T, (4, 30))": x.T.reshape(4, 30),
        "tl.reshape(x != 0, (20, 6)).T": x.reshape(20, 6).T,
    }
    check_expressions(table | {"tl.join(x != 0, x == 0)": np.stack([x, ~x], -1)}, x=x)


def test_a_reshape_keeps_the_order_of_the_elements():
    def table(x):
        cases = {
            f"tl.reshape(X, {shape})": x.reshape(shape)
            for shape in [(120,), (2, 3, 20), (6, 4, 5), (8, 15), (1, 120, 1)]
        }
        cases["tl.reshape(X.T, (4, 5, 6))"] = x.T.reshape(4, 5, 6)
        cases["tl.reshape(X, (2, 3, 2, 10)).permute(3, 1, 0, 2)"] = x.reshape(2, 3, 2, 10).transpose(3, 1, 0, 2)
        return cases | {"tl.sum(tl.ravel(X))": x.sum()}

    check_both(table, numbered(6, 20))


def test_a_block_of_one_element_is_a_scalar_too():
    check_both(
        lambda x: {"X.item()": x[0, 0], "tl.reshape(X, (1,))": x[0], "tl.reshape(X, ())": x[0, 0]}, np.full((1, 1), 5)
    )


def test_split_undoes_join():
    def table(x):
        return {
            "tl.join(X, -X)": np.stack([x, -x], -1),
            "tl.join(X, -X).permute(2, 0, 1)": np.stack([x, -x]),
            "tl.split(tl.join(X, -X))[1]": -x,
            "tl.split(tl.reshape(X, (3, 9, 2)))[0]": x[:, ::2],
            "tl.interleave(X, 2 * X)": np.stack([x, 2 * x], -1).reshape(3, 36),
            "tl.join(tl.max(X), tl.min(X))": [x.max(), x.min()],
            "tl.split(tl.join(tl.max(X), tl.min(X)))[1]": x.min(),
        }

    check_both(table, numbered(3, 18))


def test_cat_keeps_all_elements():
    check_both(lambda x: {"extension.sort(tl.cat(X, -X, can_reorder=True))": np.sort([*x, *-x])}, numbered(19))


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_gather_picks_along_an_axis(dtype):
    rows, columns = numbered(9, 20) % 5, (numbered(5, 35) % 20).astype(np.int64)

    def table(x):
        down, across = np.take_along_axis(x, rows, 0), np.take_along_axis(x, columns, 1)
        return {
            "tl.gather(X, rows, 0)": down,
            "tl.gather(X, columns, 1)": across,
            "tl.gather(X, columns, 1).T": across.T,
        }

    check_both(table, numbered(5, 20, dtype=dtype), rows=rows, columns=columns)


def test_slices_are_taken_at_offsets_known_only_at_run_time():
    def table(x):
        return {
            "extension.extract_slice(X, (1, 2), (3, 20), (1, 1))": x[1:4, 2:22],
            "extension.extract_slice(X, (s, s + 1), (2, 17), (2, 2))": x[3:6:2, 4:38:2],
            "extension.extract_slice(X, (0, s), (7, 1), (1, 1))": x[:, 3:4],
            "extension.extract_slice(X.T, (s, 0), (30, 7), (1, 1))": x.T[3:33],
            "extension.get_element(X, (s, 39))": x[3, 39],
        }

    check_both(table, numbered(7, 40), s=np.int32(3))


def test_a_slice_of_a_range_serves_as_offsets():
    x = numbered(70)
    table = {
        f"tl.load(x_at + extension.extract_slice(tl.arange(0, 70), (s,), (33,), ({step},)))": x[3::step][:33]
        for step in (1, 2)
    }
    check_expressions(table, x=x, s=np.int32(3))


def test_inserting_a_slice_leaves_the_original_alone():
    x, part, column = numbered(7, 40), -numbered(2, 17), -numbered(7, 1)
    dense, strided, narrow = x.copy(), x.copy(), x.copy()
    dense[3:5, 20:37], strided[1:5:3, 3:37:2], narrow[:, 3:4] = part, part, column
    table = {
        "extension.insert_slice(x, part, (s, 20), (2, 17), (1, 1))": dense,
        "extension.insert_slice(x, part, (1, s), (2, 17), (3, 2))": strided,
        "extension.insert_slice(x, column, (0, s), (7, 1), (1, 1)) - x": narrow - x,
    }
    check_expressions(table | {"x": x}, x=x, part=part, column=column, s=np.int32(3))


@triton.jit
def rows_reversed(x):
    result = tl.zeros_like(x)
    for row in range(5):
        with extension.scope(core_mode="vector"):
            part = extension.extract_slice(x, (row, 0), (1, 18), (1, 1))
            extension.compile_hint(part, "hint")
            result = extension.insert_slice(result, part, (4 - row, 0), (1, 18), (1, 1))
    return result


def test_a_loop_builds_a_block_from_slices_inside_a_scope():
    x = numbered(5, 18, dtype=np.float16)
    check_expressions({"rows_reversed(x)": x[::-1]}, [rows_reversed], x=x)


def test_a_gather_takes_narrow_unsigned_indices():
    x, at = np.arange(256.0), np.array([1, 127, 128, 255], np.uint8)
    check_expressions({"tl.gather(x, at, 0)": x[at]}, x=x, at=at)
