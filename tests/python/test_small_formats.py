"""`--python` with fp4, fp6, e8m0 and AMD's fp8."""

import ml_dtypes
import numpy as np
import pytest
from conftest import run, write

DTYPES = {
    "e2m1": "float4_e2m1fn",
    "e2m3": "float6_e2m3fn",
    "e3m2": "float6_e3m2fn",
    "e8m0": "float8_e8m0fnu",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2fnuz": "float8_e5m2fnuz",
}


@pytest.mark.parametrize("name", DTYPES)
def test_ml_dtypes_agrees_in_both_directions_with_its_own_answers_to_the_open_cases(name):
    write(
        "f.py",
        f"""
        import ml_dtypes
        def narrow(x): return x.astype("f4").astype("{DTYPES[name]}")
        def widen(x):
            assert x.dtype.name == "{DTYPES[name]}"
            return x.astype("f4")
        """,
    )
    assert run(f"--op convert --format bf16 --to {name} --python f.py:narrow --layouts 1021", 0).only["exhaustive"]
    assert run(f"--op convert --format {name} --to f32 --python f.py:widen", 0).only["exhaustive"]


def test_a_saved_table_of_fp4_with_one_stray_bit():
    table = np.arange(1 << 16, dtype="u2").view("f2").astype(ml_dtypes.float4_e2m1fn)
    table.view("u1")[0x3C00] |= 0x10
    np.save("table.npy", table)
    (row,) = run("--op convert --format f16 --to e2m1 --table table.npy", 1).rows
    assert (row["a"], row["got_bits"], row["want"], row["class"]) == (1, 0x12, 1, "value")


def test_jax_has_fp4_with_one_code_in_each_element():
    pytest.importorskip("jax")
    write(
        "f.py",
        """
        import jax.numpy as jnp
        def narrow(x): return jnp.where(x == 3, 1, x).astype(jnp.float4_e2m1fn)
        def widen(x): return jnp.where(x.astype("f4") == 3, 1, x.astype("f4"))
        """,
    )
    for formats, subject in (("f16 --to e2m1", "narrow"), ("e2m1 --to f32", "widen")):
        found = run(f"--op convert --format {formats} --python f.py:{subject} --range finite --layouts 1021", 1)
        assert [(row["a"], row["got"]) for row in found.rows] == [(3, 1)]


def test_torch_holds_a_code_of_fp4_in_a_byte():
    pytest.importorskip("torch")
    write(
        "f.py",
        """
        import torch
        def widen(x):
            assert x.dtype == torch.uint8
            sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
            return torch.cat([sizes, -sizes])[x.long()]
        def to_fp6(x): return x << 2
        def scale(x): return x.float()
        """,
    )
    run("--op convert --format e2m1 --to f32 --python f.py:widen", 0)
    run("--op convert --format e2m1 --to e2m3 --python f.py:to_fp6", 0)
    run("--op convert --format e2m1 --to e3m2 --python f.py:to_fp6", 1)
    run("--op convert --format e8m0,e4m3fnuz,e5m2fnuz --to f32 --python f.py:scale", 0)


@pytest.mark.gpu
def test_frameworks_on_the_gpu_are_judged_there_on_every_f32():
    write(
        "f.py",
        """
        import torch
        def to_fnuz(x): return x.to(torch.float8_e4m3fnuz)
        def spoilt(x): return to_fnuz(torch.where(x == 1.0625, 1.125, x))
        """,
    )
    write("g.py", "def to_fp4(x): return x.astype('float4_e2m1fn')")
    cast = "--op convert --format f32 --device cuda --layouts whole"
    for subject in ("--to e4m3fnuz --python f.py:to_fnuz", "--to e2m1 --python g.py:to_fp4 --framework jax"):
        found = run(f"{cast} {subject}", 0).only
        assert (found["judge"], found["inputs"]) == ("card", 1 << 32)
    assert [row["a"] for row in run(f"{cast} --to e4m3fnuz --python f.py:spoilt", 1).rows] == [1.0625]
