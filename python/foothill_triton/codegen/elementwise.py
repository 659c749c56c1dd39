"""The rules for constants, and for operations on each element by itself."""

import math
from collections.abc import Callable
from typing import Any

from ..ttir.model import Operation
from .arithmetic import Arithmetic, from_bits, real, zero
from .code import Lanes, bits_of, bytes_of, integer, is_integer
from .emitter import LANES, Emitter, Rule
from .tensors import Tensor

_LIGHT, _FLOAT, _HEAVY = 1, 8, 65

# By MLIR's numbers.
_INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()
_FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split()
_TOWARDS_ZERO = 0

# It takes the code, the operation and the lanes of its operands.
LaneRule = Callable[..., Lanes]


def _lanewise(function: LaneRule, weight: int) -> Rule:
    def rule(emitter: Emitter, operation: Operation, *operands: Tensor) -> Tensor:
        def of_lanes(*lanes: Lanes) -> Lanes:
            return function(emitter.code, operation, *lanes)

        return emitter.map(of_lanes, operation.type.element, weight, *operands)

    return rule


def _floating(function: LaneRule, weight: int = _FLOAT) -> Rule:
    """Its function is not given the operation, and sees no 16-bit floats."""

    def widened(code: Arithmetic, operation: Operation, *lanes: Lanes) -> Lanes:
        return code.convert(function(code, *map(code.widen, lanes)), operation.type.element)

    return _lanewise(widened, weight)


def _instruction(name: str) -> LaneRule:
    return lambda code, a, b: code.apply(name, a, b)


def _intrinsic(name: str, *flags: str) -> LaneRule:
    return lambda code, *lanes: code.call(name, *lanes, flags=flags)


def _integral(function: LaneRule, weight: int = _LIGHT) -> Rule:
    return _lanewise(lambda code, operation, *lanes: function(code, *lanes), weight)


def _conversion(function: LaneRule, weight: int, **options: bool) -> Rule:
    return _lanewise(lambda code, operation, value: function(code, value, operation.type.element, **options), weight)


def _constant(emitter: Emitter, operation: Operation) -> Tensor:
    element, text = operation.type.element, operation.attributes["value"]
    if is_integer(element):
        value = integer(int({"true": 1, "false": 0}.get(text, text)), element)
    else:
        value = from_bits(int(text, 16), element) if text.startswith("0x") else real(float(text), element)
    return Tensor.of(value, operation.type.shape)


def _add_pointer(code: Arithmetic, operation: Operation, address: Lanes, offset: Lanes) -> Lanes:
    assert operation.type.pointee
    size = integer(bytes_of(operation.type.pointee.element))
    return code.add(address, code.multiply(code.resize(offset, "i64", is_signed=offset.element != "i1"), size))


def _high_product(code: Arithmetic, a: Lanes, b: Lanes) -> Lanes:
    bits = bits_of(a.element)
    left, right = (code.resize(each, f"i{2 * bits}", is_signed=False) for each in (a, b))
    product = code.apply("mul", left, right)
    return code.resize(code.apply("lshr", product, integer(bits, product.element)), a.element)


def _round(code: Arithmetic, operation: Operation, value: Lanes) -> Lanes:
    is_towards_zero = operation.attributes.get("rounding") == _TOWARDS_ZERO
    return (code.convert_towards_zero if is_towards_zero else code.convert)(value, operation.type.element)


def _clamp(code: Arithmetic, operation: Operation, *lanes: Lanes) -> Lanes:
    value, least, most = map(code.widen, lanes)
    larger, smaller = ("maximum", "minimum") if operation.attributes["propagateNan"] else ("maxnum", "minnum")
    return code.convert(code.call(smaller, code.call(larger, value, least), most), operation.type.element)


def _comparison(predicates: list[str], weight: int) -> Rule:
    return _lanewise(lambda code, op, a, b: code.compare(predicates[op.attributes["predicate"]], a, b), weight)


def _reciprocal_root(code: Arithmetic, value: Lanes) -> Lanes:
    return code.apply("fdiv", real(1, value.element), code.call("sqrt", value))


