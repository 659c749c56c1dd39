"""Triton's back end for `npu`. Triton imports it through an entry point, in the middle of its own import.

`ttir` reads Triton's intermediate form, `codegen` makes machine code of that, and `driver` queues it on a stream.
"""

from . import patches

patches.add_ascend_modules()
patches.rule_out_cuda()
