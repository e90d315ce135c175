"""The ops that MPFR lacks, built from those that it has. They work at the precision of the current context."""

from statistics import NormalDist

import gmpy2 as mp
from gmpy2 import mpfr


def sinpi(x: mpfr) -> mpfr:
    if mp.is_integer(x):
        return mp.copy_sign(mpfr(0), x)
    return mp.sin(mp.const_pi() * x)


def cospi(x: mpfr) -> mpfr:
    if mp.is_integer(x + 0.5):
        return mpfr(0)
    return mp.cos(mp.const_pi() * x)


def sinc(x: mpfr) -> mpfr:
    if mp.is_integer(x) or mp.is_infinite(x):
        return mpfr(int(x == 0))
    return sinpi(x) / (mp.const_pi() * x)


def exp2m1(x: mpfr) -> mpfr:
    return mp.exp2(x) - 1 if abs(x) >= 1 else mp.expm1(x * mp.log(2))


def exp10m1(x: mpfr) -> mpfr:
    return mp.exp10(x) - 1 if abs(x) >= 1 else mp.expm1(x * mp.log(10))


def compound(a: mpfr, b: mpfr) -> mpfr:
    return mp.nan() if a < -1 else (1 + a) ** b


def erfcx(x: mpfr) -> mpfr:
    if not x > 1000:
        return mp.exp(x * x) * mp.erfc(x)
    # Here the asymptotic series gains over 14 bits with each of its first 30 terms.
    term = total = mpfr(1)
    for n in range(1, 30):
        term *= (1 - 2 * n) / (2 * x * x)
        total += term
    return total / (x * mp.sqrt(mp.const_pi()))


def ndtr(x: mpfr) -> mpfr:
    return mp.erfc(-x / mp.sqrt(2)) / 2


def log_ndtr(x: mpfr) -> mpfr:
    if x < -2000:
        return mp.log(erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2
    return mp.log(ndtr(x)) if x < 0 else mp.log1p(-ndtr(-x))


def ndtri(p: mpfr) -> mpfr:
    """Three steps of Newton's method take the 45 bits of Python's estimate to over 300."""
    if not 0 < p < 1:
        return mp.inf(-1) if p == 0 else mp.inf() if p == 1 else mp.nan()
    if p > 0.5:
        return -ndtri(1 - p)
    x = mpfr(NormalDist().inv_cdf(float(p)))
    for _ in range(3):
        x -= (ndtr(x) - p) * mp.sqrt(2 * mp.const_pi()) * mp.exp(x * x / 2)
    return x


def erfinv(x: mpfr) -> mpfr:
    return mp.copy_sign(ndtri((1 - abs(x)) / 2) / mp.sqrt(2), x)


def i0(x: mpfr) -> mpfr:
    if not abs(x) < 100:
        # It overflows f32 at 92.
        return abs(x) * mp.inf()
    term = total = mpfr(1)
    n = 0
    while total + term != total:
        n += 1
        term *= (x / (2 * n)) ** 2
        total += term
    return total
