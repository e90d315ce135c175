"""Makes the one call of the layout `huge`, which src/sweep/arrays/huge.rs describes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ._arrays import Numpy
from ._sweep import Overruns, Sweep

# How many periods of the results are read at a time, which bounds the memory that reading takes.
PERIODS_AT_ONCE = 1024


@dataclass
class Huge:
    repeats: int
    spare_bytes: int
    bytes: int


def run_huge(sweep: Sweep, huge: Huge, period: int, fill: int, region: Any) -> Overruns:
    """`region` starts with one period of inputs, and gets the extremes of their results."""
    np, arrays = sweep.np, sweep.arrays
    operand_bits = sweep.operand_bits(region.view("u8")[:period])

    def repeated(bits: Any) -> Any:
        return arrays.grid(np.zeros(huge.repeats, bits.dtype), arrays.upload(bits), sweep.operand_dtype)

    with arrays.after_spare_memory(huge.spare_bytes, huge.bytes):
        result, overruns = sweep.guarded_call(list(map(repeated, operand_bits)), huge.repeats * period, fill)
        found = np.concatenate(list(extremes(arrays, result, period)))
        del result
    region.view("u4")[: len(found)] = found
    return overruns


def extremes(arrays: Numpy, result: Any, period: int) -> Iterator[Any]:
    """The least and the greatest bits in each place of the period, in the orders of signed and unsigned integers."""
    xp, size = arrays.xp, result.dtype.itemsize
    periods = arrays.as_integers(result).reshape(-1, period)
    # Flipping the top bit turns one of the two orders into the other.
    for flipped_bits in 0, 1 << (8 * size - 1):
        flip = arrays.as_integers(arrays.filled(1, flipped_bits, result.dtype))
        least = greatest = periods[0] ^ flip
        for start in range(0, len(periods), PERIODS_AT_ONCE):
            some = periods[start : start + PERIODS_AT_ONCE] ^ flip
            least = xp.minimum(least, xp.amin(some, 0))
            greatest = xp.maximum(greatest, xp.amax(some, 0))
        for extreme in least, greatest:
            bits = arrays.np.empty(period, f"u{size}")
            arrays.download(extreme ^ flip, bits)
            yield bits
