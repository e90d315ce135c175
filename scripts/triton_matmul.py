# mypy: disable-error-code="no-untyped-def, untyped-decorator"
"""A matrix product in Triton, alone and with a bias and a GELU, as subjects for `findings_products.py`."""

from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

TILE = 64


# Each call has other sizes, and Triton would compile again for those that are 1 or a multiple of 16.
@triton.jit(do_not_specialize=["m", "n", "k"])
def product(a, b, c, out, m, n, k, alpha, FUSED: tl.constexpr, TILE: tl.constexpr):
    across = tl.cdiv(n, TILE)
    rows = (tl.program_id(0) // across * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(0) % across * TILE + tl.arange(0, TILE))[None, :]
    sums = tl.zeros([TILE, TILE], tl.float32)
    for start in range(0, k, TILE):
        inner = start + tl.arange(0, TILE)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), other=0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), other=0.0)
        sums = tl.dot(left, right, sums)
    exists = (rows < m) & (columns < n)
    if FUSED:
        x = alpha * sums + tl.load(c + rows * n + columns, exists).to(tl.float32)
        sums = 0.5 * x * libdevice.erfc(-0.7071067811865476 * x)
    tl.store(out + rows * n + columns, sums, exists)


def launch(a: Any, b: Any, c: Any, alpha: float, out: Any) -> None:
    (m, k), n = a.shape, b.shape[1]
    blocks = triton.cdiv(m, TILE) * triton.cdiv(n, TILE)
    product[(blocks,)](a, b, c, out, m, n, k, alpha, c is not None, TILE)


def matmul(a: Any, b: Any, out: Any) -> None:
    launch(a, b, None, 1.0, out)


def bias_gelu(a: Any, b: Any, c: Any, out: Any, alpha: float = 0.5) -> None:
    launch(a, b, c, alpha, out)
