"""`--python` with NumPy and ml_dtypes: verdicts, layouts, and what is refused."""

import json
import shlex

import pytest
from conftest import ROOT, command, recorded, run, suite, write

# `neg`, with the result for 1.5 (0x3e00) moved four steps at the places where `{where}` holds.
PLANTED = """
    import numpy as np
    def neg(x):
        n, i, address = len(x), np.arange(len(x)), x.ctypes.data
        return ((-x).view("u2") + 4 * ((x == 1.5) & ({where})).astype("u2")).view(x.dtype)
"""


@pytest.mark.parametrize("op, name", [("neg", "negative"), ("sqrt", "sqrt"), ("signbit", "signbit")])
def test_exact_functions_pass_in_both_formats(op, name):
    sweeps = run(f"--op {op} --python numpy:{name}", 0).sweeps
    assert [(s["format"], s["status"], s["inputs"]) for s in sweeps] == [(f, "pass", 65536) for f in ("f16", "bf16")]


def test_a_recorded_table_gives_its_recorded_counts_through_every_layout():
    table = ROOT / "tests/cases/torch-cpu-erf-bf16.npy"
    write("f.py", f"import numpy as np\nT = np.load({str(table)!r})\ndef erf(x): return T[x.view('u2')].view(x.dtype)")
    sweep, counts = run("--op erf --format bf16 --python f.py:erf", 1).only, recorded(table.name)
    assert {column: sweep[column] for column in counts} == counts and sweep["uneven"] == 0


@pytest.mark.parametrize(
    "where, detail",
    [
        ("i >= n - n % 2", "arrays of 1 only"),
        ("(i >= n - n % 16) & (n > 1)", "arrays of 15 only"),
        ("i % 2 == 1", "the reversed array"),
        ("address % 4 != 0", "the whole array at offset 1"),
    ],
)
def test_one_input_that_is_wrong_in_one_place_is_found_and_replays(where, detail):
    write("f.py", PLANTED.format(where=where))
    found = run("--op neg --format f16 --python f.py:neg", 1)
    assert [(r["a_bits"], r["got_bits"], r["uneven"]) for r in found.rows] == [(0x3E00, 0xBE04, True)]
    assert found.rows[0]["detail"] == detail
    replay = shlex.join(shlex.split(found.only["replay"])[1:])
    assert detail in command(f"{replay} 1.5", 1).stdout
    assert run("--op neg --format f16 --python f.py:neg --range 1..2", 1).rows[0]["detail"] == detail
    run("--op neg --format f16 --python f.py:neg --layouts whole", 0)


def test_every_input_comes_to_sit_in_the_tail_of_a_kernel_on_pairs():
    write("f.py", "def neg(x):\n y = -x\n if len(x) % 2: y[-1] = x[-1]\n return y")
    sweep = run("--op neg --format f16 --python f.py:neg", 1).only
    assert sweep["failing"] == sweep["uneven"] == 65536 - 2046  # All but the NaNs.


def test_chosen_layouts_are_the_arrays_that_the_subject_gets():
    write("f.py", "def neg(x):\n print('saw', len(x), x.ctypes.data % 256 // 2)\n return -x")
    seen = run("--op neg --format f16 --python f.py:neg --layouts 4096+5,40000 --range 0..", 0).stderr
    assert {line for line in seen.splitlines() if "saw" in line} == {"saw 65536 0", "saw 4096 5", "saw 40000 0"}


def test_a_subject_sees_no_input_outside_the_range():
    write("f.py", "def neg(x):\n assert ((abs(x) <= 0.001)).all()\n return -x")
    assert run("--op neg --format f16 --python f.py:neg --range=-0.001..0.001", 0).only["inputs"] == 2 * 0x1419


def test_an_element_that_is_never_written_fails():
    write(
        "f.py",
        """
        import numpy as np
        def given(x, out):
            np.negative(x[: len(x) & ~1], out=out[: len(x) & ~1])
        def own(x):
            out = np.empty_like(x)
            np.negative(x[:14], out=out[:14]) if len(x) == 15 else np.negative(x, out=out)
            return out
        """,
    )
    assert run("--op neg --format f16 --python f.py:given", 1).only["unwritten"] == 65536
    assert run("--op neg --format f16 --python f.py:own --layouts 15", 1).only["unwritten"] == 65536 // 15


def test_subjects_may_work_in_place_or_return_one_buffer_again():
    write(
        "f.py",
        """
        import numpy as np
        buffer = np.empty(1 << 20, "f2")
        def in_place(x): return np.negative(x, out=x)
        def again(x): return np.negative(x, out=buffer[: len(x)])
        def sub(a, b): return np.subtract(a, b, out=b)
        """,
    )
    run(suite("f.py:in_place", "f.py:again"), 0)
    run("--op sub --format f16 --python f.py:sub --range a=0x3c00..0x3c3f", 0)


@pytest.mark.parametrize("limits", ["a=0xbbe7..0xbc31", "a=0xbc10..0xbc20,b=0x8100..0xc100"])
def test_a_planted_pair_is_the_only_row_of_a_two_operand_sweep(limits):
    write(
        "f.py",
        """
        def sub(a, b):
            planted = (a.view("u2") == 0xbc13) & (b.view("u2") == 0xc001)
            return ((a - b).view("u2") + planted).view(a.dtype)
        """,
    )
    for format in ("f16", "bf16"):
        found = run(f"--op sub --format {format} --python f.py:sub --range {limits} --ulp 0", 1)
        assert [(row["a_bits"], row["b_bits"], row["steps"]) for row in found.rows] == [(0xBC13, 0xC001, 1)]
    shown = command("eval --json --op sub --format f16 --python f.py:sub", 0, stdin="3 1\n0xbc13 0xc001\n").stdout
    assert [json.loads(line)["class"] for line in shown.splitlines()] == ["match", "within"]


