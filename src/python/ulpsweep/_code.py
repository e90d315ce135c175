"""Tells which files a module is made of before it runs, for the code hash.

It follows import statements, wherever they stand, and does not look at what has been imported. So the answer is the
same whichever sweeps share the interpreter, and whichever inputs they have met.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import sys
import warnings
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path

# These are too large to follow, even where they are built from source.
FRAMEWORK_PACKAGES = {"torch", "triton", "jax", "jaxlib", "flax", "numpy", "scipy", "ml_dtypes"}


@functools.cache
def is_installed_file(file: str) -> bool:
    """Whether a file is Python's or a package's, and so not the user's work in progress."""
    in_packages = "/site-packages/" in file or "/dist-packages/" in file
    return in_packages or Path(file).is_relative_to(Path(inspect.__file__).parent)


def is_platform(name: str) -> bool:
    """Whether a module belongs to Python or to a framework, whose version stands for its code."""
    package = name.partition(".")[0]
    return package in FRAMEWORK_PACKAGES or package in sys.stdlib_module_names


def versions(framework: str) -> list[str]:
    """Each package that a subject of this framework may run on, with its version, such as "torch 2.11.0"."""
    names = {framework, "numpy"} | ({"triton"} if framework == "torch" else set())
    return [f"{name} {version}" for name in sorted(names) if (version := version_of(name))]


def version_of(name: str) -> str:
    """A package such as Triton may be imported only when a kernel first runs, so the installed one counts till then."""
    if name in sys.modules:
        return str(getattr(sys.modules[name], "__version__", ""))
    # PyTorch's nightly builds install Triton under a name of their own.
    for distribution in (name, f"pytorch-{name}"):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            return importlib.metadata.version(distribution)
    return ""


def hashes(files: Iterable[Path]) -> list[str]:
    """Only contents count, so that the same code has the same hashes wherever it is kept."""
    return sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in set(files) if file.is_file())


def source_files(file: Path, package: str) -> set[Path]:
    """A module's file, the user's files that it may import, directly or not, and the packages that those import."""
    found = {file}
    waiting = [(file, package)]
    seen: set[str] = set()
    while waiting:
        names = set(imported_names(*waiting.pop())) - seen
        seen |= names
        for spec in filter(None, map(locate, names)):
            if not spec.has_location or not spec.origin:
                continue
            if not is_installed_file(spec.origin):
                found.add(Path(spec.origin))
                waiting.append((Path(spec.origin), spec.parent or ""))
            elif not is_platform(spec.name):
                found |= {Path(spec.origin), *package_files(spec)}
    return found


def package_files(spec: ModuleSpec) -> Iterator[Path]:
    """All the code of an installed package. Hashing it is much quicker than following its imports."""
    for folder in spec.submodule_search_locations or []:
        yield from (file for file in Path(folder).rglob("*") if file.suffix in (".py", ".so"))


def imported_names(file: Path, package: str) -> Iterator[str]:
    """Every name that the file's import statements could load as a module, with the packages that hold them."""
    names = [package]
    for node in ast.walk(parse(file)):
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            # A relative import outside a package fails when it runs, and loads nothing.
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += (f"{base}.{alias.name}" for alias in node.names)
    for name in names:
        while name:
            yield name
            name = name.rpartition(".")[0]


def parse(file: Path) -> ast.AST:
    """A native module, or source that does not compile, imports nothing that can be seen."""
    if file.suffix == ".py":
        with contextlib.suppress(OSError, RecursionError, SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(file.read_bytes())
    return ast.Module([], [])


def locate(name: str) -> ModuleSpec | None:
    """Where an import would find a module. Unlike `importlib.util.find_spec`, this runs none of its packages."""
    parent_name = name.rpartition(".")[0]
    if name.partition(".")[0] in FRAMEWORK_PACKAGES:
        return None
    if not parent_name:
        for finder in sys.meta_path:
            # A finder may refuse a name by raising. The import that uses the name may never run.
            with contextlib.suppress(Exception):
                if spec := finder.find_spec(name, None):
                    return spec
        return None
    parent = locate(parent_name)
    folders = (parent and parent.submodule_search_locations) or []
    importers = filter(None, map(pkgutil.get_importer, folders))
    return next(filter(None, (importer.find_spec(name) for importer in importers)), None)
