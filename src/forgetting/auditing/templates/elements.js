// Users' text reaches the page only as text.
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
// Names and labels are kept as an export spells them, with an apostrophe before any formula.
const fromCell = (cell) => cell.replace(/^'/, "");

// A child may be a list of children, or false for none.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const button = (text, onclick, properties = {}) => element("button", { onclick, ...properties }, text);

const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

// A long name may break after its punctuation, and not within a word.
const breakable = (text) => text.split(/(?<=[/_])/).map((part, index) => [index > 0 && element("wbr"), part]);
const named = (cell) => breakable(fromCell(cell));

// What this tab keeps through a reload. A browser may refuse, and then only that is lost.
function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`forgetting ${audit.dataset} ${location.pathname} ${name}`));
  } catch {
    return null;
  }
}

function remember(name, value) {
  const key = `forgetting ${audit.dataset} ${location.pathname} ${name}`;
  try {
    sessionStorage.removeItem(key);
    sessionStorage.setItem(key, JSON.stringify(value));
  } catch {}
}
