"""A PyTorch script that checks in f64 the very products and heads that ulpsweep tries, as a peer in `benchmark.py`."""

from collections.abc import Callable
from typing import Any

import torch

import ulpsweep
from benchmark_verify import second_call_seconds

Function = Callable[..., Any]
# Nearly all results come in calls of this size.
GRID_ELEMENTS = 1 << 24


def calls_of_a_sweep(subject: Function, **options: Any) -> list[list[Any]]:
    """The operands that a default sweep gives its subject, on the GPU."""
    calls = []

    def recording(*operands: Any) -> Any:
        calls.append([own.clone() for own in operands])
        return subject(*operands)

    ulpsweep.verify(recording, device="cuda", framework="torch", isolate=False, **options)
    return calls


def failures_among(got: Any, want: Any) -> Any:
    """The tolerance is a guess."""
    return (~torch.isclose(got, want.to(got.dtype), rtol=1e-2, atol=1e-3, equal_nan=True)).sum()


def script_seconds(subject: Function, in_f64: Function, calls: list[list[Any]]) -> float:
    """The script has its operands ready, and keeps only a count. Its comparison of the largest calls is compiled."""
    compiled = torch.compile(failures_among, dynamic=False)

    def count_failures() -> int:
        failures = torch.zeros([], dtype=torch.int64, device="cuda")
        for operands in calls:
            got = subject(*operands)
            compare = compiled if got.numel() == GRID_ELEMENTS else failures_among
            failures += compare(got, in_f64(*(own.double() for own in operands)))
        return int(failures)

    return second_call_seconds(count_failures)
