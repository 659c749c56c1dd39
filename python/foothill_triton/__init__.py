"""Triton's back end for `npu`. Triton imports it through an entry point, in the middle of its own import.

`ttir` reads Triton's intermediate form, `codegen` makes machine code of that, and `launcher` queues it on a stream.
"""

import triton

from . import patches

TRITON_RELEASE = "3.6"
# Any other must still import, since PyTorch brings one with it.
IS_SUPPORTED = triton.__version__.startswith(f"{TRITON_RELEASE}.")

if IS_SUPPORTED:
    patches.add_ascend_modules()
    patches.rule_out_cuda()
