"""Sweeps the matrix products and the attention of some libraries on a GPU, and prints their table for docs/findings.md.

Usage: python scripts/findings_products.py [--program PATH] GROUP...

Each failure is confirmed without ulpsweep's judge: the arrays of its worst input are saved, and the library's result on
them is printed beside that of PyTorch in f64.
"""

import argparse
import importlib
import json
import re
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
import torch

HERE = Path(__file__).resolve().parent
DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "e4m3": torch.float8_e4m3fn}
# One entry of a suite, or one row of a report's table.
Row = dict[str, Any]

SAVING_SUBJECT = """
import numpy

def save(*operands):
    numpy.savez({path!r}, *[own.view(f"i{{own.itemsize}}") for own in operands])
"""
FP8 = {"op": "matmul", "format": "e4m3", "to": "bf16", "multiple_of": 16}
FUSED = {"define": "gelu(alpha * dot(a, b) + c)", "param": "alpha=0.5"}


def attention(backend: str, **options: str) -> dict[str, Row]:
    return {f"product_subjects.py:{backend}_{op}": {"op": op, **options} for op in ["attention", "causal_attention"]}


GROUPS: dict[str, dict[str, Row]] = {
    "torch": {
        "product_subjects.py:matmul": {"op": "matmul", "format": ["f16", "bf16", "f32"]},
        "product_subjects.py:matmul_with_f32_reduction": {"op": "matmul"},
        "product_subjects.py:matmul_with_f16_accumulation": {"op": "matmul", "format": "f16"},
        "product_subjects.py:matmul_with_tf32": {"op": "matmul", "format": "f32"},
        "product_subjects.py:scaled_mm": FP8,
        "product_subjects.py:scaled_mm_with_fast_accum": FP8,
        "product_subjects.py:int_mm": {"op": "matmul", "format": "i8", "multiple_of": 32},
    },
    "triton": {"triton_matmul.py:matmul": {"op": "matmul"}, "triton_matmul.py:bias_gelu": FUSED},
    **{backend: attention(backend) for backend in ["flash", "efficient", "math"]},
    # cuDNN refuses a single key.
    "cudnn": attention("cudnn", lengths="2..513,1023..1025,2047..2049,4095..4097"),
}


def saved_operands(program: str, sweep: Row, mismatch: Row, scratch: Path) -> list[torch.Tensor]:
    """The arrays of the call that has an input."""
    (scratch / "saving.py").write_text(SAVING_SUBJECT.format(path=str(scratch / "operands.npz")))
    options = shlex.split(re.sub(r" --(python|device) \S+", "", sweep["replay"]))[1:]
    subject = f"--python={scratch}/saving.py:save"
    subprocess.run([program, *options, str(mismatch["input"]), subject], capture_output=True, check=False)
    with np.load(scratch / "operands.npz") as saved:
        return [torch.from_numpy(bits).view(DTYPES[sweep["format"]]).cuda() for bits in saved.values()]


def confirmed(sweep: Row, mismatch: Row, operands: list[torch.Tensor]) -> str:
    module, name = re.findall(r"(\w+)\.py:(\w+)", sweep["subject"])[0]
    function = getattr(importlib.import_module(module), name)
    place = {word: int(number) for word, number in re.findall(r"(row|column|query|head) (\d+)", mismatch["detail"])}
    wide = [own.double() for own in operands]
    if sweep["module"] == "attention":
        scale = operands[0].shape[-1] ** -0.5
        q, k, v = (own.flatten(0, 1)[place["head"]] for own in wide)
        seen = place["query"] + 1 if sweep["op"] == "causal_attention" else len(k)
        want = (torch.softmax(scale * (k[:seen] * q[place["query"]]).sum(-1), 0) @ v[:seen])[place["column"]]
        got = function(*operands, scale).flatten(0, 1)[place["head"], place["query"], place["column"]]
    else:
        # A tile of every pair is saved one band of rows at a time.
        element = (place["row"] % len(wide[0]), place["column"])
        want = (wide[0][element[0]] * wide[1][:, element[1]]).sum()
        if sweep["op"] == "defined":
            x = 0.5 * want + wide[2][element]
            want = x * torch.special.erfc(-x * 0.5**0.5) / 2
        out = [operands[0].new_empty(len(wide[0]), wide[1].shape[1])] if module == "triton_matmul" else []
        returned = function(*operands, *out)
        got = (out[0] if out else returned)[element]
    where = f"a = {mismatch['a']:g}, b = {mismatch['b']:g}, length {mismatch['c']:g}, {mismatch['detail']}"
    return f"{mismatch['class']}: {where}: got {got.item():.6g}, and in f64 {want.item():.6g}"


def suite_of(group: dict[str, Row]) -> str:
    entries = [{**entry, "python": f"{HERE}/{subject}", "device": "cuda"} for subject, entry in group.items()]
    return "".join("[[sweep]]\n" + "".join(f"{key} = {json.dumps(own[key])}\n" for key in own) for own in entries)


def show(group: dict[str, Row], program: str, scratch: Path) -> None:
    (scratch / "suite.toml").write_text(suite_of(group))
    command = [program, "run", "--json", f"--out={scratch}/report", f"--suite={scratch}/suite.toml"]
    sweeps = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["sweeps"]
    mismatches = pq.read_table(scratch / "report/mismatches.parquet").to_pylist()
    for sweep in sweeps:
        outcome = f"{sweep['failing']:,} of {sweep['inputs']:,} fail" if sweep["failing"] else sweep["status"]
        said = sweep["reason"] or sweep["diagnosis"] or sweep["accumulation"]
        print(f"| {sweep['subject']} | {sweep['format']} | {outcome} | {sweep['seconds']:.1f} s | {said} |", flush=True)
        own = [row for row in mismatches if row["sweep"] == sweep["sweep"] and row["class"] != "within"]
        for kind in sorted({row["class"] for row in own}):
            # The shortest length makes the plainest example.
            worst = max((row for row in own if row["class"] == kind), key=lambda row: (-row["c"], row["steps"]))
            operands = saved_operands(program, sweep, worst, scratch)
            print(f"    {sweep[kind]:,} {confirmed(sweep, worst, operands)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/ulpsweep")
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    arguments = parser.parse_args()
    for name in arguments.groups:
        with tempfile.TemporaryDirectory() as scratch:
            show(GROUPS[name], arguments.program, Path(scratch))


if __name__ == "__main__":
    main()
