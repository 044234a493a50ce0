// Choosing units, judging a pair, and making edits by button or by key.

let edits = recalledEdits();
let { units, made } = afterEdits(edits);
let shown = []; // the ids of one unit or two
let drawnSplit = null; // an edit that waits for the user's word
const button = (act) => $(`[data-act="${act}"]`, curation);
const OUTLINE_FIRST = "Draw round some spikes first";
const isSorted = (unit) => unit.id < overview.idCount;

// The live units that hold spikes of one of the result's, the largest first.
function heirs(id) {
  const holds = (unit) => unit.pieces.some((piece) => piece.sorted.id === id);
  if (units.has(id)) return [id];
  return [...units.values()]
    .filter(holds)
    .sort((a, b) => b.count - a.count)
    .map((it) => it.id);
}

const mainHeir = (id) => heirs(id)[0];

function judgement([a, b]) {
  if (!b) {
    const doubt = overview.queue.find((item) => String(item.units) === String(a.id));
    if (isSorted(a)) return [doubt ? `${doubt.title}.` : "", a.reason];
    return ["", "It gets its figures, and a label unless you set one, when the edits are applied."];
  }
  if (a.group !== b.group) return ["Two neurons: they lie on different groups of channels.", ""];
  if (!a.count || !b.count) return ["", "One of them has no spikes in this recording."];
  const [ours, theirs] = [a, b].map((unit) => unit.pieces.map((piece) => piece.sorted.id));
  if (ours.some((id) => theirs.includes(id))) {
    return ["Parts of one sorted unit.", "Two neurons would form two clusters."];
  }
  const joins = ([p, q]) => ours.includes(p) && theirs.includes(q);
  const pair = overview.pairs.find((it) => joins(it.units) || joins(it.units.toReversed()));
  const [title, evidence] = pair ? [pair.title, pair.evidence] : overview.unlike;
  const judged = (pair?.units ?? [...ours, ...theirs]).join(" and ");
  const before = isSorted(a) && isSorted(b) ? "" : `Judged on units ${judged}, before your edits. `;
  return [`${title}.`, before + evidence];
}

function fillMenu(menu, id, ...first) {
  const entry = (unit) => {
    const count = `${unit.pieces.some((piece) => piece.kept) ? "~" : ""}${commas(unit.count)}`;
    return new Option([`Unit ${unit.id}`, unit.label, count].filter(Boolean).join(" · "), unit.id);
  };
  menu.replaceChildren(...first, ...[...units.values()].map(entry));
  menu.value = id ?? "";
}

function show(ids, fromQueue = false) {
  shown = [...new Set(ids)];
  const pair = shown.map((id) => units.get(id));
  $("#queue .chosen")?.classList.toggle("left", !fromQueue);
  fillMenu($("#first"), shown[0]);
  fillMenu($("#second"), shown[1], new Option("Compare with…", ""));
  [$("#judgement b").textContent, $("#judgement span").textContent] = judgement(pair);
  button("swap").disabled = !pair[1];
  button("merge").disabled = pair[0].group !== pair[1]?.group;
  offerSplit(null);
  $$("figure", curation).forEach(redraw);
}

function offerSplit(edit) {
  drawnSplit = edit;
  Object.assign(button("split"), { disabled: !edit, title: edit ? "" : OUTLINE_FIRST });
  button("split").firstChild.textContent = edit ? `Split ${edit.units[0]} ` : "Split ";
  button("split").classList.toggle("primary", Boolean(edit));
}

// An outline splits the shown unit that has the most spikes inside it.
function outlined(plot, corners) {
  const outline = corners.x.map((x, at) => [x, corners.y[at]]);
  const split = { ...plot.layout.meta, outline };
  const sizes = (id) => halves(units.get(id), split).map((side) => side.flatMap(spikesOf).length);
  const [[id, outside, inside]] = shown.map((it) => [it, ...sizes(it)]).sort((a, b) => b[2] - a[2]);
  offerSplit(outside && inside ? { kind: "split", units: [id], ...split } : null);
}

// The queue

function queueRow(item) {
  const onclick = () => {
    $("#queue .chosen")?.classList.remove("chosen");
    row.classList.add("chosen");
    keepInList(row);
    show(item.units.map(mainHeir), true);
  };
  const row = element("button", { onclick }, element("b", {}, item.units.join(" + ")), item.title);
  return row;
}

function stepQueue(sibling) {
  const row = $("#queue .chosen");
  (row ? row[sibling] : $("#queue button"))?.click();
}

function isSettled({ units: [a, b] }) {
  return b === undefined ? (units.get(a)?.labelled ?? !units.has(a)) : mainHeir(a) === mainHeir(b);
}

// Edits

