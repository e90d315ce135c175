"""`--param` reaches the reference and each kind of subject, and a subject that ignores it fails."""

import functools

import numpy as np
import pytest
from conftest import command, replay_command, run, write

import ulpsweep

torch = pytest.importorskip("torch")
F = torch.nn.functional

SOFT_CAP = "cap * tanh(x / cap)"
CAPPED = f"--define '{SOFT_CAP}' --format bf16 --range=-99..99 --zero any --atol 1e-30 --param cap=30,50"


def failures(report):
    return {row["variant"].split(",")[0]: row["failing"] > 0 for row in report.summary.to_pylist()}


def soft_cap(x, cap):
    return (cap * torch.tanh(x.float() / cap)).to(x.dtype)


def test_each_value_is_a_sweep_and_a_constant_that_is_built_in_fails_at_the_others():
    options = {"define": SOFT_CAP, "format": "bf16", "preset": "ml", "param": {"cap": [30, 50.0]}}
    assert failures(ulpsweep.verify(soft_cap, **options)) == {"cap=30": False, "cap=50.0": False}
    for wrong in lambda x: soft_cap(x, 30), lambda x, cap: soft_cap(x, min(cap, 30)):
        assert failures(ulpsweep.verify(wrong, **options)) == {"cap=30": False, "cap=50.0": True}


def test_compiled_code_gets_a_constant_and_a_failure_replays_and_regresses():
    write("cap.h", "inline float capped(float x, float cap) { return cap * tanhf(x / cap); }")
    subject = "--include cap.h --cpp 'capped(a, cap)'"
    run(f"{CAPPED} {subject} --out old", 0)
    write("cap.h", "inline float capped(float x, float) { return 30 * tanhf(x / 30); }")
    new = run(f"{CAPPED} {subject} --out new", 1)
    (failed,) = [sweep for sweep in new.sweeps if sweep["status"] == "fail"]
    assert "cap=50" in failed["sweep"] and "--param cap=50" in failed["replay"]
    replay_command(failed, "64", 1)
    replay_command(failed, "0.001", 0)
    assert "1 sweep regressed" in command("diff old new", 1).stdout


@pytest.mark.parametrize("grad", [None, "a"])
@pytest.mark.parametrize(
    ("op", "subject", "param"),
    [
        ("leaky_relu", F.leaky_relu, "negative_slope=0.2,-3"),
        ("elu", F.elu, "alpha=0.5"),
        ("softplus", F.softplus, "beta=0.3,4"),
        ("softplus", F.softplus, ["beta=2,0.1", "threshold=1"]),
        ("logit", lambda x, eps: torch.logit(x.float(), eps).to(x.dtype), "eps=0.01"),
    ],
)
def test_pytorchs_parameters_mean_the_same_here(op, subject, param, grad):
    options = {"preset": "ml", "layouts": "whole", "param": param, "grad": grad}
    ulpsweep.verify(subject, op, **options).assert_ok()
    with_defaults = ulpsweep.verify(lambda x: getattr(F, op, torch.logit)(x), op, framework="torch", **options)
    assert set(with_defaults.summary["status"].to_pylist()) == {"fail"}


@pytest.mark.parametrize("op", ["add", "sub"])
def test_alpha_scales_the_second_operand(op):
    options = {"format": "f16", "range": "a=1..1.01,b=-9..9", "layouts": "whole", "param": "alpha=4"}
    ulpsweep.verify(getattr(torch, op), op, **options).assert_ok()
    assert not ulpsweep.verify(lambda a, b, alpha: getattr(torch, op)(b, a, alpha=alpha), op, **options)


def test_a_value_that_is_built_in_or_bound_is_left_as_it_is():
    options = {"preset": "ml", "layouts": "whole", "param": {"alpha": np.array([0.5])}}
    for with_alpha in torch.nn.ELU, lambda alpha: functools.partial(F.elu, alpha=alpha):
        assert ulpsweep.verify(with_alpha(0.5), "elu", **options)
        report = ulpsweep.verify(with_alpha(1.0), "elu", **options)
        assert not report and "takes no keyword `alpha`" in str(report)


def test_a_wrapper_passes_it_on():
    class Elu(torch.nn.Module):
        def forward(self, x, alpha=1.0):
            return F.elu(x, alpha)

    options = {"preset": "ml", "layouts": "whole", "param": "alpha=0.5", "isolate": False}
    for wrapped in torch.compile(Elu(), backend="eager"), lambda *args, **kwargs: F.elu(*args, **kwargs):
        ulpsweep.verify(wrapped, "elu", "f16", **options).assert_ok()


