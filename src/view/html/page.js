// Draws the `Page` of mod.rs. Strings become text nodes, and are never parsed as markup.

const page = JSON.parse(document.getElementById("data").textContent);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

const plainNumber = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

function number(value, limit) {
  return value < limit ? plainNumber.format(value) : value.toExponential().replace("+", "");
}

function table({ title, head, rows }) {
  const line = (tag, texts) => element("tr", {}, ...texts.map((text) => element(tag, {}, text)));
  const lines = [head.length && line("th", head), ...rows.map((row) => line("td", row))];
  const body = element("table", head.length ? {} : { class: "facts" }, ...lines);
  return rows.length && element("section", {}, element("h2", {}, title), body);
}

function badge({ text, tone }) {
  return element("span", { class: `badge ${tone}` }, text);
}

// One square for each night, from the earliest. A night on which the results changed has a taller one.
function strip({ strip: tones, changes }) {
  const square = (tone, night) => {
    const title = page.nights.at(-1 - night).folder;
    return element("i", { class: `${tone ?? "absent"}${changes.includes(night) ? " changed" : ""}`, title });
  };
  return element("span", { class: "strip" }, ...tones.map(square));
}

function nights() {
  const line = ({ folder, badge: verdict, remark, pages }) => {
    const link = (name) => element("a", { href: `./${encodeURIComponent(folder)}/${name}` }, name.replace(".html", ""));
    const cells = [folder, badge(verdict), remark, ...pages.map(link)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
  };
  const list = element("div", { class: "nights" }, element("table", {}, ...page.nights.map(line)));
  return page.nights.length && element("section", {}, element("h2", {}, "Nights"), list);
}

function detail(sweep) {
  const parts = [
    ...sweep.notes.map((note) => element("p", {}, note)),
    sweep.chart && { scatter, map }[sweep.chart.type](sweep.chart),
    ...sweep.tables.map(table),
    sweep.replay && element("div", {}, element("h2", {}, "Replay"), element("pre", {}, sweep.replay)),
    element("p", { class: "setup" }, sweep.setup),
  ];
  return element("tr", { class: "detail" }, element("td", { colspan: page.columns.length }, ...parts));
}

const numeric = page.columns.map((_, column) => page.sweeps.some(({ cells }) => typeof cells[column - 1] === "number"));

// A sweep's rows. What opens under the first is built only when it is asked for.
function entry(sweep, order) {
  const [name, ...values] = sweep.cells;
  const shown = (value, column) => {
    if (value === null) return "–";
    if (typeof value === "string") return element("span", { class: "name" }, value);
    if (value.strip) return strip(value);
    if (page.columns[column] === "abs error") return value ? value.toExponential(1).replace("+", "") : "0";
    return value.tone ? badge(value) : number(value, page.columns[column] === "max ULP" ? 1e5 : 1e16);
  };
  const opener = element("button", { "aria-expanded": false }, name);
  const line = element(
    "tr",
    { class: "line" },
    element("td", {}, badge(sweep.badge)),
    element("td", {}, opener, element("div", { class: "remark" }, sweep.remark)),
    ...values.map((value, i) => element("td", numeric[i + 2] ? { class: "number" } : {}, shown(value, i + 2))),
  );
  const body = element("tbody", {}, line);
  line.onclick = () => {
    const open = body.rows.length === 1;
    opener.setAttribute("aria-expanded", open);
    open ? body.append(detail(sweep)) : body.deleteRow(1);
  };
  const keys = [order, ...sweep.cells.map((value) => value?.text ?? value?.changes?.length ?? value)];
  const words = [sweep.badge.text, sweep.remark, ...keys.filter((key) => typeof key === "string")];
  return { sweep, line, body, keys, text: words.join(" ").toLowerCase() };
}

const entries = page.sweeps.map(entry);
const search = element("input", { type: "search", placeholder: "Filter, such as: exp bf16", "aria-label": "Filter" });
const count = element("output", {});
const chosen = new Set();

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const { sweep, body, text } of entries) {
    body.hidden = !words.every((word) => text.includes(word)) || (chosen.size > 0 && !chosen.has(sweep.badge.text));
  }
  count.textContent = `${entries.filter(({ body }) => !body.hidden).length} of ${entries.length} sweeps`;
}

function chip([text, tone]) {
  const total = page.sweeps.filter(({ badge }) => badge.text === text).length;
  const button = element("button", { class: `badge ${tone}`, "aria-pressed": false }, `${total} ${text}`);
  button.onclick = () => {
    if (!chosen.delete(text)) chosen.add(text);
    button.setAttribute("aria-pressed", chosen.has(text));
    filter();
  };
  return button;
}

// Numbers begin with the greatest, and what has no value stays last either way.
function heading(name, column) {
  const cell = element("th", numeric[column] ? { class: "number" } : {}, element("button", {}, name));
  cell.onclick = () => {
    const falling = cell.ariaSort ? cell.ariaSort === "ascending" : numeric[column];
    for (const other of cell.parentNode.children) other.removeAttribute("aria-sort");
    cell.setAttribute("aria-sort", falling ? "descending" : "ascending");
    const sorted = entries.toSorted(({ keys: { [column]: x } }, { keys: { [column]: y } }) => {
      return (x === null) - (y === null) || ((x > y) - (x < y)) * (falling ? -1 : 1);
    });
    sweeps.append(...sorted.map(({ body }) => body));
  };
  return cell;
}

const headings = element("thead", {}, element("tr", {}, ...page.columns.map(heading)));
const sweeps = element("table", { id: "sweeps" }, headings, ...entries.map(({ body }) => body));
const chips = [...new Map(page.sweeps.map(({ badge }) => [badge.text, badge.tone]))].map(chip);
const warnings = page.warnings.map((warning) => element("p", { class: "unsure" }, warning));
const parts = [
  nights(),
  ...page.before.map(table),
  element("nav", {}, search, ...chips, count),
  element("div", { class: "scroll" }, sweeps),
  ...page.after.map(table),
];
filled(document.querySelector("header"), { class: page.tone }, warnings);
document.querySelector("main").replaceWith(element("main", {}, ...parts));
search.oninput = filter;
filter();
entries.find(({ sweep }) => sweep.chart || sweep.tables.some(({ rows }) => rows.length))?.line.click();