function markUnit(index, place) {
  const { id } = overview.units[index];
  const unit = units.get(id);
  place.textContent = unit ? unit.label : `now ${heirs(id).join(", ")}`;
  place.classList.toggle("edited", !unit || Boolean(unit.labelled));
}

function listEdits() {
  const list = $("#edits ol");
  list.replaceChildren(...edits.map((edit, at) => element("li", {}, inWords(edit, made[at]))));
  list.scrollTop = list.scrollHeight;
  button("undo").disabled = button("save").disabled = !edits.length;
  $("#command").hidden = true;
  $$("#queue button").forEach((row, at) =>
    row.classList.toggle("done", isSettled(overview.queue[at])),
  );
  for (const row of $$("tr[data-view]")) markUnit(row.dataset.view, row.cells[1]);
  markUnit(chosen, $(".badge", view));
}

function setEdits(changed) {
  edits = changed;
  ({ units, made } = afterEdits(edits));
  keepEdits(edits);
  listEdits();
}

function make(edit) {
  setEdits([...edits, edit]);
  show(made.at(-1).length ? made.at(-1) : shown);
}

function label(id, name) {
  if (units.has(id)) make({ kind: "label", units: [id], label: name });
  else announce(`Unit ${id} is now unit ${heirs(id).join(" and ")}. Label that under Curate.`);
}

const actions = {
  merge: () => make({ kind: "merge", units: shown }),
  split: () => make(drawnSplit),
  swap: () => show(shown.toReversed()),
  save: () => saveEdits(edits),
  copy: () => copy($("#command code")),
  undo: () => {
    const undone = edits.at(-1);
    setEdits(edits.slice(0, -1));
    show(undone.kind === "label" ? shown : undone.units);
  },
};

// From a unit's own panel

const chosenId = () => overview.units[chosen].id;

function compareChosen() {
  const likest = overview.pairs.find((pair) => pair.units.includes(chosenId()))?.units ?? [];
  show([chosenId(), ...likest].map(mainHeir));
  curation.scrollIntoView();
}

function equipView() {
  const compare = element(
    "button",
    { onclick: compareChosen },
    "Merge or split ",
    element("kbd", {}, "c"),
  );
  const toolbar = element(
    "span",
    { className: "toolbar" },
    $(".labels", curation).cloneNode(true),
    compare,
  );
  $(".badge", view).after(toolbar);
  markUnit(chosen, $(".badge", view));
}

// Wiring

const makers = {
  scores: scoresFigure,
  amplitudes: amplitudesFigure,
  waveforms: waveformsFigure,
  correlograms: correlogramsFigure,
};
for (const card of $$("figure", curation)) {
  const plot = $(".plot", card);
  card.makeFigure = () => makers[card.id.replace("curate-", "")](shown.map((id) => units.get(id)));
  card.addEventListener("drawn", () => {
    plot.on("plotly_selected", (it) => {
      if (it?.lassoPoints && it.selections.length === 1) outlined(plot, it.lassoPoints);
      else offerSplit(null);
    });
    plot.on("plotly_deselect", () => offerSplit(null));
  });
}

for (const [act, action] of Object.entries(actions)) button(act).onclick = action;
for (const menu of $$("select", curation)) {
  menu.onchange = () => {
    show([$("#first").value, $("#second").value].filter(Boolean).map(Number));
    if (!menu.keyed) menu.blur(); // so that the next key is an edit, and not a search of the menu
  };
  menu.onkeydown = () => (menu.keyed = true);
  menu.onpointerdown = () => (menu.keyed = false);
}
document.addEventListener("click", ({ target }) => {
  const name = target.closest("[data-label]")?.dataset.label;
  if (name) label(curation.contains(target) ? shown[0] : chosenId(), name);
});

const press = (act) => () => button(act).click();
const editKeys = (unit) => ({
  g: () => label(unit(), "good"),
  m: () => label(unit(), "multi-unit"),
  n: () => label(unit(), "noise"),
  z: press("undo"),
  "ctrl+z": press("undo"),
});
Object.assign(keys.get($("#browser")), editKeys(chosenId), { c: compareChosen });
keys.set(curation, {
  ...editKeys(() => shown[0]),
  j: press("merge"),
  s: press("split"),
  x: press("swap"),
  arrowup: () => stepQueue("previousElementSibling"),
  arrowdown: () => stepQueue("nextElementSibling"),
});

// Another tab on the same result must not undo this one's work, nor this one that's.
addEventListener("storage", ({ key }) => key === storageKey && location.reload());

view.addEventListener("chosen", equipView);
equipView();
$("#queue").append(...overview.queue.map(queueRow));
listEdits();
if (overview.queue.length) $("#queue button").click();
else show([mainHeir(chosenId())]);
