"""Slices and sorting of blocks, and hints for the vendor's compiler."""

from collections.abc import Sequence
from typing import Any

from triton._C.libtriton import ir
from triton.language import core
from triton.language.core import _unwrap_if_constexpr as unwrapped


def _call(semantic: Any, generator: Any, name: str, result: Any, operands: Sequence[Any]) -> Any:
    """Triton's intermediate form has no such operations, so each is a call of a function without a body."""
    builder = semantic.builder
    handles = [operand.handle for operand in operands]
    symbol = " ".join([f"cann.{name}", *(each.mangle() for each in [result, *(operand.type for operand in operands)])])
    if not generator.module.has_function(symbol):
        signature = builder.get_function_ty([handle.get_type() for handle in handles], [result.to_ir(builder)])
        # The kernel's own builder would put it inside the kernel.
        function = ir.builder(generator.context).get_or_insert_function(
            generator.module, symbol, signature, "private", True
        )
        generator.module.push_back(function)
    return core.tensor(builder.call(generator.module.get_function(symbol), handles).get_result(0), result)


def _one_per_axis(block: Any, name: str, values: Any) -> list[Any]:
    members = [unwrapped(value) for value in unwrapped(values)]
    if not block.type.is_block() or len(members) != len(block.shape):
        raise ValueError(f"{name} has {len(members)} members, but the block is {block.type}")
    return members


def _indices(semantic: Any, block: Any, name: str, values: Any) -> list[Any]:
    indices = [semantic.to_tensor(value) for value in _one_per_axis(block, name, values)]
    if not all(index.dtype.is_int() and index.numel == 1 for index in indices):
        raise ValueError(f"{name} must be single integers")
    scalars = [semantic.unsplat(index) if index.type.is_block() else index for index in indices]
    return [semantic.cast(scalar, core.int64) for scalar in scalars]


def _slice(semantic: Any, block: Any, offsets: Any, sizes: Any, strides: Any) -> tuple[list[int], list[Any]]:
    """Its shape, and the operands that place it."""
    sizes, strides = _one_per_axis(block, "sizes", sizes), _one_per_axis(block, "strides", strides)
    for size, stride, whole in zip(sizes, strides, block.shape, strict=True):
        if not (isinstance(size, int) and isinstance(stride, int)):
            raise ValueError("sizes and strides must be constexpr integers")
        if size < 1 or stride < 0 or (size - 1) * stride >= whole:
            raise ValueError(f"sizes {sizes} with strides {strides} do not fit the shape {block.type.shape}")
    return sizes, _indices(semantic, block, "offsets", offsets) + _indices(semantic, block, "strides", strides)


@core.builtin
def extract_slice(
    ful: Any, offsets: Any, sizes: Any, strides: Any, _semantic: Any = None, _generator: Any = None
) -> Any:
    shape, place = _slice(_semantic, ful, offsets, sizes, strides)
    return _call(_semantic, _generator, "extract_slice", core.block_type(ful.dtype, shape), [ful, *place])


@core.builtin
def insert_slice(
    ful: Any, sub: Any, offsets: Any, sizes: Any, strides: Any, _semantic: Any = None, _generator: Any = None
) -> Any:
    shape, place = _slice(_semantic, ful, offsets, sizes, strides)
    if sub.type != core.block_type(ful.dtype, shape):
        raise ValueError(f"the slice is {core.block_type(ful.dtype, shape)}, but what goes into it is {sub.type}")
    return _call(_semantic, _generator, "insert_slice", ful.type, [ful, sub, *place])


@core.builtin
def get_element(src: Any, indice: Any, _semantic: Any = None, _generator: Any = None) -> Any:
    return _call(_semantic, _generator, "get_element", src.dtype, [src, *_indices(_semantic, src, "indice", indice)])


@core.builtin
def sort(ptr: Any, dim: Any = -1, descending: Any = False, _semantic: Any = None, _generator: Any = None) -> Any:
    if not ptr.type.is_block() or unwrapped(dim) not in (-1, len(ptr.shape) - 1):
        raise ValueError("only the last dimension of a block can be sorted")
    flags = [_semantic.to_tensor(bool(flag)) for flag in (unwrapped(descending), ptr.dtype.is_int_unsigned())]
    return _call(_semantic, _generator, "sort", ptr.type, [ptr, *flags])


# These say on which cores and in which buffers a card does the work, and change no result.


@core.builtin
def compile_hint(ptr: Any, hint_name: Any, hint_val: Any = None, _semantic: Any = None) -> None:
    pass


@core.builtin
def multibuffer(src: Any, size: Any, _semantic: Any = None) -> None:
    pass


class scope:
    def __init__(self, core_mode: Any, _semantic: Any = None) -> None:
        if unwrapped(core_mode) not in ("cube", "vector"):
            raise ValueError(f"core_mode is {unwrapped(core_mode)!r}, but it must be 'cube' or 'vector'")

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: Any) -> None:
        pass
