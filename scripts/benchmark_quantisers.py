"""The block quantisers that `benchmark.py` times: torchao's, and some copies with a fault."""

from typing import Any

import torch
from torchao.prototype.mx_formats.mx_tensor import ScaleCalculationMode, to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize


def to_fp8(x: Any) -> Any:
    return to_mx(x, torch.float8_e4m3fn, 32, ScaleCalculationMode.FLOOR)


def to_fp4(x: Any) -> Any:
    return to_mx(x, torch.float4_e2m1fn_x2, 32, ScaleCalculationMode.FLOOR)


def to_nvfp4(x: Any) -> Any:
    return nvfp4_quantize(x)


def without_minus_zero(x: Any) -> Any:
    scales, codes = to_fp4(x)
    low, high = codes & 0x0F, codes & 0xF0
    return scales, low * (low != 0x08) | high * (high != 0x80)


def swapped(x: Any) -> Any:
    scales, codes = to_fp4(x)
    return scales, codes << 4 | codes >> 4


def negated(x: Any) -> Any:
    return to_fp4(-x)
