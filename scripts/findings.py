"""Sweeps the one-operand ops of some libraries, and prints the tables of docs/findings.md.

Usage: python scripts/findings.py OUT [--program PATH] [TABLE...]

It needs a GPU, PyTorch, Triton and JAX. It leaves a suite and a report in OUT for each column of each table. Run again,
it goes on where it stopped.
"""

import argparse
import json
import os
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from findings_subjects import CUDA_OPS, JAX, LIBRARIES, TORCH, Entry

# One row of a report's summary.
Row = dict[str, Any]

ALL_OPS = sorted({*TORCH, *JAX})
# These are predicates, or flat wherever they have a derivative.
FLAT = ["isnan", "isinf", "signbit", "ceil", "floor", "trunc", "rint", "round", "sign"]
SLOPED = [op for op in ALL_OPS if op not in FLAT]
FRAMEWORKS = ["torch-cpu", "torch-cuda", "triton", "jax-cuda"]
DIFFERENTIATING = ["torch-cpu", "torch-cuda", "jax-cuda"]
IN_F32 = ["cuda", "fast-math", "torch-cuda", "triton", "jax-cuda", "glibc"]
# A row of such cells is left out.
UNREMARKABLE = {"", "exact", "1 ULP"}


def failures(row: Row) -> str:
    text = f"**{row['failing']:,}**" if row["failing"] else {"pass": "exact", "within": "1 ULP"}.get(row["status"])
    return (text or row["status"]) + (f" ({row['uneven']:,} uneven)" if row["uneven"] else "")


def greatest_error(row: Row) -> str:
    """A star marks a subject that also gives a wrong NaN or infinity, which has no finite error."""
    if row["status"] == "error":
        return "error"
    error = row["max_ulp"] or 0.5
    text = f"{error:.3f}" if error < 100 else f"{error:.1e}".replace("e+0", "e").replace("e+", "e")
    return text + ("*" if row["nan"] or row["inf"] else "")


@dataclass
class Table:
    libraries: list[str]
    ops: list[str]
    keys: Entry
    cell: Callable[[Row], str]


TABLES = {
    "f16": Table(FRAMEWORKS, ALL_OPS, {"format": "f16"}, failures),
    "bf16": Table(FRAMEWORKS, ALL_OPS, {"format": "bf16"}, failures),
    "f16-gradients": Table(DIFFERENTIATING, SLOPED, {"format": "f16", "grad": "a", "layouts": "whole"}, failures),
    "bf16-gradients": Table(DIFFERENTIATING, SLOPED, {"format": "bf16", "grad": "a", "layouts": "whole"}, failures),
    "f32": Table(IN_F32, sorted(CUDA_OPS), {"format": "f32"}, greatest_error),
}


def column(program: str, out: Path, name: str, library_name: str) -> dict[str, Row]:
    """Sweeps one library for one table, and gives the row of each op."""
    table, library = TABLES[name], LIBRARIES[library_name]
    entries = [library.entry(op) | table.keys for op in table.ops if op in library.subjects]
    lines = (["[[sweep]]", *(f"{key} = {json.dumps(value)}" for key, value in entry.items())] for entry in entries)
    suite = out / f"{name}-{library_name}.toml"
    suite.write_text("\n".join("\n".join(own) for own in lines))
    command = [program, "run", "--json", f"--suite={suite}", "--resume", f"--out={suite.with_suffix('')}"]
    # Each process of JAX would otherwise take most of the GPU's memory, and each of PyTorch all the cores.
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "OMP_NUM_THREADS": "1"}
    printed = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=False).stdout
    return {row["op"]: row for row in json.loads(printed)["sweeps"]}


def show(name: str, columns: list[dict[str, Row]]) -> None:
    table = TABLES[name]
    titles = [name.replace("-", " "), *(LIBRARIES[library].title for library in table.libraries)]
    print(f"\n| {' | '.join(titles)} |\n|{' --- |' * len(titles)}")
    for op in table.ops:
        cells = [table.cell(rows[op]) if op in rows else "" for rows in columns]
        if not set(cells) <= UNREMARKABLE:
            print(f"| {op} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; default: all")
    parser.add_argument("--program", default="ulpsweep")
    arguments = parser.parse_intermixed_args()
    names = arguments.tables or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"unknown table: {', '.join(unknown)}")
    arguments.out.mkdir(parents=True, exist_ok=True)

    with ThreadPoolExecutor(len(TABLES) * len(LIBRARIES)) as pool:
        started = {
            name: [pool.submit(column, arguments.program, arguments.out, name, own) for own in TABLES[name].libraries]
            for name in names
        }
        for name, columns in started.items():
            show(name, [own.result() for own in columns])


if __name__ == "__main__":
    main()
