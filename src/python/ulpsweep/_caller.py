"""Runs the program, and answers its requests for some callables in this process and on this thread.

For such a callable the program starts no interpreter, and hands over the socket and the shared memory that one would
get. Its side is src/backend/host/caller.rs.
"""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import socket
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ._dynamo import Dynamo
from ._pickling import search_path
from ._program import execute
from ._runner import Server
from ._subject import Found

# The environment variable that tells the program of this process.
HANDOVER = "ULPSWEEP_CALLER"
# Unless this is "false" when JAX starts, JAX reserves most of the GPU's memory, and leaves too little for the program.
PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"


@dataclass
class Location:
    """Where a subject runs."""

    # What stands for it after `--python`.
    argument: str
    # The callable, if it runs in this process.
    here: Found | None = None


def execute_with(
    subjects: Sequence[Location], arguments: Sequence[str], known_gpu: Mapping[str, str] | None = None
) -> tuple[str, int]:
    """As `execute`, for a command that names these subjects. `known_gpu` is what an earlier run recorded of its GPU."""
    callables = {subject.argument: subject.here for subject in subjects if subject.here}
    environment = {"ULPSWEEP_PYTHON": sys.executable, "PYTHONPATH": os.pathsep.join(search_path())}
    if not callables:
        return execute(arguments, environment=environment)
    ours, theirs = socket.socketpair()

    def meanwhile() -> None:
        theirs.close()
        serve(ours, callables)

    with ours, theirs:
        caller = {"socket": theirs.fileno(), "homes": list(map(home_of, callables)), "known_gpu": known_gpu}
        environment[HANDOVER] = json.dumps(caller)
        return execute(arguments, environment=environment, pass_fds=[theirs.fileno()], meanwhile=meanwhile)


def home_of(argument: str) -> str:
    """The file or the top-level package, as the program names an interpreter."""
    module = argument.rpartition(":")[0]
    return module if module.endswith(".py") else module.partition(".")[0]


def serve(handovers: socket.socket, callables: Mapping[str, Found]) -> None:
    """Returns when the program has ended. A subject and its reference each have a server, and take turns."""
    with contextlib.ExitStack() as stack:
        if PREALLOCATE not in os.environ:
            os.environ[PREALLOCATE] = "false"
            stack.callback(os.environ.pop, PREALLOCATE, None)
        dynamo = stack.enter_context(contextlib.closing(Dynamo()))
        selector = stack.enter_context(selectors.DefaultSelector())
        selector.register(handovers, selectors.EVENT_READ)
        servers: set[Server] = set()
        try:
            while selector.get_map():
                for key, _ in selector.select():
                    if key.data is not None:
                        if not key.data.answer_some():
                            selector.unregister(key.fileobj)
                            servers.remove(key.data)
                            key.data.close()
                    elif descriptors := socket.recv_fds(handovers, 1, 2)[1]:
                        server = Server(socket.socket(fileno=descriptors[0]), descriptors[1], dynamo, callables)
                        servers.add(server)
                        selector.register(server.channel, selectors.EVENT_READ, server)
                    else:
                        selector.unregister(handovers)
        finally:
            for server in servers:
                server.close()
