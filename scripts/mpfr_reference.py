"""Each op as MPFR computes it. It shares nothing with the Rust reference that it checks."""

import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import gmpy2 as mp
from gmpy2 import mpfr

import mpfr_special as special
from mpfr_special import cospi, ndtr, sinpi

# The closest call is gelu at 2^-133, which lies 2^-133 of its value from a tie.
PRECISION = 320
mp.set_context(mp.context(precision=PRECISION))


DIRECTIONS = {"nearest": mp.RoundToNearest, "zero": mp.RoundToZero, "up": mp.RoundUp, "down": mp.RoundDown}


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int
    has_infinity: bool = True
    has_nan: bool = True
    # AMD's fp8 formats have their one NaN where -0 would be, and a bias that is greater by one.
    has_minus_zero: bool = True

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - self.has_minus_zero

    @property
    def sign(self) -> int:
        return 1 << (self.exponent_bits + self.mantissa_bits)

    @property
    def overflow(self) -> int:
        """The pattern after the greatest finite one."""
        if self.has_infinity:
            return self.sign - (1 << self.mantissa_bits)
        return self.sign - (self.has_nan and self.has_minus_zero)

    @property
    def nan(self) -> int:
        if self.has_infinity:
            return self.overflow | 1 << (self.mantissa_bits - 1)
        return self.overflow if self.has_nan else self.overflow - 1

    def decode(self, bits: int) -> mpfr:
        magnitude = bits % self.sign
        field, mantissa = divmod(magnitude, 1 << self.mantissa_bits)
        if bits == self.sign and not self.has_minus_zero:
            value = mp.nan()
        elif magnitude >= self.overflow:
            value = mp.nan() if mantissa else mp.inf()
        else:
            significand = mantissa + (1 << self.mantissa_bits if field else 0)
            value = mp.mul_2exp(mpfr(significand), max(field, 1)) / (1 << (self.bias + self.mantissa_bits))
        return mp.set_sign(value, bits >= self.sign)

    def round(self, value: mpfr, direction: str = "nearest", saturate: bool = False) -> int:
        """The bits of `value`, rounded by MPFR. Every NaN is the one quiet NaN."""
        if mp.is_nan(value):
            return self.nan
        sign, rounded = self.sign * mp.is_signed(value), float(narrowing(self, direction).plus(value))
        if self.name == "f32":
            return int.from_bytes(struct.pack("<f", rounded), "little")
        # Without an infinity, MPFR has one more value in the top binade than the format, and stops there.
        inward = mp.is_finite(value) and direction in ("zero", "up" if sign else "down")
        magnitude = magnitudes(self).get(abs(rounded), self.overflow - (saturate or inward or not self.has_nan))
        if magnitude == self.overflow and not self.has_infinity:
            return self.nan
        return sign | magnitude if magnitude or self.has_minus_zero else 0


@dataclass(frozen=True)
class Scale(Format):
    """A format of only positive powers of two, and a NaN. It is given the magnitude of a value."""

    @property
    def sign(self) -> int:
        """Half the count of patterns, as in the other formats."""
        return 1 << (self.exponent_bits - 1)

    @property
    def overflow(self) -> int:
        return 2 * self.sign - 1

    def decode(self, bits: int) -> mpfr:
        return mp.nan() if bits == self.nan else mp.exp2(bits - self.bias)

    def round(self, value: mpfr, direction: str = "nearest", saturate: bool = False) -> int:
        if mp.is_nan(value):
            return self.nan
        one_bit = mp.context(precision=1, round=DIRECTIONS[direction])
        rounded = float(one_bit.plus(max(abs(value), self.decode(0))))
        inward = mp.is_finite(value) and direction in ("zero", "down")
        return magnitudes(self).get(rounded, self.overflow - (saturate or inward))


@dataclass(frozen=True)
class Integer:
    name: str
    sign: int

    def decode(self, bits: int) -> mpfr:
        return mpfr(bits - 2 * self.sign if self.name[0] == "i" and bits >= self.sign else bits)

    def round(self, value: mpfr, direction: str, saturate: bool = False) -> int:
        rint = {"nearest": mp.rint, "zero": mp.rint_trunc, "up": mp.rint_ceil, "down": mp.rint_floor}[direction]
        least = -self.sign if self.name[0] == "i" else 0
        return 0 if mp.is_nan(value) else int(min(max(rint(value), least), least + 2 * self.sign - 1)) % (2 * self.sign)


