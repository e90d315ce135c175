# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""A softmax and an RMSNorm in Triton, for rows of any length. Each has a twin with a usual mistake in it."""

import functools
from typing import Any

import torch
import triton.language as tl

from triton_recipes import for_any_layout

BLOCK = 256


@for_any_layout
def softmax_kernel(x_in, out, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * n + tl.arange(0, BLOCK)
    # The twin fills the end of a block with zeros, whose exponentials are then counted.
    padding = 0.0 if FAULT else -float("inf")
    greatest = tl.full([BLOCK], -float("inf"), tl.float32)
    for start in range(0, n, BLOCK):
        x = tl.load(x_in + row + start, mask=start + tl.arange(0, BLOCK) < n, other=padding).to(tl.float32)
        greatest = tl.maximum(greatest, x)
    shift = tl.max(greatest)
    totals = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        x = tl.load(x_in + row + start, mask=start + tl.arange(0, BLOCK) < n, other=padding).to(tl.float32)
        totals += tl.exp(x - shift)
    total = tl.sum(totals)
    for start in range(0, n, BLOCK):
        is_inside = start + tl.arange(0, BLOCK) < n
        x = tl.load(x_in + row + start, mask=is_inside).to(tl.float32)
        tl.store(out + row + start, tl.exp(x - shift) / total, mask=is_inside)


@for_any_layout
def rms_norm_kernel(x_in, out, n, FAULT: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64) * n + tl.arange(0, BLOCK)
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        x = tl.load(x_in + row + start, mask=start + tl.arange(0, BLOCK) < n, other=0.0)
        # The twin squares before it widens.
        squares += (x * x).to(tl.float32) if FAULT else x.to(tl.float32) * x.to(tl.float32)
    factor = tl.rsqrt(tl.sum(squares) / n + 1e-5)
    for start in range(0, n, BLOCK):
        is_inside = start + tl.arange(0, BLOCK) < n
        x = tl.load(x_in + row + start, mask=is_inside).to(tl.float32)
        tl.store(out + row + start, x * factor, mask=is_inside)


def launch(kernel: Any, fault: bool, x: torch.Tensor, out: torch.Tensor) -> None:
    kernel[(len(x),)](x, out, x.shape[1], fault, BLOCK)


softmax = functools.partial(launch, softmax_kernel, False)
faulty_softmax = functools.partial(launch, softmax_kernel, True)
rms_norm = functools.partial(launch, rms_norm_kernel, False)
faulty_rms_norm = functools.partial(launch, rms_norm_kernel, True)
