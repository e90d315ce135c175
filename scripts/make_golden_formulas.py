"""Writes MPFR's answers for gradients and formulas into golden/. tests/all/formulas/ holds the reference to them.

Usage: python scripts/make_golden_formulas.py [gradients | formulas]
"""

import contextlib
import itertools
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gmpy2

from make_golden import GOLDEN, digest
from mpfr_formulas import Unreliable, gradient_result, random_formula, value_result
from mpfr_gradients import GRADIENTS, check_against_differences, gradient
from mpfr_reference import BF16, F16, F32, Format

FORMULAS = 600
INPUTS = 12


def gradient_rows(op: str, fmt: Format) -> list[list[str]]:
    # At the least subnormals, i1 lies 2^-266 of its value from a tie.
    with gmpy2.context(precision=360 if op == "i0" else 160):
        results = [fmt.round(gradient(op, fmt.decode(bits))) for bits in range(2 * fmt.sign)]
    return [[op, fmt.name, digest([bits if bits % fmt.sign else 0 for bits in results])]]


def random_operand(choices: random.Random, fmt: Format) -> int:
    """Mostly an ordinary number; also a tiny one, a short one, a zero, or any finite pattern."""
    sizes = [choices.uniform(0, 4), 2 ** choices.uniform(-70, 0), choices.randrange(13) / 4]
    patterns = [*(fmt.round(gmpy2.mpfr(size)) for size in sizes), choices.randrange(fmt.overflow)]
    return choices.choices(patterns, [4, 2, 2, 1])[0] | choices.choice([0, 0, fmt.sign])


def formula_rows(seed: int, fmt: Format) -> list[list[str]]:
    """A formula that rounds has no difference quotient."""
    choices = random.Random(seed)
    arity, may_round = seed // 3 % 3 + 1, seed % 7 == 0
    formula = random_formula(choices, arity, choices.choice([2, 3, 3, 4]), may_round)
    rows = []
    for by in [None] if may_round else [None, choices.randrange(arity)]:
        cases = []
        for _ in range(INPUTS):
            patterns = [random_operand(choices, fmt) for _ in range(arity)]
            operands = [fmt.decode(bits) for bits in patterns]
            with contextlib.suppress(Unreliable):
                want = (
                    value_result(formula, fmt, operands) if by is None else gradient_result(formula, fmt, operands, by)
                )
                cases.append(",".join(f"{bits:x}" for bits in [*patterns, want]))
        rows.append([formula.text, fmt.name, "-" if by is None else str(by), " ".join(cases)])
    return [row for row in rows if row[-1]]


def write(name: str, about: str, parts: list[list[list[str]]]) -> None:
    lines = ["\t".join(row) + "\n" for rows in parts for row in rows]
    header = f"# scripts/{Path(sys.argv[0]).name}, {gmpy2.mpfr_version()}: {about}\n"
    (GOLDEN / f"{name}.tsv").write_text(header + "".join(lines))


def main() -> None:
    wanted = sys.argv[1:] or ["gradients", "formulas"]
    with ProcessPoolExecutor() as pool:
        if "gradients" in wanted:
            check_against_differences()
            ops, formats = zip(*itertools.product(sorted(GRADIENTS), [F16, BF16]), strict=True)
            about = "XXH3-128 of the derivatives from the right, as little-endian 16-bit words, with +0 for -0"
            write("gradients", about, list(pool.map(gradient_rows, ops, formats)))
        if "formulas" in wanted:
            about = "formula, format, the operand that it is differentiated by, and some operands with their result"
            write("formulas", about, list(pool.map(formula_rows, range(FORMULAS), itertools.cycle([F16, BF16, F32]))))


if __name__ == "__main__":
    main()
