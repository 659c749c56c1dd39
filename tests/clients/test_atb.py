"""The functions of the plug-in that go to libatb.so, against PyTorch on the CPU."""

import ctypes
import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_npu

FRACTAL_NZ = 29
SLOTS = torch.tensor([33, -1, 0, 47, 16], dtype=torch.int32)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def drawn(*shape, dtype=torch.float16):
    return (torch.randn(shape) * 8).to(dtype)


def on_npu(*tensors):
    return [tensor.npu() for tensor in tensors]


def with_tokens(cache, tokens, slots=SLOTS):
    """For a cache [blocks, size, ...]."""
    rows = cache.flatten(0, 1).clone()
    rows[slots[slots >= 0].long()] = tokens[slots >= 0].view(-1, *rows.shape[1:])
    return rows.view(cache.shape)


def rotated(x, factors, pairs_halves):
    cos, sin = factors.float().unsqueeze(1).chunk(2, -1)
    heads = x.float().view(len(x), -1, factors.shape[1])
    a, b = heads.chunk(2, -1) if pairs_halves else (heads[..., ::2], heads[..., 1::2])
    turned = a * cos - b * sin, b * cos + a * sin
    return (torch.cat(turned, -1) if pairs_halves else torch.stack(turned, -1)).view(x.shape).to(x.dtype)


def factor_table():
    """The plug-in keeps the first table that it sees, so every test has the same."""
    angles = torch.arange(9.0)[:, None] * 0.7 ** torch.arange(12)
    return torch.cat([angles.cos(), angles.sin()], -1)


