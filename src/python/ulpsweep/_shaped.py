"""Hands a subject rows, matrices or heads. Its side is src/subject/python/shaped.rs."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._judge_memory import JudgeMemory
from ._signature import Variable
from ._sweep import Sweep

# These bits are a NaN in f16, bf16 and f32.
STALE = 0x7F9A7F9A
# The size of each guard, as in src/sweep/arrays/guarded.rs.
GUARD_BYTES = 1024


@dataclass
class ShapedCall:
    # The bytes at the start of the region that hold all the arrays, with their guards.
    size: int
    # The `start` and `end` of each array in those bytes, and its `shape`. The operands come first.
    arrays: list[dict[str, Any]]
    # The place of each result in `arrays`.
    results: list[int]
    # The place of the operand that the subject is differentiated by. The last operand is then the incoming gradient.
    gradient: int | None

    def view(self, memory: Any, place: int, variable: Variable) -> Any:
        own = self.arrays[place]
        return memory[own["start"] : own["end"]].view(variable.dtype).reshape(own["shape"])

    def operands(self, sweep: Sweep, memory: Any) -> Any:
        operands = [self.view(memory, place, own) for place, own in enumerate(sweep.signature.operands)]
        return operands if sweep.arrays.is_writable else sweep.arrays.upload(operands)


@dataclass
class Resident:
    """Where on the GPU a result goes, and what it holds until it is written."""

    buffer: list[int]
    offset: int
    fill: int


@dataclass
class Like:
    """The dtype and the shape of a result that has no array yet."""

    dtype: Any
    shape: list[int]


def leave_stale_memory(sweep: Sweep, likes: Sequence[Any]) -> None:
    """An allocator hands out what was freed last, so a result that is never written is then not right by chance."""
    if sweep.arrays.is_writable and not sweep.takes_out:
        [sweep.arrays.filled(math.prod(like.shape), STALE, like.dtype) for like in likes]


def run_resident(sweep: Sweep, call: ShapedCall, region: Any, resident: Resident, judge: JudgeMemory) -> None:
    """Calls the subject once, and copies its one result to the judge. The region has only the guards of that result."""
    arrays = sweep.arrays
    address = ctypes.c_uint64(judge.open(bytes(resident.buffer)).value + resident.offset)
    arrays.pin(region)
    with arrays.mirrored(region[: call.size]) as memory:
        operands = call.operands(sweep, memory)
        like = Like(sweep.result_dtype, call.arrays[-1]["shape"])
        leave_stale_memory(sweep, [like])
        if sweep.takes_out:
            guards = memory[call.size - 2 * GUARD_BYTES :]
            elements = math.prod(like.shape) + 2 * GUARD_BYTES // like.dtype.itemsize
            room = arrays.filled(elements, resident.fill, like.dtype).view(memory.dtype)
            room[:GUARD_BYTES], room[-GUARD_BYTES:] = guards[:GUARD_BYTES], guards[GUARD_BYTES:]
            result = sweep.invoke(operands, [room[GUARD_BYTES:-GUARD_BYTES].view(like.dtype).reshape(like.shape)])
            guards[:GUARD_BYTES], guards[GUARD_BYTES:] = room[:GUARD_BYTES], room[-GUARD_BYTES:]
        else:
            result = sweep.invoke(operands, [])
        cells = arrays.cells(shaped(sweep, [result], [like])[0])
        judge.copy(arrays.locate(cells), address)


def run_shaped(sweep: Sweep, call: ShapedCall, region: Any) -> None:
    """Calls the subject once. Its results, and any other writes of its, go back to the region."""
    arrays, signature = sweep.arrays, sweep.signature
    arrays.pin(region)
    with arrays.mirrored(region[: call.size]) as memory:
        operands = call.operands(sweep, memory)
        outs = [call.view(memory, place, own) for place, own in zip(call.results, signature.results, strict=True)]
        leave_stale_memory(sweep, outs)
        if call.gradient is not None and arrays.can_differentiate and not sweep.takes_out:
            results = [gradient_of(sweep, operands, call.gradient)]
        else:
            results = shaped(
                sweep, signature.listed(sweep.invoke(operands, outs if sweep.takes_out else []), operands), outs
            )
        if signature.overwritten and len(results) > 1:
            # One result may lie where another is about to go.
            results = [arrays.snapshot(result) for result in results]
        for result, out in zip(results, outs, strict=True):
            arrays.as_integers(out)[...] = arrays.as_integers(result)


def shaped(sweep: Sweep, results: Sequence[Any], likes: Sequence[Any]) -> list[Any]:
    """Each result, which must have the dtype and the shape of its like. One value a row may also be a column."""
    signature = sweep.signature
    for result, like, own in zip(results, likes, signature.results, strict=True):
        shape = tuple(like.shape)
        shapes = [shape, (*shape, 1)] if len(shape) == 1 else [shape]
        if not (isinstance(result, signature.array_type) and result.dtype == like.dtype and result.shape in shapes):
            raise signature.wrong_result(result, Variable(own.name, like.dtype), shape)
    return [result.reshape(like.shape) for result, like in zip(results, likes, strict=True)]


def gradient_of(sweep: Sweep, operands: Sequence[Any], place: int) -> Any:
    *forward_operands, incoming = operands

    def forward(*own: Any) -> Any:
        return shaped(sweep, [sweep.subject(*own)], [incoming])[0]

    with sweep.arrays.backward(forward, forward_operands, place) as backward:
        return backward(incoming)