def test_two_functions_that_keep_their_defaults_are_not_compared():
    with pytest.raises(ulpsweep.UsageError, match="must have the parameter `alpha`"):
        ulpsweep.verify(lambda x, alpha: F.elu(x), "elu", param="alpha=0.5", against=lambda x: F.elu(x))


@pytest.mark.parametrize(
    ("alpha", "expression", "diagnosis"),
    [
        (1, "a > 0 ? float(a) : a == 0 ? 0.f : expm1f(a)", "loses the sign of zero"),
        (0.5, "a > 0 ? float(a) : expm1f(a)", "keeps the default parameters of elu"),
    ],
)
def test_a_fault_is_diagnosed(alpha, expression, diagnosis):
    assert diagnosis in run(f"--op elu --format f16 --param alpha={alpha} --cpp '{expression}'", 1).only["diagnosis"]


def test_the_subject_and_the_reference_have_the_same_f32():
    given = []

    def above(x, edge, count):
        given.append((edge, type(count)))
        return np.where(x > edge, x, count).astype(x.dtype)

    options = {"format": "f32", "range": (0.0999, 0.1001), "layouts": "whole", "isolate": False}
    assert ulpsweep.verify(above, define="where(x > edge, x, count)", param=["edge=0.1", "count=2"], **options)
    assert set(given) == {(float(np.float32(0.1)), int)}


def test_both_sides_of_against_get_it_and_a_misspelt_name_is_refused():
    options = {"op": "capped", "arity": 1, "format": "bf16", "layouts": "whole", "against": soft_cap}
    assert ulpsweep.verify(lambda x, cap: soft_cap(x, cap), param="cap=50", **options)
    assert not ulpsweep.verify(lambda x, cap: soft_cap(x, 30), param="cap=50", **options)
    with pytest.raises(ulpsweep.UsageError, match="must have the parameter `cpa`"):
        ulpsweep.verify(lambda x, cap=30: soft_cap(x, cap), param="cpa=50", **options)


def test_the_nearer_side_is_told_at_the_parameters_value():
    options = {"layouts": "whole", "param": "alpha=0.5", "against": lambda x, alpha: F.elu(x)}
    report = ulpsweep.verify(F.elu, "elu", "f16", **options)
    assert "nearer to the exact value: the subject at" in str(report) and "the reference at" not in str(report)


@pytest.mark.parametrize("param", ['"k=2,0.5"', '["k=2,0.5"]', "{ k = [2, 0.5] }"])
def test_a_suite_takes_text_a_list_or_a_table(param):
    write("suite.toml", f'[[sweep]]\ndefine = "k * x"\nformat = "e5m2"\ncpp = "k * float(a)"\nparam = {param}')
    assert [sweep["variant"] for sweep in run("--suite suite.toml", 0).sweeps] == ["k=2", "k=0.5"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--op leaky_relu --param slope=2 --cpp a", "no parameter `slope`; it has negative_slope"),
        ("--op exp --param k=2 --cpp a", "exp has no parameters"),
        ("--op elu --param alpha=2 --on cpu", "cpu takes no parameters"),
        ("--define 'k * x' --param k=2 --param m=3 --cpp a", "never uses `m`"),
        ("--define 'k = 3; k * x' --param k=2 --cpp a", "never uses `k`"),
        ("--define 'k * y' --param k=2 --cpp a", "column 5 of the formula"),
        ("--param k=2", "--param needs --op or --define"),
        ("--module quantise --param k=2", "no parameter `k`; it has least"),
        ("--suite quick --param k=2", "--param"),
    ],
)
def test_a_parameter_that_nothing_would_read_is_refused(options, cause):
    assert cause in command(f"run {options}", 2).stderr


def test_eval_takes_one_value():
    assert "6.0" in command("eval --define 'k * x' --format f16 --param k=2 3", 0).stdout
    command("eval --define 'k * x' --format f16 --param k=2,3 3", 2)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "subject",
    ["--cuda '{0} * tanhf(float(a) / {0})'", "--include capped.cu --cuda-launch 'capped(stream, n, out, a, {0})'"],
)
def test_cuda_code_gets_a_constant(subject):
    write(
        "capped.cu",
        """
        template <class T> __global__ void capped_kernel(long n, T* out, const T* a, float cap) {
            const long i = blockIdx.x * 256l + threadIdx.x;
            if (i < n) out[i] = cap * tanhf(float(a[i]) / cap);
        }
        template <class T> void capped(cudaStream_t stream, long n, T* out, T* a, float cap) {
            capped_kernel<<<(n + 255) / 256, 256, 0, stream>>>(n, out, a, cap);
        }
        """,
    )
    run(f"{CAPPED} {subject.format('cap')}", 0)
    run(f"{CAPPED} {subject.format('30.f')}", 1)
