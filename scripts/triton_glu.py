# mypy: disable-error-code="no-untyped-def, untyped-decorator, misc"
"""SwiGLU and GeGLU as people ship them: two Triton kernels inside a `torch.autograd.Function`.

Usage: ulpsweep run --op swiglu --format bf16 --python scripts/triton_glu.py:swiglu --device cuda [--grad a|b]
"""

from typing import Any

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def gate(a, IS_GELU: tl.constexpr):
    return 0.5 * (1 + tl.erf(a * 0.7071067811865476)) if IS_GELU else tl.sigmoid(a)


# A sweep tries many lengths and alignments, and Triton would compile a kernel for each combination.
@triton.jit(do_not_specialize=["a_in", "b_in", "n"])
def forward_kernel(a_in, b_in, out, n, IS_GELU: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(a_in + at, mask=at < n).to(tl.float32)
    b = tl.load(b_in + at, mask=at < n).to(tl.float32)
    tl.store(out + at, a * gate(a, IS_GELU) * b, mask=at < n)


@triton.jit(do_not_specialize=["a_in", "b_in", "n"])
def backward_kernel(a_in, b_in, incoming, by_a, by_b, n, IS_GELU: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(a_in + at, mask=at < n).to(tl.float32)
    b = tl.load(b_in + at, mask=at < n).to(tl.float32)
    gradient = tl.load(incoming + at, mask=at < n).to(tl.float32)
    opened = gate(a, IS_GELU)
    opening = 0.3989422804014327 * tl.exp(-0.5 * a * a) if IS_GELU else opened * (1 - opened)
    tl.store(by_a + at, gradient * (opened + a * opening) * b, mask=at < n)
    tl.store(by_b + at, gradient * a * opened, mask=at < n)


class GatedUnit(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, a: Any, b: Any, is_gelu: bool) -> Any:
        context.save_for_backward(a, b)
        context.is_gelu = is_gelu
        out = torch.empty_like(a)
        forward_kernel[(triton.cdiv(a.numel(), BLOCK),)](a, b, out, a.numel(), is_gelu, BLOCK)
        return out

    @staticmethod
    def backward(context: Any, incoming: Any) -> tuple[Any, Any, None]:
        a, b = context.saved_tensors
        by_a, by_b = torch.empty_like(a), torch.empty_like(b)
        launch = backward_kernel[(triton.cdiv(a.numel(), BLOCK),)]
        launch(a, b, incoming.contiguous(), by_a, by_b, a.numel(), context.is_gelu, BLOCK)
        return by_a, by_b, None


def swiglu(a: Any, b: Any) -> Any:
    return GatedUnit.apply(a, b, False)


def geglu(a: Any, b: Any) -> Any:
    return GatedUnit.apply(a, b, True)
