"""The exact bits of random operators, from a Philox of NumPy integers. test_random.py checks their distributions."""

import math

import numpy as np
from harness.arrays import FLOATING, INTEGER, array, cast, close, exactly, host_type, kind, zeros
from harness.samples import samples

U = np.uint64


def philox(counter, key):
    """Philox4x32-10, on four and two arrays of 32-bit numbers."""
    (c0, c1, c2, c3), (k0, k1), low = counter, key, U(0xFFFFFFFF)
    for _ in range(10):
        first, second = c0 * U(0xD2511F53), c2 * U(0xCD9E8D57)
        c0, c1, c2, c3 = second >> U(32) ^ c1 ^ k0, second & low, first >> U(32) ^ c3 ^ k1, first & low
        k0, k1 = k0 + U(0x9E3779B9) & low, k1 + U(0xBB67AE85) & low
    return c0, c1, c2, c3


class Source:
    """A seed and an offset, as the arguments that the operator takes."""

    def __init__(self, draw):
        self.seed, self.offset = draw.getrandbits(63), draw.getrandbits(40) + 12
        self.arguments = [self.seed, self.offset]
        if "seedTensor" in draw.parameters:
            self.arguments = [array([self.seed], "INT64"), array([self.offset - 12], "INT64"), 12]

    def bits(self, shape, first=0, count=64, negative=False):
        def halves(number):
            return U(number & 0xFFFFFFFF), U(number >> 32)

        places = np.arange(math.prod(shape), dtype=U)
        places = ~places if negative else places
        low, high, _, _ = philox((places & U(0xFFFFFFFF), places >> U(32), *halves(self.offset)), halves(self.seed))
        return ((high << U(32) | low) >> U(first) & U(2**count - 1)).reshape(shape)

    def uniform(self, shape, type="DOUBLE"):
        digits = 53 if type == "DOUBLE" else 24
        return self.bits(shape, count=digits) / 2**digits

    def mask_points(self, shape):
        """Uniform numbers that are small where the 16 bits of a dropout mask are large."""
        count = math.prod(shape)
        leading = ~self.bits((count,)).view(np.uint16)[:count].reshape(shape)
        return leading / 2**16 + self.bits(shape, count=37, negative=True) / 2**53

    def normal(self, shape):
        return np.sqrt(-2 * np.log((self.bits(shape, 24, 40) + 1.0) / 2**40)) * np.cos(
            2 * np.pi * self.uniform(shape, "FLOAT")
        )

    def exponential(self, shape):
        return -np.log((self.bits(shape, count=52) + 0.5) / 2**52)


def target(draw):
    return zeros(draw.shape(), draw.type), Source(draw)


@samples("Uniform", "UniformTensor")
def uniform(draw):
    x, source = target(draw)
    if kind(x.type) == INTEGER:
        low = 0 if x.type == "UINT8" else -3
        return (
            x,
            float(low),
            low + 8.0,
            *source.arguments,
            exactly(low + source.bits(x.shape, 50, 3).astype(int), x.type),
        )
    values = cast(8 * source.uniform(x.shape, x.type), x.type)
    return x, 0.0, 8.0, *source.arguments, exactly(np.where(values < 8, values, 0), x.type)


def normal_result(values, type):
    # Near 1, the logarithm magnifies the rounding of its argument.
    return close(values, type, 4, 4096)


@samples("Normal", "NormalTensor")
def normal(draw):
    x, source = target(draw)
    if kind(x.type) <= INTEGER:
        return x, 1.0, 2.0, *source.arguments, exactly(np.rint(1 + 2 * source.normal(x.shape)), x.type)
    return x, 1.0, 2.0, *source.arguments, normal_result(1 + 2 * source.normal(x.shape), x.type)


@samples("NormalFloatFloat", "NormalFloatTensor", "NormalTensorFloat", "NormalTensorTensor", roomy=["out"])
def normal_around(draw):
    x, source = target(draw)
    given = [
        0.5 if draw.parameters[name]["c_type"] == "float" else draw.uniform_numbers(draw.ones_in(x.shape), 0, 1)
        for name in ("mean", "std")
    ]
    mean, deviation = (getattr(each, "values", each) for each in given)
    return *given, *source.arguments, normal_result(mean + deviation * source.normal(x.shape), x.type)


