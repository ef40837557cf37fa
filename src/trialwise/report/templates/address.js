// Every choice lives in the address, so that Back, reload and a shared link all show the same page.
// These files run as one module, in the order that page.py lists them.
const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const listeners = [];
let choices = new URLSearchParams(location.hash.slice(1));

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Call `show` now, and whenever a choice changes.
function follow(show) {
  listeners.push(show);
  show();
}

// A null removes a choice. `record` is "pushState", "replaceState", or null in the midst of a drag.
function choose(changes, record = "pushState") {
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) choices.delete(key);
    else choices.set(key, value);
  }
  if (record && location.hash !== `#${choices}`) history[record](null, "", `#${choices}`);
  for (const show of listeners) show();
}

function goTo(section) {
  section.querySelector("h2").focus({ preventScroll: true });
  section.scrollIntoView();
}

addEventListener("popstate", () => {
  choices = new URLSearchParams(location.hash.slice(1));
  choose({}, null);
});

// A plain jump would drop the choices from the address.
for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    history.pushState(null, "");
    goTo(byId(link.hash.slice(1)));
  });
}
