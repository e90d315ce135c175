"""Python subjects that act along a row."""

import json
import sys

import numpy as np
import pytest
from conftest import ROOT, command, run
from test_frameworks import needs

import ulpsweep

CASES = ROOT / "tests/cases/subjects/reductions.py"
LIBRARIES = ROOT / "scripts/row_subjects.py"
WEIGHTED_MEAN = "--define 'sum(softmax(a) * b)'"
FEW = {"format": "f16", "lengths": "1..3,9,300", "range": "0.25..2"}
OPS = "sum mean amax amin var l2_norm cumsum softmax log_softmax logsumexp rms_norm layer_norm".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("options", "sound", "faults"),
    [
        (
            "--op rms_norm --format f16",
            "rms_norm",
            {"with_half_squares": "squares overflow", "with_small_eps": "another eps; --param eps=1e-6 fits"},
        ),
        (
            "--op softmax --format bf16",
            "softmax",
            {"with_counted_padding": "a multiple of 32 with copies", "without_maximum": "no maximum is subtracted"},
        ),
        (
            "--op sum --format bf16",
            "row_sum",
            {"in_its_format": "it accumulates in bf16", "without_tail": "a tail is lost"},
        ),
        (
            "--op layer_norm --format f16",
            "layer_norm",
            {"in_one_pass": "taken in one pass", "with_correction": "taken over n - 1"},
        ),
        (f"{WEIGHTED_MEAN} --format bf16", "weighted_mean", {"from_infinity": "it fails at length 17"}),
    ],
)
def test_each_usual_fault_fails_with_its_diagnosis_and_its_twin_passes(options, sound, faults):
    options += f" --lengths 4,17 --python {CASES}:{sound}"
    assert run(options, 0).only["failing"] == 0
    for fault, diagnosis in faults.items():
        assert diagnosis in run(f"{options}_{fault}", 1).only["diagnosis"]


@pytest.mark.parametrize(
    ("subject", "lengths"), [("at_some_lengths", "lengths 241 to 255"), ("without_tail", "that are no multiple of 8")]
)
def test_the_lengths_that_fail_are_named(subject, lengths):
    options = f"--op sum --format bf16 --range 0..200 --lengths 200..300 --python {CASES}:row_sum_{subject}"
    assert run(options, 1).only["diagnosis"].endswith(lengths)


def public_faults():
    lines = (ROOT / "tests/cases/public-row-faults.tsv").read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


@pytest.mark.parametrize(("formula", "format", "operands", "right", "wrong", "sound", "faulty"), public_faults())
def test_a_public_fault_fails_on_its_own_row(formula, format, operands, right, wrong, sound, faulty):
    def first_result(key, subject, code):
        options = f"eval --json --bits --define '{formula}' --format {format} '{operands}' {subject}"
        return f"{json.loads(command(options, code).stdout)[key]:04x}"

    assert first_result("want_bits", "", 0) == first_result("got_bits", f"--python {CASES}:{sound}", 0) == right[:4]
    assert first_result("got_bits", f"--python {CASES}:{faulty}", 1) == wrong[:4]


def test_pytorch_passes_on_the_cpu_but_for_the_findings():
    needs("torch")
    sweeps = run(f"--op {','.join(OPS)} --lengths 2,300 --python '{LIBRARIES}:torch_{{op}}'", 1).sweeps
    failing = {(sweep["op"], sweep["format"]) for sweep in sweeps if sweep["status"] == "fail"}
    known = {(op, format) for op in ("log_softmax", "logsumexp") for format in ("f16", "bf16")}
    assert len(sweeps) == 2 * len(OPS) and known <= failing <= known | {("layer_norm", "bf16")}


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_backward_pass_is_judged_with_its_incoming_gradient(framework):
    needs(framework)
    xp = __import__("torch") if framework == "torch" else __import__("jax.numpy").numpy
    frozen = (lambda x: x.detach()) if framework == "torch" else sys.modules["jax"].lax.stop_gradient
    cast = (lambda x, dtype: x.to(dtype)) if framework == "torch" else (lambda x, dtype: x.astype(dtype))

    def norm(of_mean):
        def subject(x, w):
            wide = cast(x, xp.float32)
            return cast(wide / xp.sqrt(of_mean((wide * wide).mean(-1))[:, None] + 1e-5) * w, x.dtype)

        return subject

    options = FEW | {"operands": "x,w", "per_column": "w", "grad": "x", "framework": framework, "lengths": 9}
    for formula in "rms_norm(x) * w", "x * rsqrt(mean(x^2) + eps) * w":
        ulpsweep.verify(norm(lambda mean: mean), define=formula, **options).assert_ok()
    assert ulpsweep.verify(norm(frozen), define=formula, **options).verdict == "fail"


