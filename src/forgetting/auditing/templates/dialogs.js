// Asking the reviewer. Each answer is null if the dialog was dismissed.
const MAX_CHOICES = 200;

function answerOf(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue || null), { once: true }));
}

// Cancel has the focus, so a key that was meant for something else agrees to nothing.
function ask(question, ...answers) {
  const dialog = byId("question");
  const buttons = answers.map((value) => element("button", { value }, value));
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("form").replaceChildren(element("button", { autofocus: true }, "Cancel"), ...buttons);
  return answerOf(dialog);
}

// The whole name first, then those that start with the words, then those that have them.
function matching(choices, typed) {
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().replaceAll("_", " ").trim();
  const words = plain(typed);
  const rank = (name) => (name === typed ? 0 : plain(name) === words ? 1 : plain(name).startsWith(words) ? 2 : 3);
  const fitting = choices.filter((cell) => plain(fromCell(cell)).includes(words));
  return fitting.sort((a, b) => rank(fromCell(a)) - rank(fromCell(b)));
}

// Typing and the arrows only move the highlight. Enter or a click chooses.
function pick(title, choices) {
  const [dialog, input, box] = [byId("picker"), byId("picker").querySelector("input"), byId("choices")];
  let shown, highlighted;
  const highlight = (index) => {
    highlighted = Math.min(index, shown.length - 1);
    shown.forEach((_, other) => (box.children[other].ariaSelected = other === highlighted));
    input.setAttribute("aria-activedescendant", `choice-${highlighted}`);
    box.children[highlighted]?.scrollIntoView({ block: "nearest" });
  };
  input.oninput = () => {
    const found = matching(choices, input.value);
    const note = found.length > MAX_CHOICES ? "Type to see the others." : !found.length && "No class has those letters.";
    shown = found.slice(0, MAX_CHOICES);
    const options = shown.map((cell, index) => element("div", { id: `choice-${index}`, role: "option", onclick: () => dialog.close(cell) }, named(cell)));
    box.replaceChildren(...options, ...(note ? [element("div", { className: "quiet" }, note)] : []));
    highlight(input.value ? 0 : -1);
  };
  input.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "ArrowDown") highlight(highlighted + 1);
    else if (event.key === "ArrowUp") highlight(Math.max(0, highlighted - 1));
    else if (event.key === "Enter" && highlighted >= 0) dialog.close(shown[highlighted]);
    else return;
    event.preventDefault();
  };
  byId("picking").textContent = title;
  input.value = "";
  input.oninput();
  return answerOf(dialog);
}
