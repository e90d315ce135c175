"""Makes a subject import the modules of one project, whichever copy of them the environment would give.

A pull request's job runs one suite in two checkouts. The working folder, PYTHONPATH and an editable install all lead to
just one of them.
"""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ._arrays import Refusal
from ._code import is_installed_file

TEST_FOLDERS = {"test", "tests"}


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout or worktree that holds a folder."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


class ProjectFinder:
    """The first finder of `sys.meta_path`. It leaves to the others every module that the project does not have."""

    def __init__(self, folder: Path) -> None:
        self.top = checkout_of(folder) or folder
        levels = [above for above in (folder, *folder.parents) if above.is_relative_to(self.top)]
        self.folders = [str(place) for level in levels for place in (level, level / "src")]
        self.first_path = Counter(sys.path)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None:
            return self.submodule(name, path)
        if name in sys.stdlib_module_names:
            return None
        usual = self.usual(name, None)
        if usual and usual.has_location and self.is_on_subjects_path(usual):
            return self.in_this_checkout(usual)
        # A package of tests often has the name of the package that it tests, so it is the last resort.
        spec = PathFinder.find_spec(name, [folder for folder in self.folders if not self.has_tests_of(name, folder)])
        if located(spec):
            return spec
        if usual and usual.has_location:
            return self.in_this_checkout(usual)
        # What is left is a namespace package, which has a folder in each of several places.
        portions = [*folders_of(spec), *(str(Path(folder, name)) for folder in self.counterparts(usual))]
        if not portions:
            return usual or PathFinder.find_spec(name, self.folders)
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [*portions, *folders_of(usual)]
        return namespace

    def submodule(self, name: str, path: Sequence[str]) -> ModuleSpec | None:
        """The finder of an editable install may claim the submodules of a package too, whatever its path."""
        if all(map(is_installed_file, path)):
            return None
        if own := located(PathFinder.find_spec(name, [folder for folder in path if self.holds(folder)])):
            return own
        usual = located(self.usual(name, path))
        return usual and self.in_this_checkout(usual)

    def usual(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """What Python would import without this finder."""
        others = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        return next(filter(None, others), None)

    def is_on_subjects_path(self, spec: ModuleSpec) -> bool:
        """Whether a module is beside the subject's file, or in a folder that the subject has put on `sys.path`."""
        added = {Path(folder).resolve() for folder in Counter(sys.path) - self.first_path}
        return any(Path(place).parent.resolve() in added for place in places_of(spec))

    def has_tests_of(self, name: str, folder: str) -> bool:
        """Whether a folder is one of tests, and has a package of this name."""
        start = self.top if checkout_of(self.top) else self.top.parent
        return not TEST_FOLDERS.isdisjoint(Path(folder).relative_to(start).parts) and Path(folder, name).is_dir()

    def holds(self, path: str) -> bool:
        return Path(path).is_relative_to(self.top) and not is_installed_file(path)

    def in_this_checkout(self, spec: ModuleSpec) -> ModuleSpec:
        """The module itself, or this checkout's copy if it is in another checkout of the project."""
        if own := PathFinder.find_spec(spec.name, self.counterparts(spec)):
            return own
        for module, other in self.foreign(spec).items():
            if self.is_same_project(other):
                cause = f"`{spec.name}` is not in {self.top}, and would come from another checkout, as {module}"
                fix = 'build it in each checkout, or set import_from = "installed" to test what Python finds'
                raise Refusal("usage", f"{cause}; {fix}")
        return spec

    def is_same_project(self, other: Path) -> bool:
        """Tells another checkout of this project from the checkout of a library that it depends on."""
        if other == checkout_of(Path.cwd()):
            return True
        files = (file_of(module) for module in list(sys.modules.values()))
        return any((other / Path(file).relative_to(self.top)).exists() for file in files if file and self.holds(file))

    def foreign(self, spec: ModuleSpec | None) -> dict[Path, Path]:
        """Each place of a module that is in another checkout, with the top of that checkout."""
        places = (Path(path).resolve() for path in places_of(spec) if not is_installed_file(path))
        return {place: other for place in places if (other := checkout_of(place.parent)) and other != self.top}

    def counterparts(self, spec: ModuleSpec | None) -> list[str]:
        """For a module that was found in another checkout, the folder of this one that has it at the same place."""
        places = (self.top / module.relative_to(other) for module, other in self.foreign(spec).items())
        return [str(place.parent) for place in places if place.exists()]


def located(spec: ModuleSpec | None) -> ModuleSpec | None:
    """The spec, if it is of a file. Any folder without one could be taken for a namespace package."""
    return spec if spec and spec.has_location else None


def folders_of(spec: ModuleSpec | None) -> list[str]:
    return list(spec.submodule_search_locations or []) if spec else []


def places_of(spec: ModuleSpec | None) -> list[str]:
    """The folders of a package, or the file of any other module."""
    return folders_of(spec) or ([spec.origin] if spec and spec.origin and spec.has_location else [])


def file_of(module: object) -> str | None:
    """Asking a lazy module for an attribute in the usual way would load it."""
    file = inspect.getattr_static(module, "__file__", None)
    return file if isinstance(file, str) else None


def import_from(folder: str) -> None:
    project = Path(folder).resolve()
    # Python has put the working folder on the path. Unless it holds the project, it may be another copy of it.
    if not project.is_relative_to(Path.cwd()) and "" in sys.path:
        sys.path.remove("")
    sys.meta_path.insert(0, ProjectFinder(project))
