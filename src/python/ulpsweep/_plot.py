"""Pictures of a report."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ._program import UsageError

try:
    from matplotlib import pyplot
except ImportError as error:
    raise ImportError("plotting needs matplotlib: pip install 'ulpsweep[plot]'") from error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ._report import Report

MOST_PANELS = 4


def plot(report: Report, name: str | None) -> Figure:
    sweeps = report.summary.sort_by([("failing", "descending"), ("differing", "descending")]).to_pylist()
    chosen = [sweep for sweep in sweeps if (sweep["sweep"] == name if name else sweep["differing"] and sweep["arity"])]
    if name and not chosen:
        raise UsageError(f"the report has no sweep `{name}`")
    chosen = chosen[:MOST_PANELS] or sweeps[:1]
    figure, panels = pyplot.subplots(len(chosen), squeeze=False, figsize=(9, 3.2 * len(chosen)), layout="constrained")
    for sweep, axes in zip(chosen, panels[:, 0], strict=True):
        counts = f"{sweep['status']}: {sweep['differing']:,} of {sweep['inputs']:,} differ, {sweep['failing']:,} fail"
        axes.set_title(f"{sweep['sweep']}\n{counts}", fontsize=10, parse_math=False)
        own = pc.field("sweep") == sweep["sweep"]
        if not sweep["differing"] or not sweep["arity"]:
            axes.set_axis_off()
        elif (regions := report.table("regions").filter(own)).num_rows:
            heat_map(axes, regions)
        else:
            errors(axes, report.mismatches.filter(own), sweep)
    # A notebook shows the returned figure; were pyplot to keep it, it would show twice.
    pyplot.close(figure)
    return figure


def errors(axes: Axes, rows: pa.Table, sweep: dict[str, Any]) -> None:
    a, ulp, classes = (rows[column].to_numpy() for column in ("a", "ulp", "class"))
    finite = np.isfinite(a)
    sizes = np.abs(a[finite & (a != 0)])
    least, most = (sizes.min(), sizes.max()) if sizes.size else (1.0, 1.0)
    # What has no place on a scale is drawn at its edge, so that no failure is left out of the picture.
    x = np.where(finite, a, np.copysign(4 * most, a))
    measured = np.isfinite(ulp) & (ulp > 0)
    y = np.where(measured, ulp, 4 * ulp[measured].max(initial=1))
    axes.set_xscale("symlog", linthresh=least, linscale=max(1, np.log10(most / least) / 10))
    axes.set_yscale("log")
    for name in np.unique(classes):
        for marker, on_scale in ((".", True), ("x", False)):
            points = (classes == name) & ((finite & measured) == on_scale)
            if points.any():
                label = f"{name}{'' if on_scale else ', off the scale'} ({points.sum():,})"
                axes.plot(x[points], y[points], marker, markersize=4, label=label)
    axes.locator_params(axis="x", numticks=9)
    axes.set(xlabel="input" + (" (a sample of the rows)" if sweep["truncated"] else ""), ylabel="error in ULP")
    axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


def heat_map(axes: Axes, regions: pa.Table) -> None:
    a, b, side, differing = (regions[column].to_numpy() for column in ("a_first", "b_first", "side", "differing"))
    end = 1 << int(max(a.max(), b.max()) + side[0] - 1).bit_length()
    shares = np.full((end // side[0],) * 2, np.nan)
    shares[b // side, a // side] = differing / side**2
    image = axes.imshow(shares, origin="lower", extent=(0, end, 0, end), aspect="auto", norm="log")
    axes.figure.colorbar(image, label="share of inputs that differ")
    ticks = range(0, end + 1, end // 4)
    axes.set_xticks(ticks, map(hex, ticks))
    axes.set_yticks(ticks, map(hex, ticks))
    axes.set(xlabel="bits of a", ylabel="bits of b")
