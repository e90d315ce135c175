"""`verify` runs a callable on the caller's thread, with the caller's settings, and its failures can be replayed."""

import contextlib
import functools
import gc
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import replay_command, write
from test_faults import DRIVER
from test_frameworks import needs

import ulpsweep

verify = functools.partial(ulpsweep.verify, op="neg", format="f16", layouts="whole")


def replay_as_printed(report, **names):
    (call,) = (line.strip() for line in str(report).splitlines() if "ulpsweep.replay(" in line)
    return eval(call, {"ulpsweep": ulpsweep, **names})


@pytest.mark.parametrize("isolate", [None, False, True])
def test_a_subject_and_its_reference_run_on_the_callers_thread_unless_isolated(isolate):
    caller = (os.getpid(), threading.get_native_id())

    def neg_here(x):
        return -x if (os.getpid(), threading.get_native_id()) == caller else x

    assert verify(neg_here, isolate=isolate).ok == (not isolate)
    assert verify(np.negative, against=neg_here, isolate=isolate).ok == (not isolate)


def test_flushing_that_the_caller_has_set_fails_and_replays_both_ways():
    needs("torch")
    import torch

    def root(x):
        return torch.sqrt(x.float() + 0).to(x.dtype)

    check = functools.partial(verify, root, op="sqrt", format="bf16", range=(1e-40, 1))
    check().assert_ok()
    torch.set_flush_denormal(True)
    try:
        report = check()
        assert report.verdict == "fail" and not replay_as_printed(report, fn=root).ok
    finally:
        torch.set_flush_denormal(False)
    assert replay_as_printed(report, fn=root).ok
    replay_command(report.summary.to_pylist()[0], "0x0040", 1)


def test_the_callers_autocast_applies_to_the_subject_alone():
    needs("torch")
    import torch

    def neg(x):
        return -x if torch.is_autocast_enabled("cpu") else x

    check = functools.partial(verify, neg, layouts="31", range=(1, 1.25))
    with torch.autocast("cpu"):
        check().assert_ok()
    assert check().verdict == "fail"


@pytest.mark.parametrize("before, during", [(None, "false"), ("true", "true")])
def test_jax_is_told_not_to_reserve_memory_unless_the_caller_has_chosen(before, during, monkeypatch):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.delenv(name)
    if before:
        monkeypatch.setenv(name, before)
    verify(lambda x: -x if os.environ.get(name) == during else x).assert_ok()
    assert os.environ.get(name) == before


def test_a_callable_that_has_no_copy_is_replayed_from_python():
    lock = threading.Lock()

    def neg(x):
        with lock:
            return np.where(x == 1.5, x, -x)

    report = verify(neg)
    replayed = replay_as_printed(report, fn=neg)
    assert not replayed and "0x3e00" in str(replayed) and replay_as_printed(report, fn=np.negative)
    assert not any(line.strip().startswith("ulpsweep eval") for line in str(report).splitlines())
    assert "ulpsweep.replay" in replay_command(report.summary.to_pylist()[0], "1.5", 2).stderr

    write("f.py", "def neg(x): return -x")
    for subject in np.negative, "f.py:neg":
        assert not replay_as_printed(verify(subject, against=neg), fn=subject, against=neg).ok


def test_replay_refuses_what_is_not_a_replay_command():
    for command, cause in [("ulpsweep run --op neg", "ulpsweep eval"), ("ulpsweep eval --op neg 1", "--python")]:
        with pytest.raises(ulpsweep.UsageError, match=cause):
            ulpsweep.replay(np.negative, command)


def test_a_report_of_an_isolated_run_is_a_baseline_for_one_that_is_not():
    def neg(x):
        return -x

    for fn in neg, np.negative:
        isolated, here = (verify(fn, isolate=isolate).summary["sweep"] for isolate in (True, None))
        assert isolated == here


def test_different_callables_never_share_a_code_hash():
    def hashes(**options):
        return [verify(fn, **options).summary["code_hash"][0].as_py() for fn in (lambda x: -x, lambda x: x)]

    assert len(set(hashes())) == 2
    assert hashes(isolate=False) == hashes(isolate=False, against="cpu") == ["", ""]


class Forgetful:
    def __init__(self, sign=-1):
        self.sign = sign

    def __reduce__(self):
        return Forgetful, ()

    def __call__(self, x):
        return self.sign * x


def test_callables_with_equal_copies_are_kept_apart():
    assert not verify(Forgetful(1), against=Forgetful(-1))
    assert verify(Forgetful(1), against=Forgetful(1))


def test_no_interpreter_is_started_for_a_callable(monkeypatch):
    monkeypatch.setattr("sys.executable", "/no/such/python")
    assert ulpsweep.verify(np.negative, "neg", "f16", layouts="whole")
    assert not ulpsweep.verify(np.positive, "neg", "f16", layouts="whole")


def processes():
    """Those that this test has started, directly or not. Only they have its cache in their environment."""
    found = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            found += [file] if os.fsencode(os.environ["XDG_CACHE_HOME"]) in file.read_bytes() else []
    return found


def test_many_calls_leave_no_processes_descriptors_or_files(scratch, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch))

    def leftovers():
        gc.collect()
        files = [file for file in scratch.parent.rglob("*") if file.is_file() and file.name != "lock"]
        return processes(), len(os.listdir("/proc/self/fd")), files

    def call(number):
        assert ulpsweep.verify(lambda x: np.negative(x) if number else -x, "neg", "f16", layouts="whole")

    call(0)
    before = leftovers()
    for number in range(20):
        call(number)
    assert leftovers() == before


def test_a_gpu_is_opened_for_its_name_only_once(scratch, monkeypatch):
    needs("torch")
    monkeypatch.setattr("ulpsweep._known_gpus.RECORDED", {})
    monkeypatch.setenv("LD_LIBRARY_PATH", str(scratch))

    def recorded(first_name, **options):
        write("driver.cpp", DRIVER.replace("first", first_name))
        subprocess.run(["c++", "-shared", "-fPIC", "-o", "libcuda.so.1", "driver.cpp"], check=True)
        report = ulpsweep.verify(lambda x: -x, "neg", "f16", "cuda", layouts="whole", **options)
        return report.run.select(["gpu", "gpu_arch"]).to_pylist()[0]

    assert recorded("first") == recorded("renamed") == {"gpu": "first", "gpu_arch": "sm_88"}
    assert recorded("renamed", gpu=1)["gpu"] == "second"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    assert recorded("renamed")["gpu"] == "renamed"


def test_an_interrupt_leaves_no_process_and_the_next_call_works():
    def interrupted(x):
        assert processes()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ulpsweep.verify(interrupted, "neg", "f16", isolate=False)
    # The worker ends a moment after the program does.
    deadline = time.monotonic() + 10
    while processes():
        assert time.monotonic() < deadline
    assert ulpsweep.verify(np.negative, "neg", "f16", layouts="whole")


def test_a_named_side_has_a_new_interpreter_beside_a_callable_of_its_package(monkeypatch):
    options = {"op": "abs", "format": "f16", "layouts": "whole", "range": (1, 2)}
    monkeypatch.setattr(np, "fabs", np.negative)
    assert ulpsweep.verify("numpy:fabs", against=np.absolute, **options)
    assert ulpsweep.verify(np.absolute, against="python:numpy:fabs", **options)
