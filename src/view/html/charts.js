// Draws the charts that chart.rs prepares. `filled`, `element` and `number` are in page.js.

function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// A framed plot, whose own coordinates begin at its top left corner. A tick is a coordinate and a label.
function plot(width, height, xTicks, yTicks, yName) {
  const text = (x, y, anchor, label) => shape("text", { x, y, "text-anchor": anchor }, label);
  const grid = [...xTicks.map(([x]) => `M${x} 0V${height}`), ...yTicks.map(([y]) => `M0 ${y}H${width}`)];
  const svg = shape(
    "svg",
    { viewBox: `-76 -10 ${width + 104} ${height + 46}`, role: "img", "aria-label": `${yName} against a` },
    shape("rect", { class: "frame", width, height }),
    shape("path", { class: "grid", d: grid.join("") }),
    ...xTicks.map(([x, label]) => text(x, height + 16, "middle", label)),
    ...yTicks.map(([y, label]) => text(-7, y + 4, "end", label)),
    text(width / 2, height + 32, "middle", "a"),
    shape("g", { transform: `translate(-64 ${height / 2}) rotate(-90)` }, text(0, 0, "middle", yName)),
  );
  const readout = element("div", { class: "readout" });
  const onPointer = (describe) => {
    svg.onpointermove = (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      readout.textContent = x >= 0 && x < width && y >= 0 && y < height ? describe(x, y) : "";
    };
  };
  return { svg, readout, onPointer };
}

// Series that share a colour get darker in turn. The palest red must still stand out from the darkest blue.
function opacity(series, index) {
  const tone = series[index][1];
  if (tone === "plain" || tone === "unsure") return 0.45;
  const peers = series.filter((other) => other[1] === tone);
  if (peers.length === 1) return 1;
  return (tone === "bad" ? 0.55 : 0.15) + (0.45 * peers.indexOf(series[index])) / (peers.length - 1);
}

// `paths` has, for each series in use, the SVG path that draws it.
function figure(chart, { svg, readout }, paths, attributes) {
  const legend = element("div", { class: "legend" });
  paths.forEach((d, index) => {
    const [name, tone] = chart.series[index];
    const alpha = opacity(chart.series, index);
    svg.append(shape("g", { class: tone }, shape("path", { ...attributes, d, opacity: alpha })));
    legend.append(element("span", {}, element("i", { class: tone, style: `opacity: ${alpha}` }), name));
  });
  return element("figure", { class: chart.type }, svg, element("figcaption", {}, legend, chart.caption, readout));
}

function scatter(chart) {
  const [width, height] = [1080, 250];
  // Errors that have no size get a band of their own at the top.
  const band = chart.points.some(([, ulp]) => ulp === null) ? 30 : 0;
  const top = Math.log1p(Math.max(1, ...chart.points.map(([, ulp]) => ulp ?? 0)));
  const xOf = (place) => 8 + ((place + 0.5) / chart.width) * (width - 16);
  const yOf = (ulp) => (ulp === null ? 12 : height - 8 - (Math.log1p(ulp) / top) * (height - 20 - band));

  const yTicks = [];
  for (const ulp of [0, 0.5, 1, 2, 5, ...Array.from({ length: 308 }, (_, power) => Number(`1e${power + 1}`))]) {
    const y = yOf(ulp);
    if (y >= band + 4 && y <= (yTicks.at(-1)?.[0] ?? Infinity) - 26) yTicks.push([y, number(ulp, 1e4)]);
  }
  if (band) yTicks.push([yOf(null), "no size"]);
  const xTicks = chart.ticks.map(([place, label]) => [xOf(place), label]);
  const frame = plot(width, height, xTicks, yTicks, "error in ULP");

  const points = chart.points.map(([place, ulp, series, a]) => ({ x: xOf(place), y: yOf(ulp), ulp, series, a }));
  const paths = [];
  for (const { x, y, series } of points) paths[series] = `${paths[series] ?? ""}M${x} ${y}h0`;
  frame.onPointer((x, y) => {
    const distance = (point) => Math.hypot(point.x - x, point.y - y);
    const { a, ulp, series } = points.reduce((best, point) => (distance(point) <= distance(best) ? point : best));
    return `a = ${a}: ${chart.series[series][0]}, ${ulp === null ? "no size" : `${number(ulp, 1e5)} ULP`}`;
  });
  const caption = `${chart.caption} The ring marks the first input listed below.`;
  const drawn = figure({ ...chart, caption }, frame, paths, {
    class: "dots",
    "stroke-width": points.length > 300 ? 3 : 6,
  });
  frame.svg.append(shape("circle", { class: "ring", cx: points.at(-1).x, cy: points.at(-1).y, r: 6.5 }));
  return drawn;
}

function map(chart) {
  const size = 448;
  const side = chart.edges.length - 1;
  const step = size / side;
  const xTicks = chart.ticks.map(([place, label]) => [(place / chart.width) * size, label]);
  const frame = plot(
    size,
    size,
    xTicks,
    xTicks.map(([x, label]) => [size - x, label]),
    "b",
  );
  const seriesAt = (a, b) => chart.cells.charCodeAt(b * side + a) - "b".charCodeAt(0);

  const paths = [];
  for (let b = 0; b < side; b++) {
    for (let a = 0; a < side; a++) {
      const series = seriesAt(a, b);
      if (series >= 0)
        paths[series] = `${paths[series] ?? ""}M${a * step} ${size - b * step}h${step}v${-step}h${-step}z`;
    }
  }
  frame.onPointer((x, y) => {
    const [a, b] = [Math.floor(x / step), side - 1 - Math.floor(y / step)];
    const span = (cell) => `${chart.edges[cell]} to ${chart.edges[cell + 1]}`;
    return `a from ${span(a)}, b from ${span(b)}: ${chart.series[seriesAt(a, b)]?.[0] ?? "blank"}`;
  });
  return figure(chart, frame, paths, { class: "cells" });
}
