"""Writes MPFR's answers into golden/. tests/all/golden.rs makes the same inputs, and holds the reference to them.

Usage: python scripts/make_golden.py [OP...]

With an OP, only its rows are worked out, and the others are kept.
"""

import itertools
import math
import struct
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import gmpy2
import numpy as np
import xxhash

import mpfr_reference as mpfr
from mpfr_reference import BF16, F16, F32, F64, INTEGERS, MICROSCALING, SMALL, Format, Integer, result

GOLDEN = Path(__file__).resolve().parent.parent / "golden"
SAMPLES = 20_000
HARD_CASES = 60
NARROW = [*SMALL, *MICROSCALING]
# These only find inputs whose results lie near a tie. MPFR gives the answers.
ESTIMATES: dict[str, Callable[..., Any]] = {
    "pow": np.power,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "logaddexp": np.logaddexp,
    "mod": np.mod,
    "floor_divide": lambda a, b: np.floor(a / b),
    "fma": lambda a, b, c: a * b + c,
    "atan2pi": lambda a, b: np.arctan2(a, b) / np.pi,
    "compound": lambda a, b: np.power(1 + a, b),
    "xlogy": lambda a, b: a * np.log(b),
    "swiglu": lambda a, b: a / (1 + np.exp(-a)) * b,
    "geglu": lambda a, b: a * np.vectorize(math.erfc)(-a / math.sqrt(2)) / 2 * b,
}


def digest(results: list[int], code: str = "H") -> str:
    return str(xxhash.xxh3_128_hexdigest(struct.pack(f"<{len(results)}{code}", *results)))


def mix(x: int) -> int:
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def unary_rows(op: str, fmt: Format) -> list[list[str]]:
    return [[op, fmt.name, digest([result(op, fmt, bits) for bits in range(2 * fmt.sign)])]]


def sample_rows(op: str, fmt: Format) -> list[list[str]]:
    """Every combination of special values, and then seeded inputs."""
    arity, normal = 3 if op == "fma" else 2, 1 << fmt.mantissa_bits
    small_numbers = [fmt.round(gmpy2.mpfr(value)) for value in (0.5, 1, 1.5, 2, 3)]
    specials = [0, 1, normal - 1, normal, *small_numbers, fmt.overflow - 1, fmt.overflow, fmt.nan]
    signed = [bits | sign for bits in specials for sign in (0, fmt.sign)]
    seeded = [[(mix(i) >> 16 * place) % (2 * fmt.sign) for place in range(arity)] for i in range(1, SAMPLES + 1)]
    inputs: list[Iterable[int]] = [*itertools.product(signed, repeat=arity), *seeded]
    return [[op, fmt.name, digest([result(op, fmt, *operands) for operands in inputs])]]


def hard_rows(op: str, fmt: Format) -> list[list[str]]:
    """Of 2^23 seeded inputs, some that f64 puts on a tie, and those that it puts nearest to one."""
    values = np.array([float(fmt.decode(bits)) for bits in range(1 << 16)])
    operands = np.random.default_rng(1).integers(1 << 16, size=(3 if op == "fma" else 2, 1 << 23))
    # Short mantissas make exact powers and sums.
    operands[:, ::2] &= -1 << (fmt.mantissa_bits - 3)
    operands[0, ::4] |= np.arange(1 << 21) % (1 << (fmt.mantissa_bits - 3))
    with np.errstate(all="ignore"):
        size = np.abs(ESTIMATES[op](*values[operands]))
        exponent = np.maximum(np.frexp(size)[1] - 1, 1 - fmt.bias)
        distance = np.where(exponent <= fmt.bias, np.abs(np.ldexp(size, fmt.mantissa_bits - exponent) % 1 - 0.5), 1)
    chosen = [*np.flatnonzero(distance == 0)[:HARD_CASES], *np.argsort(np.where(distance, distance, 1))[:HARD_CASES]]
    cases = {tuple(map(int, operands[:, i])) for i in chosen} | ({(0x3A5B, 0x7980)} if op == "atan2" else set())
    return [
        [op, fmt.name, ",".join(f"{x:04x}" for x in case), f"{result(op, fmt, *case):04x}"] for case in sorted(cases)
    ]


def boundaries(source: Format | Integer, target: Format) -> list[int]:
    """The source's patterns at each value of the target and at each tie, with their neighbours, in both signs."""
    values = list(mpfr.magnitudes(target))
    values.append(values[-1] + 2.0 ** (math.frexp(values[-1])[1] - 1 - target.mantissa_bits))
    points = [x for low, high in itertools.pairwise(values) for x in (low, (low + high) / 2)] + values[-1:]
    if isinstance(source, Integer):
        centres = [int(sign * x) for x in points if x < 2**32 and x == int(x) for sign in (1, -1)]
    else:
        kind = np.dtype("f4" if source == F32 else "f8")
        with np.errstate(over="ignore"):
            patterns = np.array([*points, np.inf]).astype(kind).view(f"u{kind.itemsize}")
        centres = [int(bits) | sign for bits in patterns for sign in (0, source.sign)]
    return [(centre + step) % (2 * source.sign) for centre in centres for step in (-1, 0, 1)]


def conversion_rows(source: Format | Integer, target: Format | Integer) -> list[list[str]]:
    wide = source.sign > 1 << 15 and isinstance(target, Format)
    values = [source.decode(bits) for bits in (boundaries(source, target) if wide else range(2 * source.sign))]  # type: ignore[arg-type]
    return [
        [source.name, target.name, way, str(clamp).lower(), digest([target.round(x, way, clamp) for x in values], "I")]
        for way in mpfr.DIRECTIONS
        for clamp in ([False, True] if target in NARROW else [False])
    ]


def write(name: str, about: str, rows: Callable[..., list[list[str]]], cases: Iterable[tuple[Any, Any]]) -> None:
    """Writes the rows of each case. A case begins with its op, unless it is a conversion."""
    named = sys.argv[1:]
    stored = [line.split("\t") for line in (GOLDEN / name).read_text().splitlines()[1:]]
    cases = list(cases)
    with ProcessPoolExecutor() as pool:
        fresh = {case: pool.submit(rows, *case) for case in cases if not named or case[0] in named}
    if not fresh:
        return
    lines = []
    for op, fmt in cases:
        some = fresh[op, fmt].result() if (op, fmt) in fresh else [row for row in stored if row[:2] == [op, fmt.name]]
        lines += ["\t".join(row) + "\n" for row in some]
    (GOLDEN / name).write_text(f"# scripts/make_golden.py, {gmpy2.mpfr_version()}: {about}\n" + "".join(lines))


def main() -> None:
    words = "XXH3-128 of the results as little-endian {}-bit words"
    write("unary.tsv", words.format(16), unary_rows, itertools.product(sorted([*mpfr.UNARY, *mpfr.PREDICATES]), SMALL))
    others = sorted([*mpfr.BINARY, *mpfr.COMPARISONS, "nextafter", "fma"])
    write("samples.tsv", words.format(16), sample_rows, itertools.product(others, SMALL))
    write("hard-cases.tsv", "op, format, operands, result", hard_rows, itertools.product(ESTIMATES, [F16, BF16]))
    formats: list[Format | Integer] = [*NARROW, F32, F64, *INTEGERS]
    pairs = [(x, y) for x, y in itertools.permutations(formats, 2) if y != F64 and (x in NARROW or y in NARROW)]
    write("conversions.tsv", "from, to, rounding, saturate, " + words.format(32), conversion_rows, pairs)


if __name__ == "__main__":
    main()
