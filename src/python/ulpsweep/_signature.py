"""What a subject is given and must give back, and the errors that show the two calls side by side."""

from __future__ import annotations

import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._arrays import Numpy, Refusal
from ._subject import Subject

REDUCES = "; a kernel that reduces along a row needs a row op, such as --op sum, or a formula that has one"


@dataclass
class Variable:
    """An operand or a result."""

    name: str
    # The framework's own.
    dtype: Any

    def __str__(self) -> str:
        return f"{self.name}: {str(self.dtype).removeprefix('torch.')}"


class Signature:
    def __init__(
        self, arrays: Numpy, framework: str, operands: Sequence[dict[str, str]], results: Sequence[dict[str, str]]
    ) -> None:
        self.array_type = arrays.array_type
        self.framework = framework
        self.operands = [Variable(own["name"], arrays.dtype(own["dtype"])) for own in operands]
        self.results = [Variable(own["name"], arrays.dtype(own["dtype"])) for own in results]
        names = [operand.name for operand in self.operands]
        # The place of the operand that a result is written over, by the result's place.
        self.overwritten = {place: names.index(own.name) for place, own in enumerate(self.results) if own.name in names}

    def __str__(self) -> str:
        results = ", ".join(map(str, self.results))
        return f"f({', '.join(map(str, self.operands))}) -> {results if len(self.results) == 1 else f'({results})'}"

    def results_in(self, returned: Any, operands: Sequence[Any], shape: tuple[int, ...]) -> Sequence[Any]:
        """The results of an elementwise call that has returned this."""
        results = self.listed(returned, operands)
        for result, own in zip(results, self.results, strict=True):
            if not (isinstance(result, self.array_type) and result.dtype == own.dtype and result.shape == shape):
                is_reduced = hasattr(result, "shape") and math.prod(result.shape) < math.prod(shape)
                raise self.wrong_result(result, own, shape, REDUCES if is_reduced else "")
        return results

    def listed(self, returned: Any, operands: Sequence[Any]) -> Sequence[Any]:
        """Each result of a call that has returned this. One that works in place may return nothing."""
        if returned is None and len(self.overwritten) == len(self.results):
            return [operands[place] for place in self.overwritten.values()]
        if len(self.results) == 1:
            return (returned,)
        if not isinstance(returned, tuple | list):
            raise self.refusal(f"it returned {type(returned).__name__}, not a tuple of {len(self.results)} arrays")
        if len(returned) != len(self.results):
            raise self.refusal(f"it returned {len(returned)} results, not {len(self.results)}")
        return returned

    def wrong_result(self, result: Any, own: Variable, shape: tuple[int, ...], hint: str = "") -> Refusal:
        start = "it returned" if len(self.results) == 1 else f"for `{own.name}` it returned"
        if not isinstance(result, self.array_type):
            return self.refusal(f"{start} {type(result).__name__}, not a {self.framework} array{hint}")
        if result.dtype != own.dtype:
            return self.refusal(f"{start} dtype {result.dtype}, not {own.dtype}; results are never cast")
        return self.refusal(f"{start} shape {tuple(result.shape)}, not {shape}{hint}")

    def check_takes(self, subject: Subject, keywords: Sequence[str]) -> None:
        """Explains a `TypeError` of a call with these keywords, if the subject's parameters do not fit it."""
        try:
            declared = inspect.signature(getattr(subject, "forward", subject))
        except (TypeError, ValueError):
            return
        names = [operand.name for operand in self.operands]
        try:
            declared.bind(*names, **dict.fromkeys(keywords))
        except TypeError as error:
            made = ", ".join([*names, *(f"{keyword}=..." for keyword in keywords)])
            cause = f"it was called as f({made}), but it is declared as f{declared}, which is a TypeError: {error}"
            raise self.refusal(f"{cause}; --operands lists the arrays, and --param the scalars") from None

    def refusal(self, cause: str) -> Refusal:
        return Refusal("failed", f"{cause}. The sweep expects {self}")
