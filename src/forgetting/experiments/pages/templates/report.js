// Users' text reaches the page only as textContent, and the CSV only as cells made safe in Python.
const PAGE = 60;
const cellOf = new Map(labels);
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator(undefined, { numeric: true });
const classes = [...new Set(cards.map((card) => card.label))].sort(collator.compare);
let limit = PAGE;

function preview(card) {
  const kind = card.image ? "img" : card.audio ? "audio" : "blockquote";
  const properties = {
    img: { src: card.image, alt: card.name },
    audio: { src: card.audio, controls: true, preload: "none" },
    blockquote: { textContent: card.text ?? "" },
  };
  return Object.assign(document.createElement(kind), properties[kind]);
}

function build(card) {
  const node = byId("card").content.firstElementChild.cloneNode(true);
  node.prepend(preview(card));
  node.classList.toggle("flagged", card.flagged);
  node.querySelector(".given").textContent = card.label;
  node.querySelector(".name").textContent = card.name || `id ${card.id}`;
  const chance = `${Math.min(99, Math.round(100 * card.wrong_probability))}% likely wrong, `;
  node.querySelector(".numbers").textContent =
    `${card.wrong_probability < 0 ? "" : chance}forgetting count ${card.forgetting_count}`;
  card.box = node.querySelector("input");
  card.choice = node.querySelector("select");
  card.choice.add(new Option(card.suggested_label, card.suggested_label));
  // There may be thousands of classes, so the others are added when they are first wanted.
  card.choice.onfocus = card.choice.onpointerdown = () => {
    if (card.choice.length > 1) return;
    for (const [label] of labels) {
      if (label && label !== card.suggested_label) card.choice.add(new Option(label, label));
    }
  };
  card.choice.onchange = () => (card.box.checked = true);
  card.node = node;
}

function inView() {
  const key = byId("sort").value;
  const only = classes[byId("class").value];
  const order = (a, b) =>
    typeof a[key] === "number" ? b[key] - a[key] : collator.compare(a[key], b[key]);
  return cards.filter((card) => only === undefined || card.label === only).sort(order);
}

const ticked = () => cards.filter((card) => card.box.checked);

function countTicks() {
  const count = ticked().length;
  byId("export").textContent = `Export ${count} correction${count === 1 ? "" : "s"}`;
  byId("export").disabled = !count;
}

function show() {
  const view = inView();
  byId("cards").replaceChildren(...view.slice(0, limit).map((card) => card.node));
  byId("more").hidden = view.length <= limit;
}

function exportCorrections() {
  const rows = ticked().map((card) => [
    card.id, card.name_cell, cellOf.get(card.label), cellOf.get(card.choice.value),
  ]);
  const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;
  const lines = ["id,name,label,corrected_label", ...rows.map((row) => row.map(quoted).join(","))];
  const file = new Blob([lines.join("\r\n") + "\r\n"], { type: "text/csv" });
  const link = { href: URL.createObjectURL(file), download: "corrections.csv" };
  Object.assign(document.createElement("a"), link).click();
}

cards.forEach(build);
classes.forEach((label, index) => byId("class").add(new Option(label, index)));
byId("cards").classList.toggle("wide", cards.some((card) => card.audio || card.text));
byId("cards").onchange = countTicks;
byId("class").onchange = byId("sort").onchange = () => { limit = PAGE; show(); };
byId("more").onclick = () => { limit += 2 * PAGE; show(); };
byId("tick-flagged").onclick = () => {
  for (const card of inView().slice(0, limit)) card.box.checked ||= card.flagged;
  countTicks();
};
byId("export").onclick = exportCorrections;
show();
