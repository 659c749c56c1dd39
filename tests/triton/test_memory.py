"""Loads, stores and atomics, by pointers, block pointers and tensor descriptors."""

import numpy as np
import pytest
import triton
import triton.language as tl
from device import Array, from_bfloat16, to_bfloat16, zeros
from expressions import check_expressions
from numpy.testing import assert_array_equal


def numbered(*shape, dtype=np.int32):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


@triton.jit(do_not_specialize=["low", "high", "every"])
def masked_copy(x, padded, kept, low, high, every):
    i = tl.arange(0, 100)
    mask = (i >= low) & (i < high) & (i % every == 0)
    values = tl.load(x + (i - low), mask, 1)
    tl.store(padded + i, values)
    tl.store(kept + (i - low), values, mask)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64"])
def test_masked_lanes_may_point_outside_and_are_left_alone(dtype):
    for low, high, every in [(0, 100, 1), (0, 33, 1), (5, 64, 1), (31, 99, 3), (99, 100, 1), (0, 100, 200)]:
        x = (numbered(high - low) % 7).astype(dtype)
        padded, kept = zeros(100, dtype), Array(np.ones_like(x))
        masked_copy[(1,)](Array(x), padded, kept, low, high, every)
        expected = np.ones(100, dtype)
        expected[low:high] = np.where(np.arange(low, high) % every == 0, x, 1)
        assert_array_equal(padded.numpy(), expected)
        assert_array_equal(kept.numpy(), expected[low:high])


@triton.jit(do_not_specialize=["first", "step"])
def strided_copy(x, read, written, first, step):
    i = tl.arange(0, 70)
    tl.store(read + i, tl.load(x + first + i * step))
    tl.store(written + first + i * step, i, step != 0)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_a_stride_has_any_sign_and_size(dtype):
    x, i = numbered(210, dtype=dtype), np.arange(70)
    for first, step in [(0, 1), (140, 1), (3, 2), (0, 3), (69, -1), (209, -3), (7, 0)]:
        read, written, expected = zeros(70, dtype), Array(x), x.copy()
        strided_copy[(1,)](Array(x), read, written, first, step)
        expected[first + i * step] = i if step else x[first]
        assert_array_equal(read.numpy(), x[first + i * step])
        assert_array_equal(written.numpy(), expected)


