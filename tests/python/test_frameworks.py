"""PyTorch, Triton and JAX. On the CPU these run where the framework is installed; `-m gpu` runs the rest."""

import importlib.util

import pytest
from conftest import ROOT, command, recorded, run, suite, write

import ulpsweep

gpu = pytest.mark.gpu
DEVICES = ["cpu", pytest.param("cuda", marks=gpu)]


def needs(framework, device="cpu"):
    if device == "cpu" and not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("framework, module", [("torch", "torch"), ("jax", "jax.numpy")])
def test_bits_travel_unchanged_and_planted_faults_are_the_only_rows(framework, module, device):
    needs(framework, device)
    write(
        "f.py",
        f"""
        import {module} as xp
        def bits(x):
            assert ("cpu" in str(x.device).lower()) == {device == "cpu"}
            return x.view(xp.int16)
        def neg(x): return (bits(x) ^ -0x8000).view(x.dtype)
        def tail(x): return xp.where(x == 1.5, x, neg(x)) if len(x) == 1021 else neg(x)
        def signbit(x): return bits(x) < 0
        def sub(a, b): return xp.where((bits(a) == -0x43ed) & (bits(b) == -0x3fff), a, a - b)
        def wide(x): return xp.asarray(x, dtype=xp.float32)
        """,
    )
    entries = [
        ("neg", "neg", 'layouts = "reversed,1021"'),
        ("signbit", "signbit", 'layouts = "1021"'),
        ("neg", "tail", 'range = "1..2"'),
        ("sub", "sub", 'range = "a=0xbbe7..0xbc31"\nulp = 0\nftz = true'),
        ("neg", "wide", ""),
    ]
    entry = '[[sweep]]\nop = "{}"\npython = "f.py:{}"\n{}\n' + f'device = "{device}"\n'
    write("suite.toml", "".join(entry.format(*parts) for parts in entries))
    found = run("--suite suite.toml", 3)
    assert [sweep["status"] for sweep in found.sweeps] == ["pass"] * 4 + ["fail"] * 4 + ["error"] * 2
    rows = [(row["a"], row["uneven"]) for row in found.rows if "tail" in row["sweep"]]
    assert rows == [(1.5, True)] * 2
    assert [(row["a_bits"], row["b_bits"]) for row in found.rows if row["op"] == "sub"] == [(0xBC13, 0xC001)] * 2
    assert "float32" in found.sweeps[-1]["reason"]


@pytest.mark.parametrize("device", DEVICES)
def test_torch_lambdas_modules_and_gradients(device):
    needs("torch", device)
    import torch

    def slope(x):
        x.requires_grad_()
        return torch.autograd.grad((x * x / 2).sum(), x, create_graph=True)[0]

    options = {"format": "f16", "device": device, "layouts": "1021+1"}
    ulpsweep.verify(lambda x: torch.neg(x), "neg", **options).assert_ok()
    ulpsweep.verify(torch.nn.SiLU(inplace=True), "silu", range=(0, 8), isolate=False, **options).assert_ok()
    ulpsweep.verify(slope, "abs", range=(1, 8), isolate=False, **options).assert_ok()
    for _ in range(2):
        ulpsweep.verify(torch.add, "add", "f16", device, range="a=1..1.1", isolate=False, ulp=0).assert_ok()


def test_a_device_that_is_not_there_is_exit_3():
    needs("torch")
    assert "finds no device cuda:99" in command("run --op neg --python torch:neg --device cuda:99", 3).stderr


@gpu
def test_cuda_gelu_agrees_with_the_recorded_table():
    options = "--op gelu --format f16 --python torch.nn.functional:gelu --device cuda"
    sweep, counts = run(options, 1).only, recorded("torch-cuda-gelu-f16.npy")
    assert {column: sweep[column] for column in counts} == counts
    run(f"{options} --layouts whole --ulp 0 --against table:{ROOT}/tests/cases/torch-cuda-gelu-f16.npy", 0)


TRITON = """
    import torch, triton, triton.language as tl
    @triton.jit
    def kernel(a, out, n, stride):
        at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(out + at.to(tl.int64) * stride, tl.load(a + at, mask=at < n) * -1.0, mask=at < n)
    def launch(x, n, stride=1):
        out = torch.empty_like(x)
        kernel[(triton.cdiv(len(x), 1024),)](x, out, n, stride)
        return out
    def good(x): return launch(x, len(x))
    def short(x): return launch(x, len(x) & ~1)
    def faults(x): return launch(x, len(x), 1 << 30)
"""


@gpu
def test_a_triton_kernel_that_faults_or_skips_its_tail():
    write("f.py", TRITON)
    faults, short, good = run(suite("f.py:faults", "f.py:short", "f.py:good", device="cuda", layouts="1021"), 3).sweeps
    assert faults["status"] == "error" and "illegal memory access" in faults["reason"]
    assert short["unwritten"] == 65536 // 1021 and good["status"] == "pass"


@gpu
def test_verify_takes_a_triton_kernel(monkeypatch, scratch):
    write("triton_under_test.py", TRITON)
    monkeypatch.syspath_prepend(scratch)
    module = importlib.import_module("triton_under_test")
    ulpsweep.verify(lambda x: module.good(x), "neg", "f16", "cuda", layouts="1021+1").assert_ok()
