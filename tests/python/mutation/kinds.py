"""Makes each kind of subject from expressions.

`write` gets the expressions by name, writes their files, and gives the keys of each one's entry in a suite.
"""

import subprocess
from pathlib import Path

import numpy as np

from .faults import DTYPES
from .subjects import with_numpy


class Kind:
    takes_arrays = True
    # Whether each sweep must be compiled.
    is_slow = False

    def own_faults(self, sound):
        return {}


class Python(Kind):
    """`maker` names a function of `subjects.py`."""

    def __init__(self, maker, **keys):
        self.maker = maker
        self.keys = keys

    def write(self, folder, row, expressions):
        source = (Path(__file__).parent / "subjects.py").read_text()
        dtype = np.dtype(DTYPES[row.result]).name
        made = "".join(f"{name} = {self.maker}({text!r}, {dtype!r})\n" for name, text in expressions.items())
        (folder / "made.py").write_text(source + made)
        return {name: {"python": f"made.py:{name}", **self.keys} for name in expressions}


class Backward(Python):
    """The expression is the derivative, and `incoming` is the gradient that the backward pass is given."""

    def own_faults(self, sound):
        return {
            "ignores_incoming": f"({sound}) / incoming",
            "ignores_incoming_sign": f"({sound}) * fabs(incoming) / incoming",
            "ignores_incoming_size": f"({sound}) / fabs(incoming)",
        }


class Table(Kind):
    takes_arrays = False

    def write(self, folder, row, expressions):
        dtype = np.dtype(DTYPES[row.format])
        values = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
        operands = [grid.ravel() for grid in np.meshgrid(*[values] * len(row.operands), indexing="ij")]
        for name, text in expressions.items():
            with_numpy(text, np.dtype(DTYPES[row.result]).name)(*operands).tofile(folder / f"{name}.bin")
        return {name: {"table": f"{name}.bin"} for name in expressions}


C_PRELUDE = """
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#ifndef __CUDACC__
#define __device__
inline double noise() { return (random() + 0.5) / 2147483648.0 - 0.5; }
#endif
__device__ inline double where(bool test, double yes, double no) { return test ? yes : no; }
"""


def scalar_functions(expressions):
    parameters = "double a, double b = 0, double c = 0, double next_a = 0, size_t i = 0, size_t n = 0"
    return C_PRELUDE + "".join(
        f"__device__ inline double value_{name}({parameters}) {{ return {text}; }}\n"
        for name, text in expressions.items()
    )


def array_call(row, name, widen):
    """The value of element `i`. `widen` makes a double of an element."""
    operands = [widen.format(f"{operand}[i]") if operand in row.operands else "0" for operand in "abc"]
    return f"value_{name}({', '.join(operands)}, {widen.format('a[(i + 1) % n]')}, i, n)"


class Library(Kind):
    TYPES = """
    struct bf16 {
        uint16_t bits;
        bf16(double value) {
            // The low bit is made sticky, so that rounding to f32 first does no harm.
            float near = value;
            uint32_t wide;
            memcpy(&wide, &near, 4);
            if (near != value) wide = (wide - (fabs(near) > fabs(value))) | 1;
            bits = value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
        }
        operator double() const { uint32_t wide = uint32_t(bits) << 16; float x; memcpy(&x, &wide, 4); return x; }
    };
    using f16 = _Float16;
    using f32 = float;
    using f64 = double;
    """

    def __init__(self, takes_arrays):
        self.takes_arrays = takes_arrays

    def function(self, row, name):
        if self.takes_arrays:
            arrays = "".join(f"const {row.format}* {operand}, " for operand in row.operands)
            loop = f"for (size_t i = 0; i < n; i++) out[i] = {array_call(row, name, '{}')};"
            return f'extern "C" void {name}({arrays}{row.result}* out, size_t n) {{ {loop} }}\n'
        bits = f"uint{8 * np.dtype(DTYPES[row.format]).itemsize}_t"
        parameters = ", ".join(f"{bits} {operand}" for operand in row.operands)
        values = ", ".join(f"__builtin_bit_cast({row.format}, {operand})" for operand in row.operands)
        result = f"__builtin_bit_cast({bits}, {row.format}(value_{name}({values})))"
        return f'extern "C" {bits} {name}({parameters}) {{ return {result}; }}\n'

    def write(self, folder, row, expressions):
        functions = "".join(self.function(row, name) for name in expressions)
        (folder / "made.cpp").write_text(scalar_functions(expressions) + self.TYPES + functions)
        subprocess.run(["c++", "-shared", "-fPIC", "-o", "made.so", "made.cpp"], cwd=folder, check=True)
        return {name: {"lib": f"made.so:{name}{':batch' * self.takes_arrays}"} for name in expressions}


class Expression(Kind):
    """`key` is `cpp` or `cuda`."""

    takes_arrays = False
    is_slow = True

    def __init__(self, key):
        self.key = key

    def call(self, row, name):
        return f"value_{name}({', '.join(f'float({operand})' for operand in row.operands)})"

    def write(self, folder, row, expressions):
        (folder / "made.h").write_text(scalar_functions(expressions))
        return {name: {self.key: self.call(row, name), "include": "made.h"} for name in expressions}


class Packed(Expression):
    """Only the second lane has the fault."""

    def call(self, row, name):
        def lane(half, name):
            return f"__double2half(value_{name}({', '.join(f'float({own}.{half})' for own in row.operands)}))"

        return f"__half2({lane('x', 'sound')}, {lane('y', name)})"

    def write(self, folder, row, expressions):
        entries = super().write(folder, row, {"sound": row.sound, **expressions})
        return {name: entries[name] for name in expressions}


class Launcher(Kind):
    is_slow = True

    def write(self, folder, row, expressions):
        arrays = "".join(f"const T* {operand}, " for operand in row.operands)
        kernels = "".join(
            f"template <class T> __global__ void {name}({arrays}T* out, size_t n) {{"
            f" size_t i = blockIdx.x * 256ull + threadIdx.x;"
            f" if (i < n) out[i] = T({array_call(row, name, 'float({})')}); }}\n"
            for name in expressions
        )
        (folder / "made.cu").write_text(scalar_functions(expressions) + kernels)
        launch = f"<<<(n + 255) / 256, 256, 0, stream>>>({', '.join(row.operands)}, out, n)"
        return {name: {"cuda_launch": name + launch, "include": "made.cu"} for name in expressions}
