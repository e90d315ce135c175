"""Gets a subject's derivative from its backward pass, and checks that the pass uses its incoming gradient.

The derivative is the result for an incoming gradient of ones. The pass is then run with incoming gradients that differ
in sign and size from element to element. They are powers of two, so a sound pass gives the same digits again, unless
something in it overflows or underflows.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable
from typing import Any

from ._arrays import Backward, NoBackward, Numpy

# The first element has an incoming gradient of its own, and each of the others has one of the rest.
FIRST = -8.0
REST = (2.0, -4.0, 4.0, -2.0)
# The pattern repeats after a whole tile, so an input's incoming gradient does not depend on how many tiles a call has.
PERIOD = 1 << 20
# Uniform incoming gradients, which tell a fault from overflow and underflow. Each is twice the one before.
SIZES = (1, 2, 4, 8, 16, 32)
# Results that are closer than this fraction agree. A wrong incoming gradient is off by a half or more.
SLACK = 0.25


@functools.cache
def pattern(np: Any) -> Any:
    """One period of the incoming gradient, in which no two neighbours are equal."""
    # NumPy promises that this generator gives the same numbers in every version.
    steps = np.random.RandomState(0).randint(1, len(REST), PERIOD)
    values = np.array(REST, "f4")[steps.cumsum() % len(REST)]
    values[0] = FIRST
    return values


class Gradient:
    """Gives the derivative of `subject` by the operand in `place`."""

    def __init__(self, arrays: Numpy, subject: Callable[..., Any], place: int) -> None:
        self.arrays = arrays
        self.subject = subject
        self.place = place
        self.patterns: dict[tuple[int, ...], Any] = {}
        self.has_explained = False

    def __call__(self, *operands: Any) -> Any:
        arrays = self.arrays
        try:
            with arrays.backward(self.subject, operands, self.place) as backward:
                return self.checked(Passes(arrays, backward, self.varied(tuple(operands[0].shape))))
        except NoBackward as unsuitable:
            # The caller says what is wrong with it.
            return unsuitable.result

    def varied(self, shape: tuple[int, ...]) -> Any:
        if shape not in self.patterns:
            np = self.arrays.np
            values = np.resize(pattern(np)[: math.prod(shape)], shape)
            self.patterns[shape] = self.arrays.upload(values.view("u4")).view(self.arrays.dtype("float32"))
        return self.patterns[shape]

    def checked(self, passes: Passes) -> Any:
        """The derivative. Where two passes contradict each other, it is their mean.

        Only the program knows which of the two is right, and it is given one result. The mean is wrong in either case.
        """
        derivative = passes.derivative
        # Every element gets a negative incoming gradient in one of these. The first element has it in the first.
        for incoming in [passes.varied, -passes.varied] if math.prod(derivative.shape) > 1 else [passes.varied]:
            result = passes.run(incoming)
            is_faulty = passes.contradictions(incoming, result)
            if is_faulty is not None and is_faulty.any():
                mean = passes.of_ones / 2 + result / incoming / 2
                derivative = self.arrays.xp.where(is_faulty, self.arrays.cast(mean, derivative.dtype), derivative)
                self.explain(*(values[is_faulty][0] for values in (passes.of_ones, incoming, result)))
        return derivative

    def explain(self, of_one: Any, incoming: Any, result: Any) -> None:
        if not self.has_explained:
            self.has_explained = True
            print(
                f"note: a backward pass is not proportional to its incoming gradient: one element gave {of_one:g} "
                f"for 1 and {result:g} for {incoming:g}. Such an element's `got` is the mean of the two derivatives.",
                file=sys.stderr,
            )


class Passes:
    """The backward passes of one call. All arrays but `derivative` are f32."""

    def __init__(self, arrays: Numpy, backward: Backward, varied: Any) -> None:
        self.arrays = arrays
        self.xp = arrays.xp
        self.backward = backward
        self.varied = varied
        self.derivative = backward(self.xp.ones_like(varied))
        self.of_ones = self.widened(self.derivative)
        limits = self.xp.finfo(self.derivative.dtype)
        self.greatest = float(limits.max)
        self.least_step = float(limits.tiny) * float(limits.eps)

    def widened(self, values: Any) -> Any:
        return self.arrays.cast(values, self.varied.dtype)

    def run(self, incoming: Any) -> Any:
        return self.widened(self.backward(incoming))

    def agree(self, result: Any, expected: Any, factor: Any) -> Any:
        """`expected` is an earlier result times `factor`, which has also multiplied that result's rounding error."""
        xp = self.xp
        is_near = abs(result - expected) <= SLACK * abs(expected) + abs(factor) * self.least_step
        return (is_near & xp.isfinite(expected)) | (result == expected) | (xp.isnan(result) & xp.isnan(expected))

    def contradictions(self, incoming: Any, result: Any) -> Any | None:
        """Where `result` shows a fault, or None if all of it is plainly `incoming` times the derivative."""
        scaled = self.of_ones * incoming
        # Most calls end here. A layout of short arrays makes thousands, in which each operation counts.
        if self.arrays.are_equal(result, scaled):
            return None
        expected = self.widened(self.arrays.cast(scaled, self.derivative.dtype))
        is_plain = self.agree(result, expected, incoming)
        if is_plain.all():
            return None
        return ~is_plain & ~(self.follows_own_element(incoming, result) & self.grows_in_proportion)

    @functools.cached_property
    def of_uniform(self) -> dict[int, Any]:
        """The result for each of `SIZES`."""
        return {size: self.of_ones if size == 1 else self.run(self.xp.full_like(self.varied, size)) for size in SIZES}

    def follows_own_element(self, incoming: Any, result: Any) -> Any:
        """Where the result is that of a uniform incoming gradient of the same size, with the element's own sign.

        The two overflow and underflow alike, so this holds everywhere in a sound pass.
        """
        expected = self.of_ones
        for size in {abs(value) for value in (FIRST, *REST)}:
            expected = self.xp.where(abs(incoming) == size, self.of_uniform[int(size)], expected)
        return self.agree(result, self.xp.where(incoming < 0, -expected, expected), 1)

    @functools.cached_property
    def grows_in_proportion(self) -> Any:
        """Where some doubling of the incoming gradient doubles the result, or overflows.

        An underflow spoils only the first doublings, and an overflow only the last.
        """
        grows: Any = False
        for before, after in itertools.pairwise(self.of_uniform.values()):
            overflows = ~self.xp.isfinite(after) | (abs(before) >= self.greatest / 2)
            grows = overflows | self.agree(after, 2 * before, 2) | grows
        return grows
