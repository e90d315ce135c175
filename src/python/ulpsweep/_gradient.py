"""Gets a subject's derivative from its backward pass, and checks that the pass uses its incoming gradient.

The derivative is the result for an incoming gradient of ones. The pass is then run with incoming gradients that differ
in sign and size from element to element. They are powers of two, so a sound pass gives the same digits again, unless
something in it overflows or underflows. Any other size would change the rounding errors of a pass that cancels.
"""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import Backward, NoBackward, Numpy

# The sizes of the incoming gradient. Each element gets both, in two passes.
SMALL = 0.25
LARGE = 8.0
# The first element has an incoming gradient of its own, and each of the others has one of the rest.
FIRST = -LARGE
REST = (LARGE, SMALL, -SMALL)
# The pattern repeats after a whole tile, so an input's incoming gradient does not depend on how many tiles a call has.
PERIOD = 1 << 20
# Uniform incoming gradients that are doubled, to tell a fault from underflow. One underflow cannot spoil both.
DOUBLED = (LARGE, 1024.0)
# Results that are closer than this fraction agree.
SLACK = 0.25
# An input is ordinary if its operands and its derivative have magnitudes within these bounds. Nothing in a sound pass
# should overflow or underflow there, in a format of 16 bits or more.
LEAST_ORDINARY = 1 / 16
GREATEST_ORDINARY_OPERAND = 4
GREATEST_ORDINARY_DERIVATIVE = 16


@functools.cache
def pattern(np: Any) -> Any:
    """One period of the incoming gradient, in which no two neighbours are equal."""
    # NumPy promises that this generator gives the same numbers in every version.
    steps = np.random.RandomState(0).randint(1, len(REST), PERIOD)
    values = np.array(REST, "f4")[steps.cumsum() % len(REST)]
    values[0] = FIRST
    return values


@dataclass
class Incoming:
    """The incoming gradients for calls of one shape, in f32."""

    ones: Any
    # Where one of these is large, the other is small and has the other sign. A call of one element has only the first.
    varied: list[Any]


class Gradient:
    """Gives the derivative of `subject` by the operand in `place`."""

    def __init__(self, arrays: Numpy, subject: Callable[..., Any], place: int) -> None:
        self.arrays = arrays
        self.subject = subject
        self.place = place
        self.incoming: dict[tuple[int, ...], Incoming] = {}
        self.has_explained = False

    def __call__(self, *operands: Any) -> Any:
        arrays = self.arrays
        try:
            with arrays.backward(self.subject, operands, self.place) as backward:
                incoming = self.incoming_for(tuple(operands[0].shape))
                return self.checked(Passes(arrays, backward, operands, incoming.ones), incoming.varied)
        except NoBackward as unsuitable:
            # The caller says what is wrong with it.
            return unsuitable.result

    def incoming_for(self, shape: tuple[int, ...]) -> Incoming:
        if shape not in self.incoming:
            np = self.arrays.np
            values = np.resize(pattern(np)[: math.prod(shape)], shape)
            first = self.arrays.upload(values.view("u4")).view(self.arrays.dtype("float32"))
            varied = [first, -SMALL * LARGE / first] if values.size > 1 else [first]
            self.incoming[shape] = Incoming(self.arrays.xp.ones_like(first), varied)
        return self.incoming[shape]

    def checked(self, passes: Passes, varied: list[Any]) -> Any:
        """The derivative. Where two passes contradict each other, it is their mean.

        Only the program knows which of the two is right, and it is given one result. The mean is wrong in either case.
        """
        derivative = passes.derivative
        for incoming in varied:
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

    def __init__(self, arrays: Numpy, backward: Backward, operands: Sequence[Any], ones: Any) -> None:
        self.arrays = arrays
        self.xp = arrays.xp
        self.backward = backward
        self.operands = operands
        self.ones = ones
        self.derivative = backward(ones)
        self.of_ones = self.widened(self.derivative)
        limits = self.xp.finfo(self.derivative.dtype)
        self.greatest = float(limits.max)
        self.least_step = float(limits.tiny) * float(limits.eps)

    def widened(self, values: Any) -> Any:
        return self.arrays.cast(values, self.ones.dtype)

    def run(self, incoming: Any) -> Any:
        return self.widened(self.backward(incoming))

    def agree(self, result: Any, expected: Any, factor: float) -> Any:
        """`expected` is an earlier result times at most `factor`, which has also multiplied its rounding error."""
        xp = self.xp
        is_near = abs(result - expected) <= SLACK * abs(expected) + factor * self.least_step
        return (is_near & xp.isfinite(expected)) | (result == expected) | (xp.isnan(result) & xp.isnan(expected))

    def contradictions(self, incoming: Any, result: Any) -> Any | None:
        """Where `result` shows a fault, or None if all of it is plainly `incoming` times the derivative."""
        scaled = self.of_ones * incoming
        # Most calls end here. A layout of short arrays makes thousands, in which each operation counts.
        if self.arrays.are_equal(result, scaled):
            return None
        expected = self.widened(self.arrays.cast(scaled, self.derivative.dtype))
        is_plain = self.agree(result, expected, LARGE)
        if is_plain.all():
            return None
        return ~is_plain & ~(self.follows_own_element(incoming, result) & self.may_leave_range)

    @functools.cached_property
    def of_uniform(self) -> dict[float, Any]:
        """The results for uniform incoming gradients, by their size."""
        sizes = {SMALL, LARGE, *DOUBLED, *(2 * size for size in DOUBLED)}
        return {size: self.run(self.ones * size) for size in sizes}

    def follows_own_element(self, incoming: Any, result: Any) -> Any:
        """Where the result is that of a uniform incoming gradient of the same size, with the element's own sign.

        The two overflow and underflow alike, so this holds everywhere in a sound pass.
        """
        expected = self.xp.where(abs(incoming) == LARGE, self.of_uniform[LARGE], self.of_uniform[SMALL])
        return self.agree(result, self.xp.where(incoming < 0, -expected, expected), 1)

    @functools.cached_property
    def may_leave_range(self) -> Any:
        """Where an overflow or an underflow could explain a result that is out of proportion.

        An overflow shows in the result. An underflow ends as the incoming gradient grows, and clipping does not.
        """
        # Terms that cancel may leave zero at some sizes, and only their rounding errors at others.
        explained = self.of_ones == 0
        is_small = abs(self.of_ones) < LEAST_ORDINARY
        for size in DOUBLED:
            before, after = self.of_uniform[size], self.of_uniform[2 * size]
            overflows = ~self.xp.isfinite(after) | (abs(before) >= self.greatest / 2)
            explained = overflows | (self.agree(after, 2 * before, 2) & (is_small | (after != 0))) | explained
        return explained & ~self.is_ordinary() if self.derivative.dtype.itemsize > 1 else explained

    def is_ordinary(self) -> Any:
        def is_within(values: Any, greatest: float) -> Any:
            magnitudes = abs(values)
            return (magnitudes >= LEAST_ORDINARY) & (magnitudes <= greatest)

        is_ordinary = is_within(self.of_ones, GREATEST_ORDINARY_DERIVATIVE)
        for operand in self.operands:
            is_ordinary = is_ordinary & is_within(operand, GREATEST_ORDINARY_OPERAND)
        return is_ordinary