def test_a_subject_that_is_not_differentiated_is_the_backward_pass():
    def backward(x, dy):
        return np.broadcast_to(dy[:, None] / np.float32(x.shape[1]), x.shape).astype(x.dtype)

    ulpsweep.verify(backward, "mean", grad="x", **FEW).assert_ok()
    assert not ulpsweep.verify(lambda x, dy: backward(x, dy[::-1]), "mean", grad="x", **FEW).ok
    in_bf16 = FEW | {"format": "bf16", "grad": "x"}
    assert not ulpsweep.verify(lambda x, dy: backward(x, dy.astype("f2")), "mean", **in_bf16).ok
    ulpsweep.verify(lambda x, dy: backward(x, abs(dy)), "mean", **in_bf16 | {"range": "1..2,dy=3..4"}).assert_ok()


def test_a_result_may_be_an_operand_that_another_result_replaces():
    def subject(x, r):
        x += r
        return -x, x

    ulpsweep.verify(subject, define="t = f16(x + r); -t, t", operands="x,r", results="x,r", **FEW).assert_ok()


def test_several_results_may_be_in_place_or_one_for_each_row():
    def fused(x, residual, out, factor=1):
        total = x.astype("f4") + residual
        residual[...] = total
        out[1][...] = factor * total.mean(-1)

    options = FEW | {"define": "t = x + r; t, mean(t)", "operands": "x,r", "results": "r,mean:f32"}
    ulpsweep.verify(fused, **options).assert_ok()
    report = ulpsweep.verify(lambda x, r, out: fused(x, r, out, 1.001), **options)
    assert report.summary["status"].to_pylist() == ["pass", "fail"]


@pytest.mark.parametrize(("missed", "beyond", "classes"), [(0, 0, set()), (1, 0, {"unwritten"}), (0, 1, {"overrun"})])
def test_out_has_guards(missed, beyond, classes):
    def subject(x, out):
        out[: len(x) - missed] = x.max(-1)[: len(x) - missed]
        np.lib.stride_tricks.as_strided(out, [len(x) + beyond])[len(x) :] = 0

    assert set(ulpsweep.verify(subject, "amax", **FEW).mismatches["class"].to_pylist()) == classes


def test_a_failure_replays_in_this_process_and_has_a_plot():
    pytest.importorskip("matplotlib")

    def subject(x):
        return x[:, :8].max(-1, keepdims=True)

    report = ulpsweep.verify(subject, "amax", **FEW | {"lengths": range(1, 10)})
    replay = next(line.strip() for line in repr(report).splitlines() if line.strip().startswith("ulpsweep eval"))
    assert not ulpsweep.replay(subject, replay) and ulpsweep.replay(lambda x: x.max(-1), replay)
    assert report.plot().axes


def test_a_wrong_shape_and_a_row_kernel_that_is_given_as_elementwise_are_told():
    assert "it returned shape (1,), not (" in repr(ulpsweep.verify(lambda x: x.sum(0), "sum", **FEW))
    assert "needs a row op" in repr(ulpsweep.verify(np.sum, "neg", "f16"))

    def softmax(x):
        return np.exp(x) / np.exp(x).sum()

    assert "needs a row op" in repr(ulpsweep.verify(softmax, "softmax", "f16", arity=1, against=softmax))


@pytest.mark.gpu
@pytest.mark.parametrize(("op", "diagnosis"), [("softmax", "padding is counted"), ("rms_norm", "squares overflow")])
def test_a_triton_kernel_passes_and_its_twin_fails(op, diagnosis):
    options = f"--op {op} --format f16 --lengths 1..40,1025,4096 --device cuda --python {ROOT}/scripts/triton_rows.py"
    run(f"{options}:{op}", 0)
    assert diagnosis in run(f"{options}:faulty_{op}", 1).only["diagnosis"]