def _in_runtime(emitter: Emitter, name: str, *operands: Tensor) -> Tensor:
    """One of src/backend/cpu/user/math_functions.cpp. A block goes through it whole."""
    code, element, shape = emitter.code, operands[0].element, operands[0].shape
    wide = "f64" if element == "f64" else "f32"

    def call(result: str, inputs: list[str], count: int) -> None:
        pointers = [f"ptr {each}" for each in (result, *inputs, "null", "null")][:4]
        code.write(emitter.callback(f"{name}.{wide}", "void", *pointers, f"i64 {-(-count // LANES) * LANES}"))

    if not shape:
        # In a reduction's function, a scalar may have many lanes.
        width = max(operand.scalar.width for operand in operands)
        spills = [emitter.spill(code.widen(operand.scalar), width, slot) for slot, operand in enumerate(operands)]
        call(spills[0], spills, width)
        return Tensor.of(code.convert(code.load(spills[0], wide, width), element))
    widened = [each if element == wide else emitter.map(code.widen, wide, _LIGHT, each) for each in operands]
    inputs = [emitter.buffered(each) for each in widened]
    result = emitter.allocate(wide, shape) if widened[0].buffer else inputs[0]
    emitter.cost += emitter.turns * math.prod(shape) * 4
    call(emitter.pointer(result, integer(0)), [emitter.pointer(each, integer(0)) for each in inputs], math.prod(shape))
    if element == wide:
        return emitter.contents(result)
    return emitter.map(lambda value: code.convert(value, element), element, _FLOAT, emitter.contents(result))


def _function(name: str) -> Rule:
    return lambda emitter, operation, *operands: _in_runtime(emitter, name, *operands)


def _power_of_two(emitter: Emitter, operation: Operation, x: Tensor) -> Tensor:
    """e^((x - n) ln 2) * 2^n for the nearest whole n, which is exact where x is whole."""
    if x.element != "f32":
        return _in_runtime(emitter, "exp2", x)
    code = emitter.code

    def whole(value: Lanes) -> Lanes:
        return code.call("rint", code.call("minnum", code.call("maxnum", value, real(-200, "f32")), real(200, "f32")))

    def rest(value: Lanes) -> Lanes:
        return code.apply("fmul", code.apply("fsub", value, whole(value)), real(math.log(2), "f32"))

    # In two factors, since 2^n may be beyond an f32 when the result is not.
    def scaled(power: Lanes, value: Lanes) -> Lanes:
        n = code.cast("fptosi", whole(value), "i32")
        half = code.apply("ashr", n, integer(1, "i32"))
        for exponent in half, code.subtract(n, half):
            bits = code.apply("shl", code.add(exponent, integer(127, "i32")), integer(23, "i32"))
            power = code.apply("fmul", power, code.bitcast(bits, "f32"))
        return power

    x = emitter.contents(emitter.buffered(x)) if x.shape else x
    return emitter.map(scaled, "f32", _HEAVY, _in_runtime(emitter, "exp", emitter.map(rest, "f32", _HEAVY, x)), x)


_LIBDEVICE: dict[str, Rule] = {
    **{name: _floating(_intrinsic(name)) for name in "ceil copysign floor nearbyint rint round trunc".split()},
    "sqrt": _floating(_intrinsic("sqrt"), _HEAVY),
    "rsqrt": _floating(_reciprocal_root, _HEAVY),
    "exp2": _power_of_two,
    "brev": _integral(_intrinsic("bitreverse"), _FLOAT),
    "clz": _integral(_intrinsic("ctlz", "i1 0"), _FLOAT),
    "popc": _integral(_intrinsic("ctpop"), _FLOAT),
}


def _external(emitter: Emitter, operation: Operation, *operands: Tensor) -> Any:
    name = operation.attributes["symbol"]
    if operation.attributes["libname"] != "cann":
        raise operation.place.refusal(f"the external function {name}")
    return _LIBDEVICE.get(name, _function(name))(emitter, operation, *operands)


