"""How each library spells the catalogue's ops, for `findings.py`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve()
# The keys of one entry of a suite.
Entry = dict[str, object]


def named(module: str, ops: str = "", **renamed: str) -> dict[str, str]:
    """The functions of a module. Those of `ops` have the catalogue's names."""
    return {op: f"{module}:{name}" for op, name in ({op: op for op in ops.split()} | renamed).items()}


COMMON = """abs sqrt ceil floor trunc exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh
asinh acosh atanh isnan isinf signbit sign square sinc i0"""
ACTIVATIONS = "silu softplus mish relu relu6 leaky_relu elu selu"
TORCH = {
    **named(
        "torch", f"{COMMON} neg rsqrt erf erfc lgamma sigmoid logit erfinv digamma", rcp="reciprocal", rint="round"
    ),
    **named("torch.nn.functional", f"{ACTIVATIONS} gelu hardsigmoid hardswish logsigmoid softsign"),
    **named("torch.special", "ndtr"),
    **named(str(HERE), gelu_tanh="torch_gelu_tanh"),
}
JAX = {
    **named("jax.numpy", f"{COMMON} cbrt rint", rcp="reciprocal"),
    **named("jax.lax", "neg rsqrt round erf erfc lgamma digamma", erfinv="erf_inv"),
    **named("jax.nn", f"{ACTIVATIONS} sigmoid", gelu_tanh="gelu", logsigmoid="log_sigmoid", softsign="soft_sign"),
    **named("jax.nn", hardsigmoid="hard_sigmoid", hardswish="hard_swish"),
    **named("jax.scipy.special", "logit", tgamma="gamma"),
    **named(str(HERE), gelu="jax_gelu"),
}
TRITON_OPS = "abs sqrt rsqrt ceil floor exp exp2 log log2 sin cos erf sigmoid"
C_OPS = """sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh
atanh erf erfc lgamma tgamma""".split()  # noqa: SIM905
CUDA_OPS = [*C_OPS, "rsqrt", "sinpi", "cospi", "erfinv", "erfcx", "ndtr", "ndtri"]


@dataclass
class Library:
    title: str
    # The key of a suite that names a subject, and that key's value for each op.
    kind: str
    subjects: dict[str, str]
    keys: Entry = field(default_factory=dict)

    def entry(self, op: str) -> Entry:
        return {"op": op, self.kind: self.subjects[op], **self.keys}


def python(title: str, subjects: dict[str, str], framework: str, device: str, layouts: str) -> Library:
    return Library(title, "python", subjects, {"framework": framework, "device": device, "layouts": layouts})


# They have fewer layouts than the default, since each costs many small calls, or a compilation.
LIBRARIES = {
    "cuda": Library("CUDA", "on", dict.fromkeys(CUDA_OPS, "cuda")),
    "fast-math": Library("fast math", "on", dict.fromkeys(CUDA_OPS, "cuda"), {"flag": "--use_fast_math"}),
    "torch-cpu": python("PyTorch, CPU", TORCH, "torch", "cpu", "1021+3,15"),
    "torch-cuda": python("PyTorch, CUDA", TORCH, "torch", "cuda", "1021+3"),
    "triton": python("Triton", named(str(HERE.with_name("triton_ops.py")), TRITON_OPS), "torch", "cuda", "reversed"),
    "jax-cuda": python("JAX, CUDA", JAX, "jax", "cuda", "reversed"),
    "glibc": Library("glibc", "cpp", {op: f"{op}f(a)" for op in C_OPS}),
}


def torch_gelu_tanh(x: Any) -> Any:
    import torch

    return torch.nn.functional.gelu(x, approximate="tanh")


def jax_gelu(x: Any) -> Any:
    import jax

    return jax.nn.gelu(x, approximate=False)
