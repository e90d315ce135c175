"""Times ulpsweep beside the strongest peer, a PyTorch script that works on the GPU alone. Prints Markdown tables.

Usage: python scripts/benchmark.py [--program PATH] [SECTION...]

It needs a GPU, PyTorch, Triton, JAX, torchao, gmpy2, pytest and the Python package, and no Rust: it takes a built
ulpsweep. A sweep's time leaves out start-up and compiling. It is the median of 3 runs, or of as many as the variable
REPEATS says. The slowest sweeps run once.
"""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.nn.functional import gelu

import benchmark_products
import benchmark_rows
import benchmark_verify
import product_subjects
import triton_matmul
from benchmark_formulas import FORMULAS
from benchmark_peers import DTYPES, mpfr_seconds, script_seconds

SUBJECTS = Path(__file__).resolve().with_name("benchmark_subjects.py")
TORCHAO = SUBJECTS.with_name("benchmark_quantisers.py")
REPEATS = int(os.environ.get("REPEATS", "3"))
SINGLE_OPS = ["exp", "log", "tanh", "sin", "erf"]
SIMPLE_OPS = "add,sub,mul,eq,ne,lt,le,gt,ge,fmin,fmax,minimum,maximum,copysign,nextafter"
OTHER_OPS = "div,pow,atan2,hypot,logaddexp,fdim,fmod,remainder,mod,floor_divide,fma"
BUILT_IN = "cuda,cuda-packed"

# The keys of one entry of a suite, and one row of a report's summary.
Entry = dict[str, object]
Row = dict[str, Any]

F16_ADD: Entry = {"op": "add", "format": "f16"}
SUBTRACTS: Entry = {**F16_ADD, "cuda": "a - b"}
FAST_POW: Entry = {"op": "pow", "on": "cuda", "flag": "--use_fast_math"}
TRUNCATES = "__ushort_as_bfloat16(__float_as_uint(float(a) * float(b)) >> 16)"
FAULTY: dict[str, Entry] = {
    "f16 add, given `a - b`": SUBTRACTS,
    "the same with `--ftz --zero any`": {**SUBTRACTS, "ftz": True, "zero": "any"},
    "the same with `--max-ulp 2.5`": {**SUBTRACTS, "max_ulp": 2.5},
    "the same with `--atol` and `--rtol`": {**SUBTRACTS, "atol": 0.01, "rtol": 0.01},
    "the same with two waivers": {**SUBTRACTS, "waive": ["sign", "ulp:a=-1..1"]},
    "f16 add, packed with the lanes swapped": {**F16_ADD, "cuda_packed": "__lowhigh2highlow(a + b)"},
    "f16 add, given `a - b`, `--against cuda`": {**SUBTRACTS, "against": "cuda"},
    "f16 add through f32, `--against cuda`": {**F16_ADD, "cuda": "float(a) + float(b)", "against": "cuda"},
    "f16 pow, `--use_fast_math`": {**FAST_POW, "format": "f16"},
    "bf16 pow, `--use_fast_math` and `--ftz`": {**FAST_POW, "format": "bf16", "ftz": True},
    "f32 exp, given 0": {"op": "exp", "format": "f32", "cuda": "0.0f"},
    "a bf16 multiply that truncates": {"op": "mul", "format": "bf16", "cuda": TRUNCATES},
    "f32 to f16, rounded toward zero": {"op": "convert", "format": "f32", "to": "f16", "cuda": "__float2half_rz(a)"},
}
PYTHON: dict[str, Entry] = {
    "PyTorch's f16 add": {**F16_ADD, "python": f"{SUBJECTS}:add"},
    "the same with `--range b=-1..1`": {**F16_ADD, "python": f"{SUBJECTS}:add", "range": "b=-1..1"},
    "the same, given `a - b`": {**F16_ADD, "python": f"{SUBJECTS}:subtract"},
    "PyTorch's cast from f32 to e4m3": {
        "op": "convert",
        "format": "f32",
        "to": "e4m3",
        "python": f"{SUBJECTS}:to_e4m3",
    },
    "a Triton f16 add": {**F16_ADD, "python": f"{SUBJECTS}:triton_add"},
    "JAX's f16 add": {**F16_ADD, "python": "jax.numpy:add"},
    "PyTorch's f16 exp: 65,536 inputs in 8 layouts": {"op": "exp", "format": "f16", "python": f"{SUBJECTS}:exp"},
}
IN_TORCHAO: Entry = {"op": "mx_floor", "to": "e2m1", "device": "cuda"}
QUANTISERS: dict[str, Entry] = {
    "torchao's `to_mx`, to `e2m1`": {**IN_TORCHAO, "python": f"{TORCHAO}:to_fp4"},
    "the same, losing the sign of each zero": {**IN_TORCHAO, "python": f"{TORCHAO}:without_minus_zero"},
    "the same, with the halves of each byte swapped": {**IN_TORCHAO, "python": f"{TORCHAO}:swapped"},
    "the same, with every sign wrong": {**IN_TORCHAO, "python": f"{TORCHAO}:negated"},
    "torchao's `to_mx`, to `e4m3`": {**IN_TORCHAO, "to": "e4m3", "python": f"{TORCHAO}:to_fp8"},
    "torchao's `nvfp4_quantize`": {**IN_TORCHAO, "op": "nvfp4", "python": f"{TORCHAO}:to_nvfp4"},
    "an NVFP4 launcher": {
        "op": "nvfp4",
        "include": str(SUBJECTS.parent.parent / "tests/cases/subjects/quantisers.cu"),
        "cuda_launch": "nvfp4(a, scales, packed, n, stream)",
    },
}
OTHERS_IN_F32: dict[str, Entry] = {
    "exp, `--use_fast_math`": {"op": "exp", "on": "cuda", "flag": "--use_fast_math"},
    "sin, `--use_fast_math`": {"op": "sin", "on": "cuda", "flag": "--use_fast_math"},
}


