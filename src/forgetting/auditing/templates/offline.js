// The page as one file: it holds its cards, and the browser keeps the decisions.
const STORAGE = `forgetting review ${audit.dataset}`;
const applied = byKey(audit.applied);
let own = new Map(); // by key, with an empty row where an applied decision was taken back

// A page's links to your files start from results/, two folders above a copy of it.
const above = /\/(previous|pages)\/[^/]+-[0-9a-f]{10}(-\d+)?\/report\.html$/.test(location.pathname) ? "../../" : "./";
for (const card of Object.values(audit.cards)) {
  for (const link of ["original", "preview"]) card[link] &&= card[link].replace(/^\.\//, above);
}

// A decision of ours counts if it was made over what is applied now. Otherwise the file is newer.
const gist = (row) => (row ? `${row.decision} ${row.corrected_label}` : "");
const counts = ([key, row]) => !applied.has(key) || row.over === gist(applied.get(key));

function withStorage(use) {
  try {
    use();
  } catch {
    byId("message").textContent = "This browser does not keep the review. Export it before you leave.";
    onbeforeunload = (event) => event.preventDefault();
  }
}

const source = {
  load() {
    if (!onbeforeunload) withStorage(() => (own = new Map(JSON.parse(localStorage.getItem(STORAGE) ?? "[]"))));
    decisions = new Map(applied);
    applyTo(decisions, [...own].filter(counts).map(([key, row]) => [key, row.decision ? row : null]));
  },
  save(changes) {
    applyTo(own, changes.map(([key, row]) => [key, (row || applied.has(key)) && { ...row, over: gist(applied.get(key)) }]));
    withStorage(() => localStorage.setItem(STORAGE, JSON.stringify([...own])));
    return true;
  },
  cards: () => audit.cards,
  update() {},
};

byId("export").onclick = () => {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const lines = [...decisions.values()].map((row) => [...COLUMNS.map((name) => row[name] ?? ""), audit.dataMark].map(quoted).join(","));
  const file = new Blob([[`${COLUMNS.join(",")},data`, ...lines, ""].join("\r\n")], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "corrections.csv" }).click();
};
