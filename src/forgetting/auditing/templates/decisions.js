// The review: a row of the file of corrections for each example that is decided.
// `source` keeps it, and is that of offline.js or of served.js.
const COLUMNS = ["id", "name", "label", "corrected_label", "split", "decision", "bulk"];
const MAX_UNDO = 200;
const keyOf = (row) => `${row.split || "train"}:${row.id}`;
const splitOf = (key) => key.slice(0, key.lastIndexOf(":"));
const idOf = (key) => key.slice(key.lastIndexOf(":") + 1);
const asRow = (cells, names = COLUMNS) => Object.fromEntries(names.map((name, index) => [name, cells[index] ?? ""]));
const byKey = (lines) => new Map(lines.map((cells) => asRow(cells)).map((row) => [keyOf(row), row]));
const undoSteps = recall("undo") ?? [];
let decisions = new Map();

const isRemoved = (key) => decisions.get(key)?.decision === "remove";
const labelNow = (entry) => decisions.get(entry.key)?.corrected_label || entry.label;

// A decision on many examples at once is marked, as it is no evidence of what each one is.
function rowFor(entry, decision, label, isBulk = false) {
  const corrected = { keep: entry.label, relabel: label, remove: "" }[decision];
  const kind = corrected === entry.label && decision === "relabel" ? "keep" : decision;
  return asRow([idOf(entry.key), entry.name, entry.label, corrected, splitOf(entry.key), kind, isBulk ? "yes" : ""]);
}

// Each change is a key and its new row, or null to leave the example undecided.
function applyTo(rows, changes) {
  for (const [key, row] of changes) row ? rows.set(key, row) : rows.delete(key);
}

function write(changes) {
  applyTo(decisions, changes);
  byId("message").textContent = "";
  const isSaved = source.save(changes);
  showProgress();
  return isSaved;
}

function change(changes) {
  const cells = (row) => JSON.stringify(row ? COLUMNS.map((name) => row[name] ?? "") : null);
  const real = changes.filter(([key, row]) => cells(row) !== cells(decisions.get(key)));
  if (real.length) undoSteps.push({ place: location.hash, before: real.map(([key]) => [key, decisions.get(key) ?? null]) });
  undoSteps.splice(0, undoSteps.length - MAX_UNDO);
  return write(changes); // all, as the file may have been edited meanwhile
}

addEventListener("pagehide", () => remember("undo", undoSteps));
