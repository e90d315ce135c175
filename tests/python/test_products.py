"""Python subjects that are a matrix product or an attention."""

import json

import numpy as np
import pytest
from conftest import ROOT, command, run
from test_frameworks import needs

import ulpsweep

CASES = ROOT / "tests/cases/subjects/products.py"
LIBRARIES = ROOT / "scripts/product_subjects.py"
MATMUL = "--op matmul --format f16 --range 1..1.5"
ADDMM = "--define 'alpha * dot(a, b) + beta * c' --param alpha=0.7 --param beta=1.3 --format f16"
FEW = {"format": "f16", "lengths": "2,9", "range": "1..1.1"}


@pytest.mark.parametrize(
    ("options", "sound", "faults"),
    [
        (
            MATMUL,
            "matmul",
            {
                "losing_a_wave": "the products after the last multiple of 512 are left out",
                "counting_padding": "k is filled up to a multiple of 8",
                "with_a_wrong_edge": "only the columns of n after the last multiple of 16 fail",
            },
        ),
        (MATMUL, "split_k", {"in_f16": "holds partial sums with 10 fraction bits, as f16 does"}),
        ("--op matmul --format f32 --range 1..1.00001 --lengths 9,64", "matmul", {"in_tf32": "which is TF32"}),
        (f"{ADDMM} --range a=1..2,b=1..2 --lengths 2", "addmm", {"with_two_betas": "the result is `c`"}),
        (
            "--op attention --format bf16 --range q=-64..64 --lengths 33,64..66,79,80,129,600",
            "attention",
            {
                "losing_a_page": "the keys after the last multiple of 16 are left out",
                "counting_padding": "filled up to a multiple of 32 with zeros",
            },
        ),
        (
            "--op attention --format f16 --lengths 9 --param dim=8",
            "attention",
            {
                "without_a_maximum": "no maximum is subtracted",
                "with_narrow_scores": "the scores are rounded to f16",
                "with_narrow_weights": "the weights are rounded to bf16",
            },
        ),
        ("--op self_attention --format f16 --lengths 40", "online_attention", {"from_infinity": "a masked first tile"}),
        ("--op causal_attention --format bf16 --lengths 9", "causal_attention", {"seeing_ahead": "the next key too"}),
    ],
)
def test_each_usual_fault_fails_with_its_diagnosis_and_its_twin_passes(options, sound, faults):
    options += f" --python {CASES}:{sound}"
    assert run(options, 0).only["failing"] == 0
    for fault, diagnosis in faults.items():
        assert diagnosis in run(f"{options}_{fault}", 1).only["diagnosis"]


@pytest.mark.parametrize(
    ("options", "compute_type"),
    [
        (f"{MATMUL} --lengths 1024 --python {CASES}:split_k_in_f16", "f16"),
        (f"--op matmul --format f32 --range 1..1.00001 --lengths 64 --python {CASES}:matmul_in_tf32", "11"),
    ],
)
def test_the_compute_type_that_is_advised_passes(options, compute_type):
    assert f"--compute-type {compute_type} passes all" in run(options, 1).only["diagnosis"]
    run(f"{options} --compute-type {compute_type}", 0)


def test_a_lost_page_is_found_at_every_length_that_has_one():
    options = f"--op attention --format bf16 --range q=-16..16 --param dim=8 --python {CASES}:attention_losing_a_page"
    assert (
        "it fails at 105 of the 512 lengths, from 65 to 463" in run(f"{options} --lengths 1..512", 1).only["diagnosis"]
    )


def test_a_narrow_compute_type_or_a_flush_excuses_only_what_it_names():
    options = f"--op attention --format bf16 --param dim=8 --lengths 200 --range q=-16..16 --python {CASES}:attention"
    assert "--compute-type bf16 allows" in run(f"{options}_scaling_its_queries", 1).only["diagnosis"]
    run(f"{options}_scaling_its_queries --compute-type bf16", 0)
    run(f"{options}_losing_a_page --compute-type bf16", 1)
    run(f"{options}_counting_padding --compute-type bf16", 1)
    run(f"{options.replace('bf16', 'f16').replace('200', '1100')}_with_narrow_weights --ftz", 1)


def test_many_queries_meet_many_keys_and_a_long_length_has_several_heads():
    shapes = set()

    def record(q, k, v):
        shapes.add((*q.shape[:3], k.shape[2]))
        return q

    ulpsweep.verify(record, "attention", "f16", lengths="2049,8192", range="q=1")
    assert any(queries > 256 for *_, queries, _ in shapes)
    assert any(batch > 1 and heads > 1 and keys == 8192 for batch, heads, _, keys in shapes)


def test_another_mask_or_scale_is_named():
    options = f"--format f16 --lengths 9 --param dim=8 --python {CASES}"
    assert "it is causal" in run(f"--op self_attention {options}:causal_attention", 1).only["diagnosis"]
    assert "no causal mask" in run(f"--op causal_attention {options}:attention", 1).only["diagnosis"]
    run(f"--op attention {options}:attention --param scale=0.3", 0)


@pytest.mark.parametrize(
    ("options", "operands", "sound", "faulty", "right", "wrong"),
    [
        ("--op matmul --format f16", "3c00*520;3c00*520", "matmul", "losing_a_wave", 0x6010, 0x6000),
        (ADDMM, "3c00,4000;4200,4400;3c00", "addmm", "with_two_betas", 0x4880, 0x3C00),
    ],
)
def test_a_public_fault_fails_on_its_own_operands(options, operands, sound, faulty, right, wrong):
    def result(key, subject, code):
        return json.loads(command(f"eval --json --bits {options} '{operands}' {subject}", code).stdout)[key]

    assert result("want_bits", "", 0) == result("got_bits", f"--python {CASES}:{sound}", 0) == right
    assert result("got_bits", f"--python {CASES}:{sound}_{faulty}", 1) == wrong


