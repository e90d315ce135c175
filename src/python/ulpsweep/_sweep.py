"""Hands a subject the arrays that the program asks for, and collects the bits that come back."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import BufferReused, Numpy, Refusal
from ._code import versions
from ._dynamo import Dynamo
from ._gradient import Gradient
from ._numbering import Numbering
from ._signature import Signature, Variable
from ._subject import Found, keywords_of, takes_out

# In elements. Arrays start at a multiple of it, plus their offset. That many elements before an array are its guard.
ALIGNMENT = 128
# The guard after an array has at least this many elements.
GUARD = 32
# A short block of a large sweep is padded to a multiple of this, so that it takes the path that a whole block takes.
PADDING = 4096

# How many calls of several blocks keep their results on the device, for the threads that have yet to ask.
CALLS_KEPT = 8

# For each call, whether it wrote before an array and whether it wrote after one. It is empty if no call did either.
Overruns = list[dict[str, bool]]


@dataclass
class Spec:
    module: str
    name: str
    framework: str | None
    device: str
    # The fields of a `Numbering`.
    numbering: dict[str, Any]
    # That of the operands, or of the usual one if they differ.
    operand_dtype: str
    # The name and the dtype of each.
    operands: list[dict[str, str]]
    results: list[dict[str, str]]
    cell_bytes: int
    block_len: int
    row_length: int | None
    # The place of the operand that the op is differentiated by.
    gradient: int | None
    parameters: dict[str, float]


@dataclass
class Geometry:
    """How the arrays of some calls lie in memory, counted in elements."""

    length: int
    offsets: Sequence[int] = (0, 0, 0)
    out_offset: int = 0
    strides: Sequence[int] = (1, 1, 1)
    # Whether each operand is stored column by column.
    transposed: Sequence[bool] = (False, False, False)


def guards(np: Any, shape: tuple[int, int], fill: int, size: int) -> Any:
    """The fill and its complement take turns, so that clearing or setting a bit changes one of them."""
    bits = np.full(shape, fill % 256**size, f"u{size}")
    bits[::2, 1::2] = bits[1::2, ::2] = ~bits[0, 0]
    return bits


class GuardedRows:
    """Arrays for several calls, as the rows of one matrix on the device. Each has a guard on both sides."""

    def __init__(self, arrays: Numpy, bits: Any, offset: int, stride: int, fill: int, dtype: Any) -> None:
        self.arrays = arrays
        # The gaps repeat inputs, so that a subject that ignores strides sees none outside the range.
        spread = arrays.np.repeat(bits, stride, axis=1)
        self.start = ALIGNMENT + offset
        self.stop = self.start + spread.shape[1]
        after = GUARD + -(self.stop + GUARD) % ALIGNMENT
        self.bits = guards(arrays.np, (len(bits), self.stop + after), fill, bits.itemsize)
        self.bits[:, self.start : self.stop] = spread
        self.uploaded = arrays.upload(self.bits) if arrays.is_writable else self.bits
        self.rows: Iterable[Any] = arrays.rows(self.uploaded, slice(self.start, self.stop, stride), dtype)

    def touched(self) -> Any:
        """For each row, whether the guard before it has changed, and whether the guard after it has."""
        np = self.arrays.np
        now = np.empty_like(self.bits)
        self.arrays.download(self.uploaded, now)
        sides = (np.s_[:, : self.start], np.s_[:, self.stop :])
        return np.stack([(now[columns] != self.bits[columns]).any(axis=1) for columns in sides], axis=1)


class Sweep:
    """One subject in one format."""

    def __init__(self, spec: Spec, found: Found, framework: str, arrays: Numpy, dynamo: Dynamo) -> None:
        self.spec = spec
        self.numbering = Numbering(**spec.numbering)
        self.framework = framework
        self.arrays = arrays
        self.np = arrays.np
        self.code = [*found.code, arrays.version] if found.code else []
        self.versions = versions(framework)
        self.operand_dtype = arrays.dtype(spec.operand_dtype)
        self.signature = Signature(arrays, framework, spec.operands, spec.results)
        self.result_dtype = self.signature.results[0].dtype
        self.declared = found.subject
        self.keywords = keywords_of(found.subject, spec.parameters)
        subject = arrays.fitted(found.subject, self.operand_dtype)
        self.subject = dynamo.watching(functools.partial(subject, **self.keywords) if self.keywords else subject)
        self.takes_out = takes_out(found.subject)
        if self.takes_out and not arrays.is_writable:
            raise Refusal("usage", "a JAX array cannot be written, so the subject cannot take `out`")
        # No framework sees what a subject writes to `out`, so such a subject is the derivative itself, as NumPy's is.
        if spec.gradient is not None and arrays.can_differentiate and not self.takes_out:
            self.subject = Gradient(arrays, self.subject, spec.gradient)
        # A byte cannot hold the program's fill. In a bool that the subject allocates, it is wrong anyway.
        self.checks_fill = self.result_dtype.itemsize == 1 and (
            self.takes_out or (spec.results[0]["dtype"] != "bool" and arrays.is_writable)
        )
        # The operands of the first call of each length.
        self.first_calls: dict[int, list[Any]] = {}
        # The outcomes of the last calls of several blocks, by their first input and their fill.
        self.kept: dict[tuple[int, int], tuple[Any, Overruns]] = {}
        self.reuses_buffers = self.takes_out

    def run_layout(self, request: dict[str, Any], region: Any, begin: Callable[[str], None]) -> list[Overruns]:
        """Answers a request whose operands are in its region of the shared memory. The results take their place."""
        given = f"when given {self.framework} arrays"
        layout = request["layout"]
        begin(given if layout == "whole" else f"{given} in the layout `{layout}` (--layouts chooses them)")
        geometry = Geometry(**request["geometry"])
        shape = (request["count"] // geometry.length, geometry.length)
        operands = [bits.copy() for bits in packed(region, self.signature.operands, shape)]
        return self.rows(operands, geometry, request["fill"], packed(region, self.signature.results, shape))

    def run(self, request: dict[str, Any], region: Any, begin: Callable[[str], None]) -> Overruns:
        """Answers a request for consecutive inputs, whose results go to the start of its region."""
        count, fill = request["count"], request["fill"]
        begin(f"when given {self.framework} arrays")
        cells = region.view(f"u{self.spec.cell_bytes}")[: self.spec.block_len]
        self.arrays.pin(cells)
        cells = cells[:count]
        overruns = self.block(request["first"], fill, cells, request["together"])
        # Every byte is some input's right result. One that follows the fill twice was never written, and is marked so.
        if self.checks_fill and (doubtful := cells == fill % 256).any():
            again = self.np.empty_like(cells)
            self.block(request["first"], fill ^ 255, again, request["together"])
            cells[doubtful & (again == cells ^ 255)] = fill % 65536
        return overruns

    def operand_bits(self, inputs: Any) -> list[Any]:
        return self.numbering.operands(self.np, inputs)

    def call(self, operands: Sequence[Any], outs: Sequence[Any], geometry: Geometry, fill: int) -> Sequence[Any]:
        """Calls the subject once, and gives each result. All arrays are flat, in the order of memory.

        `outs` is empty unless the subject takes `out`.
        """
        length = geometry.length
        row_length = self.spec.row_length
        shape = (length // row_length, row_length) if row_length else (length,)
        if row_length:
            operands = [
                operand.reshape(shape[::-1]).T if is_transposed else operand.reshape(shape)
                for operand, is_transposed in zip(operands, geometry.transposed, strict=False)
            ]
            outs = [out.reshape(shape) for out in outs]
        if length > 1 and not outs and self.arrays.is_writable:
            # An allocator hands out what was freed last. Without this, an element that the subject never
            # writes could hold the right result of an earlier call.
            [self.arrays.filled(length, fill, result.dtype) for result in self.signature.results]
        results = self.signature.results_in(self.invoke(operands, outs), operands, shape)
        return [result.reshape(-1) for result in results] if row_length else results

    def invoke(self, operands: Sequence[Any], outs: Sequence[Any]) -> Any:
        """What one call of the subject returns."""
        try:
            return self.call_with_outs(operands, outs) if outs else self.subject(*operands)
        except TypeError:
            self.signature.check_takes(self.declared, [*self.keywords, *(["out"] if outs else [])])
            raise

    def call_with_outs(self, operands: Sequence[Any], outs: Sequence[Any]) -> Any:
        """What the subject returns counts in place of `out`, if it is of the same kind."""
        if overwritten := self.signature.overwritten:
            outs = [operands[overwritten[place]] if place in overwritten else own for place, own in enumerate(outs)]
        out, kind = (outs[0], self.arrays.array_type) if len(outs) == 1 else (tuple(outs), tuple)
        returned = self.subject(*operands, out=out)
        return returned if isinstance(returned, kind) else out

    def block(self, first: int, fill: int, cells: Any, together: int) -> Overruns:
        """Evaluates consecutive inputs in one call. If they are a whole block, that call has `together` blocks."""
        np, arrays, count = self.np, self.arrays, len(cells)
        row_length = self.spec.row_length or 1
        if count < self.spec.block_len or count % row_length or not self.numbering.is_plain:
            length = count + -count % PADDING
            padded = np.empty((1, length + -length % row_length), cells.dtype)
            inputs = np.uint64(first) + np.arange(padded.size, dtype="u8").reshape(padded.shape) % count
            (overruns,) = self.rows(self.operand_bits(inputs), Geometry(padded.size), fill, [padded])
            cells[:] = padded[0, :count]
            return overruns

        if together == 1:
            result, overruns = self.aligned_call(first, count, fill)
            arrays.download(result, cells)
            return overruns

        offset = first % (together * count)
        key = (first - offset, fill)
        if key not in self.kept:
            if len(self.kept) == CALLS_KEPT:
                del self.kept[next(iter(self.kept))]
            result, overruns = self.aligned_call(first - offset, together * count, fill)
            self.kept[key] = (arrays.snapshot(result), overruns)
        result, overruns = self.kept[key]
        arrays.download(result[offset : offset + count], cells)
        ends = {"before": offset == 0, "after": offset + count == len(result)}
        return [{end: overran[end] and is_own for end, is_own in ends.items()} for overran in overruns]

    def aligned_call(self, first: int, count: int, fill: int) -> tuple[Any, Overruns]:
        """`first` is a multiple of `count`, so each operand is that of the first such call plus a constant."""
        np, arrays = self.np, self.arrays
        if count not in self.first_calls:
            self.first_calls[count] = [arrays.upload(bits) for bits in self.operand_bits(np.arange(count))]
        addends = [int(bits[0]) for bits in self.operand_bits(np.array([first], "u8"))]
        pairs = zip(self.first_calls[count], addends, strict=True)
        return self.guarded_call([arrays.operand(x, y, self.operand_dtype) for x, y in pairs], count, fill)

    def guarded_call(self, operands: list[Any], count: int, fill: int) -> tuple[Any, Overruns]:
        """Calls the subject once. If it takes an output, that has a guard on both sides."""
        arrays = self.arrays
        if not self.takes_out:
            return self.call(operands, [], Geometry(count), fill)[0], []
        room = arrays.filled(count + 2 * ALIGNMENT, fill, self.result_dtype)
        (result,) = self.call(operands, [room[ALIGNMENT:-ALIGNMENT]], Geometry(count), fill)
        filled = self.fill_bits((2, ALIGNMENT), fill, self.result_dtype)
        ends = self.np.empty_like(filled)
        arrays.download(room[:ALIGNMENT], ends[0])
        arrays.download(room[-ALIGNMENT:], ends[1])
        return result, listed((ends != filled).any(axis=1)[None])

    def rows(self, bits: Sequence[Any], geometry: Geometry, fill: int, results: Sequence[Any]) -> list[Overruns]:
        """Makes one call for each row of the operands' `bits`. It fills in each result, and gives its overruns."""
        arrays, signature = self.arrays, self.signature
        placed = zip(bits, signature.operands, geometry.offsets, geometry.strides, geometry.transposed, strict=False)
        operands = [
            GuardedRows(arrays, self.by_columns(own) if is_transposed else own, offset, stride, fill, operand.dtype)
            for own, operand, offset, stride, is_transposed in placed
        ]
        gathered = [self.fill_bits(bits[0].shape, fill, result.dtype) for result in signature.results]
        outs = [
            GuardedRows(arrays, cells, geometry.out_offset, 1, fill, result.dtype)
            for cells, result in zip(gathered, signature.results, strict=True)
            if self.takes_out
        ]
        arity = len(operands)
        rows = zip(*(matrix.rows for matrix in [*operands, *outs]), strict=True)
        try:
            self.gather((self.call(row[:arity], row[arity:], geometry, fill) for row in rows), gathered)
        except BufferReused:
            self.reuses_buffers = True
            return self.rows(bits, geometry, fill, results)
        for result, cells in zip(results, gathered, strict=True):
            result[...] = cells
        if not arrays.is_writable:
            return [[] for _ in results]
        # The operands have guards too, since a subject that works in place has no other output.
        touched = self.np.any([matrix.touched() for matrix in operands], axis=0)
        return [listed(touched | out.touched()) for out in outs] or [listed(touched) for _ in results]

    def gather(self, calls: Iterator[Sequence[Any]], gathered: Sequence[Any]) -> None:
        """Copies each result of each call to its row of `gathered`."""
        arrays = self.arrays
        if len(gathered) == 1:
            gather = arrays.gather if self.reuses_buffers else arrays.gather_at_once
            return gather(map(operator.itemgetter(0), calls), gathered[0], self.result_dtype)
        # No name keeps a call's own results, so their memory is free again before the next call.
        kept = list(map(lambda results: [arrays.snapshot(result) for result in results], calls))  # noqa: C417
        for results, cells, own in zip(zip(*kept, strict=True), gathered, self.signature.results, strict=True):
            arrays.gather_at_once(iter(results), cells, own.dtype)

    def by_columns(self, bits: Any) -> Any:
        """Puts the elements of each call in the order in which a transposed array stores them."""
        return bits.reshape(len(bits), -1, self.spec.row_length).swapaxes(1, 2).reshape(bits.shape)

    def fill_bits(self, shape: tuple[int, ...], fill: int, dtype: Any) -> Any:
        size = dtype.itemsize
        return self.np.full(shape, fill % 256**size, f"u{size}")


def packed(region: Any, variables: Sequence[Variable], shape: tuple[int, int]) -> list[Any]:
    """Views of arrays of bits that lie one after another in a region. Each starts at a multiple of 8 bytes."""
    views = []
    start = 0
    for variable in variables:
        size = variable.dtype.itemsize
        end = start + shape[0] * shape[1] * size
        views.append(region[start:end].view(f"u{size}").reshape(shape))
        start = end + -end % 8
    return views


def listed(touched: Any) -> Overruns:
    return [{"before": before, "after": after} for before, after in touched.tolist()] if touched.any() else []
