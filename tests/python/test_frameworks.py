"""PyTorch, Triton and JAX. On the CPU these run where the framework is installed; `-m gpu` runs the rest."""

import gc
import importlib.util

import pytest
from conftest import ROOT, recorded, run, suite, write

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
@pytest.mark.parametrize("framework, module", [("torch", "torch"), ("jax", "jax.numpy")])
def test_operands_and_results_of_every_width_travel_unchanged(framework, module, device, monkeypatch):
    needs(framework, device)
    monkeypatch.setenv("JAX_ENABLE_X64", "1")
    write(
        "f.py",
        f"""
        import {module} as xp
        def cast(x, dtype): return x.{"to" if framework == "torch" else "astype"}(dtype)
        def wide(x): return cast(x, xp.float64)
        def planted(x): return xp.where(wide(x) == -2, 3, wide(x))
        def f16(x): return cast(planted(x), xp.float16)
        def f32(x): return cast(planted(x), xp.float32)
        def i32(x): return cast(planted(x), xp.int32)
        def e4m3(x): return cast(cast(planted(x), xp.float32), xp.float8_e4m3fn)
        def unsigned(x): return cast(xp.where(wide(x) == 40000, 3, wide(x)), xp.float16)
        def copysign(a, b): return (a.view(xp.uint8) & 0x7f | b.view(xp.uint8) & 0x80).view(a.dtype)
        """,
    )
    conversions = [
        ("f16", "f32", "f16", "-2.3..-1.9", "nearest"),
        ("f16", "f64", "f16", "0xc000000000000000..0xc000000000000fff", "nearest"),
        ("f16", "i32", "f16", "-3000000..9", "nearest"),
        ("f32", "f16", "f32", "..", "nearest"),
        ("f32", "e5m2", "f32", "..", "nearest"),
        ("i32", "bf16", "i32", "-2e9..2e9", "zero"),
        ("e4m3", "f32", "e4m3", "-2.3..-1.9", "nearest"),
        ("unsigned", "u16", "f16", "..", "nearest"),
        ("unsigned", "u32", "f16", "0..3000000", "nearest"),
    ]
    keys = f'[[sweep]]\ndevice = "{device}"\n'
    entry = keys + 'op = "convert"\npython = "f.py:{}"\nformat = "{}"\nto = "{}"\nrange = "{}"\nrounding = "{}"\n'
    entries = [entry.format(*row) + ("" if row[1][1:] in ("32", "64") else 'layouts = "1021"\n') for row in conversions]
    entries.append(keys + 'op = "copysign"\npython = "f.py:copysign"\nformat = "e4m3"\nlayouts = "1021"\n')
    write("suite.toml", "".join(entries))
    found = run("--suite suite.toml", 1)
    assert [sweep["status"] for sweep in found.sweeps] == ["fail"] * len(conversions) + ["pass"]
    assert [(row["a"], row["got"]) for row in found.rows] == [(-2, 3)] * 7 + [(40000, 3)] * 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_torch_subject_that_skips_the_result_that_equals_the_fill(device):
    needs("torch", device)
    write(
        "f.py",
        """
        import torch
        def neg(x, out):
            bits, out = x.view(torch.uint8), out.view(torch.uint8)
            out.copy_(torch.where(bits == 0x9a, out, bits ^ 0x80))
        """,
    )
    rows = run(f"--op neg --format e4m3 --python f.py:neg --device {device}", 1).rows
    assert [(row["a_bits"], row["class"]) for row in rows] == [(0x9A, "unwritten")]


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
    assert (
        "finds no device cuda:99" in run("--op neg --format f16 --python torch:neg --device cuda:99", 3).only["reason"]
    )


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
    assert faults["status"] == "error" and "CUDA error" in faults["reason"]
    assert short["unwritten"] == 65536 // 1021 and good["status"] == "pass"


@gpu
def test_verify_takes_a_triton_kernel(monkeypatch, scratch):
    write("triton_under_test.py", TRITON)
    monkeypatch.syspath_prepend(scratch)
    module = importlib.import_module("triton_under_test")
    ulpsweep.verify(lambda x: module.good(x), "neg", "f16", "cuda", layouts="1021+1").assert_ok()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("isolate", [True, False])
def test_a_module_with_weights_runs_in_each_format_and_is_left_as_it_was(device, isolate):
    needs("torch", device)
    torch = importlib.import_module("torch")
    module = torch.nn.PReLU()
    options = {"device": device, "isolate": isolate, "range": "finite", "layouts": "whole", "ulp": 0, "zero": "any"}
    ulpsweep.verify(module, define="max(x, 0) + min(x, 0) / 4", **options).assert_ok()
    assert not ulpsweep.verify(module.forward, define="max(x, 0) + min(x, 0) / 8", **options).ok
    ulpsweep.verify(torch.nn.PReLU(init=-1.0).forward, "abs", "f32", **{**options, "range": "-2..-1"}).assert_ok()
    weight = module.weight
    assert (weight.dtype, weight.device.type, weight.requires_grad) == (torch.float32, "cpu", True)


