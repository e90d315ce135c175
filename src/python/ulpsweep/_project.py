"""Makes a subject import the modules of one project, whichever copy of them the environment would give.

A pull request's job runs one suite in two checkouts. The working folder, PYTHONPATH and an editable install all lead to
just one of them.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

from ._code import is_installed_file


def checkout_of(folder: Path) -> Path | None:
    """The top of the git checkout or worktree that holds a folder."""
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


class ProjectFinder:
    """The first finder of `sys.meta_path`. It leaves to the others every module that the project does not have."""

    def __init__(self, folder: Path, subject_file: Path | None) -> None:
        self.top = checkout_of(folder) or folder
        levels = [above for above in (folder, *folder.parents) if above.is_relative_to(self.top)]
        self.folders = [str(subject_file.parent)] if subject_file else []
        self.folders += (str(place) for level in levels for place in (level, level / "src"))

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None:
            # The finder of an editable install may claim the submodules of a package too, whatever its path.
            own = [folder for folder in path if self.holds(folder)]
            return located(PathFinder.find_spec(name, own))
        if name in sys.stdlib_module_names:
            return None
        spec = PathFinder.find_spec(name, self.folders)
        if located(spec):
            return spec
        others = (finder.find_spec(name, None) for finder in sys.meta_path if finder is not self)
        usual = next(filter(None, others), None)
        if usual and usual.has_location:
            return PathFinder.find_spec(name, self.counterparts(usual)) or usual
        # What is left is a namespace package, which has a folder in each of several places.
        portions = [*folders_of(spec), *(str(Path(folder, name)) for folder in self.counterparts(usual))]
        if not portions:
            return usual
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [*portions, *folders_of(usual)]
        return namespace

    def holds(self, path: str) -> bool:
        return Path(path).is_relative_to(self.top) and not is_installed_file(path)

    def counterparts(self, spec: ModuleSpec | None) -> list[str]:
        """For a module that was found in another checkout, the folder of this one that has it at the same place."""
        if spec is None:
            return []
        found = folders_of(spec) or ([spec.origin] if spec.origin and spec.has_location else [])
        folders = []
        for module in (Path(path).resolve() for path in found if not is_installed_file(path)):
            if (other := checkout_of(module.parent)) and other != self.top:
                counterpart = self.top / module.relative_to(other)
                folders += [str(counterpart.parent)] if counterpart.exists() else []
        return folders


def located(spec: ModuleSpec | None) -> ModuleSpec | None:
    """The spec, if it is of a file. Any folder without one could be taken for a namespace package."""
    return spec if spec and spec.has_location else None


def folders_of(spec: ModuleSpec | None) -> list[str]:
    return list(spec.submodule_search_locations or []) if spec else []


def import_from(folder: str, home: str) -> None:
    """`home` is the subject's file or its package."""
    project = Path(folder).resolve()
    # Python has put the working folder on the path. Unless it holds the project, it may be another copy of it.
    if not project.is_relative_to(Path.cwd()) and "" in sys.path:
        sys.path.remove("")
    sys.meta_path.insert(0, ProjectFinder(project, Path(home).absolute() if home.endswith(".py") else None))
