"""Hands a subject the arrays that the program asks for, and collects the bits that come back."""

from __future__ import annotations

import mmap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._arrays import Numpy, Refusal
from ._subject import Subject, takes_out

# In elements. Arrays start at a multiple of it, plus their offset.
ALIGNMENT = 128
# A short block of a large sweep is padded to a multiple of this, so that it takes the path that a whole block takes.
PADDING = 4096


@dataclass
class Spec:
    module: str
    name: str
    framework: str | None
    device: str
    arity: int
    operand_bits: int
    rotation: int
    operand_dtype: str
    result_dtype: str
    cell_bytes: int
    block_len: int


class Sweep:
    """One subject in one format."""

    def __init__(self, spec: Spec, subject: Subject, framework: str, arrays: Numpy, code: list[str]) -> None:
        self.spec, self.subject, self.framework, self.arrays, self.np = spec, subject, framework, arrays, arrays.np
        self.code = [*code, arrays.version]
        self.operand_dtype, self.result_dtype = arrays.dtype(spec.operand_dtype), arrays.dtype(spec.result_dtype)
        self.takes_out = takes_out(subject)
        if self.takes_out and framework == "jax":
            raise Refusal("usage", "a JAX array cannot be written, so the subject cannot take `out`")
        # A byte cannot hold the program's fill. In a bool that the subject allocates, it is wrong anyway.
        self.checks_fill = self.result_dtype.itemsize == 1 and (
            self.takes_out or (spec.result_dtype != "bool" and framework != "jax")
        )
        self.first_block: list[Any] = []

    def operand_bits(self, inputs: Any) -> list[Any]:
        """`a` is in the highest bits of an input."""
        bits, rotation, inputs = self.spec.operand_bits, self.spec.rotation, inputs.astype("u8")
        if rotation:
            return [inputs >> rotation | inputs << (bits - rotation)]
        return [(inputs >> bits * place).astype(f"u{bits // 8}") for place in reversed(range(self.spec.arity))]

    def call(self, operands: Any, length: int, fill: int, offset: int = 0) -> Any:
        if self.takes_out:
            result = self.arrays.filled(offset + length, fill, self.result_dtype)[offset:]
            returned = self.subject(*operands, out=result)
            result = returned if isinstance(returned, self.arrays.array_type) else result
        else:
            if length > 1 and self.framework != "jax":
                # An allocator hands out what was freed last. Without this, an element that the subject never
                # writes could hold the right result of an earlier call.
                self.arrays.filled(length, fill, self.result_dtype)
            result = self.subject(*operands)
        if not isinstance(result, self.arrays.array_type):
            raise Refusal("failed", f"it returned {type(result).__name__}, not a {self.framework} array")
        if result.dtype != self.result_dtype:
            raise Refusal(
                "failed", f"it returned dtype {result.dtype}, not {self.result_dtype}; results are never cast"
            )
        if result.shape != (length,):
            raise Refusal("failed", f"it returned shape {tuple(result.shape)}, not {(length,)}")
        return result

    def block(self, first: int, fill: int, cells: Any) -> None:
        """Evaluates consecutive inputs in one call."""
        np, arrays, count = self.np, self.arrays, len(cells)
        if count < self.spec.block_len:
            padded = np.empty((1, count + -count % PADDING), cells.dtype)
            inputs = np.uint64(first) + np.arange(padded.size, dtype="u8").reshape(padded.shape) % count
            self.rows(inputs, 0, fill, padded)
            cells[:] = padded[0, :count]
            return
        # A whole block starts at a multiple of its length, so each operand is the first block's plus a constant.
        self.first_block = self.first_block or [arrays.upload(bits) for bits in self.operand_bits(np.arange(count))]
        addends = [bits[0] for bits in self.operand_bits(np.array([first], "u8"))]
        operands = [
            arrays.operand(x, int(y), self.operand_dtype) for x, y in zip(self.first_block, addends, strict=True)
        ]
        arrays.download(self.call(operands, count, fill), cells)

    def laid_out(self, first: int, fill: int, cells: Any, layout: dict[str, Any]) -> None:
        """Evaluates inputs where they sit in a sweep of all, so that `eval` and `--range` find the same faults.

        The other places of their arrays hold the same inputs again: a subject sees none outside the range.
        """
        np, count, total = self.np, len(cells), self.spec.block_len
        length = layout["length"] or total
        low = total - first - count if layout["reversed"] else first
        # In an array that is longer than the sweep, the inputs sit at the end, or its tail would not be judged.
        low += max(0, length - total)
        places = np.arange(low - low % length, low + count + -(low + count) % length).reshape(-1, length)
        order = slice(None, None, -1 if layout["reversed"] else 1)
        results = np.empty(places.shape, cells.dtype)
        self.rows(np.arange(first, first + count)[order][(places - low) % count], layout["offset"], fill, results)
        cells[order] = results.reshape(-1)[low % length :][:count]

    def rows(self, inputs: Any, offset: int, fill: int, results: Any) -> None:
        """One call for each row of `inputs`."""
        length = inputs.shape[1]
        margins = [(0, 0), (offset, -(offset + length) % ALIGNMENT)]
        columns = slice(offset, offset + length)
        padded = [self.np.pad(bits, margins, "edge") for bits in self.operand_bits(inputs)]
        rows = zip(*(self.arrays.rows(bits, columns, self.operand_dtype) for bits in padded), strict=True)
        self.arrays.gather((self.call(row, length, fill, offset) for row in rows), results, self.result_dtype)

    def run(self, request: dict[str, Any], memory: mmap.mmap, begin: Callable[[str], None]) -> None:
        (start, size), fill = request["region"], request["fill"]
        region = self.np.frombuffer(memory, "u1", size, start)
        cells = region.view(f"u{self.spec.cell_bytes}")[: request["count"] * max(1, len(request["layouts"]))]
        if not request["layouts"]:
            self.arrays.pin(region)
        self.evaluate(request, fill, cells, begin)
        # Every byte is some input's right result. One that follows the fill twice was never written, and is marked so.
        if self.checks_fill and (doubtful := cells == fill % 256).any():
            again = self.np.empty_like(cells)
            self.evaluate(request, fill ^ 255, again, begin)
            cells[doubtful & (again != cells)] = fill % 65536

    def evaluate(self, request: dict[str, Any], fill: int, cells: Any, begin: Callable[[str], None]) -> None:
        first, count = request["first"], request["count"]
        given = f"when given {self.framework} arrays"
        for place, layout in enumerate(request["layouts"]):
            begin(f"{given} in the layout `{layout['name']}` (--layouts chooses them)" if place else given)
            self.laid_out(first, fill, cells[place * count :][:count], layout)
        if not request["layouts"]:
            begin(given)
            self.block(first, fill, cells[:count])
