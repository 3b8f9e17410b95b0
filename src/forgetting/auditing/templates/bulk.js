// Deciding on all the examples that fit the filters.
const BULK = { relabel: "Relabel all as suggested", keep: "Keep all", remove: "Remove all" };

// What a bulk action takes, and what it takes only if the reviewer asks for that too.
function inBulk(decision) {
  if (place.list === "duplicates") {
    const { plain = [], doubtful = [] } = Object.groupBy(view.flatMap(({ members }) => spareCopies(members)), ({ key }) => (decisions.has(key) ? "doubtful" : "plain"));
    const about = "One of each group stays, and groups whose labels conflict are left for you to decide.";
    return { plain, doubtful, about, why: `You have kept or corrected the label of ${count(doubtful.length)} of these copies.` };
  }
  const open = view.filter((entry) => !entry.is_extra && !isDone(entry) && (decision !== "relabel" || entry.suggested_label));
  const last = new Set(decision === "remove" ? lastCopies(open) : []);
  const why = `That includes ${count(last.size)} duplicates, whose groups would have no copy left.`;
  return { plain: open.filter((entry) => !last.has(entry)), doubtful: [...last], about: "", why };
}

async function decideInBulk(decision) {
  const { plain, doubtful, about, why } = inBulk(decision);
  const [all, verb] = [[...plain, ...doubtful], decision[0].toUpperCase() + decision.slice(1)];
  if (!all.length) return ask(`There is nothing here to ${decision}. ${about}`);
  const answers = new Map([[`${verb} ${plural(all.length, "example")}`, all]]);
  if (plain.length && doubtful.length) answers.set(`${verb} only the other ${count(plain.length)}`, plain);
  const question = `${verb} ${plural(all.length, "example")} of this list without looking at each? ${about} ${doubtful.length ? why : ""}`;
  const entries = answers.get(await ask(question, ...answers.keys()));
  if (entries) change(entries.map((entry) => [entry.key, rowFor(entry, decision, entry.suggested_label, true)]));
}

async function takeBackBulk() {
  const keys = [...decisions].filter(([, row]) => row.bulk).map(([key]) => key);
  const here = new Set(view.flatMap(membersOf).map(({ key }) => key));
  const taken = keys.filter((key) => here.has(key));
  if (!taken.length) return ask("No example here was decided in bulk.");
  if (await ask(`Take back ${plural(taken.length, "decision")} that you made in bulk?`, "Take back")) change(taken.map((key) => [key, null]));
}

function drawBulk(list) {
  const title = (decision) => (list === lists.duplicates ? "Remove all but one of each group" : BULK[decision]);
  const buttons = list.bulk.map((decision) => button(title(decision), () => isBusy() || decideInBulk(decision)));
  if (buttons.length || list === lists.decided) buttons.push(button("Take back bulk decisions", takeBackBulk));
  byId("bulk").replaceChildren(...buttons);
}
