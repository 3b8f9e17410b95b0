// The lists and their pages. The address's fragment says which is shown.
const PAGE = 20;
const entriesOf = (columns) => columns.key.map((_, index) => {
  const entry = {};
  for (const name in columns) entry[name] = columns[name][index];
  return entry;
});
const lists = Object.fromEntries(audit.lists.map((list) => [list.name, { ...list, entries: entriesOf(list.entries) }]));
lists.decided = {
  title: "Decided",
  advice: "These are all your decisions, the latest first. You can change any of them.",
  bulk: [],
  get count() {
    return decisions.size;
  },
  get entries() {
    return [...decisions].reverse().map(([key, { name, label }]) => ({ key, name, label }));
  },
};
const typicalEntries = entriesOf(audit.typical);
const collator = new Intl.Collator(undefined, { numeric: true });
const classes = audit.classes.toSorted((a, b) => collator.compare(fromCell(a), fromCell(b)));

let place = {}; // the list, and its filters
let view = []; // the items that fit them: entries, or groups of entries
let seen = 0; // how many of those have been on screen, and so keep their order
let page = 0;
let current = null; // the key of the example that the keys act on
let turns = 0; // so that of several pages that are asked for, only the last is drawn

const membersOf = (item) => item.members ?? [item];
const itemsOf = (list) => (list === lists.duplicates ? asGroups(list.entries) : list.entries);
const isDone = (item) => (item.members ? isSettled(item.members) : decisions.has(item.key));
const cardNodes = () => [...byId("cards").querySelectorAll(".card")];
const currentNode = () => cardNodes().find((node) => node.dataset.key === current);
const isBusy = () => byId("cards").ariaBusy === "true";

function fitting() {
  const find = place.find?.toLowerCase();
  const fits = (entry) => (!place.class || fromCell(entry.label) === place.class)
    && (!place.suggested || fromCell(entry.suggested_label ?? "") === place.suggested)
    && (!place.split || splitOf(entry.key) === place.split)
    && (!place.only || entry[place.only])
    && (!find || idOf(entry.key) === find || entry.name.toLowerCase().includes(find));
  return itemsOf(lists[place.list]).filter((item) => membersOf(item).some(fits) && !(place.undecided && isDone(item)));
}

// After the front come the others, in their latest order.
function arrange(front, items) {
  const keys = new Set(front.map(({ key }) => key));
  [view, seen] = [[...front, ...items.filter(({ key }) => !keys.has(key))], front.length];
}

function setCurrent(key, scrolls = true) {
  current = key;
  cardNodes().forEach(markCard);
  remember(`current ${location.hash}`, key);
  currentNode()?.focus({ preventScroll: true });
  if (scrolls) currentNode()?.scrollIntoView({ block: "nearest" });
}

// Runs one change of what is on screen. It is told whether it is still the latest.
async function busily(draw) {
  const turn = ++turns;
  byId("cards").ariaBusy = true;
  try {
    await draw(() => turn === turns);
  } catch (error) {
    showFailure(error);
  }
  if (turn === turns) byId("cards").ariaBusy = false;
}

const pageCount = () => Math.max(1, Math.ceil(view.length / PAGE));

// Draws a page, or only those of its items that come after the first few.
async function drawPage(number, isLatest, kept = 0) {
  const wanted = Math.max(0, Math.min(pageCount() - 1, number));
  const items = view.slice(wanted * PAGE + kept, (wanted + 1) * PAGE);
  const entries = items.flatMap((item) => membersOf(item).slice(0, FIRST_MEMBERS));
  const cards = entries.length ? await source.cards(entries, "suggested_label" in entries[0]) : {};
  if (!isLatest()) return false;
  [page, seen] = [wanted, Math.max(seen, wanted * PAGE + kept + items.length)];
  remember(`seen ${location.hash}`, view.slice(0, seen).map(({ key }) => key));
  if (!kept) clearCards();
  byId("cards").append(...items.map((item) => (item.members ? drawGroup : drawCard)(item, cards)));
  Object.assign(byId("page"), { value: page + 1, max: pageCount() });
  byId("pages").textContent = count(pageCount());
  byId("pager").hidden = pageCount() === 1;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pageCount() - 1;
  showProgress();
  return true;
}

function clearCards() {
  byId("cards").querySelectorAll(".scrolls").forEach((box) => widths.unobserve(box));
  byId("cards").replaceChildren();
}

// New flags join the end of a page that has room, so nothing moves.
async function showNewFlags() {
  if (isBusy() || byId("review").hidden || place.list !== "flagged") return showProgress();
  const turn = turns;
  arrange(view.slice(0, seen), fitting());
  await drawPage(page, () => turn === turns, byId("cards").children.length);
}

// `choose` picks the example to go on with, from the new page's cards.
const turnTo = (number, choose = (nodes) => nodes[0]) => busily(async (isLatest) => {
  if (number * PAGE >= seen) {
    await source.update(lists[place.list], true);
    if (!isLatest()) return;
    arrange(view.slice(0, seen), fitting());
  }
  if (!(await drawPage(number, isLatest))) return;
  scrollTo(0, 0);
  setCurrent(choose(cardNodes())?.dataset.key);
});

// The list opens where the reviewer left it, or else at the first example that is undecided.
function show() {
  place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const list = Object.hasOwn(lists, place.list) && lists[place.list];
  const screen = list ? "review" : place.list === "finish" ? "finish" : "overview";
  for (const name of ["overview", "review", "finish"]) byId(name).hidden = name !== screen;
  byId("bar").hidden = screen === "overview";
  clearCards();
  view = [];
  scrollTo(0, 0);
  return busily(async (isLatest) => {
    if (!list) return showProgress();
    drawFilters(list);
    drawBulk(list);
    await source.update(list);
    if (!isLatest()) return;
    const items = fitting();
    const earlier = new Map((list === lists.decided ? [] : recall(`seen ${location.hash}`) ?? []).map((key, index) => [key, index]));
    arrange(items.filter(({ key }) => earlier.has(key)).sort((a, b) => earlier.get(a.key) - earlier.get(b.key)), items);
    const left = recall(`current ${location.hash}`);
    const holding = view.findIndex((item) => membersOf(item).some(({ key }) => key === left));
    const index = holding >= 0 ? holding : Math.max(0, view.findIndex((item) => !isDone(item)));
    if (await drawPage(Math.floor(index / PAGE), isLatest)) setCurrent(holding >= 0 ? left : view[index]?.key, index % PAGE > 0);
  });
}

byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
byId("page").onchange = () => turnTo(Math.floor(byId("page").value) - 1);
onhashchange = show;
history.scrollRestoration = "manual";
