function showSlider({ colour, thresholds, tp, fp, start }) {
  const [positives, negatives] = [tp.at(-1), fp.at(-1)];
  const [holder, slider] = [byId("slider-roc"), byId("slider")];
  const axes = rocChart(holder);
  axes.line(fp.map((n) => n / negatives), tp.map((n) => n / positives), { stroke: colour });
  const marker = shape(axes.svg, "circle", { r: 6, fill: colour, stroke: "#222", "stroke-width": 1.5 });
  addLegend(holder, [["ROC curve, with a dot at this threshold", { stroke: colour }], ["chance", GUIDE]]);

  slider.oninput = () => {
    const stop = slider.valueAsNumber;
    const counts = { tp: tp[stop], fp: fp[stop], fn: positives - tp[stop], tn: negatives - fp[stop] };
    const rates = {
      sensitivity: counts.tp / positives,
      specificity: counts.tn / negatives,
      precision: counts.tp / (counts.tp + counts.fp),
      accuracy: (counts.tp + counts.tn) / (positives + negatives),
    };
    for (const [id, count] of Object.entries(counts)) byId(id).textContent = count.toLocaleString("en");
    for (const [id, rate] of Object.entries(rates)) {
      byId(id).textContent = Number.isNaN(rate) ? "n/a" : `${(100 * rate).toFixed(1)}%`;
    }
    byId("threshold").textContent = thresholds[stop];
    slider.setAttribute("aria-valuetext", thresholds[stop]);
    marker.setAttribute("cx", axes.x(1 - rates.specificity));
    marker.setAttribute("cy", axes.y(rates.sensitivity));
  };
  slider.max = thresholds.length - 1;
  slider.value = start;
  slider.oninput();
}

if (byId("slider")) {
  const showChosen = () => showSlider(data.sliders[byId("slider-choice").selectedIndex]);
  byId("slider-choice").addEventListener("change", showChosen);
  showChosen();
}
