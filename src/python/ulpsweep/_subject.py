"""Finds the user's callable, and tells which arrays it takes and which code it is made of."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import inspect
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._arrays import Refusal
from ._code import hashes, is_installed_file, is_platform, source_files

Subject = Callable[..., Any]

PACKAGES = {
    **dict.fromkeys(["torch", "triton"], "torch"),
    **dict.fromkeys(["jax", "jaxlib", "flax"], "jax"),
    **dict.fromkeys(["numpy", "scipy", "ml_dtypes"], "numpy"),
}


# The module names of a subject and of a reference that only the process that called `verify` has.
CALLER = "__caller__"
CALLERS_REFERENCE = "__reference__"


@dataclass
class Found:
    subject: Subject
    module: types.ModuleType | None
    # What tells its code from other code. It is empty if nothing does.
    code: list[str]


def is_installed(module: object) -> bool:
    """Whether a module is Python's or a package's, and so not the user's work in progress."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return not isinstance(file, str) or is_installed_file(file)


@functools.cache
def load(name: str) -> tuple[types.ModuleType, list[str]]:
    """A module or a file, and what tells its code from other code."""
    if name in (CALLER, CALLERS_REFERENCE):
        cause = "this callable was only in the process that called `verify`"
        raise Refusal("usage", f"{cause}; in Python, give it and this command to ulpsweep.replay(fn, command)")
    if not name.endswith(".py"):
        try:
            module = importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            fix = "--import-from (in a suite, import_from) names its folder, and ULPSWEEP_PYTHON another interpreter"
            raise Refusal("usage", f"{sys.executable} has no module `{name}`; {fix}") from None
        package = sys.modules[name.partition(".")[0]]
        file = Path(str(getattr(module, "__file__", "")))
        files = {file} if is_installed(module) and is_platform(name) else source_files(file, module.__package__ or "")
        return module, [str(getattr(package, "__version__", "")), *hashes(files)]

    path = Path(name).absolute()
    if not path.is_file():
        raise Refusal("usage", f"{name}: no such file")
    sys.path.insert(0, str(path.parent))
    module = types.ModuleType(f"_{path.stem}" if path.stem in {*sys.modules, *PACKAGES} else path.stem)
    module.__file__, module.__spec__ = str(path), importlib.util.spec_from_file_location(module.__name__, path)
    sys.modules[module.__name__] = module
    # Not through the import system, whose cache misses an edit that keeps the file's size and second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    # A file has an interpreter to itself, so all that has been imported so far is its doing.
    imported = (Path(str(other.__file__)) for other in list(sys.modules.values()) if not is_installed(other))
    beside = {file for file in imported if file.is_relative_to(path.parent)}
    return module, hashes(beside | source_files(path, ""))


def find(module_name: str, name: str) -> Found:
    module, code = load(module_name)
    try:
        found: object = functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise Refusal("usage", f"{module_name} has no `{name}`") from None
    if not callable(found):
        raise Refusal("usage", f"{module_name}:{name} is not callable")
    if isinstance(found, type) and any("__call__" in vars(base) for base in found.__mro__):
        raise Refusal("usage", f"{module_name}:{name} is a class; name an instance of it")
    return Found(found, module, [*code, name])


def frameworks_of(values: Iterable[object]) -> set[str]:
    def origins(value: object) -> list[object]:
        if isinstance(value, types.ModuleType):
            return [value.__name__]
        return [getattr(value, "__module__", None), *(base.__module__ for base in type(value).__mro__)]

    packages = {str(origin).partition(".")[0] for value in values for origin in origins(value)}
    return {PACKAGES[package] for package in packages & PACKAGES.keys()}


def used_by(value: object, seen: set[int]) -> Iterator[object]:
    """A value, and those that the user's functions in it refer to."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    inner: list[object] = []
    if isinstance(value, functools.partial):
        inner = [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, types.MethodType):
        inner = [value.__self__, value.__func__]
    elif isinstance(value, types.FunctionType) and not frameworks_of([value]):
        inner = [value.__globals__.get(name) for name in value.__code__.co_names]
        inner += value.__defaults__ or ()
        with contextlib.suppress(ValueError):  # A cell may be empty.
            inner += (cell.cell_contents for cell in value.__closure__ or ())
    elif callable(value) and not frameworks_of([value]):
        inner = [inspect.getattr_static(value, "__call__", None)]
    for other in inner:
        yield from used_by(other, seen)


def framework_of(subject: Subject, module: types.ModuleType | None, device: str) -> str:
    """Goes by the first of these that names one: the package, the callable, what it uses, what its module imports."""
    for values in ([module], [subject], used_by(subject, set()), list(vars(module).values()) if module else []):
        found = frameworks_of(values)
        if {"torch", "jax"} <= found:
            raise Refusal("usage", "the subject uses both PyTorch and JAX; say which arrays it takes with --framework")
        if found - {"numpy"}:
            return (found - {"numpy"}).pop()
        if found and device == "cpu":
            break
    return "numpy" if device == "cpu" else "torch"


def keywords_of(subject: Subject, parameters: dict[str, float]) -> dict[str, float]:
    """The parameters that it takes. One that does not tell, as PyTorch's built-in functions do not, takes them all."""
    # `torch.compile` keeps the module that it wraps under this name.
    subject = getattr(subject, "_orig_mod", subject)
    # A value that the user has bound is what their code runs with.
    bound = subject.keywords if isinstance(subject, functools.partial) else {}
    unbound = {name: value for name, value in parameters.items() if name not in bound}
    try:
        named = inspect.signature(getattr(subject, "forward", subject)).parameters
    except (TypeError, ValueError):
        return unbound
    takes_any = any(own.kind is own.VAR_KEYWORD for own in named.values())
    return {name: value for name, value in unbound.items() if takes_any or name in named}


def takes_out(subject: Subject) -> bool:
    """Whether it writes to an array that it is given, in place of returning one."""
    try:
        out = inspect.signature(subject).parameters.get("out")
    except (TypeError, ValueError):
        return False
    return out is not None and out.default is out.empty