def test_addresses_that_only_begin_as_neighbours_are_followed():
    x, i = numbered(300), np.arange(64)
    nearly = i.copy()
    nearly[[30, 40, 41]] = 0, 41, 40
    offsets = {"i": i, "nearly": nearly, "R % 24": i % 24, "R // 2": i // 2, "R ^ 1": i ^ 1, "R * R % 300": i * i % 300}
    offsets |= {
        "tl.minimum(R, 40)": np.minimum(i, 40),
        "tl.where(R == 9, 0, R)": np.where(i == 9, 0, i),
        "63 - R": 63 - i,
    }
    offsets |= {"(R > 4)": (i > 4) * 1, "(R + 240).to(tl.uint8)": (i + 240) % 256, "R.to(tl.uint32) * 2": i * 2}
    offsets |= {"(R + 120).to(tl.int8).to(tl.int32) + 128": (i + 248) % 256, "(R.to(tl.int64) + 2**32).to(tl.int32)": i}
    offsets |= {"R - 2 * R + 70": 70 - i, "3 * R - 2 * R": i, "R + R": 2 * i, "R - R": 0 * i, "-(5 - R) + 5": i}
    table = {f"tl.load(x_at + ({text}))": x[at] for text, at in offsets.items()}
    check_expressions(
        {text.replace("R", "tl.arange(0, 64)"): values for text, values in table.items()}, x=x, i=i, nearly=nearly
    )


def test_an_offset_that_wraps_around_is_followed():
    x = numbered(64)
    # From lane 8 on the sum is negative, so the mask leaves those lanes out.
    offsets = "(tl.arange(0, 32) + s)"
    table = {f"tl.load(x_at - s + {offsets}, {offsets} > 0, -1)": np.where(np.arange(32) < 8, x[:32], -1)}
    table[f"tl.load(x_at + ({offsets}.to(tl.int64) & 63))"] = x[(np.arange(32) + 56) % 64]
    check_expressions(table, x=x, s=np.int32(2**31 - 8))


def test_masks_and_padding_are_broadcast():
    x, pad = numbered(5, 40, dtype=np.float32), -numbered(40, dtype=np.float32)
    rows, columns = "tl.arange(0, 5)[:, None]", "tl.arange(0, 40)[None, :]"
    at = f"x_at + {rows} * 40 + {columns}"
    table = {
        f"tl.load({at}, {rows} < 3, pad[None, :])": np.where(np.arange(5)[:, None] < 3, x, pad),
        f"tl.load({at}, {columns} < 35, float('-inf'))": np.where(np.arange(40) < 35, x, -np.inf),
        f"tl.load({at}, s < 0, s)": np.full((5, 40), 2),
        f"tl.load({at}, s > 0, care_padding=False)": x,
        f"tl.load(({at}).T, eviction_policy='evict_last', cache_modifier='.cg')": x.T,
        f"tl.load(tl.reshape({at}, (8, 25)), volatile=True)": x.reshape(8, 25),
        f"tl.load({at}, {columns} < s, 9, volatile=True)": np.where(np.arange(40) < 2, x, 9),
        "tl.load(x_at - 1000, s < 0, 4)": 4,
        "tl.load(x_at + s, s > 0, 4)": 3,
    }
    check_expressions(table, x=x, pad=pad, s=np.int32(2))


def test_pointers_are_values_like_any_other():
    x, y, i = numbered(40), -numbered(40), np.arange(40)
    parts = [Array(numbered(40) * factor) for factor in (2, 3, 4)]
    r = "tl.arange(0, 40)"
    table = {
        f"tl.load(tl.where({r} % 3 == 0, x_at + {r}, y_at + {r}))": np.where(i % 3 == 0, x, y),
        f"tl.load(addresses.to(tl.pointer_type(tl.int32))[:, None] + {r}[None, :])": np.outer([2, 3, 4], x),
        f"tl.load(tl.load(addresses_at + 1).to(tl.pointer_type(tl.int32)) + {r})": 3 * x,
        f"tl.load(((y_at + {r}).to(tl.int64) + 4).to(tl.pointer_type(tl.int32)), {r} < 39, 0)": np.append(y[1:], 0),
        f"tl.load(y_at.to(tl.pointer_type(tl.int8)) + 1 + {r})": y.view(np.int8)[1:41],
        f"tl.load((y_at + {r}).to(tl.pointer_type(tl.int16)))": y.view(np.int16)[::2],
        f"tl.load(tl.join(x_at + {r}, y_at + {r}))": np.stack([x, y], -1),
        f"(x_at + {r}).to(tl.int64) - x_at.to(tl.int64)": 4 * i,
    }
    check_expressions(table, x=x, y=y, addresses=np.array([each.data_ptr() for each in parts]))


def test_a_scatter_writes_each_unmasked_lane():
    @triton.jit
    def scatter(out, where):
        i = tl.arange(0, 90)
        at = tl.load(where + i)
        tl.store(out + at, i, at >= 0)

    where, out = np.random.default_rng(0).permutation(90) - 20, zeros(70, np.int16)
    scatter[(1,)](out, Array(where))
    assert_array_equal(out.numpy(), np.argsort(where)[20:])


def test_a_load_sees_the_stores_before_it_and_none_after():
    @triton.jit
    def shuffle(x):
        i = tl.arange(0, 100)
        before = tl.load(x + i)
        lazy = before * 2
        tl.store(x + 1 + i, before)
        tl.store(x + 99 - i, tl.load(x + i) + 1000)
        square = tl.arange(0, 10)[:, None] * 10 + tl.arange(0, 10)[None, :]
        tl.store(x + square, tl.load(x + square).T)
        tl.store(x + 101 + i, lazy + tl.load(x))

    x = numbered(201)
    result, before = Array(x), x[:100].copy()
    shuffle[(1,)](result)
    x[1:101] = before
    x[:100] = (x[99::-1] + 1000).reshape(10, 10).T.ravel()
    x[101:] = before * 2 + x[0]
    assert_array_equal(result.numpy(), x)


def test_a_store_may_overwrite_its_own_offsets_and_mask():
    @triton.jit
    def invert(x):
        i = tl.arange(0, 80)
        tl.store(x + tl.load(x + i), i, tl.load(x + i) >= 0)

    order = np.random.default_rng(1).permutation(80)
    x = Array(order)
    invert[(1,)](x)
    assert_array_equal(x.numpy(), np.argsort(order))


def window(x, top, left, shape, padding):
    return np.pad(x, 64, constant_values=padding)[64 + top :, 64 + left :][: shape[0], : shape[1]]


@triton.jit(do_not_specialize=["top", "left"])
def block_copy(x, with_zeros, with_nans, back, top, left, DESCRIBED: tl.constexpr):
    tile = tl.arange(0, 8)[:, None] * 32 + tl.arange(0, 32)[None, :]
    if DESCRIBED:
        values = tl.make_tensor_descriptor(x, (11, 44), (44, 1), (8, 32)).load([top, left])
        nans = tl.make_tensor_descriptor(x, (11, 44), (44, 1), (8, 32), "nan").load([top, left])
        tl.make_tensor_descriptor(back, (11, 44), (44, 1), (8, 32)).store([top, left], values)
    else:
        block = tl.make_block_ptr(x, (11, 44), (44, 1), (top, 0), (8, 32), (1, 0)).advance((0, left))
        values = tl.load(block, boundary_check=(0, 1), padding_option="zero")
        turned = tl.make_block_ptr(x, (44, 11), (1, 44), (left, top), (32, 8), (0, 1))
        nans = tl.load(turned, boundary_check=(0, 1), padding_option="nan").T
        tl.store(
            tl.make_block_ptr(back, (11, 44), (44, 1), (top, left), (8, 32), (1, 0)), values, boundary_check=(0, 1)
        )
    tl.store(with_zeros + tile, values)
    tl.store(with_nans + tile, nans)


@pytest.mark.parametrize("described", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_block_pointers_and_descriptors_stop_at_every_edge(described, dtype):
    x = numbered(11, 44, dtype=dtype)
    for top, left in [(0, 0), (3, 12), (8, 32), (-3, -4), (11, 0), (0, -40)]:
        with_zeros, with_nans, back = zeros((8, 32), dtype), zeros((8, 32), dtype), Array(-x)
        block_copy[(1,)](Array(x), with_zeros, with_nans, back, top, left, described)
        inside = window(x, top, left, (8, 32), 0)
        assert_array_equal(with_zeros.numpy(), inside)
        assert_array_equal(with_nans.numpy(), window(x, top, left, (8, 32), np.nan))
        assert_array_equal(back.numpy(), np.where(np.isin(x, inside), x, -x))


def test_a_block_pointer_has_any_rank_and_checks_only_the_axes_named():
    x = numbered(4, 6, 20, dtype=np.float16)
    cube = "tl.make_block_ptr(x_at, (4, 2, 18), (120, 20, 1), (1, 0, 3), (2, 5, 17), (2, 1, 0))"
    table = {
        f"tl.load({cube})": x[1:3, :5, 3:],
        f"tl.load({cube}, boundary_check=(2,), padding_option='zero')": x[1:3, :5, 3:] * (np.arange(17) < 15),
        "tl.load(tl.make_block_ptr(x_at, (3,), (7,), (1,), (3,), (0,)), boundary_check=(0,), padding_option='nan')": [
            8,
            15,
            np.nan,
        ],
        "tl.make_tensor_descriptor(x_at, (2, 6, 40), (240, 40, 1), (1, 2, 8)).load([1, 2, 8])": x.reshape(2, 6, 40)[
            1:, 2:4, 8:16
        ],
        "tl.load(tl.make_block_ptr(b_at, (5,), (1,), (0,), (5,), (0,)))": [True, False, True, True, False],
    }
    check_expressions(table, x=x, b=np.array([True, False, True, True, False]))


ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum, "xchg": lambda old, new: new}
ATOMICS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float32", "float64"])
def test_an_atomic_returns_the_old_value_and_leaves_the_new(dtype):
    x, y = np.random.default_rng(2).integers(-50, 50, (2, 19)).astype(dtype)
    mask, table, blocks = np.arange(19) % 4 != 0, {}, {}
    for name, function in list(ATOMICS.items())[: 4 if "float" in dtype else None]:
        blocks[f"for_{name}"], at = x, f"for_{name}_at + tl.arange(0, 19)"
        table[f"tl.where(mask, tl.atomic_{name}({at}, y, mask), 0)"] = np.where(mask, x, 0)
        table[f"tl.load({at})"] = np.where(mask, function(x, y), x)
    table["tl.atomic_cas(x_at + tl.arange(0, 19), tl.where(mask, x, x + 1), y)"] = x
    table["tl.load(x_at + tl.arange(0, 19))"] = np.where(mask, y, x)
    check_expressions(table, x=x, y=y, mask=mask, **blocks)


@triton.jit
def tally(counts, tickets, next_ticket):
    tl.atomic_add(counts + tl.arange(0, 8) % 3, 1.0, sem="relaxed")
    tl.store(tickets + tl.atomic_add(next_ticket, 1), tl.program_id(0))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_atomics_lose_nothing_to_other_lanes_or_programs(dtype):
    programs = {"bfloat16": 80, "float16": 600, "float32": 20000}[dtype]
    counts = Array(to_bfloat16([0, 0, 0]), tl.bfloat16) if dtype == "bfloat16" else zeros(3, dtype)
    tickets = zeros(programs, np.int32)
    tally[(programs,)](counts, tickets, zeros(1, np.int32))
    assert_array_equal(
        from_bfloat16(counts.numpy()) if dtype == "bfloat16" else counts.numpy(), np.array([3, 3, 2]) * programs
    )
    assert_array_equal(np.sort(tickets.numpy()), np.arange(programs))


def test_a_lock_guards_plain_loads_and_stores():
    @triton.jit
    def add_under_lock(lock, totals):
        while tl.atomic_cas(lock, 0, 1) == 1:
            pass
        at = totals + tl.arange(0, 40)
        tl.store(at, tl.load(at) + tl.program_id(0))
        tl.debug_barrier()
        tl.atomic_xchg(lock, 0)

    totals = zeros(40, np.int32)
    add_under_lock[(500,)](zeros(1, np.int32), totals)
    assert_array_equal(totals.numpy(), sum(range(500)))


def test_a_volatile_load_waits_for_an_earlier_program():
    @triton.jit
    def relay(chain):
        at = chain + tl.program_id(0)
        value = tl.load(at, volatile=True)
        while value == 0:
            value = tl.load(at, volatile=True)
        tl.atomic_xchg(at + 1, value + 2)

    chain = Array(np.array([1] + [0] * 50, np.int32))
    relay[(50,)](chain)
    assert_array_equal(chain.numpy(), 1 + 2 * np.arange(51))
