// Drawing examples. An entry of a list names one, and its card has its content and reasons.
const FIRST_COLUMNS = 8; // of a comparison
// How much of an example, and of one beside it, is shown at first.
const FIRST_CELLS = { example: audit.kind === "embedding" ? 3 : 16, other: audit.kind === "table" ? 16 : 0 };
const FIRST_CHARACTERS = { example: 600, other: 200 };
const FIRST_MEMBERS = 12;
const drawn = new WeakMap(); // from a card's element, to its entry and its group's members

const note = (text) => element("div", { className: "quiet" }, text);

function picture(entry, card, isLarge) {
  const image = element("img", { src: card.preview, alt: fromCell(entry.name), loading: "lazy" });
  // The page may have been moved away from the data, or the browser may not know the format.
  if (isLarge && card.original) element("img", { src: card.original, onload: () => (image.src = card.original) });
  return image;
}

// A button for whatever of a card's texts and cells is left out at first.
function words(card, role, isWhole) {
  const room = FIRST_CHARACTERS[role];
  const cut = (text) => (isWhole || text.length <= room ? text : `${text.slice(0, room).toWellFormed()}…`);
  const [texts, cells] = [card.texts ?? [], (card.cells ?? []).slice(0, isWhole ? Infinity : FIRST_CELLS[role])];
  const isCut = cells.length < (card.cells?.length ?? 0) || texts.some((text) => cut(text) !== text);
  const box = element("div", { className: "content" },
    texts.map((text) => element("blockquote", { dir: "auto" }, cut(text))),
    element("dl", {}, cells.map((value, index) => [element("dt", {}, breakable(audit.columns[index])), element("dd", {}, value)])),
    isCut && button("Show all of it", () => box.replaceWith(words(card, role, true)), { className: "more" }));
  return box;
}

function content(entry, card, role, isLarge) {
  const box = (...children) => element("div", { className: "content" }, children);
  if (role === "other" && audit.kind === "embedding") return note(named(entry.name));
  if (!card) return role === "example" && audit.kind && note("This page does not hold it.");
  if (audit.kind === "image") return box(picture(entry, card, isLarge));
  if (audit.kind !== "audio") return words(card, role, isLarge && role === "example");
  const sources = [card.original, card.preview].filter(Boolean).map((src) => element("source", { src }));
  return box(element("audio", { controls: true, preload: "none" }, sources));
}

function labelOf(other, entry, tag = "div", heading = "") {
  const className = labelNow(other) === entry.suggested_label ? "like-suggestion" : "";
  const properties = { className, title: fromCell(other.name) };
  return element(tag, properties, heading && element("small", {}, heading), named(labelNow(other)), isRemoved(other.key) && " (removed)");
}

function comparison(entry, { comparison: { classes, columns, deciding, rows }, nearest }, isLarge) {
  const head = (heading, label) => labelOf({ label, name: "" }, entry, "th", heading);
  const heads = [head("This row", entry.label), classes.map((label) => head("Usual for", label)), nearest.map((other) => labelOf(other, entry, "th", "Near row"))];
  const lines = rows.map((cells, index) => {
    const properties = { className: index < deciding ? "deciding" : "", hidden: !isLarge && index >= FIRST_COLUMNS };
    return element("tr", properties, element("th", {}, breakable(columns[index])), cells.slice(0, 3 + nearest.length).map((cell) => element("td", {}, cell)));
  });
  const table = element("table", { className: "comparison" }, element("thead", {}, element("tr", {}, element("th"), heads)), element("tbody", {}, lines));
  const box = element("div", { className: "scrolls" }, table);
  const showAll = ({ target }) => [...lines, target].forEach((node) => (node.hidden = node === target));
  const more = lines.some((line) => line.hidden) && button(`Show ${plural(lines.length - FIRST_COLUMNS, "more column")}`, showAll, { className: "more" });
  widths.observe(box);
  const about = deciding ? ["The shaded cells are commoner for ", named(classes[0]), " than for ", named(entry.label), "."] : "No single column sets it apart from its label.";
  return [note(about), box, more];
}

function reasonsFor(entry, cards, isLarge) {
  const card = cards[entry.key];
  if (card?.comparison) return comparison(entry, card, isLarge);
  if (!card?.nearest?.length) return null;
  const alike = card.nearest.filter((other) => labelNow(other) === entry.suggested_label).length;
  const others = card.nearest.map((other) => element("div", { className: "other" }, labelOf(other, entry), content(other, cards[other.key], "other", isLarge) || note(named(other.name))));
  const tally = entry.suggested_label ? `, of which ${alike || "none"} ${alike === 1 ? "has" : "have"} the suggested label` : "";
  return [note(`The nearest examples${tally}:`), element("div", { className: "others" }, others)];
}

function remark(entry, members) {
  const alike = entry === members?.[0] ? "The others are compared with this one" : `${Math.floor(100 * entry.similarity + 1e-4)}% alike`;
  if (members) return `${alike}${entry.leak ? "; held out from training" : ""}`;
  if (!entry.wrong_probability) return [entry.reason, entry.is_extra && ", and not flagged"];
  const percent = Math.min(99, Math.round(100 * entry.wrong_probability)) || "Under 1";
  return `${percent}% likely to be wrong${audit.mayBeOutcomes ? ", or a surprise" : ""}`;
}

