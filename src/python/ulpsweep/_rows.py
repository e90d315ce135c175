"""Hands a subject whole rows. Its side is src/subject/python/rows.rs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._signature import Variable
from ._sweep import Sweep

# These bits are a NaN in f16, bf16 and f32.
STALE = 0x7F9A7F9A


@dataclass
class RowCall:
    # The bytes at the start of the region that hold all the arrays, with their guards.
    size: int
    # The `start` and `end` of each array in those bytes, and its `shape`. The operands come first.
    arrays: list[dict[str, Any]]
    # The place of each result in `arrays`.
    results: list[int]
    # The place of the operand that the subject is differentiated by. The last operand is then the incoming gradient.
    gradient: int | None


def run_on_rows(sweep: Sweep, call: RowCall, region: Any) -> None:
    """Calls the subject once. Its results, and any other writes of its, go back to the region."""
    arrays, signature = sweep.arrays, sweep.signature
    arrays.pin(region)
    with arrays.mirrored(region[: call.size]) as memory:

        def view(place: int, variable: Variable) -> Any:
            own = call.arrays[place]
            return memory[own["start"] : own["end"]].view(variable.dtype).reshape(own["shape"])

        operands = [view(place, own) for place, own in enumerate(signature.operands)]
        outs = [view(place, own) for place, own in zip(call.results, signature.results, strict=True)]
        if not arrays.is_writable:
            operands = arrays.upload(operands)
        elif not sweep.takes_out:
            # An allocator hands out what was freed last, so a result that is never written is not right by chance.
            [arrays.filled(math.prod(out.shape), STALE, out.dtype) for out in outs]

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
