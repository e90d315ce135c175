"""A suite's Python subjects come from its own checkout, though the environment leads to another."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import command, replay_command, run, write

SUITE = '[[sweep]]\nop = "neg"\nformat = "f16"\nlayouts = "whole"\npython = "{subject}"\n'
RIGHT = "def neg(x): return -x"
WRONG = "def neg(x): return +x"
# As the finders that build tools install do, this maps each module to a file of one checkout.
EDITABLE = """
    import importlib.util, sys
    class Finder:
        def find_spec(name, path, target=None):
            file = {{"mypkg": "__init__", "mypkg.ops": "ops", "mypkg.inner": "inner"}}.get(name)
            return file and importlib.util.spec_from_file_location(name, f"{package}/{{file}}.py")
    sys.meta_path.insert(0, Finder)
"""


def checkouts(monkeypatch, sources, suite, subject="mypkg.ops:neg", keys=""):
    """Makes a sound `base` and a wrong `change`, and enters the latter."""
    for name, source in {"base": RIGHT, "change": WRONG}.items():
        write(f"{name}/.git", "")
        write(f"{name}/{suite}", SUITE.format(subject=subject) + keys)
        write(f"{name}/check.py", "from mypkg.ops import neg")
        write(f"{name}/{sources}/mypkg/__init__.py", "")
        write(f"{name}/{sources}/mypkg/ops.py", "from mypkg.inner import neg")
        write(f"{name}/{sources}/mypkg/inner.py", source)
    monkeypatch.chdir("change")


def lead_to(sources, how, monkeypatch):
    """Makes Python find the package of the working folder's checkout."""
    package = Path(sources, "mypkg").absolute()
    if how == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", sources)
    elif how == "editable":
        write("../site/sitecustomize.py", EDITABLE.format(package=package))
        monkeypatch.setenv("PYTHONPATH", "../site")
    elif how == "installed":
        shutil.copytree(package, "../site-packages/mypkg")
        monkeypatch.setenv("PYTHONPATH", "../site-packages")


@pytest.mark.parametrize(
    "sources, suite, how, subject",
    [
        (".", "ulpsweep.toml", "working folder", "mypkg.ops:neg"),
        (".", "ci/ulpsweep.toml", "working folder", "mypkg.ops:neg"),
        ("src", "ulpsweep.toml", "PYTHONPATH", "mypkg.ops:neg"),
        ("src", "ci/ulpsweep.toml", "installed", "mypkg.ops:neg"),
        ("src", "ulpsweep.toml", "editable", "check.py:neg"),
        ("python", "ulpsweep.toml", "PYTHONPATH", "mypkg.ops:neg"),
        ("python", "ci/ulpsweep.toml", "editable", "mypkg.ops:neg"),
    ],
)
def test_the_pull_request_job_sees_a_regression(sources, suite, how, subject, monkeypatch):
    checkouts(monkeypatch, sources, suite, subject)
    lead_to(sources, how, monkeypatch)
    old = run(f"--suite ../base/{suite} --out old", 0).only
    new = run(f"--suite {suite} --out new", 1).only
    command("diff old new --gate failures", 1)
    assert old["sweep"] == new["sweep"] and old["code_hash"] != new["code_hash"]
    replay_command(old, "1.5", 0)
    replay_command(new, "1.5", 1)


@pytest.mark.parametrize("sources", [".", "python"])
def test_a_namespace_package_comes_from_the_suites_checkout(sources, monkeypatch):
    checkouts(monkeypatch, sources, "ulpsweep.toml")
    lead_to(sources, "PYTHONPATH", monkeypatch)
    for checkout in "base", "change":
        os.remove(f"../{checkout}/{sources}/mypkg/__init__.py")
    run("--suite ../base/ulpsweep.toml", 0)
    run("--suite ulpsweep.toml", 1)


def test_a_module_that_the_suites_checkout_lacks_is_not_taken_from_the_working_folder(monkeypatch):
    checkouts(monkeypatch, ".", "ulpsweep.toml")
    shutil.rmtree("../base/mypkg")
    assert "no module `mypkg.ops`" in command("run --suite ../base/ulpsweep.toml", 2).stderr


@pytest.mark.parametrize("folder, code", [("python", 0), ("installed", 1)])
def test_a_suite_may_say_where_to_import_from(folder, code, monkeypatch):
    checkouts(monkeypatch, "python", "ulpsweep.toml", keys=f'import_from = "{folder}"')
    lead_to("python", "installed", monkeypatch)
    run("--suite ../base/ulpsweep.toml", code)


def test_a_projects_files_do_not_hide_the_standard_library_or_installed_packages():
    write("project/ulpsweep.toml", SUITE.format(subject="ops:neg"))
    write("project/src/ops.py", f"import fractions, numpy\nassert fractions.Fraction and numpy.ndarray\n{RIGHT}")
    write("project/src/fractions.py", "")
    write("project/numpy/notes.txt", "")
    run("--suite project/ulpsweep.toml", 0)


def test_a_project_that_is_not_there_is_refused():
    assert "nowhere" in command("run --op neg --python numpy:negative --import-from nowhere", 2).stderr
