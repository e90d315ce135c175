"""Faults that depend on an element's place, in Python subjects, and the commands that replay them."""

import importlib.util
import shlex

import pytest
from conftest import ROOT, command, run, write

REPORTED = ROOT / "tests/cases/subjects/arrays.py"
PAIRS = "--format f16 --range a=-1e-6..1e-6"


def fails_and_replays(options):
    found = run(options, 1)
    (printed,) = (line for line in command(f"show {found.folder}", 1).stdout.splitlines() if "ulpsweep eval" in line)
    command(shlex.join(shlex.split(printed)[1:]), 1)
    return found.only


@pytest.mark.parametrize("name", ["add_neighbour", "add_no_tail"])
def test_the_reported_additions_fail(name):
    sweep = fails_and_replays(f"--op add {PAIRS} --python '{REPORTED}:{name}'")
    assert sweep["inputs"] == sweep["planned"] and sweep["uneven"] > 0
    run(f"--op add {PAIRS} --python numpy:add", 0)


def test_strides_are_tried_only_when_asked_for():
    subject = f"--op neg --format f16 --python '{REPORTED}:neg_ignores_strides'"
    run(f"{subject} --layouts 1021,shuffled", 0)
    fails_and_replays(f"{subject} --layouts strided")
    run(f"--op add {PAIRS} --python numpy:add --layouts strided+1", 0)


@pytest.mark.parametrize("options, name", [("--op neg --format f16", "neg"), (f"--op add {PAIRS}", "add")])
def test_shape_gives_rows_of_that_length(options, name):
    write(
        "f.py",
        """
        import numpy as np
        def rows(x):
            assert x.ndim == 2 and x.shape[1] == 48
            return x
        def neg(x, out): np.negative(rows(x), out=rows(out))
        def add(a, b): return rows(a) + rows(b)
        def short(y):
            y[:, 32:] = 0
            return y
        def short_neg(x): return short(-x)
        def short_add(a, b): return short(a + b)
        def flat_neg(x): return -x.ravel()
        def flat_add(a, b): return (a + b).ravel()
        """,
    )
    run(f"{options} --shape 48 --python f.py:{name}", 0)
    run(f"{options} --shape 48 --python f.py:{name} --layouts strided", 0)
    fails_and_replays(f"{options} --shape 48 --python f.py:short_{name}")
    assert "returned shape" in run(f"{options} --shape 48 --python f.py:flat_{name}", 3).only["reason"]
    assert "--shape" in command(f"run {options} --shape 0 --python f.py:{name}", 2).stderr


@pytest.mark.parametrize("name", ["before", "after", "in_place"])
@pytest.mark.parametrize("options", ["--op copysign --format e5m2 --layouts 1021", f"--op copysign {PAIRS}"])
def test_a_write_outside_the_output_fails(name, options):
    write(
        "f.py",
        """
        import ctypes, numpy as np
        def right(a, b, out):
            bits, sign = f"u{a.itemsize}", 1 << 8 * a.itemsize - 1
            out.view(bits)[:] = a.view(bits) & sign - 1 | b.view(bits) & sign
            return out
        def stray(out, at):
            ctypes.memset(out.ctypes.data + at * out.itemsize, 0x55, 1)
            return out
        def before(a, b, out): stray(right(a, b, out), -1)
        def after(a, b, out): stray(right(a, b, out), len(out))
        def in_place(a, b): return stray(right(a, b, a), len(a)) if len(a) % 2 else right(a, b, a)
        """,
    )
    assert fails_and_replays(f"{options} --python f.py:{name}")["overrun"] > 0
    run(f"{options} --python f.py:right", 0)


def test_one_pair_that_is_wrong_in_an_odd_lane_replays():
    write(
        "f.py",
        """
        import numpy as np
        def add(a, b):
            planted = (a.view("u2") == 5) & (b.view("u2") == 0x3c01) & (np.arange(len(a)) % 2 == 1)
            return np.where(planted, a, a + b)
        """,
    )
    assert fails_and_replays(f"--op add {PAIRS} --python f.py:add")["failing"] == 1


def test_special_values_meet_the_tail_of_a_large_sweep():
    write("f.py", "import numpy as np\ndef f(a, b): return np.fmin(a, b) if len(a) % 2 == 0 else np.minimum(a, b)")
    assert fails_and_replays(f"--op fmin {PAIRS} --python f.py:f")["nan"] > 0


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_faults_of_place_in_a_torch_subject(device):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs torch")
    write(
        "f.py",
        """
        import torch
        def neighbour(a, b): return a[torch.arange(len(a), device=a.device) & ~1] + b
        def right(a, b, out): torch.add(a, b, out=out)
        def overrun(a, b, out):
            right(a, b, out)
            out.as_strided((len(out) + 1,), (1,))[-1] = 0
        def ignores_strides(a, b): return a.as_strided(a.shape, (1,)) + b
        """,
    )
    # On a GPU, all 2^32 pairs.
    add = f"--op add {PAIRS if device == 'cpu' else '--format f16'} --device {device} --python f.py"
    assert fails_and_replays(f"{add}:neighbour")["uneven"] > 0
    add = f"--op add {PAIRS} --device {device} --python f.py"
    assert run(f"{add}:overrun", 1).only["overrun"] > 0
    run(f"{add}:ignores_strides --layouts strided", 1)
    run(f"{add}:right", 0)
    run(f"{add}:right --shape 96 --layouts strided,15+1", 0)


def test_every_column_of_a_sweep_that_is_shorter_than_a_row_is_judged():
    write("f.py", "def neg(x):\n y = -x\n y[:, :512] = 0\n return y")
    fails_and_replays("--op neg --format e5m2 --shape 768 --python f.py:neg")


def test_each_operand_has_a_stride_of_its_own():
    write("f.py", "import numpy as np\ndef f(a, b): return a + np.lib.stride_tricks.as_strided(b, b.shape, a.strides)")
    fails_and_replays(f"--op add {PAIRS} --layouts strided --python f.py:f")


def test_an_overrun_that_only_clears_a_sign_fails():
    write(
        "f.py",
        """
        import numpy as np
        def f(x):
            np.lib.stride_tricks.as_strided(x.view("u2"), (-(-len(x) // 8) * 8,))[:] &= 0x7fff
            return x
        """,
    )
    assert fails_and_replays("--op abs --format f16 --range 1..2 --python f.py:f")["overrun"] > 0
