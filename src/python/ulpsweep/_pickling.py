"""Turns a callable into the source of a module, from which another process can load it."""

from __future__ import annotations

import contextlib
import io
import os
import sys
from typing import Any

import cloudpickle

from ._arrays import check_can_be_copied
from ._subject import Subject, is_installed

# This text is part of the code hash, so a change to it keeps earlier runs from being resumed.
PICKLED = '''"""A callable that was given to ulpsweep.verify."""
import pickle as _pickle, sys as _sys
_sys.path[:] = {path!r}
{name} = _pickle.loads({pickled!r})
'''
FLUSHING = '__import__("torch").set_flush_denormal(True)\n'


def search_path() -> list[str]:
    return [os.path.abspath(folder) for folder in sys.path]


def module_source(fn: Subject, name: str, *, with_settings: bool) -> bytes:
    """A module that defines `name` as a copy of `fn`. Of this thread's settings, it can have PyTorch's flushing."""
    source = PICKLED.format(path=search_path(), name=name, pickled=pickle_as_it_is(fn))
    is_flushing = "torch" in sys.modules and sys.float_info.min / 2 == 0
    return (source + FLUSHING if with_settings and is_flushing else source).encode()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.nn.Module):
            check_can_be_copied(value)
        return super().reducer_override(value)


def pickle_as_it_is(fn: Subject) -> bytes:
    """The user's own modules go by value: their files may have changed, and their variables been set, since import."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [module for name, module in list(sys.modules.items()) if name not in registered and is_source(name, module)]
    with contextlib.ExitStack() as undo:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickled = io.BytesIO()
        Pickler(pickled).dump(fn)
        return pickled.getvalue()


def is_source(name: str, module: object) -> bool:
    attributes = getattr(module, "__dict__", {})
    return not is_installed(module) and attributes.get("__name__") == name and attributes["__file__"].endswith(".py")
