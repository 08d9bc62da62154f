// Draws an excerpt of a wrong output: a map of each plane, and the values of the chosen one.
"use strict";

// The upper ends of the colour steps, as fractions of the largest expected magnitude.
const heatSteps = [0.001, 0.01, 0.1, 0.5, 1];

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const range = (count) => Array.from({ length: count }, (_, i) => i);
const percent = (fraction) => `${Number((100 * fraction).toPrecision(2))}%`;
const isWrong = (cell) => cell.heat !== 0;

function heatClass(cell) {
  if (!isWrong(cell)) return cell.isJudged ? "right" : "unjudged";
  const step = heatSteps.findIndex((end) => cell.heat <= end);
  return `wrong heat-${step < 0 ? heatSteps.length - 1 : step}`;
}

// The excerpt as planes of rows of cells. Rows and columns follow the last two axes that vary,
// since a shrunk output often ends in sizes of 1.
function readExcerpt(data) {
  const [shape, origin, extent] = [data.shape, data.origin, data.extent].map((s) => JSON.parse(s));
  const [expected, actual, heat] = [data.expected, data.actual, data.heat].map((s) => s.split(";"));
  const unjudged = new Set(JSON.parse(data.unjudged));
  const varying = range(extent.length).filter((axis) => extent[axis] > 1);
  const [rowAxis, columnAxis] = [varying.at(-2), varying.at(-1)];
  const cells = heat.map((value, place) => {
    const index = [...origin];
    for (let axis = extent.length - 1, rest = place; axis >= 0; --axis) {
      index[axis] += rest % extent[axis];
      rest = Math.floor(rest / extent[axis]);
    }
    const isJudged = !unjudged.has(place);
    return { index, expected: expected[place], actual: actual[place], heat: +value, isJudged };
  });
  const chunks = (list, size = 1) =>
    range(Math.ceil(list.length / size)).map((i) => list.slice(i * size, (i + 1) * size));
  const planes = chunks(chunks(cells, extent[columnAxis]), extent[rowAxis]);
  return { output: data.output, shape, origin, extent, rowAxis, columnAxis, cells, planes };
}

// Rounds each fraction in a value, which may be complex. Integers stay whole.
function rounded(value, digits) {
  return value.replace(/\d+\.\d+(e[-+]?\d+)?/g, (number) => {
    const short = Number(Number(number).toPrecision(digits));
    return short >= 1e6 || (short > 0 && short < 1e-3) ? short.toExponential() : String(short);
  });
}

// The fewest digits at which every wrong value differs from the expected one.
function digitsNeeded(cells) {
  const differing = cells.filter((cell) => isWrong(cell) && cell.expected !== cell.actual);
  let digits = 3;
  const looksRight = (cell) => rounded(cell.expected, digits) === rounded(cell.actual, digits);
  while (digits < 17 && differing.some(looksRight)) ++digits;
  return digits;
}

function planeName({ rowAxis, columnAxis }, plane) {
  const places = plane[0][0].index.map((at, axis) =>
    axis === rowAxis || axis === columnAxis ? ":" : at,
  );
  return `[${places}]`;
}

function cellText(cell) {
  if (!cell.isJudged) return `[${cell.index}]: got ${cell.actual}; not judged`;
  const verdict = isWrong(cell) ? "wrong" : "right";
  return `[${cell.index}]: expected ${cell.expected}, got ${cell.actual}; ${verdict}`;
}

function planeTable(excerpt, plane, caption, cellOf) {
  const heading = (scope, cell, axis) => element("th", { scope }, cell.index[axis] ?? "");
  const head = plane[0].map((cell) => heading("col", cell, excerpt.columnAxis));
  const rows = plane.map((row) =>
    element("tr", {}, heading("row", row[0], excerpt.rowAxis), ...row.map(cellOf)),
  );
  return element(
    "table",
    {},
    element("caption", {}, caption),
    element("thead", {}, element("tr", {}, element("td", {}), ...head)),
    element("tbody", {}, ...rows),
  );
}

