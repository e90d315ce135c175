"""`--grad` on Python subjects. On the CPU these run where the framework is installed; `-m gpu` runs the rest."""

import importlib

import numpy as np
import pytest
from conftest import ROOT, replay_command, run, write
from test_frameworks import DEVICES, gpu, needs

import ulpsweep
from ulpsweep._arrays import FRAMEWORKS
from ulpsweep._gradient import Gradient

SUBJECTS = {
    "torch": """
        import torch
        def product(a, b): return a * a * b
        def relu(x): return torch.relu(x)
        class Wrong(torch.autograd.Function):
            forward = staticmethod(lambda context, x: (context.save_for_backward(x), torch.relu(x))[1])
            backward = staticmethod(lambda context, incoming: incoming * (context.saved_tensors[0] > 1))
        def wrong(x): return Wrong.apply(x)
        def detached(x): return torch.relu(x).detach()
        def slope(x, out): out.copy_(x > 0)
        """,
    "jax": """
        import jax
        def product(a, b): return a * a * b
        def relu(x): return jax.numpy.maximum(x, 0)
        wrong = jax.custom_vjp(relu)
        wrong.defvjp(lambda x: (relu(x), x), lambda x, incoming: (incoming * (x > 1),))
        """,
}


def test_a_numpy_subject_is_the_derivative():
    options = {"grad": "a", "layouts": "whole"}
    ulpsweep.verify(lambda x: np.sign(x), "abs", "f16", **options).assert_ok()
    assert not ulpsweep.verify(lambda x: np.abs(x), "abs", "f16", **options).ok


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("framework", SUBJECTS)
def test_a_framework_differentiates_its_own_subject(framework, device):
    needs(framework, device)
    write("f.py", SUBJECTS[framework])
    entries = [
        ("product", 'define = "a^2 * b"\ngrad = "a"\nrange = "a=1..1.01,b=-8..8"'),
        ("product", 'define = "a^2 * b"\ngrad = "b"\nrange = "a=1..1.01,b=-8..8"'),
        ("relu", 'op = "relu"\ngrad = "a"'),
        ("wrong", 'op = "relu"'),
        ("wrong", 'op = "relu"\ngrad = "a"'),
    ]
    entry = f'[[sweep]]\nformat = "f16"\nlayouts = "1021"\ndevice = "{device}"\n' + 'python = "f.py:{}"\n{}\n'
    write("suite.toml", "".join(entry.format(*parts) for parts in entries))
    assert [sweep["failing"] for sweep in run("--suite suite.toml", 1).sweeps] == [0, 0, 0, 0, 0x3C00]


def test_a_torch_subject_without_a_graph_is_refused_unless_it_writes_to_out():
    needs("torch")
    write("f.py", SUBJECTS["torch"])
    options = "--op relu --grad a --format f16 --layouts whole --python f.py"
    assert "cannot differentiate" in run(f"{options}:detached", 3).only["reason"]
    run(f"{options}:slope", 0)


# What a backward pass uses in place of its incoming gradient `g`.
MISUSES = {
    "nothing": lambda xp, g: xp.ones_like(g),
    "magnitude": lambda xp, g: abs(g),
    "negated magnitude": lambda xp, g: -abs(g),
    "positive part": lambda xp, g: g * (g > 0),
    "sign": lambda xp, g: xp.sign(g),
    "clipped": lambda xp, g: xp.clip(g, -1, 1),
    "clipped at 2": lambda xp, g: xp.clip(g, -2, 2),
    "clipped at 5": lambda xp, g: xp.clip(g, -5, 5),
    "zero if large": lambda xp, g: xp.where(abs(g) > 2, 0, g),
    "offset": lambda xp, g: g + 1,
    "first": lambda xp, g: g[0] * xp.ones_like(g),
    "previous": lambda xp, g: xp.roll(g, 1),
    "next": lambda xp, g: xp.roll(g, -1),
}
# Overflow or underflow could do as these do, so only ordinary inputs show them.
MISUSES_OF_A_SIZE = {
    "NaN if large": lambda xp, g: xp.where(abs(g) > 2, xp.nan, g),
    "squared if large": lambda xp, g: xp.where(abs(g) > 2, g * abs(g), g),
    "truncated": lambda xp, g: xp.trunc(g),
    "at least 1": lambda xp, g: xp.where(abs(g) < 1, xp.sign(g), g),
}


