"""Where kernels for Ascend go beyond upstream's language, outside of `cann`. docs/triton.md lists it.

These are patches, and only a process that compiles for `npu` gets them.
"""

import functools
import re
from typing import Any

import triton
import triton._utils
import triton.language as tl
from triton._C.libtriton import ir
from triton.language import standard
from triton.language.core import _unwrap_if_constexpr, builtin
from triton.language.extra.cann import libdevice
from triton.language.semantic import TritonSemantic


@functools.cache
def teach_triton() -> None:
    _allow_any_block_length()
    _allow_numbers_as_truth_values()
    _add_keywords()
    tl.max = tl.tensor.max = _max
    tl.min = tl.tensor.min = _min
    tl.math.tanh = libdevice.tanh


def _allow_any_block_length() -> None:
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
    def of_truth_values(method: Any) -> Any:
        return lambda self, *operands: method(self, *(self.cast(operand, tl.int1) for operand in operands))

    for name in "logical_and", "logical_or", "not_":
        setattr(TritonSemantic, name, of_truth_values(getattr(TritonSemantic, name)))


def _add_keywords() -> None:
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
    source = value.dtype
    if not target.is_int():
        raise ValueError(f"overflow_mode='saturate' needs an integer type, but the type is {target}")
    if not source.is_int() or source.is_bool() or target.is_bool():
        return value
    least = semantic.scalar_constant(max(source.get_int_min_value(), target.get_int_min_value()), source)
    most = semantic.scalar_constant(min(source.get_int_max_value(), target.get_int_max_value()), source)
    return semantic.minimum(semantic.maximum(value, least, tl.PropagateNan.NONE), most, tl.PropagateNan.NONE)


@triton.jit
def _larger(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b, tl.PropagateNan.ALL)


@triton.jit
def _smaller(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b, tl.PropagateNan.ALL)


@triton.jit
def _max(
    input: tl.tensor,
    axis: tl.constexpr = None,
    return_indices: tl.constexpr = False,
    return_indices_tie_break_left: tl.constexpr = True,
    keep_dims: tl.constexpr = False,
    propagate_nan: tl.constexpr = False,
) -> tl.tensor:
    if propagate_nan and input.dtype.is_floating():
        tl.static_assert(not return_indices, "propagate_nan with return_indices is not supported on npu")
        return tl.reduce(input if input.dtype.is_fp64() else input.to(tl.float32), axis, _larger, keep_dims=keep_dims)
    else:
        return standard.max(input, axis, return_indices, return_indices_tie_break_left, keep_dims)


@triton.jit
def _min(
    input: tl.tensor,
    axis: tl.constexpr = None,
    return_indices: tl.constexpr = False,
    return_indices_tie_break_left: tl.constexpr = True,
    keep_dims: tl.constexpr = False,
    propagate_nan: tl.constexpr = False,
) -> tl.tensor:
    if propagate_nan and input.dtype.is_floating():
        tl.static_assert(not return_indices, "propagate_nan with return_indices is not supported on npu")
        return tl.reduce(input if input.dtype.is_fp64() else input.to(tl.float32), axis, _smaller, keep_dims=keep_dims)
    else:
        return standard.min(input, axis, return_indices, return_indices_tie_break_left, keep_dims)
