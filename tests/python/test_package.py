"""`verify`, `load` and `diff`."""

import functools
import html
import importlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from conftest import command, write

import ulpsweep

verify = functools.partial(ulpsweep.verify, op="neg", format="f16", layouts=[1021])


def planted(at):
    def neg(x):
        return np.where(x == at, x, -x)

    return neg


class Negation:
    def __call__(self, x):
        return -x


@pytest.mark.parametrize("isolate", [None, True, False])
@pytest.mark.parametrize(
    "fn", [np.negative, lambda x: -x, functools.partial(np.multiply, -1), Negation(), Negation().__call__]
)
def test_any_kind_of_callable_is_taken(fn, isolate):
    report = verify(fn, isolate=isolate)
    report.assert_ok()
    assert report and report.summary.select(["status", "inputs"]).to_pylist() == [{"status": "pass", "inputs": 65536}]


def test_the_verdict_is_on_the_first_line_of_an_assertion():
    report = verify(planted(1.5))
    with pytest.raises(AssertionError, match=r"\AFAIL: 1 fail; 65,536 inputs"):
        report.assert_ok()
    with pytest.raises(AssertionError, match=r"\AREGRESSION"):
        ulpsweep.diff(verify(planted(2.5)), report).assert_ok()


def test_a_closures_fault_is_in_the_tables_the_assertion_and_the_replay():
    report = verify(planted(1.5))
    assert not report and report.verdict == "fail"
    assert isinstance(report.mismatches, pa.Table) and report.mismatches["a_bits"].to_pylist() == [0x3E00]
    with pytest.raises(AssertionError, match="0x3e00"):
        report.assert_ok()
    command(shlex.join([*replay_words(report), "1.5"]), 1)


def test_what_cannot_be_pickled_runs_here_and_outlives_an_error():
    lock, calls = threading.Lock(), []

    def neg(x):
        with lock:
            calls.append(len(x))
        assert x.dtype != np.float16, "not in f16"
        return -x

    report = verify(neg, format=["f16", "bf16"])
    assert report.summary["status"].to_pylist() == ["error", "pass"] and 1021 in calls
    with pytest.raises(AssertionError, match="not in f16"):
        report.assert_ok()
    with pytest.raises(ulpsweep.UsageError, match="cannot be copied"):
        verify(neg, isolate=True)


def test_a_crash_is_a_row_and_spares_the_caller():
    report = verify(lambda x: os.abort(), isolate=True)
    assert report.verdict == "error" and "SIGABRT" in report.summary["reason"][0].as_py()


def test_the_code_in_memory_is_tested_and_not_the_file(monkeypatch, scratch):
    write("kernels_under_test.py", "SIGN = -1\ndef neg(x): return SIGN * x")
    monkeypatch.syspath_prepend(scratch)
    module = importlib.import_module("kernels_under_test")
    module.SIGN = 1
    assert not verify(module.neg) and not verify(lambda x: module.neg(x))
    assert verify("kernels_under_test:neg")


def test_keywords_are_the_programs_options():
    assert verify(planted(1.5), range=(-1, 1)).summary["inputs"].to_pylist() == [2 * 0x3C01]
    assert verify(planted(1.5), range="2..").ok

    def coarse(x):
        return (-x).astype("f4").__mul__(1.002).astype(x.dtype)

    assert not verify(coarse, range=(1, 2), ulp=0) and verify(coarse, range=(1, 2), ulp=4)
    assert verify(np.negative, ftz=True).summary["rule"].to_pylist() == ["--ftz"]
    for wrong, cause in [({"ulps": 1}, "--ulps"), ({"op": "ng"}, "did you mean `neg`"), ({"op": None}, "--op")]:
        with pytest.raises(ulpsweep.UsageError, match=cause):
            verify(np.negative, **wrong)


def test_a_formula_is_the_reference():
    def quick_gelu(x, scale=1.702):
        wide = x.astype("f8")
        return (wide / (1 + np.exp(-scale * wide))).astype(x.dtype)

    options = {"define": "x * sigmoid(1.702 * x)", "range": (-8, 8), "layouts": "whole"}
    report = ulpsweep.verify(quick_gelu, **options)
    assert report and report.summary["format"].to_pylist() == ["f16", "bf16"]
    rough = functools.partial(quick_gelu, scale=1.7)
    failed = ulpsweep.verify(rough, "quick_gelu", "f16", **options)
    assert not failed and failed.summary["op"].to_pylist() == ["quick_gelu"]
    command(shlex.join([*replay_words(failed), "--", "-4"]), 1)
    assert ulpsweep.verify(rough, format="f16", atol=1e-3, **options)
    with pytest.raises(ulpsweep.UsageError, match="sigmoid"):
        ulpsweep.verify(quick_gelu, define="x * sigmod(x)")


