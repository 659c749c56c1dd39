"""What needs a process of its own: check mode, the trace, the cache and the number of threads."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

START = """
import ctypes, sys, types
import acl, numpy as np, triton, triton.language as tl
from device import *
sys.modules["torch"] = None  # Triton would import it to look for a GPU
runtime = ctypes.CDLL("libascendcl.so")
check(acl.rt.set_device(0))
"""


def run(folder, source, **settings):
    script = folder / "script.py"
    script.write_text(START + source)
    path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
    environment = {**os.environ, "PYTHONPATH": path, **settings}
    return subprocess.run([sys.executable, "-B", script], env=environment, capture_output=True, text=True)


def place(folder, text):
    lines = (folder / "script.py").read_text().splitlines()
    return f"{folder}/script.py:{1 + next(number for number, line in enumerate(lines) if text in line)}"


def findings(folder, source):
    """The kind and the text of each, but for leaks."""
    log = folder / "log"
    done = run(folder, source, FOOTHILL_CHECK="1", FOOTHILL_CHECK_LOG=str(log))
    assert done.returncode == 0, done.stderr
    records = [json.loads(line) for line in log.read_text().splitlines()]
    return [(record["kind"], record["text"]) for record in records if record.get("kind", "leak") != "leak"]


KERNELS = """
@triton.jit
def fill(out, first, STEP: tl.constexpr):
    tl.store(out + first + STEP * (tl.program_id(0) * 16 + tl.arange(0, 16)), 1.0)

@triton.jit
def total(x, out):
    tl.atomic_add(out, tl.sum(tl.load(x + tl.program_id(0) * 16 + tl.arange(0, 16))))

def on(stream, kernel, programs, *arguments):
    kernel.warmup(*arguments, grid=(1,))[(programs, 1, 1)](*arguments, stream=stream)

def replay(stream, work):
    graph, stream = ctypes.c_void_p(), ctypes.c_void_p(stream)
    check(runtime.aclmdlRICaptureBegin(stream, 0))
    work()
    check(runtime.aclmdlRICaptureEnd(stream, ctypes.byref(graph)))
    check(runtime.aclmdlRIExecuteAsync(graph, stream))

a, b = made(acl.rt.create_stream()), made(acl.rt.create_stream())
"""


def test_check_mode_finds_planted_overruns(tmp_path):
    found = findings(
        tmp_path,
        KERNELS
        + """
fill[(4,)](zeros(63), 0, 1)  # into the padding

# As a framework cuts a tensor from a larger block.
block = zeros(1024)
storage = types.SimpleNamespace(data_ptr=lambda: block.address + 400, nbytes=lambda: 4 * 40)
part = types.SimpleNamespace(data_ptr=storage.data_ptr, dtype=tl.float32, untyped_storage=lambda: storage)
part.data = part.device = part.shape = None
total[(3,)](triton.reinterpret(part, tl.int32), zeros(1))
fill[(1,)](part, -2, 2)
synchronize()

replay(a, lambda: on(a, fill, 2, part, 9, 1))
synchronize()

fill[(2,)](block, 2**30, 1)
assert acl.rt.synchronize_device() == 507035
""",
    )
    store, load = place(tmp_path, "tl.store"), place(tmp_path, "tl.load")
    assert [text.splitlines()[0].split("] ", 1)[1] for _, text in found] == [
        f"fill, program (3, 0, 0) at {store}, stores to out[63], which is past the 252 bytes of its storage",
        f"total, program (2, 0, 0) at {load}, loads from x[40], which is past the 160 bytes of its storage",
        f"fill, program (0, 0, 0) at {store}, stores to out[-2], which is before the 160 bytes of its storage",
        f"fill, program (1, 0, 0) at {store}, stores to out[40], which is past the 160 bytes of its storage",
        f"fill, program (0, 0, 0) at {store}, stores to out[{2**30}], which is outside device memory",
    ]
    assert {kind for kind, _ in found} == {"out-of-bounds"}
    assert f"fill was launched at\n    {place(tmp_path, 'into the padding')}" in found[0][1]


def test_check_mode_finds_races_by_the_bytes_that_were_touched(tmp_path):
    found = findings(
        tmp_path,
        KERNELS
        + """
x, out = zeros(256), zeros(1)
# None of these race: they interleave, only read, or are atomic.
on(a, fill, 8, x, 0, 2)
on(b, fill, 8, x, 1, 2)
synchronize()
on(a, total, 16, x, out)
on(b, total, 16, x, out)
synchronize()

