"""The formulas that `benchmark.py` times. Each has a subject in CUDA that works in f32, and the same in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.functional import gelu, silu, softplus


@dataclass
class Formula:
    text: str
    format: str
    # Its operands are the floats `x`, `y` and `z`.
    in_cuda: str
    # The script has no time for a subject that is wrong on purpose.
    in_torch: Callable[..., Any] | None = None
    options: dict[str, object] = field(default_factory=dict)
    remark: str = ""

    def name(self) -> str:
        return f"{self.format} `{self.text}`{self.remark}"

    def arity(self) -> int:
        words = "".join(letter if letter.isalpha() else " " for letter in self.text).split()
        return max(1 + place for place, name in enumerate("abc") if name in words)

    def entry(self) -> dict[str, object]:
        parameters = ", ".join(f"float {name}" for name in "xyz"[: self.arity()])
        subject = f"[]({parameters}) {{ return {self.in_cuda}; }}({', '.join('abc'[: self.arity()])})"
        return {"define": self.text, "format": self.format, "cuda": subject, **self.options}


BIAS_GELU = "(x + y) * normcdff(x + y)"
SWIGLU = "x / (1 + expf(-x)) * y"
FORMULAS = [
    Formula("gelu(a + b)", "bf16", BIAS_GELU, lambda a, b: gelu(a + b)),
    Formula("gelu(a + b)", "f16", BIAS_GELU, lambda a, b: gelu(a + b)),
    Formula("tanh(a * b)", "bf16", "tanhf(x * y)", lambda a, b: torch.tanh(a * b)),
    Formula("b * tanh(a / b)", "bf16", "y * tanhf(x / y)", lambda a, b: b * torch.tanh(a / b)),
    Formula("a + c * (b - a)", "f16", "x + z * (y - x)", lambda a, b, c: a + c * (b - a)),
    Formula("a / b", "f16", "x / y", torch.div, {"to": "e4m3", "saturate": True}, " to e4m3"),
    Formula("1 - tanh(a * b)^2", "bf16", "1 - tanhf(x * y) * tanhf(x * y)", lambda a, b: 1 - torch.tanh(a * b) ** 2),
    Formula(
        "softplus(a - b) * sigmoid(a * b) + sqrt(a^2 + b^2) / 3",
        "f16",
        "(fmaxf(x - y, 0) + log1pf(expf(-fabsf(x - y)))) / (1 + expf(-x * y)) + hypotf(x, y) / 3",
        lambda a, b: softplus(a - b) * torch.sigmoid(a * b) + torch.sqrt(a**2 + b**2) / 3,
    ),
    Formula("a * sigmoid(1.702 * a)", "f32", "x / (1 + expf(-1.702f * x))", lambda a: a * torch.sigmoid(1.702 * a)),
    Formula("silu(a) * b", "f32", SWIGLU, lambda a, b: silu(a) * b),
    Formula("gelu(a + b)", "f32", BIAS_GELU, lambda a, b: gelu(a + b)),
    Formula(
        "gelu(a + b)",
        "bf16",
        "normcdff(x + y) + (x + y) * expf(-(x + y) * (x + y) / 2) * 0.39894228f",
        options={"grad": "a"},
        remark=", its gradient",
    ),
    Formula("gelu(a + b)", "f16", "(x + y) / (1 + expf(-1.702f * (x + y)))", remark=", given `quick_gelu`"),
    Formula("gelu(a + b)", "bf16", "x - y", remark=", given `a - b`"),
    Formula("a * sigmoid(1.702 * a)", "f32", "x / (1 + expf(-x))", remark=", given `silu`"),
    Formula("silu(a) * b", "f32", "x * y", remark=", given `a * b`"),
]
