"""Loops, branches and calls. Many of the functions are plain Python too, and running them so says what is right."""

import numpy as np
import pytest
import triton
import triton.language as tl
from device import Array, zeros
from expressions import check_expressions
from numpy.testing import assert_array_equal

X, Y = np.random.default_rng(0).integers(-9, 10, (2, 3, 19), np.int32)


@triton.jit(do_not_specialize=["a", "b", "c"])
def apply(function: tl.constexpr, x, y, out, a, b, c):
    at = tl.arange(0, 3)[:, None] * 19 + tl.arange(0, 19)[None, :]
    tl.store(out + at, function(tl.load(x + at), tl.load(y + at), a, b, c))


def check_against_python(function, cases, dtype=np.int32):
    """It takes two blocks and three scalars."""
    x, y = X.astype(dtype), Y.astype(dtype)
    for case in cases:
        out, scalars = zeros(x.shape, dtype), (*case, 0, 0)[:3]
        apply[(1,)](function, Array(x), Array(y), out, *scalars)
        assert_array_equal(out.numpy(), function.fn(x.copy(), y.copy(), *scalars), f"with {case}")


TURNS = [(0,), (1,), (2,), (3,), (6,)]


@triton.jit
def upwards(x, y, a, b, c):
    for i in range(a, b, c):
        x = x * 3 + y * (i & 1023)
    return x


@triton.jit
def downwards(x, y, a, b, c):
    for i in range(a, b, -3):
        x = x * 3 + y * (i & 1023)
    return x


def test_a_loop_has_any_bounds_and_may_take_no_turn():
    check_against_python(upwards, [(0, 5, 1), (-7, 8, 4), (3, 3, 1), (5, 0, 1), (0, 1, 100), (2**31 - 9, 2**31 - 1, 5)])
    check_against_python(downwards, [(9, 0), (10, -1), (0, 0), (0, 5), (-2, -9)])


def test_a_step_that_turns_out_not_to_be_positive_gives_no_turn():
    for bounds in (5, 0, -1), (0, 5, -1), (0, 5, 0):
        out = zeros(X.shape, np.int32)
        apply[(1,)](upwards, Array(X), Array(Y), out, *bounds)
        assert_array_equal(out.numpy(), X)


def test_a_counter_may_have_64_bits():
    @triton.jit
    def total(first):
        result = first * 0
        for i in range(first, first + 9, 4):
            result += i
        return result

    check_expressions({"total(n)": 3 * 2**40 + 12, "total(-n)": -3 * 2**40 + 12}, [total], n=np.int64(2**40))


@triton.jit
def swapped(x, y, a, b, c):
    for _ in range(a):
        x, y = y, x
    return x * 100 + y


@triton.jit
def fibonacci(x, y, a, b, c):
    for _ in range(a):
        x, y, b, c = y + b, x + y, c + 1, b
    return x * 100 + y


@triton.jit
def swapped_and_stepped(x, y, a, b, c):
    for i in range(a):
        x, y = y + 1, x + i
    return x * 100 + y


@triton.jit
def one_turn_behind(x, y, a, b, c):
    first = x * 2
    for i in range(a):
        y = x
        x = x + i + 1
    return x * 100 + y + first


@triton.jit
def swapped_back(x, y, a, b, c):
    for _ in range(a):
        x, y = y, x
        x, y = y + 1, x
    return x * 100 + y


@triton.jit
def nested(x, y, a, b, c):
    for i in range(a):
        before = x - y
        for j in range(i):
            x += 1
            if j % 2 == 1:
                y = before - y
        y = y + before
        x += i
    return x * 100 + y


@triton.jit
def collatz(x, y, a, b, c):
    a += 1
    while a != 1:
        if a % 2 == 0:
            a = a // 2
            x, y = y, x
        else:
            a = 3 * a + 1
            x = x + y
    return x * 100 + y


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize(
    "function",
    [swapped, fibonacci, swapped_and_stepped, one_turn_behind, swapped_back, nested, collatz],
    ids=lambda each: each.__name__,
)
def test_carried_blocks_all_change_at_once(function, dtype):
    check_against_python(function, TURNS, dtype)


