"""Takes a callable of this process to the program."""

from __future__ import annotations

import contextlib
import json
import keyword
import os
import shlex
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ._arrays import Refusal
from ._caller import Location, execute_with, home_of
from ._code import hashes
from ._dynamo import check_not_disabled
from ._known_gpus import KnownGpu
from ._pickling import module_source
from ._program import Answer, StrPath, UsageError, flags
from ._report import Report
from ._store import Stores
from ._subject import CALLER, CALLERS_REFERENCE, Found, Subject, framework_of, is_installed, load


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
            For an op that acts along a row, such as "softmax", the arrays are `[rows, n]`.
            It may also be "MODULE:FUNCTION" or "FILE.py:FUNCTION".
        op: What it computes; `ulpsweep list` has the names. With `define`, it only names the formula.
        format: Of the operands: one name or several. By default, "f16" and "bf16".
        device: "cpu", which is the default, "cuda" or "cuda:N".
        framework: "torch", "jax" or "numpy"; by default, the one that `fn` uses.
        out: A new folder for the report. Without one, the files last as long as the returned object.
        isolate: By default, `fn` runs on this thread, with this process's settings, and a pickled copy is kept for
            the commands that replay its failures. False keeps no copy. True runs the copy in a new interpreter,
            where a crash or a hang is only an error row, and this process's settings do not apply.
        options: Any other option of `ulpsweep run`, such as `preset="ml"`, `rtol=1e-2`, `range=(-8, 8)`,
            `waive="nan"`, `to="e4m3"`, `define="silu(a) * b"`, `param={"cap": [30, 50]}` or `grad="a"`. `against` may
            be a second callable, which takes the same arrays.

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
    gpu = KnownGpu(options.get("gpu"))
    with contextlib.ExitStack() as report_lifetime:
        # The stack unwinds in reverse, so a temporary report is gone by the time that this is called.
        report_lifetime.callback(stores.discard_unneeded)
        if out is None:
            out = report_lifetime.enter_context(tempfile.TemporaryDirectory(prefix="ulpsweep-"))
        folder = Path(out).resolve()

        with contextlib.ExitStack() as run_lifetime:
            subject = run_lifetime.enter_context(located(fn, CALLER, isolate, stores, folder))
            against = options.get("against")
            if isinstance(against, str) and shares_home(subject, against.removeprefix("python:")) and callable(fn):
                subject = without_copy(fn, CALLER)
            locations = [subject]
            if callable(against):
                reference = run_lifetime.enter_context(located(against, CALLERS_REFERENCE, isolate, stores, folder))
                if reference.here and reference.argument == subject.argument and against is not fn:
                    # Equal copies may come from callables that differ in what pickling leaves out.
                    reference = without_copy(against, CALLERS_REFERENCE)
                elif isinstance(fn, str) and shares_home(reference, fn):
                    reference = without_copy(against, CALLERS_REFERENCE)
                locations.append(reference)
                options["against"] = f"python:{reference.argument}"

            named = {"python": subject.argument, "op": op, "format": format, "device": device, "framework": framework}
            arguments = ["--json", "run", *flags({**named, "out": os.fspath(out)}), *flags(options)]
            printed, code = execute_with(locations, arguments, gpu.columns)

        ran_here = any(location.here for location in locations)
        answer = Answer(json.loads(printed), code)
        report = ReportOfCallable(out, answer, callable(fn), callable(against)) if ran_here else Report(out, answer)
        if str(device).startswith("cuda"):
            gpu.remember(report)
        weakref.finalize(report, report_lifetime.pop_all().close)
    stores.discard_unneeded()
    return report