@pytest.mark.parametrize("framework", ["numpy", "torch", "jax"])
def test_a_report_records_the_versions_of_the_framework_and_of_numpy(framework):
    expected = {f"{name} {pytest.importorskip(name).__version__}" for name in (framework, "numpy")}
    report = ulpsweep.verify(lambda x: -x, "neg", "f16", framework=framework, layouts="whole")
    assert expected <= set(report.summary["versions"][0].as_py().split(", "))


def test_a_diff_and_the_page_show_an_upgrade_of_triton():
    pytest.importorskip("torch")
    write("mine.py", "import torch\nimport triton\nf = torch.neg")
    for version in "3.0", "3.1":
        write("triton.py", f"__version__ = '{version}'")
        run(f"--op neg --python mine.py:f --layouts whole --out {version}", 0)
    assert "Triton: 3.0 -> 3.1 (in 2 sweeps)" in ulpsweep.diff("3.0", "3.1").environment
    assert ulpsweep.diff("3.1", "3.1").environment == []
    assert '["Triton","3.1"]' in ulpsweep.load("3.1").html()


def neg_in_storage_order(x):
    """It is right for contiguous and for gapped arrays, and wrong for a transposed one."""
    out = x.clone()
    out.as_strided((out.numel(),), (1,)).copy_(-x.reshape(-1))
    return out


def test_only_a_transposed_array_shows_a_result_in_storage_order():
    pytest.importorskip("torch")
    options = {"op": "neg", "format": "f16", "framework": "torch", "shape": 8}
    ulpsweep.verify(neg_in_storage_order, layouts="reversed,1021,strided", **options).assert_ok()
    for layouts in "transposed", "all":
        report = ulpsweep.verify(neg_in_storage_order, layouts=layouts, **options)
        assert report.verdict == "fail" and "transposed array" in str(report)
        replay = next(line for line in str(report).splitlines() if line.lstrip().startswith("ulpsweep eval"))
        assert not ulpsweep.replay(neg_in_storage_order, replay)


@pytest.mark.parametrize("framework", ["numpy", "torch"])
def test_sound_subjects_pass_when_transposed(framework):
    xp = pytest.importorskip(framework)
    options = {"format": "f16", "framework": framework, "shape": 12, "layouts": "transposed+1"}
    ulpsweep.verify(lambda x, out: xp.negative(x, out=out), "neg", **options).assert_ok()
    ulpsweep.verify(lambda a, b: a - b, "sub", range=(1, 1.25), **options).assert_ok()
    if framework == "torch":
        ulpsweep.verify(lambda x: x * x, "square", grad="a", range=(-8, 8), **options).assert_ok()


@pytest.mark.parametrize(("framework", "has_strides"), [("numpy", True), ("jax", False)])
def test_all_has_the_layouts_that_the_subject_can_take(framework, has_strides):
    pytest.importorskip(framework)

    def wrong_with_strides(x):
        return -x if getattr(x, "strides", (2,)) == (2,) or len(x) == 1 else x

    options = {"op": "neg", "format": "f16", "framework": framework, "range": (1, 2)}
    assert ulpsweep.verify(wrong_with_strides, layouts="all", **options).verdict == ("fail" if has_strides else "pass")
    with pytest.raises(ulpsweep.UsageError, match="transposed"):
        ulpsweep.verify(wrong_with_strides, layouts="transposed", **options)


@pytest.mark.parametrize("threshold", [700, 0])
def test_short_torch_calls_hold_back_the_cycle_collector_only_while_they_last(threshold):
    needs("torch", "cpu")
    seen = set()

    def neg(x):
        seen.add(gc.get_threshold()[0])
        return -x

    def interrupted(x):
        raise KeyboardInterrupt

    original = gc.get_threshold()
    options = {"op": "neg", "format": "f16", "framework": "torch", "layouts": "15", "isolate": False}
    gc.set_threshold(threshold, 9, 8)
    try:
        ulpsweep.verify(neg, **options).assert_ok()
        with pytest.raises(KeyboardInterrupt):
            ulpsweep.verify(interrupted, **options)
        assert gc.get_threshold()[:2] == (threshold, 9)
    finally:
        gc.set_threshold(*original)
    assert min(seen) > threshold if threshold else seen == {0}


@pytest.mark.parametrize("can_skip_tracking", [True, False])
def test_autograd_does_not_take_the_operands_of_short_calls_for_views(can_skip_tracking, monkeypatch):
    needs("torch", "cpu")
    import torch

    if not can_skip_tracking:
        monkeypatch.delattr(torch._C, "_AutoDispatchBelowADInplaceOrView")
    one = torch.ones((), dtype=torch.float16, requires_grad=True)

    def neg(x):
        # PyTorch refuses this for a view that `unbind` has made.
        return x.mul_(one).neg_().detach()

    ulpsweep.verify(neg, "neg", "f16", framework="torch", layouts="1021+1", isolate=False).assert_ok()
