# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""Triton's one-operand math as subjects: `--python scripts/triton_ops.py:exp --device cuda`."""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def kernel(a, out, n, OP: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    # Triton's math takes no 16-bit floats. The store rounds to nearest.
    tl.store(out + at, OP(tl.load(a + at, mask=at < n).to(tl.float32)), mask=at < n)


def __getattr__(name: str) -> Callable[[Any, Any], None]:
    op = getattr(tl, name)

    def launch(a: Any, out: Any) -> None:
        kernel[(triton.cdiv(len(a), BLOCK),)](a, out, len(a), op, BLOCK)

    return launch
