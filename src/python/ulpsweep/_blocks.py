"""Hands a quantiser whole blocks, and collects its scales and codes. Its side is src/subject/python/quantiser.rs."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

from ._arrays import Jax, Refusal, Torch
from ._sweep import Sweep

MAGNITUDE = 0x7FFF
# The program's patterns and lists of greatest elements are never longer than this.
MOST_SLOTS = 1 << 17
BLOCK_OWNERS = {16: "nvfp4's, so try --op nvfp4", 32: "MX's, so try an --op such as mx_floor"}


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
    # The codes go to the start of the region, and the scales here.
    scales_at: int
    scale_dtype: str
    code_dtype: str
    # What memory holds before the subject allocates its results in it.
    scale_fill: int
    code_fill: int
    may_pack: bool


def quantise(sweep: Sweep, call: Call, region: Any) -> dict[str, int]:
    """Calls the subject once, and puts its results into `region`. Returns what Rust calls a `Reply`."""
    arrays = sweep.arrays
    inputs = region.view("i2")[: call.rows + 3 * call.width].copy()
    expanded = functools.partial(expand_in_jax if isinstance(arrays, Jax) else expand, sweep, call, inputs)
    array = expanded().reshape(-1, call.row_length)
    length = count(array)
    if arrays.is_writable:
        # An allocator hands out what was freed last, so a result that is never written is not a right one by chance.
        fills = {length: call.code_fill, length // 2: call.code_fill, length // call.block_len: call.scale_fill}
        for size, fill in fills.items():
            arrays.filled(size, fill, arrays.dtype("uint8"))

    returned = sweep.subject(array)
    is_pair = isinstance(returned, (tuple, list)) and len(returned) == 2
    if not is_pair or not all(isinstance(result, arrays.array_type) for result in returned):
        raise Refusal("failed", f"it returned {describe(returned)}, not two {sweep.framework} arrays: scales and codes")
    scales, codes = sorted(returned, key=count)
    is_packed = call.may_pack and count(codes) == length // 2
    if count(scales) != length // call.block_len or (count(codes) != length and not is_packed):
        raise Refusal(
            "failed",
            f"it returned {count(scales)} scales and {count(codes)} codes for {length} elements, "
            f"which are {length // call.block_len} blocks of {call.block_len}{hint(call, length, count(scales))}",
        )
    check_dtype("scales", scales, call.scale_dtype)
    check_dtype("codes", codes, call.code_dtype + ("_x2" if is_packed else ""))

    arrays.pin(region)
    arrays.download(codes, region[: count(codes)].reshape(codes.shape))
    arrays.download(scales, region[call.scales_at :][: count(scales)].reshape(scales.shape))
    changed_input = has_changed(arrays, array, expanded())
    return {"length": length, "is_packed": is_packed, "changed_input": changed_input}


def has_changed(arrays: Any, array: Any, original: Any) -> bool:
    """Whether the subject wrote to its input. Bits are compared, since a NaN differs from itself."""
    if isinstance(arrays, Jax) and array.is_deleted():
        # The subject asked for the buffer to be donated, and JAX lets no caller read it again.
        return False
    bits = arrays.dtype("int16")
    return bool((array.reshape(-1).view(bits) != original.view(bits)).any())


def hint(call: Call, length: int, scales: int) -> str:
    """Names the recipes whose blocks would have this many scales."""
    for block_len, owner in BLOCK_OWNERS.items():
        if block_len != call.block_len and scales * block_len == length:
            return f"; blocks of {block_len} are {owner}"
    return ""


def expand(sweep: Sweep, call: Call, inputs: Any) -> Any:
    """The flat array of a call, made on the device."""
    arrays, np = sweep.arrays, sweep.np
    length = math.ceil(call.rows * call.width / call.unit) * call.unit
    greatest = inputs[: call.rows].take(np.arange(math.ceil(length / call.width)), mode="clip")
    uploaded = arrays.upload(np.concatenate([inputs[call.rows :], greatest]))
    elements, bars, signs = uploaded[: 3 * call.width].reshape(3, call.width)
    column = uploaded[3 * call.width :, None]
    where = arrays.torch.where if isinstance(arrays, Torch) else np.where
    array = where(bars < (column & MAGNITUDE), elements, column ^ signs).reshape(-1)[:length]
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
    uploaded = sweep.arrays.upload(np.stack([np.resize(part, MOST_SLOTS) for part in parts]))
    return jax_expander(sweep.arrays)(uploaded, call.rows, call.width, length, sweep.operand_dtype)


@functools.cache
def jax_expander(arrays: Any) -> Any:
    jax = arrays.jax

    def expander(parts: Any, rows: Any, width: Any, length: int, dtype: Any) -> Any:
        index, rest = jax.numpy.arange(length), length % width
        row, slot = divmod(jax.numpy.where(index < length - rest, index, index + width - rest), width)
        greatest = parts[0, jax.numpy.minimum(row, rows - 1)]
        elements, bars, signs = (part[slot] for part in parts[1:])
        bits = jax.numpy.where(bars < (greatest & MAGNITUDE), elements, greatest ^ signs)
        return jax.lax.bitcast_convert_type(bits, dtype)

    return jax.jit(expander, static_argnums=(3, 4))


def count(array: Any) -> int:
    return math.prod(array.shape)


def describe(returned: object) -> str:
    if isinstance(returned, (tuple, list)):
        return f"({', '.join(type(part).__name__ for part in returned)})"
    return type(returned).__name__


def check_dtype(name: str, result: Any, own: str) -> None:
    dtype = str(result.dtype).removeprefix("torch.")
    if dtype not in (own, "uint8"):
        raise Refusal("failed", f"its {name} have dtype {dtype}, not {own} or uint8; results are never cast")