on(a, fill, 2, x, 100, 1)
on(b, total, 7, x, out)
synchronize()

on(a, fill, 8, x, 0, 2)
check(acl.rt.memset_async(x.address + 4 * 101, 8, 0, 8, b))
synchronize()

on(a, fill, 4, x, 0, 1)
host = np.empty(1, np.float32)
check(acl.rt.memcpy(host.ctypes.data, 4, x.address + 4 * 64, 4, DEVICE_TO_HOST))
check(acl.rt.memcpy(host.ctypes.data, 4, x.address + 4 * 63, 4, DEVICE_TO_HOST))
synchronize()

many = zeros(16 * 140_000)
on(a, fill, 140_000, many, 0, 1)
on(b, total, 1, many, out)
synchronize()

replay(a, lambda: on(a, fill, 1, x, 0, 1))
check(acl.rt.memset_async(x.address, 1024, 0, 1024, b))
synchronize()
""",
    )
    store, load = place(tmp_path, "tl.store"), place(tmp_path, "tl.load")
    expected = [
        ("stream-race", rf"total reads x \(program \(6, 0, 0\) at {load}\) .* fill writes out \(program \(0, 0, 0\)"),
        ("stream-race", rf"aclrtMemsetAsync writes .* fill writes out \(program \(3, 0, 0\) at {store}\)"),
        ("missing-sync", rf"aclrtMemcpy reads src, while fill writes out \(program \(3, 0, 0\) at {store}\)"),
        ("not-portable", "140000 programs"),
        ("stream-race", rf"total reads x .* fill writes out \(at {store}\)"),
        ("stream-race", f"aclmdlRIExecuteAsync writes out at {store} of fill"),
    ]
    assert [kind for kind, _ in found] == [kind for kind, _ in expected], found
    for (_, text), (_, pattern) in zip(found, expected):
        assert re.search(pattern, text), text


def test_check_mode_knows_which_bytes_a_kernel_wrote_and_warns_of_a_large_grid(tmp_path):
    found = findings(
        tmp_path,
        KERNELS
        + """
fresh = types.SimpleNamespace(data_ptr=lambda address=made(acl.rt.malloc(256, 0)): address, dtype=tl.float32)
fill[(3,)](fresh, 0, 1)
synchronize()
host = np.empty(64, np.float32)
check(acl.rt.memcpy(host.ctypes.data, 256, fresh.data_ptr(), 192, DEVICE_TO_HOST))
check(acl.rt.memcpy(host.ctypes.data, 256, fresh.data_ptr(), 256, DEVICE_TO_HOST))
assert (host[:48] == 1).all()
fill[(255, 257)](zeros(4096), 0, 1)
fill[(256, 256)](zeros(4096), 0, 1)
synchronize()
""",
    )
    assert [kind for kind, _ in found] == ["uninitialized", "not-portable"]
    assert "its byte 192" in found[0][1] and "the grid has 65536 programs" in found[1][1]


SUMS = """
@triton.jit
def sums(x, out, N: tl.constexpr):
    block = tl.load(x + tl.program_id(0) * N * N + tl.arange(0, N)[:, None] * N + tl.arange(0, N))
    tl.store(out + tl.program_id(0), tl.sum(tl.cumsum(tl.exp(tl.dot(block, block) / N), 0)))

triton.knobs.compilation.listener = lambda cache_hit, **facts: print("cached" if cache_hit else "compiled")
out = zeros(200)
sums[(200,)](Array(np.random.default_rng(0).standard_normal(200 * 40 * 40, np.float32)), out, 40)
print(out.numpy().tobytes().hex())
"""


def test_a_kernel_is_compiled_once_traced_and_the_same_on_any_number_of_threads(tmp_path):
    cache, trace = str(tmp_path / 'it\'s a "cache"'), tmp_path / "trace.json"
    # With an empty PATH there is no compiler or linker to be found.
    first = run(tmp_path, SUMS, TRITON_CACHE_DIR=cache, FOOTHILL_THREADS="1", PATH="")
    second = run(tmp_path, SUMS, TRITON_CACHE_DIR=cache, FOOTHILL_THREADS="5", FOOTHILL_TRACE=str(trace))
    assert first.stdout.startswith("compiled\n"), first.stderr
    assert second.stdout == first.stdout.replace("compiled", "cached")
    events = json.loads(trace.read_text())
    (event,) = [event for event in events["traceEvents"] if event.get("cat") == "kernel"]
    assert event["name"] == "sums" and event["args"]["calls"] == ["sums[200, 1, 1]"]
