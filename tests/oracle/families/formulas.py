"""The element-wise operators that are known from PyTorch's plug-in alone."""

import math
import re

import numpy as np
import torch
from harness.arrays import COMPLEX, FLOATING, INTEGER, array, cast, close, exactly, kind, promoted
from harness.samples import samples

SPECIALS = (0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, 1e-30, 1e30)


def operand(draw, shape=None, type=None, specials=SPECIALS):
    x = draw.small(draw.shape() if shape is None else shape, type)
    return draw.sprinkled(x, *specials) if kind(x.type) == FLOATING and draw.chance() else x


def floating_result(draw, x, values, **tolerance):
    type = x.type if kind(x.type) >= FLOATING else draw.type_of("out", holding="FLOAT")
    return close(values, type, **{"scale": 0, "units": 16} | tolerance)


FUNCTIONS = {
    name: getattr(torch, name.lower())
    for name in ("Acos Asin Atan Tan Cosh Sinh Acosh Asinh Atanh Erf Erfc Exp2 Expm1 Log2 Log10 Log1p Sinc").split()
}


def erfinv(x):
    """PyTorch's own loses digits toward 1 and -1, which one Newton step on erfc restores."""
    y = torch.erfinv(x.abs())
    better = y + (torch.erfc(y) - (1 - x.abs())) * torch.exp(y * y) * torch.pi**0.5 / 2
    return torch.copysign(torch.where((x.abs() > 0.5) & y.isfinite(), better, y), x)


FUNCTIONS["Erfinv"] = erfinv


@samples(*FUNCTIONS)
def function(draw):
    x = operand(draw, specials=SPECIALS[:-1] if draw.operator == "Sinc" else SPECIALS)
    if kind(x.type) == COMPLEX:
        exact = getattr(np, re.sub("^a", "arc", draw.operator.lower()))(x.values.astype(np.clongdouble))
        return x, floating_result(draw, x, exact.astype(np.complex128))
    return x, floating_result(draw, x, FUNCTIONS[draw.operator](x.wide), scale=int(draw.operator == "Sinc"))


OF_TWO = {
    "Atan2": torch.atan2,
    "LogAddExp": torch.logaddexp,
    "LogAddExp2": torch.logaddexp2,
    "XLogYTensor": torch.xlogy,
}


@samples(*OF_TWO)
def function_of_two(draw):
    x = operand(draw)
    y = operand(draw, draw.ones_in(x.shape), x.type if draw.chance() else draw.type_of("other"))
    type = promoted(x.type, y.type)
    scale = 1 if "Exp" in draw.operator else 0
    values = OF_TWO[draw.operator](x.wide, y.wide)
    if draw.in_place:
        return x, y, close(values, x.type, scale, computed_in=x.type if type == x.type else "FLOAT")
    if draw.operator == "LogAddExp" and kind(type) <= INTEGER and draw.chance():
        return x, y, close(values.trunc(), type)
    return x, y, floating_result(draw, x.but(type=type), values, scale=scale)


@samples("XLogYScalarOther", "XLogYScalarSelf")
def x_log_scalar(draw):
    name = "other" if draw.operator.endswith("Other") else "self"
    x, number = operand(draw), draw.scalar(name, draw.choice([0, 1, 3]))
    pair = (x, number) if name == "other" else (number, x)
    return *pair, floating_result(draw, x, torch.xlogy(pair[0].wide, pair[1].wide), computed_in="FLOAT")


@samples("Logit")
def logit(draw):
    x, eps = operand(draw), draw.choice([-1, 0.125, 0.25])
    return x, eps, floating_result(draw, x, x.wide.logit(eps if eps > 0 else None), scale=1)


PREDICATES = {"IsFinite": np.isfinite, "IsPosInf": np.isposinf, "IsNegInf": np.isneginf, "Signbit": np.signbit}


@samples(*PREDICATES)
def predicate(draw):
    x = operand(draw)
    return x, exactly(PREDICATES[draw.operator](x.wide.numpy()), "BOOL")


@samples("Frac")
def fraction(draw):
    x = operand(draw)
    return x, close(x.wide.frac(), x.type, units=0)


@samples("NanToNum")
def nan_to_num(draw):
    x, numbers = operand(draw), [draw.randint(-99, 99) / 4 for _ in range(3)]
    return x, *numbers, close(x.exact.nan_to_num(*numbers), x.type, units=0)


