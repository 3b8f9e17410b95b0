// Groups of duplicates: which members can go, and which would be the last.
const groupOf = new Map(audit.groups.flatMap((keys) => keys.map((key) => [key, keys])));

const asGroups = (entries) => [...Map.groupBy(entries, (entry) => entry.group).values()].map((members) => ({ key: members[0].key, members }));
const remaining = (members) => members.filter(({ key }) => !isRemoved(key));

// Keeping a label in another list says nothing of its copies, so only this list's choices count.
const spared = new Set(recall("spared"));
const isSpared = ({ key }) => spared.has(key) && decisions.has(key);
const spare = ({ key }) => remember("spared", [...spared.add(key)]);

function isSettled(members) {
  const left = remaining(members);
  return left.length <= 1 || left.every((entry) => isSpared(entry) || (entry.must_stay && !entry.conflict));
}

// Those of the entries whose group would have no member left, if all the entries were removed.
function lastCopies(entries) {
  const going = new Set(entries.map(({ key }) => key));
  const groups = new Set(entries.map(({ key }) => groupOf.get(key)).filter(Boolean));
  const emptied = new Set([...groups].filter((keys) => keys.every((key) => going.has(key) || isRemoved(key))));
  return entries.filter(({ key }) => emptied.has(groupOf.get(key)));
}

// What a bulk action takes of a group. One stays of which the others are copies: what the reviewer
// kept, or else a held-out one. Where the reviewer removed all such, the rest may differ, so they
// all stay. So do those whose labels conflict.
function spareCopies(members) {
  const left = remaining(members);
  const merit = (entry) => 2 * entry.must_stay + decisions.has(entry.key) - entry.leak / 2;
  const best = left.filter((entry) => entry.can_stay).sort((a, b) => merit(b) - merit(a))[0];
  if (!best || best.conflict || new Set(left.map(labelNow)).size > 1) return [];
  return left.filter((entry) => entry !== best && !entry.must_stay && !isSpared(entry));
}

// Choosing among equal copies says nothing of their label, but choosing in a conflict does.
function keepingOnly(entry, members) {
  const isOpen = !decisions.has(entry.key) || isRemoved(entry.key);
  const own = isOpen ? (entry.conflict ? rowFor(entry, "keep") : null) : decisions.get(entry.key);
  return [[entry.key, own], ...members.filter((other) => other !== entry).map((other) => [other.key, rowFor(other, "remove")])];
}
