"""Sweeps the row ops of some libraries, and prints their table for docs/findings.md.

Usage: python scripts/findings_rows.py [--program PATH] LIBRARY...

Each failure is confirmed without ulpsweep: its worst rows are written out, and the library's results are printed beside
those of PyTorch in f64 on the CPU.
"""

import argparse
import importlib
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import torch

import row_subjects

HERE = Path(__file__).resolve().parent
ALL_OPS = [name.removeprefix("torch_") for name in vars(row_subjects) if name.startswith("torch_")]
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16}
# One row of a report's table.
Row = dict[str, Any]


@dataclass
class Library:
    module: str
    # The name of an op's function, with a place for the op's.
    function: str
    device: str
    ops: list[str]
    options: tuple[str, ...] = ()


LIBRARIES = {
    "torch-cpu": Library("row_subjects", "torch_{op}", "cpu", ALL_OPS),
    "torch-cuda": Library("row_subjects", "torch_{op}", "cuda", ALL_OPS),
    "triton": Library("triton_rows", "{op}", "cuda", ["softmax", "rms_norm"]),
    # JAX compiles for each shape.
    "jax-cuda": Library("jax_rows", "{op}", "cuda", ["softmax", "rms_norm"], ("--lengths=1..5,33,128,768,4097,32000",)),
}


def written_out(mismatch: Row, dtype: torch.dtype) -> torch.Tensor:
    """An array of the shape that failed, whose every row is the one that failed. That row must have two values."""
    a, b, detail = mismatch["a"], mismatch["b"], mismatch["detail"]
    row = torch.full([int(mismatch["c"])], b, dtype=dtype)
    if found := re.search(r"a in column (\d+)", detail):
        row[int(found[1])] = a
    elif found := re.search(r"(\d+) of ([ab]), and then", detail):
        row[slice(int(found[1])) if found[2] == "a" else slice(int(found[1]), None)] = a
    return row.repeat(int(re.findall(r"row \d+ of (\d+)", detail)[0]), 1)


def called(library: Library, op: str, x: torch.Tensor) -> torch.Tensor:
    function = getattr(importlib.import_module(library.module), library.function.format(op=op))
    x = x.to(library.device)
    if library.module == "jax_rows":
        return torch.from_dlpack(function(importlib.import_module("jax.dlpack").from_dlpack(x)))
    if library.module == "triton_rows":
        function(x, out := torch.empty_like(x))
        return out
    return function(x)


def confirmed(library: Library, mismatch: Row) -> str:
    x = written_out(mismatch, DTYPES[mismatch["format"]])
    column = int([*re.findall(r"^column (\d+)", mismatch["detail"]), 0][0])
    results = [called(library, mismatch["op"], x), getattr(row_subjects, f"torch_{mismatch['op']}")(x[:1].double())]
    got, want = (own[0].reshape(-1)[column].item() for own in results)
    row = f"a = {mismatch['a']:g}, b = {mismatch['b']:g}, n = {x.shape[1]}, {mismatch['detail']}"
    return f"{mismatch['class']}: {row}: got {got:.6g}, and in f64 {want:.6g}"


def show(name: str, library: Library, program: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        subject = f"--python={HERE / library.module}.py:{library.function}"
        options = [f"--op={','.join(library.ops)}", subject, f"--device={library.device}", *library.options]
        command = [program, "run", "--json", f"--out={scratch}/report", *options]
        sweeps = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["sweeps"]
        mismatches = pq.read_table(f"{scratch}/report/mismatches.parquet").to_pylist()
    for sweep in sweeps:
        outcome = f"{sweep['failing']:,} of {sweep['inputs']:,} fail" if sweep["failing"] else sweep["status"]
        cells = [name, sweep["op"], sweep["format"], outcome, f"{sweep['seconds']:.1f} s"]
        print(f"| {' | '.join(cells)} | {sweep['diagnosis']}{sweep['reason']} |", flush=True)
        own = [row for row in mismatches if row["sweep"] == sweep["sweep"] and "ordinary" not in row["detail"]]
        for kind in sorted({row["class"] for row in own} - {"within"}):
            worst = max((row for row in own if row["class"] == kind), key=lambda row: (row["steps"], -row["c"]))
            print(f"    {confirmed(library, worst)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/ulpsweep")
    parser.add_argument("libraries", nargs="+", choices=LIBRARIES)
    arguments = parser.parse_args()
    for name in arguments.libraries:
        show(name, LIBRARIES[name], arguments.program)


if __name__ == "__main__":
    main()
