"""`--preset ml` passes kernels that compute in f32 and round once, and fails the faults that matter to a model."""

import functools
import runpy

import numpy as np
import pytest
from conftest import ROOT, command, replay_command, run, write
from test_frameworks import DEVICES

import ulpsweep

torch = pytest.importorskip("torch")
F = torch.nn.functional
verify = functools.partial(ulpsweep.verify, preset="ml")

FAULTS_FILE = ROOT / "tests/cases/subjects/activations.py"
FAULTS = {name: own for name, own in runpy.run_path(str(FAULTS_FILE)).items() if callable(own)}
NAMES = "gelu silu sigmoid tanh mish softplus elu selu relu relu6 leaky_relu hardswish hardsigmoid logsigmoid"
ACTIVATIONS = {name: getattr(F, name) for name in NAMES.split()}
ACTIVATIONS["gelu_tanh"] = functools.partial(F.gelu, approximate="tanh")
HINT = "it passes with --preset ml"


def statuses(report):
    return report.summary["status"].to_pylist()


def in_f32(function):
    return lambda *operands: function(*(operand.float() for operand in operands)).to(operands[0].dtype)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("grad", [None, "a"])
@pytest.mark.parametrize("op", ACTIVATIONS)
def test_pytorchs_activations_pass(op, grad, device):
    verify(ACTIVATIONS[op], op, device=device, grad=grad).assert_ok()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", FAULTS)
def test_each_planted_fault_fails_in_both_formats(name, device):
    op = max((op for op in ACTIVATIONS if name.startswith(op)), key=len)
    assert statuses(verify(FAULTS[name], op, device=device)) == ["fail", "fail"]


@pytest.mark.parametrize(
    ("op", "subject", "options"),
    [
        ("quick_gelu", in_f32(lambda x: x * torch.sigmoid(1.7 * x)), {}),
        ("gelu", ACTIVATIONS["gelu_tanh"], {"grad": "a"}),
        ("tanh", lambda x: torch.tanh(1.03 * x), {"grad": "a"}),
        ("relu", lambda x: F.relu(x) + 1e-6, {}),
        ("sigmoid", lambda x: torch.sigmoid(x.half()).float(), {"format": "f32", "range": (1, 1.001)}),
        ("silu", in_f32(lambda x: torch.where(x > 1e30, torch.inf, F.silu(x))), {"format": "bf16"}),
        # These results are all smaller than the usual absolute tolerance.
        ("exp", in_f32(lambda x: 1.05 * x.exp()), {"format": "bf16", "range": (-80, -14)}),
    ],
)
def test_other_ordinary_faults_fail(op, subject, options):
    assert set(statuses(verify(subject, op, framework="torch", **options))) == {"fail"}


@pytest.mark.parametrize("side", [1, -1])
def test_there_is_room_for_cudas_fast_functions(side):
    """Each function is as far off as NVIDIA's documents allow."""

    def fast_exp(x):
        steps = 2 + (1.173 * x.abs()).floor().clamp(max=200)
        return (x.double().exp() * (1 + side * steps.double() * 2**-24)).float()

    def erf(x):
        # CUDA's reaches 1 and -1 exactly.
        exact = x.double().erf()
        return torch.where(exact.float().abs() == 1, exact, exact * (1 + side * 2**-23)).float().clamp(-1, 1)

    silu = in_f32(lambda x: x / (1 + fast_exp(-x)))
    verify(silu, "silu", ["f16", "bf16", "e4m3", "e5m2"], framework="torch").assert_ok()
    verify(in_f32(lambda x: 0.5 * x * (1 + erf(x * 0.5**0.5))), "gelu", framework="torch").assert_ok()
    verify(fast_exp, "exp", "f32", framework="torch", range=(87, 88.5)).assert_ok()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--op exp --format f16", "--range finite --max-ulp 0.6 --atol 4e-6"),
        ("--op exp --format bf16", "--range=-1e37..1e37 --max-ulp 0.6 --atol 4e-6"),
        ("--op mul --format e4m3 --cpp 'float(a) * float(b)'", "--range finite --max-ulp 0.6 --atol 4e-6"),
        ("--op exp --format f32 --range 1..1.001", "--ulp 128 --atol 4e-6"),
        ("--op floor --format bf16", "--range finite --zero any"),
        ("--op isnan --format f16", ""),
        ("--op convert --format i16 --to f16 --cpp a", ""),
        ("--op convert --format bf16 --to e4m3 --cpp 'float(a)'", ""),
        ("--op exp --format f16 --ulp 3 --atol 0.5", "--range finite --ulp 3 --atol 0.5"),
        ("--op exp --format f16 --max-ulp 2 --zero sign", "--range finite --max-ulp 2"),
        ("--op exp --format f16 --against python:numpy:exp --layouts whole", "--range finite --atol 4e-6"),
    ],
)
def test_the_preset_stands_for_options_that_suit_the_sweep(options, expected):
    columns = ["sweep", "range", "tolerance", "rule", "replay", "inputs"]
    subject = "" if "--cpp" in options else "--on cpu"
    preset, spelled = (run(f"{subject} {options} {more}", 0).only for more in ["--preset ML", expected])
    assert [preset[column] for column in columns] == [spelled[column] for column in columns]


