"""Remembers what a run has recorded of its GPU, so that later runs need not open it only to ask for its name."""

from __future__ import annotations

import os

from ._report import Report

COLUMNS = ["gpu", "gpu_arch", "driver"]
# These decide which GPU a number stands for.
VARIABLES = ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"]

RECORDED: dict[tuple[str | None, ...], dict[str, str]] = {}


class KnownGpu:
    def __init__(self, number: object) -> None:
        """`number` is the value of the option `gpu`."""
        self.key = (str(number or 0), *map(os.environ.get, VARIABLES))
        self.columns = RECORDED.get(self.key)

    def remember(self, report: Report) -> None:
        if self.columns is None:
            (columns,) = report.run.select(COLUMNS).to_pylist()
            if columns["gpu"]:
                RECORDED[self.key] = columns
