// Draw what charts.py describes, as one SVG that also stands alone as a file.
const INK = "#222";
const GUIDE = { stroke: "#999", "stroke-dasharray": "4 3", "stroke-width": 1, fill: "none" };
const LETTER = 6.9; // About the width of one.
const BLANK = 255;
let widest = 1100;

function shape(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function unpacked([low, step, text]) {
  return Array.from(atob(text), (letter) => letter.charCodeAt(0)).map((steps) => (steps === BLANK ? NaN : low + step * steps));
}

function unpackedMark(mark, [first, last]) {
  const found = { ...mark };
  for (const key of ["x", "y", "low", "high", "half"]) if (key in mark) found[key] = unpacked(mark[key]);
  found.x ??= found.y.map((_, i) => first + ((last - first) * i) / Math.max(found.y.length - 1, 1));
  found.low ??= found.half?.map((half, i) => found.y[i] - half);
  found.high ??= found.half?.map((half, i) => found.y[i] + half);
  return found;
}

function unpackedChart(chart) {
  const panels = chart.panels.map((panel) => ({
    ...panel,
    marks: panel.marks.map((mark) => unpackedMark(mark, chart.xLimits)),
  }));
  return { ...chart, panels };
}

function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high && found.length <= most; n++) {
    found.push(Number((n * step).toPrecision(12)));
  }
  return found;
}

function padded([low, high], share) {
  const margin = share * (high - low) || Math.abs(low) / 2 || 1;
  return [low - margin, high + margin];
}

function limitsOf({ marks, limits, guide }) {
  if (limits) return padded(limits, 0.02);
  const values = [guide, ...marks.filter((mark) => mark.kind !== "shade").flatMap((mark) => [mark.y, mark.low, mark.high].flat())].filter(Number.isFinite);
  if (!values.length) return [0, 1];
  return padded([values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))], 0.06);
}

const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
const stroke = (mark) => ({ stroke: mark.colour, "stroke-dasharray": mark.dashed ? "6 3" : "none", fill: "none" });
const shortened = (text, room) => (text.length * LETTER > room ? `${text.slice(0, room / LETTER - 1)}…` : text);

// The stretches of a mark between blanks, each as a list of indices.
function runs(values) {
  const found = [[]];
  values.forEach((value, i) => (Number.isFinite(value) ? found.at(-1).push(i) : found.push([])));
  return found.filter((run) => run.length);
}

function drawMark(area, mark, x, y) {
  if (mark.kind === "shade") {
    const half = (mark.x[1] - mark.x[0]) / 2;
    for (const run of runs(mark.y.map((on) => (on > 0.5 ? 1 : NaN)))) {
      const [from, to] = [x(mark.x[run[0]] - half), x(mark.x[run.at(-1)] + half)];
      shape(area, "path", { d: `M${from},0V9999H${to}V0`, fill: mark.colour, opacity: 0.2 });
    }
    return;
  }
  const at = (values) => (i) => `${x(mark.x[i]).toFixed(1)},${y(values[i]).toFixed(1)}`;
  const path = (values, trace) => runs(values).map((run) => `M${trace(run).join(" ")}`).join("");
  if (mark.kind === "points") {
    for (const i of runs(mark.low ?? []).flat()) {
      shape(area, "path", { d: `M${at(mark.low)(i)} ${at(mark.high)(i)}`, stroke: mark.colour });
    }
    for (const i of runs(mark.y).flat()) shape(area, "circle", { cx: x(mark.x[i]), cy: y(mark.y[i]), r: 3.2, fill: mark.colour });
    return;
  }
  if (mark.kind === "area") {
    const floor = (run) => [run.at(-1), run[0]].map((i) => `${x(mark.x[i])},${y(0)}`);
    const d = path(mark.y, (run) => [...run.map(at(mark.y)), ...floor(run)]);
    area.prepend(shape(area, "path", { d, fill: mark.colour })); // Beneath the lower ones.
    return;
  }
  if (mark.low) {
    const around = (run) => [...run.map(at(mark.low)), ...run.map(at(mark.high)).reverse()];
    shape(area, "path", { d: path(mark.low, around), fill: mark.colour, opacity: 0.2 });
  }
  const look = { ...stroke(mark), "stroke-width": 1.6, "stroke-linejoin": "round", "data-label": mark.label };
  shape(area, "path", { d: path(mark.y, (run) => run.map(at(mark.y))), ...look });
}

