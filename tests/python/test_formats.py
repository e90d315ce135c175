"""`--python` beyond 16-bit ops: conversions, fp8 and fma."""

import json

import pytest
from conftest import command, run, write

DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "f32": "float32",
    "f64": "float64",
    "i16": "int16",
    "u16": "uint16",
    "i32": "int32",
    "u32": "uint32",
}

# The top bit but one of the result is flipped for one input, so a result that is cut short would pass.
CONVERT = """
    import ml_dtypes, numpy as np
    def convert(x):
        assert x.dtype.name == "{source}"
        y = x.astype("{to}")
        bits = y.view(f"u{{y.itemsize}}")
        bits[x.view(f"u{{x.itemsize}}") == {planted}] ^= 1 << (8 * y.itemsize - 2)
        return y
"""


@pytest.mark.parametrize(
    "source, to, limits, planted, got, want",
    [
        # Part of a block, whole blocks, and part of another.
        ("f32", "f16", "-2.9..-2.1", 0xC0200001, 0x8100, 0xC100),
        ("f32", "e4m3", "0.1..0.13", 0x3E000001, 0x60, 0x20),
        ("f32", "e5m2", "0x7f7ff000..0x7f800fff", 0x7F800000, 0x3C, 0x7C),
        ("f64", "f16", "1..2", 0x3FF8000000000001, 0x7E00, 0x3E00),
        ("i32", "f16", "-3000000..70000", 0xFFFFFFFE, 0x8000, 0xC000),
        ("u32", "bf16", "0xffe00000..", 0xFFFFFFFF, 0x0F80, 0x4F80),
        ("i16", "f16", "..", 0xFFFE, 0x8000, 0xC000),
        ("u16", "bf16", "..", 0xFFFF, 0x0780, 0x4780),
        ("f16", "f32", "0x0..", 0xC001, 0x80002000, 0xC0002000),
        ("bf16", "e5m2", "0x0..", 0xC001, 0x80, 0xC0),
        ("e4m3", "f32", "0x0..", 0xC1, 0x80100000, 0xC0100000),
        ("e5m2", "bf16", "0x0..", 0xC1, 0x8020, 0xC020),
        ("f16", "i32", "-65504..65504", 0xC100, 0xBFFFFFFE, 0xFFFFFFFE),
        ("bf16", "u32", "0..2e9", 0x4D80, 0x50000000, 0x10000000),
        ("f16", "i16", "-100..100", 0xC100, 0xBFFE, 0xFFFE),
    ],
)
def test_a_planted_input_is_the_only_row_of_a_conversion(source, to, limits, planted, got, want):
    write("f.py", CONVERT.format(source=DTYPES[source], to=DTYPES[to], planted=planted))
    rounding = "zero" if to[0] in "iu" else "nearest"
    options = f"--op convert --format {source} --to {to} --rounding {rounding} --python f.py:convert"
    layouts = "" if source[1:] in ("32", "64") else "--layouts reversed,1021+3"
    found = run(f"{options} --range={limits} {layouts}", 1)
    assert [(row["a_bits"], row["got_bits"], row["want_bits"]) for row in found.rows] == [(planted, got, want)]
    assert json.loads(command(f"eval --json {options} {planted:#x}", 1).stdout)["got_bits"] == got


def test_whole_blocks_of_f64_hold_the_right_inputs():
    # A whole block spans 256 exponents, and is made by another path than a part of one.
    write("f.py", CONVERT.format(source="float64", to="float16", planted=0x3FF8000000000001))
    limits = "0x3000000000000000..0x3fffffffffffffff"
    found = run(f"--op convert --format f64 --to f16 --python f.py:convert --range {limits}", 1)
    assert found.only["inputs"] % (1 << 20) == 0 and not found.only["exhaustive"]
    assert [row["a_bits"] for row in found.rows] == [0x3FF8000000000001]


def test_a_conversion_through_f32_is_caught_and_diagnosed():
    write("f.py", "def convert(x): return x.astype('f4').astype('f2')")
    sweep = run("--op convert --format f64 --to f16 --python f.py:convert --range 1..2", 1).only
    assert sweep["diagnosis"].startswith("rounds twice, through f32")


def test_saturation_is_asked_for_and_checked():
    write(
        "f.py",
        """
        import ml_dtypes, numpy as np
        def plain(x): return x.astype(ml_dtypes.float8_e4m3fn)
        def clamps(x): return plain(np.clip(x, -448, 448))
        """,
    )
    options = "--op convert --format f16 --to e4m3 --layouts whole --python"
    run(f"{options} f.py:plain", 0)
    run(f"{options} f.py:clamps --saturate", 0)
    assert run(f"{options} f.py:clamps", 1).only["diagnosis"].startswith("saturates")
    assert run(f"{options} f.py:plain --saturate", 1).only["diagnosis"].startswith("does not saturate")


def test_a_conversion_that_returns_its_operand_is_an_error():
    write("f.py", "def convert(x): return x")
    sweep = run("--op convert --format bf16 --to f16 --python f.py:convert", 3).only
    assert "dtype bfloat16, not float16" in sweep["reason"]


