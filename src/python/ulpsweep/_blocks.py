"""Hands a subject whole blocks, and collects its results. Its side is src/subject/python/blocks.rs."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

from ._arrays import Jax, Refusal, Torch
from ._sweep import Sweep

MAGNITUDE = 0x7FFF
# Only the patterns of long blocks have more slots than this, and no list of greatest elements is longer.
USUAL_SLOTS = 1 << 17


@dataclass
class Output:
    """One array of results."""

    # What a message calls them.
    plural: str
    dtype: str
    bits: int
    # How many elements of the input share one result.
    elements_each: int
    # Where the results go in the region.
    offset: int
    # The byte that memory holds before the subject allocates them in it.
    fill: int

    def counts(self, length: int) -> list[int]:
        """The sizes that it may have for an input of this length. At the second, each byte holds two results."""
        count = length // self.elements_each
        return [count, count // 2] if self.bits == 4 else [count]


@dataclass
class Call:
    """One array: `rows` greatest elements, each in the same pattern of `width` slots. `Blocks` in Rust explains it."""

    rows: int
    width: int
    block_len: int
    row_length: int
    # The array's length is padded to a multiple of `unit`, and never exceeds `capacity`. The padding is whole
    # copies of the last row, and then as much of that row's end as fits.
    unit: int
    capacity: int
    # The fields of each `Output`, the shortest first.
    outputs: list[dict[str, Any]]
    # The `block_len` that the subject's blocks may have by mistake, and a `hint` for that case.
    mistaken: dict[str, Any] | None


def run_on_blocks(sweep: Sweep, call: Call, region: Any) -> dict[str, int]:
    """Calls the subject once, and puts its results into `region`. Returns what Rust calls a `Reply`."""
    arrays = sweep.arrays
    outputs = [Output(**fields) for fields in call.outputs]
    inputs = region.view("i2")[: call.rows + 3 * call.width].copy()
    expanded = functools.partial(expand_in_jax if isinstance(arrays, Jax) else expand, sweep, call, inputs)
    array = expanded().reshape(-1, call.row_length)
    length = count(array)
    if arrays.is_writable:
        # An allocator hands out what was freed last, so a result that is never written is not a right one by chance.
        for output in reversed(outputs):
            for size in output.counts(length):
                arrays.filled(size * math.ceil(output.bits / 8), output.fill, arrays.dtype("uint8"))

    results = checked(sweep, call, outputs, sweep.subject(array), length)
    arrays.pin(region)
    is_packed = False
    for output, result in zip(outputs, results, strict=True):
        is_packed = count(result) < output.counts(length)[0]
        check_dtype(output, result, is_packed)
        cells = region[output.offset :].view(f"u{result.dtype.itemsize}")
        arrays.download(result, cells[: count(result)].reshape(result.shape))
    changed_input = has_changed(arrays, array, expanded())
    return {"length": length, "is_packed": is_packed, "changed_input": changed_input}


def checked(sweep: Sweep, call: Call, outputs: list[Output], returned: Any, length: int) -> list[Any]:
    """The array of each output. The subject may return them in any order."""
    results = list(returned) if isinstance(returned, (tuple, list)) else [returned]
    if len(results) != len(outputs) or not all(isinstance(result, sweep.arrays.array_type) for result in results):
        wanted = f"two {sweep.framework} arrays" if len(outputs) == 2 else f"one {sweep.framework} array"
        names = " and ".join(output.plural for output in outputs)
        raise Refusal("failed", f"it returned {describe(returned)}, not {wanted}: {names}")
    results.sort(key=count)
    sizes = [(output, count(result)) for output, result in zip(outputs, results, strict=True)]
    if any(size not in output.counts(length) for output, size in sizes):
        given = " and ".join(f"{size} {output.plural}" for output, size in sizes)
        blocks = f"{length // call.block_len} blocks of {call.block_len}"
        hint = explain_count(call, count(results[0]), length)
        raise Refusal("failed", f"it returned {given} for {length} elements, which are {blocks}{hint}")
    return results


def explain_count(call: Call, per_block: int, length: int) -> str:
    """The likely reason why a subject gave this many results for the blocks of an array, if that count is wrong."""
    blocks = length // call.block_len
    if per_block in (0, blocks):
        return ""
    if call.mistaken and per_block * call.mistaken["block_len"] == length:
        return "; blocks of {block_len} are {hint}".format(**call.mistaken)
    causes = [f"--block {length // per_block} would fit"] if length % per_block == 0 else []
    if per_block > blocks:
        causes.append("if they are swizzled or padded, return one for each block, in the order of the blocks")
    return "".join(f"; {cause}" for cause in causes)


def has_changed(arrays: Any, array: Any, original: Any) -> bool:
    """Whether the subject wrote to its input. Bits are compared, since a NaN differs from itself."""
    if isinstance(arrays, Jax) and array.is_deleted():
        # The subject asked for the buffer to be donated, and JAX lets no caller read it again.
        return False
    bits = arrays.dtype("int16")
    return bool((array.reshape(-1).view(bits) != original.view(bits)).any())


def expand(sweep: Sweep, call: Call, inputs: Any) -> Any:
    """The flat array of a call, made on the device."""
    arrays, np = sweep.arrays, sweep.np
    length = math.ceil(call.rows * call.width / call.unit) * call.unit
    greatest = inputs[: call.rows].take(np.arange(math.ceil(length / call.width)), mode="clip")
    uploaded = arrays.upload(np.concatenate([inputs[call.rows :], greatest]))
    elements, thresholds, signs = uploaded[: 3 * call.width].reshape(3, call.width)
    column = uploaded[3 * call.width :, None]
    where = arrays.torch.where if isinstance(arrays, Torch) else np.where
    array = where(thresholds < (column & MAGNITUDE), elements, column ^ signs).reshape(-1)[:length]
    if rest := length % call.width:
        end = call.rows * call.width
        array[length - rest :] = array[end - rest : end]
    return array.view(sweep.operand_dtype)


def expand_in_jax(sweep: Sweep, call: Call, inputs: Any) -> Any:
    """As `expand`. JAX compiles anew for each shape, so the array has one of only a few lengths."""
    np = sweep.np
    units = math.ceil(call.rows * call.width / call.unit)
    length = min(call.unit << (units - 1).bit_length(), call.capacity)
    parts = np.split(inputs, call.rows + call.width * np.arange(3))
    slots = max(USUAL_SLOTS, 1 << (call.width - 1).bit_length())
    uploaded = sweep.arrays.upload(np.stack([np.resize(part, slots) for part in parts]))
    return jax_expander(sweep.arrays)(uploaded, call.rows, call.width, length, sweep.operand_dtype)


@functools.cache
def jax_expander(arrays: Any) -> Any:
    jax = arrays.jax

    def expander(parts: Any, rows: Any, width: Any, length: int, dtype: Any) -> Any:
        index, rest = jax.numpy.arange(length), length % width
        row, slot = divmod(jax.numpy.where(index < length - rest, index, index + width - rest), width)
        greatest = parts[0, jax.numpy.minimum(row, rows - 1)]
        elements, thresholds, signs = (part[slot] for part in parts[1:])
        bits = jax.numpy.where(thresholds < (greatest & MAGNITUDE), elements, greatest ^ signs)
        return jax.lax.bitcast_convert_type(bits, dtype)

    return jax.jit(expander, static_argnums=(3, 4))


def count(array: Any) -> int:
    return math.prod(array.shape)


def describe(returned: object) -> str:
    if isinstance(returned, (tuple, list)):
        return f"({', '.join(type(part).__name__ for part in returned)})"
    return type(returned).__name__


def check_dtype(output: Output, result: Any, is_packed: bool) -> None:
    dtype = str(result.dtype).removeprefix("torch.")
    own, raw = output.dtype + ("_x2" if is_packed else ""), f"uint{max(output.bits, 8)}"
    if dtype not in (own, raw):
        raise Refusal("failed", f"its {output.plural} have dtype {dtype}, not {own} or {raw}; results are never cast")