def test_pytorch_passes_on_the_cpu():
    needs("torch")
    run("--op matmul --format f16,f32 --range 1..1.00005 --lengths 1..9,40,1025 --python torch:matmul", 0)
    for op in "attention", "causal_attention":
        run(f"--op {op} --format f16 --lengths 2,40 --range q=-99..99 --python {LIBRARIES}:math_{op}", 0)


def test_jax_gets_a_product_of_integers():
    needs("jax")
    import jax.numpy as jnp

    def matmul(a, b):
        return jnp.matmul(a, b, preferred_element_type=jnp.int32)

    ulpsweep.verify(matmul, "matmul", "i8", lengths="9").assert_ok()
    assert not ulpsweep.verify(
        lambda a, b: matmul(a, b).astype(jnp.int16).astype(jnp.int32), "matmul", "i8", lengths="9"
    ).ok


def test_a_result_may_replace_the_addend_and_an_accumulator_may_start_from_it():
    def subject(a, b, c):
        for place in range(len(b)):
            c += a[:, place, None].astype("f4") * b[place].astype("f4")

    options = {"define": "dot(a, b) + c", "operands": "a,b,c:f32", "results": "c", "range": "a=1..1.1,b=1..1.1"}
    ulpsweep.verify(subject, **FEW | options | {"lengths": 40, "ulp": 0}).assert_ok()
    assert not ulpsweep.verify(lambda a, b, c: subject(a, b[1:], c), **FEW | options).ok


@pytest.mark.parametrize(("missed", "beyond", "classes"), [(0, 0, set()), (1, 0, {"unwritten"}), (0, 1, {"overrun"})])
def test_out_has_guards(missed, beyond, classes):
    def subject(a, b, out):
        flat = np.lib.stride_tricks.as_strided(out, [out.size + beyond], [out.itemsize])
        flat[: out.size - missed] = (a.astype("f8") @ b.astype("f8")).ravel()[: out.size - missed]
        flat[out.size :] = 0

    report = ulpsweep.verify(subject, "matmul", **FEW | {"range": "1..2"})
    assert set(report.mismatches["class"].to_pylist()) == classes


def test_a_failure_replays_in_this_process_and_has_a_plot():
    pytest.importorskip("matplotlib")

    def sound(a, b):
        return (a.astype("f4") @ b.astype("f4")).astype(a.dtype)

    report = ulpsweep.verify(lambda a, b: sound(a[:, :8], b[:8]), "matmul", **FEW)
    replay = next(line.strip() for line in repr(report).splitlines() if line.strip().startswith("ulpsweep eval"))
    assert not ulpsweep.replay(lambda a, b: sound(a[:, :8], b[:8]), replay) and ulpsweep.replay(sound, replay)
    assert report.plot().axes


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("options", "subject", "said"),
    [
        ("--format f16", "matmul_with_f16_accumulation", "holds partial sums with 10 fraction bits"),
        ("--format f32", "matmul_with_tf32", "which is TF32"),
        ("--format e4m3 --to bf16 --multiple-of 16", "scaled_mm_with_fast_accum", "--compute-type 14 passes"),
    ],
)
def test_each_of_pytorchs_shortcuts_fails_and_passes_with_its_advice(options, subject, said):
    options += f" --op matmul --device cuda --python {LIBRARIES}:{subject}"
    diagnosis = run(options, 1).only["diagnosis"]
    assert said in diagnosis
    # TF32 takes a NaN that has no payload in its top bits for an infinity.
    run(f"{options} --range -inf..inf --compute-type {diagnosis.split('--compute-type ')[1].split()[0]}", 0)


@pytest.mark.gpu
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_both_judges_give_one_report_of_a_product(framework):
    def subject(a, b):
        return a @ b * 1.002

    options = {"format": "bf16", "device": "cuda", "framework": framework, "lengths": "8", "range": "a=1e-9..1e9"}
    reports = [ulpsweep.verify(subject, "matmul", ulp=0, judge=judge, **options) for judge in ("cpu", "gpu")]
    assert [own.summary["judge"].to_pylist() for own in reports] == [["cpu"], ["card"]]
    columns = ["input", "got_bits", "want_bits", "class"]
    assert reports[0].mismatches.select(columns) == reports[1].mismatches.select(columns) and not reports[0].ok


@pytest.mark.gpu
@pytest.mark.parametrize(("missed", "beyond", "classes"), [(0, 0, set()), (1, 0, {"unwritten"}), (0, 1, {"overrun"})])
def test_a_result_that_stays_on_the_gpu_has_guards(missed, beyond, classes):
    def subject(a, b, out):
        is_large = out.numel() == 1 << 24
        out.view(-1)[: out.numel() - missed * is_large] = (a.float() @ b.float()).view(-1)[
            : out.numel() - missed * is_large
        ]
        out.as_strided([out.numel() + beyond * is_large], [1])[out.numel() :] = 0

    options = {"lengths": 8, "range": "a=1..64", "framework": "torch", "judge": "gpu"}
    report = ulpsweep.verify(subject, "matmul", "f16", "cuda", **options)
    assert set(report.mismatches["class"].to_pylist()) == classes


@pytest.mark.gpu
def test_triton_and_pytorchs_attention_pass():
    run(f"--op matmul --device cuda --python {ROOT}/scripts/triton_matmul.py:matmul", 0)
    options = f"--op attention,causal_attention --device cuda --python '{LIBRARIES}:%s_{{op}}'"
    run(options % "efficient", 0)
    run(f"{options % 'flash'} --range finite", 0)
