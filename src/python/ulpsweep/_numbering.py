"""Turns the numbers of inputs into the bits of their operands, as src/reference/inputs/numbering.rs does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass
class Numbering:
    arity: int
    code_bits: int
    # It is 0 except for f64.
    rotation: int
    # The fields of each operand's `Window`, if the operands are those of src/reference/inputs/f32_operands.rs.
    windows: list[dict[str, int]] | None
    # The fields of the `Scatter`, if there is one.
    scatter: dict[str, int] | None

    @property
    def is_plain(self) -> bool:
        """Whether each operand is simply some of the input's bits."""
        return self.windows is None and self.scatter is None

    def operands(self, np: Any, inputs: Any) -> list[Any]:
        """`a` is in the highest bits of an input."""
        bits, inputs = self.code_bits, inputs.astype("u8")
        if self.rotation:
            return [inputs >> self.rotation | inputs << (bits - self.rotation)]
        codes = [(inputs >> bits * place).astype(f"u{bits // 8}") for place in reversed(range(self.arity))]
        if self.scatter is not None:
            codes[:2] = scattered(np, codes[0], codes[1], **self.scatter)
        if self.windows is None:
            return codes
        return [spread(np, code, **window) for code, window in zip(codes, self.windows, strict=False)]


def scattered(np: Any, a: Any, b: Any, a_stride_bits: int, b_stride_bits: int) -> list[Any]:
    """The codes of `a` and `b` that take the place of these."""
    flips = np.array([0, 15, 10, 5, 12, 3, 6, 9, 8, 7, 2, 13, 4, 11, 14, 1], "u2")
    row = b & 15
    in_block = b & ((16 << b_stride_bits) - 1)
    return [a ^ flips[row] << a_stride_bits, (b - in_block) | row << b_stride_bits | in_block >> 4]


def spread(np: Any, codes: Any, start: int, spacing_bits: int) -> Any:
    """The bits of the f32 that each code stands for."""
    codes = codes.astype("u4")
    places = codes & 0x7FFF
    random = places * np.uint32(0x9E3779B1) >> 16
    low_bits = (1 << spacing_bits) - 1
    # These have an entry for each place in a group of eight.
    kept = np.array([0, 0, 0xF000, 0xFFFF, 0xF800, 0xFFFF, 0xFFFF, 0], "u4") & low_bits
    added = np.array([0, 0, 0x1000, 1, 0x0800, 1, 1, 0xFFFF], "u4") & low_bits
    added[1] = -low_bits % 2**32
    magnitudes = np.uint32(start) + (places << spacing_bits) + (random & kept[codes % 8] | added[codes % 8])
    is_tiny = (places < 0x80) & (spacing_bits == 16)
    magnitudes[is_tiny] = subnormal(np, places[is_tiny], random[is_tiny])
    return (codes & 0x8000) << 16 | magnitudes


def subnormal(np: Any, places: Any, random: Any) -> Any:
    binades, inner = np.divmod(np.maximum(places, 8) - 8, 6)
    eighth = 1 << binades
    between = (8 + inner + inner // 2) * eighth + random % eighth
    return np.select([places < 8, inner == 0, inner == 5], [places, 8 * eighth, 16 * eighth - 1], between)
