"""Runs the built program as a user does, in a scratch folder. ULPSWEEP_BIN names it."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.path.abspath(os.environ.get("ULPSWEEP_BIN", ROOT / "target/release/ulpsweep"))
# Some tests start JAX in this process, where it would reserve most of the GPU's memory for as long as the tests run.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
# PyTorch's idle threads spin, on cores that the program needs.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "ulpsweep tést"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("ULPSWEEP_BIN", PROGRAM)
    monkeypatch.setenv("ULPSWEEP_PYTHON", sys.executable)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


def write(name, source):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(source))


def command(arguments, code, stdin=""):
    ran = subprocess.run([PROGRAM, *shlex.split(arguments)], input=stdin, capture_output=True, text=True, timeout=300)
    assert ran.returncode == code, ran.stdout[:3000] + ran.stderr[:3000]
    return ran


def replay_command(sweep, operands, code):
    """Runs the replay command of a summary's row."""
    return command(f"{sweep['replay'].removeprefix('ulpsweep ')} {operands}", code)


@dataclass
class Run:
    sweeps: list
    folder: Path
    stderr: str

    @property
    def only(self):
        (sweep,) = self.sweeps
        return sweep

    @property
    def rows(self):
        return pq.read_table(self.folder / "mismatches.parquet").to_pylist()


def run(arguments, code):
    ran = command(f"run --json {arguments}", code)
    shown = json.loads(ran.stdout)
    return Run(shown["sweeps"], Path(shown["report"]), ran.stderr)


def suite(*subjects, **keys):
    """A suite of f16 `neg` sweeps."""
    keys = "".join(f'{key} = "{value}"\n' for key, value in {"op": "neg", "format": "f16", **keys}.items())
    write("suite.toml", "".join(f'[[sweep]]\npython = "{subject}"\n{keys}' for subject in subjects))
    return "--suite suite.toml"


def recorded(name):
    """The counts that tests/cases/tables.tsv has for a table."""
    header, *rows = (line.split("\t") for line in (ROOT / "tests/cases/tables.tsv").read_text().splitlines())
    (row,) = (row for row in rows if row[0] == name)
    return {column: int(value) for column, value in zip(header, row, strict=True) if value.isdigit()}