def square(framework, use):
    """`x * x`, whose backward pass takes `use(xp, g)` for its incoming gradient."""
    if framework == "jax":
        jax = importlib.import_module("jax")
        function = jax.custom_vjp(lambda x: x * x)
        function.defvjp(lambda x: (x * x, x), lambda x, g: (use(jax.numpy, g) * (2 * x),))
        return function
    torch = importlib.import_module("torch")

    class Square(torch.autograd.Function):
        forward = staticmethod(lambda context, x: (context.save_for_backward(x), x * x)[1])
        backward = staticmethod(lambda context, g: use(torch, g) * (2 * context.saved_tensors[0]))

    return Square.apply


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("framework", SUBJECTS)
@pytest.mark.parametrize("misuse", [None, *MISUSES])
def test_each_input_shows_a_backward_pass_that_misuses_its_incoming_gradient(misuse, framework, device):
    needs(framework, device)
    subject = square(framework, MISUSES.get(misuse, lambda xp, g: g))
    options = {"define": "x * x", "grad": "a", "device": device, "framework": framework, "layouts": "whole"}
    for limits in "1.5..1.5", "-8..-0.125":
        for sweep in ulpsweep.verify(subject, range=limits, **options).summary.to_pylist():
            assert (sweep["status"], sweep["failing"]) == (("fail", sweep["inputs"]) if misuse else ("pass", 0))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("framework", SUBJECTS)
def test_ordinary_inputs_show_a_misuse_of_one_size_and_a_leak_from_a_neighbour(framework, device):
    needs(framework, device)
    options = {"define": "x * x", "grad": "a", "device": device, "framework": framework, "layouts": "whole"}

    def sweeps(use):
        return ulpsweep.verify(square(framework, use), range="-4..-0.125", **options).summary.to_pylist()

    for name, use in MISUSES_OF_A_SIZE.items():
        assert all(sweep["failing"] == sweep["inputs"] > 0 for sweep in sweeps(use)), name
    assert [sweep["status"] for sweep in sweeps(lambda xp, g: 0.96875 * g + 0.03125 * xp.roll(g, 1))] == ["fail"] * 2
    assert [sweep["status"] for sweep in sweeps(lambda xp, g: 0.96875 * g + 0.03125 * g)] == ["pass"] * 2


def test_a_backward_pass_that_ignores_its_incoming_gradient_is_explained_and_replays():
    needs("torch")
    source = """
        import torch
        class Tanh(torch.autograd.Function):
            forward = staticmethod(lambda context, x: (context.save_for_backward(x), torch.tanh(x))[1])
            backward = staticmethod(lambda context, g: (context.saved_tensors[0].double().cosh() ** -2).to(g.dtype))
        def ignores_gradient(x): return Tanh.apply(x)
    """
    write("f.py", source)
    found = run("--op tanh --grad a --format f16 --range 1..1.01 --python f.py:ignores_gradient", 1)
    assert found.only["failing"] == found.only["inputs"] and "not proportional to its incoming" in found.stderr
    row = found.rows[0]
    assert f"{row['got_bits']:#06x}" in replay_command(found.only, hex(row["a_bits"]), 1).stdout


