"""Stored runs, and the differences between two."""

from __future__ import annotations

import html
import os
import tempfile
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from ._program import Answer, StrPath, UsageError, execute, query
from ._store import Stores

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """What a command of the program shows."""

    ok: bool
    """Whether the command's exit code is 0."""

    def __init__(self, command: list[StrPath], ok: bool, headline: str) -> None:
        self._command = command
        self._headline = headline
        self.ok = ok

    def __bool__(self) -> bool:
        """So that `assert verify(...)` cannot pass by mistake."""
        return self.ok

    def __repr__(self) -> str:
        return execute(self._command)[0]

    def assert_ok(self) -> None:
        """Raises AssertionError, unless `ok`. Its first line is the verdict, which pytest's summary shows."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(f"{self._headline}\n{self}")

    def html(self) -> str:
        """One self-contained page."""
        return self._written("--html")

    def markdown(self) -> str:
        """A summary that is sized for a pull request's comment."""
        return self._written("--markdown")

    def _written(self, option: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            page = Path(scratch, "page")
            execute([*self._command, option, page])
            return page.read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        page = html.escape(self.html())
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:36em;border:0" srcdoc="{page}"></iframe>'


class Report(Result):
    """A run. It is `ok` if it finished, verified something, and no sweep failed or had an error."""

    def __init__(self, folder: StrPath, answer: Answer | None = None) -> None:
        """`answer` is that of the run that has just written the folder. Without one, the files are read and checked."""
        self.folder = Path(folder).absolute()
        shown, code = answer or query("show", self.folder)
        super().__init__(["show", self.folder], code == 0, shown["headline"])
        self.verdict: str = shown["verdict"]

    def table(self, name: str) -> pa.Table:
        """Any file of the report, such as "regions"."""
        return pq.read_table(self.folder / f"{name}.parquet")

    @cached_property
    def run(self) -> pa.Table:
        """One row: the time, the command and the machine."""
        return self.table("run")

    @cached_property
    def summary(self) -> pa.Table:
        """A row for each sweep."""
        return self.table("summary")

    @cached_property
    def mismatches(self) -> pa.Table:
        """A row for each differing input; where a sweep is `truncated`, only the `worst` and the `sampled` ones."""
        return self.table("mismatches")

    @cached_property
    def histogram(self) -> pa.Table:
        """Exact counts of all differing inputs, by each operand's binade, the class and the distance."""
        if self.run["schema_version"][0].as_py() == 1:
            raise UsageError(f"{self.folder} is of schema version 1, which has no histogram; run it again")
        return self.table("histogram")

    @cached_property
    def tiles(self) -> pa.Table:
        """A row for each run of inputs with any difference."""
        return self.table("tiles")

    def plot(self, sweep: str | None = None) -> Figure:
        """Errors against inputs, for one sweep or for the few with most failures. It needs matplotlib."""
        from ._plot import plot

        return plot(self, sweep)


class Diff(Result):
    """What changed between two runs. It is `ok` if nothing regressed."""

    def __init__(self, old: Report, new: Report, gate: str = "changes") -> None:
        self.old = old
        self.new = new
        command: list[StrPath] = ["diff", old.folder, new.folder, f"--gate={gate}"]
        with tempfile.TemporaryDirectory() as scratch:
            shown, code = query(*command, "--out", scratch)
            self.changes: pa.Table = pq.read_table(os.path.join(scratch, "changes.parquet"))
        super().__init__(command, code == 0, shown["headline"])
        self.regressions: int = shown["regressions"]
        self.environment: list[str] = shown["environment"]
        self.sweeps: list[dict[str, Any]] = shown["sweeps"]


def load(folder: StrPath) -> Report:
    """Reads a stored run, and checks that its files are whole and belong together."""
    report = Report(folder)
    Stores().claim_for(report.folder)
    return report


def diff(old: Report | StrPath, new: Report | StrPath, gate: str = "changes") -> Diff:
    """Compares two runs, input by input. With `gate="failures"`, only new failures and greater errors regress."""
    old, new = (side if isinstance(side, Report) else load(side) for side in (old, new))
    return Diff(old, new, gate)
