"""Calls a subject once on a grid of inputs: some rows of 65,536 consecutive ones, and some columns of each."""

from __future__ import annotations

from typing import Any

from ._judge_memory import JudgeMemory
from ._sweep import PADDING, Overruns, Sweep

ROW = 1 << 16


class Grid:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.arrays = sweep.arrays
        self.np = sweep.np
        # A sweep has the same columns in every call, so their bits stay on the device.
        self.uploaded: dict[str, list[Any]] = {}

    def to_host(self, request: dict[str, Any], region: Any) -> Overruns:
        """Puts the results of the columns that are in range into `region`, with no gaps."""
        np, sweep = self.np, self.sweep
        fill = request["fill"]
        runs = request["columns"]
        rows = len(request["rows"])
        wanted = sum(end - start for start, end in runs)
        width = wanted + -wanted % max(PADDING, sweep.spec.row_length or 1)
        key = f"{runs} with no gaps"
        if key not in self.uploaded:
            self.upload(key, np.resize(self.in_range(runs), width))

        def results(over: int) -> tuple[Any, Overruns]:
            cells = np.empty(rows * width, f"u{sweep.spec.cell_bytes}")
            result, overruns = self.call(request["rows"], key, over)
            self.arrays.download(result, cells)
            return cells.reshape(rows, width)[:, :wanted], overruns

        cells, overruns = results(fill)
        if sweep.checks_fill and (doubtful := cells == fill % 256).any():
            cells[doubtful & (results(fill ^ 255)[0] == cells ^ 255)] = fill % 65536
        region.view(cells.dtype)[: cells.size].reshape(cells.shape)[...] = cells
        return overruns

    def to_gpu(self, request: dict[str, Any], memory: JudgeMemory) -> Overruns:
        """Puts a result for every column into the program's buffer. One that is out of range gets another's input."""
        np, arrays = self.np, self.arrays
        fill = request["fill"]
        address = memory.open(bytes(request["judge_buffer"]))
        runs = request["columns"] or [[0, ROW]]
        key = f"{runs} in place"
        if key not in self.uploaded:
            wanted = self.in_range(runs)
            columns = np.resize(wanted, ROW)
            columns[wanted] = wanted
            self.upload(key, columns)

        result, overruns = self.call(request["rows"], key, fill)
        cells = arrays.cells(result)
        if not self.sweep.checks_fill:
            memory.copy(arrays.locate(cells), address)
            return overruns

        # As in `Sweep.run`, a byte that follows the fill twice was never written. Only PyTorch's arrays come here.
        # Each wait lets the judge's process have the GPU, so the answer comes back with the copy's own wait.
        doubtful = cells == fill % 256
        is_any_doubtful = doubtful.any().to("cpu", non_blocking=True)
        memory.copy(arrays.locate(cells), address)
        if is_any_doubtful:
            again = arrays.cells(self.call(request["rows"], key, fill ^ 255)[0])
            cells[doubtful & (again != cells)] = int(np.uint16(fill % 65536).view("i2"))
            memory.copy(arrays.locate(cells), address)
        return overruns

    def in_range(self, runs: list[list[int]]) -> Any:
        return self.np.concatenate([self.np.arange(start, end) for start, end in runs])

    def upload(self, key: str, columns: Any) -> None:
        """Keeps what each column adds to the operands of the first."""
        pairs = zip(self.sweep.operand_bits(columns), self.sweep.operand_bits(self.np.zeros(1)), strict=True)
        self.uploaded[key] = [self.arrays.upload(bits - first) for bits, first in pairs]

    def call(self, rows: list[int], key: str, fill: int) -> tuple[Any, Overruns]:
        """A row starts at a multiple of its length, so each operand's bits are the row's plus the column's."""
        arrays, sweep = self.arrays, self.sweep
        of_rows = sweep.operand_bits(self.np.array(rows, "u8"))
        of_columns = self.uploaded[key]
        operands = [arrays.grid(x, y, sweep.operand_dtype) for x, y in zip(of_rows, of_columns, strict=True)]
        return sweep.guarded_call(operands, len(rows) * len(of_columns[0]), fill)
