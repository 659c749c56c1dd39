"""Mathematical functions. On `npu`, triton.language.extra.libdevice stands for this module too."""

import functools
from typing import Any

from triton.language import core, math
from triton.language.extra import libdevice as upstream
from triton.runtime.jit import jit

_OF_ONE = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp10 exp2 expm1 floor j0 j1 lgamma log
    log10 log1p log2 logb nearbyint rint round rsqrt sin sinh sqrt tan tanh tgamma trunc y0 y1""".split()
_OF_TWO = "atan2 copysign fmod hypot ldexp nextafter pow remainder".split()
_OF_BITS = "brev clz popc".split()


def _external(name: str, operands: list[Any], semantic: Any) -> Any:
    operands = semantic.broadcast_tensors(*operands)
    result = operands[0].type
    handles = [operand.handle for operand in operands]
    return core.tensor(
        semantic.builder.create_extern_elementwise("cann", "", name, handles, result.to_ir(semantic.builder), True),
        result,
    )


def _floating(name: str, arity: int) -> Any:
    def function(*arguments: Any, _semantic: Any = None) -> Any:
        operands = [_semantic.to_tensor(argument) for argument in arguments]
        # A literal takes the type of a tensor beside it.
        tensors = [argument for argument in arguments if isinstance(argument, core.tensor)]
        floats = [each.dtype for each in tensors if each.dtype.is_floating()]
        floats = floats or [each.dtype for each in operands if each.dtype.is_floating()]
        if len(operands) != arity or not floats:
            given = ", ".join(str(operand.dtype) for operand in operands)
            raise ValueError(f"libdevice.{name} takes {arity} floating-point numbers, but was given ({given})")
        result = max(floats, key=lambda dtype: dtype.primitive_bitwidth)
        wide = core.float64 if result.is_fp64() else core.float32
        return _semantic.cast(_external(name, [_semantic.cast(each, wide) for each in operands], _semantic), result)

    function.__name__ = name
    return core.builtin(function)


def _of_bits(name: str) -> Any:
    def function(argument: Any, _semantic: Any = None) -> Any:
        bits = _semantic.to_tensor(argument)
        if not bits.dtype.is_int():
            raise ValueError(f"libdevice.{name} takes an integer, but was given {bits.dtype}")
        result = _external(name, [bits], _semantic)
        return result if name == "brev" else _semantic.cast(result, core.int32)

    function.__name__ = name
    return core.builtin(function)


globals().update({name: _floating(name, 1) for name in _OF_ONE})
globals().update({name: _floating(name, 2) for name in _OF_TWO})
globals().update({name: _of_bits(name) for name in _OF_BITS})
# A fast form may be less exact, and need not.
globals().update({f"fast_{name}f": globals()[name] for name in "cos exp exp10 log log10 log2 pow sin tan tanh".split()})
_copysign, _erfc, _logb, _rint, _round = (globals()[name] for name in ("copysign", "erfc", "logb", "rint", "round"))

abs = math.abs
fma = fma_rn = math.fma
sqrt_rn = globals()["sqrt"]
rsqrt_rn = globals()["rsqrt"]
scalbn = globals()["ldexp"]


@jit
def isnan(x: core.tensor) -> core.tensor:
    return x != x


@jit
def isinf(x: core.tensor) -> core.tensor:
    return math.abs(x) == float("inf")


@jit
def finitef(x: core.tensor) -> core.tensor:
    return math.abs(x) < float("inf")


@jit
def signbit(x: core.tensor) -> core.tensor:
    return _copysign(1.0, x) < 0


@jit
def ilogb(x: core.tensor) -> core.tensor:
    return _logb(x).to(core.int32)


@jit
def llrint(x: core.tensor) -> core.tensor:
    return _rint(x).to(core.int64)


@jit
def llround(x: core.tensor) -> core.tensor:
    return _round(x).to(core.int64)


@jit
def normcdf(x: core.tensor) -> core.tensor:
    return 0.5 * _erfc(x * -0.7071067811865476)


@jit
def add_rn(x: core.tensor, y: core.tensor) -> core.tensor:
    return x + y


@jit
def sub_rn(x: core.tensor, y: core.tensor) -> core.tensor:
    return x - y


@jit
def mul_rn(x: core.tensor, y: core.tensor) -> core.tensor:
    return x * y


@jit
def div_rn(x: core.tensor, y: core.tensor) -> core.tensor:
    return x / y


@jit
def rcp_rn(x: core.tensor) -> core.tensor:
    return 1 / x


isfinited = finitef
fast_dividef = div_rn
reciprocal = rcp_rn


@functools.cache
def __getattr__(name: str) -> Any:
    """The rest of upstream's names can be imported, and are refused where a kernel calls them."""
    if name.startswith("_") or not hasattr(upstream, name):
        raise AttributeError(f"libdevice has no {name}")

    def refuse(*arguments: Any, _semantic: Any = None) -> None:
        raise ValueError(f"libdevice.{name} is not supported on npu")

    return core.builtin(refuse)