def run_script(script, *launcher, **settings):
    command = [*launcher, sys.executable, "-c", "import torch, torch_npu\n" + script]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=300, check=False)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_linear_adds_a_product_that_is_not_rounded_to_16_bits(dtype):
    x, weight, total = drawn(37, 5, dtype=dtype), drawn(37, 14, dtype=dtype), drawn(5, 7, dtype=torch.float32)
    result = total.npu()
    torch_npu._npu_matmul_add_fp32(x.npu(), weight.npu()[:, ::2], result)
    expected = total.double() + x.double().T @ weight.double()[:, ::2]
    torch.testing.assert_close(result.cpu().double(), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("key_type", [torch.bfloat16, torch.int8])
def test_keys_and_values_go_to_their_slots_and_a_negative_slot_is_skipped(key_type):
    key, keys = drawn(5, 2, 7, dtype=key_type), drawn(3, 16, 2, 7, dtype=key_type)
    value, values = drawn(5, 2, 4, dtype=torch.bfloat16), drawn(3, 16, 2, 4, dtype=torch.bfloat16)
    caches = on_npu(keys, values)
    torch_npu._npu_reshape_and_cache(key.npu(), value.npu(), *caches, SLOTS.npu())
    assert torch.equal(caches[0].cpu(), with_tokens(keys, key))
    assert torch.equal(caches[1].cpu(), with_tokens(values, value))


@pytest.fixture
def tiled_formats():
    torch.npu.config.allow_internal_format = True
    yield
    torch.npu.config.allow_internal_format = False


@pytest.mark.usefixtures("tiled_formats")
def test_caches_in_fractal_nz():
    tokens = drawn(5, 2, 32, dtype=torch.int8), drawn(5, 2, 24)
    before = drawn(3, 2, 16, 32, dtype=torch.int8), drawn(3, 3, 16, 16)
    caches = [torch_npu.npu_format_cast(cache.npu(), FRACTAL_NZ) for cache in before]
    assert [torch_npu.get_npu_format(cache) for cache in caches] == [FRACTAL_NZ] * 2
    torch_npu._npu_reshape_and_cache(*on_npu(*tokens), *caches, SLOTS.npu())
    for cache, old, new in zip(caches, before, tokens, strict=True):
        assert torch.equal(cache.cpu().transpose(1, 2), with_tokens(old.transpose(1, 2), new))


@pytest.mark.parametrize("count", [0, 5])
def test_keys_alone_go_to_their_slots(count):
    key, keys = drawn(count, 2, 7), drawn(3, 16, 2, 7)
    cache = keys.npu()
    torch_npu._npu_reshape_and_cache_siso(key.npu(), cache, SLOTS[:count].npu())
    assert torch.equal(cache.cpu(), with_tokens(keys, key, SLOTS[:count]))


@pytest.mark.parametrize("pairs_halves", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_rope(dtype, pairs_halves):
    positions, table = torch.tensor([8, 0, 3, 3]), factor_table()
    before = drawn(4, 72, dtype=dtype), drawn(4, 2, 24, dtype=dtype)
    tensors = on_npu(*before)
    torch_npu._npu_rotary_embedding(positions.npu(), *tensors, 24, table.npu(), pairs_halves)
    for result, x in zip(tensors, before, strict=True):
        torch.testing.assert_close(result.cpu(), rotated(x, table[positions], pairs_halves))


def test_a_replay_reads_new_tokens_positions_and_slots():
    table, keys, total = factor_table(), drawn(3, 16, 1, 24), torch.zeros(48, 24)
    inputs = on_npu(torch.arange(5), drawn(5, 48), drawn(5, 24), SLOTS)
    positions, query, key, slots = inputs
    factors, cache, result = on_npu(table, keys, total)
    # For a new number of tokens the plug-in copies from the host, which it cannot do in a capture.
    torch_npu._npu_rotary_embedding(positions, query, key, 24, factors, True)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        torch_npu._npu_rotary_embedding(positions, query, key, 24, factors, True)
        torch_npu._npu_reshape_and_cache_siso(key.view(5, 1, 24), cache, slots)
        torch_npu._npu_matmul_add_fp32(query, key, result)
    assert torch.equal(cache.cpu(), keys)

    for _ in range(2):
        new = torch.randint(9, [5]), drawn(5, 48), drawn(5, 24), torch.randperm(48)[:5].int()
        for target, source in zip(inputs, new, strict=True):
            target.copy_(source)
        graph.replay()
        for turned, x in zip((query, key), new[1:3], strict=True):
            torch.testing.assert_close(turned.cpu(), rotated(x, table[new[0]], True))
        keys = with_tokens(keys, key.cpu(), new[3])
        total += query.cpu().float().T @ key.cpu().float()
        assert torch.equal(cache.cpu(), keys)
        torch.testing.assert_close(result.cpu(), total, rtol=0, atol=1e-3)


# With no queue, each thread calls the library itself. Check mode finds a call that went to another thread's stream.
THREADS = """
from concurrent.futures import ThreadPoolExecutor

def accumulate(_):
    with torch.npu.stream(torch.npu.Stream()):
        x, total = torch.ones(2, 4, dtype=torch.float16).npu(), torch.zeros(4, 4).npu()
        for _ in range(300):
            torch_npu._npu_matmul_add_fp32(x, x, total)
        return total.cpu().unique().tolist()

accumulate(0)
with ThreadPoolExecutor(3) as pool:
    assert list(pool.map(accumulate, range(3))) == [[600]] * 3

query, cache = torch.ones(1, 24, dtype=torch.float16).npu(), torch.zeros(1, 2, 1, 24, dtype=torch.float16).npu()
first = torch.zeros(1, dtype=torch.int32).npu()
torch_npu._npu_rotary_embedding(first, query, query.clone(), 24, query.clone(), False)
torch_npu._npu_reshape_and_cache_siso(query[None], cache, first)
assert cache.cpu().sum() == 24
"""


def test_threads_keep_their_streams_and_check_mode_finds_nothing():
    done = run_script(THREADS, "foothill", "check", "--", TASK_QUEUE_ENABLE="0")
    assert done.returncode == 0 and "0 errors, 0 warnings" in done.stderr, done.stderr


def halves(*shape):
    return torch.zeros(shape, dtype=torch.float16).npu()


LENGTHS = torch.ones(1, dtype=torch.int32)
LACKING = {
    "Elewise": lambda x: torch_npu._npu_quantize_per_tensor(x, x, x, x),
    "RmsNorm": lambda x: torch_npu._npu_quant_rms_norm(x, x, x, x, x, x, 1e-6),
    "GroupTopk": lambda x: torch_npu._npu_group_topk(x, 1, 1, 1),
    "SelfAttention": lambda x: torch_npu._npu_flash_attention(x, x, x, x, LENGTHS, 1.0, 1, 1, x),
    "PagedAttention": lambda x: torch_npu._npu_paged_attention(x, x, x, 1, 1, 1.0, x, LENGTHS, x),
}


@pytest.mark.parametrize("name", LACKING)
def test_another_operator_is_refused_by_name(name, capfd):
    with pytest.raises(RuntimeError, match="CreateOperation failed"):
        LACKING[name](halves(1, 16))
    assert f"atb::{name}: Foothill lacks this ATB operator" in capfd.readouterr().err


# With the queue, a refused Setup would be the end of the process's use of the device.
REFUSED = """
def zeros(*shape, dtype=torch.float16):
    return torch.zeros(shape, dtype=dtype).npu()

total, slots = zeros(4, 4, dtype=torch.float32), zeros(2, dtype=torch.int32)
for function, *arguments in [
    (torch_npu._npu_matmul_add_fp32, zeros(2, 4), zeros(3, 4), total),
    (torch_npu._npu_matmul_add_fp32, zeros(2, 4), zeros(2, 4), zeros(4, 4)),
    (torch_npu._npu_reshape_and_cache_siso, zeros(2, 1, 8), zeros(1, 4, 1, 8), slots.cpu()),
    (torch_npu._npu_reshape_and_cache_siso, zeros(2, 1, 8), zeros(1, 4, 1, 6), slots),
    (torch_npu._npu_rotary_embedding, slots, zeros(2, 16), zeros(2, 16), 16, zeros(1, 8), False),
]:
    try:
        function(*arguments)
    except RuntimeError as error:
        print(str(error).splitlines()[0])
"""
CAUSES = [
    "atb::Linear: weight has shape [3, 4]",
    "atb::Linear: C is FLOAT16",
    "atb::ReshapeAndCache: slots is on the host",
    "atb::ReshapeAndCache: keyCache has shape [1, 4, 1, 6]",
    "atb::Rope: rotaryCoeff is 16",
]


def test_a_bad_call_raises_an_exception_with_its_cause():
    done = run_script(REFUSED, TASK_QUEUE_ENABLE="0")
    assert done.returncode == 0, done.stderr
    for line, cause in zip(done.stdout.splitlines(), CAUSES, strict=True):
        assert cause in line


class Caller:
    """Calls Linear as the plug-in does, but one step at a time, and with any bytes."""

    SET_STREAM, SETUP, EXECUTE = 2, 6, 7
    OPTIONS = struct.pack("4Bi4B", 1, 0, 0, 0, -1, 1, 0, 0, 0)

    def __init__(self, options=OPTIONS):
        library = ctypes.CDLL("libatb.so")
        self.context, self.operation = ctypes.c_void_p(), ctypes.c_void_p()
        library._ZN3atb13CreateContextEPPNS_7ContextE(ctypes.byref(self.context))
        create = library._ZN3atb15CreateOperationINS_5infer11LinearParamEEEiRKT_PPNS_9OperationE
        create(options, ctypes.byref(self.operation))

    @staticmethod
    def call(receiver, entry, *arguments):
        table = ctypes.cast(receiver, ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p)))[0]
        return ctypes.CFUNCTYPE(ctypes.c_int)(table[entry])(receiver, *arguments)

    def set_stream(self, stream):
        self.call(self.context, self.SET_STREAM, ctypes.c_void_p(stream.npu_stream))

    def set_up(self, tensors):
        return self.call(self.operation, self.SETUP, tensors, ctypes.byref(ctypes.c_uint64()), self.context)

    def execute(self, tensors):
        return self.call(self.operation, self.EXECUTE, tensors, None, ctypes.c_uint64(0), self.context)