def test_a_carried_block_may_be_read_in_another_order():
    @triton.jit
    def turned(x, n):
        for _ in range(n):
            x = x.T * 2 + tl.sum(x, 0)[None, :] - x
        return x

    @triton.jit
    def power(x, n):
        total = x
        for _ in range(n):
            total = tl.dot(total, x, total)
        return total

    @triton.jit
    def halved_until_small(x):
        is_large = x > 3
        while tl.max(is_large) > 0:
            x = tl.where(is_large, x // 2, x)
            is_large = x > 3
        return x

    x = expected = np.random.default_rng(1).integers(0, 3, (18, 18), np.int32)
    for _ in range(3):
        expected = expected.T * 2 + expected.sum(0) - expected
    table = {"turned(x, n)": expected, "power(x.to(tl.float32), n)": x @ np.linalg.matrix_power(x + np.eye(18), 3)}
    table["halved_until_small(x * x * 24)"] = np.where(x, 3, 0)
    check_expressions(table, [turned, power, halved_until_small], x=x, n=np.int32(3))


def test_a_carried_block_may_stay_as_it_is():
    @triton.jit
    def scaled(x, FACTOR: tl.constexpr):
        if FACTOR != 1:
            x *= FACTOR
        return x

    @triton.jit
    def repeated(x, n):
        for _ in range(n):
            x = scaled(x, 1)
        return x

    table = {f"repeated(x.to(tl.{each}), n)": X for each in ("int32", "float16", "float32")}
    check_expressions(table | {"repeated(x > 0, n)": X > 0}, [repeated], x=X, n=np.int32(3))


def test_a_narrow_carried_block_wraps_around():
    @triton.jit
    def stepped(x, n):
        for _ in range(n):
            x += 100
        return x.to(tl.int64)

    table = {f"stepped(x.to(tl.{each}), n)": (X + 700).astype(each).astype(int) for each in ("int8", "uint8")}
    table |= {"stepped(x + 2147483000, n)": (X + np.int32(2147483000) + np.int32(700)).astype(int)}
    check_expressions(table, [stepped], x=X, n=np.int32(7))


@triton.jit
def ladder(x, y, a, b, c):
    z = x + y
    if a < 1:
        x = z * 2
    elif a < 3 and b == 0:
        y = x
        if a == 2 or c != 0:
            x = z
    else:
        x, y = y, x
    return (x if a % 2 == 0 else -x) * 100 + y + z


@triton.jit
def several_returns(x, y, a):
    if a == 0:
        return x, y, a + 7
    z = x * y
    if a < 3:
        if a == 1:
            return y, x, a
        z += 1
    else:
        return z, z + x, -a
    return z - y, x, a * 2


@triton.jit
def calls_in_a_loop(x, y, a, b, c):
    for i in range(a):
        x, y, b = several_returns(x, y, i)
        x += b
    return x * 100 + y + several_returns(y, x, a)[0]


@triton.jit
def in_tuples(x, y, a, b, c):
    state = (x, (y, b))
    for i in range(a):
        if i != 1:
            state = (state[1][0] + state[1][1], (state[0] * 2, i))
    first, rest = state
    return first * 100 + rest[0] + rest[1]


def test_branches_merge_blocks():
    check_against_python(ladder, [(0,), (1,), (2,), (1, 0, 5), (2, 1), (3,)])


def test_a_function_returns_from_any_branch(monkeypatch):
    monkeypatch.setattr(type(several_returns), "__call__", lambda self, *arguments: self.fn(*arguments))
    check_against_python(calls_in_a_loop, TURNS)


def test_a_function_with_several_returns_gives_pointers_and_constants():
    @triton.jit
    def chosen(at, n):
        if n > 0:
            return at + tl.arange(0, 19), tl.make_block_ptr(at, (57,), (1,), (n,), (19,), (0,)), 1.5
        else:
            return at + 2 * tl.arange(0, 19), tl.make_block_ptr(at, (19,), (3,), (0,), (19,), (0,)), 2.5

    @triton.jit
    def read(at, n):
        pointers, block, factor = chosen(at, n)
        return tl.load(pointers) * factor + tl.load(block)

    x = X.ravel()
    table = {"read(x_at, n)": x[:19] * 1.5 + x[3:22], "read(x_at, -n)": x[:38:2] * 2.5 + x[::3]}
    check_expressions(table, [read], x=x, n=np.int32(3))


def test_tuples_are_carried_and_merged():
    check_against_python(in_tuples, TURNS)


def test_a_program_returns_early():
    @triton.jit
    def mark(out, i):
        if i == 3:
            return
        tl.store(out + 2, 3)

    @triton.jit
    def kernel(out):
        i = tl.program_id(0)
        out += i * 4
        if i == 0:
            return
        tl.store(out, 1)
        if i < 3:
            if i == 1:
                return
            tl.store(out + 1, 2)
        mark(out, i)
        tl.store(out + 3, 4)

    out = zeros((5, 4), np.int32)
    kernel[(5,)](out)
    assert out.numpy().tolist() == [[0, 0, 0, 0], [1, 0, 0, 0], [1, 2, 3, 4], [1, 0, 0, 4], [1, 0, 3, 4]]


def test_unrolling_and_hints_change_nothing():
    @triton.jit
    def kinds_of_range(x, n):
        for i in tl.static_range(5, 0, -2):
            if i == 3:
                x = x * i
            x += i
        for j in tl.range(0, n, num_stages=3, loop_unroll_factor=2):
            tl.assume(j >= 0)
            x = x * 2 + tl.multiple_of(j * 4, 4)
        return x

    check_expressions({"kinds_of_range(x, n)": ((X + 5) * 3 + 4) * 8 + 16}, [kinds_of_range], x=X, n=np.int32(3))


def test_pointers_are_carried_through_nested_loops():
    @triton.jit
    def walk(start, n):
        at, total = start + tl.arange(0, 35), tl.zeros((35,), tl.int32)
        for i in range(n):
            for j in range(i):
                total = total * 3 + tl.load(at)
                at += j + 1
            at -= 1 - i.to(tl.int64)
            at += 2
        return total + tl.load(at)

    @triton.jit
    def spread(start, n):
        at, total = start + tl.arange(0, 35), tl.zeros((35,), tl.int32)
        for i in range(n):
            total += tl.load(at) + tl.load(start)
            start += 2
            at += tl.arange(0, 35)
            if i == 1:
                at += 5
        return total

    @triton.jit
    def ping_pong(source, target, n):
        reads, writes = source + tl.arange(0, 35), target + tl.arange(0, 35)
        while n > 0:
            tl.store(writes, tl.load(reads) * 2)
            reads, writes, n = writes, reads, n - 1
        return tl.load(reads)

    x, i = np.random.default_rng(2).integers(0, 99, 200, np.int32), np.arange(35)
    at, total = i, 0
    for outer in range(4):
        for inner in range(outer):
            total, at = total * 3 + x[at], at + inner + 1
        at = at + 1 + outer
    table = {"walk(x_at, n)": total + x[at], "walk(x_at, n - 4)": x[:35]}
    table["spread(x_at, n)"] = sum(x[i * (turn + 1) + 5 * (turn > 1)] + x[2 * turn] for turn in range(4))
    table["ping_pong(x_at, y_at, n - 1)"] = x[:35] * 8
    check_expressions(table, [walk, spread, ping_pong], x=x, y=x, n=np.int32(4))


def test_block_pointers_and_descriptors_are_carried_merged_and_passed():
    @triton.jit
    def padded(block):
        return tl.load(block, boundary_check=(0, 1), padding_option="zero")

    @triton.jit
    def product(a, b, depth):
        left = tl.make_block_ptr(a, (5, depth), (depth, 1), (0, 0), (5, 8), (1, 0))
        right = tl.make_block_ptr(b, (depth, 20), (20, 1), (0, 0), (8, 20), (1, 0))
        total = tl.zeros((5, 20), tl.float32)
        for _ in range(0, depth, 8):
            total += tl.dot(padded(left), padded(right))
            left, right = tl.advance(left, (0, 8)), tl.advance(right, (8, 0))
        if depth > 0:
            left = tl.advance(left, (1, -24))
        return total + tl.sum(padded(left))

    @triton.jit
    def alternate(b, n):
        rows = tl.make_tensor_descriptor(b, (21, 20), (20, 1), (2, 4))
        total = tl.zeros((2, 4), tl.float32)
        for i in range(n):
            total += rows.load([i, 0])
            if i == 0:
                rows = tl.make_tensor_descriptor(b + 4, (10, 20), (40, 1), (2, 4))
        return total

    random = np.random.default_rng(3)
    a, b = (random.integers(1, 9, shape).astype(np.float32) for shape in [(5, 21), (21, 20)])
    table = {"product(a_at, b_at, n)": a @ b + a[1:, :8].sum(), "alternate(b_at, n - 19)": b[:2, :4] + b[2:6:2, 4:8]}
    check_expressions(table, [product, alternate], a=a, b=b, n=np.int32(21))