# Their 16-bit intermediate values overflow, underflow and cancel.
COMPOSITES = {
    "swish": lambda xp, x: x / (1 + xp.exp(-x)),
    "gelu": lambda xp, x: 0.5 * x * (1 + xp.tanh(0.797 * (x + 0.0447 * x * x * x))),
    "underflows": lambda xp, x: xp.sin(x * 1024) * 2**-12 * 2**-12,
    "overflows": lambda xp, x: xp.tanh(x / 512) * 30000,
    "cancels": lambda xp, x: xp.exp(x) * xp.exp(-x),
    "cancels to zero": lambda xp, x: xp.exp(x) / (1 + xp.exp(x)),
    "cancels and underflows": lambda xp, x: x / xp.sqrt(x * x + 1),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("framework", SUBJECTS)
@pytest.mark.parametrize("name", COMPOSITES)
def test_a_sound_backward_pass_gives_just_what_it_gives_for_ones(name, framework, device):
    needs(framework, device)
    arrays = FRAMEWORKS[framework](device)
    xp = arrays.xp

    def subject(x):
        return COMPOSITES[name](xp, x)

    def for_ones(x):
        if framework == "jax":
            return importlib.import_module("jax").vjp(subject, x)[1](xp.ones_like(x))[0]
        return xp.autograd.grad(subject(x.requires_grad_()), x, xp.ones_like(x))[0]

    # No reference is needed, so this leaves out the program, which would spend its time on the composites' errors.
    for dtype in "float16", "bfloat16":
        checked, plain = np.empty((2, 1 << 16), "u2")
        with arrays.scope():
            for function, bits in (Gradient(arrays, subject, 0), checked), (for_ones, plain):
                inputs = arrays.operand(arrays.upload(np.arange(1 << 16, dtype="u2")), 0, arrays.dtype(dtype))
                arrays.download(function(inputs), bits)
        assert plain.any() and np.array_equal(checked, plain)


@pytest.mark.parametrize("device", DEVICES)
def test_a_backward_pass_may_overwrite_its_operands_and_its_incoming_gradient(device):
    needs("torch", device)
    import torch

    class Product(torch.autograd.Function):
        forward = staticmethod(lambda context, a, b: (context.save_for_backward(b), a * b)[1])
        backward = staticmethod(lambda context, g: (context.saved_tensors[0].mul_(g), g.zero_()))

    options = {"grad": "a", "range": "a=1..1.01,b=-8..8", "layouts": "1021+3,strided", "ulp": 0}
    with torch.inference_mode():
        ulpsweep.verify(Product.apply, "mul", "f16", device, framework="torch", isolate=False, **options).assert_ok()
    ulpsweep.verify(Product.apply, "mul", "f16", device, framework="torch", **options).assert_ok()


@gpu
@pytest.mark.parametrize("op", ["swiglu", "geglu"])
def test_triton_gated_units_are_judged_on_every_pair(op):
    """The kernels cancel in their negative tails, so only an absolute tolerance passes them, and only at a small b."""
    keys = f'[[sweep]]\nop = "{op}"\nformat = "bf16"\npython = "{ROOT}/scripts/triton_glu.py:{op}"\ndevice = "cuda"\n'
    passes = ["", 'grad = "a"\n', 'grad = "b"\n']
    ranges = ["", 'range = "a=-64..64,b=-8..8"\natol = 1e-4\nzero = "any"\n']
    write("suite.toml", "".join(f'{keys}layouts = "1021"\n{grad}{limits}' for limits in ranges for grad in passes))
    sweeps = run("--suite suite.toml", 1).sweeps
    found = [(sweep["inputs"] + sweep["unconstrained"], sweep["undecided"], sweep["status"]) for sweep in sweeps[:3]]
    assert found == [(2**32, 0, "fail")] * 3
    assert [sweep["failing"] for sweep in sweeps[3:]] == [0] * 3


@gpu
def test_one_wrong_pair_is_found_in_a_call_of_many_blocks():
    write(
        "f.py",
        """
        import torch
        kept = {}
        def scaled(a, b):
            out = kept.setdefault(len(a), torch.empty_like(a))
            planted = (a.view(torch.int16) == 0x3c13) & (b.view(torch.int16) == 0x4001)
            return out.copy_(torch.where(planted, a, a.float() * b.float() * 2))
        """,
    )
    rows = run("--define '2 * a * b' --format f16 --python f.py:scaled --device cuda --layouts 1021 --ulp 0", 1).rows
    assert [(row["a_bits"], row["b_bits"]) for row in rows] == [(0x3C13, 0x4001)]
