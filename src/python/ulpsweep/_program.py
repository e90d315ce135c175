"""Runs the ulpsweep program."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

StrPath = str | os.PathLike[str]


class Error(Exception):
    """The program gave no result."""


class UsageError(Error, ValueError):
    """An option, a subject or a file is wrong: the program's exit code 2."""


def program() -> str:
    if named := os.environ.get("ULPSWEEP_BIN"):
        return named
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("ulpsweep") or []:
            if file.name == "ulpsweep" and os.path.isfile(str(file.locate())):
                return str(file.locate())
    if found := shutil.which("ulpsweep"):
        return found
    raise Error("the ulpsweep program is not installed; ULPSWEEP_BIN can name one")


def execute(
    arguments: Sequence[StrPath],
    *,
    environment: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
    meanwhile: Callable[[], None] = lambda: None,
) -> tuple[str, int]:
    """What it prints, and its exit code. What it and its subjects log goes to `sys.stderr`, which a notebook shows."""
    # Files, since nobody would empty a pipe during `meanwhile`.
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out, tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
            [program(), *arguments],
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=log,
            env={**os.environ, **(environment or {})},
            pass_fds=pass_fds,
        ) as process:
            try:
                meanwhile()
                code = process.wait()
            finally:
                process.kill()
        out.seek(0)
        log.seek(0)
        printed, logged = out.read(), log.read()
    if not printed or code not in (0, 1, 3):
        message = logged.strip().removeprefix("error: ") or f"ulpsweep ended with code {code}"
        raise (UsageError if code == 2 else Error)(message)
    sys.stderr.write(logged)
    return printed.rstrip(), code


class Answer(NamedTuple):
    """What a command prints with `--json`, and its exit code."""

    shown: dict[str, Any]
    code: int


def query(*arguments: StrPath) -> Answer:
    printed, code = execute(["--json", *arguments])
    return Answer(json.loads(printed), code)


def joined(values: object) -> str:
    return ",".join(map(str, values)) if isinstance(values, Iterable) and not isinstance(values, str) else str(values)


def flags(options: Mapping[str, object]) -> list[str]:
    """Keywords as command-line options. The program checks their names and values."""
    words = []
    for key, value in options.items():
        if key == "range" and isinstance(value, tuple | list):
            value = "..".join("" if end is None else str(end) for end in value)
        elif key in ("layouts", "lengths") and isinstance(value, tuple | list | range):
            value = joined(value)
        elif key in ("operands", "results") and isinstance(value, Mapping):
            value = [
                f"{name}:{getattr(format, '__name__', format)}" if format else name for name, format in value.items()
            ]
        elif key == "param" and isinstance(value, Mapping):
            value = [f"{name}={joined(values)}" for name, values in value.items()]
        flag = "--" + key.replace("_", "-")
        for item in value if isinstance(value, tuple | list) else [value]:
            if item is not None and item is not False:
                words.append(flag if item is True else f"{flag}={item}")
    return words
