"""Makes code under `torch.compile` run compiled on every call of a sweep, or fail.

Dynamo compiles a function again for a new dtype or kind of shape. After a few times it stops, and runs the function
eagerly from then on. A sweep's formats and layouts soon reach that limit, and would then test other code.
"""

from __future__ import annotations

import contextlib
import copy
import os
import sys
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

from ._arrays import Refusal

# How often one sweep may compile a function. Dynamic shapes need about four, and static ones need one for each length.
MOST_COMPILATIONS = 16
# While this is 1, `torch.compile` returns the plain function, and leaves no sign that it was called.
DISABLING_VARIABLE = "TORCHDYNAMO_DISABLE"


def check_not_disabled() -> None:
    if "torch._dynamo" in sys.modules and os.environ.get(DISABLING_VARIABLE) == "1":
        cause = f"{DISABLING_VARIABLE}=1 is set, so any code under torch.compile would run eagerly"
        raise Refusal("failed", f"{cause}; unset it before that code is defined")


class Dynamo:
    """Dynamo's settings are changed only while a request is answered. `close` removes what the sweeps have compiled."""

    def __init__(self) -> None:
        # This is `torch._dynamo`, once the user's code has imported it. An import takes seconds.
        self.module: Any = None
        self.versions_before: dict[int, int] = {}
        self.shapes_before: Any = None
        # Each sweep's limit on the compiled versions of a function.
        self.limits: dict[str, int] = {}
        self.sweep = ""
        self.settings = contextlib.ExitStack()
        self.is_strict = False

    @contextlib.contextmanager
    def answering(self, sweep: str) -> Iterator[None]:
        """Surrounds the calls of one request."""
        self.sweep = sweep
        try:
            with self.settings:
                yield
            check_not_disabled()
        except Exception as error:
            if self.is_strict and isinstance(error, self.module.exc.FailOnRecompileLimitHit):
                cause = f"torch.compile needs over {MOST_COMPILATIONS} versions of a function, and would run it eagerly"
                fix = "allow dynamic shapes, name fewer --layouts or --lengths, or raise Dynamo's recompile_limit"
                raise Refusal("failed", f"{cause}; {fix}") from None
            raise
        finally:
            self.is_strict = False

    def watching(self, subject: Callable[..., Any]) -> Callable[..., Any]:
        """Any call may be the one that imports Dynamo, since a plain function can compile another as it runs."""

        def watched(*operands: Any, **keywords: Any) -> Any:
            if not self.is_strict and "torch._dynamo" in sys.modules:
                self.forbid_eager()
            return subject(*operands, **keywords)

        return watched

    def forbid_eager(self) -> None:
        dynamo = sys.modules["torch._dynamo"]
        if not hasattr(dynamo.eval_frame, "set_code_exec_strategy"):
            if dynamo.convert_frame.input_codes.seen:
                raise Refusal("failed", "torch.compile is in use, and could fall back to eager unseen; upgrade PyTorch")
            return
        if self.module is None:
            self.module = dynamo
            self.begin()
        if self.sweep not in self.limits:
            allowed = max(MOST_COMPILATIONS, dynamo.config.recompile_limit)
            self.limits[self.sweep] = max(map(self.versions_of, self.functions()), default=0) + allowed
        strict = dynamo.config.patch(
            recompile_limit=self.limits[self.sweep],
            accumulated_recompile_limit=sys.maxsize,
            fail_on_recompile_limit_hit=True,
            suppress_errors=False,
            disable=False,
        )
        self.settings.enter_context(strict)
        if dynamo.eval_frame._stance.stance != "default":
            self.settings.enter_context(dynamo.set_stance("default"))
        self.is_strict = True

    def begin(self) -> None:
        """Notes Dynamo's state, and has it try again on the functions that it has given up."""
        types = self.module.types
        default = types.FrameExecStrategy(types.FrameAction.DEFAULT, types.FrameAction.DEFAULT)
        for code in self.functions():
            self.versions_before[id(code)] = self.versions_of(code)
            self.module.eval_frame.set_code_exec_strategy(code, default)
        self.shapes_before = copy.deepcopy(self.module.pgo.get_code_state())

    def functions(self) -> list[CodeType]:
        """The code of every function that Dynamo has met."""
        return [code for weak in self.module.convert_frame.input_codes.seen if (code := weak())]

    def versions_of(self, code: CodeType) -> int:
        return len(self.module.eval_frame._debug_get_cache_entry_list(code))

    def close(self) -> None:
        """The sweeps' versions would use up the caller's own limit, and their shapes would make its code dynamic."""
        if self.module is None:
            return
        for code in self.functions():
            if self.versions_of(code) > self.versions_before.get(id(code), 0):
                self.module.eval_frame.reset_code(code)
        shapes = self.module.pgo.get_code_state()
        shapes.clear()
        shapes.update(self.shapes_before)
