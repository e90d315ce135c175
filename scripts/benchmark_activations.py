# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Twenty checks of Triton activations, written in two ways. `benchmark.py` times pytest on each way."""

from collections.abc import Callable
from typing import Any

import pytest
import torch
import triton
import triton.language as tl
from torch.nn import functional
from triton.language.extra import libdevice

BLOCK = 1024
OPS = ["gelu", "silu", "sigmoid", "tanh", "mish", "softplus", "elu", "relu", "leaky_relu", "hardswish"]
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16}


@triton.jit
def softplus(x):
    return tl.where(x > 20, x, libdevice.log1p(tl.exp(x)))


@triton.jit
def kernel(a, out, n, OP: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(a + at, mask=at < n).to(tl.float32)
    if OP == "gelu":
        y = 0.5 * x * (1 + tl.erf(x * 0.7071067811865476))
    elif OP == "silu":
        y = x * tl.sigmoid(x)
    elif OP == "sigmoid":
        y = tl.sigmoid(x)
    elif OP == "tanh":
        y = libdevice.tanh(x)
    elif OP == "mish":
        y = x * libdevice.tanh(softplus(x))
    elif OP == "softplus":
        y = softplus(x)
    elif OP == "elu":
        y = tl.where(x > 0, x, libdevice.expm1(x))
    elif OP == "relu":
        y = tl.maximum(x, 0)
    elif OP == "leaky_relu":
        y = tl.where(x > 0, x, 0.01 * x)
    else:
        y = x * (tl.clamp(x + 3, 0, 6) / 6)
    tl.store(out + at, y, mask=at < n)


def activation(op: str) -> Callable[[Any], Any]:
    def launch(a: Any) -> Any:
        out = torch.empty_like(a)
        kernel[(triton.cdiv(len(a), BLOCK),)](a, out, len(a), op, BLOCK)
        return out

    return launch


@pytest.mark.parametrize("format", DTYPES)
@pytest.mark.parametrize("op", OPS)
def test_by_ulpsweep(op: str, format: str) -> None:
    import ulpsweep

    ulpsweep.verify(activation(op), op, format, "cuda", preset="ml").assert_ok()


@pytest.mark.parametrize("format", DTYPES)
@pytest.mark.parametrize("op", OPS)
def test_by_assert_close(op: str, format: str) -> None:
    x = torch.arange(1 << 16, device="cuda").to(torch.int16).view(DTYPES[format])
    x = x[x.isfinite()]
    torch.testing.assert_close(activation(op)(x), getattr(functional, op)(x.double()).to(x.dtype))