def test_a_module_without_a_preset_refuses_it():
    assert "--preset does not apply" in command("run --module quantise --preset ml", 2).stderr


def test_short_arrays_are_sampled_and_the_output_says_so():
    lengths = []
    report = verify(lambda x: lengths.append(len(x)) or np.negative(x), "neg", "f16", isolate=False)
    assert report.ok and "very short arrays are sampled" in str(report)
    assert lengths.count(1) == 128 and len(lengths) < 1000
    assert statuses(verify(lambda x: np.negative(x) if len(x) > 1 else x, "neg", "f16")) == ["fail"]


def test_jax_gets_only_layouts_that_it_can_take():
    jax = pytest.importorskip("jax")
    verify(jax.numpy.tanh, "tanh", "bf16").assert_ok()


def test_a_suite_takes_it_and_its_failures_replay_and_regress():
    write("suite.toml", '[[sweep]]\npreset = "ml"\nop = "exp"\nformat = "f16"\npython = "mine.py:f"\n')
    write("mine.py", "import numpy as np\nf = lambda x: np.exp(x.astype('f4')).astype(x.dtype)")
    run("--suite suite.toml --out old", 0)
    write("mine.py", "import numpy as np\nf = lambda x: (1.0003 * np.exp(x.astype('f4'))).astype(x.dtype)")
    new = run("--suite suite.toml --out new", 1)
    failure = next(row for row in new.rows if row["class"] == "ulp")
    replay_command(new.only, f"{failure['a_bits']:#x}", 1)
    command("diff old new --gate failures", 1)


def test_a_failing_sweep_says_so_only_if_the_preset_passes_it():
    def hinted(subject, op, **options):
        report = ulpsweep.verify(subject, op, **{"format": "bf16", "layouts": "1021", **options})
        assert not report.ok
        return HINT in str(report)

    assert hinted(F.gelu, "gelu")
    # This overflows beyond the preset's own range. PyTorch's gelu does that too, but only on some CPUs.
    assert hinted(lambda x: F.gelu(x * 2 / 2), "gelu")
    assert not hinted(lambda x: F.gelu(x * 2 / 2), "gelu", range="finite")
    # Its results that are one step off pass the default rule, and fail the preset.
    assert not hinted(FAULTS["silu_truncates"], "silu")
    assert not hinted(FAULTS["softplus_overflows"], "softplus")
    # These sweeps keep only some of their rows.
    assert hinted(F.gelu, "gelu", format="f32", range=(-4, -2))
    assert not hinted(ACTIVATIONS["gelu_tanh"], "gelu", format="f32", range=(-4, -2))


def test_a_run_of_many_failing_sweeps_suggests_one_gate():
    entry = '[[sweep]]\nop = {}\npython = "{}"\nlayouts = "whole"\n'.format
    sound = entry(["gelu", "silu", "tanh"], "torch.nn.functional:{op}")
    write("suite.toml", sound)
    assert "one gate for all: every sweep passes with --preset ml" in command("run --suite suite.toml", 1).stdout

    # This sweep passes now, and would fail under the preset.
    write("suite.toml", sound + entry(["silu"], f"{FAULTS_FILE}:silu_truncates") + 'range = "1..2"\nformat = "f16"')
    for printed in command("run --suite suite.toml --out mixed", 1).stdout, command("show mixed", 1).stdout:
        assert "4 of the 4 failing sweeps pass with --preset ml" in printed and "one gate for all" not in printed
        assert "it may fail numeric/silu/f16/1..2/python:activations.py:silu_truncates" in printed


def test_small_results_of_an_op_that_has_only_a_name_are_checked():
    def reference(x):
        return (x.double() * 1e-7).to(x.dtype)

    options = {"op": "mine", "arity": 1, "format": "bf16", "framework": "torch", "against": reference}
    assert statuses(verify(lambda x: x * 0, range=(-8, 8), **options)) == ["fail"]
    verify(in_f32(lambda x: x * 1e-7), range=(-8, 8), **options).assert_ok()
