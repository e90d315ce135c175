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
    message = command("run --suite ../base/ulpsweep.toml", 2).stderr
    assert "no module `mypkg.ops`" in message and "import_from" in message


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


@pytest.mark.parametrize("how", ["insert(0, folder)", "append(folder)"])
@pytest.mark.parametrize("chosen, other, code", [(WRONG, RIGHT, 1), (RIGHT, WRONG, 0)])
def test_a_folder_that_the_subject_puts_on_the_path_comes_before_the_suites(how, chosen, other, code):
    write("project/ulpsweep.toml", SUITE.format(subject="checks/check.py:neg"))
    write("project/checks/check.py", f"import sys\nfolder = 'project/fast'\nsys.path.{how}\nfrom impl import neg")
    write("project/fast/impl.py", chosen)
    write("project/checks/impl.py" if "insert" in how else "project/impl.py", other)
    run("--suite project/ulpsweep.toml", code)


def test_a_subject_that_puts_the_working_folder_on_the_path_stays_in_its_checkout(monkeypatch):
    checkouts(monkeypatch, "python", "ulpsweep.toml", "check.py:neg")
    for checkout in "base", "change":
        write(f"../{checkout}/check.py", "import sys\nsys.path.insert(0, 'python')\nfrom mypkg.ops import neg")
    run("--suite ../base/ulpsweep.toml", 0)
    run("--suite ulpsweep.toml", 1)


@pytest.mark.parametrize("working_folder", [".", ".."])
@pytest.mark.parametrize("module, how", [("built", "PYTHONPATH"), ("mypkg.inner", "editable")])
def test_a_module_that_was_built_only_in_the_other_checkout_is_refused(module, how, working_folder, monkeypatch):
    checkouts(monkeypatch, "src", "ulpsweep.toml")
    lead_to("src", how, monkeypatch)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath(os.environ["PYTHONPATH"]))
    file = f"src/{module.replace('.', '/')}.py"
    write(file, WRONG)
    base = Path("../base").resolve()
    (base / file).unlink(missing_ok=True)
    write(base / "src/mypkg/ops.py", f"from {module} import neg")
    monkeypatch.chdir(working_folder)
    assert "build it in each checkout" in command(f"run --suite '{base}/ulpsweep.toml'", 2).stderr
    write(base / file, RIGHT)
    run(f"--suite '{base}/ulpsweep.toml'", 0)


def test_a_library_may_come_from_a_checkout_of_its_own(monkeypatch):
    checkouts(monkeypatch, "src", "ulpsweep.toml")
    write("../library/.git", "")
    write("../library/signs.py", RIGHT)
    write("src/mypkg/inner.py", "from signs import neg")
    monkeypatch.setenv("PYTHONPATH", "../library")
    run("--suite ulpsweep.toml", 0)


@pytest.mark.parametrize("sources, how", [(".", "working folder"), ("src", "installed")])
def test_a_package_of_tests_does_not_hide_the_package_of_its_name(sources, how, monkeypatch):
    checkouts(monkeypatch, sources, "tests/ulpsweep.toml", "helpers:neg")
    lead_to(sources, how, monkeypatch)
    for checkout in "base", "change":
        write(f"../{checkout}/tests/mypkg/__init__.py", "")
        write(f"../{checkout}/tests/numpy/__init__.py", "")
        write(f"../{checkout}/tests/helpers/__init__.py", "from mypkg.ops import neg")
    run("--suite ../base/tests/ulpsweep.toml", 0)
    run("--suite tests/ulpsweep.toml", 1)


@pytest.mark.parametrize("subject", ["mypkg.ops:neg", "check.py:neg"])
def test_a_change_anywhere_in_an_installed_package_is_other_code(subject, monkeypatch):
    checkouts(monkeypatch, "python", "ulpsweep.toml", subject, 'import_from = "installed"')
    lead_to("python", "installed", monkeypatch)
    for name in "old", "same":
        run(f"--suite ulpsweep.toml --out {name}", 1)
    write("../site-packages/mypkg/inner.py", RIGHT)
    run("--suite ulpsweep.toml --out new", 0)
    assert "ran the same code" in command("diff old same", 0).stdout
    assert "ran the same code" not in command("diff old new --gate failures", 0).stdout
