"""Times Python's `verify` beside what one would write without it. It is a section of `benchmark.py`."""

import functools
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import gelu

import ulpsweep
from benchmark_peers import script_seconds

ACTIVATIONS = Path(__file__).with_name("benchmark_activations.py")


def second_call_seconds(work: Callable[[], object]) -> float:
    work()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def verify_seconds(subject: Any, op: str, format: str, **options: Any) -> float:
    return second_call_seconds(lambda: ulpsweep.verify(subject, op, format, "cuda", **options))


def close_on_every_finite_value() -> None:
    x = torch.arange(1 << 16, device="cuda").to(torch.int16).view(torch.bfloat16)
    x = x[x.abs() < 1e37]
    torch.testing.assert_close(gelu(x), gelu(x.double()).to(x.dtype))


def own_calls_seconds() -> float:
    """The time of the calls of gelu that the default layouts make, with nothing around them."""
    operands = []

    def recording(x: Any) -> Any:
        operands.append(x)
        return gelu(x)

    ulpsweep.verify(recording, "gelu", "bf16", "cuda", isolate=False)
    return second_call_seconds(lambda: list(map(gelu, operands)))


def pytest_seconds(tests: str) -> float:
    """The second run finds its kernels in Triton's cache."""
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"{ACTIVATIONS}::{tests}"]

    def run() -> None:
        ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if ran.returncode:
            raise SystemExit(f"a check has failed:\n{ran.stdout}")

    return second_call_seconds(run)


def rows() -> list[list[str]]:
    of_gelu = functools.partial(verify_seconds, gelu, "gelu", "bf16")
    close = f"`assert_close`: {second_call_seconds(close_on_every_finite_value):.4f} s"
    of_add = verify_seconds(torch.add, "add", "f16", layouts="whole")
    return [
        ['PyTorch\'s bf16 gelu, `layouts="whole"`', f"{of_gelu(layouts='whole'):.3f} s", close],
        ['the same with `preset="ml"`', f"{of_gelu(preset='ml'):.3f} s", close],
        ["the same with the default layouts", f"{of_gelu():.3f} s", f"its calls alone: {own_calls_seconds():.3f} s"],
        [
            'PyTorch\'s f16 add, all pairs, `layouts="whole"`',
            f"{of_add:.3f} s",
            f"the script: {script_seconds(torch.add, torch.float16, 2):.3f} s",
        ],
        [
            "twenty Triton activations under the preset, as a whole pytest run",
            f"{pytest_seconds('test_by_ulpsweep'):.1f} s",
            f"`assert_close`: {pytest_seconds('test_by_assert_close'):.1f} s",
        ],
    ]
