// Draws each figure when it scrolls into sight.

const template = stored(document.body.dataset.template);
const config = {
  displayModeBar: false,
  doubleClick: "reset",
  responsive: true,
  scrollZoom: false,
  showTips: false,
};

if (!window.Plotly) {
  announce("This page belongs to a study, and draws its figures only inside the study's folder.");
}

// A card's figure is the stored one that its menu names, unless the card makes its own.
function figureOf(card) {
  if (card.makeFigure) return card.makeFigure();
  const { figure, caption } = ($(".menu", card)?.selectedOptions[0] ?? card).dataset;
  return { ...stored(figure), caption };
}

async function draw(card) {
  const plot = $(".plot", card);
  card.outdated = false;
  const { data, layout, frames, caption } = figureOf(card);
  if (caption !== undefined) $("figcaption", card).textContent = caption;
  plot.classList.toggle("space", Boolean(layout.scene));
  const camera = structuredClone({ ...template.layout.scene.camera, ...layout.scene?.camera });
  await Plotly.newPlot(plot, { data, layout: { ...layout, template }, frames, config });
  plot.ondblclick =
    layout.scene && (() => Plotly.relayout(plot, "scene.camera", structuredClone(camera)));
  plot.on("plotly_click", ({ points: [point] }) => {
    if (point.data.meta === "links" && point.customdata) location.href = point.customdata;
  });
  card.classList.toggle("drawn", !card.outdated);
  card.dispatchEvent(new Event("drawn"));
}

// Browsers allow few WebGL plots at once, so a figure far out of sight is put away again.
function erase(card) {
  card.classList.remove("drawn");
  Plotly.purge($(".plot", card));
}

// Drawing or erasing any plot makes Plotly cancel the timers of all, and an outline is reported by
// one that runs up to 100 ms after the drag. So changes wait for a drag, and a little longer.
const AFTER_DRAG_MS = 150;
let dragOver = Promise.resolve();

function holdForDrag({ target, button }) {
  if (button || !target.closest(".plot")) return;
  dragOver = new Promise((resume) => {
    for (const ending of ["pointerup", "pointercancel"]) {
      addEventListener(ending, () => setTimeout(resume, AFTER_DRAG_MS), { once: true });
    }
  });
}

document.addEventListener("pointerdown", holdForDrag, { capture: true });

// One change at a time, with a pause between, so that the page answers while it draws.
let changes = Promise.resolve();

function refresh(card) {
  const change = async () => {
    for (let awaited; awaited !== dragOver; ) await (awaited = dragOver);
    const wanted = card.isConnected && card.inSight && window.Plotly;
    const spent = card.outdated || !card.isConnected || $("canvas", card);
    if (wanted && !card.classList.contains("drawn")) await draw(card);
    if (!wanted && spent && $(".plot", card).data) erase(card);
    await new Promise((resume) => setTimeout(resume));
  };
  changes = changes.then(change).catch(reportError);
}

// Until its turn comes, the old figure is dimmed and ignores the pointer: an outline drawn on it
// would be wiped half way, or be taken for one round the new figure's spikes.
function redraw(card) {
  card.outdated = true;
  card.classList.remove("drawn");
  refresh(card);
}

const sight = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      target.inSight = isIntersecting;
      refresh(target);
    }
  },
  { rootMargin: "200px" },
);

// A 3-D plot would keep the wheel for itself, even though it does not zoom by it.
const keepWheel = (event) => event.target.matches?.("canvas") && event.stopPropagation();
document.addEventListener("wheel", keepWheel, { capture: true, passive: true });

// Menus with the same entry move together, so that neighbouring figures stay comparable.
function pick(entry) {
  for (const menu of $$(".menu")) {
    if (![...menu.options].some((option) => option.value === entry)) continue;
    menu.value = entry;
    redraw(menu.closest("figure"));
  }
}

function saveButton(card, format) {
  const name = format.toUpperCase();
  const onclick = () => {
    const plot = $(".plot", card);
    const titles = [card.closest("#view") && $("#view h2"), $("h4", card)];
    const words = titles.map((title) => title?.textContent ?? "").join(" ");
    const filename = words
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      .join("-");
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    Plotly.downloadImage(plot, { format, filename, ...size, scale: format === "png" ? 3 : 1 });
  };
  return element(
    "button",
    { className: "save", title: `Save this figure as ${name}`, onclick },
    name,
  );
}

function enlivenFigures(root) {
  for (const card of $$("figure", root)) {
    $("header", card).append(saveButton(card, "svg"), saveButton(card, "png"));
    $(".menu", card)?.addEventListener("change", ({ target }) => pick(target.value));
    sight.observe(card);
  }
}

enlivenFigures(document);

// Plotly answers a paused film by rejecting its promise, with no reason.
addEventListener("unhandledrejection", (event) => event.reason === undefined && event.preventDefault());
