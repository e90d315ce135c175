"""Calls a subject on the inputs that the ulpsweep program asks for. It judges nothing.

The program embeds this module and those that it imports, so they import nothing else of the package.
Its side is src/subject/python/.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import mmap
import os
import signal
import socket
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from ._arrays import FRAMEWORKS, Numpy, Refusal
from ._blocks import Call, run_on_blocks
from ._dynamo import DISABLING_VARIABLE, Dynamo
from ._gradient import Gradient
from ._grid import Grid
from ._huge import Huge, run_huge
from ._judge_memory import JudgeMemory
from ._loaded import Watch, never_use_cached_bytecode
from ._project import import_from
from ._shaped import Resident, ShapedCall, run_resident, run_shaped
from ._subject import Found, find, framework_of
from ._sweep import Overruns, Spec, Sweep

# The start of the file name of each of the runner's modules, whether it is embedded or installed.
OWN_FILES = os.path.join(os.path.dirname(__file__), "_") if "__file__" in globals() else "<ulpsweep"


class Server:
    def __init__(
        self,
        channel: socket.socket,
        memory: int,
        dynamo: Dynamo,
        callables: Mapping[str, Found],
        watch: Watch | None = None,
    ) -> None:
        """`callables` are those that need not be imported, by their argument of `--python`."""
        self.channel = channel
        # A crash shows as the end of this socket, so no child of the subject's may hold it open.
        channel.set_inheritable(False)
        self.memory = mmap.mmap(memory, 0)
        os.close(memory)
        self.dynamo = dynamo
        self.callables = callables
        self.watch = watch
        self.sweeps: dict[str, Sweep] = {}
        self.arrays: dict[tuple[str, str], Numpy] = {}
        self.grids: dict[str, Grid] = {}
        self.judge_memory: JudgeMemory | None = None
        self.doing = ""
        self.unfinished_line = b""

    def answer_some(self) -> bool:
        """Waits for requests, and answers those that have come. It returns False when there will be no more."""
        with contextlib.suppress(ConnectionError):
            received = self.channel.recv(1 << 16)
            *lines, self.unfinished_line = (self.unfinished_line + received).split(b"\n")
            for line in lines:
                self.send(self.answer(json.loads(line)))
            return bool(received)
        return False

    def close(self) -> None:
        self.channel.close()
        for arrays in self.arrays.values():
            arrays.close()
        if self.judge_memory:
            self.judge_memory.close()

    def send(self, line: dict[str, object]) -> None:
        # A lone surrogate, as from a file's name, is not valid JSON to the reader.
        self.channel.sendall(json.dumps(line, ensure_ascii=False).encode(errors="replace") + b"\n")

    def begin(self, doing: str) -> None:
        self.doing = doing
        self.send({"doing": doing})

    def answer(self, request: dict[str, Any]) -> dict[str, object]:
        if "loaded" in request:
            return self.loaded()
        running = "region" in request
        try:
            sweep = self.sweeps.get(request["spec"]) or self.open(request["spec"])
            if not running:
                return {"done": description(sweep)}
            with sweep.arrays.scope(), self.dynamo.answering(request["spec"]):
                if "blocks" in request:
                    return {"done": self.run_blocks(sweep, request)}
                if "shaped" in request:
                    return {"done": self.run_shaped(sweep, request)}
                if "huge" in request:
                    return {"done": self.run_huge(sweep, request)}
                if "layout" in request:
                    return {"done": sweep.run_layout(request, self.region(sweep, request), self.begin)}
                if "rows" in request:
                    return {"done": self.run_grid(sweep, request)}
                return {"done": sweep.run(request, self.region(sweep, request), self.begin)}
        except Refusal as refusal:
            return {refusal.kind: f"{self.doing}, {refusal}" if running else str(refusal)}
        except (Exception, SystemExit) as error:
            return {"failed" if running else "usage": f"{self.doing}, it raised {explain(error)}"}

    def run_grid(self, sweep: Sweep, request: dict[str, Any]) -> Overruns:
        """Answers a request for some rows of inputs. The results go to the GPU if it names a buffer there."""
        self.begin(f"when given {sweep.framework} arrays")
        grid = self.grids.setdefault(request["spec"], Grid(sweep))
        if "judge_buffer" not in request:
            return grid.to_host(request, self.region(sweep, request))
        return grid.to_gpu(request, self.memory_of_judge(sweep))

    def memory_of_judge(self, sweep: Sweep) -> JudgeMemory:
        self.judge_memory = self.judge_memory or JudgeMemory(int(sweep.spec.device.partition(":")[2]))
        return self.judge_memory

    def run_huge(self, sweep: Sweep, request: dict[str, Any]) -> Overruns:
        self.begin(f"when given {sweep.framework} arrays in the layout `huge` (--layouts chooses them)")
        region = self.region(sweep, request)
        return run_huge(sweep, Huge(**request["huge"]), request["count"], request["fill"], region)

    def run_blocks(self, sweep: Sweep, request: dict[str, Any]) -> dict[str, int]:
        """Answers a request for the results of whole blocks."""
        self.begin(f"when given {sweep.framework} arrays of blocks")
        return run_on_blocks(sweep, Call(**request["blocks"]), self.region(sweep, request))

    def run_shaped(self, sweep: Sweep, request: dict[str, Any]) -> dict[str, int]:
        call = ShapedCall(**request["shaped"])
        shapes = " and ".join(str(own["shape"]) for own in call.arrays[: len(sweep.signature.operands)])
        self.begin(f"when given {sweep.framework} arrays of shape {shapes}")
        region = self.region(sweep, request)
        if request["resident"]:
            run_resident(sweep, call, region, Resident(**request["resident"]), self.memory_of_judge(sweep))
        else:
            run_shaped(sweep, call, region)
        return {}

    def region(self, sweep: Sweep, request: dict[str, Any]) -> Any:
        """The bytes of the shared memory that belong to a request."""
        start, size = request["region"]
        return sweep.np.frombuffer(self.memory, "u1", size, start)

    def loaded(self) -> dict[str, object]:
        if self.watch is None:
            return {
                "done": {"unknown": "a callable that ran in the process that called `verify`, without isolate=True"}
            }
        try:
            return {"done": self.watch.news()}
        except Exception as error:
            return {"failed": explain(error)}

    def open(self, text: str) -> Sweep:
        spec = Spec(**json.loads(text))
        self.begin(f"while loading {spec.module}")
        found = self.callables.get(f"{spec.module}:{spec.name}") or find(spec.module, spec.name)
        framework = spec.framework or framework_of(found.subject, found.module, spec.device)
        if (framework, spec.device) not in self.arrays:
            self.arrays[framework, spec.device] = FRAMEWORKS[framework](spec.device)
        self.sweeps[text] = Sweep(spec, found, framework, self.arrays[framework, spec.device], self.dynamo)
        return self.sweeps[text]


def description(sweep: Sweep) -> dict[str, object]:
    """The fields of `Opened` in src/subject/python/mod.rs."""
    return {
        "framework": sweep.framework,
        "code": sweep.code,
        "versions": sweep.versions,
        "gpu_bytes": sweep.arrays.gpu_bytes,
        "is_differentiated": isinstance(sweep.subject, Gradient),
        "unread_parameters": [name for name in sweep.spec.parameters if name not in sweep.keywords],
    }


def explain(error: BaseException) -> str:
    """The exception, and then the user's part of the traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((OWN_FILES, "<frozen importlib"))]
    cause = f"\nfrom {explain(error.__cause__)}" if error.__cause__ else ""
    return "".join([f"{type(error).__name__}: {error}\n", *traceback.format_list(theirs)]).rstrip() + cause


def guard(inherited: list[int]) -> None:
    """Starts a process that kills this group when standard input closes. A subject that hangs could not do that."""
    if os.fork() == 0:
        try:
            for descriptor in inherited:
                os.close(descriptor)
            while os.read(0, 1):
                pass
        finally:
            os.killpg(0, signal.SIGKILL)


def main() -> None:
    home, project = sys.argv[1:3]
    inherited = [int(word) for word in sys.argv[3:]]
    # A subject that parses arguments as it is imported must find none.
    sys.argv[:] = [home]
    guard(inherited)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    channel = socket.socket(fileno=inherited[0])
    # A child that is only forked must not hold the socket open either.
    os.register_at_fork(after_in_child=lambda: os.dup2(0, inherited[0]))
    faulthandler.enable(channel, all_threads=False)
    never_use_cached_bytecode()
    os.environ.pop(DISABLING_VARIABLE, None)
    if project:
        import_from(project)
    with contextlib.closing(Server(channel, inherited[1], Dynamo(), {}, Watch(home))) as server:
        while server.answer_some():
            pass
