"""All that Foothill changes in Triton. docs/triton.md lists it."""

import functools
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


class _ExtraFinder:
    """Has Triton find `cann` in triton.language.extra, where an in-tree back end would have put it."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "triton.language.extra" else None
        if spec is not None and spec.submodule_search_locations is not None:
            spec.submodule_search_locations.append(str(Path(__file__).parent / "extra"))
        return spec


def add_ascend_modules() -> None:
    sys.modules["triton.backends"].__path__.append(str(Path(__file__).parent / "backends"))
    sys.meta_path.insert(0, _ExtraFinder)


def rule_out_cuda() -> None:
    """Triton wants one active driver, and torch_npu's transfer_to_npu makes torch.cuda seem available."""
    from triton.backends.nvidia.driver import CudaDriver

    is_active = CudaDriver.is_active
    CudaDriver.is_active = staticmethod(lambda: is_active() and "torch_npu" not in sys.modules)


@functools.cache
def speak_ascend_dialect() -> None:
    """Only a process that compiles for `npu` gets these."""
    _allow_any_block_length()
    _allow_numbers_as_truth_values()
    _add_keywords()


def _allow_any_block_length() -> None:
    import triton._utils
    import triton.language as tl
    from triton._C.libtriton import ir
    from triton.language.semantic import TritonSemantic

    triton._utils.is_power_of_two = lambda size: size > 0
    arange = TritonSemantic.arange

    def any_arange(self: Any, start: Any, end: Any, *, ret_ty: Any = None) -> Any:
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= 2**31 and ret_ty is None):
            return arange(self, start, end, ret_ty=ret_ty)
        block = tl.block_type(tl.int32, [end - start])
        return self.tensor(self.builder.create_make_range(block.to_ir(self.builder), start, end), block)

    TritonSemantic.arange = any_arange
    verify = ir.OpState.verify

    # The verifier is compiled code that insists on powers of two. So it sees only whole modules that have no others.
    def verify_if_possible(self: Any) -> bool:
        if not isinstance(self, ir.module):
            return True
        shapes = set(re.findall(r"tensor<((?:\d+x)+)", self.str_nodebug()))
        return any(int(size).bit_count() > 1 for shape in shapes for size in shape.split("x")[:-1]) or verify(self)

    ir.OpState.verify = verify_if_possible


def _allow_numbers_as_truth_values() -> None:
    import triton.language as tl
    from triton.language.semantic import TritonSemantic

    def of_truth_values(method: Any) -> Any:
        return lambda self, *operands: method(self, *(self.cast(operand, tl.int1) for operand in operands))

    for name in "logical_and", "logical_or", "not_":
        setattr(TritonSemantic, name, of_truth_values(getattr(TritonSemantic, name)))


def _add_keywords() -> None:
    import triton.language as tl
    from triton.language.core import _unwrap_if_constexpr, builtin

    load, cast = tl.load, tl.cast

    # False only permits any value in the lanes that the mask leaves out.
    def load_with_padding(*args: Any, care_padding: bool = True, _semantic: Any = None, **options: Any) -> Any:
        return load(*args, **options, _semantic=_semantic)

    def cast_with_overflow(
        input: Any, dtype: Any, *args: Any, overflow_mode: Any = None, _semantic: Any = None, **options: Any
    ) -> Any:
        mode = _unwrap_if_constexpr(overflow_mode)
        if mode not in (None, "trunc", "saturate"):
            raise ValueError(f"overflow_mode is {mode!r}, but it must be 'trunc' or 'saturate'")
        if mode == "saturate":
            input = _clamped(_semantic.to_tensor(input), _unwrap_if_constexpr(dtype), _semantic)
        return cast(input, dtype, *args, **options, _semantic=_semantic)

    tl.load = builtin(load_with_padding)
    tl.cast = tl.tensor.cast = tl.tensor.to = builtin(cast_with_overflow)


def _clamped(value: Any, target: Any, semantic: Any) -> Any:
    """To the range of `target`. Conversions from floating types saturate anyway."""
    import triton.language as tl

    source = value.dtype
    if not target.is_int():
        raise ValueError(f"overflow_mode='saturate' needs an integer type, but the type is {target}")
    if not source.is_int() or source.is_bool() or target.is_bool():
        return value
    least = semantic.scalar_constant(max(source.get_int_min_value(), target.get_int_min_value()), source)
    most = semantic.scalar_constant(min(source.get_int_max_value(), target.get_int_max_value()), source)
    return semantic.minimum(semantic.maximum(value, least, tl.PropagateNan.NONE), most, tl.PropagateNan.NONE)
