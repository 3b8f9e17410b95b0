// Loading a file of corrections, which a spreadsheet may have saved again.
function parseCsv(text) {
  const mark = text.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:"((?:[^"]|"")*)"|([^${mark}\\r\\n]*))(${mark}|\\r\\n|\\n|\\r|$)`, "gy");
  const rows = [[]];
  for (const [, quoted, plain, end] of text.matchAll(cell)) {
    rows.at(-1).push(quoted?.replaceAll('""', '"') ?? plain);
    if (end !== mark) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

// Whether a spreadsheet could have made this cell of the text: 7 of 007, or another encoding's é.
function couldBe(cell, text) {
  const plain = (value) => value.replace(/[^\x20-\x3e\x40-\x7e]+/g, "?");
  const isNumber = cell.trim() !== "" && Number(cell) === Number(text);
  const isSwitch = /^(true|false)$/i.test(text) && cell.toLowerCase() === text.toLowerCase();
  return fromCell(cell) === text || isNumber || isSwitch || (/[\ufffd?]/.test(cell) && plain(fromCell(cell)) === plain(text));
}

// The class that a cell names, as an export spells it, if it fits just one.
function classOf(cell) {
  const exact = audit.classes.find((name) => fromCell(name) === fromCell(cell));
  const fitting = exact ? [exact] : audit.classes.filter((name) => couldBe(cell, fromCell(name)));
  return fitting.length === 1 ? fitting[0] : undefined;
}

// A row of the file as a change. `known` has the examples whose names and labels the page holds.
function changeOf(row, known) {
  const [split, decision] = [row.split.toLowerCase() || "train", row.decision.toLowerCase() || "relabel"];
  const misfit = (why) => new Error(`the row with id ${row.id} does not fit this data, as ${why}.`);
  if (!/^\d+$/.test(row.id) || !(Number(row.id) < audit.splits[split])) throw misfit(`the ${split} split has no such id`);
  const [key, label, corrected] = [`${split}:${Number(row.id)}`, classOf(row.label), classOf(row.corrected_label)];
  const entry = known.get(key) ?? { key, name: row.name, label };
  const isNamed = !row.name || couldBe(row.name, fromCell(entry.name));
  if (!label || !isNamed || ![entry.label, labelNow(entry)].includes(label)) throw misfit("its name or label differs");
  if (!["keep", "relabel", "remove"].includes(decision)) throw misfit("its decision is not keep, relabel or remove");
  if (decision === "relabel" && !corrected) throw misfit("its corrected_label is not one of the classes");
  if (decision === "keep" && corrected && corrected !== label) throw misfit("it says keep, but has another corrected_label");
  if (row.data && row.data !== audit.dataMark && /(^|\d)$/.test(row.name)) {
    throw new Error("the data has changed since that review. If no example has moved, delete the column data.");
  }
  const isBulk = !["", "no", "false", "0"].includes(row.bulk.toLowerCase());
  return [key, rowFor(entry, decision === "remove" ? decision : "relabel", decision === "keep" ? label : corrected, isBulk)];
}

function changesIn(text) {
  const [header = [], ...lines] = parseCsv(text);
  const names = header.map((name) => name.trim().toLowerCase());
  if (!["id", "label"].every((name) => names.includes(name)) || !["corrected_label", "decision"].some((name) => names.includes(name))) {
    throw new Error("a review must be a CSV file with the columns id, label and corrected_label.");
  }
  const known = new Map(Object.values(lists).flatMap((list) => list.entries.map((entry) => [entry.key, entry])));
  const rows = lines.map((cells) => ({ ...asRow([]), ...asRow(cells, names) })).filter((row) => row.decision || row.corrected_label);
  const changes = new Map();
  for (const [key, row] of rows.map((row) => changeOf(row, known))) {
    if ((changes.get(key) ?? row).corrected_label !== row.corrected_label) throw new Error(`two rows decide differently for id ${row.id}.`);
    changes.set(key, row);
  }
  return [...changes];
}

// Returns what to tell the reviewer. A decision that is here already is replaced only on request.
async function importCsv(text) {
  const changes = changesIn(text);
  const fresh = changes.filter(([key]) => !decisions.has(key));
  const differing = changes.filter(([key, row]) => decisions.has(key) && decisions.get(key).corrected_label !== row.corrected_label);
  const question = `For ${plural(differing.length, "example")}, the file decides otherwise than this review. The file may be older.`;
  const answer = differing.length ? await ask(question, "Keep this review's", "Use the file's") : "none differ";
  const taken = answer === "Use the file's" ? [...fresh, ...differing] : fresh;
  if (!answer || !(await change(taken))) return "Nothing was loaded.";
  const rest = changes.length - taken.length;
  return `Loaded ${plural(taken.length, "decision")}.${rest ? ` The review already had its own for ${count(rest)} more.` : ""}`;
}

byId("import").onchange = async ({ target }) => {
  const [file] = target.files;
  byId("loaded").textContent = "";
  byId("loaded").textContent = await file.text().then(importCsv).catch((error) => `Nothing was loaded: ${error.message}`);
  target.value = "";
};
