"""Large sweeps of Python subjects: with a narrow last operand, and judged on the GPU."""

import pytest
from conftest import run, write

gpu = pytest.mark.gpu

NUMPY = """
    import numpy as np
    def add(a, b, out):
        assert (abs(b) <= 1).all()
        with open("calls", "a") as calls: print(len(a), file=calls)
        x, y = a.view("u2"), b.view("u2")
        np.add(a, b, out=out, where=(x != 0x3c21) | (y != 0xbc00))
        out[(x == 0x3c0f) & (y == 0)] = 7
"""


def test_a_narrow_last_operand_takes_one_call_for_each_tile():
    write("f.py", NUMPY)
    found = run("--op add --format f16 --python f.py:add --range a=0x3c08..0x3c27,b=-1..1 --layouts whole", 1)
    rows = [(row["a_bits"], row["b_bits"], row["class"]) for row in found.rows]
    assert rows == [(0x3C0F, 0, "ulp"), (0x3C21, 0xBC00, "unwritten")]
    assert found.only["inputs"] == 32 * 2 * 0x3C01
    # There are three tiles, and the one that looks unwritten is run again.
    with open("calls") as calls:
        assert sorted(map(int, calls)) == [8 * 32768] * 3 + [16 * 32768]


def both_judges(options, code):
    """Gives the run that the GPU judged, which must have found the same as the CPU."""
    on_gpu, on_cpu = (run(f"{options} --judge {judge}", code) for judge in ("gpu", "cpu"))

    def findings(found):
        varying = ("run_id", "seconds", "judge")
        # As text, a NaN equals itself.
        return [repr([row[key] for key in row if key not in varying]) for row in found.sweeps + found.rows]

    assert {sweep["judge"] for sweep in on_gpu.sweeps} == {"card"}
    assert findings(on_gpu) == findings(on_cpu)
    return on_gpu


TORCH = """
    import torch
    def at(a, b, x, y): return (a.view(torch.int16) == x) & (b.view(torch.int16) == y)
    def lone(a, b): return torch.where(at(a, b, 0x3c21, -0x4400), a, a + b)
    def skips(a, b, out): out.copy_(torch.where(at(a, b, 0x3c21, 5), out, a + b))
    def tail(a, b): return a - b if len(a) == 15 else a + b
    def narrow(a, b):
        assert (b.abs() <= 1).all() and (a >= 1.01).all()
        return a - b
    def less(a, b): return (a < b) ^ at(a, b, 0x3c21, 5)
    def fma(a, b, c): return (a.float() * b + c).half()
    def cast(x, out):
        bits = out.view(torch.uint8)
        bits.copy_(torch.where(x == 0.15625, bits, x.to(out.dtype).view(torch.uint8)))
    def spills(a, b, out):
        torch.add(a, b, out=out)
        if len(a) >= 1 << 20: out.as_strided((len(a) + 1,), (1,))[-1] = 0
"""


@gpu
def test_pytorch_is_judged_alike_on_the_gpu():
    write("f.py", TORCH)
    pairs = 'format = "f16"\nrange = "a=0x3b08..0x3d27"'
    entries = [
        ("add", "lone", pairs),
        ("add", "skips", pairs),
        ("add", "tail", pairs),
        ("add", "narrow", 'format = "f16"\nrange = "a=1.01..1.2,b=-1..1"'),
        ("lt", "less", pairs),
        ("fma", "fma", 'format = "f16"\nrange = "a=0x520b,b=0x00e0..0x01f7"\nulp = 0'),
        ("convert", "cast", 'format = "f32"\nto = "e4m3"\nrange = "0.05..0.2"'),
    ]
    write(
        "suite.toml",
        "".join('[[sweep]]\nop = "{}"\npython = "f.py:{}"\ndevice = "cuda"\n{}\n'.format(*own) for own in entries),
    )
    lone, skips, tail, narrow, less, fma, cast = both_judges("--suite suite.toml", 1).sweeps
    assert lone["failing"] == skips["unwritten"] == less["failing"] == cast["unwritten"] == 1
    assert tail["uneven"] > 0 and narrow["failing"] > 0 and fma["failing"] > 0


@gpu
def test_a_write_beyond_a_long_output_is_found_on_the_gpu():
    write("f.py", TORCH)
    sweep = run("--op add --format f16 --python f.py:spills --device cuda --range a=1..4,b=-1..1", 1).only
    assert sweep["judge"] == "card" and sweep["overrun"] > 0


@gpu
def test_jax_is_judged_alike_on_the_gpu():
    write(
        "f.py",
        """
        import jax.numpy as jnp
        def add(a, b): return jnp.where((a == 1.5) & (b == -2), a, a + b)
        def lt(a, b): return (a < b) ^ ((a == 1.5) & (b == -2))
        """,
    )
    entry = '[[sweep]]\nop = ["add", "lt"]\nformat = "f16"\npython = "f.py:{op}"\ndevice = "cuda"\nrange = "a=1..2"'
    write("suite.toml", entry + '\nlayouts = "shuffled"')
    assert [sweep["failing"] for sweep in both_judges("--suite suite.toml", 1).sweeps] == [1, 1]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
def test_a_torch_subject_may_return_the_same_buffer_each_time(device):
    pytest.importorskip("torch")
    write(
        "f.py",
        """
        import torch
        buffers = {}
        def neg(x): return torch.neg(x, out=buffers.setdefault(len(x), torch.empty_like(x)))
        """,
    )
    run(f"--op neg --format f16 --python f.py:neg --device {device} --layouts 1021,ragged", 0)


FORMULAS = """
    import torch
    def bias_gelu(a, b): return torch.nn.functional.gelu(a.float() + b).to(a.dtype)
    def quantised(a, b): return (a.float() / b).nan_to_num().round().clamp(-128, 127).to(torch.int8)
    def gated(a, b): return torch.relu(a) * b
    def scaled(a, b, s): return (a.float() * s + b).to(a.dtype)

    class Deaf(torch.autograd.Function):
        @staticmethod
        def forward(context, a, b):
            context.save_for_backward(b)
            return a * b
        @staticmethod
        def backward(context, incoming): return context.saved_tensors[0].expand_as(incoming), None
    def deaf(a, b): return Deaf.apply(a, b)
"""


@gpu
def test_formulas_gradients_and_two_subjects_are_judged_alike_on_the_gpu():
    write("f.py", FORMULAS)
    usual = "--format f16 --device cuda --layouts whole --range a=0x0000..0x001f"
    both_judges(f"{usual} --define gelu(a+b) --python f.py:bias_gelu --ulp 0", 1)
    both_judges(f"{usual} --define a/b --to i8 --python f.py:quantised", 0)
    both_judges(f"{usual} --define a*s+b --param s=0.5 --python f.py:scaled", 0)
    both_judges(f"{usual},b=finite --define relu(a)*b --grad a --python f.py:gated", 0)
    both_judges(f"{usual} --op add --python f.py:bias_gelu --against python:torch:add", 1)
    # This backward pass ignores its incoming gradient.
    assert run(f"{usual} --define a*b --grad a --python f.py:deaf --judge gpu", 1).only["judge"] == "card"
