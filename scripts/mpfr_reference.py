"""Each op as MPFR computes it. It shares nothing with the Rust reference that it checks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import gmpy2 as mp
from gmpy2 import mpfr

# The closest call is gelu at 2^-133, which lies 2^-133 of its value from a tie.
PRECISION = 320
mp.set_context(mp.context(precision=PRECISION))


@dataclass(frozen=True)
class Format:
    name: str
    exponent_bits: int
    mantissa_bits: int

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def sign(self) -> int:
        return 1 << (self.exponent_bits + self.mantissa_bits)

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.mantissa_bits)

    @property
    def nan(self) -> int:
        return self.infinity | 1 << (self.mantissa_bits - 1)

    def decode(self, bits: int) -> mpfr:
        magnitude = bits % self.sign
        field, mantissa = divmod(magnitude, 1 << self.mantissa_bits)
        if magnitude >= self.infinity:
            value = mp.nan() if mantissa else mp.inf()
        else:
            significand = mantissa + (1 << self.mantissa_bits if field else 0)
            value = significand * mp.exp2(max(field, 1) - self.bias - self.mantissa_bits)
        return mp.set_sign(value, bits >= self.sign)

    def round(self, value: mpfr) -> int:
        """The bits of `value`, rounded to nearest by MPFR. Every NaN is the one quiet NaN."""
        if mp.is_nan(value):
            return self.nan
        rounded = abs(narrowing(self).plus(value))
        sign = self.sign if mp.is_signed(value) else 0
        return sign | magnitudes(self)[float(rounded)]


@cache
def narrowing(fmt: Format) -> mp.context:
    # MPFR's significands lie in [1/2, 1), so its exponents are one more than IEEE's.
    emin = 2 - fmt.bias - fmt.mantissa_bits
    return mp.context(precision=fmt.mantissa_bits + 1, emin=emin, emax=fmt.bias + 1, subnormalize=True)


@cache
def magnitudes(fmt: Format) -> dict[float, int]:
    return {float(fmt.decode(bits)): bits for bits in range(fmt.infinity + 1)}


F16 = Format("f16", 5, 10)
BF16 = Format("bf16", 8, 7)


def sinpi(x: mpfr) -> mpfr:
    if mp.is_integer(x):
        return mp.copy_sign(mpfr(0), x)
    return mp.sin(mp.const_pi() * x)


def cospi(x: mpfr) -> mpfr:
    if mp.is_integer(x + 0.5):
        return mpfr(0)
    return mp.cos(mp.const_pi() * x)


def sigmoid(x: mpfr) -> mpfr:
    return 1 / (1 + mp.exp(-x))


def softplus(x: mpfr) -> mpfr:
    return x + mp.log1p(mp.exp(-x)) if x > 1000 else mp.log1p(mp.exp(x))


def tanh_gate(x: mpfr) -> mpfr:
    u = mp.sqrt(2 / mp.const_pi()) * (x + mpfr("0.044715") * x**3)
    return (1 + mp.tanh(u)) / 2


def times(gate: Callable[[mpfr], mpfr]) -> Callable[[mpfr], mpfr]:
    return lambda x: mpfr("-0") if x == -mp.inf() else x * gate(x)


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
    "gelu": times(lambda x: mp.erfc(-x / mp.sqrt(2)) / 2),
    "gelu_tanh": times(tanh_gate),
    "softplus": softplus,
    "mish": times(lambda x: mp.tanh(softplus(x))),
    "relu": lambda x: mpfr(0) if x <= 0 else x,
} | {
    name: getattr(mp, name)
    for name in (
        *("sqrt", "cbrt", "rint", "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        *("erf", "erfc"),
    )
}

PREDICATES: dict[str, Callable[[mpfr], bool]] = {
    "isnan": mp.is_nan,
    "isinf": mp.is_infinite,
    "signbit": mp.is_signed,
}


def result(op: str, fmt: Format, *operands: int) -> int:
    values = [fmt.decode(bits) for bits in operands]
    if op in PREDICATES:
        return int(PREDICATES[op](*values))
    return fmt.round(UNARY[op](*values))