def test_keywords_choose_conversions():
    report = verify(lambda x: x.astype("i2"), op="convert", to="i16", rounding=["zero", "up"], range=(-9, 9))
    assert report.summary.select(["rounding", "status"]).to_pylist() == [
        {"rounding": "zero", "status": "pass"},
        {"rounding": "up", "status": "fail"},
    ]


@pytest.mark.parametrize("isolate", [None, True, False])
def test_the_reference_may_be_a_callable(isolate):
    report = verify(planted(1.5), against=planted(2), isolate=isolate)
    assert report.mismatches["a"].to_pylist() == [1.5, 2]


def test_the_diagnosis_is_in_the_table_the_assertion_and_the_notebook_display():
    report = verify(lambda x: np.where(abs(x) < 2**-14, -x * 0, -x))
    (diagnosis,) = report.summary["diagnosis"].to_pylist()
    assert diagnosis.startswith("flushes subnormal")
    with pytest.raises(AssertionError, match=re.escape(f"diagnosis: {diagnosis}")):
        report.assert_ok()
    assert diagnosis in report._repr_html_() and diagnosis in repr(report)


def test_stored_runs_load_and_diff(scratch):
    verify(planted(1.5), out="old")
    new = verify(planted(2), out=scratch / "new")
    assert ulpsweep.load("old").summary["failing"].to_pylist() == [1]
    changes = ulpsweep.diff("old", new)
    assert {row["a_bits"]: row["change"] for row in changes.changes.to_pylist()} == {0x3E00: "fixed", 0x4000: "new"}
    with pytest.raises(AssertionError, match="neg"):
        changes.assert_ok()
    assert ulpsweep.diff(new, new).ok
    with pytest.raises(ulpsweep.UsageError, match="never overwrites"):
        verify(np.negative, out="old")
    (scratch / "old/mismatches.parquet").write_bytes(b"PAR1")
    with pytest.raises(ulpsweep.UsageError, match=r"mismatches\.parquet"):
        ulpsweep.load("old")


@pytest.mark.filterwarnings("error")
def test_a_report_without_a_folder_leaves_no_files_and_no_warning():
    report = verify(np.negative)
    folder = report.folder
    assert folder.exists()
    del report
    assert not folder.exists()


def replay_words(report):
    return shlex.split(report.summary["replay"][0].as_py())[1:]


def pickles(scratch):
    """Every copy of a callable under the test's own folders."""
    return list(scratch.parent.rglob("callable.py"))


def test_a_pickle_lasts_as_long_as_the_last_report_that_needs_it(scratch):
    first = verify(planted(1.5), against=planted(2))
    second = verify(planted(1.5))
    assert len(pickles(scratch)) == 2
    del first
    assert len(pickles(scratch)) == 1
    command(shlex.join([*replay_words(second), "1.5"]), 1)
    del second
    assert pickles(scratch) == []


def test_a_run_that_gives_no_report_leaves_no_pickle(scratch):
    with pytest.raises(ulpsweep.UsageError):
        verify(planted(1.5), op="ng", out="r")
    assert pickles(scratch) == []


def test_a_stored_report_keeps_its_pickle_after_the_process_and_until_it_is_deleted(scratch):
    script = """
        import sys, ulpsweep
        options = dict(op="neg", format="f16", layouts="whole")
        ulpsweep.verify(lambda x: x, out="r", resume=True, isolate=True, **options)
        temporary = ulpsweep.verify(lambda x: -x, **options)
    """
    write("script.py", script)
    # The second process resumes the first one's run, which it can only if the code hash is the same.
    for _ in range(2):
        environment = {**os.environ, "PYTHONPATH": str(Path(ulpsweep.__file__).parents[1])}
        subprocess.run([sys.executable, "script.py"], env=environment, check=True)
    (kept,) = pickles(scratch)
    assert not kept.is_relative_to(scratch)
    assert kept.stat().st_mode & 0o077 == kept.parent.stat().st_mode & 0o077 == 0
    verify(np.negative)
    command(shlex.join([*replay_words(ulpsweep.Report("r")), "1.5"]), 1)
    shutil.rmtree("r")
    verify(np.negative)
    assert pickles(scratch) == []