@pytest.mark.parametrize(
    "op, result, cause",
    [
        ("neg", "-x.astype('f4')", "dtype float32, not float16"),
        ("neg", "(-x).view('u2')", "dtype uint16, not float16"),
        ("neg", "(-x).astype('>f2')", "dtype >f2, not float16"),
        ("isnan", "(x != x).astype('u1')", "dtype uint8, not bool"),
        ("neg", "-x[:1]", "shape (1,), not (65536,)"),
        ("neg", "-x[None]", "shape (1, 65536), not (65536,)"),
        ("neg", "list(-x)", "returned list, not a numpy array"),
        ("neg", "None", "returned NoneType"),
    ],
)
def test_another_dtype_or_shape_is_an_error(op, result, cause):
    write("f.py", f"def f(x): return {result}")
    sweep = run(f"--op {op} --format f16 --python f.py:f", 3).only
    assert sweep["status"] == "error" and cause in sweep["reason"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("nowhere:f", "has no module `nowhere`"),
        ("numpy.nowhere:f", "has no module `numpy.nowhere`"),
        ("nowhere.py:f", "nowhere.py: no such file"),
        ("numpy:nothing", "numpy has no `nothing`"),
        ("numpy:pi", "is not callable"),
        ("numpy", "is not MODULE:FUNCTION"),
        ("broken.py:f", "SyntaxError"),
        ("lacking:f", "No module named 'nowhere'"),
        ("numpy:negative --device tpu", "unknown device `tpu`"),
        ("numpy:negative --device cuda --framework numpy", "NumPy has no arrays on cuda"),
        ("numpy:negative --framework troch", "did you mean `torch`"),
        ("numpy:negative --layouts 0", "`0` is not a layout"),
        ("numpy:negative --layouts 8+999", "`8+999` is not a layout"),
        (f"numpy:negative --layouts {','.join(map(str, range(1, 13)))}", "at most 12"),
    ],
)
def test_bad_usage_stops_before_any_work(arguments, cause, scratch):
    write("broken.py", "def f(:")
    write("lacking.py", "import nowhere")
    assert cause in command(f"run --op neg --out report --python {arguments}", 2).stderr
    assert not (scratch / "report").exists()


def test_a_missing_interpreter_is_named(monkeypatch):
    monkeypatch.setenv("ULPSWEEP_PYTHON", "./no-python")
    assert "cannot start ./no-python" in run("--op neg --format f16 --python numpy:negative", 3).only["reason"]


def test_sweeps_of_one_file_share_an_interpreter_and_files_do_not():
    # More files than interpreters are kept, each with its own module of one name.
    for k in range(6):
        write(f"{k}/f.py", "print('imported')\nfrom helper import neg\nsame = neg")
        write(f"{k}/helper.py", f"def neg(x): return {'x' if k == 4 else '-x'}")
        write(f"{k}/f{k}.py", "from helper import neg")
    assert run(suite("0/f.py:neg", "0/f.py:same", layouts="whole"), 0).stderr.count("imported") == 1
    sweeps = run(suite(*(f"{k}/f{k}.py:neg" for k in range(6)), layouts="whole"), 1).sweeps
    assert [sweep["status"] for sweep in sweeps] == ["pass"] * 4 + ["fail", "pass"]
    run("--op neg --format f16 --python 0/f.py:neg --against python:4/f.py:neg --layouts whole", 1)


def test_an_edit_changes_the_next_result_and_the_code_hash():
    write("f.py", "from helper import neg")
    write("helper.py", "def neg(x): return -x")
    before = run("--op neg --format f16 --python f.py:neg --layouts whole", 0).only
    write("helper.py", "def neg(x): return 0 - x")
    after = run("--op neg --format f16 --python f.py:neg --layouts whole", 1).only
    assert after["sign"] == 1 and before["code_hash"] != after["code_hash"]


def test_numpys_names_that_mean_another_op_are_diagnosed():
    options = "--format float16 --python 'numpy:{op}' --layouts whole"
    assert run(f"--op round {options}", 1).only["diagnosis"].startswith("computes rint ")
    assert run(f"--op remainder --range a=3..3.1 {options}", 1).only["diagnosis"].startswith("computes mod ")
    assert run(f"--op reciprocal {options}", 0).only["op"] == "rcp"


def test_a_suite_takes_layouts_as_a_list():
    write("mine.py", "import numpy as np\nf = lambda x: x if len(x) == 7 else -x")
    entry = '[[sweep]]\nop = "neg"\nformat = "f16"\npython = "mine.py:f"\nlayouts = {}'.format
    write("suite.toml", entry('[1021, "8+1"]'))
    assert run("--suite suite.toml", 0).only["flags"] == "--layouts=1021,8+1"
    write("suite.toml", entry('["reversed", 7]'))
    run("--suite suite.toml", 1)
    write("suite.toml", entry("[1.5]"))
    assert "`1.5` is not a layout" in command("run --suite suite.toml", 2).stderr
