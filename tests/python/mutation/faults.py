"""Derives wrong subjects from a sound one.

A subject is an expression that is valid in both C++ and Python. Its values are doubles, and it may use:

- the operands `a`, `b` and `c`, in Python `d` too, and `where(test, yes, no)`, `NAN`, `exp`, `log`, `sqrt` and `fabs`;
- in a subject that takes arrays, the index `i`, the length `n`, and `next_a`, which is the next element of `a`;
- in compiled code on the host, `noise()`, which is a fresh random number between -1/2 and 1/2.
"""

import random
import re

import ml_dtypes
import numpy as np

DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
    "i8": np.int8,
    "i16": np.int16,
    "u16": np.uint16,
    "i32": np.int32,
    "u32": np.uint32,
    "bool": np.bool_,
}

# An operand that has no span in its row is wrong somewhere among these magnitudes, with either sign.
ORDINARY = (1 / 16, 16)
# A box spans this ratio in each operand, or a tenth of the operand's span if that is less.
BOX_RATIO = 1.25


def step(format):
    """The greatest distance between neighbouring values, as a share of the lesser."""
    return 0.0 if format[0] in "iu" or format == "bool" else float(ml_dtypes.finfo(DTYPES[format]).eps)


def rounded(value, format):
    return float(np.array(value).astype(DTYPES[format]))


def box(row, seeded):
    """A test that holds in a random small box of the row's inputs. The box has at least one value of each operand."""
    tests = []
    for operand in row.operands:
        low, high = row.spans.get(operand, ORDINARY)
        sign = 1 if operand in row.spans else seeded.choice([1, -1])
        ratio = min(BOX_RATIO, (high / low) ** 0.1)
        # The ends of a span are left to `known_fault`.
        start = rounded(low * (high / low) ** seeded.uniform(0.15, 0.75), row.format_of(operand))
        tests.append(f"({sign} * {operand} >= {start!r}) & ({sign} * {operand} <= {start * ratio!r})")
    return " & ".join(tests)


def with_operand(expression, operand, replacement):
    return re.sub(rf"\b{operand}\b", replacement, expression)


def too_great(row):
    """A subject that is 5% too great, or four steps in a format so coarse that 5% would be within the tolerance."""
    return f"{1 + max(0.05, 4 * step(row.result))!r} * ({row.sound})"


def mutants(row):
    """The wrong subjects, by name."""
    seeded = random.Random(row.name)
    sound = row.sound
    found = {
        "nan_in_a_box": f"where({box(row, seeded)}, NAN, {sound})",
        "zero_in_a_box": f"where({box(row, seeded)}, 0.0, {sound})",
        "too_great": too_great(row),
        "wrong_sign": f"-({sound})",
    }
    for operand in row.operands:
        found[f"ignores_{operand}"] = with_operand(sound, operand, f"(0 * {operand} + 1)")
    if row.kind.takes_arrays:
        found["neighbours_operand"] = with_operand(sound, "a", "next_a")
        found["lost_tail"] = f"where(i < n - n % 8, {sound}, 0.0)"
    if row.is_cast and row.gets_tolerance:
        # This moves most inputs that lie just above a tie below it, but no result by more than one step.
        found["rounds_low"] = f"{1 - step(row.result) / 4!r} * ({sound})"
    if row.is_stochastic:
        found["rounds_to_nearest"] = sound.replace("noise()", "0.0")
        found["truncates"] = sound.replace("noise()", "-0.499")
        found["few_random_bits"] = sound.replace("noise()", "(floor(4 * noise()) + 0.5) / 4")
        found["ties_to_even"] = f"floor(128 * ({sound.replace('noise()', '(noise() + 0.5) / 2')})) / 128"
        found["nearest_in_a_box"] = f"where({box(row, seeded)}, {found['rounds_to_nearest']}, {sound})"
    found |= row.kind.own_faults(sound)
    return {name: wrong for name, wrong in found.items() if name not in row.harmless}


def known_fault(row, expression, result="NAN"):
    """The subject with this result at both ends of its last varying operand, as many have NaNs at the infinities."""
    operand = row.varying[-1]
    low, high = row.spans.get(operand, (-1e300, 1e300))
    return f"where(({operand} <= {low!r}) | ({operand} >= {high!r}), {result}, {expression})"


def slightly_inexact(row):
    """A nearly sound subject whose advice has a tolerance.

    A cast is wrong only just beside a tie. Any other is a few steps off, and gives zero at two inputs, as if it
    underflowed there. A tolerance that passed those zeros would pass the mutants too.
    """
    if row.is_cast:
        return f"{1 + step(row.result) / 1000!r} * ({row.sound})"
    return known_fault(row, f"{1 + 1.5 * step(row.result)!r} * ({row.sound})", result="0.0")
