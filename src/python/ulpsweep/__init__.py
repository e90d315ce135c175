"""Checks a function on every f16, bf16 or fp8 input, against the correctly rounded result.

    ulpsweep.verify(torch.nn.functional.gelu, op="gelu", format="bf16", device="cuda").assert_ok()

`verify` sweeps a callable, `replay` tries one of its inputs again, `load` reads a stored run, and `diff` compares two.
The `ulpsweep` program does all judging.
"""

from ._program import Error, UsageError
from ._report import Diff, Report, diff, load
from ._verify import Replay, replay, verify

__all__ = ["Diff", "Error", "Replay", "Report", "UsageError", "diff", "load", "replay", "verify"]
