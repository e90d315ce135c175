"""A Python subject that misbehaves gets its own row, spoils no other, and leaves no process."""

import signal
import subprocess
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from conftest import PROGRAM, run, suite, write

SUBJECTS = """
    import ctypes, os, subprocess, sys, time
    def good(x): return -x
    def fine(x): return -x
    def segfaults(x): ctypes.string_at(0)
    def raises(x): raise ValueError("no such luck")
    def exits(x): sys.exit(0)
    def vanishes(x): os._exit(0)
    def reads(x): input()
    def forks(x):
        if os.fork() == 0: time.sleep(600)
        os.abort()
    def odd(x):
        if len(x) == 15: ctypes.string_at(0)
        return -x
    def hangs(x):
        child = subprocess.Popen(["sleep", "600"])
        with open("pids.new", "w") as file: print(os.getpid(), child.pid, file=file)
        os.rename("pids.new", "pids")
        ctypes.PyDLL(None).sleep(600)
    def prints(x):
        print('{"done": null}'); os.write(1, b"chatter\\n")
        return -x
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def all_ended():
    def ended(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
        except OSError:
            return True

    return all(map(ended, Path("pids").read_text().split()))


@pytest.mark.parametrize(
    "name, words",
    [
        ("segfaults", ["SIGSEGV", 'f.py", line 5 in segfaults']),
        ("raises", ["ValueError: no such luck", 'f.py", line 6, in raises']),
        ("exits", ["SystemExit"]),
        ("vanishes", ["Python ended (exit status: 0)"]),
        ("reads", ["EOFError"]),
        ("forks", ["SIGABRT"]),
        ("odd", ["SIGSEGV", "in the layout `15`"]),
    ],
)
def test_a_fault_is_an_error_row_between_two_passes(name, words):
    write("f.py", SUBJECTS)
    sweeps = run(suite("f.py:good", f"f.py:{name}", "f.py:fine", layouts="15"), 3).sweeps
    assert [sweep["status"] for sweep in sweeps] == ["pass", "error", "pass"]
    assert all(word in sweeps[1]["reason"] for word in words), sweeps[1]["reason"]


def test_a_fault_with_many_blocks_in_flight_is_an_error_row():
    write("f.py", "import os\ndef add(a, b):\n if a[0] > 1e-5: os.abort()\n return a + b")
    assert "SIGABRT" in run("--op add --format f16 --python f.py:add --threads 40", 3).only["reason"]


def test_a_crash_on_import_spares_the_rest_of_its_package():
    write("package/bad.py", "import os\nos.abort()")
    write("package/good.py", "def neg(x): return -x")
    sweeps = run(suite("package.bad:neg", "package.good:neg", layouts="whole"), 3).sweeps
    assert [sweep["status"] for sweep in sweeps] == ["error", "pass"]
    assert "while loading package.bad" in sweeps[0]["reason"]


def test_a_hang_times_out_and_its_processes_end():
    write("f.py", SUBJECTS)
    sweeps = run(suite("f.py:hangs", "f.py:good", layouts="whole") + " --timeout 6", 3).sweeps
    assert [sweep["status"] for sweep in sweeps] == ["error", "pass"] and "timed out" in sweeps[0]["reason"]
    eventually(all_ended)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_killing_the_program_ends_the_subject_and_its_children(how):
    write("f.py", SUBJECTS)
    with subprocess.Popen([PROGRAM, "run", "--op=neg", "--python=f.py:hangs"]) as process:
        try:
            eventually(Path("pids").exists)
            assert not all_ended()
            process.send_signal(how)
            eventually(all_ended)
        finally:
            process.kill()


def test_what_a_subject_prints_goes_to_standard_error():
    write("f.py", SUBJECTS)
    found = run("--op neg --format f16 --python f.py:prints --layouts whole", 0)
    assert found.only["status"] == "pass" and "chatter" in found.stderr


DRIVER = """
    #include <string.h>
    extern "C" {
    int cuInit(int) { return 0; }
    int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }
    int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
    int cuDeviceGetName(char *name, int, int device) { strcpy(name, device ? "second" : "first"); return 0; }
    int cuDeviceGetAttribute(int *value, int, int) { *value = 8; return 0; }
    }
"""


@pytest.mark.parametrize(
    "options, gpu",
    [("cuda", "first"), ("cuda --gpu 1", "second"), ("cuda:1 --gpu 1", "second"), ("cuda:1", ""), ("cpu", "")],
)
def test_the_report_names_the_gpu_that_a_subject_was_sent_to(options, gpu, scratch, monkeypatch):
    write("driver.cpp", DRIVER)
    subprocess.run(["c++", "-shared", "-fPIC", "-o", "libcuda.so.1", "driver.cpp"], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(scratch))
    # A framework that is not there gives an error row on any device.
    write("site/torch.py", "raise ImportError")
    monkeypatch.setenv("PYTHONPATH", "site")
    found = run(f"--op neg --format f16 --python operator:neg --framework torch --device {options}", 3)
    assert pq.read_table(found.folder / "run.parquet")["gpu"].to_pylist() == [gpu]