@dataclass
class Ulpsweep:
    program: str

    def run(self, *arguments: str) -> dict[str, Any]:
        """What `run --json` prints."""
        with tempfile.TemporaryDirectory() as scratch:
            command = [self.program, "run", "--json", "--out", f"{scratch}/report", *arguments]
            result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
        if errors := [
            f"{sweep['sweep']}: {sweep['reason']}" for sweep in result["sweeps"] if sweep["status"] == "error"
        ]:
            raise SystemExit(f"ulpsweep did not finish: {errors}")
        return result

    def sweeps(self, entries: list[Entry], *arguments: str, repeats: int = REPEATS) -> list[Row]:
        """Runs the entries as one suite. Each row has its sweep's median time."""
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as suite:
            for entry in entries:
                print(
                    "[[sweep]]", *(f"{key} = {json.dumps(value)}" for key, value in entry.items()), sep="\n", file=suite
                )
            suite.flush()
            runs = [self.run("--suite", suite.name, *arguments)["sweeps"] for _ in range(repeats)]
        return [
            {**same[0], "seconds": statistics.median(row["seconds"] for row in same)}
            for same in zip(*runs, strict=True)
        ]


def table(header: list[str], rows: list[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n", flush=True)


def shown(row: Row) -> str:
    return f"{row['seconds']:.3f} s"


def spread(rows: list[Row]) -> str:
    """The least and the greatest time, with the slowest sweep."""
    slowest = max(rows, key=lambda row: row["seconds"])
    name = " ".join(filter(None, [slowest["format"], slowest["variant"] or slowest["op"]]))
    return f"{min(row['seconds'] for row in rows):.3f} to {shown(slowest)} ({name} on `{slowest['subject']}`)"


def peer(ulpsweep: Ulpsweep) -> None:
    entries: list[Entry] = [
        {"op": "add,pow,atan2", "format": "f16", "on": "cuda"},
        {"op": "exp", "format": "f32", "on": "cuda"},
    ]
    rows = []
    for ours, on_cpu in zip(ulpsweep.sweeps(entries), ulpsweep.sweeps(entries, "--judge=cpu", repeats=1), strict=True):
        op, format = ours["op"], ours["format"]
        theirs = script_seconds(getattr(torch, op), DTYPES[format], 1 if op == "exp" else 2)
        rows.append(
            [f"{format} {op}", shown(ours), f"{theirs:.3f} s", f"{theirs / ours['seconds']:.1f}", shown(on_cpu)]
        )
    table(["op on `cuda`", "ulpsweep", "the script", "times as fast", "`--judge cpu`"], rows)


def whole_command(ulpsweep: Ulpsweep) -> None:
    """Times each as a new process, first with empty caches. The script makes one pass."""
    formula = FORMULAS[0]
    script = (
        "from benchmark_formulas import FORMULAS; from benchmark_peers import DTYPES, script_seconds; "
        "own = FORMULAS[0]; script_seconds(own.in_torch, DTYPES[own.format], own.arity(), passes=1)"
    )
    options = [f"--{key}={value}" for key, value in formula.entry().items()]
    ours = [os.path.abspath(ulpsweep.program), "run", *options, "--out"]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        caches = {
            name: f"{scratch}/{name}" for name in ("XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        }
        environment = {**os.environ, **caches}

        def seconds(command: list[str], exit_code: int) -> str:
            start = time.perf_counter()
            ran = subprocess.run(command, env=environment, cwd=SUBJECTS.parent, capture_output=True, check=False)
            if ran.returncode != exit_code:
                raise SystemExit(f"{command} did not finish: {ran.stderr.decode()}")
            return f"{time.perf_counter() - start:.1f} s"

        # The subject loses results that underflow in f32, so its sweep fails.
        for name in ("cold", "warm"):
            rows.append([name, seconds([*ours, f"{scratch}/{name}"], 1), seconds([sys.executable, "-c", script], 0)])
    table([f"the whole command, for {formula.name()}", "ulpsweep", "the script"], rows)


def sound(ulpsweep: Ulpsweep) -> None:
    from_f32: Entry = {"op": "convert", "format": "f32", "on": BUILT_IN}
    groups: dict[str, list[Entry]] = {
        "add, sub, mul, comparisons and selections": [{"op": SIMPLE_OPS, "on": BUILT_IN}],
        "conversions from f32": [
            {**from_f32, "rounding": ["nearest", "zero", "up", "down"]},
            {**from_f32, "rounding": ["nearest", "zero"], "saturate": True},
        ],
        "other ops of two operands, and default fma": [{"op": OTHER_OPS, "on": BUILT_IN}],
    }
    rows = []
    for name, entries in groups.items():
        with_all = ulpsweep.sweeps(entries)
        rows.append([name, str(len(with_all)), spread(with_all), spread(ulpsweep.sweeps(entries, "--threads=4"))])
    table(["sound subjects", "sweeps", "all threads", "4 threads"], rows)


def faulty(ulpsweep: Ulpsweep) -> None:
    # A macro tells apart sweeps that differ only in their rules.
    entries = [{**entry, "macro": f"CASE={number}"} for number, entry in enumerate(FAULTY.values())]
    both = zip(FAULTY, ulpsweep.sweeps(entries), ulpsweep.sweeps(entries, "--judge=cpu", repeats=1), strict=True)
    rows = [[name, f"{on_gpu['differing']:,}", shown(on_gpu), shown(on_cpu)] for name, on_gpu, on_cpu in both]
    table(["faulty subject", "differing inputs", "time", "`--judge cpu`"], rows)


def frameworks(ulpsweep: Ulpsweep) -> None:
    # A framework's first call of each kernel loads or compiles it, so a narrow sweep of each subject comes first.
    warm_up = [
        {**entry, "range": "a=0x3c00..0x3cff", "judge": "gpu"} for entry in PYTHON.values() if "range" not in entry
    ]
    entries = [{**entry, "device": "cuda"} for entry in [*warm_up, *PYTHON.values()]]
    rows = ulpsweep.sweeps(entries)[len(warm_up) :]
    table(["subject on the GPU", "time"], [[name, shown(row)] for name, row in zip(PYTHON, rows, strict=True)])


def verify(ulpsweep: Ulpsweep) -> None:
    table(["a second `verify` of", "time", "its rival"], benchmark_verify.rows())


def single(ulpsweep: Ulpsweep) -> None:
    built_in: Entry = {"op": SINGLE_OPS, "format": "f32", "on": "cuda"}
    own: Entry = {"op": SINGLE_OPS, "format": "f32", "cuda": "{op}f(a)"}
    in_torch: Entry = {"op": SINGLE_OPS, "format": "f32", "python": "torch:{op}", "device": "cuda"}
    columns = [
        ulpsweep.sweeps([built_in]),
        ulpsweep.sweeps([own]),
        ulpsweep.sweeps([{**in_torch, "range": "1..1.1"}, in_torch])[len(SINGLE_OPS) :],
        ulpsweep.sweeps([built_in], "--judge=cpu", repeats=1),
    ]
    rows = []
    for same in zip(*columns, strict=True):
        op = same[0]["op"]
        theirs = script_seconds(getattr(torch, op), torch.float32, 1)
        peers = [f"{theirs:.3f} s", f"{theirs / same[0]['seconds']:.1f}", f"{mpfr_seconds(op):,.0f} s"]
        rows.append([op, *map(shown, same), *peers])
    subjects = ["`cuda`", "`--cuda`", "PyTorch", "`--judge cpu`"]
    table(["f32 op", *subjects, "the script", "times as fast", "MPFR, one thread"], rows)

    listed = json.loads(subprocess.run([ulpsweep.program, "list", "--json"], stdout=subprocess.PIPE, check=True).stdout)
    rows = []
    for name, arities in {"every op of one operand": [1], "every op of two or three": [2, 3]}.items():
        ops = [op["name"] for op in listed["ops"] if op["arity"] in arities and op["name"] != "convert"]
        swept = ulpsweep.sweeps([{"op": ops, "format": "f32", "on": "cuda"}])
        median = statistics.median(row["seconds"] for row in swept)
        slow = [f"{row['op']} {row['seconds']:.2f}" for row in swept if row["seconds"] > 0.15]
        rows.append([name, str(len(swept)), f"{median:.3f} s", ", ".join(slow)])
    table(["f32 on `cuda`", "sweeps", "median", "those that take over 0.15 s"], rows)

    others = ulpsweep.sweeps([{"format": "f32", **entry} for entry in OTHERS_IN_F32.values()], repeats=1)
    rows = [[name, f"{row['differing']:,}", shown(row)] for name, row in zip(OTHERS_IN_F32, others, strict=True)]
    table(["another subject in f32", "differing inputs", "time"], rows)


def formulas(ulpsweep: Ulpsweep) -> None:
    rows = []
    for own, row in zip(FORMULAS, ulpsweep.sweeps([own.entry() for own in FORMULAS]), strict=True):
        peer = ["", ""]
        if own.in_torch:
            to = DTYPES[str(own.options.get("to", own.format))]
            theirs = script_seconds(own.in_torch, DTYPES[own.format], own.arity(), to)
            peer = [f"{theirs:.3f} s", f"{theirs / row['seconds']:.1f}"]
        rows.append([own.name(), f"{row['differing']:,}", shown(row), *peer])
    table(["formula", "differing inputs", "ulpsweep", "the script", "times as fast"], rows)

    built_in = ulpsweep.sweeps([{"op": "swiglu,geglu", "format": "f16,f32", "on": "cuda"}])
    table(["on `cuda`", "time"], [[f"{row['format']} {row['op']}", shown(row)] for row in built_in])


def fused(ulpsweep: Ulpsweep) -> None:
    units = [("swiglu", "f16"), ("geglu", "bf16")]
    passes: list[Entry] = [{}, {"grad": "a"}, {"grad": "b"}]
    entries = [
        {"op": op, "format": format, "python": f"{SUBJECTS.with_name('triton_glu.py')}:{op}", "device": "cuda", **own}
        for op, format in units
        for own in passes
    ]
    # Triton first compiles a kernel for each sort of length, and only a sweep that is nearly whole has them all.
    warm_up = [{**entry, "range": "finite"} for entry in entries]
    swept = iter(ulpsweep.sweeps([*warm_up, *entries])[len(entries) :])
    rows = [[f"{op} in {format}", *(shown(next(swept)) for _ in passes)] for op, format in units]
    table(["Triton's gated unit", "forward", "`--grad a`", "`--grad b`"], rows)


def quantisers(ulpsweep: Ulpsweep) -> None:
    entries = [{"module": "quantise", "format": "bf16", **entry} for entry in QUANTISERS.values()]
    # A narrow sweep of each has PyTorch load its kernels first. Each entry gives a row of scales and a row of codes.
    swept = ulpsweep.sweeps([*({**entry, "range": "a=1"} for entry in entries), *entries])[2 * len(entries) :]
    rows = [
        [name, f"{codes['differing']:,}", f"{scales['seconds'] + codes['seconds']:.2f} s"]
        for name, scales, codes in zip(QUANTISERS, swept[::2], swept[1::2], strict=True)
    ]
    table(["quantiser of bf16", "differing codes", "time"], rows)


def along_rows(ulpsweep: Ulpsweep) -> None:
    ops = ["sum", "softmax", "layer_norm", "cumsum"]
    in_torch = SUBJECTS.with_name("row_subjects.py")
    subjects: dict[str, Entry] = {f"PyTorch's {op}": {"op": op, "python": f"{in_torch}:torch_{op}"} for op in ops}
    subjects["its softmax, given as log_softmax"] = {"op": "log_softmax", "python": f"{in_torch}:torch_softmax"}
    entries = [{**entry, "format": "f16", "device": "cuda"} for entry in subjects.values()]
    # A narrow sweep of each has PyTorch load its kernels first.
    narrow = [{**entry, "range": "1", "lengths": "5,33,128,4096,131072"} for entry in entries]
    swept = ulpsweep.sweeps([*narrow, *entries])[len(entries) :]
    calls = benchmark_rows.calls_of_a_sweep()
    rows = [
        [name, f"{row['failing']:,}", shown(row), f"{benchmark_rows.script_seconds(row['op'], calls):.3f} s"]
        for name, row in zip(subjects, swept, strict=True)
    ]
    table(["f16 rows", "failing rows", "ulpsweep", "the script"], rows)


@dataclass
class Product:
    """A sweep of a product or of attention, and the same function in plain PyTorch."""

    subject: Any
    entry: Entry
    in_f64: Any = torch.matmul


def products(ulpsweep: Ulpsweep) -> None:
    def in_file(name: str, module: Any = product_subjects) -> Entry:
        return {"python": f"{module.__file__}:{name}", "device": "cuda"}

    def matmul(name: str, format: str) -> Product:
        return Product(getattr(product_subjects, name), {"op": "matmul", "format": format, **in_file(name)})

    def attention(name: str, op: str) -> Product:
        in_f64 = functools.partial(torch.nn.functional.scaled_dot_product_attention, is_causal=op != "attention")
        subject = functools.partial(getattr(product_subjects, name), scale=0.125)
        return Product(subject, {"op": op, "format": "bf16", **in_file(name)}, in_f64)

    def fused(a: Any, b: Any, c: Any) -> Any:
        triton_matmul.bias_gelu(a, b, c, out := torch.empty_like(c))
        return out

    formula: Entry = {"define": "gelu(0.5 * dot(a, b) + c)", "format": "f16"}
    cases = {
        "`torch.matmul` in f16, with an f32 reduction": matmul("matmul_with_f32_reduction", "f16"),
        "the same with `allow_fp16_accumulation`": matmul("matmul_with_f16_accumulation", "f16"),
        "the same in f32 with TF32": matmul("matmul_with_tf32", "f32"),
        "Triton's bias and GELU in f16": Product(
            fused,
            {**formula, **in_file("bias_gelu", triton_matmul)},
            lambda a, b, c: gelu(0.5 * (a @ b) + c),
        ),
        "efficient attention in bf16": attention("efficient_attention", "attention"),
        "the same, causal": attention("efficient_causal_attention", "causal_attention"),
        "the same, given no mask": attention("efficient_attention", "causal_attention"),
    }
    entries = [case.entry for case in cases.values()]
    # A narrow sweep of each has PyTorch load its kernels first.
    swept = ulpsweep.sweeps([*({**entry, "range": "1"} for entry in entries), *entries])[len(entries) :]
    rows = []
    for (name, case), row in zip(cases.items(), swept, strict=True):
        options = {key: value for key, value in case.entry.items() if key not in ("python", "device")}
        calls = benchmark_products.calls_of_a_sweep(case.subject, **options)
        seconds = benchmark_products.script_seconds(case.subject, case.in_f64, calls)
        rows.append([name, f"{row['inputs']:,}", f"{row['failing']:,}", shown(row), f"{seconds:.3f} s"])
    table(["products and attention", "inputs", "failing", "ulpsweep", "the script"], rows)


def all_of_fma(ulpsweep: Ulpsweep) -> None:
    subjects: dict[str, Entry] = {
        "`cuda`": {"on": "cuda"},
        "`cuda-packed`": {"on": "cuda-packed"},
        "one that goes through f32": {"cuda": "fmaf(a, b, c)"},
    }
    entries = [{"op": "fma", "format": "f16", "exhaustive": True, **subject} for subject in subjects.values()]
    rows = zip(subjects, ulpsweep.sweeps(entries, repeats=1), strict=True)
    table(
        ["all 2^48 of f16 fma", "differing inputs", "time"],
        [[name, f"{row['differing']:,}", f"{row['seconds']:.0f} s"] for name, row in rows],
    )


def nightly(ulpsweep: Ulpsweep) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        for name in ("first run", "second run, with a warm cache"):
            result = ulpsweep.run("--suite", "nightly")
            in_sweeps = sum(sweep["seconds"] for sweep in result["sweeps"])
            rows.append([name, f"{len(result['sweeps']):,}", f"{in_sweeps:.1f} s", f"{result['run']['seconds']:.1f} s"])
    table(["the nightly suite", "sweeps", "their times", "the whole command"], rows)


SECTIONS = {
    section.__name__: section
    for section in (
        peer,
        whole_command,
        sound,
        faulty,
        frameworks,
        verify,
        single,
        formulas,
        fused,
        quantisers,
        along_rows,
        products,
        all_of_fma,
        nightly,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="target/release/ulpsweep")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section: {', '.join(unknown)}")

    ulpsweep = Ulpsweep(arguments.program)
    os.environ["ULPSWEEP_BIN"] = os.path.abspath(ulpsweep.program)
    found = ulpsweep.run("--on", "cuda", "--op", "neg")["run"]
    print(f"{found['gpu']}, driver {found['driver']}, NVRTC {found['nvrtc']}, PyTorch {torch.__version__}")
    print(f"{found['cpu']}, {os.cpu_count()} threads")
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](ulpsweep)


if __name__ == "__main__":
    main()
