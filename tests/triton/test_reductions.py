"""Reductions, scans, products, histograms and sorting."""

import numpy as np
import pytest
import triton
import triton.language as tl
from device import from_bfloat16, to_bfloat16
from expressions import Near, check_expressions


def whole(shape, dtype=np.int32, most=100, seed=0):
    """Small enough that a sum of floats is exact in any order."""
    return np.random.default_rng(seed).integers(-most, most + 1, shape).astype(dtype)


@pytest.mark.parametrize("shape", [(1,), (15,), (333,), (5, 37), (37, 1), (3, 18, 4)])
def test_any_axis_of_any_length_is_reduced(shape):
    x, table = whole(shape, most=9), {}
    for axis in range(len(shape)):
        table |= {f"tl.{name}(x, {axis})": getattr(x, name)(axis) for name in ("sum", "max", "argmin")}
        table[f"tl.sum(x.to(tl.float32), {axis}, keep_dims=True)"] = x.sum(axis, keepdims=True)
    check_expressions(table | {"tl.min(x)": x.min()}, x=x)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint32", "int64"])
def test_integers_are_reduced_with_their_signs(dtype):
    limits = np.iinfo(dtype)
    x = np.random.default_rng(1).integers(limits.min, limits.max, (3, 40), dtype, endpoint=True)
    table = {
        "tl.sum(x, 1)": x.sum(1, dtype=dtype.replace("8", "32")),
        "tl.max(x, 1)": x.max(1),
        "tl.min(x, 0)": x.min(0),
    }
    table |= {"tl.xor_sum(x, 1)": np.bitwise_xor.reduce(x, 1), "tl.reduce_or(x, 0)": np.bitwise_or.reduce(x, 0)}
    check_expressions(table | {"tl.argmax(x, 1)": x.argmax(1), "tl.sum(x > 9, 1)": (x > 9).sum(1)}, x=x)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_maximum_skips_nan_and_a_sum_keeps_it(dtype):
    x = whole((5, 21), dtype, 20) + 0.5
    x[0, 20], x[1, 3], x[2, :2], x[3] = np.nan, np.inf, (np.inf, -np.inf), -np.inf
    with np.errstate(invalid="ignore"):
        table = {"tl.max(x, 1)": np.fmax.reduce(x, 1), "tl.min(x, 0)": np.fmin.reduce(x, 0), "tl.sum(x, 1)": x.sum(1)}
    table |= {"tl.sum(z)": np.float32(-0.0), "tl.max(x.to(tl.bfloat16), 1)": np.fmax.reduce(x, 1)}
    check_expressions(table, x=x, z=np.full(21, -0.0, dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_a_maximum_keeps_nan_on_request(dtype):
    x, n = whole((4, 37), dtype) + 0.5, whole(20)
    x[0, 0] = x[1, 9] = x[2, 36] = np.nan
    table = {"tl.max(x, 1, propagate_nan=True)": x.max(1), "tl.min(x, 0, propagate_nan=True)": x.min(0)}
    table |= {"tl.min(x, 1, keep_dims=True, propagate_nan=True)": x.min(1, keepdims=True)}
    table |= {"tl.max(x, propagate_nan=True)": np.nan, "tl.max(n, propagate_nan=True)": n.max()}
    check_expressions(table, x=x, n=n)


def test_ties_go_to_the_first_index():
    x = whole((6, 300), np.float32, 2) + 5
    table = {
        "tl.argmax(x, 1)": x.argmax(1),
        "tl.argmin(x, 0)": x.argmin(0),
        "tl.max(x, 1, return_indices=True)[0]": x.max(1),
    }
    check_expressions(table | {"tl.min(x, 1, return_indices=True)[1]": x.argmin(1)}, x=x)


def test_long_sums_and_softmax_stay_accurate():
    x = np.random.default_rng(2).uniform(0, 4, 5000).astype(np.float32)
    powers = np.exp(x.astype(float))
    table = {
        "tl.sum(x)": Near(x.sum(dtype=float), np.float32, 4),
        "tl.softmax(x)": Near(powers / powers.sum(), np.float32, 12),
    }
    check_expressions(table, x=x)


@triton.jit
def larger_by_branch(a, b):
    if a > b:
        result = a
    else:
        result = b
    return result


@triton.jit
def greatest_divisor(a, b):
    if a == b:
        return a
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def least_and_count(a, count_a, b, count_b):
    least = tl.minimum(a, b)
    return least, tl.where(a == least, count_a, 0) + tl.where(b == least, count_b, 0)


@triton.jit
def log_of_sum(a, b):
    return tl.log(tl.exp(a) + tl.exp2(b * 1.4426950408889634))


@triton.jit
def both(a, b):
    return a & b


@triton.jit
def composed(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def earlier(a, b):
    return a


def test_a_reduction_takes_any_function():
    x, table = whole((19, 35), most=3), {}
    for axis in 0, 1:
        table[f"tl.reduce(x, {axis}, larger_by_branch)"] = x.max(axis)
        table[f"tl.reduce(x > -3, {axis}, both)"] = (x > -3).all(axis)
        counts = (x == x.min(axis, keepdims=True)).sum(axis)
        table[f"tl.reduce((x, tl.full(x.shape, 1, tl.int64)), {axis}, least_and_count)[1]"] = counts
        table[f"tl.reduce(x.to(tl.float32), {axis}, log_of_sum)"] = Near(np.log(np.exp(x).sum(axis)), np.float32, 16)
    check_expressions(table, [larger_by_branch, both, least_and_count, log_of_sum], x=x)


def test_the_function_of_a_long_row_may_loop_or_call_the_runtime():
    x = (whole((2, 300), most=3) + 4) * np.array([[6], [1]], np.int32)
    table = {
        "tl.reduce(x, 1, greatest_divisor)": [6, 1],
        "tl.associative_scan(x, 0, greatest_divisor)": np.gcd.accumulate(x),
    }
    table["tl.reduce(x.to(tl.float32), 1, log_of_sum)"] = Near(np.log(np.exp(x).sum(1)), np.float32, 16)
    check_expressions(table, [greatest_divisor, log_of_sum], x=x)


def test_a_block_that_is_never_stored_is_reduced():
    i = np.arange(40)
    table = {"tl.sum(tl.arange(0, 40))": i.sum(), "tl.sum(tl.full((3, 70), 2, tl.int32), 1)": [140] * 3}
    table |= {"tl.sum(tl.arange(0, 40)[:, None] * tl.arange(0, 40)[None, :], 0)": i * i.sum()}
    table |= {"tl.cumsum(tl.broadcast_to(tl.arange(0, 40)[None, :], (3, 40)), 0)": np.outer([1, 2, 3], i)}
    check_expressions(table | {"tl.cumsum(tl.full((40,), 1, tl.int32))": i + 1})


@pytest.mark.parametrize("shape", [(1,), (70,), (5, 19), (2, 17, 3)])
def test_scans_run_either_way_along_any_axis(shape):
    x, table = whole(shape), {}
    for axis in range(len(shape)):
        table[f"tl.cumsum(x.to(tl.float32), {axis})"] = x.cumsum(axis)
        table[f"tl.cumsum(x, {axis}, reverse=True)"] = np.flip(np.flip(x, axis).cumsum(axis), axis)
        table[f"tl.cumprod(x | 1, {axis})"] = (x | 1).cumprod(axis, np.int32)
    check_expressions(table, x=x)


def test_a_scan_keeps_the_order_of_its_operands():
    a, b = whole((18, 18), np.int64, 2), whole((18, 18), np.int64, seed=1)
    states = b.copy()
    for step in range(1, 18):
        states[step] += states[step - 1] * a[step]
    table = {
        "tl.associative_scan((a, b), 0, composed)[1]": states,
        "tl.associative_scan((a.T, b.T), 1, composed)[1]": states.T,
        "tl.associative_scan(b, 1, earlier)": b[:, :1] + 0 * b,
        "tl.associative_scan(b, 0, earlier, reverse=True)": b[-1:] + 0 * b,
        "tl.associative_scan(b, 0, larger_by_branch)": np.maximum.accumulate(b, 0),
    }
    check_expressions(table, [composed, earlier, larger_by_branch], a=a, b=b)


@pytest.mark.parametrize("rows, depth, columns", [(1, 1, 1), (16, 16, 16), (7, 33, 70), (19, 5, 3), (64, 32, 128)])
def test_products_have_any_size(rows, depth, columns):
    a, b, c = (
        whole(shape, np.float32, seed=seed)
        for seed, shape in enumerate([(rows, depth), (depth, columns), (rows, columns)])
    )
    check_expressions({"tl.dot(a, b, c)": a @ b + c, "tl.dot(b.T, a.T) + 0": (a @ b).T + 0}, a=a, b=b, c=c)


def test_products_are_summed_in_a_wider_type():
    a, b = whole((2, 5, 40), most=127), whole((2, 40, 9), most=127, seed=1)
    table = {f"tl.dot(a.to(tl.{each}), b.to(tl.{each}))": a @ b for each in ("int8", "float16", "bfloat16")}
    table["tl.dot(a.to(tl.float64) * 4097, b.to(tl.float64), out_dtype=tl.float64)"] = (a @ b) * 4097.0
    table["tl.dot((a & 3).to(tl.float16), (b & 3).to(tl.float16), out_dtype=tl.float16)"] = (a & 3) @ (b & 3)
    check_expressions(table, a=a, b=b)


def test_a_product_keeps_all_digits_of_its_factors():
    a, b = np.random.default_rng(3).uniform(1, 2, (2, 16, 16)).astype(np.float32)
    short_a, short_b = (from_bfloat16(to_bfloat16(each)).astype(float) for each in (a, b))
    table = {"tl.dot(a, b)": a.astype(float) @ b, "tl.dot(a, a, a)": a.astype(float) @ a + a}
    table |= {"tl.dot(a.to(tl.bfloat16), b.to(tl.bfloat16))": short_a @ short_b}
    check_expressions({text: Near(values, np.float32, 4) for text, values in table.items()}, a=a, b=b)


def test_a_histogram_counts_what_is_in_range_and_unmasked():
    x = whole(200, most=24)
    counted = x[(x >= 0) & (x < 19)]
    table = {"tl.histogram(x, 19)": np.bincount(counted, minlength=19), "tl.histogram(x * 0, 1)": [200]}
    check_expressions(
        table | {"tl.histogram(x, 19, x % 3 == 0)": np.bincount(counted[counted % 3 == 0], minlength=19)}, x=x
    )


def test_sort_topk_and_flip_order_the_rows():
    x = whole((2, 8), np.float32) + 0.5
    table = {
        "tl.sort(x)": np.sort(x),
        "tl.topk(x, 2)": -np.sort(-x)[:, :2],
        "tl.flip(x, 1)": x[:, ::-1],
        "tl.flip(x, 0)": x[::-1],
    }
    check_expressions(table | {"tl.sort(x.to(tl.int32), descending=True)": -np.sort(-x.astype(int))}, x=x)


def test_the_extension_sorts_rows_of_any_type_and_length():
    x = whole((3, 2, 21), np.float32) + 0.5
    x[0, 0, :3] = np.inf, -np.inf, 2**-20
    n, table = whole(37, np.int64), {}
    cases = {f"x.to(tl.{each})": x for each in ("float16", "bfloat16", "float32", "float64")}
    cases |= {f"n.to(tl.{each})": n.astype(each) for each in ("int8", "uint8", "uint32", "int64", "uint64")}
    for text, values in (cases | {"n > 0": n > 0}).items():
        table[f"extension.sort({text})"] = np.sort(values)
        table[f"extension.sort({text}, descending=True)"] = np.sort(values)[..., ::-1]
    check_expressions(table, x=x, n=n)
