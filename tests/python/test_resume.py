"""`--resume` keeps the result of a Python subject only while all the code that made it is the same."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
from conftest import command, run, suite, write

import ulpsweep

NEG = "--op neg --format f16 --layouts whole"
# These have one size, as the two sides of an edit that Python's cache of bytecode misses.
RIGHT = "def neg(x): return -x"
WRONG = "def neg(x): return +x"
BY_NAME = "import importlib\ndef neg(x): return importlib.import_module('hel' + 'per').neg(x)"


def resume(subject, code):
    return command(f"run {NEG} --python {subject} --out r --resume", code).stderr


def edit(name, source):
    """Keeps the file's modification time."""
    before = os.stat(name)
    write(name, source)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


CASES = {
    "submodule": ("pkg:neg", "pkg/inner.py", {"pkg/__init__.py": "from .inner import neg"}),
    "sibling": ("pkg.outer:neg", "pkg/inner.py", {"pkg/outer.py": "from pkg.inner import neg"}),
    "in the function": ("f.py:neg", "helper.py", {"f.py": "def neg(x):\n import helper\n return helper.neg(x)"}),
    "by a computed name": ("f.py:neg", "helper.py", {"f.py": BY_NAME}),
    "from another folder": (
        "a/f.py:neg",
        "b/helper.py",
        {"a/f.py": "import sys\nsys.path.append('b')\nfrom helper import neg"},
    ),
    "never imported": ("f.py:neg", "helper.py", {"f.py": "import runpy\nneg = runpy.run_path('helper.py')['neg']"}),
    "read as data": ("f.py:neg", "helper.txt", {"f.py": "with open('helper.txt') as file: exec(file.read())"}),
}


