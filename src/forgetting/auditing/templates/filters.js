// The controls that narrow a list.
const MAX_PAIRS = 6;

function go(changes) {
  const wanted = Object.entries({ ...place, ...changes }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(wanted)}`);
  return show();
}

function commonestPairs(entries) {
  const pairs = Map.groupBy(entries.filter((entry) => entry.suggested_label), (entry) => `${entry.label}\n${entry.suggested_label}`);
  return [...pairs.values()].filter((found) => found.length > 1).sort((a, b) => b.length - a.length).slice(0, MAX_PAIRS);
}

function drawFilters(list) {
  const toggle = (text, changes) => {
    const isOn = Object.entries(changes).every(([name, value]) => place[name] === value);
    const off = Object.fromEntries(Object.keys(changes).map((name) => [name, ""]));
    return button([text, isOn && " ✕"], () => go(isOn ? off : changes), { ariaPressed: isOn });
  };
  const splits = Object.keys(audit.splits);
  const toggles = [
    place.suggested && toggle(["Suggested: ", breakable(place.suggested)], { suggested: place.suggested }),
    list === lists.duplicates && [toggle("Conflicts", { only: "conflict" }), toggle("Leaks", { only: "leak" })],
    splits.length > 1 && splits.map((split) => toggle(`In ${split}`, { split })),
    list !== lists.decided && toggle("Undecided", { undecided: "yes" }),
  ];
  const pairs = (list === lists.flagged ? commonestPairs(list.entries) : []).map((found) => {
    const [label, suggested] = [found[0].label, found[0].suggested_label].map(fromCell);
    return toggle([breakable(label), " → ", breakable(suggested), `: ${count(found.length)}`], { class: label, suggested });
  });
  byId("toggles").replaceChildren(element("span", { style: "display: contents" }, toggles));
  byId("pairs").replaceChildren(...(pairs.length ? [note("Commonest confusions:"), ...pairs] : []));
  byId("class").replaceChildren(place.class ? `Class: ${place.class} ✕` : "Filter by class");
  byId("class").ariaPressed = Boolean(place.class);
  byId("find").value = place.find ?? "";
  byId("filters").hidden = list === lists.spot_check; // which counts only in its own order
  byId("key-of-copies").hidden = list !== lists.duplicates;
  const isNoise = !audit.isLearned && [lists.flagged, lists.doubtful].includes(list);
  byId("advice").textContent = isNoise ? "As nothing was learned, the order of this list means nothing." : list.advice;
}

byId("class").onclick = async () => {
  const label = place.class ? "" : await pick("Show only the class", classes);
  if (label !== null) go({ class: fromCell(label), suggested: "" });
};
byId("find").onchange = () => byId("find").value.trim() !== (place.find ?? "") && go({ find: byId("find").value.trim() });
byId("find").onkeydown = ({ key, target }) => {
  if (key === "Enter") target.onchange();
  if (key === "Enter" || key === "Escape") target.blur();
};
