"""PyTorch's matrix products and attention, as subjects for `findings_products.py` and `benchmark.py`."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


@contextlib.contextmanager
def switched(**switches: bool) -> Iterator[None]:
    """Sets some of `torch.backends.cuda.matmul` for one call, since several subjects share a process."""
    settings = torch.backends.cuda.matmul
    before = {name: getattr(settings, name) for name in switches}
    try:
        for name, value in switches.items():
            setattr(settings, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(settings, name, value)


def matmul(a: Any, b: Any) -> Any:
    return a @ b


def matmul_with_f32_reduction(a: Any, b: Any) -> Any:
    with switched(allow_fp16_reduced_precision_reduction=False, allow_bf16_reduced_precision_reduction=False):
        return a @ b


def matmul_with_f16_accumulation(a: Any, b: Any) -> Any:
    with switched(allow_fp16_accumulation=True):
        return a @ b


def matmul_with_tf32(a: Any, b: Any) -> Any:
    with switched(allow_tf32=True):
        return a @ b


def scaled_mm(a: Any, b: Any, use_fast_accum: bool = False) -> Any:
    one = torch.ones([], device=a.device)
    by_columns = b.t().contiguous().t()
    return torch._scaled_mm(a, by_columns, one, one, out_dtype=torch.bfloat16, use_fast_accum=use_fast_accum)


def scaled_mm_with_fast_accum(a: Any, b: Any) -> Any:
    return scaled_mm(a, b, use_fast_accum=True)


def int_mm(a: Any, b: Any) -> Any:
    return torch._int_mm(a, b.t().contiguous().t())


def attention_by(backend: SDPBackend, is_causal: bool) -> Any:
    def attention(q: Any, k: Any, v: Any, scale: float) -> Any:
        with sdpa_kernel(backend):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, scale=scale, is_causal=is_causal)

    return attention


flash_attention = attention_by(SDPBackend.FLASH_ATTENTION, False)
flash_causal_attention = attention_by(SDPBackend.FLASH_ATTENTION, True)
efficient_attention = attention_by(SDPBackend.EFFICIENT_ATTENTION, False)
efficient_causal_attention = attention_by(SDPBackend.EFFICIENT_ATTENTION, True)
cudnn_attention = attention_by(SDPBackend.CUDNN_ATTENTION, False)
cudnn_causal_attention = attention_by(SDPBackend.CUDNN_ATTENTION, True)
math_attention = attention_by(SDPBackend.MATH, False)
math_causal_attention = attention_by(SDPBackend.MATH, True)
