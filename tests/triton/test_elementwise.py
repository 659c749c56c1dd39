"""Operations on each element by itself, with the values at which they are most likely to go wrong."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from device import from_bfloat16, to_bfloat16
from expressions import Near, check_expressions

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Value .* exceeds the maximum bitwidth")

INTEGERS = "int8 int16 int32 int64 uint8 uint16 uint32 uint64".split()
FLOATS = "float16 bfloat16 float32 float64".split()
COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
# Digits, and the exponents of the least normal number and of infinity.
FORMATS = {
    "float16": (11, -14, 16),
    "bfloat16": (8, -126, 128),
    "float32": (24, -126, 128),
    "float64": (53, -1022, 1024),
}


def wrapped(values, dtype):
    return np.array([int(each) % 2**64 for each in values], np.uint64).astype(dtype)


def integers(dtype):
    """32 of them."""
    limits = np.iinfo(dtype)
    special = [0, 1, 2, 3, 7, -1, -2, -7, limits.bits - 1, limits.bits, limits.bits + 1, 127, 128, 2049, 65520]
    special += [
        limits.min,
        limits.min + 1,
        limits.max,
        limits.max - 1,
        limits.max // 2 + 1,
        2**24 + 1,
        2**24 + 2**16 + 1,
    ]
    return wrapped([*special, *np.random.default_rng(0).integers(0, 2**64, 10, np.uint64)], dtype)


def rounded(value, dtype, rounding=round):
    """Of a Python number, by exact arithmetic."""
    if value == 0 or not math.isfinite(value):
        return float(value)
    digits, least, end = FORMATS[dtype]
    exact = abs(Fraction(value))  # whose denominator is a power of two
    unit = Fraction(2) ** (max(exact.numerator.bit_length() - exact.denominator.bit_length(), least) - digits + 1)
    result = rounding(exact / unit) * unit
    if result >= 2**end:
        result = math.inf if rounding is round else 2**end - 2 ** (end - digits)
    return math.copysign(result, value)


def held(values, dtype, rounding=round):
    """As the tests hold that type: bfloat16 in float32."""
    return np.array(
        [rounded(each, dtype, rounding) for each in np.asarray(values).tolist()], dtype.replace("bfloat16", "float32")
    )


def floats(dtype):
    """32 of them."""
    digits, least, end = FORMATS[dtype]
    tiny, most, step = 2.0 ** (least - digits + 1), float(2**end - 2 ** (end - digits)), 2.0 ** (1 - digits)
    special = [0.0, -0.0, 1, -1, 0.5, -1.5, 2.5, 3, math.inf, -math.inf, math.nan, 1 + step, step / 2, 1 - step / 2]
    special += [tiny, -3 * tiny, 2.0**least, 2.0**least - tiny, most, -most]
    return held([*special, *np.random.default_rng(1).normal(0, 30, 12)], dtype)


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_around_and_divide_towards_zero(dtype):
    x, y = pairs(integers(dtype))
    bits = np.iinfo(dtype).bits

    def each(function):
        return wrapped(map(function, x.tolist(), y.tolist()), dtype)

    table = {"x + y": x + y, "x - y": x - y, "x * y": x * y, "x & y": x & y, "x | y": x | y, "x ^ y": x ^ y}
    table |= {"-x": -x, "~x": ~x, "tl.abs(x)": np.abs(x), "tl.minimum(x, y)": np.minimum(x, y)}
    table |= {"tl.maximum(x, y)": np.maximum(x, y), "x * 0 + y * 1 - 0": y}
    table |= {f"x {sign} y": function(x, y) for sign, function in COMPARISONS.items()}
    table |= {
        "tl.where(y != 0, x // y, 0)": each(lambda a, b: b and quotient(a, b)),
        "tl.where(y != 0, x % y, 0)": each(lambda a, b: b and a - b * quotient(a, b)),
        "x // 7": each(lambda a, b: quotient(a, 7)),
        "x % 8": each(lambda a, b: a - 8 * quotient(a, 8)),
        # By the width or more, all bits are shifted out.
        "x << y": each(lambda a, b: a << min(b % 2**bits, bits)),
        "x >> y": each(lambda a, b: a >> min(b % 2**bits, bits)),
        f"x << {bits}": each(lambda a, b: 0),
        f"x >> {bits + 1}": each(lambda a, b: a >> bits),
    }
    if dtype in ("uint32", "uint64"):
        table["tl.umulhi(x, y)"] = each(lambda a, b: a * b >> bits)
    check_expressions(table, x=x, y=y)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_scalars_divide_without_a_trap(dtype):
    least = np.iinfo(dtype).min
    table = {
        "x // y": least,
        "x % y": 0,
        "x // -1": least,
        "tl.where(z != 0, x // z + x % z, 5)": 5,
        "x // 3": quotient(least, 3),
    }
    table |= {"tl.where(z != 0, x // 0, 5)": 5, "x << y": 0, "x >> y": -1, "tl.cdiv(z + 9, 4)": 3}
    check_expressions(table, x=np.array(least, dtype), y=np.array(-1, dtype), z=np.array(0, dtype))


def test_constants_are_folded_as_they_would_be_computed():
    def full(value, dtype):
        return f"tl.full((3,), {value}, tl.{dtype})"

    table = {
        f"({full(200, 'uint8')} + 100).to(tl.int32)": 44,
        f"({full(100, 'int8')} * 2).to(tl.int64)": -56,
        f"{full(2**32 - 1, 'uint32')}.to(tl.int64) + 1": 2**32,
        f"{full(2**32 - 1, 'uint32')} // {full(2**32 - 2, 'uint32')}": 1,
        f"{full(2**64 - 1, 'uint64')} >> 60": 15,
        f"(tl.arange(0, 3) * 0 - {full(-128, 'int8')}).to(tl.int8)": -128,
        f"{full(True, 'int1')}.to(tl.float32) + {full(True, 'int1')}.to(tl.int8)": 2,
        f"{full(1.0, 'float16')}.to(tl.int16, bitcast=True) + 1": 0x3C01,
        f"{full(0x3F80, 'int16')}.to(tl.bfloat16, bitcast=True)": 1,
        f"{full(0x7F800001, 'int32')}.to(tl.float32, bitcast=True).to(tl.bfloat16)": math.nan,
    }
    check_expressions({text: np.full(3, value) for text, value in table.items()})


def test_booleans_are_single_bits():
    x, y = pairs(np.array([False, True, True, False, True]))
    table = {"x & y": x & y, "x | y": x | y, "x ^ y": x ^ y, "~x": ~x, "x == y": x == y, "x < y": x < y}
    table |= {
        "x and y": x & y,
        "x or y": x | y,
        "tl.where(x, y, ~y)": x == y,
        "x.to(tl.int1).to(tl.int32)": x.astype(int),
    }
    table |= {f"(x != y).to(tl.{each})": (x != y).astype(float) for each in ["int8", "uint64", *FLOATS]}
    table |= {"(x != y) + (x != 0)": (x != y) ^ x, "(x != y) * 3": (x != y) * 3, "(x != 0) > (y != 0)": x > y}
    check_expressions(table, x=x, y=y)


def test_a_number_is_true_unless_it_is_zero():
    n, x = np.repeat(integers("int32"), 32), np.tile(floats("float32"), 32)
    table = {"n and x": (n != 0) & (x != 0), "x or n": (n != 0) | (x != 0), "not n": n == 0, "not x": x == 0}
    table |= {"s and n > 1": n > 1, "not s": False, "s - 256 or s - 256": False, "s and s + 256": True}
    check_expressions(table, n=n, x=x, s=np.int32(256))


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_round_each_operation_as_ieee_does(dtype):
    x, y = pairs(floats(dtype))
    a, b = f"x.to(tl.{dtype})", f"y.to(tl.{dtype})"
    wide = "float64" if dtype == "float64" else "float32"

    def short(values):
        return np.where(np.isnan(values), values, from_bfloat16(to_bfloat16(values))) if dtype == "bfloat16" else values

    table = {f"{a} + {b}": short(x + y), f"{a} - {b}": short(x - y), f"{a} * {b}": short(x * y)}
    table |= {f"{a} * {b} + {a}": short(short(x * y) + x), f"({a} / {b}).to(tl.{dtype})": short(x / y)}
    table |= {
        f"{a} % {b}": np.fmod(x, y),
        f"tl.abs({a})": np.abs(x),
        f"tl.where({a} < {b}, {a}, {b})": np.where(x < y, x, y),
    }
    table |= {f"{a} {sign} {b}": function(x, y) for sign, function in COMPARISONS.items()}
    table |= {f"tl.{name}(x.to(tl.{wide}))": getattr(np, name)(x.astype(wide)) for name in ("sqrt", "floor", "ceil")}
    table[f"{a} * 0.1"] = short(x * held([0.1], dtype))
    # Adding 0 makes a zero positive, where either would do.
    always = "propagate_nan=tl.PropagateNan.ALL"
    table |= {f"tl.minimum({a}, {b}) + 0": np.fmin(x, y) + 0, f"tl.maximum({a}, {b}) + 0": np.fmax(x, y) + 0}
    table |= {f"tl.{name}({a}, {b}, {always}) + 0": getattr(np, name)(x, y) + 0 for name in ("minimum", "maximum")}
    table |= {
        f"tl.clamp({a}, -1, 2.5)": np.fmin(np.fmax(x, -1), 2.5),
        f"tl.clamp({a}, -1, 2.5, {always})": x.clip(-1, 2.5),
    }
    if dtype == "float32":
        table |= {"tl.div_rn(x, y)": x / y, "tl.fdiv(x, y)": x / y, "tl.sqrt_rn(x)": np.sqrt(x)}
    check_expressions(table, fuses=False, x=x, y=y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_by_default_only_16_bit_products_enter_a_sum_unrounded(dtype):
    x, y = pairs(floats(dtype))
    a, b = f"x.to(tl.{dtype})", f"y.to(tl.{dtype})"
    p, q = (each.astype("float64" if dtype == "float64" else "float32") for each in (x, y))
    table = {f"{a} * {b} + {a}": p * q + p, f"{b} - {a} * {b}": q - p * q, f"{a} * {a} - {b} * {b}": p * p - q * q}
    table |= {f"{a} + {b}": p + q, f"{a} * {b} * {a} + {b}": held(p * q, dtype) * p + q}
    check_expressions({text: held(values, dtype) for text, values in table.items()}, x=x, y=y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fma_rounds_once(dtype):
    x, y = np.random.default_rng(2).normal(size=(2, 64)).astype(dtype)
    errors = [
        Fraction(a) * Fraction(b) - Fraction(c)
        for a, b, c in zip(x.tolist(), y.tolist(), (x * y).tolist(), strict=True)
    ]
    check_expressions({"tl.fma(x, y, -(x * y))": held(errors, dtype), "x * y - z": np.zeros(64)}, x=x, y=y, z=x * y)


@pytest.mark.parametrize("dtype", FLOATS)
def test_constants_keep_their_values(dtype):
    values = [0.1, -2.5, 65504.0, 1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-11, math.inf, -math.inf, math.nan]
    if dtype != "bfloat16":  # of which Triton's front end keeps six decimal places
        values += [1e-7, 1e-40]
    table = {f"tl.full((2,), float('{each!r}'), tl.{dtype})": held([each] * 2, dtype) for each in values}
    check_expressions(table)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_convert_by_wrapping_saturating_or_rounding(dtype):
    x = integers(dtype)
    table = {"x.to(tl.int1)": x != 0}
    for target in INTEGERS:
        limits = np.iinfo(target)
        table[f"x.to(tl.{target})"] = x.astype(target)
        clamped = [min(max(each, limits.min), limits.max) for each in x.tolist()]
        table[f"tl.cast(x, tl.{target}, overflow_mode='saturate')"] = np.array(clamped, target)
    check_expressions(table | {f"x.to(tl.{target})": held(x, target) for target in FLOATS}, x=x)


def test_a_long_integer_is_rounded_only_once():
    x = np.array([2**62 + 2**54 + 1, 2**62 + 2**38 + 1, -(2**60 + 2**52 + 1), 2**62 + 3 * 2**54 - 1])
    check_expressions({f"x.to(tl.{target})": held(x, target) for target in FLOATS}, x=x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_convert_to_the_nearest_or_towards_zero(dtype):
    ties = [
        1 + 2.0**-digits * odd + nudge for digits in (8, 11, 24) for odd in (1, 3) for nudge in (0, 2**-40, -(2**-40))
    ]
    ends = [
        127.9,
        128,
        -128.9,
        255.5,
        65519,
        65520,
        2**31,
        -(2**31) - 300,
        2**32,
        2**63,
        2**64,
        2**-25,
        1.5 * 2**-24,
        -1e-46,
    ]
    x, a = np.concatenate([floats(dtype), held(ties + ends, dtype)]), f"x.to(tl.{dtype})"
    table = {f"{a}.to(tl.int1)": x != 0}
    for target in FLOATS:
        table[f"{a}.to(tl.{target})"] = held(x, target)
        if FORMATS[target][0] < FORMATS[dtype][0] and dtype != "float16":
            table[f"{a}.to(tl.{target}, fp_downcast_rounding='rtz')"] = held(x, target, math.floor)
    for target in INTEGERS:
        limits = np.iinfo(target)
        whole = [int(min(max(each, limits.min), limits.max)) if each == each else 0 for each in x.tolist()]
        table[f"{a}.to(tl.{target}, overflow_mode='saturate')"] = np.array(whole, target)
    check_expressions(table, x=x)


def test_every_16_bit_float_widens_exactly_and_comes_back():
    x = np.arange(2**16).astype(np.uint16)
    half, brain = "x.to(tl.float16, bitcast=True)", "x.to(tl.bfloat16, bitcast=True)"
    table = {
        f"{half}.to(tl.float32)": x.view(np.float16).astype(np.float32),
        f"{brain}.to(tl.float32)": from_bfloat16(x),
    }
    table |= {
        f"{half}.to(tl.float64).to(tl.float16)": x.view(np.float16),
        f"{brain}.to(tl.int16, bitcast=True)": x.view(np.int16),
    }
    table |= {f"{brain}.to(tl.float16)": from_bfloat16(x).astype(np.float16)}
    check_expressions(table, x=x)


def test_mixed_types_are_promoted():
    i, u, h = integers("int8"), integers("uint32"), floats("float16")
    table = {"i + u": i.astype(np.uint32) + u, "i * h": i.astype(np.float16) * h, "i < u": i.astype(np.uint32) < u}
    table |= {"i / 3": i.astype(np.float32) / np.float32(3), "u.to(tl.int64) - i": u.astype(np.int64) - i}
    check_expressions(table, i=i, u=u, h=h)


def from_python(function):
    def safe(value):
        try:
            return function(value)
        except (OverflowError, ValueError):
            return math.nan

    return np.vectorize(safe, [float])


def samples(dtype):
    random = np.random.default_rng(3)
    return np.concatenate(
        [floats(dtype), random.uniform(-1, 1, 64), random.normal(0, 6, 64), random.normal(0, 90, 32)]
    ).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_mathematical_functions_are_within_four_units_in_the_last_place(dtype):
    x = samples(dtype)
    y = np.random.default_rng(4).permutation(x)
    a, b = x.astype(np.float64), y.astype(np.float64)
    exact = {name: getattr(np, name)(a) for name in "exp exp2 log log2 sin cos".split()}
    exact |= {"erf": from_python(math.erf)(a), "rsqrt": 1 / np.sqrt(a)}
    table = {f"tl.{name}(x)": values for name, values in exact.items()}
    exact |= {name: getattr(np, name)(a) for name in "cbrt cosh expm1 log10 log1p sinh tan tanh".split()}
    exact |= {f"a{name}": getattr(np, f"arc{name}")(a) for name in "cos cosh sin sinh tan tanh".split()}
    exact |= {"erfc": from_python(math.erfc)(a), "exp10": 10**a}
    table |= {f"libdevice.{name}(x)": values for name, values in exact.items()}
    table |= {
        "libdevice.pow(x, y)": a**b,
        "libdevice.atan2(x, y)": np.arctan2(a, b),
        "libdevice.hypot(x, y)": np.hypot(a, b),
    }
    table |= {
        "tl.extra.cann.libdevice.tanh(x)": np.tanh(a),
        "tl.math.tanh(x)": np.tanh(a),
        "tl.extra.cann.libdevice.pow(x, 3)": a**3,
    }
    check_expressions({text: Near(values, dtype, 4) for text, values in table.items()}, x=x, y=y)


def test_functions_take_scalars_halves_and_odd_lengths():
    x, h, s = np.linspace(0.25, 5, 19, dtype=np.float32), np.linspace(-3, 3, 7, dtype=np.float16), np.float32(0.75)
    a, whole = x.astype(np.float64), np.arange(-152, 131).astype(np.float32)
    table = {
        "tl.exp(s)": math.exp(0.75),
        "tl.exp2(s)": 2**0.75,
        "libdevice.pow(s, x)": 0.75**a,
        "libdevice.pow(2.0, s)": 2**0.75,
    }
    table |= {
        "tl.sigmoid(x)": 1 / (1 + np.exp(-a)),
        "tl.log(x) + x": np.log(a) + a,
        "libdevice.fast_expf(x)": np.exp(a),
    }
    table |= {"libdevice.tgamma(x)": from_python(math.gamma)(a), "libdevice.lgamma(x)": from_python(math.lgamma)(a)}
    table = {text: Near(values, np.float32, 4) for text, values in table.items()}
    table |= {"libdevice.tanh(h)": Near(np.tanh(h.astype(float)), np.float16, 1)}
    check_expressions(table | {"tl.exp2(n)": np.exp2(whole.astype(float)).astype(np.float32)}, x=x, h=h, s=s, n=whole)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_libdevice_is_exact_where_c_is(dtype):
    x, y = pairs(floats(dtype))
    n = np.resize(np.array([0, 1, -1, 30, -140, 200, -1060], np.int32), x.size)
    away = np.copysign(np.trunc(x) + np.sign(x) * (np.abs(x - np.trunc(x)) >= 0.5), x)
    table = {
        f"{name}(x)": getattr(np, name)(x) for name in "ceil floor rint trunc sqrt abs isnan isinf signbit".split()
    }
    table |= {f"{name}(x, y)": getattr(np, name)(x, y) for name in "copysign fmod nextafter".split()}
    table |= {"round(x)": away, "nearbyint(x)": np.rint(x), "finitef(x)": np.isfinite(x), "ldexp(x, n)": np.ldexp(x, n)}
    table |= {"div_rn(x, y)": x / y, "rcp_rn(x)": 1 / x, "mul_rn(x, y)": x * y}
    check_expressions({f"libdevice.{text}": values for text, values in table.items()}, x=x, y=y, n=n)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_libdevice_counts_and_reverses_bits(dtype):
    x, bits = integers(dtype), np.iinfo(dtype).bits
    digits = [f"{each % 2**bits:0{bits}b}" for each in x.tolist()]
    table = {
        "libdevice.popc(x)": [each.count("1") for each in digits],
        "libdevice.clz(x)": [bits - len(each.lstrip("0")) for each in digits],
        "libdevice.brev(x)": wrapped([int(each[::-1], 2) for each in digits], dtype),
    }
    check_expressions(table, x=x)


def philox(seed, counter):
    """Philox 4x32 with ten rounds, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"."""
    words, key = [counter, 0, 0, 0], [seed % 2**32, seed >> 32]
    for _ in range(10):
        first, second = divmod(0xD2511F53 * words[0], 2**32), divmod(0xCD9E8D57 * words[2], 2**32)
        words = [second[0] ^ words[1] ^ key[0], second[1], first[0] ^ words[3] ^ key[1], first[1]]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return words


