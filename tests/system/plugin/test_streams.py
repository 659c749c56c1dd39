"""A user's suite with a planted race, which wheel.sh runs under the pytest plug-in."""

import ctypes
import os
import subprocess
import sys
from ctypes import byref, c_size_t, c_void_p

import pytest

acl = ctypes.CDLL("libascendcl.so")
assert acl.aclrtSetDevice(0) == 0


def fill_on_two_streams(ordered):
    memory, streams, size = c_void_p(), [c_void_p(), c_void_p()], c_size_t(64)
    assert acl.aclrtMalloc(byref(memory), size, 0) == 0
    for stream in streams:
        assert acl.aclrtCreateStream(byref(stream)) == 0
        assert acl.aclrtMemsetAsync(memory, size, 1, size, stream) == 0
        if ordered:
            assert acl.aclrtSynchronizeStream(stream) == 0
    assert acl.aclrtSynchronizeDevice() == 0


if "RACE_ON_IMPORT" in os.environ:
    fill_on_two_streams(False)


# Check mode prints one finding for them all, and counts the repeats.
@pytest.mark.parametrize("repeat", range(3))
def test_race(repeat):
    fill_on_two_streams(False)


@pytest.mark.parametrize("repeat", range(2))
def test_ordered(repeat):
    fill_on_two_streams(True)


@pytest.mark.xfail
def test_race_in_a_child_process():
    subprocess.run([sys.executable, __file__], env={**os.environ, "RACE_ON_IMPORT": "1"}, check=True)
