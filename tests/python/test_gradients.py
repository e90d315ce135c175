"""`--grad` on Python subjects. On the CPU these run where the framework is installed; `-m gpu` runs the rest."""

import pytest
from conftest import ROOT, run, write
from test_frameworks import DEVICES, gpu, needs

import ulpsweep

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
    import numpy as np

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


@gpu
@pytest.mark.parametrize("op", ["swiglu", "geglu"])
def test_triton_gated_units_are_judged_on_every_pair(op):
    """The kernels cancel in their negative tails, so only an absolute tolerance passes them, and only at a small b."""
    keys = f'[[sweep]]\nop = "{op}"\nformat = "bf16"\npython = "{ROOT}/scripts/triton_glu.py:{op}"\ndevice = "cuda"\n'
    passes = ["", 'grad = "a"\n', 'grad = "b"\n']
    ranges = ["", 'range = "a=-64..64,b=-8..8"\natol = 1e-4\nzero = "any"\n']
    write("suite.toml", "".join(f'{keys}layouts = "1021"\n{grad}{limits}' for limits in ranges for grad in passes))
    sweeps = run("--suite suite.toml", 1).sweeps
    assert [(sweep["inputs"], sweep["undecided"], sweep["status"]) for sweep in sweeps[:3]] == [(2**32, 0, "fail")] * 3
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