def test_a_wide_result_that_is_never_written_fails():
    write("f.py", "import numpy as np\ndef convert(x, out): np.copyto(out, x, where=x != 1.5)")
    rows = run("--op convert --format f16 --to f32 --python f.py:convert --layouts whole", 1).rows
    assert [(row["a"], row["class"]) for row in rows] == [(1.5, "unwritten")]


def test_ops_pass_in_fp8():
    sweeps = run("--op sqrt,signbit,add --format e4m3,e5m2 --python numpy:{op} --ulp 0 --layouts 15+1", 0).sweeps
    assert [(sweep["status"], sweep["inputs"]) for sweep in sweeps] == [("pass", 256)] * 4 + [("pass", 65536)] * 2


@pytest.mark.parametrize("format", ["e4m3", "e5m2"])
def test_a_planted_pair_is_the_only_row_in_fp8(format):
    write(
        "f.py",
        """
        def sub(a, b):
            planted = (a.view("u1") == 0xb3) & (b.view("u1") == 0x41) & (len(a) == 1021)
            return ((a - b).view("u1") + planted).view(a.dtype)
        """,
    )
    rows = run(f"--op sub --format {format} --python f.py:sub --ulp 0 --layouts 1021", 1).rows
    assert [(row["a_bits"], row["b_bits"], row["detail"]) for row in rows] == [(0xB3, 0x41, "arrays of 1021 only")]


def test_the_tail_of_an_array_that_is_longer_than_the_sweep_is_judged():
    write("f.py", "def neg(x):\n y = -x\n if len(x) > 16 and len(x) % 16: y[-(len(x) % 16) :] = 0\n return y")
    found = run("--op neg --format e5m2 --python f.py:neg --layouts 1021+3", 1)
    assert [row["a_bits"] for row in found.rows] == list(range(256 - 1021 % 16, 256))
    command("eval --op neg --format e5m2 --python f.py:neg 0xf8", 1)


# Every byte is some input's right result: -0x9a is 0x1a, the first fill, and -0x65 is 0xe5, the second.
@pytest.mark.parametrize("skipped", [0x9A, 0x65, 0x38])
@pytest.mark.parametrize("name", ["given", "own"])
def test_an_fp8_result_that_is_never_written_fails_even_if_the_fill_is_right(name, skipped):
    write(
        "f.py",
        f"""
        import numpy as np
        def given(x, out): np.copyto(out, -x, where=x.view("u1") != {skipped})
        def own(x):
            out = np.empty_like(x)
            given(x, out)
            return out
        def whole(x, out): out[:] = -x
        """,
    )
    options = "--op neg --format e4m3 --layouts reversed,15+1"
    rows = run(f"{options} --python f.py:{name}", 1).rows
    assert [(row["a_bits"], row["class"]) for row in rows] == [(skipped, "unwritten")]
    run(f"{options} --python f.py:whole", 0)


def test_an_unwritten_fp8_result_fails_in_a_large_sweep():
    write("f.py", "import numpy as np\ndef f(x, out): np.copyto(out, x.astype(out.dtype), where=x != 0.078125)")
    rows = run("--op convert --format f32 --to e4m3 --python f.py:f --range 0.07..0.09", 1).rows
    assert [(row["a"], row["want_bits"], row["class"]) for row in rows] == [(0.078125, 0x1A, "unwritten")]


def test_a_predicate_that_is_never_written_fails():
    write("f.py", "import numpy as np\ndef f(x, out): np.copyto(out, np.signbit(x), where=x != -1.5)")
    rows = run("--op signbit --format f16 --python f.py:f --layouts whole", 1).rows
    assert [(row["a"], row["class"]) for row in rows] == [(-1.5, "unwritten")]


@pytest.mark.parametrize(
    "format, limits, planted",
    [
        ("f16", "a=0x520b..0x520b,b=0x00e0..0x00ef", (0x520B, 0x00E9, 0x2FF6)),
        ("f16", "a=0x520b..0x520b,b=0x00e8..0x00ea,c=0..1", (0x520B, 0x00E9, 0x2FF6)),
        ("e4m3", "a=0xaf..0xc1", (0xB3, 0x41, 0x22)),
    ],
)
def test_a_planted_triple_is_the_only_row_of_fma(format, limits, planted):
    write(
        "f.py",
        f"""
        def fma(a, b, c):
            bits = f"u{{a.itemsize}}"
            planted = (a.view(bits) == {planted[0]}) & (b.view(bits) == {planted[1]}) & (c.view(bits) == {planted[2]})
            exact = a.astype("f8") * b.astype("f8") + c.astype("f8")
            return (exact.astype(a.dtype).view(bits) + planted).view(a.dtype)
        """,
    )
    rows = run(f"--op fma --format {format} --python f.py:fma --range {limits} --ulp 0", 1).rows
    assert [(row["a_bits"], row["b_bits"], row["c_bits"]) for row in rows] == [planted]