class ReportOfCallable(Report):
    """The report of a callable that ran in this process. It also prints how to replay each failure here."""

    def __init__(self, folder: StrPath, answer: Answer, is_subject_callable: bool, is_reference_callable: bool) -> None:
        super().__init__(folder, answer)
        self._subject = "fn" if is_subject_callable else "None"
        self._reference = ", against" if is_reference_callable else ""

    def __repr__(self) -> str:
        return "\n".join(shown for line in super().__repr__().split("\n") for shown in self._with_replay(line))

    def _with_replay(self, line: str) -> Iterator[str]:
        command = line.lstrip()
        is_replay = command.startswith("ulpsweep eval ")
        # A command cannot reach a callable that has no copy.
        if not is_replay or not any(f"{module}:" in command for module in (CALLER, CALLERS_REFERENCE)):
            yield line
        if is_replay:
            yield f"{line.removesuffix(command)}ulpsweep.replay({self._subject}, {command!r}{self._reference})"


@dataclass(frozen=True, repr=False)
class Replay:
    """What `ulpsweep eval` says of one input. It is `ok` if the input passes."""

    text: str
    ok: bool

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


def replay(fn: Subject | None, command: str, against: Subject | None = None) -> Replay:
    """Runs one of a report's `ulpsweep eval` commands on `fn`, on this thread and with this process's settings.

    Args:
        fn: Takes the place of the command's `--python`. None leaves that as it is.
        command: The whole command, with the operands.
        against: Takes the place of the command's `--against`.
    """
    words = shlex.split(command)
    if words[:2] != ["ulpsweep", "eval"]:
        raise UsageError("replay takes a command that starts with `ulpsweep eval`, as a report prints it")
    locations = []
    for option, kind, module, own in [
        ("--python", "", CALLER, fn),
        ("--against", "python:", CALLERS_REFERENCE, against),
    ]:
        if own is None:
            continue
        if option not in words[:-1]:
            raise UsageError(f"the command has no `{option} SUBJECT` for the callable to take the place of")
        location = without_copy(own, module)
        words[words.index(option) + 1] = kind + location.argument
        locations.append(location)
    text, code = execute_with(locations, words[1:])
    return Replay(text, code == 0)


@contextlib.contextmanager
def located(fn: Subject | str, fallback: str, isolate: bool | None, stores: Stores, report: Path) -> Iterator[Location]:
    """A copy that is made of `fn` lasts as long as `report`. Without one, its module is called `fallback`."""
    if isinstance(fn, str):
        yield Location(fn)
        return
    name = name_of(fn)
    if isolate is False:
        yield without_copy(fn, fallback)
    elif module := installed_module_of(fn, name):
        yield Location(f"{module}:{name}", None if isolate else Found(fn, None, [*load(module)[1], name]))
    else:
        with copied(fn, isolate, stores, report) as file:
            if file is None:
                yield without_copy(fn, fallback)
            else:
                yield Location(f"{file}:{name}", None if isolate else Found(fn, None, [*hashes([file]), name]))


def shares_home(location: Location, named: str) -> bool:
    """Whether a subject that is given by its name would run in this process too, beside this callable."""
    return location.here is not None and home_of(location.argument) == home_of(named)


def without_copy(fn: Subject, module: str) -> Location:
    return Location(f"{module}:{name_of(fn)}", Found(fn, None, []))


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


@contextlib.contextmanager
def copied(fn: Subject, isolate: bool | None, stores: Stores, report: Path) -> Iterator[Path | None]:
    """A file that defines a copy of `fn`. Only an isolated callable cannot do without one."""
    name = name_of(fn)
    try:
        if isolate:
            # The new interpreter could not tell that `torch.compile` had been disabled here.
            check_not_disabled()
    except Refusal as refusal:
        raise UsageError(str(refusal)) from None
    try:
        source = module_source(fn, name, with_settings=not isolate)
        store = stores.first_usable()
    except Exception as error:
        if isolate:
            raise UsageError(f"{name} cannot be copied to another process ({error}); leave out isolate=True") from error
        store = None
    with store.holding(source, report) if store else contextlib.nullcontext() as file:
        yield file
