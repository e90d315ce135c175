"""A PyTorch script that checks in f64 the very rows that ulpsweep tries. It is a peer in `benchmark.py`."""

from typing import Any

import torch

import row_subjects
import ulpsweep
from benchmark_verify import second_call_seconds


def calls_of_a_sweep() -> list[Any]:
    """The arrays that a default sweep of one operand in f16 gives its subject, on the GPU."""
    calls = []

    def recording(x: Any) -> Any:
        calls.append(x.clone())
        return x.sum(-1)

    ulpsweep.verify(recording, "sum", "f16", "cuda", framework="torch", isolate=False)
    return calls


def script_seconds(op: str, calls: list[Any]) -> float:
    """The script has its rows ready, guesses its tolerance, and keeps only a count."""
    function = getattr(row_subjects, f"torch_{op}")

    def count_failures() -> int:
        failures = torch.zeros([], dtype=torch.int64, device="cuda")
        for x in calls:
            want = function(x.double()).to(x.dtype)
            failures += (~torch.isclose(function(x), want, rtol=1e-3, atol=1e-5, equal_nan=True)).sum()
        return int(failures)

    return second_call_seconds(count_failures)
