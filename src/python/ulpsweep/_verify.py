"""Takes a callable of this process to the program."""

from __future__ import annotations

import contextlib
import keyword
import os
import socket
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

from ._arrays import Refusal
from ._pickling import module_source, search_path
from ._program import StrPath, UsageError, execute, flags
from ._report import Report
from ._runner import CALLER, Server
from ._store import Stores
from ._subject import Subject, framework_of, is_installed


def verify(
    fn: Subject | str,
    op: str | Sequence[str] | None = None,
    format: str | Sequence[str] | None = None,
    device: object = None,
    *,
    framework: str | None = None,
    out: StrPath | None = None,
    isolate: bool | None = None,
    **options: object,
) -> Report:
    """Runs `fn` on every input of `op`, and compares each result with the correctly rounded one.

    Args:
        fn: Takes one array for each operand and returns one of the same shape, in the result's dtype.
            It may also be "MODULE:FUNCTION" or "FILE.py:FUNCTION".
        op: What it computes; `ulpsweep list` has the names. With `define`, it only names the formula.
        format: Of the operands: one name or several. By default, "f16" and "bf16".
        device: "cpu", which is the default, "cuda" or "cuda:N".
        framework: "torch", "jax" or "numpy"; by default, the one that `fn` uses.
        out: A new folder for the report. Without one, the files last as long as the returned object.
        isolate: True runs a copy of `fn` in a new interpreter, where a crash or a hang is only an error row.
            False runs it here, with this process's settings and with no second import of the framework.
            By default it is isolated if it can be pickled.
        options: Any other option of `ulpsweep run`, such as `rtol=1e-2`, `range=(-8, 8)`, `waive="nan"`, `to="e4m3"`,
            `define="silu(a) * b"` or `grad="a"`. `against` may be a second callable, which takes the same arrays.

    A failure is returned, not raised: see `Report.ok` and `Report.assert_ok`.
    """
    if "baseline" in options:
        raise UsageError("to compare with a baseline, pass it and this run's report to ulpsweep.diff")
    if isinstance(fn, str):
        if isolate is False:
            raise UsageError("isolate=False needs the callable itself, not its name")
    elif callable(fn):
        try:
            framework = framework or framework_of(fn, None, str(device or "cpu"))
        except Refusal as refusal:
            raise UsageError(str(refusal)) from None
    else:
        raise TypeError(f"fn must be a callable or its name, not {type(fn).__name__}")

    stores = Stores()
    with contextlib.ExitStack() as report_lifetime:
        # The stack unwinds in reverse, so a temporary report is gone by the time that this is called.
        report_lifetime.callback(stores.discard_unneeded)
        if out is None:
            out = report_lifetime.enter_context(tempfile.TemporaryDirectory(prefix="ulpsweep-"))
        folder = Path(out).resolve()

        with contextlib.ExitStack() as run_lifetime:
            subject = fn if isinstance(fn, str) else run_lifetime.enter_context(located(fn, isolate, stores, folder))
            if callable(against := options.get("against")):
                reference = run_lifetime.enter_context(located(against, isolate=True, stores=stores, report=folder))
                options["against"] = f"python:{reference}"

            named = {"python": subject, "op": op, "format": format, "device": device, "framework": framework}
            arguments = ["run", *flags({**named, "out": os.fspath(out)}), *flags(options)]
            environment = {"ULPSWEEP_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(search_path())}
            if callable(fn) and subject.startswith(f"{CALLER}:"):
                run_here(fn, arguments, environment)
            else:
                execute(arguments, environment=environment)

        report = Report(out)
        weakref.finalize(report, report_lifetime.pop_all().close)
    stores.discard_unneeded()
    return report


@contextlib.contextmanager
def located(fn: Subject, isolate: bool | None, stores: Stores, report: Path) -> Iterator[str]:
    """Gives the argument of `--python` that stands for `fn`. A copy that is made for it lasts as long as `report`."""
    name = name_of(fn)
    if isolate is False:
        yield f"{CALLER}:{name}"
    elif module := installed_module_of(fn, name):
        yield f"{module}:{name}"
    elif source := try_to_copy(fn, name, required=bool(isolate)):
        with stores.first_usable().holding(source, report) as file:
            yield f"{file}:{name}"
    else:
        yield f"{CALLER}:{name}"


def name_of(fn: Subject) -> str:
    """An identifier for `fn`, which becomes part of the sweep's name."""
    name = str(getattr(fn, "__name__", type(fn).__name__))
    return name if name.isidentifier() and not keyword.iskeyword(name) else "function"


def installed_module_of(fn: Subject, name: str) -> str | None:
    """The installed module from which another process can import `fn` by that name, if there is one."""
    module = sys.modules.get(str(getattr(fn, "__module__", None)))
    if module and getattr(module, "__spec__", None) and is_installed(module) and getattr(module, name, None) is fn:
        return module.__name__
    return None


def try_to_copy(fn: Subject, name: str, *, required: bool) -> bytes | None:
    try:
        return module_source(fn, name)
    except Exception as error:
        if required:
            raise UsageError(f"{name} cannot be copied to another process ({error}); use isolate=False") from error
        return None


def run_here(fn: Subject, arguments: list[str], environment: dict[str, str]) -> None:
    """Each interpreter that the program starts for `fn` hands its socket and its shared memory over to this one."""
    ours, theirs = socket.socketpair()

    def serve() -> None:
        theirs.close()
        while descriptors := socket.recv_fds(ours, 1, 2)[1]:
            Server(socket.socket(fileno=descriptors[0]), descriptors[1], fn).serve()

    with ours, theirs:
        environment = {**environment, "ULPSWEEP_CALLER": str(theirs.fileno())}
        execute(arguments, environment=environment, pass_fds=[theirs.fileno()], meanwhile=serve)
