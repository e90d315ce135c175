"""`--python` and the package on the ops in f32."""

import pytest
from conftest import run, write

import ulpsweep


def test_one_wrong_result_is_found_with_its_error():
    write("f.py", "import numpy as np\ndef root(x): return np.where(x == 2.25, np.float32(1.5 + 2**-21), np.sqrt(x))")
    sweep = run("--op sqrt --format f32 --range 2.2..2.3 --python f.py:root", 1).only
    assert (sweep["differing"], sweep["max_ulp"], sweep["max_ulp_input"]) == (1, 4, 0x40100000)


def test_a_predicate_gets_every_kind_of_value():
    options = "--format f32 --range 0x7f7ff000..0x7f800fff"
    run(f"--op isnan,isinf,signbit {options} --python numpy:{{op}}", 0)
    assert run(f"--op isnan {options} --python numpy:isinf", 1).only["failing"] == 0x1000


def test_a_report_is_plotted():
    pytest.importorskip("matplotlib")
    folder = run("--op exp --format f32 --range 1..1.1 --python numpy:exp2", 1).folder
    assert ulpsweep.load(folder).plot().axes[0].get_ylabel() == "error in ULP"


@pytest.mark.parametrize("options", ["--range a=3..3.000002", "--range a=-2,b=0.1..0.3", "--range a=3 --shape 3"])
def test_pairs_reach_numpy_as_the_program_numbers_them(options):
    assert run(f"--op div --format f32 --ulp 0 --python numpy:divide {options}", 0).only["exhaustive"] is False


def test_scattered_triples_reach_numpy_as_the_program_numbers_them():
    write("f.py", "def fma(a, b, c): return (a.astype('f8') * b + c).astype(a.dtype)")
    for format in "f16", "f32":
        options = f"--op fma --format {format} --range a=-99..99,b=0.5..7,c=3 --layouts 1021"
        assert run(f"{options} --python f.py:fma", 0).only["input_set"]


def test_a_report_of_pairs_is_plotted():
    pytest.importorskip("matplotlib")
    folder = run("--op sub --format f32 --range a=1..1.0000003 --python numpy:add", 1).folder
    assert ulpsweep.load(folder).plot().axes
