"""The derivative of each one-operand op, as MPFR computes it. It shares nothing with the Rust reference."""

from collections.abc import Callable

import gmpy2 as mp
from gmpy2 import mpfr

from mpfr_reference import UNARY, sigmoid, softplus

Function = Callable[[mpfr], mpfr]

SELU_SCALE, SELU_ALPHA = "1.0507009873554804934193349852946", "1.6732632423543772848170429916717"
# A derivative at an infinite input is its limit. But for these, it has reached that here.
FAR = 2.0**300
AT_INFINITIES = {"lgamma": ("nan", "inf"), "tgamma": ("nan", "inf"), "i0": ("-inf", "inf"), "erfcx": ("-inf", "0")}


def pi() -> mpfr:
    return mp.const_pi()


def bell(x: mpfr) -> mpfr:
    return mp.exp(-x * x / 2) / mp.sqrt(2 * pi())


def logistic_gate(u: mpfr, x_times_slope_of_u: mpfr) -> mpfr:
    """The derivative of x sigmoid(u)."""
    return sigmoid(u) * (1 + x_times_slope_of_u * sigmoid(-u))


def gelu_tanh(x: mpfr) -> mpfr:
    scale, cubic = mp.sqrt(8 / pi()), mpfr("0.044715") * x**3
    return logistic_gate(scale * (x + cubic), scale * (x + 3 * cubic))


def trigamma(x: mpfr) -> mpfr:
    """Shifts the argument past 64, and sums the asymptotic series until it leaves out under 2^-60 of the value."""
    if x <= 0:
        return mp.inf() if mp.is_integer(x) else (pi() / mp.sin(pi() * x)) ** 2 - trigamma(1 - x)
    steps = max(0, 64 - int(x))
    z = x + steps
    series = 1 / z + 1 / (2 * z**2) + 1 / (6 * z**3) - 1 / (30 * z**5) + 1 / (42 * z**7) - 1 / (30 * z**9)
    return series + mp.fsum([1 / (x + k) ** 2 for k in range(steps)])


def i1(x: mpfr) -> mpfr:
    if abs(x) > 100:
        return mp.copy_sign(mp.inf(), x)
    term = total = x / 2
    for k in range(1, 1000):
        term *= x * x / (4 * k * (k + 1))
        total += term
        if abs(term) <= abs(total) * mp.exp2(-100):
            break
    return total


def erfcx(x: mpfr) -> mpfr:
    if x < -16:
        return -mp.inf()
    if x > 2**12:
        return -(1 - 3 / (2 * x**2) + 15 / (4 * x**4)) / (mp.sqrt(pi()) * x**2)
    return 2 * x * mp.erfc(x) * mp.exp(x * x) - 2 / mp.sqrt(pi())


def log_ndtr(x: mpfr) -> mpfr:
    return -x - 1 / x + 2 / x**3 if x < -(2**12) else 2 * bell(x) / mp.erfc(-x / mp.sqrt(2))


def flat(x: mpfr) -> mpfr:
    return mpfr(0)