@samples("RoundDecimals")
def round_decimals(draw):
    if draw.type in ("INT32", "INT64"):
        x, decimals = draw.numbers(draw.shape(most_rank=3)), draw.choice([2, 0, -1, -1, -3, -30])
        x = x.but(values=x.values // 2)
        return x, decimals, exactly(np.vectorize(lambda n: round(int(n), decimals), [np.int64])(x.values), x.type)
    # Multiples of 1/8 are exact in every type, so no rounding error decides a tie.
    x, decimals = array(draw.numpy.integers(-200, 200, draw.shape()) / 8, draw.type), draw.randint(-1, 2)
    return x, decimals, close(x.wide.round(decimals=decimals), x.type, 0, 2)


@samples("IsClose")
def is_close(draw):
    x, equal_nan = operand(draw), draw.chance()
    y = operand(draw, draw.ones_in(x.shape))
    return x, y, 0.25, 0.5, equal_nan, exactly(np.isclose(x.wide, y.wide, 0.25, 0.5, equal_nan), "BOOL")


@samples("Complex", "Polar")
def make_complex(draw):
    x = draw.numbers(draw.shape(most_rank=7))
    y = draw.numbers(draw.ones_in(x.shape))
    values = (torch.complex if draw.operator == "Complex" else torch.polar)(x.wide, y.wide)
    return x, y, close(values, "COMPLEX64" if x.type == "FLOAT" else "COMPLEX128", 0, 4)


@samples("AngleV2")
def angle(draw):
    x = operand(draw)
    type = {"COMPLEX64": "FLOAT", "COMPLEX128": "DOUBLE"}.get(x.type, x.type if kind(x.type) == FLOATING else "FLOAT")
    return x, close(x.wide.angle(), type, 0, 8)


@samples("LogicalAnd", "LogicalOr", "LogicalXor")
def logical(draw):
    x = draw.sprinkled(operand(draw), 0, share=0.4)
    y = draw.sprinkled(operand(draw, draw.ones_in(x.shape), draw.type_of("other")), 0, share=0.4)
    values = getattr(np, "logical_" + draw.operator[7:].lower())(x.values, y.values)
    return x, y, exactly(values, x.type if draw.in_place else draw.type_of("out"))


def second_operand(draw, x, values):
    """A tensor of x's type or a scalar, whichever the operator takes."""
    if draw.parameters["other"]["c_type"] == "aclScalar*":
        return draw.scalar("other", draw.choice(values), most=x.type)
    return array(draw.numpy.choice(values, draw.ones_in(x.shape)), x.type)


BITWISE = {"And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}


@samples(*(f"Bitwise{name}{form}" for name in BITWISE for form in ("Tensor", "Scalar")))
def bitwise(draw):
    x = draw.numbers(draw.shape())
    y = second_operand(draw, x, range(128))
    return x, y, close(BITWISE[draw.operator[7:-6]](x.exact.numpy(), y.exact.numpy()), x.type)


@samples("BitwiseNot")
def bitwise_not(draw):
    x = draw.numbers(draw.shape())
    return x, exactly(~x.values, x.type)


@samples("LeftShift", "LeftShifts", "RightShift")
def shift(draw):
    x = draw.numbers(draw.shape())
    y = second_operand(draw, x, range(8 * x.values.itemsize))
    return (
        x,
        y,
        close(
            (np.right_shift if "Right" in draw.operator else np.left_shift)(x.exact.numpy(), y.exact.numpy()), x.type
        ),
    )


@samples("Gcd")
def gcd(draw):
    x = draw.numbers(draw.shape())
    y = draw.numbers(draw.ones_in(x.shape))
    return x, y, close(np.gcd(x.exact.numpy(), y.exact.numpy()), x.type)


def division(draw):
    x = draw.numbers(draw.shape(), scale=20)
    return x, second_operand(
        draw, x, [1, 2, 3, 7] + [-2, -5] * (x.type != "UINT8" and "aclTensor" in draw.parameters["other"]["c_type"])
    )


DIVISIONS = {"Fmod": np.fmod, "Remainder": np.mod, "FloorDivide": np.floor_divide}


@samples("FmodTensor", "FmodScalar", "RemainderTensorTensor", "RemainderTensorScalar", "FloorDivide", "FloorDivides")
def whole_division(draw):
    x, y = division(draw)
    divide = next(function for name, function in DIVISIONS.items() if draw.operator.startswith(name))
    return x, y, close(divide(x.exact.numpy(), y.exact.numpy()), x.type, 0, 2)


@samples("RemainderScalarTensor")
def remainder_of_scalar(draw):
    y = array(draw.numpy.choice([1, 2, 3, 7], draw.shape()), draw.type)
    x = draw.scalar("self", draw.randint(0, 100), most=y.type)
    return x, y, close(np.mod(x.exact.numpy(), y.exact.numpy()), y.type, 0, 2)


@samples("DivMod", "DivMods")
def division_by_mode(draw):
    (x, y), mode = division(draw), draw.randint(int(kind(draw.type) <= INTEGER), 2)
    return x, y, mode, close(torch.div(x.exact, y.exact, rounding_mode=[None, "trunc", "floor"][mode]), x.type, 0, 2)


@samples("AddV3")
def add_to_scalar(draw):
    y = draw.small(draw.shape())
    x, alpha = (draw.scalar(name, draw.randint(0, 5), most=y.type) for name in ("self", "alpha"))
    return x, y, alpha, close(x.exact + alpha.exact * y.exact, y.type, scale=5)


@samples("AddRelu")
def add_relu(draw):
    x = draw.small(draw.shape())
    y, alpha = draw.small(draw.ones_in(x.shape)), draw.scalar("alpha", draw.randint(0, 5), most=x.type)
    return x, y, alpha, close((x.exact + alpha.exact * y.exact).relu(), x.type, scale=5)


@samples("FillTensor")
def fill_from_tensor(draw):
    x, value = draw.numbers(draw.shape()), draw.scalar("value", draw.randint(0, 99))
    return x, value, exactly(np.full(x.shape, cast(value.values, x.type)), x.type)


@samples("MaskedFillTensor")
def masked_fill_from_tensor(draw):
    x, value = draw.numbers(draw.shape()), draw.scalar("value", draw.randint(0, 99))
    mask = draw.numbers(draw.ones_in(x.shape), "BOOL")
    return x, mask, value, exactly(np.where(mask.values, cast(value.values, x.type), x.values), x.type)
