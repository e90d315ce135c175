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
# What memory holds before the subject allocates it. Any byte is some element's code, so calls take turns.
FILLS = (0x05, 0x0A, 0xC3)


@dataclass
class Call:
    """One array: `rows` greatest elements, each in the same pattern of `width` slots. `Blocks` in Rust explains it."""

    rows: int
    width: int
    block_len: int
    row_length: int
    # The array's length is padded to a multiple of `unit`, and never exceeds `capacity`.
    unit: int
    capacity: int
    # The codes go to the start of the region, and the scales here.
    scales_at: int
    scale_dtype: str
    code_dtype: str
    may_pack: bool


def quantise(sweep: Sweep, call: Call, region: Any) -> bool:
    """Calls the subject once, and puts its results into `region`. Returns whether the codes are packed."""
    arrays = sweep.arrays
    inputs = region.view("i2")[: call.rows + 2 * call.width].copy()
    array = (expand_in_jax if isinstance(arrays, Jax) else expand)(sweep, call, inputs)
    length = len(array)
    if arrays.is_writable:
        # An allocator hands out what was freed last, so a result that is never written is not a right one by chance.
        for size in (length, length // 2, length // call.block_len):
            arrays.filled(size, FILLS[int(inputs[0]) % len(FILLS)], arrays.dtype("uint8"))

    returned = sweep.subject(array.reshape(-1, call.row_length))
    is_pair = isinstance(returned, (tuple, list)) and len(returned) == 2
    if not is_pair or not all(isinstance(result, arrays.array_type) for result in returned):
        raise Refusal("failed", f"it returned {describe(returned)}, not two {sweep.framework} arrays: scales and codes")
    scales, codes = sorted(returned, key=count)
    is_packed = call.may_pack and count(codes) == length // 2
    if count(scales) != length // call.block_len or (count(codes) != length and not is_packed):
        raise Refusal(
            "failed",
            f"it returned {count(scales)} scales and {count(codes)} codes for {length} elements, "
            f"which are {length // call.block_len} blocks of {call.block_len}",
        )
    check_dtype("scales", scales, call.scale_dtype)
    check_dtype("codes", codes, call.code_dtype + ("_x2" if is_packed else ""))

    arrays.pin(region)
    arrays.download(codes, region[: count(codes)].reshape(codes.shape))
    arrays.download(scales, region[call.scales_at :][: count(scales)].reshape(scales.shape))
    return is_packed


def expand(sweep: Sweep, call: Call, inputs: Any) -> Any:
    """The flat array of a call, made on the device. Further rows pad it."""
    arrays, np = sweep.arrays, sweep.np
    length = math.ceil(call.rows * call.width / call.unit) * call.unit
    greatest = np.resize(inputs[: call.rows], math.ceil(length / call.width))
    uploaded = arrays.upload(np.concatenate([inputs[call.rows :], greatest]))
    elements = uploaded[: call.width]
    bars = uploaded[call.width : 2 * call.width]
    column = uploaded[2 * call.width :, None]
    where = arrays.torch.where if isinstance(arrays, Torch) else np.where
    return where(bars < (column & MAGNITUDE), elements, column).reshape(-1)[:length].view(sweep.operand_dtype)


def expand_in_jax(sweep: Sweep, call: Call, inputs: Any) -> Any:
    """As `expand`. JAX compiles anew for each shape, so the array has one of only a few lengths."""
    np = sweep.np
    units = math.ceil(call.rows * call.width / call.unit)
    length = min(call.unit << (units - 1).bit_length(), call.capacity)
    parts = np.split(inputs, [call.rows, call.rows + call.width])
    uploaded = sweep.arrays.upload(np.stack([np.resize(part, MOST_SLOTS) for part in parts]))
    return jax_expander(sweep.arrays)(uploaded, call.width, length, sweep.operand_dtype)


@functools.cache
def jax_expander(arrays: Any) -> Any:
    jax = arrays.jax

    def expander(parts: Any, width: Any, length: int, dtype: Any) -> Any:
        row, slot = divmod(jax.numpy.arange(length), width)
        greatest, elements, bars = parts[0, row], parts[1, slot], parts[2, slot]
        return jax.lax.bitcast_convert_type(jax.numpy.where(bars < (greatest & MAGNITUDE), elements, greatest), dtype)

    return jax.jit(expander, static_argnums=(2, 3))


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
