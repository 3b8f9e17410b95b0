// What the mouse and the keys do.
const KEYS = { k: "keep", r: "relabel", l: "choose", x: "remove", o: "only" };
const STEPS = { n: 1, ArrowRight: 1, p: -1, ArrowLeft: -1 };

// Returns whether the example is now decided as asked.
async function act(node, action) {
  const { entry, members } = drawn.get(node);
  let row = null;
  if (action === "only") {
    if (members) change(keepingOnly(entry, members));
    return Boolean(members);
  } else if (action === "choose" || action === "relabel") {
    const label = (action === "relabel" && offered(entry)) || (await pick("Relabel as", classes));
    if (!label) return false;
    row = rowFor(entry, "relabel", label);
  } else if (action !== "clear") {
    const isLast = action === "remove" && !isRemoved(entry.key) && lastCopies([entry]).length;
    if (isLast && !(await ask("This is the last copy of its group, as the others are removed.", "Remove it too"))) return false;
    row = rowFor(entry, action);
  }
  if (members && row) spare(entry);
  change([[entry.key, row]]);
  return true;
}

async function enlarge() {
  const key = current;
  const node = await drawLarge(drawn.get(currentNode()));
  if (key !== current) return;
  byId("enlarged").replaceChildren(node);
  if (!byId("large").open) byId("large").showModal();
  node.focus({ preventScroll: true });
}

// While the large view is being drawn, the keys would decide on an example that nobody has seen.
const followInLarge = () => byId("large").open && currentNode() && busily(enlarge);

async function move(step) {
  const nodes = cardNodes();
  const next = current ? nodes[nodes.indexOf(currentNode()) + step] : nodes.at(step > 0 ? 0 : -1);
  if (next) setCurrent(next.dataset.key);
  else if (!byId(step > 0 ? "next" : "previous").disabled) await turnTo(page + step, (found) => found.at(step > 0 ? 0 : -1));
  await followInLarge();
}

// After a decision, the keys go on to an example that has none, so that they overwrite nothing.
async function advance() {
  if (place.list === "decided") return move(1);
  const isOpen = (node) => {
    const { entry, members } = drawn.get(node);
    return members ? !isSettled(members) && !isRemoved(entry.key) && !isSpared(entry) : !isDone(entry);
  };
  const next = cardNodes().slice(cardNodes().indexOf(currentNode()) + 1).find(isOpen);
  const later = view.findIndex((item, index) => index >= (page + 1) * PAGE && !isDone(item));
  if (next) setCurrent(next.dataset.key);
  else if (later >= 0) {
    await busily(nextFrame); // so that the decision shows before the new page is laid out
    await turnTo(Math.floor(later / PAGE), (nodes) => nodes.find(isOpen));
  } else {
    setCurrent(null);
    byId("large").close();
    byId("end").scrollIntoView({ block: "nearest" });
  }
  await followInLarge();
}

// The example that was undone becomes the current one, on whatever page or list it is.
async function undo() {
  const step = undoSteps.pop();
  if (!step) return;
  const [[key]] = step.before;
  write(step.before);
  const isSameList = place.list in lists && new URLSearchParams(step.place.slice(1)).get("list") === place.list;
  const isHere = isSameList && fitting().some((item) => membersOf(item).some((entry) => entry.key === key));
  if (isHere && cardNodes().some((node) => node.dataset.key === key)) setCurrent(key);
  else {
    if (!isHere) history.replaceState(null, "", step.place || "#");
    remember(`current ${location.hash}`, key);
    await show();
  }
  await followInLarge();
}

function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return byId("large").open || (bottom > 0 && top < byId("bar").getBoundingClientRect().top);
}

function togglePlaying() {
  const clip = (byId("large").open ? byId("enlarged") : currentNode()).querySelector(".example audio");
  clip?.paused ? clip.play().catch(() => {}) : clip?.pause();
}

async function onKey(event) {
  const isAsking = byId("picker").open || byId("question").open;
  if (isAsking || event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey || byId("review").hidden) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isPlaying = key === " " && audit.kind === "audio" && !event.target.matches("button, audio");
  if (!(Object.hasOwn(KEYS, key) || Object.hasOwn(STEPS, key) || ["u", "c"].includes(key) || isPlaying)) return;
  event.preventDefault();
  const node = currentNode();
  if (isBusy() || (event.repeat && !(key in STEPS))) return;
  if (key === "u") return undo();
  if (key in STEPS) return move(STEPS[key]);
  if (!node) return;
  if (!isOnScreen(node)) return setCurrent(current);
  if (isPlaying) return togglePlaying();
  if (key === "c") return byId("large").open ? byId("large").close() : busily(enlarge);
  if (await act(node, KEYS[key])) await advance();
}

function onCardClick({ target }) {
  const [node, action] = [target.closest(".card"), target.closest("[data-action]")?.dataset.action];
  if (!node || isBusy()) return;
  setCurrent(node.dataset.key, false);
  if (action === "compare" || target.matches("#cards img")) busily(enlarge);
  else if (action) act(node, action);
}

// The second click of a double click may land on whatever the first one uncovered.
function dropSecondClick(event) {
  if (event.detail < 2 || event.target.closest("#undo, #pager")) return;
  event.stopPropagation();
  if (event.target.closest("button")) event.preventDefault();
}

// One clip plays at a time, and its controls do not keep the keys.
function onPlay({ target }) {
  for (const clip of document.querySelectorAll("audio")) if (clip !== target) clip.pause();
  setCurrent(target.closest(".card").dataset.key, false);
  target.closest(".card").focus({ preventScroll: true });
}

// Another tab, or a visit in between, may have changed the review.
async function reload() {
  try {
    await source.load();
  } catch (error) {
    showFailure(error);
  }
  showProgress();
}

addEventListener("click", dropSecondClick, true);
addEventListener("play", onPlay, true);
addEventListener("pause", ({ target }) => document.activeElement === target && target.closest(".card").focus({ preventScroll: true }), true);
byId("review").onclick = onCardClick;
byId("undo").onclick = () => isBusy() || undo();
byId("large").onclose = () => {
  byId("enlarged").replaceChildren();
  setCurrent(current);
};
document.onkeydown = onKey;
onstorage = onfocus = reload;
onpageshow = ({ persisted }) => persisted && reload();
reload().then(show);