def test_random_numbers_are_those_of_philox():
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    seed, at = 0x1234_5678_9ABC_DEF0, np.arange(1000, 1048, dtype=np.int32)
    words = np.array([philox(seed, each) for each in at.tolist()], np.uint32).T
    signed = words[0].view(np.int32)
    uniform = np.where(signed < 0, ~signed, signed).astype(np.float32) * np.float32(4.6566127342e-10)
    table = {"tl.randint(seed, at)": words[0], "tl.randint4x(seed, at)[3]": words[3], "tl.rand(seed, at)": uniform}
    check_expressions(table | {"tl.randint(seed, tl.min(at))": words[0, 0]}, seed=np.int64(seed), at=at)


def test_the_rarer_functions_of_libdevice():
    x = np.array([-5.5, -0.3, 0.5, 1.0, 2.5, 1000.7])
    exponents = np.frexp(x)[1] - 1
    table = {
        "remainder(x, 2.0)": np.array([math.remainder(each, 2) for each in x]),
        "logb(x)": exponents.astype(float),
        "ilogb(x)": exponents,
        "llrint(x)": np.array([-6, 0, 0, 1, 2, 1001]),
        "llround(x)": np.array([-6, 0, 1, 1, 3, 1001]),
        "normcdf(x)": Near(np.array([statistics.NormalDist().cdf(each) for each in x]), np.float64, 0, 1e-15),
    }
    # From Abramowitz and Stegun, table 9.1.
    bessel = {"j0": 0.7651976866, "j1": 0.4400505857, "y0": 0.0882569642, "y1": -0.7812128213}
    table |= {f"{name}(one)": Near(np.array(value), np.float64, 0, 1e-10) for name, value in bessel.items()}
    check_expressions({f"libdevice.{text}": values for text, values in table.items()}, x=x, one=np.array(1.0))
