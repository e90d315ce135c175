"""Sweeps each one-operand op that PyTorch, Triton and JAX have, and prints the tables of docs/findings.md.

Usage: python scripts/framework_findings.py OUT [--program PATH] [SUBJECT...]

It leaves a suite and a report in OUT for each subject. Run again, it goes on where it stopped.
"""

import argparse
import importlib.metadata
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve()
COMMON = """abs sqrt ceil floor trunc exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
asinh acosh atanh isnan isinf signbit""".split()  # noqa: SIM905
ACTIVATIONS = ["silu", "softplus", "mish", "relu"]

TORCH = {
    **{op: f"torch:{op}" for op in [*COMMON, "neg", "rsqrt", "erf", "erfc", "lgamma", "sigmoid"]},
    **{op: f"torch.nn.functional:{op}" for op in [*ACTIVATIONS, "gelu"]},
    **{"rcp": "torch:reciprocal", "rint": "torch:round", "gelu_tanh": f"{HERE}:torch_gelu_tanh"},
}
JAX = {
    **{op: f"jax.numpy:{op}" for op in [*COMMON, "cbrt", "rint"]},
    **{op: f"jax.lax:{op}" for op in ["neg", "rsqrt", "round", "erf", "erfc", "lgamma"]},
    **{op: f"jax.nn:{op}" for op in [*ACTIVATIONS, "sigmoid"]},
    **{"rcp": "jax.numpy:reciprocal", "tgamma": "jax.scipy.special:gamma"},
    **{"gelu_tanh": "jax.nn:gelu", "gelu": f"{HERE}:jax_gelu"},
}
TRITON_OPS = ["abs", "sqrt", "rsqrt", "ceil", "floor", "exp", "exp2", "log", "log2", "sin", "cos", "erf", "sigmoid"]
TRITON = {op: f"{HERE.with_name('triton_ops.py')}:{op}" for op in TRITON_OPS}
# Fewer layouts than the default: each costs many small calls, or a compilation.
SUBJECTS = {
    "torch-cpu": (TORCH, "torch", "cpu", "1021+3,15"),
    "torch-cuda": (TORCH, "torch", "cuda", "1021+3"),
    "triton": (TRITON, "torch", "cuda", "reversed"),
    "jax-cuda": (JAX, "jax", "cuda", "reversed"),
    "jax-cpu": (JAX, "jax", "cpu", "reversed"),
}


def torch_gelu_tanh(x: Any) -> Any:
    import torch

    return torch.nn.functional.gelu(x, approximate="tanh")


def jax_gelu(x: Any) -> Any:
    import jax

    return jax.nn.gelu(x, approximate=False)


def sweep(program: str, out: Path, subject: str) -> None:
    callables, framework, device, layouts = SUBJECTS[subject]
    suite = out / f"{subject}.toml"
    keys = f'framework = "{framework}"\ndevice = "{device}"\nlayouts = "{layouts}"\n'
    entries = (f'[[sweep]]\nop = "{op}"\npython = {json.dumps(fn)}\n{keys}' for op, fn in callables.items())
    suite.write_text("\n".join(entries))
    command = [program, "run", f"--suite={suite}", "--resume", f"--out={out / subject}"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def cell(row: dict[str, Any] | None) -> str:
    if row is None:
        return ""
    text = f"**{row['failing']:,}**" if row["failing"] else {"pass": "exact", "within": "1 ULP"}.get(row["status"])
    return (text or row["status"]) + (f" ({row['uneven']:,} uneven)" if row["uneven"] else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=f"any of {', '.join(SUBJECTS)}; default: all")
    parser.add_argument("--program", default="ulpsweep")
    arguments = parser.parse_intermixed_args()
    program, out, subjects = arguments.program, arguments.out, arguments.subjects or list(SUBJECTS)
    if unknown := set(subjects) - set(SUBJECTS):
        parser.error(f"unknown subject: {', '.join(unknown)}")
    out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(subjects)) as pool:
        list(pool.map(lambda subject: sweep(program, out, subject), subjects))

    rows: dict[tuple[str, str, str], dict[str, Any]] = {}
    for subject in subjects:
        shown = subprocess.run([program, "show", "--json", out / subject], stdout=subprocess.PIPE, check=False).stdout
        rows |= {(row["format"], row["op"], subject): row for row in json.loads(shown)["sweeps"]}
    packages = sorted({SUBJECTS[subject][1] for subject in subjects} | {"triton"} & set(subjects))
    print(", ".join(f"{package} {importlib.metadata.version(package)}" for package in packages))
    for format in ("f16", "bf16"):
        print(f"\n| {format} | {' | '.join(subjects)} |\n|{' --- |' * (1 + len(subjects))}")
        for op in sorted({op for _, op, _ in rows}):
            cells = [cell(rows.get((format, op, subject))) for subject in subjects]
            if not set(cells) <= {"", "exact", "1 ULP"}:
                print(f"| {op} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