def packed(x, total, record="2i8q4Q", list_size=6784):
    def listed(*matrices):
        records = [
            struct.pack(record, int(m.dtype == torch.float16), 2, *m.shape, *[0] * 6, 2, m.data_ptr(), 0, m.nbytes)
            for m in matrices
        ]
        return (struct.pack("2Q", 0, len(records)) + b"".join(records)).ljust(list_size, b"\0")

    return (listed(x, x, total) + listed(total)).ljust(2 * 6784, b"\0")


def test_a_call_keeps_the_stream_that_its_own_thread_gave_before_setup():
    x, total = on_npu(torch.ones(2, 4, dtype=torch.float16), torch.zeros(4, 4))
    caller, graph, elsewhere = Caller(), torch.npu.NPUGraph(), torch.npu.Stream()
    with ThreadPoolExecutor(1, initializer=torch.npu.set_device, initargs=[x.device]) as other:
        other.submit(caller.set_stream, elsewhere).result()
        with torch.npu.graph(graph):
            caller.set_stream(torch.npu.current_stream())
            other.submit(caller.set_stream, elsewhere).result()
            assert caller.set_up(packed(x, total)) == 0
            assert other.submit(caller.execute, packed(x, total)).result() == 0
    torch.npu.synchronize()
    assert total.sum().item() == 0
    graph.replay()
    assert total.cpu().unique().tolist() == [2]


@pytest.mark.parametrize("layout", [{"record": "2i8q4Q8x"}, {"list_size": 3456}])
def test_another_layout_of_tensors_is_refused(layout, capfd):
    caller = Caller()
    tensors = on_npu(torch.ones(2, 4, dtype=torch.float16), torch.zeros(4, 4))
    caller.set_stream(torch.npu.current_stream())
    assert caller.set_up(packed(*tensors, **layout)) != 0
    assert "a release whose layouts Foothill does not know" in capfd.readouterr().err


def test_another_form_of_linear_is_refused(capfd):
    assert not Caller(b"\0" + Caller.OPTIONS[1:]).operation
    assert "Foothill has only those of _npu_matmul_add_fp32" in capfd.readouterr().err
