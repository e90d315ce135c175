"""Times ulpsweep beside the copy floor and two baselines, in one run. Prints Markdown tables.

Usage: python scripts/benchmark.py [--program PATH] [SECTION...]

It needs a GPU, PyTorch and nvcc, and no Rust: it takes a built ulpsweep. A sweep's time is the median of 3 runs,
or of as many as the variable REPEATS says.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch

SCRIPTS = Path(__file__).resolve().parent
PATTERNS = 1 << 16
REPEATS = int(os.environ.get("REPEATS", "3"))
PAIR_OPS = (
    "pow,atan2,hypot,logaddexp,fmod,remainder,mod,floor_divide,fmin,fmax,minimum,maximum,copysign,nextafter,fdim,"
    "eq,ne,lt,le,gt,ge,fma"
)
TRUNCATING_MUL = "__ushort_as_bfloat16(__float_as_uint(float(a) * float(b)) >> 16)"


@dataclass
class Run:
    sweeps: list[dict[str, Any]]
    environment: dict[str, Any]
    wall_seconds: float
    peak_mib: float
    report_mb: float


def ulpsweep(program: str, *arguments: str) -> Run:
    """One run, with every compile cache empty."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "report")
        environment = os.environ | {"XDG_CACHE_HOME": scratch, "CUDA_CACHE_PATH": scratch}
        # Linux starts a child's peak at its parent's size, so a small Python measures it, not this one.
        measure = (
            "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[1:]);"
            "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = ["python3", "-c", measure, program, "run", "--json", "--out", str(out), *arguments]
        text, usage = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout.splitlines()
        result = json.loads(text)
        if result["verdict"] not in ("pass", "fail"):
            raise SystemExit(f"ulpsweep did not finish: {[sweep['reason'] for sweep in result['sweeps']]}")
        seconds, peak_kib = map(float, usage.split())
        size = sum(file.stat().st_size for file in out.iterdir())
        return Run(result["sweeps"], result["run"], seconds, peak_kib / 1024, size / 1e6)


def sweep_seconds(
    program: str, *arguments: str, by: tuple[str, str] = ("op", "format")
) -> dict[tuple[str, str], float]:
    """The median time of each sweep, by two of its columns."""
    runs = [ulpsweep(program, *arguments).sweeps for _ in range(REPEATS)]
    return {
        (same[0][by[0]], same[0][by[1]]): statistics.median(sweep["seconds"] for sweep in same)
        for same in zip(*runs, strict=True)
    }


def timed(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


@cache
def copy_floor() -> float:
    """The best time for 8 GiB from the GPU to pinned memory, over several sizes of copy."""

    def best(mib: int) -> float:
        device = torch.randint(256, (mib << 20,), dtype=torch.uint8, device="cuda")
        host = torch.empty_like(device, device="cpu").pin_memory()
        return min(timed(lambda: [host.copy_(device, non_blocking=True) for _ in range(8192 // mib)]) for _ in range(3))

    return min(best(mib) for mib in (16, 256))


@cache
def pytorch_scripts(op: str) -> tuple[float, float]:
    """What one would write without ulpsweep: f16 on the CPU against the GPU, 256 rows at a time.

    The plain script copies the GPU's results back and compares on the CPU; its time is scaled from every eighth
    block. The tuned one reuses one pinned buffer, and compares on the GPU.
    """
    function = getattr(torch, op)
    host = torch.arange(PATTERNS, dtype=torch.int32).to(torch.int16).view(torch.float16)
    device = host.cuda()
    pinned = torch.empty(256, PATTERNS, dtype=torch.float16).pin_memory()

    def block(first: int, tuned: bool) -> int:
        rows = slice(first, first + 256)
        got = function(device[rows, None], device)
        if tuned:
            want = function(host[rows, None], host, out=pinned).cuda()
        else:
            got, want = got.cpu(), function(host[rows, None], host)
        return int(((got.view(torch.int16) != want.view(torch.int16)) & ~(got.isnan() & want.isnan())).sum())

    def seconds(tuned: bool, every: int) -> float:
        block(0, tuned)
        return every * timed(lambda: sum(block(first, tuned) for first in range(0, PATTERNS, 256 * every)))

    return seconds(tuned=False, every=8), seconds(tuned=True, every=1)


def row_at_a_time() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        binary = f"{scratch}/rows"
        subprocess.run(["nvcc", "-O3", "-arch=native", "-o", binary, SCRIPTS / "row_at_a_time.cu"], check=True)
        return float(subprocess.run([binary], stdout=subprocess.PIPE, check=True).stdout)


def table(header: list[str], rows: list[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n", flush=True)


def beside_floor(seconds: float) -> str:
    return f"{seconds:.3f} s ({seconds / copy_floor():.2f}x)"


def op_table(program: str, ops: list[str], with_pytorch: list[str]) -> None:
    seconds = sweep_seconds(program, "--on", "cuda", "--op", ",".join(ops))

    def baselines(op: str) -> list[str]:
        if op not in with_pytorch:
            return ["", ""]
        return [f"{script:.2f} s ({script / seconds[op, 'f16']:.1f}x)" for script in pytorch_scripts(op)]

    rows = [[op, beside_floor(seconds[op, "f16"]), beside_floor(seconds[op, "bf16"]), *baselines(op)] for op in ops]
    scripts = [f"{kind} PyTorch script (of ulpsweep)" for kind in ("plain", "tuned")]
    table(["op", "f16 (of the floor)", "bf16 (of the floor)", *scripts], rows)


def arithmetic(program: str) -> None:
    op_table(program, ["add", "sub", "mul", "div"], with_pytorch=["add", "div"])
    print(f"\nA row at a time, f16 add, scaled from 256 rows: {row_at_a_time():.0f} s")


def pairs(program: str) -> None:
    op_table(program, PAIR_OPS.split(","), with_pytorch=["pow", "atan2", "hypot", "fmod"])


def packed(program: str) -> None:
    seconds = sweep_seconds(program, "--on", "cuda-packed", "--op", "add,div,minimum,le,fma")
    rows = [
        [op, *(beside_floor(seconds[op, fmt]) for fmt in ("f16", "bf16"))]
        for op in dict.fromkeys(op for op, _ in seconds)
    ]
    table(["op on `cuda-packed`", "f16 (of the floor)", "bf16 (of the floor)"], rows)


def conversions(program: str) -> None:
    every = ["--op=convert", "--format=f32", "--on=cuda,cuda-packed"]
    seconds = sweep_seconds(program, *every, "--rounding=nearest,zero,up,down", by=("variant", "subject"))
    seconds |= sweep_seconds(program, *every, "--rounding=nearest,zero", "--saturate", by=("variant", "subject"))
    rows = [
        [
            variant,
            *(beside_floor(seconds[variant, on]) if (variant, on) in seconds else "" for on in ("cuda", "cuda-packed")),
        ]
        for variant in sorted({variant for variant, _ in seconds})
    ]
    table(["from f32", "`cuda` (of the floor)", "`cuda-packed` (of the floor)"], rows)


def own_code(program: str) -> None:
    subjects = [["--on", "cuda"], ["--cuda", "a + b"], ["--python", "torch:add", "--device", "cuda"]]
    times = [sweep_seconds(program, "--op=add", "--format=f16", *subject)["add", "f16"] for subject in subjects]
    rows = [
        [f"`{shlex.join(subject)}`", beside_floor(seconds)] for subject, seconds in zip(subjects, times, strict=True)
    ]
    scripts = zip(("plain", "tuned"), pytorch_scripts("add"), strict=True)
    rows += [[f"the {kind} PyTorch script", beside_floor(seconds)] for kind, seconds in scripts]
    table(["f16 add", "time (of the floor)"], rows)


def whole_runs(program: str) -> None:
    runs = {
        "the quick suite on `cuda`": ulpsweep(program, "--on", "cuda"),
        "a truncating bf16 multiply": ulpsweep(program, "--op", "mul", "--format", "bf16", "--cuda", TRUNCATING_MUL),
    }
    rows = [
        [
            name,
            f"{run.wall_seconds:.2f} s",
            f"{sum(sweep['seconds'] for sweep in run.sweeps):.2f} s",
            f"{run.peak_mib:.0f} MiB",
            f"{sum(sweep['differing'] for sweep in run.sweeps):,}",
            f"{run.report_mb:.2f} MB",
        ]
        for name, run in runs.items()
    ]
    table(["from a cold start", "whole command", "its sweeps", "peak host memory", "differing", "report"], rows)


SECTIONS = {section.__name__: section for section in (arithmetic, pairs, packed, conversions, own_code, whole_runs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/ulpsweep")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section: {', '.join(unknown)}")

    found = ulpsweep(arguments.program, "--on", "cuda", "--op", "neg").environment
    print(f"{found['gpu']}, driver {found['driver']}, NVRTC {found['nvrtc']}, PyTorch {torch.__version__}")
    print(f"{found['cpu']}, {os.cpu_count()} threads; copy floor for 8 GiB: {copy_floor():.3f} s")
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.program)


if __name__ == "__main__":
    main()
