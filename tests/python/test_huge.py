"""The layout `huge` shows offsets that overflow 32 bits. Each sweep on the CPU takes about 5 GiB of memory."""

import runpy

import numpy as np
import pytest
from conftest import ROOT, replay_command, run, write
from test_frameworks import needs

import ulpsweep
from ulpsweep._arrays import FRAMEWORKS
from ulpsweep._huge import PERIODS_AT_ONCE, extremes

OVERFLOW = 2**31
LAUNCHERS = f"--include '{ROOT}/tests/cases/subjects/launchers.cu'"
TRITON = """
    import torch, triton, triton.language as tl

    @triton.jit
    def kernel(a, out, n, INDEX: tl.constexpr):
        at = tl.program_id(0).to(INDEX) * 1024 + tl.arange(0, 1024)
        tl.store(out + at, tl.abs(tl.load(a + at, mask=at < n)), mask=at < n)

    def launch(a, index):
        out = torch.empty_like(a)
        kernel[(triton.cdiv(len(a), 1024),)](a, out, len(a), index)
        return out

    def narrow(a):
        return launch(a, tl.int32)

    def wide(a):
        return launch(a, tl.int64)
"""


def sound(x, out):
    np.bitwise_xor(x.view("u1"), 0x80, out=out.view("u1"))


def wraps(x, out):
    sound(x, out)
    out[OVERFLOW:] = out[: len(out[OVERFLOW:])]


def stops(x, out):
    sound(x[:OVERFLOW], out[:OVERFLOW])


@pytest.mark.parametrize(("subject", "classes"), [(sound, set()), (wraps, {"ulp"}), (stops, {"unwritten"})])
def test_only_a_huge_array_shows_an_overflow(subject, classes):
    def verify(layouts):
        return ulpsweep.verify(subject, "neg", "e4m3", layouts=layouts, range=(1, 8))

    # On the CPU, `all` leaves the huge array out.
    verify("all").assert_ok()
    report = verify("huge")
    assert report.verdict == ("fail" if classes else "pass")
    assert set(report.mismatches["class"].to_pylist()) - {"within"} == classes
    assert set(report.mismatches["detail"].to_pylist()) <= {"the huge array"}


@pytest.mark.parametrize("framework", ["numpy", "torch"])
@pytest.mark.parametrize("dtype", ["float8_e5m2", "bfloat16", "float32"])
def test_the_extremes_are_the_least_and_the_greatest_bits_of_each_sign(framework, dtype):
    needs(framework)
    arrays = FRAMEWORKS[framework]("cpu")
    dtype = arrays.dtype(dtype)
    size = dtype.itemsize
    bits = np.random.default_rng(size).integers(256**size, size=(2 * PERIODS_AT_ONCE + 3, 500), dtype=f"u{size}")
    found = extremes(arrays, arrays.upload(bits.reshape(-1)).view(dtype), 500)
    expected = [own.view(bits.dtype) for view in (bits, bits.view(f"i{size}")) for own in (view.min(0), view.max(0))]
    assert sorted(own.tolist() for own in found) == sorted(own.tolist() for own in expected)


@pytest.mark.parametrize(
    ("framework", "options", "cause"),
    [("jax", {}, "needs PyTorch's or NumPy's arrays"), ("torch", {"grad": "a"}, "no room for a backward pass")],
)
def test_a_subject_that_cannot_take_it_is_refused(framework, options, cause):
    needs(framework)
    with pytest.raises(ulpsweep.UsageError, match=cause):
        ulpsweep.verify(lambda x: -x, "neg", "f16", framework=framework, layouts="huge", **options)


@pytest.mark.gpu
def test_a_triton_kernel_with_a_32_bit_offset_fails_and_leaves_the_gpu_usable():
    import torch

    write("kernels.py", TRITON)
    kernels = runpy.run_path("kernels.py")

    def verify(name, layouts):
        return ulpsweep.verify(kernels[name], "abs", "f16", "cuda", layouts=layouts, isolate=False)

    verify("narrow", "sampled").assert_ok()
    report = verify("narrow", "huge")
    assert report.verdict == "fail" and set(report.mismatches["detail"].to_pylist()) == {"the huge array"}
    verify("wide", "huge").assert_ok()
    assert torch.cuda.memory_reserved() < OVERFLOW


@pytest.mark.gpu
def test_a_launcher_with_an_int_index_fails_under_all():
    negate = f"--op neg --format f16 {LAUNCHERS} --cuda-launch 'int_index(stream, n, out, a)'"
    found = run(f"{negate} --layouts all", 1)
    assert {row["detail"] for row in found.rows} == {"the huge array"}
    replay_command(found.only, f"{found.rows[0]['a_bits']:#x}", 1)


@pytest.mark.gpu
@pytest.mark.parametrize(("op", "functor"), [("add", "Add"), ("lt", "Less")])
def test_a_sound_launcher_passes(op, functor):
    run(f"--op {op} --format f16 {LAUNCHERS} --cuda-launch 'map<{functor}>(stream, n, out, a, b)' --layouts huge", 0)
