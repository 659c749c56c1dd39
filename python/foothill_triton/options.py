"""The keywords that a launch may have besides the kernel's own parameters."""

import hashlib
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class NPUOptions:
    # Triton's front end reads these.
    debug: bool = False
    sanitize_overflow: bool = True
    supported_fp8_dtypes: tuple[str, ...] = ()
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "ieee"
    allowed_dot_input_precisions: tuple[str, ...] = ("ieee", "tf32", "tf32x3", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0
    backend_name: str = "npu"
    arch: str = ""
    # Without it, a 16-bit product is rounded before it is added.
    enable_fp_fusion: bool = True

    # The rest say how to lay a kernel out on a processor. None changes what a kernel means.
    num_warps: int = 4
    num_ctas: int = 1
    num_stages: int = 2
    launch_cooperative_grid: bool = False
    extern_libs: Any = None
    instrumentation_mode: str = ""
    # These are the vendor compiler's.
    auto_blockify_size: Any = None
    compile_mode: Any = None
    disable_tightly_coupled_buffer_reuse: Any = None
    enable_auto_blockify: Any = None
    enable_graph_optimize: Any = None
    enable_hivm_batch_matmul: Any = None
    enable_ubuf_saving: Any = None
    enable_vf_fusion: Any = None
    force_simt_only: Any = None
    has_auto_blockify_blacklist_op: Any = None
    limit_auto_multi_buffer_buffer: Any = None
    limit_auto_multi_buffer_of_local_buffer: Any = None
    limit_auto_multi_buffer_only_for_local_buffer: Any = None
    multibuffer: Any = None
    set_workspace_multibuffer: Any = None
    tile_mix_cube_loop: Any = None
    tile_mix_vector_loop: Any = None
    unit_flag: Any = None

    def __post_init__(self) -> None:
        for name in "launch_cooperative_grid", "extern_libs", "instrumentation_mode":
            if getattr(self, name):
                raise ValueError(f"{name} is not supported on npu")

    def hash(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()
