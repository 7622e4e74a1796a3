// Blind rating and spot checks, one output at a time, from the keyboard.

const desk = document.querySelector(".rating");
const PASS_FAIL = { p: "pass", f: "fail" };
const TASKS = {
  rate: { title: "Blind rating: pass or fail", mode: "rating", choices: PASS_FAIL },
  score: { title: "Blind rating: 1 (worst) to 5 (best)", mode: "score", choices: { 1: "1", 2: "2", 3: "3", 4: "4", 5: "5" } },
  spot: { title: "Spot check: say pass or fail, then see the verdict", mode: "spot_check", choices: PASS_FAIL },
};
const problem = el("p.note.bad", { role: "alert", hidden: "" });
let [task, who, keys, busy] = [null, null, {}, false];

/** One thing at a time, so that a key can never label an output that is not on the screen yet. */
async function attempt(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
    problem.hidden = true;
  } catch (error) {
    Object.assign(problem, { textContent: `That did not work: ${error.message}`, hidden: false });
  }
  busy = false;
}

async function showItem(position) {
  drawItem(await ask("item", position === undefined ? who : { ...who, position }));
}

function drawReveal(item) {
  const verdict = item.trial.verdict;
  const decided = ["PASS", "FAIL"].includes(verdict);
  const agrees = verdict.toLowerCase() === item.value;
  const remark = !decided ? "" : agrees ? "You agree." : "You disagree: the checks may be at fault.";
  const said = `The verdict is ${verdict}, for ${item.trial.case} on ${item.trial.arm}. ${remark}`;
  return el(`p.note.${decided && agrees ? "info" : "warn"}`, { role: "status" }, said);
}

function drawItem(item) {
  const noteBox = el("input", {
    value: item.note ?? "",
    maxlength: 2000,
    onkeydown: (event) => ["Enter", "Escape"].includes(event.key) && noteBox.blur(),
  });
  const give = (value) => async () => {
    await ask("label", {}, { ...who, id: item.id, value, note: noteBox.value });
    await showItem(item.position + (task.mode === "spot_check" ? 0 : 1));
  };
  const choices = item.id && !item.trial ? Object.entries(task.choices) : [];
  const actions = [
    ...choices.map(([key, value]) => [key, value, give(value)]),
    item.position > 0 && ["k", "back", () => showItem(item.position - 1)],
    item.id && ["j", item.value ? "next" : "skip", () => showItem(item.position + 1)],
  ].filter(Boolean);
  keys = Object.fromEntries(actions.map(([key, , action]) => [key, (event) => event.repeat || attempt(action)]));
  Object.assign(keys, { n: () => noteBox.focus(), ArrowLeft: keys.k, ArrowRight: keys.j });
  const button = ([key, label]) =>
    el("button", { onclick: keys[key], "aria-pressed": label === item.value }, label, key !== label && keyHint(key));
  fill(
    desk,
    el("h1", item.id ? `Output ${count(item.position + 1)} of ${count(item.total)}` : "That was the last one"),
    el("p.muted", { role: "status" }, `${task.title}. ${count(item.done)} labelled by ${who.rater}.`),
    el("progress", { value: item.done, max: item.total || 1, "aria-label": "Labelled so far" }),
    item.id && el("div.card.plain", item.input && block("Input", code(item.input)), block("Output", code(item.output))),
    choices.length > 0 && el("label.muted", "Note, saved with your next label", keyHint("n"), noteBox),
    item.trial && drawReveal(item),
    problem,
    el("div.choices", actions.map(button)),
  );
  scrollTo(0, 0);
}

function drawStart() {
  const name = el("input", { name: "rater", required: "", maxlength: 100, value: localStorage.rater ?? "" });
  const options = Object.entries(TASKS).map(([value, { title }]) => el("option", { value }, title));
  const chooser = el("select", { name: "task" }, options);
  const onsubmit = (event) => {
    event.preventDefault();
    task = TASKS[chooser.value];
    who = { rater: (localStorage.rater = name.value.trim()), mode: task.mode };
    attempt(() => showItem());
  };
  fill(
    desk,
    el("h1", "Rate outputs"),
    el("p.muted", "Outputs come shuffled, without their arm, their verdict or anyone else's labels. " +
      "Your labels are kept beside the run, and change no verdict and no score. Stop whenever you like."),
    el("form.card.plain", { onsubmit }, el("label", "Your name", name), el("label", "Task", chooser), el("button", "Start")),
    problem,
  );
  name.focus();
}

onKeys(() => keys);
drawStart();