def test_another_report_in_the_same_folder_does_not_keep_the_old_pickle(scratch):
    verify(planted(1.5), out="r")
    shutil.rmtree("r")
    report = verify(planted(2), out="r")
    (kept,) = pickles(scratch)
    assert f"{kept}:neg" in replay_words(report)


def test_a_moved_report_keeps_its_pickle_once_it_is_loaded():
    verify(planted(1.5), out="r")
    os.rename("r", "moved")
    report = ulpsweep.load("moved")
    verify(np.negative)
    command(shlex.join([*replay_words(report), "1.5"]), 1)


def test_a_pickle_is_not_taken_from_a_run_that_has_no_report_yet():
    class Reference:
        def __reduce__(self):
            # The subject has been stored by now, and its run has not begun.
            verify(np.negative)
            return planted, (1.5,)

        def __call__(self, x):
            raise NotImplementedError

    assert verify(planted(1.5), against=Reference(), isolate=True)


@pytest.mark.parametrize("cache", ["open to others", "relative"])
def test_a_pickle_is_not_put_where_others_may_read_it(cache, scratch, monkeypatch):
    shared = scratch / "cache/ulpsweep/pickles"
    shared.mkdir(parents=True)
    shared.chmod(0o777 if cache == "open to others" else 0o700)
    monkeypatch.setenv("XDG_CACHE_HOME", "cache" if cache == "relative" else str(scratch / "cache"))
    monkeypatch.setenv("HOME", str(scratch.parent))
    monkeypatch.setattr(tempfile, "tempdir", str(scratch.parent))
    report = verify(planted(1.5))
    (kept,) = pickles(scratch)
    assert not kept.is_relative_to(scratch)
    del report
    assert pickles(scratch) == []


def test_the_plot_holds_every_differing_input():
    report = verify(lambda x: np.where(x > 1e4, np.nan, x * np.float16(-1.001)))
    (axes,) = report.plot().axes
    assert sum(len(line.get_xdata()) for line in axes.lines) == report.summary["differing"][0].as_py() > 1000
    assert all(np.isfinite(line.get_xydata()).all() for line in axes.lines)
    assert "0 of 65,536 differ" in verify(np.negative).plot().axes[0].get_title()
    pairs = ulpsweep.verify(lambda a, b: np.where(b == 1, a, a * b + a), "mul", "f16", range="a=1..1.001,b=1..2")
    assert np.nansum(pairs.plot().axes[0].images[0].get_array()) > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "fn, options",
    [
        (lambda x: x > 1, {"op": "signbit"}),
        (lambda x: np.where(x != x, 0, -x), {}),
        (lambda a, b: a, {"op": "add", "format": "e5m2"}),
        (lambda x: x.astype("i4"), {"op": "convert", "to": "i32"}),
        (lambda x: np.ones(len(x), "f2"), {"op": "convert", "format": "f64", "to": "f16", "range": "1.7e308.."}),
        (lambda x: np.ones(len(x), "f2"), {"op": "convert", "format": "f64", "to": "f16", "range": "0..1e-310"}),
    ],
)
def test_every_kind_of_sweep_can_be_drawn(fn, options):
    report = verify(fn, layouts=None if options.get("format") == "f64" else "whole", **options)
    figure = report.plot()
    figure.savefig(io.BytesIO())
    axes = figure.axes[0]
    points = np.concatenate([line.get_xydata() for line in axes.lines])
    rows = report.mismatches.to_pandas()
    worst_drawn = rows["class"].nunique() if report.summary["truncated"][0].as_py() else 0
    assert len(points) == rows.sampled.sum() + worst_drawn > 0
    for values, (low, high) in zip(points.T, (axes.get_xlim(), axes.get_ylim()), strict=True):
        assert low <= values.min() and values.max() <= high


def test_the_notebook_display_keeps_the_page_inside_its_frame():
    write('"><b>.py', "def neg(x): return x")
    report = verify('"><b>.py:neg')
    shown = report._repr_html_()
    assert shown.startswith("<iframe") and shown.count("<") == 2
    assert html.unescape(shown.split('srcdoc="')[1].split('"')[0]) == report.html() != ""
