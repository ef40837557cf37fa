// Save any figure as a file, and copy the methods.
const PNG_SCALE = 3;

function svgOf(figure) {
  const drawing = figure.querySelector(".drawing > *");
  if (drawing.src) return drawing.src;
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(drawing))}`;
}

async function pngOf(figure) {
  const image = Object.assign(new Image(), { src: svgOf(figure) });
  await image.decode();
  const [width, height] = [PNG_SCALE * image.naturalWidth, PNG_SCALE * image.naturalHeight];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, width, height);
  pen.drawImage(image, 0, 0, width, height);
  return canvas.toDataURL();
}

function offerSaving(figure, owner = "") {
  const tools = element(figure, "p", { className: "steps" });
  for (const [form, make] of Object.entries({ svg: svgOf, png: pngOf })) {
    const button = element(tools, "button", { textContent: `Save ${form.toUpperCase()}` });
    button.ariaLabel = `${button.textContent}: ${figure.querySelector("h3").textContent}`;
    button.addEventListener("click", async () => {
      const name = [owner, figure.dataset.name].filter(Boolean).join("_").replace(/[^\p{L}\p{N}_-]+/gu, "_");
      Object.assign(document.createElement("a"), { href: await make(figure), download: `${name}.${form}` }).click();
    });
  }
}

for (const figure of all("figure")) offerSaving(figure);

byId("copy")?.addEventListener("click", async ({ target }) => {
  const parts = all("#methods > :not(.heading)");
  try {
    await navigator.clipboard.writeText(parts.map((part) => part.textContent).join("\n\n"));
    target.textContent = "Copied";
  } catch {
    getSelection().setBaseAndExtent(parts[0], 0, parts.at(-1), 1);
    target.textContent = "Selected: now copy it";
  }
});
