// How far the review has come, and how many wrong labels are probably left.
const RECENT = 20;
const tabs = Object.keys(lists).filter((name) => lists[name].size || name === "decided" || (name === "flagged" && audit.served && audit.isLearned));
const tabNodes = { "": byId("tabs").firstElementChild };
for (const name of [...tabs, "finish"]) {
  tabNodes[name] = byId("tabs").appendChild(element("a", { href: `#list=${name}` }, lists[name]?.title ?? "Finish", " ", element("small")));
}

function showFailure(error) {
  byId("message").textContent = error.message;
  byId("bar").hidden = false;
}

// Only what a person looked at counts as an error that was found.
function aboutErrors() {
  const isError = (row) => row.decision === "relabel" && !row.bulk;
  const relabelled = [...decisions.values()].filter((row) => row.decision === "relabel");
  const found = relabelled.filter(isError).length;
  const parts = [`Wrong labels found: ${count(found)}${found < relabelled.length ? `, besides ${count(relabelled.length - found)} relabelled in bulk` : ""}.`];
  const { stillWrong } = audit;
  if (stillWrong) parts.push(`Probably left in training: ${count(stillWrong.low)} to ${count(stillWrong.high)}, with 90% confidence.`);
  if (![lists.flagged, lists.doubtful].includes(lists[place.list]) || !audit.isLearned) return parts;
  const open = lists.flagged.entries.filter(({ key }) => !decisions.has(key));
  const expected = Math.round(open.reduce((sum, entry) => sum + entry.wrong_probability, 0));
  parts.push(`The model expects about ${count(expected)} more among the flags.`);
  const recent = view.slice(0, seen).map(({ key }) => decisions.get(key)).filter((row) => row && !row.bulk).slice(-RECENT);
  if (recent.length >= RECENT / 2) parts.push(`Wrong among the last ${recent.length}: ${recent.filter(isError).length}.`);
  return parts;
}

function showEnd(list, open) {
  const isLast = (page + 1) * PAGE >= view.length;
  const beyond = audit.served ? 0 : (list.size ?? 0) - list.entries.length;
  const next = [...tabs.filter((name) => !["doubtful", "decided"].includes(name)), "finish"];
  const following = next[next.indexOf(place.list === "doubtful" ? "flagged" : place.list) + 1 || next.length - 1];
  const link = (name) => element("a", { href: `#list=${name}` }, lists[name]?.title ?? "Finish");
  const words = [
    view.length ? "That is the end of this list. " : "No example fits these filters. ",
    open > 0 && !place.undecided && [button(`Show the ${count(open)} undecided`, () => go({ undecided: "yes" }), { className: "more" }), ". "],
    list === lists.flagged && ["If the last ones were still often wrong, go on to ", link("doubtful"), ". "],
    ["Next: ", link(following), ". "],
    beyond > 0 && `This page has no room for the other ${count(beyond)}.`,
  ];
  byId("end").replaceChildren(element("span", {}, isLast && words));
  if (byId("beyond")) byId("beyond").hidden = !(isLast && beyond > 0);
}

function showTotals() {
  const { relabel = [], remove = [], keep = [] } = Object.groupBy(decisions.values(), (row) => row.decision);
  byId("totals").textContent = `You have relabelled ${plural(relabel.length, "example")}, removed ${count(remove.length)} and kept ${count(keep.length)}.`;
  if (byId("export")) Object.assign(byId("export"), { textContent: `Export ${plural(decisions.size, "decision")}`, disabled: !decisions.size });
}

function showProgress() {
  const list = byId("review").hidden ? null : lists[place.list];
  document.querySelectorAll(".card").forEach(markCard);
  for (const [name, tab] of Object.entries(tabNodes)) tab.ariaCurrent = name === (byId("overview").hidden ? place.list : "");
  for (const name of tabs) tabNodes[name].lastChild.textContent = count(lists[name].count);
  const counted = view.filter((item) => !item.is_extra);
  const done = counted.reduce((sum, item) => sum + isDone(item), 0);
  const total = list === lists.duplicates ? plural(counted.length, "group") : count(counted.length);
  byId("progress").textContent = list ? `${count(done)} of ${total} decided.` : "";
  byId("errors").textContent = aboutErrors().join(" ");
  byId("undo").disabled = !undoSteps.length;
  if (list) showEnd(list, counted.length - done);
  else showTotals();
}
