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
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "e4m3": torch.float8_e4m3fn}
# The integers that have these many bytes.
INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32}


def script_seconds(
    function: Callable[..., Any], dtype: torch.dtype, arity: int, to: torch.dtype | None = None, passes: int = 4
) -> float:
    """What one would write without ulpsweep. Its reference is not correctly rounded, and it keeps no rows.

    The subject runs eagerly, and the reference and the comparison are compiled into one kernel.
    """
    to = to or dtype
    integer = INTEGERS[to.itemsize]
    block = 2**32 // SCRIPT_BLOCKS
    # In f32, each of several operands takes 65,536 values from all over its range.
    codes = torch.arange(PATTERNS, device="cuda") * (1 if dtype.itemsize == 2 else PATTERNS + 1)
    values = codes.to(INTEGERS[dtype.itemsize]).view(dtype)
    rows = [values[:, None], values[torch.randperm(PATTERNS), None]][: arity - 1]

    def operands(number: int) -> list[torch.Tensor]:
        if arity > 1:
            return [*(own.chunk(SCRIPT_BLOCKS)[number] for own in rows), values]
        first = number * block - 2**31
        return [torch.arange(first, first + block, dtype=torch.int32, device="cuda").view(dtype)]

    # It compares bits, since the compiler would drop the rounding from a comparison of floats.
    def differences(got: torch.Tensor, *some: torch.Tensor) -> torch.Tensor:
        exact = function(*(operand.double() for operand in some))
        # Triton has no conversion from f64 to fp8.
        want = (exact if to.itemsize > 1 else exact.float()).to(to)
        return ((got.view(integer) != want.view(integer)) & ~(got.float().isnan() & want.float().isnan())).sum()

    compiled = torch.compile(differences, dynamic=False)

    def once() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        differing = torch.zeros((), dtype=torch.int64, device="cuda")
        for some in map(operands, range(SCRIPT_BLOCKS)):
            differing += compiled(function(*some).to(to), *some)
        int(differing)
        return time.perf_counter() - start

    seconds = min(once() for _ in range(passes))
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
