"""A kernel as work on a stream: its arguments, its order, its failures and what it prints."""

import ctypes
import re

import acl
import numpy as np
import pytest
import triton
import triton.language as tl
from device import Array, check, made, synchronize, zeros
from triton.compiler.errors import CompilationError
from triton.language.extra import libdevice

runtime = ctypes.CDLL("libascendcl.so")


def line_of(kernel, text):
    """As "file:line"."""
    offset = next(offset for offset, line in enumerate(kernel.raw_src) if text in line)
    return f"{__file__}:{kernel.starting_line_number + offset}"


@triton.jit
def add(x, out, amount, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, value + amount, mask=at < n)


def test_each_program_runs_once_with_its_own_id():
    @triton.jit
    def ids(out):
        x, y, z = tl.program_id(0), tl.program_id(1), tl.program_id(2)
        at = (z * tl.num_programs(1) + y) * tl.num_programs(0) + x
        tl.atomic_add(out + at, 1 + x + 1000 * y + 1000_000 * z * tl.num_programs(2))

    out = zeros((3, 170, 90), np.int32)
    ids[(90, 170, 3)](out)
    z, y, x = np.indices((3, 170, 90))
    np.testing.assert_array_equal(out.numpy(), 1 + x + 1000 * y + 3000_000 * z)


def test_arguments_of_every_kind_arrive():
    @triton.jit
    def keep(integers, floats, small, large, huge, flag, one, real, wide: tl.float64, half: tl.float16, pair, absent):
        tl.store(integers, small)
        tl.store(integers + 1, large)
        tl.store(integers + 2, huge)
        tl.store(integers + 3, flag + one + (absent is None))
        tl.store(integers + 4, tl.load(pair[1][0]) + pair[0] + pair[1][1])
        tl.store(floats, real)
        tl.store(floats + 1, wide)
        tl.store(floats + 2, half)

    integers, floats = zeros(5, np.int64), zeros(3, np.float64)
    keep[(1,)](integers, floats, -5, 2**40, 2**64 - 2, True, 1, 0.1, 0.1, 0.1, (7, (Array([30]), 1)), None)
    assert integers.numpy().tolist() == [-5, 2**40, -2, 3, 38]
    assert floats.numpy().tolist() == [float(np.float32(0.1)), 0.1, float(np.float16(0.1))]


def test_an_empty_grid_does_nothing_and_a_bad_one_is_refused():
    x = zeros(4)
    add[(0,)](x, x, 2.0, 4, 4)
    add[(1, 0, 5)](x, x, 2.0, 4, 4)
    for grid in (-1,), (2**31,), (2**16, 2**16):
        with pytest.raises(RuntimeError, match=rf"add: the grid is \({grid[0]}, .* from 0 to 2147483647 programs"):
            add[grid](x, x, 2.0, 4, 4)
    assert not x.numpy().any()


