// The lists, their filters and pages, and what the mouse and the keys do.
const PAGE = 48;
const KEYS = { k: "keep", r: "relabel", x: "remove" };
const STEPS = { ArrowRight: 1, n: 1, ArrowLeft: -1, p: -1 };
const REMOVE_ALL = { duplicates: "Remove all but one of each group, unless its labels conflict", outliers: "Remove those flagged as outliers" };
const collator = new Intl.Collator(undefined, { numeric: true });
let pair = null;
let page = 0;
let view = [];

const drawn = () => [...byId("cards").children];
const undecided = () => view.filter((key) => !decisions.has(key));
const count = (number) => number.toLocaleString("en");

function inView() {
  const [label, sort] = [byId("class").value, byId("sort").value];
  const keys = lists[byId("list").value].filter((key) => {
    const card = cards[key];
    const isOfPair = !pair || (card.label === pair[0] && card.suggested_label === pair[1]);
    return isOfPair && (!label || card.label === label) && !(byId("open-only").checked && decisions.has(key));
  });
  return sort ? keys.sort((a, b) => collator.compare(cards[a][sort], cards[b][sort])) : keys;
}

function showProgress() {
  const list = lists[byId("list").value];
  const total = allRows().size;
  drawn().forEach(markCard);
  byId("progress").textContent = `${count(list.filter((key) => decisions.has(key)).length)} of ${count(list.length)} reviewed`;
  byId("export").textContent = `Export ${count(total)} decision${total === 1 ? "" : "s"}`;
  byId("export").disabled = !total;
  byId("undo").disabled = !undoSteps.length;
  byId("undecided").textContent = count(undecided().length);
  if (!isKept) byId("message").textContent = "This browser does not keep the review. Export it before you leave.";
}

function showPage(number) {
  const pages = Math.max(1, Math.ceil(view.length / PAGE));
  page = Math.max(0, Math.min(pages - 1, number));
  const keys = view.slice(page * PAGE, (page + 1) * PAGE);
  byId("cards").replaceChildren(...keys.map((key) => drawCard(key, byId("list").value)));
  byId("none").hidden = view.length > 0;
  Object.assign(byId("page"), { value: page + 1, max: pages });
  byId("pages").textContent = pages;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  showProgress();
  // A shorter list would leave a reader who has scrolled down looking at what follows it.
  if (byId("review").getBoundingClientRect().top < 0) byId("review").scrollIntoView();
}

function filter() {
  view = inView();
  // An outcome's surprises are not mistakes, so each needs a look of its own.
  byId("bulk").hidden = isSpotCheck() || (mayBeOutcomes && ["flagged", "doubtful"].includes(byId("list").value));
  byId("bulk").lastElementChild.textContent = REMOVE_ALL[byId("list").value] ?? "Remove all";
  [...byId("pairs").children].forEach((button, index) => button.setAttribute("aria-pressed", pairs[index] === pair));
  showPage(0);
}

// Without `insist`, the same decision again takes it back.
function decide(node, decision, insist = false) {
  const key = node.dataset.key;
  const others = labels.map(([name]) => name).filter((name) => name !== cards[key].label);
  const label = node.querySelector("select").value || (others.length === 1 ? others[0] : "");
  if (decision === "relabel" && !label) return node.querySelector("select").focus();
  const isRepeated = !insist && decisions.get(key)?.decision === decision;
  change([[key, isRepeated ? undefined : rowFor(cards[key], decision, label)]]);
  showProgress();
}

// One of each group of duplicates, of which the others are copies: what the reviewer kept, or else one
// that is not suspect. Where the reviewer removed all such, the rest may differ, so they all stay.
// So do those of a group whose labels conflict, as one word or one cell may be what tells them apart.
function survivors() {
  const [rows, best] = [allRows(), new Map()];
  const merit = (key) => 4 * rows.has(key) + 2 * !cards[key].flagged + cards[key].is_preferred;
  const left = lists.duplicates.filter((key) => rows.get(key)?.decision !== "remove");
  for (const key of left.filter((key) => cards[key].can_stay && !cards[key].conflict)) {
    const { group } = cards[key];
    if (!best.has(group) || merit(key) > merit(best.get(group))) best.set(group, key);
  }
  return new Set(left.filter((key) => (best.get(cards[key].group) ?? key) === key));
}

function notRemovable() {
  if (byId("list").value === "duplicates") return survivors();
  return new Set(byId("list").value === "outliers" ? view.filter((key) => !cards[key].is_outlier) : []);
}

function decideTheRest(decision) {
  const spared = decision === "remove" ? notRemovable() : new Set();
  const keys = undecided().filter((key) => !spared.has(key) && (decision !== "relabel" || suggestion(key)));
  change(keys.map((key) => [key, rowFor(cards[key], decision, suggestion(key), true)]));
  showProgress();
}

function moveFocus(node, step) {
  const next = node ? drawn()[drawn().indexOf(node) + step] : drawn()[0];
  if (next || byId(step > 0 ? "next" : "previous").disabled) return next?.focus();
  showPage(page + step);
  drawn().at(step > 0 ? 0 : -1).focus();
}

function onKey(event) {
  const isTyping = event.target.matches("select, audio, input[type=number]");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || byId("comparison").open) return;
  const node = event.target.closest(".card");
  if (event.key === "u") byId("undo").click();
  else if (event.key in STEPS && (node || event.key.length === 1)) moveFocus(node, STEPS[event.key]);
  else if (node && event.key === "c") compare(node);
  else if (node && event.key in KEYS) {
    decide(node, KEYS[event.key], true);
    moveFocus(node, 1);
  } else return;
  event.preventDefault();
}

for (const option of [...byId("list").options]) {
  if (lists[option.value]?.length) option.text += ` (${count(lists[option.value].length)})`;
  else if (option.value !== "doubtful") option.remove();
}
for (const [label] of [...labels].sort(([a], [b]) => collator.compare(a, b))) byId("class").add(new Option(label, label));
for (const confused of pairs) {
  const onclick = () => {
    pair = pair === confused ? null : confused;
    [byId("list").value, byId("class").value] = ["flagged", ""];
    filter();
  };
  byId("pairs").append(element("button", { onclick }, `${confused[0]} → ${confused[1]}: ${count(confused[2])}`));
}
byId("cards").classList.toggle("wide", !Object.values(cards).some((card) => card.image));
byId("cards").onclick = ({ target }) => {
  if (target.dataset.decide) decide(target.closest(".card"), target.dataset.decide);
  else if (target.matches(".compare, img")) compare(target.closest(".card"));
};
byId("cards").onchange = ({ target }) => decide(target.closest(".card"), "relabel", true);
byId("list").onchange = byId("class").onchange = () => { pair = null; filter(); };
byId("sort").onchange = byId("open-only").onchange = filter;
byId("previous").onclick = () => showPage(page - 1);
byId("next").onclick = () => showPage(page + 1);
byId("page").onchange = () => showPage(Math.floor(byId("page").value) - 1);
byId("undo").onclick = () => { undo(); showProgress(); };
byId("bulk").onclick = ({ target }) => target.dataset.decide && decideTheRest(target.dataset.decide);
byId("export").onclick = () => {
  const href = URL.createObjectURL(new Blob([toCsv()], { type: "text/csv" }));
  element("a", { href, download: "corrections.csv" }).click();
};
byId("import").onchange = async ({ target }) => {
  byId("message").textContent = importCsv(await target.files[0].text());
  target.value = "";
  showProgress();
};
document.onkeydown = onKey;
// Another tab, or a visit in between, may have changed the review.
window.onstorage = window.onpageshow = () => { load(); showProgress(); };
load();
filter();