@cache
def narrowing(fmt: Format, direction: str) -> mp.context:
    # MPFR's significands lie in [1/2, 1), so its exponents are one more than IEEE's.
    emin, emax = 2 - fmt.bias - fmt.mantissa_bits, fmt.bias + (1 if fmt.has_infinity else 2)
    return mp.context(
        precision=fmt.mantissa_bits + 1, emin=emin, emax=emax, subnormalize=True, round=DIRECTIONS[direction]
    )


@cache
def magnitudes(fmt: Format) -> dict[float, int]:
    return {float(fmt.decode(bits)): bits for bits in range(fmt.overflow)}


F16, BF16, F32, F64 = Format("f16", 5, 10), Format("bf16", 8, 7), Format("f32", 8, 23), Format("f64", 11, 52)
# These have the catalogue's ops, and the microscaling formats have only conversions.
SMALL = [
    F16,
    BF16,
    Format("e4m3", 4, 3, has_infinity=False),
    Format("e5m2", 5, 2),
    Format("e4m3fnuz", 4, 3, has_infinity=False, has_minus_zero=False),
    Format("e5m2fnuz", 5, 2, has_infinity=False, has_minus_zero=False),
]
MICROSCALING = [
    Scale("e8m0", 8, 0, has_infinity=False),
    Format("e2m3", 2, 3, has_infinity=False, has_nan=False),
    Format("e3m2", 3, 2, has_infinity=False, has_nan=False),
    Format("e2m1", 2, 1, has_infinity=False, has_nan=False),
]
INTEGERS = [Integer(f"{kind}{bits}", 1 << (bits - 1)) for bits in (16, 32) for kind in "iu"]


def sigmoid(x: mpfr) -> mpfr:
    return 1 / (1 + mp.exp(-x))


def softplus(x: mpfr) -> mpfr:
    return x + mp.log1p(mp.exp(-x)) if x > 1000 else mp.log1p(mp.exp(x))


def tanh_gate(x: mpfr) -> mpfr:
    u = mp.sqrt(2 / mp.const_pi()) * (x + mpfr("0.044715") * x**3)
    return (1 + mp.tanh(u)) / 2


def times(gate: Callable[[mpfr], mpfr]) -> Callable[[mpfr], mpfr]:
    return lambda x: mpfr("-0") if x == -mp.inf() else x * gate(x)


def hardsigmoid(x: mpfr) -> mpfr:
    return mpfr(0) if x <= -3 else mpfr(1) if x >= 3 else (x + 3) / 6


def selu(x: mpfr) -> mpfr:
    scale, alpha = mpfr("1.0507009873554804934193349852946"), mpfr("1.6732632423543772848170429916717")
    return scale * (x if x > 0 else alpha * mp.expm1(x))


def gated_unit(gate: Callable[[mpfr], mpfr]) -> Callable[[mpfr, mpfr], mpfr]:
    """At a finite `a`, a gate is strictly between 0 and 1. That breaks ties, and keeps an infinite `b` from a NaN."""

    def unit(a: mpfr, b: mpfr) -> mpfr:
        if not mp.is_finite(a):
            return times(gate)(a) * b
        return a * min(max(gate(a), mp.exp2(-1000)), 1 - mp.exp2(-200)) * b

    return unit