RULES: dict[str, Rule] = {
    "arith.constant": _constant,
    "ub.poison": lambda emitter, operation: Tensor.of(zero(operation.type.element), operation.type.shape),
    "arith.select": _integral(Arithmetic.select, 2),
    # Integers and addresses
    "arith.addi": _integral(Arithmetic.add),
    "arith.subi": _integral(Arithmetic.subtract),
    "arith.muli": _integral(Arithmetic.multiply),
    "arith.divsi": _integral(lambda code, a, b: code.divide(a, b, is_signed=True), _HEAVY),
    "arith.divui": _integral(lambda code, a, b: code.divide(a, b, is_signed=False), _HEAVY),
    "arith.remsi": _integral(lambda code, a, b: code.remainder(a, b, is_signed=True), _HEAVY),
    "arith.remui": _integral(lambda code, a, b: code.remainder(a, b, is_signed=False), _HEAVY),
    "arith.andi": _integral(_instruction("and")),
    "arith.ori": _integral(_instruction("or")),
    "arith.xori": _integral(_instruction("xor")),
    "arith.shli": _integral(lambda code, a, b: code.shift("shl", a, b)),
    "arith.shrsi": _integral(lambda code, a, b: code.shift("ashr", a, b)),
    "arith.shrui": _integral(lambda code, a, b: code.shift("lshr", a, b)),
    "arith.maxsi": _integral(_intrinsic("smax")),
    "arith.minsi": _integral(_intrinsic("smin")),
    "arith.maxui": _integral(_intrinsic("umax")),
    "arith.minui": _integral(_intrinsic("umin")),
    "math.absi": _integral(_intrinsic("abs", "i1 0")),
    "tt.mulhiui": _integral(_high_product, _FLOAT),
    "arith.cmpi": _comparison(_INTEGER_PREDICATES, _LIGHT),
    "tt.addptr": _lanewise(_add_pointer, _LIGHT),
    # Floats
    "arith.addf": _floating(_instruction("fadd")),
    "arith.subf": _floating(_instruction("fsub")),
    "arith.mulf": _floating(_instruction("fmul")),
    "arith.divf": _floating(_instruction("fdiv"), _HEAVY),
    "tt.precise_divf": _floating(_instruction("fdiv"), _HEAVY),
    "arith.remf": _function("fmod"),
    "arith.maximumf": _floating(_intrinsic("maximum")),
    "arith.minimumf": _floating(_intrinsic("minimum")),
    "arith.maxnumf": _floating(_intrinsic("maxnum")),
    "arith.minnumf": _floating(_intrinsic("minnum")),
    "arith.cmpf": _comparison(_FLOAT_PREDICATES, _FLOAT),
    "tt.clampf": _lanewise(_clamp, _FLOAT),
    "math.absf": _floating(_intrinsic("fabs")),
    "math.fma": _floating(_intrinsic("fma")),
    "tt.precise_sqrt": _LIBDEVICE["sqrt"],
    **{f"math.{name}": _LIBDEVICE[name] for name in "ceil exp2 floor rsqrt sqrt".split()},
    **{f"math.{name}": _function(name) for name in "cos erf exp log log2 sin".split()},
    "tt.extern_elementwise": _external,
    # Conversions
    "arith.extsi": _conversion(Arithmetic.resize, _LIGHT, is_signed=True),
    "arith.extui": _conversion(Arithmetic.resize, _LIGHT, is_signed=False),
    "arith.trunci": _conversion(Arithmetic.resize, _LIGHT),
    "tt.int_to_ptr": _conversion(Arithmetic.resize, _LIGHT, is_signed=False),
    "tt.ptr_to_int": _conversion(Arithmetic.resize, _LIGHT),
    "arith.bitcast": _conversion(Arithmetic.bitcast, _LIGHT),
    "tt.bitcast": _conversion(Arithmetic.bitcast, _LIGHT),
    "arith.extf": _conversion(Arithmetic.convert, 2),
    "arith.truncf": _conversion(Arithmetic.convert, _FLOAT),
    "tt.fp_to_fp": _lanewise(_round, _FLOAT),
    "arith.sitofp": _conversion(Arithmetic.to_float, _FLOAT, is_signed=True),
    "arith.uitofp": _conversion(Arithmetic.to_float, _FLOAT, is_signed=False),
    "arith.fptosi": _conversion(Arithmetic.to_integer, _HEAVY, is_signed=True),
    "arith.fptoui": _conversion(Arithmetic.to_integer, _HEAVY, is_signed=False),
}