# At a kink, each gives the derivative from the right.
GRADIENTS: dict[str, Function] = dict.fromkeys(["ceil", "floor", "trunc", "rint", "round", "sign"], flat) | {
    "neg": lambda x: mpfr(-1),
    "abs": lambda x: mpfr(1 if x >= 0 else -1),
    "square": lambda x: 2 * x,
    "sqrt": lambda x: 1 / (2 * mp.sqrt(x)),
    "rsqrt": lambda x: -1 / (2 * mp.sqrt(x) ** 3),
    "rcp": lambda x: -1 / (x * x),
    "cbrt": lambda x: 1 / (3 * mp.cbrt(x * x)),
    "exp": mp.exp,
    "expm1": mp.exp,
    "exp2": lambda x: mp.log(2) * mp.exp2(x),
    "exp2m1": lambda x: mp.log(2) * mp.exp2(x),
    "exp10": lambda x: mp.log(10) * mp.exp10(x),
    "exp10m1": lambda x: mp.log(10) * mp.exp10(x),
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / x / mp.log(2),
    "log10": lambda x: 1 / x / mp.log(10),
    "log1p": lambda x: 1 / (1 + x),
    "log2p1": lambda x: 1 / (1 + x) / mp.log(2),
    "log10p1": lambda x: 1 / (1 + x) / mp.log(10),
    "sin": mp.cos,
    "cos": lambda x: -mp.sin(x),
    "tan": lambda x: 1 + mp.tan(x) ** 2,
    "sinpi": lambda x: pi() * UNARY["cospi"](x),
    "cospi": lambda x: -pi() * UNARY["sinpi"](x),
    "tanpi": lambda x: pi() * (1 + UNARY["tanpi"](x) ** 2),
    "sinc": lambda x: -(pi() ** 2) * x / 3 if abs(x) < 2**-60 else (UNARY["cospi"](x) - UNARY["sinc"](x)) / x,
    "asin": lambda x: 1 / mp.sqrt(1 - x * x),
    "acos": lambda x: -1 / mp.sqrt(1 - x * x),
    "atan": lambda x: 1 / (1 + x * x),
    "asinpi": lambda x: 1 / mp.sqrt(1 - x * x) / pi(),
    "acospi": lambda x: -1 / mp.sqrt(1 - x * x) / pi(),
    "atanpi": lambda x: 1 / (1 + x * x) / pi(),
    "sinh": mp.cosh,
    "cosh": mp.sinh,
    "tanh": lambda x: mp.sech(x) ** 2,
    "asinh": lambda x: 1 / mp.sqrt(x * x + 1),
    "acosh": lambda x: 1 / mp.sqrt(x * x - 1),
    "atanh": lambda x: 1 / (1 - x * x),
    "erf": lambda x: 2 * mp.exp(-x * x) / mp.sqrt(pi()),
    "erfc": lambda x: -2 * mp.exp(-x * x) / mp.sqrt(pi()),
    "erfinv": lambda x: mp.sqrt(pi()) / 2 * mp.exp(UNARY["erfinv"](x) ** 2),
    "erfcx": erfcx,
    "ndtr": bell,
    "ndtri": lambda x: 1 / bell(UNARY["ndtri"](x)),
    "log_ndtr": log_ndtr,
    "lgamma": mp.digamma,
    "tgamma": lambda x: mp.gamma(x) * mp.digamma(x),
    "digamma": trigamma,
    "i0": i1,
    "sigmoid": lambda x: mp.sech(x / 2) ** 2 / 4,
    "logsigmoid": lambda x: sigmoid(-x),
    "logit": lambda x: 1 / x + 1 / (1 - x),
    "softplus": sigmoid,
    "softsign": lambda x: 1 / (1 + abs(x)) ** 2,
    "silu": lambda x: logistic_gate(x, x),
    "quick_gelu": lambda x: logistic_gate(mpfr("1.702") * x, mpfr("1.702") * x),
    "gelu": lambda x: mp.erfc(-x / mp.sqrt(2)) / 2 + x * bell(x),
    "gelu_tanh": gelu_tanh,
    "mish": lambda x: mp.tanh(softplus(x)) + x * sigmoid(x) * mp.sech(softplus(x)) ** 2,
    "relu": lambda x: mpfr(int(x >= 0)),
    "relu6": lambda x: mpfr(int(0 <= x < 6)),
    "leaky_relu": lambda x: mpfr(1 if x >= 0 else "0.01"),
    "elu": lambda x: mp.exp(min(x, 0)),
    "selu": lambda x: mpfr(SELU_SCALE) * (1 if x >= 0 else mpfr(SELU_ALPHA) * mp.exp(x)),
    "hardsigmoid": lambda x: mpfr(int(-3 <= x < 3)) / 6,
    "hardswish": lambda x: (2 * x + 3) / 6 if -3 <= x < 3 else mpfr(int(x > 0)),
}


def gradient(op: str, x: mpfr) -> mpfr:
    """It is NaN wherever the op is."""
    # These take long at the greatest arguments, where they are numbers.
    is_defined = op in ("erfcx", "i0", "log_ndtr") or not mp.is_nan(UNARY[op](x))
    if mp.is_nan(x) or not is_defined:
        return mp.nan()
    if mp.is_infinite(x) and op in AT_INFINITIES:
        return mpfr(AT_INFINITIES[op][x > 0])
    return GRADIENTS[op](mp.copy_sign(mpfr(FAR), x) if mp.is_infinite(x) else x)


def check_against_differences() -> None:
    """Holds each derivative above to a difference quotient of its op."""
    assert GRADIENTS.keys() == UNARY.keys(), GRADIENTS.keys() ^ UNARY.keys()
    for op, function in UNARY.items():
        for x in map(mpfr, (-9.1, -2.7, -0.3, 0.01, 0.6, 1.1, 4.9, 20.2)):
            if not mp.is_nan(slope := gradient(op, x)):
                step = mp.exp2(-40)
                quotient = (function(x + step) - function(x - step)) / (2 * step)
                assert abs(quotient - slope) <= abs(slope) * mp.exp2(-30) + mp.exp2(-200), (op, x)
