"""Writes MPFR's answers for the ops of several operands in f32, which tests/all/single/several.rs reads.

Usage: python scripts/make_golden_f32_pairs.py [OP...]

With an OP, only its rows are worked out, and the others are kept.
"""

import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gmpy2 import mpfr_version

from make_golden import ESTIMATES, GOLDEN, HARD_CASES, SAMPLES, digest, mix
from mpfr_reference import BINARY, COMPARISONS, F32, result

SPECIAL_CODES = [0, 1, 0x7F, 0x80, 0x3F00, 0x3F7F, 0x3F80, 0x3F81, 0x4000, 0x4040, 0x7F7F, 0x7F80, 0x7FC0]
SEARCHED = 1 << 23


def spread(code: int) -> int:
    """The bits of the directed value that has this code, by the table in src/reference/inputs/f32_operands.rs."""
    random = (code % 0x8000 * 0x9E3779B1 >> 16) % 0x10000
    if (place := code % 0x8000) < 0x80:
        eighth = 2 ** (max(place - 8, 0) // 6)
        inner = [eighths * eighth + random % eighth for eighths in (9, 11, 12, 14)]
        magnitude = place if place < 8 else [8 * eighth, *inner, 16 * eighth - 1][(place - 8) % 6]
        return (code - place << 16) + magnitude
    low = {0: 0, 1: -0xFFFF, 7: 0xFFFF, 2: random & 0xF000 | 0x1000, 4: random & 0xF800 | 0x0800}
    return (code << 16) + low.get(code % 8, random | 1)


def moderate(code: Any) -> Any:
    """Moves a code to the magnitudes from 2^-15 to 2^17, where few results are trivial."""
    return (code & 0x8FFF) + 0x3800


def arity(op: str) -> int:
    return 3 if op == "fma" else 2


def answer(op: str, operands: Sequence[int]) -> int:
    bits = result(op, F32, *operands)
    stays_infinite = op == "nextafter" and bits % F32.sign == F32.overflow and operands[0] == bits != operands[1]
    # MPFR has no step down from an infinity.
    return bits - 1 if stays_infinite else bits


def sample_rows(op: str) -> list[list[str]]:
    """Every combination of special values, and then seeded inputs."""
    specials = [code | sign for code in SPECIAL_CODES for sign in (0, 0x8000)]
    inputs = [codes[::-1] for codes in itertools.product(specials, repeat=arity(op))]
    for seed in range(1, SAMPLES + 1):
        codes = [(mix(seed) >> 16 * place) % 0x10000 for place in range(arity(op))]
        inputs.append(tuple(codes if seed % 2 else map(moderate, codes)))
    return [[op, digest([answer(op, [spread(code) for code in codes]) for codes in inputs], "I")]]


def hard_rows(op: str) -> list[list[str]]:
    """Of some seeded inputs, some that f64 puts on a tie, and those that it puts nearest to one."""
    patterns = np.array([spread(code) for code in range(1 << 16)], "u4")
    codes = np.random.default_rng(1).integers(1 << 16, size=(arity(op), SEARCHED))
    codes[:, ::2] = moderate(codes[:, ::2])
    estimate: Callable[..., Any] = ESTIMATES[op]
    with np.errstate(all="ignore"):
        size = np.abs(estimate(*patterns[codes].view("f4").astype("f8")))
        exponent = np.maximum(np.frexp(size)[1] - 1, 1 - F32.bias)
        distance = np.where(exponent <= F32.bias, np.abs(np.ldexp(size, F32.mantissa_bits - exponent) % 1 - 0.5), 1)
    chosen = [*np.flatnonzero(distance == 0)[:HARD_CASES], *np.argsort(np.where(distance, distance, 1))[:HARD_CASES]]
    cases = sorted({tuple(map(int, patterns[codes[:, i]])) for i in chosen})
    return [[op, ",".join(f"{bits:08x}" for bits in case), f"{answer(op, case):08x}"] for case in cases]


def write(name: str, about: str, rows: Callable[[str], list[list[str]]], ops: Iterable[str]) -> None:
    lines = [f"# scripts/{Path(__file__).name}, {mpfr_version()}: {about}"]
    stored = [line.split("\t") for line in (GOLDEN / name).read_text().splitlines()[1:]]
    named = sys.argv[1:]
    for op in ops:
        lines += map("\t".join, rows(op) if not named or op in named else [row for row in stored if row[0] == op])
    (GOLDEN / name).write_text("\n".join(lines) + "\n")


def main() -> None:
    ops = sorted([*BINARY, *COMPARISONS, "nextafter", "fma"])
    write("f32-pair-samples.tsv", "XXH3-128 of the results as little-endian 32-bit words", sample_rows, ops)
    write("f32-pair-hard-cases.tsv", "op, operands, result", hard_rows, ESTIMATES)


if __name__ == "__main__":
    main()