// Three tables with one cursor, which follows the pointer and the arrow keys.
function planeView(excerpt, plane) {
  const cells = plane.flat();
  const width = plane[0].length;
  const digits = digitsNeeded(cells);
  const readout = element("output", { className: "code" });
  const table = (caption, styleOf, textOf) =>
    planeTable(excerpt, plane, caption, (cell) => {
      const onpointerenter = () => moveTo(cells.indexOf(cell));
      return element("td", { className: styleOf(cell), onpointerenter }, textOf(cell));
    });
  const valueClass = (cell) => (isWrong(cell) ? "wrong" : cell.isJudged ? "" : "unjudged");
  const tables = [
    table("Error", heatClass, (cell) => (isWrong(cell) ? "×" : cell.isJudged ? "" : "?")),
    table("Expected", valueClass, (cell) => (cell.isJudged ? rounded(cell.expected, digits) : "?")),
    table("Actual", valueClass, (cell) => rounded(cell.actual, digits)),
  ];
  tables[0].className = "errors-map";
  const boxes = tables.map((one) => one.querySelectorAll("tbody td"));

  let cursor = 0;
  function moveTo(place) {
    if (!cells[place]) return;
    for (const list of boxes) {
      list[cursor].classList.remove("cursor");
      list[place].classList.add("cursor");
    }
    cursor = place;
    readout.textContent = cellText(cells[place]);
  }
  function onkeydown(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    moveTo(cursor + step);
    boxes[1][cursor].scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  moveTo(Math.max(0, cells.findIndex(isWrong)));

  const ariaLabel = `Plane ${planeName(excerpt, plane)}. The arrow keys choose an element.`;
  const properties = { className: "tables scroll", tabIndex: 0, role: "group", ariaLabel };
  return [element("div", { ...properties, onkeydown }, ...tables), readout];
}

function planeButton(excerpt, plane, onclick) {
  const dots = plane.flat().map((cell) => element("i", { className: heatClass(cell) }));
  const map = element("span", { className: "thumbnail" }, ...dots);
  map.style.setProperty("--columns", plane[0].length);
  const wrong = plane.flat().filter(isWrong).length;
  const otherwise = plane.flat().some((cell) => cell.isJudged) ? "right" : "not judged";
  const count = element("span", { className: "muted" }, wrong ? `${wrong} wrong` : otherwise);
  const name = element("code", {}, planeName(excerpt, plane));
  return element("button", { type: "button", onclick }, map, name, count);
}

function heatCaption({ output, shape, origin, extent, cells }) {
  const box = origin.map((start, axis) => `${start}:${start + extent[axis]}`);
  const part = `${shape}` === `${extent}` ? "" : `, the part [${box}]`;
  const wrong = cells.filter(isWrong).length;
  const steps = heatSteps.map((end, step) =>
    element(
      "span",
      {},
      element("i", { className: `heat-${step}` }),
      end < 1 ? `≤ ${percent(end)}` : "more",
    ),
  );
  const unjudged = cells.filter((cell) => !cell.isJudged).length;
  if (unjudged)
    steps.push(element("span", {}, element("i", { className: "unjudged" }), `${unjudged} not judged`));
  return element(
    "figcaption",
    {},
    element("b", {}, `Output ${output}, of shape [${shape}]${part}: ${wrong} of ${cells.length} wrong`),
    element("span", { className: "legend muted" }, "Error over the largest value", ...steps),
  );
}

function drawHeatMap(figure) {
  const excerpt = readExcerpt(figure.dataset);
  const { planes } = excerpt;
  const view = element("div", {});
  const buttons = planes.map((plane, i) => planeButton(excerpt, plane, () => choose(i)));
  function choose(chosen) {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === chosen));
    view.replaceChildren(...planeView(excerpt, planes[chosen]));
  }
  choose(Math.max(0, planes.findIndex((plane) => plane.flat().some(isWrong))));
  const chooser = planes.length > 1 ? [element("div", { className: "planes" }, ...buttons)] : [];
  const call = element("div", { className: "code muted" }, figure.dataset.call);
  figure.append(heatCaption(excerpt), call, ...chooser, view);
  figure.hidden = false;
}
