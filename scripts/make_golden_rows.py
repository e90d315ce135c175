"""Writes MPFR's results for each row op, on rows of each pattern that are written out in full, into golden/rows.tsv.

Usage: python scripts/make_golden_rows.py
"""

import itertools
import random
import struct
from collections.abc import Callable, Iterator

import gmpy2 as mp
from gmpy2 import mpfr

from make_golden_formulas import write
from mpfr_reference import SMALL, Format

Row = list[mpfr]
HALVES = [own for own in SMALL if own.name in ("f16", "bf16")]
EPS = mpfr(struct.unpack("f", struct.pack("f", 1e-5))[0])
LENGTHS = [1, 2, 7, 33]
LONG = 4097
# The half of the step of a central difference.
STEP = mpfr(2) ** -100


def mean(row: Row) -> mpfr:
    return mp.fsum(row) / len(row)


def centred(row: Row) -> Row:
    centre = mean(row)
    return [x - centre for x in row]


def rms_norm(row: Row) -> Row:
    root = mp.sqrt(mean([x * x for x in row]) + EPS)
    return [x / root for x in row]


def softmax(row: Row) -> Row:
    """MPFR's exponents are wide enough that no maximum need be subtracted."""
    total = mp.fsum([mp.exp(x) for x in row])
    return [mp.exp(x) / total for x in row]


def logsumexp(row: Row) -> mpfr:
    return mp.log(mp.fsum([mp.exp(x) for x in row]))


def log_softmax(row: Row) -> Row:
    total = logsumexp(row)
    return [x - total for x in row]


OPS: dict[str, Callable[[Row], Row]] = {
    "sum": lambda row: [mp.fsum(row)],
    "mean": lambda row: [mean(row)],
    "amax": lambda row: [max(row)],
    "amin": lambda row: [min(row)],
    "var": lambda row: [mean([x * x for x in centred(row)])],
    "l2_norm": lambda row: [mp.sqrt(mp.fsum([x * x for x in row]))],
    "cumsum": lambda row: list(itertools.accumulate(row)),
    "softmax": softmax,
    "log_softmax": log_softmax,
    "logsumexp": lambda row: [logsumexp(row)],
    "rms_norm": rms_norm,
    "layer_norm": lambda row: rms_norm(centred(row)),
}
# Formulas whose gradients are checked too, beside those of the ops.
FORMULAS: dict[str, Callable[[Row], Row]] = {
    "x * rsqrt(mean(x^2) + eps)": rms_norm,
    "sum(softmax(x) * x) / n": lambda row: [mean([x * weight for x, weight in zip(row, softmax(row), strict=True)])],
    "cumsum(tanh(x - mean(x)))": lambda row: list(itertools.accumulate(map(mp.tanh, centred(row)))),
}


def ordinary(fmt: Format, length: int, seeded: random.Random) -> list[int]:
    return [fmt.round(mpfr(seeded.gauss(0.5, 2))) for _ in range(length)]


def rows(fmt: Format, length: int, seeded: random.Random) -> Iterator[list[int]]:
    """One row of each pattern, whose values are from 2^-20 to 2^10."""
    for pattern in range(3):
        value = mpfr(seeded.choice([-1, 1]) * 2 ** seeded.uniform(-20, 10))
        a = fmt.round(value)
        partners = [0, a ^ fmt.sign, a + 1, (a ^ fmt.sign) + 1, fmt.round(value / 512), fmt.round(value - 8)]
        b = seeded.choice([*partners, fmt.round(-mp.inf()), *ordinary(fmt, 1, seeded)])
        place = seeded.randrange(length)
        has_a = [range(length), [place], range(place + 1)][pattern]
        yield [a if column in has_a else b for column in range(length)]
    if length < LONG:
        yield ordinary(fmt, length, seeded)


def text(bits: list[int]) -> str:
    runs = [(value, len(list(same))) for value, same in itertools.groupby(bits)]
    return ",".join(f"{value:x}" + (f"*{count}" if count > 1 else "") for value, count in runs)


def gradient(function: Callable[[Row], Row], row: Row, incoming: Row) -> Row:
    def loss(column: int, step: mpfr) -> mpfr:
        moved = [x + step * (place == column) for place, x in enumerate(row)]
        return mp.fsum([y * dy for y, dy in zip(function(moved), incoming, strict=True)])

    return [(loss(column, STEP) - loss(column, -STEP)) / (2 * STEP) for column in range(len(row))]


def cases(fmt: Format) -> Iterator[list[str]]:
    seeded = random.Random(fmt.name)
    for op, function in OPS.items():
        for length in [*LENGTHS, 200 if op == "cumsum" else LONG]:
            for row in rows(fmt, length, seeded):
                results = function([fmt.decode(bits) for bits in row])
                yield [f"{op}(x)", fmt.name, text(row), "", text([fmt.round(own) for own in results])]
    for formula, function in ({f"{op}(x)": own for op, own in OPS.items()} | FORMULAS).items():
        for length in 3, 8:
            row = ordinary(fmt, length, seeded)
            values = [fmt.decode(bits) for bits in row]
            incoming = ordinary(fmt, len(function(values)), seeded)
            results = gradient(function, values, [fmt.decode(bits) for bits in incoming])
            yield [formula, fmt.name, text(row), text(incoming), text([fmt.round(own) for own in results])]


if __name__ == "__main__":
    about = "the formula, the format, the row, any incoming gradient, and the results; v*n is n copies of the bits v"
    write("rows", about, [list(cases(fmt)) for fmt in HALVES])
