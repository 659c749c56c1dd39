"""Runs an operator through ctypes, under each library name in the folder given."""

import sys
from ctypes import CDLL, byref, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path

folder = Path(sys.argv[1])
runtime = CDLL(str(folder / "libacl_rt.so"))
memory, size, values = c_void_p(), c_size_t(8), (c_float * 2)(1, 2)
assert runtime.aclrtSetDevice(0) == 0
assert runtime.aclrtMalloc(byref(memory), size, 0) == 0
assert runtime.aclrtMemcpy(memory, size, values, size, 1) == 0

names = [*folder.glob("libopapi*.so"), *folder.glob("libaclnn_*.so")]
assert len(names) == 11, names
for name in names:
    operators = CDLL(str(name))
    operators.aclCreateTensor.restype = c_void_p
    shape = byref(c_int64(2))
    x = c_void_p(operators.aclCreateTensor(shape, c_size_t(1), 0, None, c_int64(0), 2, None, c_size_t(0), memory))
    workspace, executor = c_size_t(), c_void_p()
    assert operators.aclnnInplaceNegGetWorkspaceSize(x, byref(workspace), byref(executor)) == 0
    assert operators.aclnnInplaceNeg(None, workspace, executor, None) == 0

assert runtime.aclrtSynchronizeStream(None) == 0
assert runtime.aclrtMemcpy(values, size, memory, size, 2) == 0
assert list(values) == [-1, -2]
