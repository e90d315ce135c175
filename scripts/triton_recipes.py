# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""The elementwise kernels of an LLM library, in Triton. docs/recipes.md has the command that verifies each.

Each function has a twin with a usual mistake in it, such as `faulty_rope`, which must fail the same command.
"""

import functools
import itertools
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

BLOCK = 1024
SEEDS = itertools.count()


def launch(kernel: Any, *arguments: Any, n: int, fault: bool) -> None:
    kernel[(triton.cdiv(n, BLOCK),)](*arguments, n, fault, BLOCK)


def for_any_layout(kernel: Any) -> Any:
    """A sweep tries many lengths and alignments, and Triton would compile a kernel for each combination."""
    names = kernel.__code__.co_varnames[: kernel.__code__.co_argcount]
    return triton.jit(kernel, do_not_specialize=[name for name in names if name.islower()])


@triton.jit
def load(array, at, n):
    return tl.load(array + at, mask=at < n).to(tl.float32)


@for_any_layout
def rope_kernel(x_in, y_in, cos_in, sin_in, x_out, y_out, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x, y = load(x_in, at, n), load(y_in, at, n)
    cos, sin = load(cos_in, at, n), load(sin_in, at, n)
    rotated_x = x * cos - y * sin
    if FAULT:
        # The first half has already been replaced.
        x = rotated_x
    tl.store(x_out + at, rotated_x, mask=at < n)
    tl.store(y_out + at, y * cos + x * sin, mask=at < n)


def rope(x: Any, y: Any, cos: Any, sin: Any, fault: bool = False) -> tuple[Any, Any]:
    results = torch.empty_like(x), torch.empty_like(y)
    launch(rope_kernel, x, y, cos, sin, *results, n=x.numel(), fault=fault)
    return results


@for_any_layout
def adamw_kernel(p_io, g_in, m_io, v_io, lr, beta1, beta2, eps, decay, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = load(g_in, at, n)
    square = g * g
    if FAULT:
        square = square.to(tl.bfloat16).to(tl.float32)
    m = beta1 * load(m_io, at, n) + (1 - beta1) * g
    v = beta2 * load(v_io, at, n) + (1 - beta2) * square
    p = load(p_io, at, n) * (1 - lr * decay) - lr * m / (tl.sqrt_rn(v) + eps)
    tl.store(p_io + at, p, mask=at < n)
    tl.store(m_io + at, m, mask=at < n)
    tl.store(v_io + at, v, mask=at < n)


def adamw(
    p: Any, g: Any, m: Any, v: Any, lr: float, beta1: float, beta2: float, eps: float, decay: float, fault: bool = False
) -> None:
    """It works in place."""
    launch(adamw_kernel, p, g, m, v, lr, beta1, beta2, eps, decay, n=p.numel(), fault=fault)


@for_any_layout
def soft_cap_kernel(x_in, out, cap, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    z = load(x_in, at, n) / cap
    # The faulty form overflows to NaN for large logits.
    tanh = (tl.exp(2 * z) - 1) / (tl.exp(2 * z) + 1) if FAULT else libdevice.tanh(z)
    tl.store(out + at, cap * tanh, mask=at < n)


def soft_cap(x: Any, cap: float, fault: bool = False) -> Any:
    out = torch.empty_like(x)
    launch(soft_cap_kernel, x, out, float(cap), n=x.numel(), fault=fault)
    return out


@for_any_layout
def int8_kernel(q_in, scale_in, out, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    q = load(q_in, at, n)
    if FAULT:
        q = tl.maximum(q, -127)
    tl.store(out + at, q * load(scale_in, at, n), mask=at < n)


def dequantise_int8(q: Any, scale: Any, fault: bool = False) -> Any:
    out = torch.empty_like(scale)
    launch(int8_kernel, q, scale, out, n=q.numel(), fault=fault)
    return out


@for_any_layout
def int4_kernel(packed_in, scale_in, low_out, high_out, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    packed = tl.load(packed_in + at, mask=at < n)
    if FAULT:
        # A signed byte brings its sign into the high half.
        packed = packed.to(tl.int8, bitcast=True)
    scale = load(scale_in, at, n)
    tl.store(low_out + at, ((packed & 15).to(tl.float32) - 8) * scale, mask=at < n)
    tl.store(high_out + at, ((packed >> 4).to(tl.float32) - 8) * scale, mask=at < n)


def dequantise_int4(packed: Any, scale: Any, fault: bool = False) -> tuple[Any, Any]:
    results = torch.empty_like(scale), torch.empty_like(scale)
    launch(int4_kernel, packed, scale, *results, n=packed.numel(), fault=fault)
    return results


@for_any_layout
def stochastic_kernel(x_in, out, seed, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = load(x_in, at, n)
    noise = tl.randint(seed, at).to(tl.uint32) & (0x7FFF if FAULT else 0xFFFF)
    bits = (x.to(tl.uint32, bitcast=True) + noise) >> 16
    tl.store(out + at, tl.where(x == x, bits, 0x7FC0).to(tl.uint16).to(tl.bfloat16, bitcast=True), mask=at < n)


def round_stochastically(x: Any, fault: bool = False) -> Any:
    out = torch.empty_like(x, dtype=torch.bfloat16)
    launch(stochastic_kernel, x, out, next(SEEDS), n=x.numel(), fault=fault)
    return out


@for_any_layout
def silu_and_mul_kernel(both_in, out, d, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    first = both_in + at // d * 2 * d + at % d
    gate = tl.load(first, mask=at < n).to(tl.float32)
    up = tl.load(first + d, mask=at < n).to(tl.float32)
    if FAULT:
        gate, up = up, gate
    tl.store(out + at, gate * tl.sigmoid(gate) * up, mask=at < n)


def silu_and_mul(both: Any, fault: bool = False) -> Any:
    """It takes one tensor of `[tokens, 2d]`, and gives `[tokens, d]`."""
    out = both.new_empty(both.shape[0], both.shape[1] // 2)
    launch(silu_and_mul_kernel, both, out, out.shape[1], n=out.numel(), fault=fault)
    return out


def gated(gate: Any, up: Any, fault: bool = False) -> Any:
    """`silu_and_mul`, as a sweep with `--shape` calls it."""
    return silu_and_mul(torch.cat([gate, up], -1), fault)


def __getattr__(name: str) -> Any:
    """`faulty_rope` is `rope` with its fault planted, and so on."""
    if name.removeprefix("faulty_") not in globals():
        raise AttributeError(name)
    return functools.partial(globals()[name.removeprefix("faulty_")], fault=True)
