"""The sound subjects. A new kind of sweep joins the mutation test with one row here."""

from dataclasses import dataclass, field

import pytest

from .kinds import Backward, Expression, Kind, Launcher, Library, Packed, Python, Table


@dataclass
class Row:
    name: str
    kind: Kind
    format: str
    # The keys of its entry in a suite, beside its subject, its format and its range.
    keys: dict
    sound: str
    # The least and the greatest value of each operand that is limited. Both must be values of the format. An operand
    # that is not limited takes all that it takes by default.
    spans: dict = field(default_factory=dict)
    # The mutants that are right, or that its result cannot express.
    harmless: tuple = ()
    # Whether a NaN can be waived, so that there is advice for a nearly sound subject.
    gets_advice: bool = True
    # Whether a slightly inexact subject is tried too, whose advice is a tolerance. That runs each mutant once more.
    gets_tolerance: bool = False
    # An absolute tolerance that is far below its results.
    atol: float = 1e-6
    # Whether its range is too large to be swept whole, although every operand is limited.
    is_directed: bool = False

    @property
    def operands(self):
        return "abcd"[: max(place + 1 for place, name in enumerate("abcd") if name in self.spans or self.names(name))]

    def format_of(self, operand):
        listed = dict(own.split(":") for own in self.keys.get("operands", "").split(",") if ":" in own)
        return listed.get(operand, self.format)

    def names(self, operand):
        return operand in "".join(letter if letter.isalpha() else " " for letter in self.sound).split()

    @property
    def is_slow(self):
        """Such a row gets all the options at once, and not each alone."""
        is_open = self.format in ("f16", "bf16", "f32") and len(self.spans) < len(self.operands)
        return self.kind.is_slow or is_open or self.is_directed

    @property
    def is_cast(self):
        return self.keys.get("op") == "convert"

    @property
    def is_stochastic(self):
        return self.keys.get("rounding") == "stochastic"

    @property
    def has_steps(self):
        """Whether a compute type applies to it."""
        return not self.is_cast and not self.keys.keys() & {"module", "grad", "against"}

    @property
    def varying(self):
        return [name for name in self.operands if len(set(self.spans.get(name, (0, 1)))) == 2]

    @property
    def result(self):
        return self.keys.get("to", "bool" if self.keys.get("op") == "ne" else self.format)


def span(**spans):
    return {operand: ends if isinstance(ends, tuple) else (ends, ends) for operand, ends in spans.items()}


def convert(format, to, low, high, **more):
    keys = {"op": "convert", "to": to}
    return Row(f"{format} to {to}", NUMPY, format, keys, "a", span(a=(low, high)), **more)


FEW_LAYOUTS = "15,shuffled"
BATCH = Library(takes_arrays=True)
SCALAR = Library(takes_arrays=False)
# The default layouts take thousands of calls, so only one row of Python has them.
NUMPY = Python("with_numpy", framework="numpy", layouts=FEW_LAYOUTS)
SQRT = {"op": "sqrt"}
HYPOT = "sqrt(a * a + b * b)"
FMA = {"op": "fma"}
ALONG_ROWS = {"module": "rows", "lengths": "3,17"}
PRODUCT = {"module": "products", "lengths": "3"}
NO_NAN = {"harmless": ("nan_in_a_box",), "gets_advice": False}

