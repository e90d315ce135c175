"""Takes a callable of this process to the program."""

from __future__ import annotations

import contextlib
import hashlib
import keyword
import os
import socket
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

import cloudpickle

from ._arrays import Refusal
from ._program import StrPath, UsageError, execute, flags
from ._report import Report
from ._runner import CALLER, Server
from ._subject import Subject, framework_of, is_installed

PICKLED = '''"""A callable that was given to ulpsweep.verify."""
import pickle as _pickle, sys as _sys
_sys.path[:] = {path!r}
{name} = _pickle.loads({pickled!r})
'''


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
        options: Any other option of `ulpsweep run`, such as `ulp=0`, `range=(-8, 8)`, `ftz=True`, `to="e4m3"`
            or `define="x * sigmoid(x)"`. `against` may be a second callable, which takes the same arrays.

    A failure is returned, not raised: see `Report.ok` and `Report.assert_ok`.
    """
    if "baseline" in options:
        raise UsageError("to compare with a baseline, pass it and this run's report to ulpsweep.diff")
    if isinstance(fn, str):
        if isolate is False:
            raise UsageError("isolate=False needs the callable itself, not its name")
        subject = fn
    elif callable(fn):
        try:
            framework = framework or framework_of(fn, None, str(device or "cpu"))
        except Refusal as refusal:
            raise UsageError(str(refusal)) from None
        subject = locate(fn, isolate)
    else:
        raise TypeError(f"fn must be a callable or its name, not {type(fn).__name__}")

    if callable(against := options.get("against")):
        options["against"] = f"python:{locate(against, isolate=True)}"

    named = {"python": subject, "op": op, "format": format, "device": device, "framework": framework}
    environment = {"ULPSWEEP_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(search_path())}
    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ulpsweep-")) if out is None else out
        arguments = ["run", *flags({**named, "out": os.fspath(folder)}), *flags(options)]
        if callable(fn) and subject.startswith(f"{CALLER}:"):
            run_here(fn, arguments, environment)
        else:
            execute(arguments, environment=environment)
        report = Report(folder)
        weakref.finalize(report, cleanup.pop_all().close)
    return report


def search_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


def locate(fn: Subject, isolate: bool | None) -> str:
    """The argument of `--python` that stands for `fn`."""
    name = str(getattr(fn, "__name__", type(fn).__name__)).replace("<lambda>", "function")
    name = name if name.isidentifier() and not keyword.iskeyword(name) else "function"
    if isolate is False:
        return f"{CALLER}:{name}"
    module = sys.modules.get(str(getattr(fn, "__module__", None)))
    if module and getattr(module, "__spec__", None) and is_installed(module) and getattr(module, name, None) is fn:
        return f"{module.__name__}:{name}"
    try:
        pickled = pickle_as_it_is(fn)
    except Exception as error:
        if isolate:
            raise UsageError(f"{name} cannot be copied to another process ({error}); use isolate=False") from error
        return f"{CALLER}:{name}"
    return f"{store(PICKLED.format(path=search_path(), name=name, pickled=pickled))}:{name}"


def pickle_as_it_is(fn: Subject) -> bytes:
    """The user's own modules go by value: their files may have changed, and their variables been set, since import."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if name not in registered and is_source(name, module)]
    with contextlib.ExitStack() as undo:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(fn))


def is_source(name: str, module: object) -> bool:
    attributes = getattr(module, "__dict__", {})
    return not is_installed(module) and attributes.get("__name__") == name and attributes["__file__"].endswith(".py")


def store(source: str) -> Path:
    """Keeps the file in the cache, so that the report's replay commands work after this process has ended."""
    digest = hashlib.sha256(source.encode()).hexdigest()[:16]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ulpsweep", "callables", digest)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="ulpsweep-"))
    # Another process may be reading the same file.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as file:
        file.write(source)
    return Path(file.name).replace(folder / "callable.py")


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