@pytest.mark.parametrize("subject, edited, others", CASES.values(), ids=CASES)
def test_an_edit_is_refused_and_a_new_run_sees_it(subject, edited, others, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name, source in {edited: RIGHT, **others}.items():
        write(name, source)
    resume(subject, 0)
    write(str(Path(edited).with_name("unrelated.py")), WRONG)
    resume(subject, 0)
    edit(edited, WRONG)
    assert "has changed" in resume(subject, 2)
    run(f"{NEG} --python {subject}", 1)
    edit(edited, RIGHT)
    resume(subject, 0)


def test_a_submodule_of_an_installed_package_is_followed(monkeypatch):
    Path("site-packages").mkdir()
    # No import statement leads to `pkg`, so it is not in the code hash.
    write("site-packages/outer.py", "neg = __import__('pkg').neg")
    write("site-packages/pkg/__init__.py", "from .inner import neg")
    write("site-packages/pkg/inner.py", RIGHT)
    monkeypatch.setenv("PYTHONPATH", "site-packages")
    resume("outer:neg", 0)
    resume("outer:neg", 0)
    write("site-packages/pkg/inner.py", WRONG)
    assert "inner.py, which the run loaded, has changed" in resume("outer:neg", 2)


def test_another_search_path_or_a_copy_of_the_project_is_not_trusted(monkeypatch, scratch):
    write("f.py", BY_NAME)
    write("helper.py", RIGHT)
    resume("f.py:neg", 0)
    with monkeypatch.context() as changed:
        changed.setenv("PYTHONPATH", "elsewhere")
        assert "PYTHONPATH has changed" in resume("f.py:neg", 2)
    monkeypatch.chdir(shutil.copytree(scratch, scratch.with_name("copy")))
    resume("f.py:neg", 0)
    write("helper.py", WRONG)
    assert "helper.py, which the run loaded, has changed" in resume("f.py:neg", 2)


def test_an_edit_while_the_sweep_runs_is_not_taken_for_what_ran():
    write("helper.py", RIGHT)
    write("wrong.txt", WRONG)
    write("f.py", "import os\nneg = __import__('helper').neg\nif os.path.exists('wrong.txt'): os.system('mv *.txt h*')")
    resume("f.py:neg", 0)
    assert "cannot resume" in resume("f.py:neg", 2)


def test_code_that_the_subject_generates_and_removes_does_not_stop_a_resume():
    source = f"""
        import runpy, tempfile
        with tempfile.TemporaryDirectory() as folder:
            with open(folder + "/made.py", "w") as file: file.write({RIGHT!r})
            neg = runpy.run_path(file.name)["neg"]
    """
    write("f.py", source)
    resume("f.py:neg", 0)
    resume("f.py:neg", 0)


EXTENSION = """
    #include <Python.h>
    int mask(void);
    static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native"};
    PyMODINIT_FUNC PyInit_native(void) {
        PyObject *module = PyModule_Create(&definition);
        PyModule_AddIntConstant(module, "MASK", mask());
        return module;
    }
"""


def build(name, source, *flags):
    write(f"{name}.c", source)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", name, f"{name}.c", *flags], check=True)


@pytest.mark.parametrize("mask", ["__import__('native').MASK", "ctypes.CDLL('./libouter.so').outer()"])
def test_a_library_behind_native_code_is_followed(mask):
    links = ["-L.", "-lmask", "-Wl,-rpath,$ORIGIN"]
    build("libmask.so", "int mask(void) { return 0x8000; }")
    if "native" in mask:
        headers = Path(sysconfig.get_path("include"))
        if not (headers / "Python.h").exists():
            pytest.skip("Python's headers are not installed")
        build("native.so", EXTENSION, f"-I{headers}", *links)
    else:
        build("libouter.so", "int mask(void); int outer(void) { return mask(); }", *links)
    write("f.py", f"import ctypes\ndef neg(x): return (x.view('u2') ^ {mask}).view(x.dtype)")
    resume("f.py:neg", 0)
    resume("f.py:neg", 0)
    build("libmask.so", "int mask(void) { return 0x8001; }")
    assert "libmask.so, which the run loaded, has changed" in resume("f.py:neg", 2)


@pytest.mark.parametrize("isolate", [None, False])
def test_a_callable_that_ran_in_the_caller_is_never_taken_as_unchanged(isolate):
    options = {"op": "neg", "format": "f16", "layouts": "whole", "out": "r", "resume": True, "isolate": isolate}

    def neg(x):
        return -x

    assert ulpsweep.verify(neg, **options).ok
    with pytest.raises(ulpsweep.UsageError, match="no hash of a callable"):
        ulpsweep.verify(neg, **options)


def test_the_code_hash_does_not_depend_on_the_sweeps_that_share_the_interpreter():
    for name in "ab":
        write(f"pkg/{name}.py", f"from .inner_{name} import neg")
        write(f"pkg/inner_{name}.py", f"{RIGHT}  # {name}")
    together = run(suite("pkg.a:neg", "pkg.b:neg", layouts="whole"), 0).sweeps
    alone = [run(f"{NEG} --python pkg.{name}:neg", 0).only for name in "ab"]
    assert [sweep["code_hash"] for sweep in together] == [sweep["code_hash"] for sweep in alone]


def test_shards_merge_though_only_one_met_the_inputs_that_import_a_module():
    source = """
        def add(a, b):
            if (a.view("u2") == 0x3c1f).any(): return __import__("helper").add(a, b)
            return a + b
    """
    write("f.py", source)
    write("helper.py", "def add(a, b): return a + b")
    options = "--op add --format f16 --range a=0x3c00..0x3c1f --python f.py:add"
    for shard in (1, 2):
        run(f"{options} --shard {shard}/2 --out s{shard}", 0)
    command("merge s1 s2 --out m", 0)
    run(f"{options} --out m --resume", 0)
    write("helper.py", "def add(a, b): return a - b")
    assert "helper.py, which the run loaded, has changed" in command(f"run {options} --out m --resume", 2).stderr


@pytest.mark.parametrize(
    "folder, table, reads",
    [
        (".", "t.bin", "np.memmap(T, 'u2')"),
        (".", ".cache/t.bin", "np.fromfile(T, 'u2')"),
        ("my-packages", "my-packages/t.bin", "np.fromfile(T, 'u2')"),
        (".", "made.bin", "np.fromfile(T, 'u2')"),
    ],
)
def test_a_table_that_a_subject_reads_is_part_of_its_code(folder, table, reads):
    source = f"""
        import os, numpy as np
        T = {table!r}
        if not os.path.exists(T): (np.arange(65536, dtype='u2') ^ 0x8000).tofile(T)
        def neg(x): return np.array({reads})[x.view('u2')].view(x.dtype)
    """
    Path(table).parent.mkdir(exist_ok=True)
    write(f"{folder}/f.py", source)
    if table != "made.bin":
        run(f"{NEG} --python {folder}/f.py:neg", 0)
    resume(f"{folder}/f.py:neg", 0)
    resume(f"{folder}/f.py:neg", 0)
    Path(table).write_bytes(bytes(2 * 65536))
    assert "has changed" in resume(f"{folder}/f.py:neg", 2)
