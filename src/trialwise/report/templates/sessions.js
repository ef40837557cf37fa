const divided = (values, by) => values.map((value) => value / by);

function drawSessionRoc({ roc, aucs }) {
  const holder = byId("session-roc");
  const axes = rocChart(holder);
  const entries = Object.entries(roc).map(([model, [fpr, tpr]]) => {
    const look = { stroke: data.colours[model], "data-name": model };
    axes.line(divided(fpr, 1000), divided(tpr, 1000), look);
    return [`${model}: mean AUC ${aucs[model]}`, look];
  });
  addLegend(holder, [...entries, ["chance", GUIDE]]);
}

function drawSessionWeights({ images, weights }) {
  const paths = Object.entries(weights).map(([name, [mean, half]]) => ({
    name,
    at: mean.map((_, i) => (i * (images - 1)) / (mean.length - 1)),
    mean: divided(mean, 100),
    low: mean.map((value, i) => (value - half[i]) / 100),
    high: mean.map((value, i) => (value + half[i]) / 100),
  }));
  const low = Math.min(0, ...paths.flatMap((path) => path.low)) - 0.2;
  const high = Math.max(0, ...paths.flatMap((path) => path.high)) + 0.2;
  const holder = byId("session-weights");
  const width = Math.max(340, holder.clientWidth / 1.15);
  const axes = chart(holder, width, [0, images], [low, high], "Image", "Weight, with 95% band");
  axes.line([0, images], [0, 0], { stroke: "#ccc", "stroke-width": 1 });
  for (const { name, at, low, high } of paths) {
    const around = (out, back) => [...out, ...[...back].reverse()];
    axes.line(around(at, at), around(low, high), { fill: data.colours[name], opacity: 0.18 });
  }
  for (const { name, at, mean } of paths) axes.line(at, mean, { stroke: data.colours[name], "data-name": name });
  const entry = (name) => (name in weights ? [name, { stroke: data.colours[name] }] : [`${name}: never occurs`, {}]);
  addLegend(holder, data.strategies.map(entry));
}

function showSession(index) {
  byId("session-choice").selectedIndex = index;
  byId("session-text").replaceChildren(byId(`view-${index}`).content.cloneNode(true));
  drawSessionRoc(data.sessions[index]);
  drawSessionWeights(data.sessions[index]);
}

if (byId("session-choice")) {
  byId("session-choice").addEventListener("change", (event) => showSession(event.target.selectedIndex));
  for (const button of document.querySelectorAll("[data-view]")) {
    button.addEventListener("click", () => {
      showSession(Number(button.dataset.view));
      byId("session-choice").focus({ preventScroll: true });
      byId("session-choice").closest("section").scrollIntoView();
    });
  }
  showSession(0);
}