UNARY: dict[str, Callable[[mpfr], mpfr]] = {
    "neg": lambda x: -x,
    "abs": abs,
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "rcp": lambda x: 1 / x,
    "ceil": mp.rint_ceil,
    "floor": mp.rint_floor,
    "trunc": mp.rint_trunc,
    "round": mp.rint_round,
    "sinpi": sinpi,
    "cospi": cospi,
    "lgamma": lambda x: mp.lgamma(x)[0],
    "tgamma": mp.gamma,
    "sigmoid": sigmoid,
    "silu": times(sigmoid),
    "gelu": times(ndtr),
    "gelu_tanh": times(tanh_gate),
    "softplus": softplus,
    "mish": times(lambda x: mp.tanh(softplus(x))),
    "relu": lambda x: mpfr(0) if x <= 0 else x,
    "relu6": lambda x: mpfr(0) if x <= 0 else mpfr(6) if x >= 6 else x,
    "leaky_relu": lambda x: x if x > 0 else x / 100,
    "elu": lambda x: x if x > 0 else mp.expm1(x),
    "selu": selu,
    "hardsigmoid": hardsigmoid,
    # Dividing last keeps a tie exact.
    "hardswish": lambda x: mpfr("-0") if x <= -3 else x if x >= 3 else x * (x + 3) / 6,
    "logsigmoid": lambda x: -softplus(-x),
    "softsign": lambda x: mp.copy_sign(mpfr(1), x) if mp.is_infinite(x) else x / (1 + abs(x)),
    "quick_gelu": times(lambda x: sigmoid(mpfr("1.702") * x)),
    "sign": lambda x: x if mp.is_nan(x) else mpfr(mp.sign(x)),
    "square": lambda x: x * x,
    "logit": lambda x: mp.nan() if x < 0 or x > 1 else mp.log(x / (1 - x)),
    "tanpi": lambda x: sinpi(x) / cospi(x),
    "asinpi": lambda x: mp.asin(x) / mp.const_pi(),
    "acospi": lambda x: mp.acos(x) / mp.const_pi(),
    "atanpi": lambda x: mp.atan(x) / mp.const_pi(),
    "log2p1": lambda x: x if x == 0 else mp.log2(1 + x),
    "log10p1": lambda x: x if x == 0 else mp.log10(1 + x),
} | {
    name: getattr(mp, name)
    for name in (
        *("sqrt", "cbrt", "rint", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        *("erf", "erfc", "digamma"),
    )
}
UNARY |= {
    name: getattr(special, name)
    for name in ("sinc", "exp2m1", "exp10m1", "erfinv", "erfcx", "ndtr", "ndtri", "log_ndtr", "i0")
}


def logaddexp(a: mpfr, b: mpfr) -> mpfr:
    if mp.is_nan(a) or mp.is_nan(b) or mp.is_infinite(max(a, b)):
        return mp.nan() if mp.is_nan(a) or mp.is_nan(b) else max(a, b)
    return max(a, b) + mp.log1p(mp.exp(-abs(a - b)))


def floored_mod(a: mpfr, b: mpfr) -> mpfr:
    rest = mp.fmod(a, b)
    return rest + b if rest * b < 0 else mp.copy_sign(rest, b)


def floor_divide(a: mpfr, b: mpfr) -> mpfr:
    return mp.rint_floor(a / (mp.copy_sign(mp.exp2(200), b) if mp.is_infinite(b) and mp.is_finite(a) else b))


def keeping_nan(choose: Callable[[mpfr, mpfr], mpfr]) -> Callable[[mpfr, mpfr], mpfr]:
    return lambda a, b: mp.nan() if mp.is_nan(a) or mp.is_nan(b) else choose(a, b)


def nextafter(fmt: Format, a: mpfr, b: mpfr) -> int:
    if a == b or mp.is_nan(a) or mp.is_nan(b):
        return fmt.round(b if a == b else mp.nan())
    if mp.is_infinite(a):
        return fmt.round(a, saturate=True)
    return fmt.round(a + mp.exp2(-150), "up") if a < b else fmt.round(a - mp.exp2(-150), "down")


BINARY: dict[str, Callable[[mpfr, mpfr], mpfr]] = {
    "pow": operator.pow,
    "compound": special.compound,
    "atan2pi": lambda a, b: mp.atan2(a, b) / mp.const_pi(),
    "xlogy": lambda a, b: mpfr(0) if a == 0 and not mp.is_nan(b) else a * mp.log(b),
    "swiglu": gated_unit(sigmoid),
    "geglu": gated_unit(ndtr),
    "logaddexp": logaddexp,
    "mod": floored_mod,
    "floor_divide": floor_divide,
    "fmin": mp.minnum,
    "fmax": mp.maxnum,
    "minimum": keeping_nan(mp.minnum),
    "maximum": keeping_nan(mp.maxnum),
    "copysign": mp.copy_sign,
    "fdim": lambda a, b: mpfr(0) if a <= b else a - b,
} | {name: getattr(mp, name) for name in ("add", "sub", "mul", "div", "atan2", "hypot", "fmod", "remainder")}

PREDICATES: dict[str, Callable[[mpfr], bool]] = {
    "isnan": mp.is_nan,
    "isinf": mp.is_infinite,
    "signbit": mp.is_signed,
}
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def result(op: str, fmt: Format, *operands: int) -> int:
    values = [fmt.decode(bits) for bits in operands]
    if op in PREDICATES or op in COMPARISONS:
        return int((PREDICATES.get(op) or getattr(operator, op))(*values))
    if op == "nextafter":
        return nextafter(fmt, *values)
    if op == "fma":
        # A product and an addend can lie nearly 400 bits apart.
        return fmt.round(mp.context(precision=2 * PRECISION).fma(*values))
    function: Callable[..., mpfr] = UNARY.get(op) or BINARY[op]
    return fmt.round(function(*values))
