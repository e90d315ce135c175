"""Python subjects with named operands of mixed formats, and with several results."""

import ml_dtypes
import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import ROOT, command, replay_command, run
from test_frameworks import needs

import ulpsweep

BF16 = ml_dtypes.bfloat16
INT4 = {"define": "mod(q, 16) * s, floor(q / 16) * s", "operands": {"q": "u8", "s": "f16"}, "results": "low,high"}
FEW = {"range": "s=1..1.5"}
STEP = {
    "define": "m = 0.5 * m + g; p - m, m",
    "operands": "p:f32,g:bf16,m:bf16",
    "results": "p,m",
    "range": "p=1..1.00001,g=1..2,m=-2..-1",
}


def unpack(q, s):
    return (q & 15).astype("f2") * s, (q >> 4).astype("f2") * s


def statuses(report):
    return dict(zip(*(report.summary[name].to_pylist() for name in ("result", "status")), strict=True))


def reason(subject, **options):
    report = ulpsweep.verify(subject, framework="numpy", **(options or INT4 | FEW))
    assert report.verdict == "error"
    return report.summary["reason"][0].as_py()


@pytest.mark.parametrize("framework", ["numpy", "torch", "jax"])
def test_each_framework_gives_a_tuple_and_only_the_wrong_result_fails(framework):
    needs(framework)

    def subject(shift):
        return lambda q, s: ((q & 15) * s, (q >> shift) * s)

    options = INT4 | FEW | {"framework": framework, "layouts": "15,ragged" if framework != "jax" else "1021"}
    ulpsweep.verify(subject(4), **options).assert_ok()
    report = ulpsweep.verify(subject(5), **options)
    assert statuses(report) == {"low": "pass", "high": "fail"}
    assert "result-high" in repr(report) and "q = 0x" in repr(report)


def test_the_results_share_every_call():
    counts = []

    def counted(one):
        def subject(q, s):
            counts[-1] += len(q)
            return unpack(q, s)[0] if one else unpack(q, s)

        counts.append(0)
        return subject

    one = {"define": "mod(q, 16) * s", "operands": INT4["operands"]}
    ulpsweep.verify(counted(True), framework="numpy", **one, **FEW).assert_ok()
    ulpsweep.verify(counted(False), framework="numpy", **INT4, **FEW).assert_ok()
    assert counts[0] == counts[1] > 256 * 513


