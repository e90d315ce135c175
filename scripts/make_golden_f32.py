"""Writes MPFR's answers in f32 into golden/. tests/all/single/reference.rs holds the reference to them.

Usage: python scripts/make_golden_f32.py [--list LIST] [OP...]

LIST is what scripts/find_f32_hard_cases.rs prints. Only its ops and operands are read, and they replace the hard cases
that golden/ has of those ops. With an OP, only its samples are worked out, and the others are kept.
"""

import argparse
from pathlib import Path

from gmpy2 import mpfr, mpfr_version

from make_golden import GOLDEN, SAMPLES, digest, mix
from mpfr_reference import F32, PREDICATES, UNARY, result

HARD_CASES = GOLDEN / "f32-hard-cases.tsv"
DIGESTS = GOLDEN / "f32-samples.tsv"
BINADE = 1 << F32.mantissa_bits


def special_inputs() -> list[int]:
    """The start of each binade and each multiple of a half up to 200, with their neighbours, in both signs."""
    centres = [*range(0, F32.sign, BINADE), *(F32.round(mpfr(halves) / 2) for halves in range(1, 401))]
    return [(centre + sign + step) % 2**32 for centre in centres for sign in (0, F32.sign) for step in (-1, 0, 1)]


def seeded_input(seed: int) -> int:
    """Most ops are trivial on most patterns, so every other input gets a magnitude from 2^-24 to 2^8."""
    bits = mix(seed) % 2**32
    return bits if seed % 2 else (bits & F32.sign) | ((F32.bias - 24) * BINADE + bits % (32 * BINADE))


def write(path: Path, about: str, rows: list[str]) -> None:
    path.write_text(
        "".join(f"{line}\n" for line in [f"# scripts/make_golden_f32.py, {mpfr_version()}: {about}", *rows])
    )


def read(path: Path) -> list[list[str]]:
    """The first two columns of each row."""
    return [line.split("\t")[:2] for line in path.read_text().splitlines() if not line.startswith("#")]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--list", type=Path, default=HARD_CASES)
    parser.add_argument("ops", nargs="*", default=[*UNARY, *PREDICATES])
    arguments = parser.parse_args()

    inputs = [*special_inputs(), *map(seeded_input, range(1, SAMPLES + 1))]
    digests = {row[0]: row[1] for row in read(DIGESTS)}
    digests |= {op: digest([result(op, F32, bits) for bits in inputs], "I") for op in arguments.ops}
    rows = [f"{op}\t{digests[op]}" for op in sorted(digests)]
    write(DIGESTS, "XXH3-128 of the results as little-endian 32-bit words", rows)

    listed = read(arguments.list)
    replaced = {op for op, _ in listed}
    cases = sorted(listed + [case for case in read(HARD_CASES) if case[0] not in replaced])
    answers = [f"{op}\t{operand}\t{result(op, F32, int(operand, 16)):08x}" for op, operand in cases]
    write(HARD_CASES, "op, operand, result", answers)


if __name__ == "__main__":
    main()
