"""Seeded random formulas, and their values and derivatives as MPFR computes them.

A derivative is a difference quotient, so no rule of differentiation is shared with the Rust reference.
"""

import operator
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import gmpy2 as mp
from gmpy2 import mpfr

from mpfr_reference import BF16, BINARY, F16, UNARY, Format

PRECISION = 1200
# Quotients are taken over a step of this many bits less than the operand, and are good to some 300 bits.
STEP_BITS = 500
# A rounded value is trusted to this many bits.
TRUSTED_BITS = 200

SMOOTH = "sqrt rsqrt cbrt exp exp2 expm1 log log2 log1p sin cos tan asin atan sinh cosh tanh asinh atanh erf erfc"
ACTIVATIONS = "abs relu sigmoid silu gelu gelu_tanh softplus mish elu hardswish softsign floor rint"
PAIRS = "fmin fmax minimum maximum hypot atan2 atan2pi logaddexp fdim copysign pow compound xlogy swiglu geglu"
REMAINDERS = ["fmod", "mod", "remainder", "floor_divide"]
INFIX: dict[str, Callable[..., object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
COMPARISONS: dict[str, Callable[..., bool]] = {"<": operator.lt, ">=": operator.ge}
# The fifth hides the constant of its name.
NAMES = "abcdefgh"
CONSTANTS = ["0.5", "1", "2", "3", "0.1", "1.702"]

Value = Callable[[Sequence[mpfr]], mpfr]


class Unreliable(Exception):
    """At this input, a fixed precision may lose something that matters."""


@dataclass
class Formula:
    text: str
    value: Value


def is_long(x: mpfr) -> bool:
    return bool(mp.is_regular(x) and x != float(x))


def checked(function: Callable[..., object], parts: Sequence[Formula], limit: float) -> Value:
    """Far out, functions come nearer to their asymptotes than the precision resolves."""

    def value(operands: Sequence[mpfr]) -> mpfr:
        arguments = [part.value(operands) for part in parts]
        if any(mp.is_regular(x) and not 2.0**-140 < abs(x) < limit for x in arguments):
            raise Unreliable
        # MPFR 4.2 aborts in `erf` of a long number whose square is all but 3.
        if any(abs(x * x - square) < 2.0**-100 for x in arguments for square in (3, 6) if is_long(x)):
            raise Unreliable
        return mpfr(function(*arguments))

    return value


def pair_function(name: str) -> Callable[[mpfr, mpfr], mpfr]:
    def function(a: mpfr, b: mpfr) -> mpfr:
        # A divisor that was rounded, such as a third, can miss a multiple by a hair.
        if name in REMAINDERS and 0 < abs(mp.remainder(2 * a, b)) < abs(a) * mp.exp2(100 - PRECISION):
            raise Unreliable
        # MPFR leaves the sign of a NaN open.
        return abs(a) if name == "copysign" and mp.is_nan(b) else BINARY[name](a, b)

    return function


def random_formula(choices: random.Random, arity: int, depth: int, may_round: bool) -> Formula:
    if depth == 0 or choices.random() < 0.1:
        if choices.random() < 0.2:
            constant = choices.choice(CONSTANTS)
            return Formula(constant, lambda _: mpfr(constant))
        place = choices.randrange(arity)
        return Formula(NAMES[place], lambda operands: operands[place])

    def parts(count: int) -> list[Formula]:
        return [random_formula(choices, arity, depth - 1, may_round) for _ in range(count)]

    def call(name: str, function: Callable[..., object], count: int, limit: float = 2.0**140) -> Formula:
        own = parts(count)
        return Formula(f"{name}({', '.join(part.text for part in own)})", checked(function, own, limit))

    kind = choices.choices(["infix", "unary", "pair", "where", "clamp", "round"], [9, 8, 4, 1, 1, may_round])[0]
    if kind == "infix":
        sign, own = choices.choice(list(INFIX)), parts(2)
        return Formula(f"({own[0].text} {sign} {own[1].text})", checked(INFIX[sign], own, 2.0**140))
    if kind == "unary":
        name = choices.choice(f"{SMOOTH} {ACTIVATIONS}".split())
        return call(name, UNARY[name], 1, limit=9)
    if kind == "pair":
        name = choices.choice([*PAIRS.split(), *REMAINDERS])
        return call(name, pair_function(name), 2, limit=9)
    if kind == "clamp":
        return call("clamp", lambda v, low, high: BINARY["minimum"](BINARY["maximum"](v, low), high), 3)
    if kind == "round":
        fmt = choices.choice([F16, BF16])
        return call(fmt.name, lambda v: fmt.decode(stable_result(fmt, v, is_exact=False)), 1)
    sign, (u, v, yes, no) = choices.choice(list(COMPARISONS)), parts(4)
    test = checked(COMPARISONS[sign], [u, v], 2.0**140)
    text = f"where({u.text} {sign} {v.text}, {yes.text}, {no.text})"
    return Formula(text, lambda operands: (yes if test(operands) else no).value(operands))


def stable_result(fmt: Format, value: mpfr, is_exact: bool) -> int:
    margin = 0 if is_exact else mp.exp2(-TRUSTED_BITS)
    if fmt.round(value * (1 - margin)) != fmt.round(value * (1 + margin)):
        raise Unreliable
    return fmt.round(value)


def value_result(formula: Formula, fmt: Format, operands: Sequence[mpfr]) -> int:
    with mp.context(precision=PRECISION) as context:
        value = formula.value(operands)
        is_exact = not context.inexact
        if not is_exact and abs(value) < mp.exp2(-PRECISION // 2):
            raise Unreliable
        return stable_result(fmt, value, is_exact)


def gradient_result(formula: Formula, fmt: Format, operands: Sequence[mpfr], by: int) -> int:
    """Kinks, jumps and poles are left out, since the two sides then differ. A zero has no sign."""
    with mp.context(precision=PRECISION):
        centre = formula.value(operands)
        results = set()
        for side in (-1, 1):
            step = side * mp.exp2(-STEP_BITS) * abs(operands[by])
            moved = [x + step if place == by else x for place, x in enumerate(operands)]
            quotient = (formula.value(moved) - centre) / step
            if not mp.is_finite(quotient):
                raise Unreliable
            bits = stable_result(fmt, quotient, is_exact=False)
            results.add(bits if bits % fmt.sign else 0)
        if len(results) > 1:
            raise Unreliable
        return results.pop()