// Keys in rows from `top`. Returns where they end.
function drawLegend(svg, marks, left, width, top) {
  let [x, y] = [left, top];
  for (const mark of new Map(marks.filter((mark) => mark.label).map((mark) => [mark.label, mark])).values()) {
    const label = shortened(mark.label, width - left - 24);
    const room = 24 + label.length * LETTER;
    if (x > left && x + room > width) [x, y] = [left, y + 17];
    const look = { "stroke-width": mark.kind === "line" ? 2.5 : 9, opacity: mark.kind === "shade" ? 0.2 : 1 };
    shape(svg, "path", { d: `M${x},${y + 8}h18`, ...stroke(mark), ...look }); // A dot would pass for data.
    shape(svg, "text", { x: x + 23, y: y + 12, "text-anchor": "start", class: "key" }, label);
    x += room + 8;
  }
  return x > left ? y + 20 : y;
}

// Replace the holder's content, and return the last panel's scales. `span` narrows the x axis.
function drawChart(holder, chart, subject = "", span = chart.xLimits) {
  const { xLabel, xNames = [], sessions = [], panels } = chart;
  const [wide, square, stacked] = [chart.shape === "wide", chart.shape === "square", panels.length > 1];
  const width = Math.max(300, Math.min(holder.clientWidth, wide ? widest : square ? 380 : 460));
  const [left, right] = [54, width - 16];
  const height = square ? right - left : stacked ? 84 : wide ? 170 : 250;
  const x = scale(wide ? padded(span, 0.002) : padded(span, 0.02), left, right);
  holder.replaceChildren();
  const svg = shape(holder, "svg", {
    role: "img",
    "aria-label": `${panels.map((panel) => panel.title).join(", ")} against ${xLabel}`,
    "font-family": "Arial, Helvetica, sans-serif",
    "font-size": 12.5,
    "text-anchor": "middle",
    fill: INK,
  });
  if (subject) shape(svg, "text", { x: right, y: 12, "text-anchor": "end", fill: "#566270" }, shortened(subject, width - 20));
  let [bottom, y] = [subject ? 14 : 0];
  for (const panel of panels) {
    const top = bottom + (stacked ? 24 : 8);
    const limits = limitsOf(panel);
    bottom = top + height;
    y = scale(limits, bottom, top);
    const box = { x: left, y: top, width: right - left, height };
    const area = shape(svg, "svg", { ...box, viewBox: Object.values(box).join(" ") }); // It clips.
    const starts = sessions.slice(1).map(([, row]) => `M${x(row - 0.5)},${top}V${bottom}`);
    if (starts.length) shape(area, "path", { d: starts.join(""), stroke: INK, opacity: 0.2, class: "boundaries" });
    if (square) shape(area, "path", { d: `M${x(0)},${y(0)} ${x(1)},${y(1)}`, ...GUIDE });
    if (Number.isFinite(panel.guide)) shape(area, "path", { d: `M${left},${y(panel.guide)}H${right}`, ...GUIDE });
    for (const mark of panel.marks) drawMark(area, mark, x, y);
    let frame = `M${left},${top}V${bottom}H${right}`;
    for (const value of ticks(limits, stacked ? 4 : 6)) {
      frame += `M${left},${y(value)}h-4`;
      shape(svg, "text", { x: left - 7, y: y(value) + 4, "text-anchor": "end" }, value);
    }
    shape(svg, "path", { d: frame, fill: "none", stroke: INK });
    const place = stacked
      ? { x: left, y: top - 6, "text-anchor": "start", "font-weight": 600 }
      : { transform: `translate(13,${(top + bottom) / 2}) rotate(-90)` };
    shape(svg, "text", { ...place, class: "panel" }, shortened(panel.title, stacked ? right - left : height + 40));
  }
  const every = Math.ceil((xNames.length * 22) / (right - left));
  const labels = xNames.length
    ? xNames.map((name, i) => [i, shortened(name, (every * (right - left)) / xNames.length)]).filter(([i]) => i % every === 0)
    : ticks(span, Math.max(5, Math.floor(width / 90))).map((value) => [value, value]);
  for (const [value, label] of labels) {
    shape(svg, "path", { d: `M${x(value)},${bottom}v4`, stroke: INK });
    shape(svg, "text", { x: x(value), y: bottom + 18 }, label);
  }
  shape(svg, "text", { x: (left + right) / 2, y: bottom + 37 }, shortened(xLabel, right - left));
  const end = drawLegend(svg, panels.flatMap((panel) => panel.marks), wide && width > 500 ? left : 8, width, bottom + 44);
  for (const [name, value] of Object.entries({ width, height: end, viewBox: `0 0 ${width} ${end}` })) svg.setAttribute(name, value);
  return { svg, x, y };
}
