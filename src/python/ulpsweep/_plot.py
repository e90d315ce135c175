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
MOST_DETAILS = 8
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
    # Where rows were cut, exact counts are drawn under the picture, if the report has them.
    has_histogram = report.run["schema_version"][0].as_py() > 1
    counted = [sweep["arity"] if sweep["truncated"] and has_histogram else 0 for sweep in chosen]
    heights = [6.0 if operands else 3.2 for operands in counted]
    figure = pyplot.figure(figsize=(9, sum(heights)), layout="constrained")
    places = figure.add_gridspec(len(chosen), height_ratios=heights)
    for row, (sweep, operands) in enumerate(zip(chosen, counted, strict=True)):
        grid = places[row].subgridspec(2, operands, height_ratios=[3, 2]) if operands else places[row].subgridspec(1, 1)
        axes = figure.add_subplot(grid[0, :])
        counts = f"{sweep['status']}: {sweep['differing']:,} of {sweep['inputs']:,} differ, {sweep['failing']:,} fail"
        axes.set_title(f"{sweep['sweep']}\n{counts}", fontsize=10, parse_math=False)
        own = pc.field("sweep") == sweep["sweep"]
        if not sweep["differing"] or not sweep["arity"]:
            # A list of checks has no inputs to draw, so its first failures are written out.
            details = report.mismatches.filter(own)["detail"].to_pylist()[:MOST_DETAILS]
            axes.text(0, 1, "\n".join(details), verticalalignment="top", fontsize=9, wrap=True, parse_math=False)
            axes.set_axis_off()
        elif (regions := report.table("regions").filter(own)).num_rows:
            heat_map(axes, regions)
        else:
            errors(axes, report.mismatches.filter(own), sweep)
        for column, operand in enumerate(operand_names(sweep)[:operands]):
            bins = report.histogram.filter(own & (pc.field("operand") == operand))
            by_binade(figure.add_subplot(grid[1, column]), bins, operand)
    # A notebook shows the returned figure; were pyplot to keep it, it would show twice.
    pyplot.close(figure)
    return figure


def operand_names(sweep: dict[str, Any]) -> list[str]:
    listed = sweep.get("operands") or "a,b,c"
    return [operand.partition(":")[0] for operand in listed.split(",")]


def errors(axes: Axes, rows: pa.Table, sweep: dict[str, Any]) -> None:
    kept = " (only the worst rows)" if sweep["truncated"] else ""
    if sweep["truncated"] and "sampled" in rows.column_names and pc.any(rows["sampled"]).as_py():
        # The worst rows crowd together, so only one of each class is drawn beside the sample.
        by_error = rows.sort_by([("ulp", "descending")])
        firsts = np.unique(by_error["class"].to_numpy(), return_index=True)[1]
        rows = pa.concat_tables([rows.filter(pc.field("sampled")), by_error.take(firsts)])
        kept = " (an even sample of each class, and its worst)"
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
    operand = sweep.get("operands", "").partition(":")[0] or ("input" if sweep["arity"] == 1 else "first operand")
    axes.set(xlabel=operand + kept, ylabel="error in ULP")
    axes.legend(fontsize=8, loc="center left", bbox_to_anchor=(1, 0.5))


def by_binade(axes: Axes, bins: pa.Table, operand: str) -> None:
    """Exact counts of each class against an operand's exponent. Its zeros, infinities and NaNs have none."""
    placed = bins.filter(pc.field("binade").is_valid())
    sums = placed.group_by(["class", "sign", "binade"]).aggregate([("count", "sum")])
    classes, signs, binades, counts = (sums[column].to_numpy() for column in ("class", "sign", "binade", "count_sum"))
    for name in np.unique(classes):
        for sign, marker in ((1, "+"), (-1, "_")):
            if (points := (classes == name) & (signs == sign)).any():
                label = f"{name}, {operand} {'>' if sign > 0 else '<'} 0"
                colour = COLOURS.get(name, "black")
                axes.semilogy(binades[points], counts[points], marker, markersize=5, color=colour, label=label)
    others = bins["count"].to_numpy().sum() - counts.sum()
    note = f" ({others:,} more are at a zero, infinity or NaN)" if others else ""
    axes.set_xlabel(f"exponent of {operand}{note}", fontsize=8)
    axes.set_ylabel("differing inputs")
    if sums.num_rows:
        axes.legend(fontsize=6, ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.3))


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