def test_a_kernel_that_works_in_place_needs_no_wrapper():
    def step(p, g, m, keeps=None):
        exact = 0.5 * m.astype("f4") + g.astype("f4")
        p -= exact
        m[:keeps] = exact[:keeps].astype(BF16)

    ulpsweep.verify(step, **STEP).assert_ok()
    report = ulpsweep.verify(lambda p, g, m: step(p, g, m, len(p) // 8 * 8), **STEP)
    assert statuses(report) == {"p": "pass", "m": "fail"}


@pytest.mark.parametrize(("missed", "beyond", "classes"), [(0, 0, set()), (1, 0, {"unwritten"}), (0, 1, {"overrun"})])
def test_out_is_a_tuple_of_guarded_arrays(missed, beyond, classes):
    def subject(q, s, out):
        low, high = unpack(q, s)
        out[0][:] = low
        out[1][: len(q) - missed] = high[: len(q) - missed]
        np.lib.stride_tricks.as_strided(out[1], [len(q) + beyond])[len(q) :] = 0

    report = ulpsweep.verify(subject, **INT4, **FEW)
    assert set(report.mismatches["class"].to_pylist()) == classes
    assert statuses(report)["low"] == "pass"


def test_in_out_a_result_in_place_is_its_operand():
    def step(p, g, out):
        np.subtract(p, g, out=out[1])
        p += g

    ulpsweep.verify(
        step, define="p + g, p - g", operands="p,g", results="p,d", format="f16", range="1..1.1"
    ).assert_ok()


def test_a_wrong_signature_shows_both_calls():
    expected = "The sweep expects f(q: uint8, s: float16) -> (low: float16, high: float16)"
    for subject, cause in [
        (lambda q: q, "it was called as f(q, s), but it is declared as f(q)"),
        (lambda q, s, zero: q, "missing a required argument: 'zero'"),
        (lambda q, s: s, "it returned ndarray, not a tuple of 2 arrays"),
        (lambda q, s: (s, s, s), "it returned 3 results, not 2"),
        (lambda q, s: (s, q), "for `high` it returned dtype uint8, not float16"),
        (lambda q, s: None, "it returned NoneType"),
    ]:
        assert cause in reason(subject) and expected in reason(subject)
    with pytest.raises(ulpsweep.UsageError, match="`huge` takes up to three"):
        ulpsweep.verify(unpack, layouts="huge", **INT4)


def test_a_gradient_has_the_format_of_its_operand():
    torch = pytest.importorskip("torch")
    options = {"define": "silu(x) * w", "operands": "x:bf16,w:f32", "range": "x=1..2,w=3..3.0001", "layouts": "whole"}
    for by, format in ("x", "bf16"), ("w", "f32"):
        report = ulpsweep.verify(lambda x, w: torch.nn.functional.silu(x.float()) * w, grad=by, ulp=4, **options)
        assert report.ok and report.summary["result_format"].to_pylist() == [format]
        assert not ulpsweep.verify(lambda x, w: x.float() * w, grad=by, ulp=4, **options).ok


def test_two_subjects_of_any_name_are_compared_result_by_result():
    options = {"operands": "q:u8,s:f16", "results": "low,high", **FEW}
    report = ulpsweep.verify(lambda q, s: (unpack(q, s)[0], s), "unpack", against=unpack, **options)
    assert statuses(report) == {"low": "pass", "high": "fail"}


def test_a_report_has_every_operand_in_its_rows_its_histogram_and_its_plot():
    pytest.importorskip("matplotlib")
    names = "p,q:i8,r:e4m3,s:f32,t,u,v:u16,w"
    options = {"define": "p + q + r + s + t + u + v + w", "operands": names, "format": "bf16", "to": "f32"}
    limits = "p=1..2,q=1..4,r=1,s=0.5,t=2,u=3,v=7..8,w=1..2"
    report = ulpsweep.verify(lambda *all: sum(own.astype("f4") for own in all[:-1]), range=limits, out="out", **options)
    row = pq.read_table("out/mismatches.parquet").to_pylist()[0]
    assert [row[name] for name in "cdef"] == [1, 0.5, 2, 3] and row["want"] - row["got"] == row["h"]
    assert set(report.histogram["operand"].to_pylist()) == set("pqrstuvw")
    assert len(report.plot().axes) == 1 + 8


def test_only_the_small_results_of_a_call_are_rounded_stochastically():
    random = np.random.default_rng()

    def subject(bits):
        def both(x, y):
            wide = x.astype("f4") * y.astype("f4")
            noise = random.integers(1 << bits, size=x.shape, dtype="u4") << (16 - bits)
            return wide, ((wide.view("u4") + noise) >> 16).astype("u2").view(BF16)

        return both

    options = {"define": "a * b, a * b", "results": "wide:f32,narrow", "format": "bf16", "rounding": "stochastic"}
    options |= {"range": "1..4", "layouts": "whole"}
    ulpsweep.verify(subject(16), **options).assert_ok()
    assert not ulpsweep.verify(subject(2), **options).ok


def recipes():
    """The commands of the manual that run `scripts/triton_recipes.py`, by the name of their function."""
    text = (ROOT / "docs/recipes.md").read_text().replace("\\\n", " ")
    lines = [line.removeprefix("ulpsweep run ") for line in text.splitlines() if "triton_recipes.py:" in line]
    return {line.partition("triton_recipes.py:")[2].split()[0]: line for line in lines}


# What the output must say of each faulty twin.
BLAMED = {
    "rope": ["result-out1", "cos = "],
    "adamw": ["result-v", "g = "],
    "soft_cap": ["cap=30", "nan"],
    "dequantise_int8": ["for q = -128"],
    "dequantise_int4": ["result-high", "packed in 128..255"],
    "round_stochastically": ["frequencies"],
    "gated": ["gate = "],
}


def test_every_recipe_has_a_twin():
    assert recipes().keys() == BLAMED.keys()


@pytest.mark.gpu
@pytest.mark.parametrize("name", BLAMED)
def test_a_triton_recipe_passes_and_its_twin_fails(name):
    options = recipes()[name].replace("scripts/", f"{ROOT}/scripts/")
    sound = run(options, 0)
    faulty = run(options.replace(f".py:{name}", f".py:faulty_{name}"), 1)
    print(f"{name}: {sum(own['seconds'] for own in sound.sweeps):.2f} s, and its twin", end=" ")
    print(f"{sum(own['seconds'] for own in faulty.sweeps):.2f} s, for {sound.sweeps[0]['inputs']:,} inputs")
    shown = command(f"show {faulty.folder}", 1).stdout
    print(shown)
    failures = shown.partition("\nwithin")[0]
    assert all(text in failures for text in BLAMED[name]), shown
    if name == "rope":
        worst = next(row for row in faulty.rows if row["class"] != "within")
        replay_command(faulty.sweeps[1], " ".join(hex(worst[f"{own}_bits"]) for own in "abcd"), 1)
