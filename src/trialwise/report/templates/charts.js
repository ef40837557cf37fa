// Small SVG charts. These files run as one module, in the order that page.py lists them.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const GUIDE = { stroke: "#999", "stroke-dasharray": "4 3", "stroke-width": 1 };

function shape(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  parent.append(node);
  return node;
}

function ticks([low, high]) {
  const rough = (high - low) / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const found = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) found.push(Number((n * step).toPrecision(12)));
  return found;
}

// Replace the holder's content with empty axes.
function chart(holder, width, xRange, yRange, xLabel, yLabel) {
  const [left, right, top, bottom] = [52, width - 16, 8, 300];
  const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);
  const [x, y] = [scale(xRange, left, right), scale(yRange, bottom, top)];
  holder.replaceChildren();
  const svg = shape(holder, "svg", {
    class: "chart",
    width: 1.15 * width,
    viewBox: `0 0 ${width} ${bottom + 44}`,
    role: "img",
    "aria-label": `${yLabel} against ${xLabel.toLowerCase()}`,
  });
  let frame = `M${left},${top}V${bottom}H${right}`;
  for (const value of ticks(xRange)) {
    frame += `M${x(value)},${bottom}v4`;
    shape(svg, "text", { x: x(value), y: bottom + 18 }, value);
  }
  for (const value of ticks(yRange)) {
    frame += `M${left},${y(value)}h-4`;
    shape(svg, "text", { x: left - 7, y: y(value) + 4, class: "end" }, value);
  }
  shape(svg, "path", { d: frame, fill: "none", stroke: "#222" });
  shape(svg, "text", { x: (left + right) / 2, y: bottom + 38 }, xLabel);
  shape(svg, "text", { transform: `translate(13,${(top + bottom) / 2}) rotate(-90)` }, yLabel);
  const line = (xs, ys, attributes) => {
    const points = xs.map((value, i) => `${x(value).toFixed(1)},${y(ys[i]).toFixed(1)}`).join(" ");
    return shape(svg, "polyline", { points, fill: "none", "stroke-width": 1.8, ...attributes });
  };
  return { svg, x, y, line };
}

function rocChart(holder) {
  const axes = chart(holder, 360, [-0.02, 1.02], [-0.02, 1.02], "False-positive rate", "True-positive rate");
  axes.line([0, 1], [0, 1], GUIDE);
  return axes;
}

// Each entry is a label and the attributes of its line.
function addLegend(holder, entries) {
  const list = holder.appendChild(document.createElement("ul"));
  list.className = "legend";
  for (const [label, attributes] of entries) {
    const item = list.appendChild(document.createElement("li"));
    const key = shape(item, "svg", { width: 20, height: 8 });
    shape(key, "path", { d: "M0,4h20", "stroke-width": 2.5, ...attributes });
    item.append(label);
  }
}
