"""Writes MPFR's answers for seeded formulas of up to eight operands, in mixed formats, into golden/signatures.tsv.

Usage: python scripts/make_golden_signatures.py
"""

import contextlib
import operator
import random
from concurrent.futures import ProcessPoolExecutor

import gmpy2 as mp
from gmpy2 import mpfr

from make_golden_formulas import random_operand, write
from mpfr_formulas import (
    NAMES,
    PRECISION,
    TRUSTED_BITS,
    Formula,
    Unreliable,
    checked,
    random_formula,
    value_result,
)
from mpfr_reference import BF16, F16, F32, Format, Integer

FORMULAS = 400
INPUTS = 12
FLOATS = [F16, BF16, F32, Format("e4m3", 4, 3, has_infinity=False), Format("e5m2", 5, 2)]
INTEGERS = [Integer(f"{kind}{bits}", 1 << (bits - 1)) for bits in (8, 16, 32) for kind in "iu"]


def any_format(choices: random.Random) -> Format | Integer:
    return choices.choice(FLOATS) if choices.random() < 0.7 else choices.choice(INTEGERS)


def operand(choices: random.Random, fmt: Format | Integer) -> int:
    if isinstance(fmt, Format):
        return random_operand(choices, fmt)
    return choices.choice([choices.randrange(-8, 9), choices.randrange(2 * fmt.sign)]) % (2 * fmt.sign)


def with_every_operand(choices: random.Random, arity: int) -> Formula:
    """A random formula, to which each operand is then added or by which it is multiplied."""
    formula = random_formula(choices, arity, choices.choice([2, 3]), may_round=False)
    for place in choices.sample(range(arity), arity):
        sign, function = choices.choice([("+", operator.add), ("*", operator.mul)])
        own = Formula(NAMES[place], operator.itemgetter(place))
        formula = Formula(f"({formula.text} {sign} {own.text})", checked(function, [formula, own], 2.0**140))
    return formula


def result(formula: Formula, fmt: Format | Integer, operands: list[mpfr]) -> int:
    if isinstance(fmt, Format):
        return value_result(formula, fmt, operands)
    with mp.context(precision=PRECISION) as context:
        value = formula.value(operands)
        margin = mp.exp2(-TRUSTED_BITS) if context.inexact else 0
        low, high = (fmt.round(value * (1 + side * margin), "nearest") for side in (-1, 1))
        if mp.is_nan(value) or low != high:
            raise Unreliable
        return low


def rows(seed: int) -> list[list[str]]:
    choices = random.Random(seed)
    formats = [any_format(choices) for _ in range(seed % len(NAMES) + 1)]
    to = any_format(choices)
    formula = with_every_operand(choices, len(formats))
    cases = []
    for _ in range(INPUTS):
        patterns = [operand(choices, fmt) for fmt in formats]
        with contextlib.suppress(Unreliable):
            want = result(formula, to, [fmt.decode(bits) for fmt, bits in zip(formats, patterns, strict=True)])
            cases.append(",".join(f"{bits:x}" for bits in [*patterns, want]))
    listed = ",".join(f"{name}:{fmt.name}" for name, fmt in zip(NAMES, formats, strict=False))
    return [[formula.text, listed, to.name, " ".join(cases)]] if cases else []


def main() -> None:
    with ProcessPoolExecutor() as pool:
        about = "formula, operands, the result's format, and some operands with their result"
        write("signatures", about, list(pool.map(rows, range(FORMULAS))))


if __name__ == "__main__":
    main()
