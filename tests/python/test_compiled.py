"""Code under `torch.compile` runs compiled on every call, or its sweep is an error."""

import functools
import importlib

import pytest
from conftest import run, write
from test_frameworks import gpu

import ulpsweep

torch = pytest.importorskip("torch")
config = importlib.import_module("torch._dynamo.config")
verify = functools.partial(ulpsweep.verify, op="neg", format="f16", framework="torch", range=(1, 1.1))
# With static shapes, these are more lengths than Dynamo compiles by default.
LENGTHS = ",".join(str(length) for length in range(1001, 1011))


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def right_if_compiled(x):
    return -x if torch.compiler.is_compiling() else x


def compiled(**options):
    """This back end goes through Dynamo and generates no code, so it is quick."""
    return torch.compile(right_if_compiled, backend="eager", **options)


def test_a_compiled_function_stays_compiled_in_every_format_and_layout():
    assert not verify(right_if_compiled, layouts="whole")
    verify(compiled(), format=["f16", "bf16", "f32"], range=(1, 1.0001)).assert_ok()


def test_a_compiled_function_inside_a_plain_one_stays_compiled():
    inner = compiled(dynamic=False)
    verify(lambda x: inner(x).clone(), layouts=LENGTHS).assert_ok()


def test_a_compiled_backward_pass_may_be_run_many_times():
    subject = torch.compile(lambda x: right_if_compiled(x.float().exp()).to(x.dtype), backend="aot_eager")
    verify(subject, op=None, define="-exp(x)", grad="a", layouts="1021,1").assert_ok()


def test_a_function_that_first_imports_dynamo_as_it_runs_stays_compiled():
    source = """
        import torch
        def inner(x): return -x if torch.compiler.is_compiling() else x
        def neg(x): return torch.compile(inner, backend="eager", dynamic=False)(x)
    """
    write("f.py", source)
    run(f"--op neg --format f16 --range 1..1.1 --python f.py:neg --layouts {LENGTHS}", 0)


def test_a_function_that_dynamo_had_given_up_is_compiled_again():
    subject = compiled(dynamic=False)
    results = [subject(torch.ones(length))[0] for length in range(1, 11)]
    assert results[0] == -1 and results[-1] == 1
    verify(subject, layouts="1021").assert_ok()


def test_too_many_static_shapes_are_an_error():
    (sweep,) = verify(compiled(dynamic=False), layouts="ragged").summary.to_pylist()
    assert sweep["status"] == "error" and "would run it eagerly" in sweep["reason"]


def test_settings_that_allow_eager_calls_do_not_apply_and_are_left_as_they_were():
    def broken(graph, inputs):
        raise ValueError("no such kernel")

    with config.patch(recompile_limit=1, suppress_errors=True), torch.compiler.set_stance("eager_on_recompile"):
        before = config.get_config_copy()
        verify(compiled(), layouts="1021,1").assert_ok()
        report = verify(torch.compile(lambda x: -x, backend=broken), layouts="whole")
        assert report.verdict == "error" and "no such kernel" in str(report)
        assert config.get_config_copy() == before
        assert compiled()(torch.ones(7))[0] == 1


def test_dynamo_that_the_environment_disables_runs_compiled_or_is_an_error(monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    source = """
        import torch
        neg = torch.compile(lambda x: -x if torch.compiler.is_compiling() else x, backend="eager")
    """
    write("f.py", source)
    verify("f.py:neg", layouts="whole").assert_ok()
    subject = torch.compile(lambda x: -x, backend="eager")
    report = verify(subject, layouts="whole")
    assert report.verdict == "error" and "TORCHDYNAMO_DISABLE" in str(report)
    with pytest.raises(ulpsweep.UsageError, match="TORCHDYNAMO_DISABLE"):
        verify(subject, layouts="whole", isolate=True)


def test_a_sweep_does_not_use_up_the_callers_limit():
    subject = compiled(dynamic=False)
    verify(subject, layouts=LENGTHS).assert_ok()
    assert subject(torch.ones(7))[0] == -1


@pytest.mark.parametrize("isolate", [None, True])
def test_a_module_is_never_copied_without_its_compilation(isolate):
    class Scale(torch.nn.PReLU):
        def forward(self, x):
            return right_if_compiled(x) * self.weight

    module = Scale(init=1.0)
    verify(torch.compile(module, backend="eager"), layouts="whole", isolate=isolate).assert_ok()
    module.compile(backend="eager")
    with pytest.raises(ulpsweep.UsageError, match="compiled in place"):
        verify(module, layouts="whole", isolate=isolate)


@gpu
def test_inductor_differs_from_eager_however_many_sweeps_came_before():
    """Inductor does not round the values between its fused steps."""

    def gated(activation):
        return lambda x: activation(x) * x + x

    functions = torch.nn.functional
    options = {"op": "f", "format": "bf16", "device": "cuda", "arity": 1, "ulp": 0, "range": (-8, 8)}
    for activation in functions.silu, functions.gelu, functions.mish, functions.softplus, torch.tanh, torch.sigmoid:
        eager = gated(activation)
        assert verify(torch.compile(eager), against=eager, layouts="1021,1", **options).verdict == "fail"
