"""Turns the numbers of inputs into the bits of their operands, as src/reference/numbering.rs does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass
class Numbering:
    arity: int
    code_bits: int
    # It is 0 except for f64.
    rotation: int
    # What is added to each operand, if they are those of src/reference/spread.rs.
    shifts: list[int] | None

    def operands(self, np: Any, inputs: Any) -> list[Any]:
        """`a` is in the highest bits of an input."""
        bits, inputs = self.code_bits, inputs.astype("u8")
        if self.rotation:
            return [inputs >> self.rotation | inputs << (bits - self.rotation)]
        codes = [(inputs >> bits * place).astype(f"u{bits // 8}") for place in reversed(range(self.arity))]
        if self.shifts is None:
            return codes
        return [spread(np, code) + np.uint32(shift) for code, shift in zip(codes, self.shifts, strict=False)]


def spread(np: Any, codes: Any) -> Any:
    """The bits of the f32 that each code stands for."""
    codes = codes.astype("u4")
    random = (codes & 0x7FFF) * np.uint32(0x9E3779B1) >> 16
    # These have an entry for each place in a group of eight.
    kept = np.array([0, 0, 0xF000, 0xFFFF, 0xF800, 0xFFFF, 0xFFFF, 0], "u4")
    added = np.array([0, 2**32 - 0xFFFF, 0x1000, 1, 0x0800, 1, 1, 0xFFFF], "u4")
    bits = (codes << 16) + (random & kept[codes % 8] | added[codes % 8])
    is_tiny = codes & 0x7F80 == 0
    bits[is_tiny] = (codes[is_tiny] & 0x8000) << 16 | subnormal(np, codes[is_tiny] & 0x7F, random[is_tiny])
    return bits


def subnormal(np: Any, places: Any, random: Any) -> Any:
    binades, inner = np.divmod(np.maximum(places, 8) - 8, 6)
    eighth = 1 << binades
    between = (8 + inner + inner // 2) * eighth + random % eighth
    return np.select([places < 8, inner == 0, inner == 5], [places, 8 * eighth, 16 * eighth - 1], between)
