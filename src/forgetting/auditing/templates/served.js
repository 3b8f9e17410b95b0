// The page of `forgetting review`: cards are fetched, and each decision goes to the file.
const PATIENCE = 200; // milliseconds that a new page waits for the latest decisions to be learned
const AHEAD = 2000; // entries of the longest list that a new page puts in their latest order
let saved = new Map(); // what the file is known to hold
let requests = Promise.resolve(); // on the file, one after the other
let unsaved = 0;
let learning = null;
let hasNews = false;
let isDoubtfulStale = true;

async function call(address, content) {
  const options = content && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const response = await fetch(address, { priority: "high", ...options }).catch(() => null);
  if (response?.ok) return response.json();
  if (response?.status === 409) throw new Error(await response.text());
  if (response?.status >= 500) throw new Error("The review failed, and its terminal says why.");
  throw new Error("The review has stopped. Run its command again, and open the new address.");
}

const inTurn = (request) => (requests = requests.catch(() => {}).then(request));

async function takeLessons() {
  while (hasNews) {
    hasNews = false;
    const { flagged, others, stillWrong } = await call("lessons");
    Object.assign(lists.flagged, { entries: entriesOf(flagged), count: flagged.key.length });
    [lists.doubtful.count, audit.stillWrong, isDoubtfulStale] = [others, stillWrong, true];
    await showNewFlags();
  }
}

function learn() {
  hasNews = true;
  return (learning ??= takeLessons().catch(showFailure).finally(() => (learning = null)));
}

// What could not be saved is taken back, so the page never shows more than the file holds.
async function send(changes) {
  const rows = changes.map(([, row]) => row).filter(Boolean);
  try {
    await call("decisions", { rows, cleared: changes.filter(([, row]) => !row).map(([key]) => key) });
    applyTo(saved, changes);
    learn();
    return true;
  } catch (error) {
    applyTo(decisions, changes.map(([key]) => [key, saved.get(key)]));
    byId("message").textContent = `That was not saved, and is taken back. ${error.message}`;
    showProgress();
    return false;
  } finally {
    if (!--unsaved) byId("saved").textContent = byId("message").textContent ? "" : "Saved";
  }
}

const source = {
  async load() {
    await inTurn(async () => {
      saved = byKey((await call("decisions")).rows);
      if (!unsaved) decisions = new Map(saved);
    });
    learn();
  },
  save(changes) {
    if (byId("written").querySelector("code")) byId("written").textContent = "You have decided more since the cleaned data was written, so write it again.";
    unsaved += 1;
    byId("saved").textContent = "Saving…";
    return inTurn(() => send(changes));
  },
  cards: async (entries, withReasons) => (await call("cards", { keys: entries.map(({ key }) => key), withReasons })).cards,
  async update(list, isTurn = false) {
    const learned = requests.catch(() => {}).then(() => learning);
    await Promise.race([learned, new Promise((resolve) => setTimeout(resolve, PATIENCE))]);
    if (list !== lists.doubtful || !isDoubtfulStale) return;
    isDoubtfulStale = isTurn;
    const first = entriesOf((await call(isTurn ? `doubtful?first=${seen + AHEAD}` : "doubtful")).entries);
    const keys = new Set(first.map(({ key }) => key));
    list.entries = isTurn ? [...first, ...list.entries.filter(({ key }) => !keys.has(key))] : first;
  },
};

byId("write").onclick = async () => {
  byId("write").disabled = true;
  Object.assign(byId("written"), { className: "", textContent: "Writing…" });
  try {
    const { folder } = await inTurn(() => call("cleaned", {}));
    byId("written").replaceChildren("The cleaned data is in ", element("code", {}, folder));
  } catch (error) {
    Object.assign(byId("written"), { className: "alarm", textContent: `Nothing was written. ${error.message}` });
  }
  byId("write").disabled = false;
};
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
