"""Writes golden/unary.tsv: a digest of MPFR's result table for each one-operand op and format.

Usage: python scripts/make_golden.py
"""

import struct
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gmpy2
import xxhash

from mpfr_reference import BF16, F16, PREDICATES, UNARY, Format, result

GOLDEN = Path(__file__).resolve().parent.parent / "golden"


def unary_row(case: tuple[str, Format]) -> str:
    op, fmt = case
    table = [result(op, fmt, bits) for bits in range(2 * fmt.sign)]
    digest = xxhash.xxh3_128_hexdigest(struct.pack(f"<{len(table)}H", *table))
    return f"{op}\t{fmt.name}\t{digest}\n"


def main() -> None:
    cases = [(op, fmt) for op in sorted([*UNARY, *PREDICATES]) for fmt in (F16, BF16)]
    header = f"# scripts/make_golden.py, {gmpy2.mpfr_version()}: XXH3-128 of the results as little-endian 16-bit words\n"
    with ProcessPoolExecutor() as pool:
        (GOLDEN / "unary.tsv").write_text(header + "".join(pool.map(unary_row, cases)))


if __name__ == "__main__":
    main()