@samples("Random", "RandomTensor")
def integers(draw):
    (x, source), low = target(draw), draw.randint(-5, 0) * (draw.type not in ("UINT8", "BOOL"))
    high = draw.randint(1, 2 if x.type == "BOOL" else 100)
    return (
        x,
        low,
        high,
        *source.arguments,
        exactly((source.bits(x.shape) % U(high - low)).astype(np.int64) + low, x.type),
    )


@samples("RandomWithoutFromTo", "RandomWithoutFromToTensor")
def any_integers(draw):
    x, source = target(draw)
    if kind(x.type) == FLOATING:
        most = 2 ** {"BFLOAT16": 8, "FLOAT16": 11, "FLOAT": 24, "DOUBLE": 53}[x.type]
    else:
        most = 1 if x.type == "BOOL" else np.iinfo(host_type(x.type)).max
    return x, *source.arguments, exactly(source.bits(x.shape) % U(most + 1), x.type)


@samples("Bernoulli", "BernoulliTensor")
def bernoulli(draw):
    x, source = target(draw)
    p = draw.uniform_numbers(draw.ones_in(x.shape) if "Tensor" in draw.operator else (), 0, 1, draw.type_of("prob"))
    points = source.uniform(x.shape) if "Tensor" in draw.operator else source.mask_points(x.shape)
    return x, p, *source.arguments, exactly(points < p.wide.numpy(), x.type)


@samples("SimThreadExponential", roomy=["selfRef"])
def exponential(draw):
    x, source = target(draw)
    return close(source.exponential(x.shape) / 4, x.type, 0), x.values.size, 4.0, *source.arguments


@samples("Randperm")
def permutation(draw):
    count, source = draw.size(127), Source(draw)
    return count, *source.arguments, exactly(source.bits((count,)).view(np.int64).argsort(), draw.type)


@samples("Multinomial", "MultinomialTensor")
def multinomial(draw):
    shape, source, replaces = draw.shape(1, 2, empty=False), Source(draw), draw.chance()
    weights = array(draw.numpy.integers(0, 9, shape) + (np.arange(shape[-1]) == 0), draw.type)
    count = draw.randint(1, min(shape[-1], 9))
    if replaces or count == 1:
        running = weights.wide.numpy().cumsum(-1)
        points = source.uniform((*shape[:-1], count)) * running[..., -1:]
        classes = (running[..., None, :] <= points[..., None]).sum(-1)
    else:
        classes = (source.exponential(shape) / weights.wide.numpy()).argsort(-1, "stable")[..., :count]
    return weights, count, replaces, *source.arguments, exactly(classes, "INT64")


@samples("RReluWithNoise")
def random_relu(draw):
    x, source, training = draw.numbers(draw.shape()), Source(draw), draw.chance(0.7)
    slopes = np.where(x.values > 0, 1, source.uniform(x.shape, x.type) if training else 0.5)
    noise = close(slopes, x.type, 0) if training else zeros(x.shape, x.type)
    return (
        x,
        noise,
        draw.scalar("lower", 0),
        draw.scalar("upper", 1),
        training,
        *source.arguments,
        close(x.wide.numpy() * slopes, x.type, 0),
    )


@samples("DropoutGenMask", "DropoutGenMaskV2", "DropoutGenMaskV2Tensor", roomy=["out"])
def dropout_mask(draw):
    shape, source, p = draw.shape(), Source(draw), draw.choice([0, 0.125, 0.75, 1])
    size = math.ceil(math.prod(shape) / 128) * 16
    kept = source.bits((2 * size,)).view(np.uint16) >= p * 2**16
    types = [draw.type] * ("V2" in draw.operator)
    return list(shape), p, *source.arguments, *types, exactly(np.packbits(kept, bitorder="little"), "UINT8")


@samples("DropoutDoMask")
def apply_mask(draw):
    x, p = draw.small(draw.shape()), draw.choice([0, 0.1 if kind(draw.type) > INTEGER else 0.2, 0.75, 1])
    mask = draw.numbers((math.ceil(x.values.size / 128) * 16,), "UINT8")
    kept = np.unpackbits(mask.values, count=x.values.size, bitorder="little").reshape(x.shape)
    return x, mask, p, close(x.wide.numpy() * (1 if p == 0 else 0 if p == 1 else kept / (1 - p)), x.type, 0, 4)