ON_THE_CPU = [
    # Each arity, in each format that has ops. A limit on the last operand leaves the others' directed set as it is.
    Row("f16", Table(), "f16", SQRT, "sqrt(a)", span(a=(2, 4)), gets_tolerance=True),
    Row("e5m2", Table(), "e5m2", {"op": "neg"}, "-a"),
    Row("bf16", BATCH, "bf16", SQRT, "sqrt(a)", span(a=(0.25, 16))),
    Row("f32", SCALAR, "f32", SQRT, "sqrt(a)", span(a=(2, 2.000244140625)), gets_tolerance=True),
    Row("f16 pairs", BATCH, "f16", {"op": "hypot"}, HYPOT, span(a=(2, 2.03125), b=(2, 2.25))),
    Row("e4m3 pairs", Table(), "e4m3", {"op": "div"}, "a / b", span(a=(0.5, 8), b=(0.5, 8))),
    Row("e4m3fnuz", NUMPY, "e4m3fnuz", SQRT, "sqrt(a)", span(a=(0.25, 64))),
    Row("e5m2fnuz", NUMPY, "e5m2fnuz", SQRT, "sqrt(a)", span(a=(0.25, 64))),
    Row("f32 pairs", SCALAR, "f32", {"op": "mul"}, "a * b", span(a=3)),
    Row("f32 pairs, narrow", SCALAR, "f32", {"op": "mul"}, "a * b", span(a=3, b=(1.5, 1.5009765625))),
    Row("f16 triples", SCALAR, "f16", FMA, "a * b + c", span(c=3)),
    Row("bf16 triples", SCALAR, "bf16", {"define": "a * b * c"}, "a * b * c", span(c=3)),
    Row("f32 triples", SCALAR, "f32", {"define": "a * b * c"}, "a * b * c", span(c=3)),
    Row("e4m3 triples", NUMPY, "e4m3", FMA, "a * b + c", span(a=(1, 4), b=(1, 4), c=3)),
    # Results far below 1, which an ordinary absolute tolerance would not check.
    Row("small results", Table(), "bf16", {"op": "exp"}, "exp(a)", span(a=(-80, -12)), gets_tolerance=True, atol=1e-40),
    # The other kinds of sweep.
    Row("predicate", NUMPY, "e4m3", {"op": "ne"}, "1.0 * (a != b)", span(a=(0.5, 8), b=3),
        harmless=("nan_in_a_box", "too_great", "wrong_sign"), gets_advice=False),
    Row("scaled cast", NUMPY, "bf16", {"define": "a * b", "to": "e4m3"}, "a * b", span(a=(1, 4), b=3)),
    Row("parameter", NUMPY, "bf16", {"define": "root = sqrt(x); k * root", "param": "k=3"}, "3 * sqrt(a)",
        span(a=(0.25, 16))),
    Row("compute type", BATCH, "bf16", {"define": "0.9 * a - 0.1 * b", "compute_type": "f32"}, "0.9 * a - 0.1 * b",
        span(a=(1, 1.5), b=(2, 16))),
    Row("mixed operands", NUMPY, "f16", {"define": "a * b", "operands": "a:i8,b"}, "a * b",
        span(a=(2, 100), b=(2, 2.03125))),
    Row("four operands", NUMPY, "bf16", {"define": "a * b + c * d", "operands": "a,b:f32,c:e4m3,d"}, "a * b + c * d",
        span(a=(2, 2.25), b=3, c=(2, 8), d=(0.125, 0.1875))),
    Row("mixed, directed", NUMPY, "bf16", {"define": "a * b", "operands": "a:f32,b"}, "a * b",
        span(a=(2, 2.25), b=3), is_directed=True),
    Row("integer result", NUMPY, "bf16", {"define": "a * b", "to": "i8"}, "a * b", span(a=(8, 32), b=3), **NO_NAN),
    Row("several results", Python("second_of_two", framework="numpy", layouts=FEW_LAYOUTS), "bf16",
        {"define": "a + b, a * b", "results": "sum:f32,product"}, "a * b", span(a=(2, 2.5), b=(2, 2.5))),
    # A step of the result is 1/64, so rounding this to nearest rounds the product stochastically.
    Row("stochastic", BATCH, "bf16", {"op": "mul", "rounding": "stochastic", "layouts": FEW_LAYOUTS},
        "a * b + noise() / 64", span(a=(2, 2.25), b=(1.25, 1.3125)), gets_advice=False),
    Row("against", SCALAR, "bf16", {"op": "sqrt", "against": "cpu"}, "sqrt(a)", span(a=(0.25, 16))),
    Row("gradient", BATCH, "bf16", {"op": "log", "grad": "a"}, "1 / a", span(a=(0.25, 16))),
    Row("gradient at subnormals", Table(), "f16", {"define": "x * log(x)", "grad": "a"}, "log(a) + 1",
        span(a=(2**-22, 2**-15)), harmless=("nan_in_a_box",), gets_advice=False),
    Row("quantiser", Python("mx_quantiser", framework="numpy"), "bf16",
        {"module": "quantise", "op": "mx_floor", "to": "e4m3"}, "b", span(a=(3, 3.5), b=(0.25, 3)),
        harmless=("ignores_a", "neighbours_operand", "lost_tail"), gets_advice=False),
    Row("norm", Python("along_rows", framework="numpy"), "bf16", {**ALONG_ROWS, "op": "rms_norm"},
        "a / sqrt(mean(a * a) + 1e-5)", span(a=(2, 4)), gets_advice=False),
    Row("weighted sum", Python("summed_along_rows", framework="numpy"), "f16",
        {**ALONG_ROWS, "define": "sum(a * b)", "per_column": "b"}, "a * b", span(a=(2, 2.25), b=(0.5, 2)),
        gets_advice=False),
    Row("matmul", Python("as_product", framework="numpy"), "f16", {**PRODUCT, "op": "matmul"}, "a * b",
        span(a=(2, 4), b=(0.5, 2)), gets_advice=False, is_directed=True),
    Row("product with a bias", Python("as_product", framework="numpy"), "bf16",
        {**PRODUCT, "define": "dot(a, b) + c", "per_column": "c"}, "a * b + c / n",
        span(a=(2, 2.25), b=(0.5, 2), c=(2, 4)), gets_advice=False, is_directed=True),
    Row("attention", Python("as_attention", framework="numpy"), "f16",
        {"module": "attention", "op": "attention", "operands": "a,b,c", "param": "dim=4", "lengths": "3,17"}, "a * b",
        span(a=(2, 4), b=(0.5, 2)), gets_advice=False, is_directed=True),
    Row("quantiser with f32 scales", Python("absmax_quantiser", framework="numpy"), "bf16",
        {"module": "quantise", "op": "absmax", "to": "e4m3", "block": 24}, "b", span(a=(3, 3.25), b=(1, 3)),
        harmless=("ignores_a", "neighbours_operand", "lost_tail"), gets_advice=False),
    Row("f64 to f16", BATCH, "f64", {"op": "convert", "to": "f16"}, "a", span(a=(1, 1.125)), gets_tolerance=True),
    Row("f64 to f16, narrow", BATCH, "f64", {"op": "convert", "to": "f16"}, "a", span(a=(1.5005, 1.5006)),
        harmless=("neighbours_operand",)),
    convert("bf16", "e2m1", 2, 6, **NO_NAN),
    convert("bf16", "e2m3", 2, 6, **NO_NAN),
    convert("bf16", "e3m2", 2, 6, **NO_NAN),
    convert("e8m0", "f32", 2**-8, 2**8),
    convert("i16", "f16", 100, 400),
    convert("bf16", "i32", 100, 400, **NO_NAN),
    # The other kinds of subject.
    Row("C++", Expression("cpp"), "bf16", SQRT, "sqrt(a)", span(a=(0.25, 16))),
    Row("PyTorch", Python("with_torch", framework="torch"), "bf16", SQRT, "sqrt(a)", span(a=(2, 4))),
    Row("JAX", Python("with_jax", framework="jax"), "bf16", SQRT, "sqrt(a)", span(a=(2, 4))),
    Row("PyTorch's backward", Backward("torch_backward", framework="torch"), "bf16", {"op": "log", "grad": "a"},
        "1 / a", span(a=(2, 4))),
    Row("JAX's backward", Backward("jax_backward", framework="jax"), "bf16", {"op": "log", "grad": "a"},
        "1 / a", span(a=(2, 4))),
]  # fmt: skip

ON_A_GPU = [
    Row("CUDA pairs", Expression("cuda"), "f16", {"op": "mul"}, "a * b"),
    Row("CUDA triples", Expression("cuda"), "f16", FMA, "a * b + c"),
    Row("CUDA f32, narrow", Expression("cuda"), "f32", {"op": "mul", "judge": "gpu"}, "a * b",
        span(a=(1.5, 1.5009765625), b=(3, 3.015625))),
    Row("CUDA packed", Packed("cuda_packed"), "f16", SQRT, "sqrt(a)", span(a=(0.25, 16))),
    Row("launcher", Launcher(), "bf16", {"op": "hypot"}, HYPOT, span(a=(2, 4), b=(2, 4))),
    Row("PyTorch's backward on a GPU", Backward("torch_backward", framework="torch", device="cuda"), "bf16",
        {"op": "log", "grad": "a"}, "1 / a", span(a=(2, 4))),
]  # fmt: skip

ROWS = [pytest.param(row, id=row.name) for row in ON_THE_CPU]
ROWS += [pytest.param(row, id=row.name, marks=pytest.mark.gpu) for row in ON_A_GPU]