def test_kernels_keep_their_place_among_fills_and_copies():
    n = 1 << 18
    x, y = zeros(n, np.int32), zeros(n, np.int32)
    for _ in range(3):
        check(acl.rt.memset_async(x.address, 4 * n, 1, 4 * n, 0))
        add[(n // 1024,)](x, x, 2, n, 1024)
        check(acl.rt.memcpy_async(y.address, 4 * n, x.address, 4 * n, 3, 0))
        add[(n // 1024,)](y, y, 3, n, 1024)
    assert (y.numpy() == 0x01010106).all()


def test_memory_that_is_freed_behind_a_kernel_lasts_until_it_has_run():
    n = 1 << 20
    x, out = Array(np.ones(n, np.float32)), zeros(n)
    add[(n // 1024,)](x, out, 2.0, n, 1024)
    check(acl.rt.free(x.address))
    assert (out.numpy() == 3).all()
    add[(1,)](x, out, 2.0, n, 1024)
    with pytest.raises(RuntimeError, match=r"loads from x\[0\].*so is x itself: it is empty, on the CPU, or was freed"):
        synchronize()


def test_a_graph_replays_a_kernel_on_the_memory_that_is_live_then():
    @triton.jit
    def add_through(table):
        target = tl.load(table).to(tl.pointer_type(tl.int32))
        tl.store(target, tl.load(target) + 5)

    stream, graph, table = made(acl.rt.create_stream()), ctypes.c_void_p(), zeros(1, np.int64)
    launch = add_through.warmup(table, grid=(1,))[(1, 1, 1)]
    check(runtime.aclmdlRICaptureBegin(ctypes.c_void_p(stream), 0))
    launch(table, stream=stream)
    check(runtime.aclmdlRICaptureEnd(ctypes.c_void_p(stream), ctypes.byref(graph)))
    later = zeros(1, np.int32)
    check(acl.rt.memcpy(table.address, 8, Array([later.address]).address, 8, 3))
    for _ in range(3):
        check(runtime.aclmdlRIExecuteAsync(graph, ctypes.c_void_p(stream)))
    assert later.numpy().tolist() == [15]
    # The graph keeps the memory of its arguments.
    check(acl.rt.free(table.address))
    check(runtime.aclmdlRIExecuteAsync(graph, ctypes.c_void_p(stream)))
    assert later.numpy().tolist() == [20]
    check(runtime.aclmdlRIDestroy(graph))
    check(acl.rt.destroy_stream(stream))


def test_programs_may_wait_for_earlier_ones():
    @triton.jit
    def relay(turn, order):
        while tl.atomic_add(turn, 0) != tl.program_id(0):
            pass
        tl.store(order, tl.load(order) * 3 + tl.program_id(0))
        tl.atomic_add(turn, 1)

    order, expected = zeros(1, np.uint32), 0
    relay[(300,)](zeros(1, np.int32), order)
    for program in range(300):
        expected = (expected * 3 + program) % 2**32
    assert order.numpy()[0] == expected


def test_as_many_programs_as_a_card_has_cores_may_wait_for_each_other():
    @triton.jit
    def meet(arrived, out):
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < tl.num_programs(0):
            pass
        tl.store(out + tl.program_id(0), tl.load(arrived))

    cores = triton.runtime.driver.active.utils.get_device_properties(0)["num_vectorcore"]
    out = zeros(cores, np.int32)
    meet[(cores,)](zeros(1, np.int32), out)
    assert out.numpy().tolist() == [40] * 40


def test_a_kernel_may_wait_for_the_host():
    @triton.jit
    def wait(flag):
        while tl.load(flag, volatile=True) == 0:
            pass
        tl.store(flag, 7)

    flag = zeros(1, np.int8)
    wait[(1,)](flag)
    check(acl.rt.memset(flag.address, 1, 1, 1))
    assert flag.numpy().tolist() == [7]


def test_autotune_and_heuristics_and_the_vendors_options():
    @triton.autotune([triton.Config({"BLOCK": size, "multibuffer": True}) for size in (8, 24)], ["n"])
    @triton.heuristics({"EVEN": lambda arguments: arguments["n"] % arguments["BLOCK"] == 0})
    @triton.jit
    def double(x, out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        inside = None if EVEN else at < n
        tl.store(out + at, 2 * tl.load(x + at, mask=inside, care_padding=False), mask=inside)

    out = zeros(40)
    double[lambda meta: (triton.cdiv(40, meta["BLOCK"]),)](Array(np.arange(40.0)), out, 40, unit_flag=True)
    assert out.numpy().tolist() == list(range(0, 80, 2))
    with pytest.raises(KeyError, match="multibufer"):
        add[(1,)](out, out, 1.0, 4, 4, multibufer=True)
    with pytest.raises(ValueError, match="launch_cooperative_grid is not supported on npu"):
        add[(1,)](out, out, 1.0, 4, 4, launch_cooperative_grid=True)


@triton.jit
def poke(x, offset, STEP: tl.constexpr, HOW: tl.constexpr):
    at = x + offset * (tl.program_id(0) >= 70) + STEP * tl.arange(0, 40)
    if HOW == "loads from":
        tl.store(x, tl.sum(tl.load(at)))
    elif HOW == "stores to":
        tl.store(at, 1.0)
    else:
        tl.atomic_add(at, 1.0)


@pytest.mark.parametrize("how, line", [("loads from", "tl.load"), ("stores to", "at, 1.0"), ("updates", "atomic")])
@pytest.mark.parametrize("step", [1, 2])
def test_a_stray_address_fails_the_stream_with_the_first_programs_line(how, line, step):
    x = zeros(1024)
    for offset, first in (2**40, 2**40), (-1, -1), (1024 + 8 - 20, 1024 + 8):  # a block has 32 bytes of padding
        poke[(20000,)](x, offset, step, how)
        message = f"poke, program (70, 0, 0) at {line_of(poke, line)}, {how} x[{first}], which is outside device memory"
        with pytest.raises(RuntimeError, match=re.escape(message + " (507035)")):
            synchronize()
    poke[(100,)](x, 8, step, how)
    synchronize()


def test_the_hosts_memory_is_out_of_reach():
    @triton.jit
    def clear(address: tl.int64):
        tl.store(address.to(tl.pointer_type(tl.int64)), 0)

    host = np.ones(1, np.int64)
    clear[(1,)](host.ctypes.data)
    with pytest.raises(RuntimeError, match=f"stores to the address {host.ctypes.data:#x}, which is outside"):
        synchronize()
    assert host[0] == 1


def test_a_program_that_waits_for_one_that_failed_ends_too():
    @triton.jit
    def wait_for_first(flag):
        if tl.program_id(0) == 0:
            tl.store(flag + 2**30, 1)
        while tl.load(flag, volatile=True) == 0:
            pass

    wait_for_first[(5000,)](zeros(1, np.int32))
    with pytest.raises(RuntimeError, match=r"program \(0, 0, 0\)"):
        synchronize()


def test_a_failure_may_stop_the_work_behind_it():
    default, context = made(acl.rt.get_context()), made(acl.rt.create_context(0))
    stream, x = made(acl.rt.create_stream()), zeros(1024)
    check(acl.rt.set_stream_failure_mode(stream, 1))
    poke.warmup(x, -2, 1, "stores to", grid=(1,))[(71, 1, 1)](x, -2, 1, "stores to", stream=stream)
    add.warmup(x, x, 5.0, 1024, 1024, grid=(1,))[(1, 1, 1)](x, x, 5.0, 1024, 1024, stream=stream)
    assert acl.rt.synchronize_stream(stream) == 507035 and "poke" in acl.get_recent_err_msg()
    acl.rt.destroy_context(context)
    check(acl.rt.set_context(default))
    assert x.numpy().tolist() == [1] * 40 + [0] * 984


def test_an_assertion_holds_only_with_debug():
    @triton.jit
    def insist(x):
        tl.device_assert(tl.load(x + tl.arange(0, 20)) != tl.program_id(1), 'a "bad" \\ value')

    x = Array(np.arange(20) + 2)
    insist[(1, 4)](x)
    insist[(1, 2)](x, debug=True)
    synchronize()
    insist[(1, 4)](x, debug=True)
    message = f'insist, program (0, 2, 0) at {line_of(insist, "device_assert")}, fails an assertion: a "bad" \\ value'
    with pytest.raises(RuntimeError, match=re.escape(message)):
        synchronize()


def test_a_long_chain_compiles_from_deep_in_the_stack():
    @triton.jit
    def chain(out, step):
        at = tl.arange(0, 4)
        for _ in tl.static_range(159):
            at += step
        tl.store(out + tl.arange(0, 4), at)

    def launch_from(depth):
        return launch_from(depth - 1) if depth else chain[(1,)](out, 2)

    out = zeros(4, np.int32)
    launch_from(400)
    assert out.numpy().tolist() == [318, 319, 320, 321]


def test_printing(capfd):
    @triton.jit
    def show():
        tl.device_print("{} %s : (x) -> y loc(")
        tl.device_print("both", -tl.program_id(0), tl.full((1, 2), 1.5, tl.bfloat16))
        tl.device_print("bits", tl.cast(-2, tl.int16), hex=True)

    show[(2,)]()
    synchronize()
    assert capfd.readouterr().out.splitlines()[5:] == [
        "pid (1, 0, 0) {} %s : (x) -> y loc(",
        "pid (1, 0, 0) idx () both: (operand 0) -1",
        "pid (1, 0, 0) idx (0, 0) both: (operand 1) 1.500000",
        "pid (1, 0, 0) idx (0, 1) both: (operand 1) 1.500000",
        "pid (1, 0, 0) idx () bits: 0xfffe",
    ]


@triton.jit
def widening_sum(a, b):
    return a.to(tl.float64) + b


@triton.jit
def refused(x, WHAT: tl.constexpr):
    value = tl.load(x + tl.arange(0, 4))
    if WHAT == "inline assembly":
        value = tl.inline_asm_elementwise("mov $0, $1;", "=r,r", [value], tl.float32, True, 1)
    elif WHAT == "libdevice.erfinv":
        value = libdevice.erfinv(value)
    elif WHAT == "the external function __nv_j0f":
        value = tl.extra.cuda.libdevice.j0(value)
    elif WHAT == "tl.cat of f32 and f64":
        tl.store(x + tl.arange(0, 6), tl.cat(tl.zeros((3,), tl.float32), tl.zeros((3,), tl.float64), True))
    elif WHAT == "another type or shape than its pointers":
        tl.atomic_cas(x + tl.zeros((1, 3), tl.int32), tl.zeros((3, 1), tl.float32), tl.zeros((3, 1), tl.float32))
    elif WHAT == "returns other types than it takes":
        value += tl.reduce(tl.zeros((3,), tl.float32), 0, widening_sum)
    elif WHAT == "a condition of the type i32":
        while tl.sum(tl.arange(0, 3)):
            value += 1
    elif WHAT == "this use of a block pointer":
        tl.device_print("at", tl.make_block_ptr(x, (4,), (1,), (0,), (3,), (0,)))
    else:
        value = value.to(tl.float8e4nv).to(tl.float32)
    tl.store(x + tl.arange(0, 4), value)


@pytest.mark.parametrize(
    "what, line",
    [
        ("inline assembly", "inline_asm"),
        ("libdevice.erfinv", "erfinv(value)"),
        ("the external function __nv_j0f", "j0(value)"),
        ("tl.cat of f32 and f64", "tl.cat(tl.zeros"),
        ("another type or shape than its pointers", "atomic_cas"),
        ("returns other types than it takes", "widening_sum"),
        ("a condition of the type i32", "while"),
        ("this use of a block pointer", "device_print"),
        ("fp8e4nv", "float8e4nv"),
    ],
)
def test_what_is_not_supported_is_refused_with_its_name_and_line(what, line):
    with pytest.raises(CompilationError, match=f"{what} (is )?not supported") as refusal:
        refused[(1,)](zeros(4), what)
    assert line in str(refusal.value)
