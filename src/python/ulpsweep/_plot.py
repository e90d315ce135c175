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
    raise ImportError("plotting needs matplotlib: pip install matplotlib") from error

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ._report import Report

MOST_PANELS = 4
# Beyond this and its inverse, which only f64 inputs reach, matplotlib's scales overflow.
LARGEST = 1e90
# A class has one colour in every panel, and the one that passes is grey.
COLOURS = {"within": "C7", "ulp": "C3", "sign": "C0", "flush": "C1", "nan": "C4", "inf": "C5"}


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
    tiny, bounded = np.abs(a) < 1 / LARGEST, np.abs(a) < LARGEST
    placed = (bounded & ~tiny) | (a == 0)
    sizes = np.abs(a[bounded & ~tiny])
    least, most = (sizes.min(), sizes.max()) if sizes.size else (1.0, 1.0)
    # What has no place on a scale is drawn at its edge, so that no failure is left out of the picture.
    x = np.select([tiny, bounded], [0, a], np.copysign(4 * most, a))
    measured = (ulp > 1 / LARGEST) & (ulp < LARGEST)
    y = np.where(measured, ulp, 4 * ulp[measured].max(initial=1))
    axes.set_xscale("symlog", linthresh=least, linscale=max(1, np.log10(most / least) / 6))
    axes.set_yscale("log")
    for name in np.unique(classes):
        for marker, on_scale in ((".", True), ("x", False)):
            points = (classes == name) & ((placed & measured) == on_scale)
            if points.any():
                label = f"{name}{'' if on_scale else ', off the scale'} ({points.sum():,})"
                axes.plot(x[points], y[points], marker, markersize=4, color=COLOURS.get(name, "black"), label=label)
    axes.locator_params(axis="x", numticks=9)
    # Labels in the linear stretch would print over that of zero.
    axes.set_xticks([tick for tick in axes.get_xticks() if tick == 0 or least <= abs(tick) <= 4 * most])
    operand = "input" if sweep["arity"] == 1 else "first operand"
    axes.set(xlabel=operand + (" (a sample of the rows)" if sweep["truncated"] else ""), ylabel="error in ULP")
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
