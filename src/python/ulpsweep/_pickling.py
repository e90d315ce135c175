"""Turns a callable into the source of a module, from which another process can load it."""

from __future__ import annotations

import contextlib
import os
import sys

import cloudpickle

from ._subject import Subject, is_installed

# This text is part of the code hash, so a change to it keeps earlier runs from being resumed.
PICKLED = '''"""A callable that was given to ulpsweep.verify."""
import pickle as _pickle, sys as _sys
_sys.path[:] = {path!r}
{name} = _pickle.loads({pickled!r})
'''


def search_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


def module_source(fn: Subject, name: str) -> bytes:
    """A module that defines `name` as a copy of `fn`."""
    return PICKLED.format(path=search_path(), name=name, pickled=pickle_as_it_is(fn)).encode()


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
