// Find an animal or a session, and show its own scores and figures.
const MOST_FOUND = 8;
const views = all("template[data-kind]").map((template) => ({ ...template.dataset, template }));
const noView = Object.fromEntries(["zoom", ...views.map((view) => view.kind)].map((key) => [key, null]));
const addressOf = (view) => `#${new URLSearchParams({ [view.kind]: view.name })}`;
const viewIn = (chosen) => views.find((view) => chosen.get(view.kind) === view.name);
let shownView = null;

function openView(view) {
  choose({ ...noView, [view.kind]: view.name });
  goTo(byId("view"));
}

function fillView(view) {
  const section = byId("view");
  section.hidden = !view;
  byId("view-content").replaceChildren(view?.template.content.cloneNode(true) ?? "");
  if (!view) return;
  section.querySelector("h2").textContent = view.title;
  const others = views.filter((other) => other.kind === view.kind);
  byId("previous").href = addressOf(others.at(others.indexOf(view) - 1));
  byId("next").href = addressOf(others[(others.indexOf(view) + 1) % others.length]);
  watchTables(section);
  for (const figure of all("figure", section)) {
    offerSaving(figure, view.name);
    figure.chart = unpackedChart(JSON.parse(figure.dataset.chart));
    if (figure.chart.sessions.length > 1) offerSessions(figure);
  }
}

function offerSessions(figure) {
  const label = Object.assign(document.createElement("label"), { className: "part", textContent: "Show " });
  const select = element(label, "select");
  select.append(new Option("all sessions", ""), ...figure.chart.sessions.map(([name], i) => new Option(name, i)));
  select.addEventListener("change", () => choose({ zoom: select.value || null }, "replaceState"));
  figure.querySelector("h3").after(label);
}

function drawView() {
  for (const figure of all("#view figure")) {
    const { sessions, xLimits } = figure.chart;
    const part = Number.parseInt(choices.get("zoom"));
    const [name, start] = sessions[part] ?? [];
    const span = name === undefined ? xLimits : [start, (sessions[part + 1]?.[1] ?? xLimits[1] + 1) - 1];
    for (const select of all("select", figure)) select.value = name === undefined ? "" : part;
    const subject = name === undefined ? shownView.name : `${shownView.name}, ${name}`;
    drawChart(figure.querySelector(".drawing"), figure.chart, subject, span);
  }
}

// An exact name comes first, then names that start with the text, names that hold it, and labels.
function matches(typed) {
  const text = typed.trim().toLowerCase();
  const rank = ({ name, labels }) => {
    const own = name.toLowerCase();
    return [name === typed.trim(), own === text, own.startsWith(text), own.includes(text), labels.toLowerCase().includes(text)].indexOf(true);
  };
  return text ? views.filter((view) => rank(view) >= 0).sort((a, b) => rank(a) - rank(b)) : [];
}

function listMatches() {
  const [typed, list] = [byId("find").value, byId("found")];
  const found = matches(typed);
  list.replaceChildren();
  for (const view of found.slice(0, MOST_FOUND)) {
    const link = element(element(list, "li"), "a", { href: addressOf(view), textContent: view.name });
    element(link, "small", { textContent: [view.kind, view.labels].filter(Boolean).join(", ") });
  }
  if (found.length > MOST_FOUND) element(list, "li", { textContent: `${found.length - MOST_FOUND} more: keep typing.` });
  if (typed.trim() && !found.length) element(list, "li", { textContent: "Nothing has that name." });
}

function clearSearch() {
  byId("find").value = "";
  listMatches();
}

if (views.length) {
  const field = byId("find");
  field.addEventListener("input", listMatches);
  field.parentElement.addEventListener("keydown", (event) => {
    const stops = [field, ...all("#found a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === field) stops[1]?.click();
    else return;
    event.preventDefault();
  });
  byId("another").addEventListener("click", () => field.focus());
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    const view = link && viewIn(new URLSearchParams(link.hash.slice(1)));
    if (!view || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    clearSearch();
    openView(view);
    if (link.matches("#previous, #next")) link.focus({ preventScroll: true });
  });
  follow(() => {
    const view = viewIn(choices);
    if (view !== shownView) fillView((shownView = view));
    drawView();
  });
  addEventListener("resize", drawView);
  // Shrunk from a screen's width to a page's, a chart's type would be too small.
  for (const [event, width] of Object.entries({ beforeprint: 780, afterprint: widest })) {
    addEventListener(event, () => {
      widest = width;
      drawView();
    });
  }
  // On Back and reload the browser restores the place itself.
  if (shownView && performance.getEntriesByType("navigation")[0]?.type === "navigate") goTo(byId("view"));
}
