// Sort tables, and say when one has more than shows.
const collator = new Intl.Collator("en", { numeric: true });

function sortBy(heading) {
  const table = heading.closest("table");
  const rising = heading.getAttribute("aria-sort") !== "ascending";
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", rising ? "ascending" : "descending");

  const rows = [...table.tBodies[0].rows];
  const cells = rows.map((row) => row.cells[heading.cellIndex]);
  const numeric = cells.some((cell) => "key" in cell.dataset);
  const keys = new Map(rows.map((row, i) => [row, numeric ? cells[i].dataset.key : cells[i].textContent]));
  const value = (key) => Number(key.replace("inf", "Infinity"));
  const compare = numeric ? (a, b) => value(a) - value(b) || 0 : collator.compare;
  const known = rows.filter((row) => keys.get(row));
  known.sort((a, b) => (rising ? 1 : -1) * compare(keys.get(a), keys.get(b)));
  table.tBodies[0].append(...known, ...rows.filter((row) => !keys.get(row))); // Blanks go last either way.
  table.parentElement.scrollTop = 0;
}

addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable thead th");
  if (heading) sortBy(heading);
});

// Phones hide scroll bars.
const overflowWatcher = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const more = target.scrollWidth > target.clientWidth + 1 || target.scrollHeight > target.clientHeight + 1;
    requestAnimationFrame(() => target.parentElement.classList.toggle("overflowing", more));
  }
});
const watchTables = (root) => all(".scroll", root).forEach((box) => overflowWatcher.observe(box));
watchTables(document);
