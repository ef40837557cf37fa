// Each score keeps its own cut-off, in the address.
const sliders = JSON.parse(byId("cutoffs")?.dataset.sliders ?? "[]");
const cutKey = (slider) => `cut:${slider.name}`;
const shownSlider = () => sliders.find((slider) => slider.name === choices.get("score")) ?? sliders[0];
const percent = (rate) => (Number.isNaN(rate) ? "n/a" : `${(100 * rate).toFixed(1)}%`);
let sliderWithButtons = null;

// The rates are in the order of slider.html.
function standing(slider) {
  const chosen = slider.thresholds.indexOf(choices.get(cutKey(slider)));
  const stop = chosen < 0 ? slider.named[0][1] : chosen;
  const [positives, negatives] = [Math.max(...slider.tp), Math.max(...slider.fp)];
  const [tp, fp] = [slider.tp[stop], slider.fp[stop]];
  const [fn, tn] = [positives - tp, negatives - fp];
  const accuracy = (tp + tn) / (positives + negatives);
  const rates = [tp / positives, tn / negatives, fp / negatives, tp / (tp + fp), tn / (tn + fn), accuracy];
  const threshold = slider.thresholds[stop];
  const rule = `${slider.name} ${slider.lower ? "≤" : "≥"}`;
  return { stop, threshold, rule, positives, negatives, counts: { tp, fp, fn, tn }, rates };
}

function drawSlider(slider, { threshold, rule, positives, negatives, rates }) {
  const curve = {
    kind: "line",
    label: `${rule} ${threshold} at the dot`,
    colour: slider.colour,
    x: slider.fp.map((n) => n / negatives),
    y: slider.tp.map((n) => n / positives),
  };
  const panels = [{ title: "Sensitivity", limits: [0, 1], marks: [curve] }];
  const chart = { shape: "square", xLabel: "False-alarm rate", xLimits: [0, 1], panels };
  const { svg, x, y } = drawChart(byId("slider-roc").querySelector(".drawing"), chart);
  shape(svg, "circle", { cx: x(rates[2]), cy: y(rates[0]), r: 6, fill: slider.colour, stroke: INK });
}

function offerNamed(slider) {
  byId("named").replaceChildren();
  for (const [name, stop] of slider.named) {
    const button = element(byId("named"), "button", { textContent: `${name}: ${slider.thresholds[stop]}` });
    button.addEventListener("click", () => choose({ [cutKey(slider)]: slider.thresholds[stop] }, "replaceState"));
  }
}

function showSliders() {
  const slider = shownSlider();
  const now = standing(slider);
  if (slider !== sliderWithButtons) offerNamed((sliderWithButtons = slider));
  drawSlider(slider, now);
  byId("slider-choice").selectedIndex = sliders.indexOf(slider);
  Object.assign(byId("slider"), { max: slider.thresholds.length - 1, value: now.stop, ariaValueText: now.threshold });
  const [lowest, highest] = slider.lower ? [1, -1] : [0, -2];
  byId("lowest").textContent = slider.thresholds.at(lowest);
  byId("highest").textContent = slider.thresholds.at(highest);
  byId("rule").textContent = `Call a row positive if ${now.rule}`;
  byId("threshold").textContent = now.threshold;
  for (const [id, count] of Object.entries(now.counts)) byId(id).textContent = count.toLocaleString("en");
  all("#rates dd").forEach((cell, k) => (cell.textContent = percent(now.rates[k])));
  all("#chosen tbody tr").forEach((row, k) => {
    const { rule, threshold, rates } = standing(sliders[k]);
    [`${rule} ${threshold}`, ...rates.map(percent)].forEach((text, j) => (row.cells[j].textContent = text));
  });
}

if (sliders.length) {
  const moved = (record) => ({ target }) =>
    choose({ [cutKey(shownSlider())]: shownSlider().thresholds[target.valueAsNumber] }, record);
  byId("slider").addEventListener("input", moved(null));
  byId("slider").addEventListener("change", moved("replaceState"));
  byId("slider-choice").addEventListener("change", ({ target }) => choose({ score: sliders[target.selectedIndex].name }));
  follow(showSliders);
}
