"""Random kernels against their twins in NumPy. ROUNDS says how many, and FIRST_SEED where to begin."""

import os
import runpy

import numpy as np
import pytest
from device import Array
from random_kernels import ELEMENTS, Program

FIRST_SEED = int(os.environ.get("FIRST_SEED", 0))
ROUNDS = int(os.environ.get("ROUNDS", 30))


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + ROUNDS))
def test_a_random_kernel_agrees_with_numpy(seed, tmp_path):
    program, random = Program(seed), np.random.default_rng(seed)
    path = tmp_path / "kernel.py"
    path.write_text(program.kernel_source())
    print(f"seed {seed}\n{program.kernel_source()}")  # which pytest shows after a failure
    arrays = {
        "ints": random.integers(-300, 1000, ELEMENTS, np.int32),
        "floats": random.normal(0, 50, ELEMENTS).astype(np.float32),
        "memory": random.integers(-(2**31), 2**31, ELEMENTS, np.int32),
        "whole": np.full(program.outputs + 1, -77, np.int64),
        "real": np.full(program.outputs + 1, -77, np.float64),
    }
    on_device = [Array(each) for each in arrays.values()]
    runpy.run_path(str(path))["kernel"][(1,)](*on_device, 0, 1, 3, enable_fp_fusion=False)
    results = [each.numpy() for each in on_device]
    program.run_twin(*arrays.values(), 0, 1, 3)
    for (name, expected), result in zip(arrays.items(), results, strict=True):
        wrong = np.flatnonzero((result != expected) & ((result == result) | (expected == expected)))
        assert not wrong.size, f"seed {seed}: {name}{wrong[:8]} is {result[wrong[:8]]}, not {expected[wrong[:8]]}"
