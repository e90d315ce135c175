"""What `benchmark.py` times ulpsweep against: a PyTorch script on the GPU, and MPFR."""

import time
from collections.abc import Callable
from typing import Any

import gmpy2
import torch

PATTERNS = 1 << 16
SCRIPT_BLOCKS = 64
# It is a prime, so the slice has 65,552 inputs from all over each binade.
MPFR_STRIDE = 65_521


def script_seconds(function: Callable[..., Any], dtype: torch.dtype) -> float:
    """What one would write without ulpsweep. Its reference is not correctly rounded, and it keeps no rows.

    The subject runs eagerly, and the reference and the comparison are compiled into one kernel.
    """
    integer = torch.int16 if dtype.itemsize == 2 else torch.int32
    block = 2**32 // SCRIPT_BLOCKS
    halves = torch.arange(PATTERNS, dtype=torch.int32, device="cuda").to(torch.int16).view(dtype)

    def operands(number: int) -> list[torch.Tensor]:
        if dtype.itemsize == 2:
            return [halves[:, None].chunk(SCRIPT_BLOCKS)[number], halves]
        first = number * block - 2**31
        return [torch.arange(first, first + block, dtype=integer, device="cuda").view(dtype)]

    # It compares bits, since the compiler would drop the rounding from a comparison of floats.
    def differences(got: torch.Tensor, *some: torch.Tensor) -> torch.Tensor:
        want = function(*(operand.double() for operand in some)).to(dtype)
        return ((got.view(integer) != want.view(integer)) & ~(got.isnan() & want.isnan())).sum()

    compiled = torch.compile(differences, dynamic=False)

    def once() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        differing = torch.zeros((), dtype=torch.int64, device="cuda")
        for some in map(operands, range(SCRIPT_BLOCKS)):
            differing += compiled(function(*some), *some)
        int(differing)
        return time.perf_counter() - start

    seconds = min(once() for _ in range(4))
    # PyTorch stops compiling a function once it has done so for eight different cases.
    torch.compiler.reset()
    torch.cuda.empty_cache()
    return seconds


def mpfr_seconds(op: str) -> float:
    """The time that one thread of MPFR would take for all f32 inputs, from an evenly spaced slice of them."""
    bits = torch.arange(-(2**31), 2**31, MPFR_STRIDE).to(torch.int32)
    with gmpy2.ieee(32):
        inputs = [gmpy2.mpfr(value) for value in bits.view(torch.float32).tolist()]

        def seconds(function: Callable[[Any], object]) -> float:
            start = time.perf_counter()
            for value in inputs:
                function(value)
            return time.perf_counter() - start

        # Python's own share is what it takes to call a function that has nothing to work out.
        return (seconds(getattr(gmpy2, op)) - seconds(abs)) * MPFR_STRIDE
