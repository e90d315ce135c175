"""Notes the files that this interpreter runs and reads, so that `--resume` can tell whether they have changed.

The program hashes them; its side is src/run/loaded.rs.
"""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import tempfile
import types
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from ._code import FRAMEWORK_PACKAGES, is_installed_file

# What is read from these describes the machine, or was derived from other files.
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/usr/lib/", "/usr/share/")
CACHE_FOLDERS = ("/__pycache__/", "/.cache/torch", "/.cache/jax", "/.triton/", "/torchinductor_")


def never_use_cached_bytecode() -> None:
    """Compiles the user's modules from source. Python's cache misses an edit that keeps the file's size and second."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> types.CodeType | None:
        if is_installed_file(loader.path) or name.partition(".")[0] in FRAMEWORK_PACKAGES:
            return cached(loader, name)
        return loader.source_to_code(loader.get_data(loader.path), loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


class Watch:
    """Follows the interpreter's audit events, which also tell of modules that never enter `sys.modules`."""

    def __init__(self, home: str) -> None:
        # The change time of each file, in nanoseconds, when it was first used.
        self.used: dict[str, int] = {}
        # Scratch files that this process made, such as generated code. They follow from the code that made them.
        self.written: set[str] = set()
        # The subject's own file is in the code hash of each of its sweeps.
        self.told = {os.path.abspath(home)}
        self.temporary = Path(tempfile.gettempdir())
        sys.addaudithook(self.hear)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            self.note(getattr(arguments[0], "co_filename", None))
        elif event == "ctypes.dlopen":
            self.note(arguments[0])
        elif event == "open" and (path := absolute(arguments[0])):
            self.hear_open(path, flags=arguments[2])
        elif event == "os.rename" and absolute(arguments[0]) in self.written:
            self.hear_open(absolute(arguments[1]), os.O_WRONLY)

    def hear_open(self, path: str, flags: int) -> None:
        keeps_contents = not flags & (os.O_TRUNC | os.O_EXCL)
        if flags & os.O_ACCMODE != os.O_WRONLY and keeps_contents and is_users_data(path):
            self.note(path)
        # A file that is made anywhere else may be found there by the next run, and read in place of being made again.
        elif flags & os.O_ACCMODE != os.O_RDONLY and self.is_scratch(path):
            self.written.add(path)

    def is_scratch(self, path: str) -> bool:
        temporary = Path(path).is_relative_to(self.temporary) and not Path(path).is_relative_to(Path.cwd())
        return temporary or not is_users_data(path)

    def note(self, name: object) -> None:
        path = absolute(name)
        if path and path not in self.used:
            with contextlib.suppress(OSError, ValueError):
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    self.used[path] = status.st_ctime_ns

    def news(self) -> dict[str, object]:
        """The files that were first used since the last call, and all that is mapped into memory."""
        # Native modules, those in archives, and those that were imported before the watch began raise no event.
        for module in list(sys.modules.values()):
            # Asking a lazy module for an attribute in the usual way would load it.
            with contextlib.suppress(AttributeError):
                attributes = object.__getattribute__(module, "__dict__")
                self.note(attributes.get("__file__"))
                self.note(getattr(attributes.get("__loader__"), "archive", None))
        new = self.used.keys() - self.told - self.written
        self.told |= new
        return {
            "files": [{"path": path, "changed": self.used[path]} for path in new],
            "maps": Path("/proc/self/maps").read_text(encoding="utf-8", errors="replace"),
        }


def absolute(name: object) -> str:
    """The path that an event names, or nothing if it names a descriptor or no file."""
    if isinstance(name, str | bytes | os.PathLike):
        with contextlib.suppress(OSError):
            return os.path.abspath(os.fsdecode(name))
    return ""


def is_users_data(path: str) -> bool:
    derived = any(folder in path for folder in CACHE_FOLDERS)
    return not (derived or path.startswith(SYSTEM_FOLDERS) or is_installed_file(path))