// What the button for relabelling gives: the reviewer's own choice, before the model's.
function offered(entry) {
  const row = decisions.get(entry.key);
  const others = audit.classes.length === 2 ? audit.classes.filter((label) => label !== entry.label) : [];
  return row?.decision === "relabel" ? row.corrected_label : (audit.isLearned && entry.suggested_label) || others[0];
}

function markCard(node) {
  const { entry, members } = drawn.get(node);
  const [row, label] = [decisions.get(entry.key), offered(entry)];
  const isAlone = members && !isRemoved(entry.key) && remaining(members).length === 1;
  const state = JSON.stringify([row, label, isAlone, isSpared(entry)]);
  node.classList.toggle("current", entry.key === current);
  if (drawn.get(node).state === state) return;
  drawn.get(node).state = state;
  node.dataset.decision = row?.decision ?? "";
  for (const name of ["keep", "relabel", "remove"]) node.querySelector(`[data-action=${name}]`).ariaPressed = name === row?.decision;
  if (members) {
    node.querySelector("[data-action=only]").ariaPressed = isAlone;
    node.querySelector("[data-action=keep]").ariaPressed = row?.decision === "keep" && isSpared(entry);
  }
  const relabel = node.querySelector("[data-action=relabel]");
  relabel.hidden = !label;
  relabel.replaceChildren("Relabel as ", element("b", {}, named(label ?? "")));
  const said = { keep: "Kept", relabel: "Relabelled", remove: "Removed" }[row?.decision];
  node.querySelector(".status").replaceChildren(...(row ? [`${said}${row.bulk ? " in bulk" : ""}. `, action("clear", "Take back", "more")] : []));
}

function action(name, text, className = "") {
  const node = element("button", { className }, text);
  node.dataset.action = name;
  return node;
}

function drawCard(entry, cards, members = null, isLarge = false) {
  const card = cards[entry.key];
  const why = "suggested_label" in entry && reasonsFor(entry, cards, isLarge);
  const split = splitOf(entry.key);
  const isSplitShown = Object.keys(audit.splits).length > 1 && (split !== "train" || members) && !entry.name.startsWith(split);
  const actions = [
    members && action("only", "Keep this one"),
    action("keep", members ? "Keep as well" : "Keep"),
    action("relabel"),
    audit.classes.length > 2 && action("choose", "Choose a class"),
    action("remove", "Remove"),
  ];
  const further = isLarge ? card?.original && element("a", { href: card.original, target: "_blank" }, "Open the file") : action("compare", "Compare", "more");
  const decide = [
    element("div", {}, "Labelled ", element("b", { className: "given" }, named(entry.label))),
    element("div", { className: "reason" }, remark(entry, members)),
    !members && groupOf.has(entry.key) && note(`One of ${count(groupOf.get(entry.key).length)} duplicates`),
    element("div", { className: "quiet name" }, isSplitShown && `${split}: `, entry.name ? named(entry.name) : `id ${idOf(entry.key)}`),
    element("div", { className: "actions row" }, actions),
    element("div", { className: "foot" }, further, element("span", { className: "status" })),
  ];
  const parts = { example: content(entry, card, "example", isLarge), decide, why };
  const children = Object.entries(parts).map(([className, part]) => part && element("div", { className }, part));
  const node = element("div", { className: why ? "card explained" : "card", tabIndex: -1 }, children);
  node.dataset.key = entry.key;
  drawn.set(node, { entry, members });
  markCard(node);
  return node;
}

function drawGroup({ members }, cards) {
  const [{ group, conflict }, hasLeak] = [members[0], members.some((entry) => entry.leak)];
  const problems = [conflict && "the labels conflict", hasLeak && "a held-out example has a copy in training"].filter(Boolean);
  const title = element("h3", {}, `Group ${count(group)}: ${plural(members.length, "example")}`, problems.length > 0 && element("span", { className: "alarm" }, `; ${problems.join("; ")}`));
  const box = element("div", { className: "members" }, members.slice(0, FIRST_MEMBERS).map((entry) => drawCard(entry, cards, members)));
  const showMore = async () => {
    const further = members.slice(box.children.length, box.children.length + 4 * FIRST_MEMBERS);
    more.hidden = true;
    const fetched = await source.cards(further, false);
    box.append(...further.map((entry) => drawCard(entry, fetched, members)));
    more.hidden = box.children.length === members.length;
  };
  const more = button("Show more of this group", showMore, { className: "more", hidden: members.length <= FIRST_MEMBERS });
  return element("div", { className: "group" }, title, box, more);
}

// The example at full size, with typical ones of the classes in question.
async function drawLarge({ entry, members }) {
  const labels = [...new Set([entry.label, offered(entry)])].filter(Boolean);
  const typical = labels.map((label) => typicalEntries.filter((other) => other.label === label && other.key !== entry.key));
  const cards = { ...(await source.cards(typical.flat(), false)), ...(await source.cards([entry], "suggested_label" in entry)) };
  const node = drawCard(entry, cards, members, true);
  const row = (others) => others.map((other) => element("div", { className: "other" }, content(other, cards[other.key], "other", true)));
  const shown = typical.map((others, index) => others.length > 0 && [element("h3", {}, "Typical of ", named(labels[index])), element("div", { className: "others typical" }, row(others))]);
  const why = node.querySelector(".why") ?? node.appendChild(element("div", { className: "why" }));
  node.classList.add("explained", "large");
  if (audit.kind && !cards[entry.key]?.comparison) why.append(element("div", {}, shown));
  return node;
}
